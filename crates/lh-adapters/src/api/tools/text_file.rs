//! A text file as some editor saved it. It reads like a clean one, and an edit keeps its form.

use lh_core::text::{decode_lossy, encode_like};
use memchr::memmem;

#[derive(Debug)]
pub(super) struct TextFile(pub(super) Vec<u8>);

impl TextFile {
    /// The text, with no byte order mark and with `\n` line ends. A binary file has none.
    pub(super) fn text(&self) -> Option<String> {
        Some(decode_lossy(&self.0)).filter(|text| !text.contains('\0'))
    }

    /// The file with each `old` replaced and every other byte as it was, and the number of places.
    pub(super) fn replace(&self, old: &str, new: &str) -> (Vec<u8>, usize) {
        if !self.places(&encode_like(&self.0, "\r\n")).is_empty() {
            let crlf = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
            let replaced = self.replace_exactly(&crlf(old), &crlf(new));
            if replaced.1 > 0 {
                return replaced;
            }
        }
        self.replace_exactly(old, new)
    }

    fn replace_exactly(&self, old: &str, new: &str) -> (Vec<u8>, usize) {
        let (old, new) = (encode_like(&self.0, old), encode_like(&self.0, new));
        let places = self.places(&old);
        let (mut bytes, mut copied) = (Vec::new(), 0);
        for &at in &places {
            bytes.extend_from_slice(&self.0[copied..at]);
            bytes.extend_from_slice(&new);
            copied = at + old.len();
        }
        bytes.extend_from_slice(&self.0[copied..]);
        (bytes, places.len())
    }

    fn places(&self, needle: &[u8]) -> Vec<usize> {
        let width = encode_like(&self.0, " ").len();
        let aligned = |at: &usize| at.is_multiple_of(width);
        memmem::find_iter(&self.0, needle).filter(aligned).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_saved_form_reads_alike_and_survives_an_edit() {
        for mark in [&b""[..], b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"] {
            for end in ["\n", "\r\n"] {
                let saved = |text: &str| [mark, &encode_like(mark, &text.replace('\n', end))].concat();
                let file = TextFile(saved("one\n漢字\nend\n"));
                assert_eq!(file.text().unwrap(), "one\n漢字\nend\n");
                assert_eq!(file.replace("one\n漢", "1\n2\n"), (saved("1\n2\n字\nend\n"), 1));
            }
        }
    }

    #[test]
    fn bytes_that_are_not_utf8_are_left_as_they_are() {
        let file = TextFile(b"caf\xe9 = 1".to_vec());
        assert_eq!(file.replace("1", "2"), (b"caf\xe9 = 2".to_vec(), 1));
        assert_eq!(TextFile(b"\x7fELF\0\0".to_vec()).text(), None);
    }
}
