//! The optional parts of a request, each of which is given up when a server refuses it.

use std::collections::{BTreeMap, BTreeSet};

use lh_core::text::one_line;

use super::history::History;

/// Room for a long file in one call, and within the cap of every current Claude model.
const OUTPUT_TOKENS: u64 = 32_000;
const LEAST_OUTPUT_TOKENS: u64 = 2_000;
const REFUSED_IMAGE: &str = "[The server refused this image, so you cannot see it.]";
/// No block can do without these, so an error that has such a word is about something else.
const VITAL_FIELDS: [&str; 9] =
    ["type", "id", "role", "content", "function", "summary", "thinking", "signature", "data"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Feature {
    /// Without it, Responses is spoken.
    ChatCompletions,
    /// Caching for an hour, in place of the usual five minutes.
    LongCaching,
    Caching,
    StreamedUsage,
    EncryptedReasoning,
    /// Asking OpenRouter for a host that ignores no part of the request.
    Routing,
    /// Leaving `reasoning_content` out of a turn that came with none.
    PlainTurns,
    Thinking,
    Effort,
    Schema,
}

/// Each feature's name for the user, and the words by which a refusal names it. The first match wins.
const FEATURES: [(Feature, &str, &[&str]); 10] = [
    (Feature::ChatCompletions, "Chat Completions", &["v1/responses", "responses api"]),
    (Feature::LongCaching, "caching for an hour", &[".ttl", " ttl", "'ttl", "\"ttl", "`ttl"]),
    (Feature::Caching, "prompt caching", &["cache_control"]),
    (Feature::StreamedUsage, "token counts", &["stream_options", "include_usage"]),
    (Feature::EncryptedReasoning, "encrypted reasoning", &["encrypted", "'include"]),
    (Feature::Routing, "a host that keeps to its effort and schema", &["requested parameters"]),
    (Feature::PlainTurns, "turns that lack `reasoning_content`", &["reasoning_content"]),
    (Feature::Thinking, "adaptive thinking", &["thinking"]),
    (Feature::Effort, "the reasoning effort", &["effort", "thinking"]),
    (Feature::Schema, "the reply's schema", &["schema", "format", "grammar"]),
];

/// What one server takes for one kind of request.
#[derive(Debug, Clone, Default)]
pub(super) struct Dialect {
    /// Each with the server's words.
    refused: BTreeMap<Feature, String>,
    /// Fields that the server sends, and does not take back.
    unwanted: BTreeSet<String>,
    /// How often the limit on a turn's length was halved.
    halvings: u32,
    /// Whether requests state that limit, as only Messages requires.
    is_limited: bool,
    /// What the latest request relied on.
    used: BTreeSet<Feature>,
}

impl Dialect {
    pub(super) fn allows(&self, feature: Feature) -> bool {
        !self.refused.contains_key(&feature)
    }

    pub(super) fn has_conceded(&self) -> bool {
        !self.refused.is_empty() || !self.unwanted.is_empty() || self.halvings > 0
    }

    /// Begins a request with this history.
    pub(super) fn begin(&mut self, history: &mut History) {
        self.used.clear();
        history.fields().for_each(|fields| fields.retain(|name, _| !self.unwanted.contains(name)));
    }

    /// Whether the request may use `feature`. If so, it is noted as used.
    pub(super) fn uses(&mut self, feature: Feature) -> bool {
        let allowed = self.allows(feature);
        self.used.extend(allowed.then_some(feature));
        allowed
    }

    pub(super) fn output_tokens(&mut self) -> u64 {
        self.is_limited = true;
        OUTPUT_TOKENS >> self.halvings
    }

    /// Gives up the part of the latest request that an error names, and says which that was.
    pub(super) fn concede(&mut self, error: &str, history: &mut History) -> Option<String> {
        let lower = error.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        if self.is_limited && says(&["max_tokens"]) && self.output_tokens() > LEAST_OUTPUT_TOKENS {
            self.halvings += 1;
            return Some(format!("turns over {} tokens", self.output_tokens()));
        }
        // Later images are tried again, since one broken image must not blind the model.
        if says(&["image", "multimodal", "vision"]) && history.drop_images(0, REFUSED_IMAGE) {
            return Some("images".into());
        }
        let is_stale = says(&["signature", "bound to a different", "encrypted"]) && !says(&["missing"]);
        if is_stale && history.drop_reasoning() {
            return Some("its earlier reasoning".into());
        }
        if says(&["unsupported", "not supported", "unknown", "unrecognized", "not permitted"]) {
            let mut words = error.split(|c: char| !c.is_alphanumeric() && c != '_');
            let mut was_sent = |word: &&str| history.fields().any(|fields| fields.contains_key(*word));
            if let Some(name) = words.find(|word| !VITAL_FIELDS.contains(word) && was_sent(word)) {
                self.unwanted.insert(name.to_owned());
                return Some(format!("its own field `{name}`"));
            }
        }
        let (feature, ..) = FEATURES.iter().find(|(feature, _, words)| self.used.contains(feature) && says(words))?;
        self.give_up(*feature, error)
    }

    /// Gives up `feature` if the latest request used it, and names it.
    pub(super) fn give_up(&mut self, feature: Feature, error: &str) -> Option<String> {
        self.refused.insert(self.used.take(&feature)?, one_line(error, 400));
        Some(name_of(feature).into())
    }

    /// What the user must hear: each refusal that changes the model's answers, or what is counted of them.
    pub(super) fn warnings(&self) -> Vec<String> {
        let felt = [Feature::Routing, Feature::Thinking, Feature::Effort, Feature::Schema, Feature::StreamedUsage];
        let refused = self.refused.iter().filter(|(feature, _)| felt.contains(feature));
        refused.map(|(feature, words)| format!("runs without {}, after {words}", name_of(*feature))).collect()
    }
}

fn name_of(feature: Feature) -> &'static str {
    FEATURES.iter().find(|(known, ..)| *known == feature).map_or("", |(_, name, _)| name)
}
