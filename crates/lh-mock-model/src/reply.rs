//! What a script tells the model to say.

use serde_json::Value;

use crate::Fault;

/// One turn of the model, or a fault in its place.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Reply {
    pub(crate) parts: Vec<Part>,
    pub(crate) tokens: Tokens,
    pub(crate) stop: Option<Stop>,
    pub(crate) fault: Option<Fault>,
    pub(crate) headers: Vec<(String, String)>,
}

/// Why a turn stopped before its end.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Stop {
    Length,
    Refusal(String),
    OffSchema,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Part {
    Thinking(String),
    Text(String),
    Shell(String),
    Write { path: String, content: String },
    Tool { name: String, arguments: Value },
    Answer(Value),
}

impl Reply {
    /// Says `text`. With no tool call beside it, that ends the client's turn.
    pub fn text(text: impl Into<String>) -> Self {
        Self::of(Part::Text(text.into()))
    }

    /// Reasons aloud. Each profile signs it in its own way.
    pub fn thinking(text: impl Into<String>) -> Self {
        Self::of(Part::Thinking(text.into()))
    }

    /// Runs `command` with whichever shell tool the client offered.
    pub fn shell(command: impl Into<String>) -> Self {
        Self::of(Part::Shell(command.into()))
    }

    /// Writes a file with whichever write or patch tool the client offered, or else with its shell.
    /// A patch tool always ends the file with a line break.
    pub fn write(path: impl Into<String>, content: impl Into<String>) -> Self {
        Self::of(Part::Write { path: path.into(), content: content.into() })
    }

    /// Calls a tool, whether or not it is on offer. String `arguments` are sent as they are.
    ///
    /// Clients prefix the tools of an MCP server in their own ways, so `echo` also finds an offered
    /// tool whose name ends in `_echo`.
    pub fn tool(name: impl Into<String>, arguments: Value) -> Self {
        Self::of(Part::Tool { name: name.into(), arguments })
    }

    /// Gives a schema answer: to the `StructuredOutput` tool where that is offered, else as text.
    pub fn answer(value: Value) -> Self {
        Self::of(Part::Answer(value))
    }

    /// Fails as a provider would.
    pub fn fault(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::text("This reply never reaches its end.") }
    }

    /// Adds the text and calls of `more` to the same turn.
    pub fn and(mut self, more: Self) -> Self {
        self.parts.extend(more.parts);
        self
    }

    /// Reports these counts in place of the default ones.
    pub fn using(self, tokens: Tokens) -> Self {
        Self { tokens, ..self }
    }

    /// Says that the turn stopped at the limit on output tokens.
    pub fn truncated(self) -> Self {
        Self { stop: Some(Stop::Length), ..self }
    }

    /// Says that a classifier stopped the turn. Only Messages has a place for the category.
    pub fn refused(self, category: impl Into<String>) -> Self {
        Self { stop: Some(Stop::Refusal(category.into())), ..self }
    }

    /// Says, on Messages, that the turn never matched its schema.
    pub fn off_schema(self) -> Self {
        Self { stop: Some(Stop::OffSchema), ..self }
    }

    /// Adds a response header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    fn of(part: Part) -> Self {
        let tokens = Tokens::default();
        Self { parts: vec![part], tokens, stop: None, fault: None, headers: Vec::new() }
    }
}

impl From<Fault> for Reply {
    fn from(fault: Fault) -> Self {
        Self::fault(fault)
    }
}

/// The counts that one reply reports. Each wire format spells them in its own way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tokens {
    /// Every prompt token: 1,000 by default.
    pub input: u64,
    /// The part of `input` that was read from a cache: 600 by default.
    pub cached: u64,
    /// The part of `input` that was written to a cache: 100 by default. Only Messages reports it.
    pub cache_write: u64,
    /// Every generated token: 50 by default.
    pub output: u64,
    /// The part of `output` that was reasoning: 10 by default. Messages does not report it.
    pub reasoning: u64,
}

impl Default for Tokens {
    fn default() -> Self {
        Self { input: 1000, cached: 600, cache_write: 100, output: 50, reasoning: 10 }
    }
}
