//! What a client is told about each tool.

use serde_json::{Value, json};

use super::arguments::Arguments;
use super::readers::{click, drag, focus, launch, missing, place, press, resize, scroll, text, wait, window, write};
use super::{Action, Arrangement, Gesture, Kind, Read, Tool};
use crate::desktop::Button;

const CLICK: Tool = Tool {
    name: "click",
    about: "Click at a pixel of the screenshot.",
    kind: Kind::Input,
    required: &["x", "y"],
    optional: &["button", "count", "modifiers"],
    example: r#"{"x": 640, "y": 400}"#,
    read: Read::Action(|arguments| click(arguments, Button::Left, 1)),
};

const FOCUS: Tool = Tool {
    name: "focus_window",
    about: "Bring a window to the front and give it the keyboard. Name it by `title` or by `id`.",
    kind: Kind::Input,
    required: &[],
    optional: &["title", "id"],
    example: r#"{"title": "notes.txt"}"#,
    read: Read::Action(focus),
};

pub(super) const TOOLS: &[Tool] = &[
    Tool {
        name: "screenshot",
        about: "Take a picture of the screen. All tools take their coordinates in pixels of this picture.",
        kind: Kind::Look,
        required: &[],
        optional: &[],
        example: "{}",
        read: Read::Picture(Arguments::region),
    },
    Tool {
        name: "zoom",
        about: "Take an enlarged picture of a region of the screen, to read small text.",
        kind: Kind::Look,
        required: &["region"],
        optional: &[],
        example: r#"{"region": [100, 50, 500, 300]}"#,
        read: Read::Picture(|arguments| arguments.region()?.ok_or_else(|| missing("`region`")).map(Some)),
    },
    Tool {
        name: "wait",
        about: "Wait until a window has opened or closed, or else for some seconds.",
        kind: Kind::Look,
        required: &[],
        optional: &["until_open", "until_closed", "seconds"],
        example: r#"{"seconds": 2}"#,
        read: Read::Action(wait),
    },
    Tool {
        name: "list_windows",
        about: "List the open windows from front to back, with their ids, titles and places.",
        kind: Kind::Look,
        required: &[],
        optional: &[],
        example: "{}",
        read: Read::Action(|_| Ok(Action::ListWindows)),
    },
    Tool {
        name: "read_window",
        about: "Read a window as text: its controls, their values and states, and the pixel at which to click each. \
                It is the front window, unless you name one.",
        kind: Kind::Look,
        read: Read::Action(|arguments| window(arguments).map(Action::ReadWindow)),
        ..FOCUS
    },
    Tool {
        name: "batch",
        about: "Do several actions in order, then take a screenshot once the screen has settled. Each action is \
                the name of another `tool` beside that tool's arguments. It stops at the first that fails.",
        kind: Kind::Input,
        required: &["actions"],
        optional: &[],
        example: r#"{"actions": [{"tool": "key", "key": "ctrl+s"}, {"tool": "wait", "until_open": "Save"}]}"#,
        read: Read::Batch,
    },
    Tool {
        name: "launch",
        about: "Start a program on this screen, with a profile of its own and none of the user's logins. \
                It waits for a window, and gives what the program printed.",
        kind: Kind::Launch,
        required: &["command"],
        optional: &[],
        example: r#"{"command": "soffice --calc 'my report.xlsx'"}"#,
        read: Read::Action(launch),
    },
    CLICK,
    Tool {
        name: "double_click",
        about: "Double-click at a pixel of the screenshot.",
        optional: &["modifiers"],
        read: Read::Action(|arguments| click(arguments, Button::Left, 2)),
        ..CLICK
    },
    Tool {
        name: "right_click",
        about: "Right-click at a pixel of the screenshot.",
        optional: &["modifiers"],
        read: Read::Action(|arguments| click(arguments, Button::Right, 1)),
        ..CLICK
    },
    Tool {
        name: "move",
        about: "Move the pointer to a pixel of the screenshot, without clicking.",
        optional: &[],
        read: Read::Action(|arguments| {
            Ok(Action::Pointer { at: Some(place(arguments)?), held: Vec::new(), gesture: Gesture::Move })
        }),
        ..CLICK
    },
    Tool {
        name: "drag",
        about: "Press a button at one pixel, move to another, and release it.",
        kind: Kind::Input,
        required: &["from", "to"],
        optional: &["button", "modifiers"],
        example: r#"{"from": [100, 200], "to": [400, 200]}"#,
        read: Read::Action(drag),
    },
    Tool {
        name: "scroll",
        about: "Turn the mouse wheel over a pixel, or where the pointer is.",
        kind: Kind::Input,
        required: &["direction"],
        optional: &["x", "y", "amount", "modifiers"],
        example: r#"{"x": 640, "y": 400, "direction": "down", "amount": 5}"#,
        read: Read::Action(scroll),
    },
    Tool {
        name: "type",
        about: "Type text, in any language, into the focused window. A line end presses Enter and a tab presses Tab, \
                so one call can fill a table or a form.",
        kind: Kind::Input,
        required: &["text"],
        optional: &[],
        example: r#"{"text": "Hello"}"#,
        read: Read::Action(write),
    },
    Tool {
        name: "key",
        about: "Press a key or a chord in the focused window.",
        kind: Kind::Input,
        required: &["key"],
        optional: &["repeat"],
        example: r#"{"key": "ctrl+s"}"#,
        read: Read::Action(press),
    },
    FOCUS,
    Tool {
        name: "move_window",
        about: "Move a window's top left corner to a pixel. It is the front window, unless you name one.",
        required: &["x", "y"],
        example: r#"{"x": 0, "y": 0}"#,
        read: Read::Action(|arguments| Ok(Action::Arrange(window(arguments)?, Arrangement::Move(place(arguments)?)))),
        ..FOCUS
    },
    Tool {
        name: "resize_window",
        about: "Give a window another size. It is the front window, unless you name one.",
        required: &["width", "height"],
        example: r#"{"width": 640, "height": 800}"#,
        read: Read::Action(resize),
        ..FOCUS
    },
    Tool {
        name: "maximize_window",
        about: "Make a window fill the screen. It is the front window, unless you name one.",
        read: Read::Action(|arguments| Ok(Action::Arrange(window(arguments)?, Arrangement::Maximize))),
        ..FOCUS
    },
    // An observer does not get it, since the user's clipboard may hold a password.
    Tool {
        name: "read_clipboard",
        about: "Give the text on the clipboard, such as cells that you have copied.",
        kind: Kind::Input,
        required: &[],
        optional: &[],
        example: "{}",
        read: Read::Action(|_| Ok(Action::ReadClipboard)),
    },
    Tool {
        name: "write_clipboard",
        about: "Put text on the clipboard, to paste it. No program completes or corrects pasted text.",
        kind: Kind::Input,
        required: &["text"],
        optional: &[],
        example: r#"{"text": "Hello"}"#,
        read: Read::Action(|arguments| text(arguments).map(Action::WriteClipboard)),
    },
];

/// Only the part of JSON Schema that every provider accepts.
pub(super) fn schema(argument: &str) -> Value {
    let plain = |kind, about| json!({"type": kind, "description": about});
    let numbers = |about| json!({"type": "array", "items": {"type": "integer"}, "description": about});
    match argument {
        "x" => plain("integer", "Pixels from the left edge"),
        "y" => plain("integer", "Pixels from the top edge"),
        "from" | "to" => numbers("[x, y]"),
        "region" => numbers("[left, top, right, bottom]"),
        "button" => json!({"type": "string", "enum": ["left", "right", "middle"]}),
        "direction" => json!({"type": "string", "enum": ["up", "down", "left", "right"]}),
        "count" => plain("integer", "1 to 3 clicks"),
        "amount" => plain("integer", "Notches of the wheel; 3 by default"),
        "repeat" => plain("integer", "How often; once by default"),
        "seconds" => plain("number", "Up to 50. By default 1, or 50 for a window"),
        "until_open" | "until_closed" => plain("string", "Part of a window's title"),
        "width" | "height" => plain("integer", "In pixels"),
        "command" => plain("string", "A program and its arguments, quoted as in a shell. Nothing is expanded"),
        "modifiers" => plain("string", "Keys to hold meanwhile, such as ctrl+shift"),
        "key" => plain("string", "Such as Enter, Tab, F5, ctrl+s or cmd+shift+t. Spaces separate a sequence"),
        "title" => plain("string", "Part of the window's title, or its program's name"),
        "id" => plain("integer", "From list_windows"),
        _ => json!({"type": "string"}),
    }
}
