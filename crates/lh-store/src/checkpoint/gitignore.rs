//! The ignore rules and git indexes that bear on a folder.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

use super::paths::{self, PathSet};
use crate::error::{Error, Result};
use crate::objects::{Kind, Oid};
use crate::os;
use crate::repo::{self, Reader, Repo};

/// A compiled rule takes up some hundred times its length.
const MAX_BYTES: u64 = 256 << 10;
/// One with a wildcard can take up 30 kB.
const MAX_WILDCARD_RULES: usize = 3_000;
/// Only a rule that ignores everything in a folder matches this name.
const ANY_NAME: &[u8] = b"lh-harness-any-name";

/// Compiled rules, kept from one scan to the next.
#[derive(Default)]
pub(super) struct Compiled {
    rules: Mutex<HashMap<Oid, Arc<Rules>>>,
}

struct Rules {
    text: String,
    matcher: Gitignore,
}

/// What one folder adds to the rules of the folders above it.
pub(super) struct Layer<'a> {
    outer: Option<&'a Layer<'a>>,
    /// How many bytes of a path lead to this folder.
    depth: usize,
    /// The strongest first.
    rules: Vec<Arc<Rules>>,
    /// Rules that from here down stand in for those of the layer at each depth.
    stand_ins: Vec<(usize, Vec<Arc<Rules>>)>,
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
        let stand_ins = outer.map(|outer| outer.stand_ins.clone()).unwrap_or_default();
        Self { outer, depth, rules, stand_ins, repo, tracked: OnceLock::new() }
    }

    /// Sets aside the rules from above that ignore all of this folder, unless git tracks something in it.
    /// With `own_too` that goes for its own as well, as a virtual environment has them.
    pub(super) fn open_up(&mut self, folder: &[u8], own_too: bool, reader: &Reader, compiled: &Compiled) {
        let any = paths::join(folder, ANY_NAME);
        let hiding = self.outwards().skip(usize::from(!own_too)).filter_map(|layer| {
            let any = os::path(&any[layer.depth..]);
            let hides = layer.rules.iter().any(|rules| rules.matcher.matched(&any, false).is_ignore());
            let opened = layer.rules.iter().filter_map(|rules| compiled.without_those_that_ignore(rules, &any));
            hides.then(|| (layer.depth, opened.collect()))
        });
        let hiding: Vec<_> = hiding.collect();
        let tracks_any = |(depth, tracked): (usize, Option<&PathSet>)| match folder.get(depth..) {
            Some(inner) if !inner.is_empty() => tracked.is_some_and(|it| it.first_under(inner).is_some()),
            _ => tracked.is_some_and(|it| it.iter().next().is_some()),
        };
        if !hiding.is_empty() && !self.indexes(reader).any(tracks_any) {
            self.stand_ins = hiding;
        }
    }

    /// Whether the rules ignore `path`, or `None` if they do not speak of it.
    pub(super) fn ignores(&self, path: &[u8], is_folder: bool) -> Option<bool> {
        self.outwards().find_map(|layer| {
            let path = os::path(&path[layer.depth..]);
            let stand_in = self.stand_ins.iter().find(|(depth, _)| *depth == layer.depth);
            let rules = stand_in.map_or(&layer.rules, |(_, rules)| rules);
            rules.iter().find_map(|rules| match rules.matcher.matched(&path, is_folder) {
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
    fn rules(&self, text: &str) -> Option<Arc<Rules>> {
        let key = Oid::of(Kind::Blob, text.as_bytes());
        if let Some(rules) = self.rules.lock().get(&key) {
            return Some(rules.clone());
        }
        let mut builder = GitignoreBuilder::new(".");
        for line in text.lines() {
            drop(builder.add_line(None, &escape_braces(line)));
        }
        let rules = Arc::new(Rules { text: text.into(), matcher: builder.build().ok()? });
        self.rules.lock().insert(key, rules.clone());
        Some(rules)
    }

    fn without_those_that_ignore(&self, rules: &Arc<Rules>, path: &Path) -> Option<Arc<Rules>> {
        let Match::Ignore(glob) = rules.matcher.matched(path, false) else { return Some(rules.clone()) };
        let others = rules.text.lines().filter(|line| escape_braces(line).trim_end() != glob.original().trim_end());
        let text = Vec::from_iter(others).join("\n");
        self.without_those_that_ignore(&self.rules(&text).filter(|_| text.len() < rules.text.len())?, path)
    }
}

/// The text of an ignore file, however it was saved. One that is too long is refused, or else cut.
pub(super) fn read(file: &Path, refuses: bool) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    if repo::open(file).is_none_or(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes).is_err()) {
        return Ok(None);
    }
    let mut text = lh_core::text::decode_lossy(&bytes);
    let is_long = bytes.len() as u64 > MAX_BYTES;
    let mut end = if is_long { text.rfind('\n').unwrap_or(0) } else { text.len() };
    let (mut start, mut wildcards) = (0, 0);
    for line in text.split_inclusive('\n') {
        wildcards += usize::from(!line.starts_with('#') && line.contains(['*', '?', '[']));
        if wildcards > MAX_WILDCARD_RULES {
            end = end.min(start);
        }
        start += line.len();
    }
    if refuses && (is_long || end < text.len()) {
        let limits = format!("{} KiB or {MAX_WILDCARD_RULES} rules with wildcards", MAX_BYTES >> 10);
        let message = format!("{} is over {limits}, the most that an ignore file may have", file.display());
        return Err(Error::refused(message, "ignore whole folders or kinds of file, such as build/ or *.log"));
    }
    text.truncate(end);
    Ok(Some(text))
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
