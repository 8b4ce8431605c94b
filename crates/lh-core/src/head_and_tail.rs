//! Keeping both ends of an output of any length.

use std::collections::VecDeque;

/// The whole of an output up to a limit, and beyond it the start and the end.
#[derive(Debug)]
pub struct HeadAndTail {
    head_bytes: usize,
    tail_bytes: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: u64,
}

impl HeadAndTail {
    /// Keeps `limit` bytes, half from each end.
    pub fn new(limit: usize) -> Self {
        Self::uneven(limit / 2, limit / 2)
    }

    /// Keeps this much from each end.
    pub fn uneven(head_bytes: usize, tail_bytes: usize) -> Self {
        Self { head_bytes, tail_bytes, head: Vec::new(), tail: VecDeque::new(), dropped: 0 }
    }

    /// Takes the next piece of the output.
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(self.head_bytes - self.head.len()));
        self.head.extend_from_slice(head);
        let excess = (self.tail.len() + rest.len()).saturating_sub(self.tail_bytes);
        let from_tail = excess.min(self.tail.len());
        self.tail.drain(..from_tail);
        self.tail.extend(&rest[excess - from_tail..]);
        self.dropped += excess as u64;
    }

    /// What was kept, decoded lossily, around a line that says how much was not.
    pub fn text(&self) -> String {
        // A secret that was cut in two could not be masked, so a cut moves to a line's end nearby.
        let slack = if self.dropped == 0 { 0 } else { (self.head_bytes / 4).min(1 << 10) };
        let is_newline = |&byte: &u8| byte == b'\n';
        let from_head = self.head.iter().rev().take(slack).position(is_newline);
        let from_tail = self.tail.iter().take(slack).position(is_newline).map_or(0, |at| at + 1);
        let mut bytes = self.head[..self.head.len() - from_head.map_or(0, |at| at + 1)].to_vec();
        if self.dropped > 0 {
            let cut = self.dropped + (from_head.unwrap_or(0) + from_tail) as u64;
            bytes.extend(format!("\n[… {cut} bytes cut …]\n").bytes());
        }
        bytes.extend(self.tail.range(from_tail..));
        String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(text: &str, limit: usize, chunk: usize) -> String {
        let mut output = HeadAndTail::new(limit);
        text.as_bytes().chunks(chunk).for_each(|bytes| output.push(bytes));
        output.text()
    }

    #[test]
    fn the_result_is_the_same_for_any_chunking() {
        for chunk in 1..12 {
            assert_eq!(kept("0123456789", 4, chunk), "01\n[… 6 bytes cut …]\n89");
            assert_eq!(kept("a漢字b", 10, chunk), "a漢字b");
        }
    }

    #[test]
    fn the_cut_falls_between_lines_and_is_counted() {
        let text = kept(&String::from_iter((0..1000).map(|n| format!("{n:06}\n"))), 200, 50);
        let (numbers, notices): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.len() == 6);
        assert_eq!((numbers.first(), numbers.last()), (Some(&"000000"), Some(&"000999")));
        assert_eq!(notices, [format!("[… {} bytes cut …]", 7 * (1000 - numbers.len()))]);
    }
}
