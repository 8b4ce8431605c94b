//! The ignore rules and git indexes that bear on a folder.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

use super::paths::PathSet;
use crate::objects::{Kind, Oid};
use crate::os;
use crate::repo::{self, Reader, Repo};

/// Compiled rules, kept from one scan to the next.
#[derive(Default)]
pub(super) struct Compiled {
    rules: Mutex<HashMap<Oid, Arc<Gitignore>>>,
}

/// What one folder adds to the rules of the folders above it.
pub(super) struct Layer<'a> {
    outer: Option<&'a Layer<'a>>,
    /// How many bytes of a path lead to this folder.
    depth: usize,
    /// The strongest first.
    rules: Vec<Arc<Gitignore>>,
    repo: Option<Repo>,
    /// Read only once something is ignored.
    tracked: OnceLock<Option<Arc<PathSet>>>,
}

impl<'a> Layer<'a> {
    pub(super) fn new(
        outer: Option<&'a Layer<'a>>,
        folder: &[u8],
        rule_texts: &[String],
        repo: Option<Repo>,
        compiled: &Compiled,
    ) -> Self {
        let depth = if folder.is_empty() { 0 } else { folder.len() + 1 };
        let rules = rule_texts.iter().filter_map(|text| compiled.rules(text)).collect();
        Self { outer, depth, rules, repo, tracked: OnceLock::new() }
    }

    /// Whether the rules ignore `path`, or `None` if they do not speak of it.
    pub(super) fn ignores(&self, path: &[u8], is_folder: bool) -> Option<bool> {
        self.outwards().find_map(|layer| {
            let path = os::path(&path[layer.depth..]);
            layer.rules.iter().find_map(|rules| match rules.matched(&path, is_folder) {
                Match::None => None,
                Match::Ignore(_) => Some(true),
                Match::Whitelist(_) => Some(false),
            })
        })
    }

    /// Whether a repository tracks `path` itself: a file, or a submodule.
    pub(super) fn tracks(&self, path: &[u8], reader: &Reader) -> bool {
        self.indexes(reader).any(|(depth, tracked)| tracked.is_some_and(|it| it.contains(&path[depth..])))
    }

    pub(super) fn tracks_inside(&self, folder: &[u8], reader: &Reader) -> bool {
        self.indexes(reader).any(|(depth, tracked)| tracked.and_then(|it| it.first_under(&folder[depth..])).is_some())
    }

    /// Whether it is known what each repository tracks.
    pub(super) fn knows_tracked(&self, reader: &Reader) -> bool {
        self.indexes(reader).all(|(_, tracked)| tracked.is_some())
    }

    fn outwards(&self) -> impl Iterator<Item = &Layer<'a>> {
        std::iter::successors(Some(self), |layer| layer.outer)
    }

    fn indexes(&self, reader: &Reader) -> impl Iterator<Item = (usize, Option<&PathSet>)> {
        self.outwards().filter_map(|layer| {
            let repo = layer.repo.as_ref()?;
            Some((layer.depth, layer.tracked.get_or_init(|| reader.tracked(repo).0).as_deref()))
        })
    }
}

impl Compiled {
    /// Rules that cannot be compiled ignore nothing, which only stores more.
    fn rules(&self, text: &str) -> Option<Arc<Gitignore>> {
        let key = Oid::of(Kind::Blob, text.as_bytes());
        if let Some(rules) = self.rules.lock().get(&key) {
            return Some(rules.clone());
        }
        let mut builder = GitignoreBuilder::new(".");
        for line in text.lines() {
            drop(builder.add_line(None, &escape_braces(line)));
        }
        let rules = Arc::new(builder.build().ok()?);
        self.rules.lock().insert(key, rules.clone());
        Some(rules)
    }
}

/// The text of an ignore file, however it was saved.
pub(super) fn read(file: &Path) -> Option<String> {
    Some(lh_core::text::decode_lossy(&repo::read(file)?))
}

/// To git `{a,b}` is literal, but the matcher would read it as a choice.
fn escape_braces(line: &str) -> String {
    let mut escaped = String::with_capacity(line.len());
    let (mut after_backslash, mut in_class) = (false, false);
    for c in line.chars() {
        match c {
            _ if after_backslash => {}
            '[' | ']' => in_class = c == '[',
            '{' | '}' if !in_class => escaped.push('\\'),
            _ => {}
        }
        after_backslash = c == '\\' && !after_backslash;
        escaped.push(c);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_backslashes_are_ever_added_to_a_rule() {
        crate::damage::copies(r"!**/{a,b}[{]\{漢}/".as_bytes(), |bytes| {
            let line = lh_core::text::decode_lossy(bytes);
            assert_eq!(escape_braces(&line).replace('\\', ""), line.replace('\\', ""));
        });
    }
}
