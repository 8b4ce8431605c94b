//! Keeping known secrets out of everything that is stored or shown.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use bstr::ByteSlice;
use serde_json::Value;

const MASK: &str = "[secret]";
/// Shorter values, such as the `none` that local servers take as a key, would mask ordinary words.
const SHORTEST: usize = 8;

/// Keys and tokens to replace with `[secret]` wherever they appear.
#[derive(Clone, Default)]
pub struct Secrets(Arc<[String]>);

impl Secrets {
    /// Masks these values, also in their JSON-escaped form. Values under eight bytes are left alone.
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut forms = Vec::new();
        for value in values {
            let value = value.trim();
            if value.len() >= SHORTEST {
                let quoted = Value::from(value).to_string();
                forms.push(quoted[1..quoted.len() - 1].to_owned());
                forms.push(value.to_owned());
            }
        }
        // Longest first, since one secret may contain another.
        forms.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        forms.dedup();
        Self(forms.into())
    }

    /// The text with every secret replaced.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.iter().fold(Cow::Borrowed(text), |text, secret| {
            if text.contains(secret) { Cow::Owned(text.replace(secret, MASK)) } else { text }
        })
    }

    /// Replaces every secret in place.
    pub fn scrub(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

/// Masks output that arrives in chunks, where a secret may straddle two of them.
pub struct StreamMask {
    secrets: Secrets,
    held: Vec<u8>,
}

impl StreamMask {
    /// A mask for one stream.
    pub fn new(secrets: &Secrets) -> Self {
        Self { secrets: secrets.clone(), held: Vec::new() }
    }

    /// The bytes that are safe to pass on. An ending that could start a secret is held back.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.held);
        bytes.extend_from_slice(chunk);
        for secret in self.secrets.0.iter() {
            if bytes.contains_str(secret) {
                bytes = bytes.replace(secret, MASK);
            }
        }
        let started = |secret: &String| (1..secret.len()).rev().find(|&n| bytes.ends_with(&secret.as_bytes()[..n]));
        let held = self.secrets.0.iter().filter_map(started).max().unwrap_or(0);
        self.held = bytes.split_off(bytes.len() - held);
        bytes
    }

    /// The bytes that were still held back when the stream ended.
    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}

impl fmt::Debug for StreamMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamMask").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_the_chunks_are_cut() {
        let secrets = Secrets::new(["sk-live-12345".to_owned()]);
        let text = b"key=sk-live-12345, not sk-live";
        for size in 1..text.len() {
            let mut mask = StreamMask::new(&secrets);
            let mut out: Vec<u8> = text.chunks(size).flat_map(|chunk| mask.push(chunk)).collect();
            out.extend(mask.finish());
            assert_eq!(out, b"key=[secret], not sk-live");
        }
    }

    #[test]
    fn escaped_forms_are_masked_and_short_words_are_not() {
        let secrets = Secrets::new(["pass\"word-1".to_owned(), "none".to_owned()]);
        assert_eq!(secrets.mask(r#"none {"k":"pass\"word-1"}"#), r#"none {"k":"[secret]"}"#);
    }
}
