//! The tools: which of them a client has, and what a call of one means.

mod arguments;
mod readers;
mod table;

use std::time::Duration;

use serde_json::{Map, Value, json};

use self::arguments::Arguments;
use self::table::{TOOLS, schema};
use crate::desktop::Button;
use crate::error::{Error, Result};
use crate::geometry::{Point, Rect, Size};
use crate::keys::{Chord, Key};

/// Clients commonly give up on a call after a minute.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(50);
pub(crate) const LONGEST_TEXT: usize = 20_000;
const LONGEST_BATCH: usize = 50;

/// A call that has been understood. Its places are pixels of a screenshot.
#[derive(Debug, PartialEq)]
pub(crate) enum Call {
    Screenshot(Option<Rect>),
    Single(Action),
    Batch(Vec<Action>),
}

/// What is answered in words.
#[derive(Debug, PartialEq)]
pub(crate) enum Action {
    Wait(Duration),
    AwaitWindow {
        title: String,
        is_gone: bool,
        limit: Duration,
    },
    ListWindows,
    ReadWindow(WindowChoice),
    Arrange(WindowChoice, Arrangement),
    Launch {
        program: String,
        args: Vec<String>,
    },
    ReadClipboard,
    WriteClipboard(String),
    /// With no place, it happens where the pointer is.
    Pointer {
        at: Option<Point>,
        held: Vec<Key>,
        gesture: Gesture,
    },
    Type(Vec<Key>),
    Press(Vec<Chord>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Gesture {
    Move,
    Click { button: Button, count: i32 },
    Drag { button: Button, to: Point },
    Scroll { right: i32, down: i32 },
}

#[derive(Debug, PartialEq)]
pub(crate) enum WindowChoice {
    Front,
    Id(u32),
    Title(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Arrangement {
    Focus,
    Move(Point),
    Resize(Size),
    Maximize,
}

struct Tool {
    name: &'static str,
    about: &'static str,
    kind: Kind,
    required: &'static [&'static str],
    optional: &'static [&'static str],
    example: &'static str,
    read: Read,
}

#[derive(PartialEq)]
enum Kind {
    Look,
    Input,
    Launch,
}

enum Read {
    Picture(fn(&mut Arguments) -> Result<Option<Rect>>),
    Action(fn(&mut Arguments) -> Result<Action>),
    Batch,
}

/// What a client may do beside looking.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Offer {
    pub(crate) input: bool,
    pub(crate) launch: bool,
}

impl Tool {
    fn arguments(&self) -> impl Iterator<Item = &'static str> {
        self.required.iter().chain(self.optional).copied()
    }
}

impl Offer {
    fn tools(self) -> impl Iterator<Item = &'static Tool> {
        TOOLS.iter().filter(move |tool| match tool.kind {
            Kind::Look => true,
            Kind::Input => self.input,
            Kind::Launch => self.input && self.launch,
        })
    }

    pub(crate) fn listings(self) -> Vec<Value> {
        let listing = |tool: &Tool| {
            let property = |name| if let Read::Batch = tool.read { self.batch_schema() } else { schema(name) };
            let properties = Map::from_iter(tool.arguments().map(|name| (name.into(), property(name))));
            json!({
                "name": tool.name,
                "description": tool.about,
                "inputSchema": {"type": "object", "properties": properties, "required": tool.required},
                "annotations": {"readOnlyHint": tool.kind == Kind::Look},
            })
        };
        self.tools().map(listing).collect()
    }

    /// Some providers take no object whose properties are not listed. The tools have described them already.
    fn batch_schema(self) -> Value {
        let tools = Vec::from_iter(self.tools().filter(|tool| matches!(tool.read, Read::Action(_))));
        let names = Vec::from_iter(tools.iter().map(|tool| tool.name));
        let mut properties = Map::from_iter([("tool".into(), json!({"type": "string", "enum": names}))]);
        for name in tools.iter().flat_map(|tool| tool.arguments()) {
            let mut bare = schema(name);
            bare.as_object_mut().and_then(|bare| bare.remove("description"));
            properties.insert(name.into(), bare);
        }
        json!({"type": "array", "items": {"type": "object", "properties": properties, "required": ["tool"]}})
    }
}

/// What a call means. A call that is wrong in any way does nothing.
pub(crate) fn read(name: &str, arguments: &Value, offer: Offer) -> Result<Call> {
    let Some(tool) = offer.tools().find(|tool| tool.name == name) else {
        let is_withheld = !offer.input && TOOLS.iter().any(|tool| tool.name == name);
        let why = if is_withheld { ", since this server only observes" } else { "" };
        let names = Vec::from_iter(offer.tools().map(|tool| tool.name)).join(", ");
        return Err(
            Error::arguments(format!("there is no tool {name:?}{why}")).with_hint(format!("the tools are {names}"))
        );
    };
    let call = Arguments::new(arguments).and_then(|mut arguments| {
        let call = match tool.read {
            Read::Picture(region) => Call::Screenshot(region(&mut arguments)?),
            Read::Action(action) => Call::Single(action(&mut arguments)?),
            Read::Batch => Call::Batch(batch(arguments.list(&["actions", "steps"])?, offer)?),
        };
        arguments.finish().map(|()| call)
    });
    call.map_err(|error| match (error.hint(), tool.optional.join(", ")) {
        (Some(_), _) => error,
        (None, optional) if optional.is_empty() => error.with_hint(format!("call {name} with {}", tool.example)),
        (None, optional) => error.with_hint(format!("call {name} with {} (optional: {optional})", tool.example)),
    })
}

fn batch(items: Vec<Value>, offer: Offer) -> Result<Vec<Action>> {
    let count = items.len();
    if !(1..=LONGEST_BATCH).contains(&count) {
        return Err(Error::arguments(format!("`actions` must hold 1 to {LONGEST_BATCH} actions")));
    }
    let action = |item: &Value, is_last: bool| {
        let mut arguments = Arguments::new(item)?;
        let name = arguments.text(&["tool", "action"])?.ok_or_else(|| readers::missing("`tool`"))?;
        match read(&name, &arguments.rest(), offer)? {
            Call::Single(action) => Ok(Some(action)),
            Call::Screenshot(None) if is_last => Ok(None),
            _ => Err(Error::arguments(format!("{name} cannot be part of a batch, which ends in one screenshot"))),
        }
    };
    let numbered = |(number, item)| {
        let named = |error: Error| {
            let fault = Error::arguments(format!("nothing was done, since action {number} is wrong: {error}"));
            error.hint().into_iter().fold(fault, Error::with_hint)
        };
        action(item, number == count).map_err(named).transpose()
    };
    (1..).zip(&items).filter_map(numbered).collect()
}

#[cfg(test)]
mod tests;
