//! Reading text from bytes, and cutting and taming it for display.

use std::borrow::Cow;
use std::fmt::Display;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub use crate::head_and_tail::HeadAndTail;

/// Why some bytes cannot be read as text. The cure is [`NotText::HINT`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line} {fault}")]
pub struct NotText {
    line: usize,
    fault: String,
}

impl NotText {
    /// What the user can do about it.
    pub const HINT: &str = "save it as plain text in UTF-8";
}

/// A file that a person wrote, in UTF-8 or in the UTF-16 that its byte order mark names, [normalized](normalize).
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    let text = normalize(&text);
    let (at, fault) = match (text.find('\0'), text.find(char::REPLACEMENT_CHARACTER)) {
        (Some(at), _) => (at, "holds a NUL: it is binary, UTF-32, or UTF-16 with no byte order mark".into()),
        (_, Some(at)) if is_malformed => (at, format!("is not valid {}", encoding.name())),
        _ => return Ok(text),
    };
    Err(NotText { line: 1 + text[..at].matches('\n').count(), fault })
}

/// Like [`decode`] for a file that must never be refused: what is malformed becomes `�`.
///
/// A lone `\r` stays, since it can be part of a file's name or of a program's data.
pub fn decode_lossy(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.replace("\r\n", "\n")
}

/// `text` in the encoding that [`decode`] reads `file` in, to be put into that file.
pub fn encode_like(file: &[u8], text: &str) -> Vec<u8> {
    match Encoding::for_bom(file) {
        Some((named, _)) if named == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Some((named, _)) if named == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into(),
    }
}

/// Prose or settings with no byte order mark, and with `\n` for every kind of line end.
pub fn normalize(text: &str) -> String {
    // Joined files keep their byte order marks, and DOS tools end a file with Ctrl-Z.
    let text = text.trim_end_matches('\u{1a}').replace('\u{feff}', "");
    text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
}
/// At most about `limit` bytes of `text`: its head and tail, around a line that says how much was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    const NOTICE_BYTES: usize = 32;
    if text.len() <= limit.max(NOTICE_BYTES) {
        return Cow::Borrowed(text);
    }
    let kept = limit.saturating_sub(NOTICE_BYTES);
    let head = text.floor_char_boundary(kept / 2);
    let tail = text.ceil_char_boundary(text.len() - kept / 2);
    Cow::Owned(format!("{}\n[… {} bytes cut …]\n{}", &text[..head], tail - head, &text[tail..]))
}

/// `text` as one line of at most about `limit` bytes, ending in `…` if it was cut.
pub fn one_line(text: &str, limit: usize) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
        if line.len() > limit {
            line.truncate(line.floor_char_boundary(limit));
            line.push('…');
            break;
        }
    }
    line
}

/// How many items [`list`] names.
pub(crate) const LISTED: usize = 12;

/// The first few items, joined by commas, and how many more there are.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(LISTED).map(|item| one_line(&item.to_string(), 120)).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} (+{more})", shown.join(", ")),
    }
}

/// `word` as the reader's shell would take it back.
pub fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "/:._-".contains(c) || (cfg!(windows) && c == '\\');
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else if cfg!(windows) {
        format!("\"{word}\"")
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// `text` with nothing that a terminal would obey. Colour codes go, and other controls become `�`.
pub fn printable(text: &str) -> Cow<'_, str> {
    let obeyed = |c: char| {
        (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(obeyed) {
        return Cow::Borrowed(text);
    }
    let mut tame = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\u{1b}' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| matches!(c, ' '..='?')).is_some() {}
                chars.next_if(|c| matches!(c, '@'..='~'));
            }
            '\r' if chars.peek() == Some(&'\n') => {}
            '\r' => tame.push('\n'),
            c if obeyed(c) => tame.push(char::REPLACEMENT_CHARACTER),
            c => tame.push(c),
        }
    }
    Cow::Owned(tame)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        const TEXT: &str = "Résumé 漢字 🙂 \u{fffd}\nline two\n";
        for mark in [&b""[..], b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"] {
            for end in ["\n", "\r\n", "\r"] {
                let file = [mark, &encode_like(mark, &TEXT.replace('\n', end))].concat();
                assert_eq!(decode(&file).as_deref(), Ok(TEXT), "{file:?}");
            }
        }
        assert_eq!(decode_lossy(b"\xef\xbb\xbfcaf\xe9\r\nIcon\r\r\n"), "caf\u{fffd}\nIcon\r\n");
    }

    #[test]
    fn other_bytes_are_refused_with_the_line_and_the_cause() {
        let fault = |bytes: &[u8]| decode(bytes).unwrap_err().to_string();
        assert_eq!(fault(b"fine\rR\xe9sum\xe9"), "line 2 is not valid UTF-8");
        assert_eq!(fault(b"\xff\xfea\0b"), "line 1 is not valid UTF-16LE");
        for bytes in [&b"PK\x03\x04\x14\0"[..], b"a\0\xe9\0", b"\xff\xfe\0\0a\0\0\0"] {
            assert!(fault(bytes).starts_with("line 1 holds a NUL"), "{bytes:?}");
        }
    }

    #[test]
    fn clipping_keeps_both_ends_and_says_so() {
        let text = format!("first{}last", "漢".repeat(100));
        assert_eq!(clip(&text, 50), "first漢\n[… 294 bytes cut …]\n漢last");
        assert_eq!(clip("short", 0), "short");
    }

    #[test]
    fn a_line_is_cut_between_characters() {
        assert_eq!(one_line(" a\n\tb  漢字", 6), "a b …");
        assert_eq!(one_line("a\nb", 6), "a b");
    }

    #[test]
    fn escape_codes_never_reach_a_terminal() {
        assert_eq!(printable("\u{1b}[31mred\u{1b}[0m\r\n\u{1b}]0;t\u{7}\u{9b}"), "red\n�]0;t��");
    }
}
