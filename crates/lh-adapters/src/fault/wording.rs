//! The codes and phrases that providers and agent CLIs use for each kind of fault.

use std::sync::LazyLock;

use lh_core::agent::FaultKind::{self, ContextFull, Credit, Login, Passing, Refusal, UnknownModel, UsageLimit};
use regex_lite::Regex;

const CODES: &[(FaultKind, &[&str])] = &[
    (Credit, &["insufficient_quota", "billing_error", "billing_hard_limit_reached", "usage_not_included"]),
    (Refusal, &["bio_policy", "content_filter", "cyber_policy", "invalid_prompt", "misalignment_policy_violation"]),
    (Refusal, &["content_policy_violation", "data_inspection_failed", "DataInspectionFailed", "refusal"]),
    (UsageLimit, &["usage_limit_reached"]),
    (Login, &["authentication_error", "authentication_failed", "invalid_api_key", "no_credential"]),
    (UnknownModel, &["model_not_found"]),
    (ContextFull, &["context_length_exceeded", "exceed_context_size_error", "prompt_too_long", "request_too_large"]),
    (
        Passing,
        &[
            "api_error",
            "overloaded",
            "overloaded_error",
            "rate_limit",
            "rate_limit_error",
            "rate_limit_exceeded",
            "server_error",
            "server_is_overloaded",
        ],
    ),
];

/// Limits of a minute, which DashScope and Gemini give the words of an empty account.
const THROTTLE: &str = r"quota.{0,120}per[ _-]?(minute|second)|current quota.*(#token-limit|limit: [1-9].*retry in)";

/// The first match wins, so the narrow phrases come before the broad ones.
const PHRASES: &[(FaultKind, &str)] = &[
    (Passing, THROTTLE),
    (Passing, r"not your usage limit"),
    (UsageLimit, r"out of (extra usage|usage credits).*\bresets?\b"),
    (
        Refusal,
        r"the model refused|content[ _-]filter|flagged for possible|limited access to this content
          |content exists risk|(inappropriate|unsafe or sensitive) content|requires moderation|considered high risk
          |content (management )?policy",
    ),
    (
        Credit,
        r"credit balance|out of credits|insufficient[ _](balance|credits?|funds|quota)
          |spend(ing)? (cap|limit)|org(anization)?'s monthly usage limit
          |exceeded your current quota|quota exceeded\. check your plan|payment required
          |out of extra usage|(out of|requires) usage credits|allocation has been disabled|seat type doesn't include
          |usage limit is set to \$0|specified (workspace )?api usage limits|with your chatgpt plan, upgrade",
    ),
    (
        UsageLimit,
        r"usage limits?\b|(hit|reached) your ([\w-]+ ){0,2}limit|limit will reset
          |(hour|session|daily|weekly|monthly) limit|out of usage|quota (exceeded|exhausted)",
    ),
    (
        ContextFull,
        r"(prompt|input) (is )?too long|context[ _](window|length|size)|request too large
          |(input|prompt) exceeds (the )?max(imum)? length|token count.{0,30} exceeds the|exceeded model token limit
          |maximum (prompt|allowed input) length|reduce the length of the messages|range of input length
          |max_tokens must be at least 1, got -|exceeds the model's prompt budget",
    ),
    (
        Login,
        r"not logged in|run /login|(log|sign) in again|unauthorized|authentication (failed|error)
          |(invalid|incorrect|missing|no) (x-)?api[ _-]?key|api[ _-]?key (is )?(missing|invalid|not valid)
          |pass a valid api key|missing environment variable: `\w*(key|token)`|token (has |is )?(expired|(been )?revoked)",
    ),
    (
        UnknownModel,
        r"issue with the selected model|(unknown|invalid|unsupported|no such) model
          |model ?not ?found|model:? \S+ (does not exist|(is |was )?not (found|supported))
          |models/\S+ is not found|not a valid model|model is not supported|model not exist|404.{0,80}\bmodel: ",
    ),
    (
        Passing,
        r"rate[ _-]?limit|too many requests|overloaded|at capacity|high demand|service unavailable
          |internal server error|bad gateway|server had an error|temporarily (limiting|unavailable)
          |failed to get response from the ai model
          |stream[ _](disconnected|closed|ended|truncated)|other side closed|socket (hang up|connection was closed)
          |connection (error|reset|refused|closed|dropped|lost|failed)|(cannot|unable to) connect
          |network error|fetch failed|error sending request|request timed out
          |\b(econnreset|econnrefused|etimedout|enotfound|eai_again)\b",
    ),
];

pub(super) fn kind_of_code(code: &str) -> Option<FaultKind> {
    CODES.iter().find(|(_, codes)| codes.contains(&code)).map(|(kind, _)| *kind)
}

pub(super) fn kind_of_message(message: &str) -> Option<FaultKind> {
    static PATTERNS: LazyLock<Vec<(FaultKind, Regex)>> =
        LazyLock::new(|| PHRASES.iter().map(|(kind, text)| (*kind, pattern(text))).collect());
    let message = plain(message);
    PATTERNS.iter().find(|(_, phrases)| phrases.is_match(&message)).map(|(kind, _)| *kind)
}

/// What a whole `RESOURCE_EXHAUSTED` error means. It passes with time, unless nothing is allowed or paid for.
pub(super) fn kind_of_quota(error: &str) -> FaultKind {
    let spent = r#"limit: 0\b|"quotaValue":"0"|credits are depleted|spend(ing)? cap"#;
    let mut kinds = [(Credit, spent), (UsageLimit, "per ?day")].into_iter();
    kinds.find(|(_, words)| pattern(words).is_match(error)).map_or(Passing, |(kind, _)| kind)
}

pub(super) fn is_throttle(message: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| pattern(THROTTLE));
    PATTERN.is_match(&plain(message))
}

/// The HTTP status that a message quotes, as in `unexpected status 401` or `429: {...}`.
pub(super) fn quoted_status(message: &str) -> Option<u16> {
    static STATUS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:^|\bstatus(?: ?code)?[:=]? ?|\bhttp |api error:? \(?)([45]\d\d)\b"));
    STATUS.captures(&plain(message))?[1].parse().ok()
}

/// Compiles a pattern that ignores case, and that may be wrapped over several lines.
#[expect(clippy::expect_used, reason = "every pattern is a constant that the tests use")]
pub(super) fn pattern(text: &str) -> Regex {
    let joined: String = text.lines().map(str::trim_start).collect();
    Regex::new(&format!("(?i){joined}")).expect("a valid pattern")
}

/// A message of bounded size, with straight apostrophes and single ordinary spaces.
pub(super) fn plain(message: &str) -> String {
    lh_core::text::one_line(&lh_core::text::clip(message, 8192), usize::MAX).replace('’', "'")
}
