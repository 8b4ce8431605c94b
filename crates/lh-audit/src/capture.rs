//! Keeping the head and tail of output of any length.

use std::collections::VecDeque;

use lh_core::text::printable;

const HEAD_BYTES: usize = 16 << 10;
/// Runners print their failures last.
const TAIL_BYTES: usize = 48 << 10;
/// How far a cut may move to fall between lines. A secret that was cut in two could not be masked.
const SLACK_BYTES: usize = 1 << 10;

#[derive(Debug, Default)]
pub(crate) struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: u64,
}

impl Capture {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.dropped += excess as u64;
    }

    /// What was kept, with nothing that a terminal would obey, and a line that says what was not.
    pub(crate) fn text(&self) -> String {
        let decode = |bytes: &[u8]| printable(&String::from_utf8_lossy(bytes)).into_owned();
        let tail: Vec<u8> = self.tail.iter().copied().collect();
        if self.dropped == 0 {
            return decode(&[self.head.as_slice(), &tail].concat());
        }
        let is_newline = |&byte: &u8| byte == b'\n';
        let from_head = self.head.iter().rev().take(SLACK_BYTES).position(is_newline).unwrap_or(0);
        let from_tail = tail.iter().take(SLACK_BYTES).position(is_newline).map_or(0, |at| at + 1);
        let cut = self.dropped + (from_head + from_tail) as u64;
        let head = decode(&self.head[..self.head.len() - from_head]);
        format!("{}\n[… {cut} bytes cut …]\n{}", head.trim_end_matches('\n'), decode(&tail[from_tail..]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_that_straddles_head_and_tail_survives() {
        let text = "漢".repeat(HEAD_BYTES);
        let mut capture = Capture::default();
        text.as_bytes().chunks(1000).for_each(|chunk| capture.push(chunk));
        assert_eq!(capture.text(), text);
    }

    #[test]
    fn the_cut_falls_between_lines_and_is_counted() {
        let mut capture = Capture::default();
        (0..100_000).for_each(|n| capture.push(format!("{n:06}\n").as_bytes()));
        let text = capture.text();
        let (numbers, notices): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.len() == 6);
        assert_eq!((numbers.first(), numbers.last()), (Some(&"000000"), Some(&"099999")));
        assert_eq!(notices, [format!("[… {} bytes cut …]", 7 * (100_000 - numbers.len()))]);
    }
}
