//! What the arguments of each tool mean.

use std::time::Duration;

use super::arguments::Arguments;
use super::{Action, Arrangement, Gesture, LONGEST_TEXT, LONGEST_WAIT, WindowChoice};
use crate::desktop::Button;
use crate::error::{Error, Result};
use crate::geometry::{Point, Size};
use crate::keys::{self, Key};

pub(super) fn missing(what: &str) -> Error {
    Error::arguments(format!("{what} must be given"))
}

const PLACE: &[&str] = &["coordinate", "coordinates", "position", "point"];

pub(super) fn place(arguments: &mut Arguments) -> Result<Point> {
    arguments.point(PLACE, &["x"], &["y"])?.ok_or_else(|| missing("`x` and `y`"))
}

pub(super) fn click(arguments: &mut Arguments, usual_button: Button, usual_count: i32) -> Result<Action> {
    let button = arguments.button()?.unwrap_or(usual_button);
    let count = arguments.whole(&["count", "clicks", "click_count"], 1..=3)?.unwrap_or(usual_count);
    Ok(Action::Pointer {
        at: Some(place(arguments)?),
        held: arguments.modifiers()?,
        gesture: Gesture::Click { button, count },
    })
}

pub(super) fn drag(arguments: &mut Arguments) -> Result<Action> {
    let from = arguments.point(
        &["from", "start", "start_coordinate"],
        &["from_x", "start_x", "x1"],
        &["from_y", "start_y", "y1"],
    )?;
    let to = arguments.point(
        &["to", "end", "end_coordinate", "coordinate"],
        &["to_x", "end_x", "x2"],
        &["to_y", "end_y", "y2"],
    )?;
    let from = from.or(arguments.point(&[], &["x"], &["y"])?);
    let (from, to) = from.zip(to).ok_or_else(|| missing("`from` and `to`"))?;
    let gesture = Gesture::Drag { button: arguments.button()?.unwrap_or(Button::Left), to };
    Ok(Action::Pointer { at: Some(from), held: arguments.modifiers()?, gesture })
}

pub(super) fn scroll(arguments: &mut Arguments) -> Result<Action> {
    let amount = arguments.whole(&["amount", "scroll_amount", "clicks"], 1..=100)?.unwrap_or(3);
    let ways = [("up", (0, -amount)), ("down", (0, amount)), ("left", (-amount, 0)), ("right", (amount, 0))];
    let named = arguments.choice(&["direction", "scroll_direction"], &ways)?;
    let right = arguments.whole(&["dx", "scroll_x", "delta_x"], -100..=100)?;
    let down = arguments.whole(&["dy", "scroll_y", "delta_y"], -100..=100)?;
    let signed = right.or(down).map(|_| (right.unwrap_or(0), down.unwrap_or(0)));
    let (right, down) = named.or(signed).ok_or_else(|| missing("`direction`"))?;
    let at = arguments.point(PLACE, &["x"], &["y"])?;
    Ok(Action::Pointer { at, held: arguments.modifiers()?, gesture: Gesture::Scroll { right, down } })
}

pub(super) fn write(arguments: &mut Arguments) -> Result<Action> {
    let text = text(arguments)?.replace("\r\n", "\n");
    let key = |character| {
        Key::typing(character).ok_or_else(|| {
            Error::arguments(format!("the control character {character:?} cannot be typed"))
                .with_hint("leave it out, and press keys such as Escape with the `key` tool")
        })
    };
    text.chars().map(key).collect::<Result<_>>().map(Action::Type)
}

pub(super) fn text(arguments: &mut Arguments) -> Result<String> {
    let text = arguments.text(&["text"])?.ok_or_else(|| missing("`text`"))?;
    if text.chars().count() > LONGEST_TEXT {
        let fault = format!("`text` is longer than {LONGEST_TEXT} characters");
        return Err(Error::arguments(fault).with_hint("give it in parts"));
    }
    Ok(text)
}

pub(super) fn press(arguments: &mut Arguments) -> Result<Action> {
    let mut chords = keys::chords(&arguments.texts(&["key", "keys", "chord", "combo", "text"])?)?;
    let (held, repeat) = (arguments.modifiers()?, arguments.whole(&["repeat", "count"], 1..=100)?.unwrap_or(1));
    if chords.is_empty() {
        return Err(missing("`key`"));
    }
    chords.iter_mut().for_each(|chord| *chord = [&held[..], chord].concat());
    Ok(Action::Press((0..repeat).flat_map(|_| chords.clone()).collect()))
}

pub(super) fn wait(arguments: &mut Arguments) -> Result<Action> {
    let longest = LONGEST_WAIT.as_secs_f64();
    let seconds = arguments.number(&["seconds", "duration"], 0.0..=longest)?;
    let millis = arguments.number(&["ms", "milliseconds"], 0.0..=longest * 1000.0)?;
    let time = seconds.or(millis.map(|millis| millis / 1000.0)).map(Duration::from_secs_f64);
    let opens = arguments.text(&["until_open", "window", "title"])?.map(|title| (title, false));
    let closes = arguments.text(&["until_closed"])?.map(|title| (title, true));
    let mut awaited = opens.into_iter().chain(closes).filter(|(title, _)| !title.is_empty());
    match (awaited.next(), awaited.next()) {
        (None, _) => Ok(Action::Wait(time.unwrap_or(Duration::from_secs(1)))),
        (Some((title, is_gone)), None) => {
            Ok(Action::AwaitWindow { title, is_gone, limit: time.filter(|it| !it.is_zero()).unwrap_or(LONGEST_WAIT) })
        }
        _ => Err(Error::arguments("give only one of `until_open` and `until_closed`")),
    }
}

pub(super) fn window(arguments: &mut Arguments) -> Result<WindowChoice> {
    // Clients that must fill in every argument send 0 and "".
    let id = arguments.number(&["id", "window_id"], 0.0..=u32::MAX.into())?.filter(|&id| id > 0.0);
    let title = arguments.text(&["title", "name", "window", "app"])?.filter(|title| !title.is_empty());
    Ok(id.map(|id| WindowChoice::Id(id as u32)).or(title.map(WindowChoice::Title)).unwrap_or(WindowChoice::Front))
}

pub(super) fn focus(arguments: &mut Arguments) -> Result<Action> {
    match window(arguments)? {
        WindowChoice::Front => Err(missing("`title` or `id`")),
        choice => Ok(Action::Arrange(choice, Arrangement::Focus)),
    }
}

pub(super) fn resize(arguments: &mut Arguments) -> Result<Action> {
    let mut length = |name| arguments.whole(&[name], 20..=10_000).map(|length| length.map(i32::unsigned_abs));
    let (width, height) = length("width")?.zip(length("height")?).ok_or_else(|| missing("`width` and `height`"))?;
    Ok(Action::Arrange(window(arguments)?, Arrangement::Resize(Size { width, height })))
}

pub(super) fn launch(arguments: &mut Arguments) -> Result<Action> {
    let mut words = arguments.texts(&["command", "program", "app"])?;
    if let [line] = &words[..] {
        words = shlex::split(line).ok_or_else(|| Error::arguments("`command` has an open quote"))?;
    }
    let mut words = words.into_iter().chain(arguments.texts(&["args", "arguments"])?);
    let program = words.next().filter(|name| !name.is_empty()).ok_or_else(|| missing("`command`"))?;
    Ok(Action::Launch { program, args: words.collect() })
}
