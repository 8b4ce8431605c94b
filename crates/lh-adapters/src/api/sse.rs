//! Server-sent events whose data is JSON.

use serde_json::Value;

use crate::stream::lines::{self, Lines};

/// Gathers events from the chunks of a body.
#[derive(Debug, Default)]
pub(super) struct Events {
    lines: Lines,
    /// The `data` lines of an event that is not yet whole.
    data: Vec<u8>,
}

impl Events {
    /// The events that `chunk` completes. Data that is no JSON object, such as `[DONE]`, is skipped.
    pub(super) fn push(&mut self, chunk: &[u8]) -> Vec<Value> {
        self.lines.push(chunk).iter().filter_map(|line| self.line(line)).collect()
    }

    /// The last event of a body that does not end in a line break.
    pub(super) fn finish(&mut self) -> Option<Value> {
        self.lines.finish().and_then(|line| self.line(&line))
    }

    /// An event is given as soon as its JSON is whole, since some servers omit the blank line.
    fn line(&mut self, line: &[u8]) -> Option<Value> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        // Gemini may break off with an error that is bare JSON.
        let is_bare = line.first().is_some_and(|byte| b"[{ }]".contains(byte));
        let data = line.strip_prefix(b"data:").or(is_bare.then_some(line))?;
        self.data.extend_from_slice(data);
        match serde_json::from_slice::<Value>(&self.data) {
            Err(error) if error.is_eof() && self.data.len() < lines::LINE_BYTES => None,
            Ok(event) => {
                self.data.clear();
                unwrapped(event)
            }
            Err(_) => {
                let joined = std::mem::take(&mut self.data);
                lines::parse(&joined).or_else(|| lines::parse(data))
            }
        }
    }
}

/// The object that `value` is, or that Gemini has wrapped in an array.
pub(super) fn unwrapped(mut value: Value) -> Option<Value> {
    Some(value.get_mut(0).map(Value::take).unwrap_or(value)).filter(Value::is_object)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn events_survive_any_chunking_and_layout() {
        let body = "\u{feff}data: {\"a\":\"漢\"}\r\n\r\n: ping\n\nevent: x\ndata:{\ndata: \"b\":1}\n\n\
                    data: {\"torn\n\ndata: [DONE]\ndata: {\"c\":2}";
        for size in 1..body.len() {
            let mut events = Events::default();
            let mut all: Vec<_> = body.as_bytes().chunks(size).flat_map(|c| events.push(c)).collect();
            all.extend(events.finish());
            assert_eq!(all, [json!({"a": "漢"}), json!({"b": 1}), json!({"c": 2})]);
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::damage::config())]

        #[test]
        fn chunking_changes_nothing_in_any_body(body in r#"(data:|\{"a":1\}|\\ud83d|[{}":\\ \r\n漢]){0,24}"#, size in 1..9_usize) {
            let read = |size| {
                let mut events = Events::default();
                (Vec::from_iter(body.as_bytes().chunks(size).flat_map(|chunk| events.push(chunk))), events.finish())
            };
            assert_eq!(read(size), read(usize::MAX));
        }
    }
}
