//! The arguments of a call, in whichever spelling the model was trained on.

use std::ops::RangeInclusive;

use serde_json::{Map, Value};

use crate::desktop::Button;
use crate::error::{Error, Result};
use crate::geometry::{Point, Rect, Size};
use crate::keys::{self, Key};

/// Beyond any screen, and small enough to compute with.
const PIXELS: RangeInclusive<i32> = -1_000_000..=1_000_000;

/// The arguments that have not been read yet. Each reader takes the names that mean the same.
pub(super) struct Arguments(Map<String, Value>);

impl Arguments {
    pub(super) fn new(arguments: &Value) -> Result<Self> {
        let mut given = match arguments {
            Value::Object(given) => given.clone(),
            Value::Null => Map::new(),
            other => return Err(wrong("arguments", "an object", other)),
        };
        given.retain(|_, value| !value.is_null());
        Ok(Self(given))
    }

    /// Refuses what is left: a misspelt `button` must not become a left click.
    pub(super) fn finish(self) -> Result<()> {
        self.0.keys().next().map_or(Ok(()), |name| Err(Error::arguments(format!("there is no argument {name:?}"))))
    }

    /// What is left, for another reader.
    pub(super) fn rest(self) -> Value {
        self.0.into()
    }

    pub(super) fn list(&mut self, names: &[&str]) -> Result<Vec<Value>> {
        match self.take(names) {
            None => Ok(Vec::new()),
            Some((_, Value::Array(items))) => Ok(items),
            Some((name, other)) => Err(wrong(name, "a list", &other)),
        }
    }

    fn take<'a>(&mut self, names: &[&'a str]) -> Option<(&'a str, Value)> {
        let given = names.iter().filter_map(|&name| Some((name, self.0.remove(name)?)));
        given.reduce(|first, _| first)
    }

    pub(super) fn number(&mut self, names: &[&str], range: RangeInclusive<f64>) -> Result<Option<f64>> {
        let read = |(name, value): (&str, Value)| {
            let expected = || wrong(name, &format!("a number from {} to {}", range.start(), range.end()), &value);
            number(&value).filter(|number| range.contains(number)).ok_or_else(expected)
        };
        self.take(names).map(read).transpose()
    }

    pub(super) fn whole(&mut self, names: &[&str], range: RangeInclusive<i32>) -> Result<Option<i32>> {
        let number = self.number(names, f64::from(*range.start())..=f64::from(*range.end()))?;
        Ok(number.map(|number| number.round() as i32))
    }

    pub(super) fn text(&mut self, names: &[&str]) -> Result<Option<String>> {
        self.take(names).map(|(name, value)| text(name, value)).transpose()
    }

    /// One text or a list of them.
    pub(super) fn texts(&mut self, names: &[&str]) -> Result<Vec<String>> {
        match self.take(names) {
            Some((name, Value::Array(items))) => items.into_iter().map(|item| text(name, item)).collect(),
            other => other.into_iter().map(|(name, value)| text(name, value)).collect(),
        }
    }

    pub(super) fn choice<T: Copy>(&mut self, names: &[&str], choices: &[(&str, T)]) -> Result<Option<T>> {
        let read = |(name, value): (&str, Value)| {
            let is_given = |word: &str| value.as_str().is_some_and(|given| given.trim().eq_ignore_ascii_case(word));
            let words = || Vec::from_iter(choices.iter().map(|&(word, _)| word)).join(", ");
            let found = choices.iter().find(|(word, _)| is_given(word)).map(|&(_, choice)| choice);
            found.ok_or_else(|| wrong(name, &format!("one of {}", words()), &value))
        };
        self.take(names).map(read).transpose()
    }

    pub(super) fn button(&mut self) -> Result<Option<Button>> {
        self.choice(&["button"], &[("left", Button::Left), ("right", Button::Right), ("middle", Button::Middle)])
    }

    pub(super) fn modifiers(&mut self) -> Result<Vec<Key>> {
        let held = keys::chords(&self.texts(&["modifiers", "modifier"])?)?.concat();
        match held.iter().all(|key| key.is_modifier()) {
            true => Ok(held),
            false => Err(Error::arguments("`modifiers` may hold only ctrl, shift, alt and super")),
        }
    }

    /// A pair under one of the names `pair`, or else two numbers.
    pub(super) fn point(&mut self, pair: &[&str], x: &[&str], y: &[&str]) -> Result<Option<Point>> {
        let apart = (self.whole(x, PIXELS)?, self.whole(y, PIXELS)?);
        match (self.take(pair), apart) {
            (Some((name, value)), _) => {
                let pair = pixels(&value, ["x", "y"]).ok_or_else(|| wrong(name, "[x, y]", &value));
                pair.map(|[x, y]| Some(Point { x, y }))
            }
            (None, (Some(x), Some(y))) => Ok(Some(Point { x, y })),
            (None, (None, None)) => Ok(None),
            (None, _) => Err(Error::arguments("a place needs both `x` and `y`")),
        }
    }

    /// Two corners, or a corner and a size.
    pub(super) fn region(&mut self) -> Result<Option<Rect>> {
        const SIZED: [&str; 4] = ["x", "y", "width", "height"];
        let apart = Map::from_iter(SIZED.iter().filter_map(|&name| self.0.remove_entry(name)));
        let Some((name, value)) = self.take(&["region"]).or((!apart.is_empty()).then(|| ("region", apart.into())))
        else {
            return Ok(None);
        };
        let corners = pixels(&value, ["left", "top", "right", "bottom"]);
        let sized =
            corners.map(|[x, y, right, bottom]| [x, y, right - x, bottom - y]).or_else(|| pixels(&value, SIZED));
        match sized {
            Some([x, y, width, height]) if width > 0 && height > 0 => {
                let size = Size { width: width.unsigned_abs(), height: height.unsigned_abs() };
                Ok(Some(Rect { corner: Point { x, y }, size }))
            }
            _ => Err(wrong(name, "[left, top, right, bottom], with right beyond left and bottom beyond top", &value)),
        }
    }
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn text(name: &str, value: Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        other => Err(wrong(name, "text", &other)),
    }
}

/// Reads `[1, 2]`, `"1, 2"`, or an object with these fields.
fn pixels<const N: usize>(value: &Value, fields: [&str; N]) -> Option<[i32; N]> {
    let items = match value {
        Value::Array(items) => items.clone(),
        Value::String(list) => list.trim_matches(['[', ']', '(', ')', ' ']).split(',').map(Value::from).collect(),
        other => fields.iter().map(|&field| other[field].clone()).collect(),
    };
    let pixel = |item| number(item).filter(|n| n.is_finite()).map(|n| n.round() as i32).filter(|n| PIXELS.contains(n));
    items.iter().map(pixel).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn wrong(name: &str, expected: &str, value: &Value) -> Error {
    let value = value.to_string();
    let shown = value.char_indices().nth(60).map_or(value.clone(), |(end, _)| format!("{}…", &value[..end]));
    Error::arguments(format!("`{name}` must be {expected}, not {shown}"))
}
