//! Reading a CLI that reports its episode as JSON Lines.

pub(crate) mod lines;
mod reader;
mod transcript;

use lh_core::agent::Usage;
use lh_sandbox::Process;
use serde_json::Value;

pub use reader::EventReader;
pub(crate) use transcript::RETRIES;
pub use transcript::{Transcript, Verdict};

/// Turns the events of one backend into a [`Transcript`].
pub trait Decoder: Send {
    /// Is called once the process has started. A decoder that talks back takes the process's input here.
    fn attach(&mut self, _process: &mut Process) {}

    /// Whether the CLI still reports what it used when it is interrupted.
    fn reports_when_interrupted(&self) -> bool {
        false
    }

    /// Asks the CLI to wind up, before its terminal event.
    fn interrupt(&mut self, process: &Process) {
        process.interrupt();
    }

    /// Takes the JSON object on one line of output. Past 8 MiB its strings are cut.
    fn event(&mut self, event: &Value, transcript: &mut Transcript) -> Seen;

    /// Takes a line of error output, and tells whether it may explain a failure. One that quotes
    /// the task or a tool may not.
    fn error_line(&mut self, _line: &str, _transcript: &mut Transcript) -> bool {
        true
    }

    /// Looks at what the CLI reports outside its output.
    fn poll(&mut self, _transcript: &mut Transcript) {}

    /// The process has exited by itself, which for some CLIs completes the terminal event.
    fn exited(&mut self, _transcript: &mut Transcript) {}
}

/// What a decoder made of an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Seen {
    /// It was understood, and is stored.
    Known,
    /// A piece or a repeat of another event. It shows life, and is not worth storing.
    Fragment,
    /// It is stored, and shows in the trajectory as unknown.
    Unknown,
}

/// Fields that may be missing, or of another type in the next version of a CLI.
pub(crate) trait Field {
    /// The string, or an empty one.
    fn text(&self) -> &str;
    /// The whole number, or zero.
    fn count(&self) -> u64;
    /// The cost, if it is one. A negative one would raise what is left of the budget.
    fn dollars(&self) -> Option<f64>;
    /// The elements, or none.
    fn items(&self) -> &[Value];
    /// The HTTP status, if it is one.
    fn status(&self) -> Option<u16>;
    /// The text of a string or of a list of content blocks. Other blocks show as `[image]` or such.
    fn content(&self) -> String;
}

impl Field for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn count(&self) -> u64 {
        self.as_u64().unwrap_or_default()
    }

    fn dollars(&self) -> Option<f64> {
        self.as_f64().filter(|usd| *usd >= 0.0)
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn status(&self) -> Option<u16> {
        self.as_u64()?.try_into().ok()
    }

    fn content(&self) -> String {
        let block = |block: &Value| match block["text"].as_str() {
            Some(text) => text.to_owned(),
            None => format!("[{}]", block["type"].text()),
        };
        match self {
            Value::Array(blocks) => blocks.iter().map(block).collect::<Vec<_>>().join("\n"),
            other => other.text().to_owned(),
        }
    }
}

/// Usage from a backend whose count of input leaves out the cached tokens.
pub(crate) fn usage_of_parts(fresh: u64, cache_read: u64, cache_write: u64, output: u64) -> Usage {
    let input = fresh.saturating_add(cache_read).saturating_add(cache_write);
    let mut usage = Usage::tokens(input, output);
    usage.cached_input_tokens = cache_read;
    usage.cache_write_tokens = cache_write;
    usage
}

/// Adds a cost from a CLI that states zero where it knows no price.
pub(crate) fn priced(usage: Usage, cost: &Value) -> Usage {
    cost.as_f64().filter(|usd| *usd > 0.0).map_or(usage, |usd| usage.costing(usd))
}

/// What a running `total` adds to what was charged `before`. A total that is lower than that has
/// started again from zero.
pub(crate) fn usage_since(total: Usage, before: Usage) -> Usage {
    if total.input_tokens < before.input_tokens || total.output_tokens < before.output_tokens {
        return total;
    }
    let mut usage = Usage::tokens(total.input_tokens - before.input_tokens, total.output_tokens - before.output_tokens);
    usage.cached_input_tokens = total.cached_input_tokens.saturating_sub(before.cached_input_tokens);
    usage.cache_write_tokens = total.cache_write_tokens.saturating_sub(before.cache_write_tokens);
    usage.cost_usd = total.cost_usd.map(|cost| (cost - before.cost_usd.unwrap_or(0.0)).max(0.0));
    usage
}
