//! A request to the model, in the same form for every wire format.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::Profile;

/// A wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wire {
    /// Anthropic Messages, at any path that ends in `/messages`.
    Messages,
    /// OpenAI Responses, at any path that ends in `/responses`.
    Responses,
    /// OpenAI Chat Completions, at any path that ends in `/chat/completions`.
    Chat,
    /// Gemini's own, at any path that ends in `:generateContent` or `:streamGenerateContent`.
    Gemini,
}

/// What a client asked of the model.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Request {
    /// The format that it came in.
    pub wire: Wire,
    /// The provider whose rules it is held to.
    pub profile: Profile,
    /// The path, without its query.
    pub path: String,
    /// The headers, by their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The body as it was sent, for what the other fields leave out.
    pub body: Value,
    /// The size of the body in bytes.
    pub size: usize,
    /// Whether a streamed reply is wanted.
    pub streamed: bool,
    /// The model's name.
    pub model: String,
    /// The reasoning effort.
    pub effort: Option<String>,
    /// All system and developer text.
    pub system: String,
    /// Each piece of user text, oldest first. CLIs add their own beside the prompt.
    pub user: Vec<String>,
    /// Each piece of text that the model said earlier.
    pub assistant: Vec<String>,
    /// The model's earlier tool calls, oldest first.
    pub calls: Vec<Call>,
    /// The tools on offer.
    pub tools: Vec<Tool>,
    /// The schema that the answer must follow, as a response format or a `StructuredOutput` tool.
    pub schema: Option<Value>,
    /// The images in user messages and tool results.
    pub images: Vec<Image>,
    /// How many of `calls` came before the model's latest final answer.
    pub(crate) answered_calls: usize,
}

impl Request {
    /// All user text, joined by line breaks.
    pub fn prompt(&self) -> String {
        self.user.join("\n")
    }

    /// Whether the system text or any user text contains `text`.
    pub fn mentions(&self, text: &str) -> bool {
        self.user.iter().chain([&self.system]).any(|piece| piece.contains(text))
    }

    /// How many tools the model has called since its latest final answer.
    ///
    /// A script that branches on this needs no state, and starts again at 0 when a conversation is
    /// continued.
    pub fn step(&self) -> usize {
        self.calls.len() - self.answered_calls
    }

    /// The result of the latest tool call, or nothing if there is none.
    pub fn last_result(&self) -> &str {
        self.calls.last().and_then(|call| call.result.as_deref()).unwrap_or_default()
    }

    /// The tool on offer with exactly this name.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// The key, from `x-api-key`, `x-goog-api-key` or a bearer header.
    pub fn key(&self) -> Option<&str> {
        let bearer = || self.headers.get("authorization")?.strip_prefix("Bearer ");
        self.headers.get("x-api-key").or(self.headers.get("x-goog-api-key")).map(String::as_str).or_else(bearer)
    }

    /// Whether a CLI only wants a title for its session. Such a request races the real ones.
    pub(crate) fn wants_title(&self) -> bool {
        let opening = self.system.lines().next().unwrap_or_default();
        self.tools.is_empty() && opening.contains("title")
    }
}

/// An earlier tool call.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Call {
    /// Pairs the call with its result.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments, or a string for a tool that takes free text.
    pub arguments: Value,
    /// The text of the result, if the client sent one.
    pub result: Option<String>,
    /// Whether the result is marked as an error, which only Messages and Gemini can express.
    pub failed: bool,
}

/// A tool on offer.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Tool {
    /// Its name.
    pub name: String,
    /// The Responses namespace that holds it.
    pub namespace: Option<String>,
    /// The schema of its arguments, or null for a tool that takes free text.
    pub parameters: Value,
}

/// An image that the client sent.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// The bytes, in base64.
    pub data: String,
}
