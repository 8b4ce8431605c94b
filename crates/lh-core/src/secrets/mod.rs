//! Keeping secrets out of everything that is stored or shown.

mod rules;
mod shapes;
mod stream;
#[cfg(test)]
mod tests;
mod values;
mod variables;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use bstr::ByteSlice;
use serde_json::Value;

pub(crate) use self::rules::{refuse_typed, sign};
pub use self::stream::StreamMask;

const MASK: &str = "[secret]";
/// Shorter values, such as the `none` that local servers take as a key, would mask ordinary words.
const SHORTEST: usize = 8;
/// A line of a longer secret is one too, since a diff or a log puts a mark before each.
const SHORTEST_LINE: usize = 32;

/// Replaces with `[secret]` the values that it knows, passwords in URLs, and tokens of well-known shapes.
///
/// Clones share what they learn.
#[derive(Clone, Default)]
pub struct Secrets {
    known: Arc<RwLock<BTreeSet<String>>>,
    source: Option<Arc<dyn SecretSource>>,
}

/// A place where secrets can appear while a run works, such as a project's `.env` files.
pub trait SecretSource: Send + Sync {
    /// Its secrets, or at least those that are new since the last call.
    fn look(&self) -> Vec<String>;

    /// Those that can be found at almost no cost. It is asked before each piece of an agent's output.
    fn glance(&self) -> Vec<String> {
        Vec::new()
    }
}

/// One secret in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FoundSecret {
    /// Its bytes.
    pub range: Range<usize>,
    /// Whether its value is known, and not only its shape.
    pub is_known: bool,
    /// Whether it looks like what a test makes up. It is masked all the same.
    pub is_made_up: bool,
    /// Where the text starts by which it was recognised.
    context: usize,
}

impl Secrets {
    /// Masks these values, also in their JSON-escaped form. Values under eight bytes are left alone.
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let secrets = Self::default();
        secrets.learn(values);
        secrets
    }

    /// A copy that also learns from `source`, at each [refresh](Self::refresh).
    #[must_use]
    pub fn with_source(&self, source: impl SecretSource + 'static) -> Self {
        Self { known: Arc::new(self.known().clone().into()), source: Some(Arc::new(source)) }
    }

    /// Masks these values too, from now on.
    pub fn learn(&self, values: impl IntoIterator<Item = String>) {
        for value in values {
            let lines = value.lines().filter(|line| line.len() >= SHORTEST_LINE && !line.starts_with("-----"));
            for form in lines.chain([&*value]).map(str::trim).filter(|form| form.len() >= SHORTEST) {
                let quoted = Value::from(form).to_string();
                let forms = [&quoted[1..quoted.len() - 1], form].map(str::to_owned);
                self.known.write().unwrap_or_else(PoisonError::into_inner).extend(forms);
            }
        }
    }

    /// Learns what its source has now. Nothing is forgotten, since an old key may still be printed.
    pub fn refresh(&self) -> &Self {
        self.learn(self.source.iter().flat_map(|source| source.look()));
        self
    }

    #[cfg(feature = "driver")]
    pub(crate) fn glance(&self) -> &Self {
        self.learn(self.source.iter().flat_map(|source| source.glance()));
        self
    }

    /// Every secret in `text`, in the order of their starts. They may overlap.
    pub fn find(&self, text: &[u8]) -> Vec<FoundSecret> {
        let mut found = shapes::find(text);
        for value in self.known().iter().filter(|value| value.len() <= text.len()) {
            let known = |at| {
                let is_made_up = values::is_for_development(value);
                FoundSecret { range: at..at + value.len(), is_known: true, is_made_up, context: at }
            };
            found.extend(text.find_iter(value).map(known));
        }
        found.sort_by_key(|found| found.range.start);
        found
    }

    /// The text with every secret replaced.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.find(text.as_bytes()) {
            none if none.is_empty() => text.into(),
            found => String::from_utf8_lossy(&replaced(text.as_bytes(), &found)).into_owned().into(),
        }
    }

    /// Replaces every secret in place.
    pub fn scrub(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    /// `text` with just these keys replaced.
    pub fn without(text: Vec<u8>, keys: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
        let mut keys = Vec::from_iter(keys);
        // Longest first, since one may contain another.
        keys.sort_by_key(|key| std::cmp::Reverse(key.as_ref().len()));
        keys.iter().fold(text, |text, key| text.replace(key, MASK))
    }

    fn known(&self) -> RwLockReadGuard<'_, BTreeSet<String>> {
        self.known.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

/// Secrets that overlap get one mask.
fn replaced(text: &[u8], found: &[FoundSecret]) -> Vec<u8> {
    let (mut masked, mut done) = (Vec::with_capacity(text.len()), 0);
    for FoundSecret { range, .. } in found {
        if let Some(before) = text.get(done..range.start) {
            masked.extend_from_slice(before);
            masked.extend_from_slice(MASK.as_bytes());
        }
        done = done.max(range.end);
    }
    masked.extend_from_slice(&text[done..]);
    masked
}
