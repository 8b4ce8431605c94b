use lh_core::agent::FaultKind::{ContextFull, Credit, Login, Passing, Refusal, UnknownModel, UsageLimit};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn read(clock: &str, symptom: &Symptom) -> Option<(FaultKind, Option<String>)> {
    let fault = symptom.fault(&Clock::at(clock), "log in")?;
    Some((fault.kind, fault.retry_at.map(|at| at.to_string())))
}

fn reset(clock: &str, message: &str) -> Option<String> {
    let (kind, at) = read(clock, &Symptom::text(message)).unwrap();
    assert_eq!(kind, UsageLimit, "{message}");
    at
}

#[test]
fn every_known_limit_message_gives_its_reset() {
    // 08:00 UTC.
    let clock = "2025-06-14T10:00[Europe/Paris]";
    for (message, expected) in [
        ("Claude AI usage limit reached|1749924000", "2025-06-14T18:00:00Z"),
        ("Your limit will reset at 1pm (Etc/GMT+5).", "2025-06-14T18:00:00Z"),
        ("You've hit your limit · resets Jun 17, 8am (Europe/Berlin)", "2025-06-17T06:00:00Z"),
        ("You've hit your session limit - resets 11:20am (Europe/Zurich)", "2025-06-14T09:20:00Z"),
        ("You’ve hit your weekly limit · resets 5pm (America/Detroit)", "2025-06-14T21:00:00Z"),
        ("You've hit your 5-hour limit · resets 12am (UTC)", "2025-06-15T00:00:00Z"),
        ("You're out of extra usage · resets 9pm", "2025-06-14T19:00:00Z"),
        ("You've hit your usage limit. Try again at 4:15 AM.", "2025-06-15T02:15:00Z"),
        ("You've hit your usage limit. Try again at 12:15\u{202f}PM.", "2025-06-14T10:15:00Z"),
        ("Usage limit reached, resets at 14:30", "2025-06-14T12:30:00Z"),
        ("You’ve hit your usage limit. Try again at Jul 23rd, 2026 4:15 AM.", "2026-07-23T02:15:00Z"),
        (
            "You've hit your usage limit. Buy more credits or try again in 2 days 17 hours 14 minutes.",
            "2025-06-17T01:14:00Z",
        ),
    ] {
        assert_eq!(reset(clock, message).as_deref(), Some(expected), "{message}");
    }
}

#[test]
fn a_limit_with_no_readable_time_has_no_reset() {
    for message in [
        "You've hit your usage limit. Try again later.",
        "AI_APICallError: Monthly usage limit reached",
        "You've hit your limit · resets 5pm (Mars/Olympus)",
        "You've hit your limit · resets Feb 31, 5pm",
        "You've hit your limit · resets 17pm",
        "You've hit your limit · resets 3 times a day",
    ] {
        assert_eq!(reset("2027-03-01T10:00[UTC]", message), None, "{message}");
    }
}

#[test]
fn a_stated_date_is_kept_in_local_time() {
    let message = "You've hit your usage limit. Try again at Mar 3rd, 2027 1:05 AM.";
    let at = reset("2027-03-01T10:00[America/New_York]", message);
    assert_eq!(at.as_deref(), Some("2027-03-03T06:05:00Z"));
}

#[test]
fn a_date_without_a_year_may_lie_in_the_next() {
    let clock = "2026-12-30T10:00[UTC]";
    let tokyo = reset(clock, "You've hit your weekly limit · resets Jan 2, 9am (Asia/Tokyo)");
    assert_eq!(tokyo.as_deref(), Some("2027-01-02T00:00:00Z"));
    let berlin = reset(clock, "You've hit your limit · resets Jan 15, 8am (Europe/Berlin)");
    assert_eq!(berlin.as_deref(), Some("2027-01-15T07:00:00Z"));
}

#[test]
fn a_time_that_has_just_passed_is_unknown_rather_than_tomorrow() {
    for (clock, message) in [
        ("2027-03-01T17:02[UTC]", "You've hit your limit · resets 5pm"),
        ("2027-03-01T17:00[UTC]", "You've hit your limit · resets 5pm"),
        ("2027-03-02T00:03[UTC]", "You've hit your limit · resets 11:59pm"),
        ("2027-01-01T00:03[UTC]", "You've hit your limit · resets Dec 31, 11pm"),
        ("2027-03-01T17:02[UTC]", "Claude AI usage limit reached|1749924000"),
    ] {
        assert_eq!(reset(clock, message), None, "{message} at {clock}");
    }
}

#[test]
fn messages_are_sorted_by_what_mends_them() {
    for (kind, message) in [
        (Passing, "Server is temporarily limiting requests (not your usage limit)"),
        (Passing, "Selected model is at capacity. Please try a different model."),
        (Passing, "We’re currently experiencing high demand, which may cause temporary errors."),
        (Passing, "exceeded retry limit, last status: 429 Too Many Requests"),
        (Passing, "stream disconnected before completion: Transport error"),
        (Passing, "terminated: other side closed (UND_ERR_SOCKET)"),
        (Passing, "Stream ended without finish_reason"),
        (Passing, "Quota exceeded for metric: requests per minute"),
        (Passing, "The retry of a request, which failed with: stream_truncated"),
        (Passing, "API Error: 502 <html>"),
        (Credit, "Credit balance is too low"),
        (Credit, "You've hit your org's monthly usage limit"),
        (Credit, "Your workspace is out of credits."),
        (Credit, "You hit your spend cap"),
        (Credit, "Quota exceeded. Check your plan and billing details."),
        (Credit, "To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus."),
        (UsageLimit, "You've hit your usage limit. Upgrade to Plus to continue using Codex, or try again later."),
        (Credit, "You're out of usage credits. Run /usage-credits"),
        (UsageLimit, "You're out of usage credits · resets 9pm"),
        (Credit, "Your usage allocation has been disabled by your admin"),
        (Passing, "You exceeded your current quota. Quota exceeded for metric: m, limit: 10. Please retry in 9s."),
        (Credit, "You exceeded your current quota. Quota exceeded for metric: m, limit: 0. Please retry in 9s."),
        (Refusal, "This request has been flagged for possible cybersecurity risk."),
        (ContextFull, "This model's maximum prompt length is 8 but the request contains 9 tokens"),
        (ContextFull, "Please reduce the length of the messages or completion"),
        (ContextFull, "prompt token count of 9 exceeds the limit of 8"),
        (ContextFull, "Your request exceeded model token limit: 8 (requested: 9)"),
        (ContextFull, "The input token count (9) exceeds the maximum number of tokens allowed (8)"),
        (Login, "Not logged in · Please run /login"),
        (Login, "unexpected status 401 Unauthorized: the rate limit of guests is zero"),
        (Login, "Missing environment variable: `OPENAI_API_KEY`."),
        (UnknownModel, "The model `gpt-0` does not exist or you do not have access to it."),
        (UnknownModel, "There's an issue with the selected model (opus-0)."),
        (ContextFull, "Codex ran out of room in the model's context window."),
        (ContextFull, "Prompt is too long"),
        (ContextFull, "max_tokens must be at least 1, got -512."),
        (Refusal, "HTTP 400: Content Exists Risk"),
        (Refusal, r#"400 {"error":{"code":"data_inspection_failed"}}"#),
        (Refusal, r#"403 {"error":{"metadata":{"error_type":"refusal"}}}"#),
        (Refusal, "HTTP 403: a/b requires moderation on OpenRouter. Your input was flagged"),
    ] {
        assert_eq!(Symptom::text(message).classify(), Some(kind), "{message}");
    }
}

#[test]
fn other_failures_are_not_blamed_on_the_provider() {
    for message in ["", "Segmentation fault", "error at line 429 of main.js", "HTTP 404: no route"] {
        assert_eq!(Symptom::text(message).classify(), None, "{message}");
    }
}

#[test]
fn an_error_body_outranks_its_status() {
    let clock = "2027-03-01T10:00[UTC]";
    let spent = r#"{"error":{"type":"insufficient_quota","message":"No."}}"#;
    assert_eq!(read(clock, &Symptom::http(429, spent)), Some((Credit, None)));
    let long = r#"{"error":{"type":"invalid_request_error","message":"prompt is too long: 9"}}"#;
    assert_eq!(read(clock, &Symptom::http(400, long)), Some((ContextFull, None)));
    let model = r#"{"type":"error","error":{"type":"not_found_error","message":"model: x"}}"#;
    assert_eq!(read(clock, &Symptom::http(404, model)), Some((UnknownModel, None)));
    assert_eq!(read(clock, &Symptom::http(503, "<html>")), Some((Passing, None)));
}

#[test]
fn a_code_that_misleads_is_not_followed() {
    let minute =
        r#"{"error":{"code":"insufficient_quota","message":"You exceeded your current quota: e#token-limit"}}"#;
    assert_eq!(Symptom::http(429, minute).classify(), Some(Passing));
    let no_tools = r#"{"error":{"type":"api_error","message":"gemma does not support tools"}}"#;
    assert_eq!(Symptom::http(400, no_tools).classify(), None);
    assert_eq!(Symptom::http(400, r#"[{"error":{"message":"No."}}]"#).message, "HTTP 400: No.");
}

#[test]
fn a_quota_of_googles_is_read_from_its_details() {
    for (words, quota, kind, at) in [
        ("", "RequestsPerMinute", Passing, Some("2027-03-01T10:00:20Z")),
        ("", "RequestsPerDay", UsageLimit, None),
        ("limit: 0, model: m", "RequestsPerMinute", Credit, None),
        ("Your prepayment credits are depleted.", "", Credit, None),
    ] {
        let details = serde_json::json!([{"violations": [{"quotaId": quota}]}, {"retryDelay": "20s"}]);
        let message = format!("You exceeded your current quota. {words}");
        let body =
            serde_json::json!([{"error": {"message": message, "status": "RESOURCE_EXHAUSTED", "details": details}}]);
        let symptom = Symptom::http(429, &body.to_string());
        assert_eq!(read("2027-03-01T10:00[UTC]", &symptom), Some((kind, at.map(String::from))));
    }
}

#[test]
fn typed_reset_times_outrank_the_text() {
    let clock = "2027-03-01T10:00[UTC]";
    let in_an_hour = |kind| Some((kind, Some("2027-03-01T11:00:00Z".to_owned())));
    for field in [r#""resets_at":1803898800"#, r#""resets_in_seconds":3600"#] {
        let quoted = format!(r#"429: {{"type":"usage_limit_reached","message":"resets 9pm",{field}}}"#);
        assert_eq!(read(clock, &Symptom::text(quoted)), in_an_hour(UsageLimit));
    }
    let busy = Symptom::http(429, "try again in 2s").with_retry_after("3600");
    assert_eq!(read(clock, &busy), in_an_hour(Passing));
}

#[test]
fn a_fault_that_needs_a_person_has_a_hint() {
    let fault = Symptom::http(401, "who?").fault(&Clock::default(), "log in").unwrap();
    assert_eq!((fault.message.as_str(), fault.hint.as_deref()), ("HTTP 401: who?", Some("log in")));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_stated_reset_is_in_the_future_or_unknown(
        tail in r"(in|at|Jan|Feb|pm|days|\(UTC\)|[0-9]{1,4}|[0-9]{30}|[ :.,|]|\PC){0,12}",
    ) {
        let clock = Clock::at("2027-03-01T10:00[Asia/Tokyo]");
        let fault = Symptom::text(format!("usage limit, resets {tail}")).fault(&clock, "").unwrap();
        prop_assert!(fault.retry_at.is_none_or(|at| at > clock.now()));
    }
}
