//! What `--protect` globs reach on disk. A write through a link changes the link's target, so the
//! target is protected too, and so is the link, which could otherwise be pointed elsewhere.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::workspace::Globs;
use lh_store::Root;

use super::links::{Route, inside};
use super::protect::escape;

/// Keeps the start quick in a huge tree.
const MOST_ENTRIES: usize = 500_000;
/// Checkpoints leave these out, and their links often lead back to the sources.
const UNHELD_FOLDERS: [&str; 3] = [".git", ".lh-harness", "node_modules"];
const UNHELD_MARKERS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];

/// What a look at the files adds to the globs.
#[derive(Debug, Clone, Default)]
pub(crate) struct Reach {
    /// Further globs, from the top of the snapshots.
    pub(crate) linked: BTreeSet<String>,
    pub(crate) warnings: BTreeSet<String>,
}

impl Reach {
    /// `placed` has the globs of `given`, as seen from the top of `root`.
    pub(super) fn of(given: &[String], placed: &Globs, root: &Root) -> Self {
        let mut reach = Self::default();
        for (given, glob) in given.iter().zip(placed.globs()) {
            // Only a `/` between braces makes a part that is no glob by itself.
            let Some(parts) = parts(glob, root) else { continue };
            let mut walk = Walk { top: root.dir(), reach: &mut reach, seen: BTreeMap::new(), entries: 0 };
            let is_found = walk.expand(root.dir(), &parts);
            if walk.entries > MOST_ENTRIES {
                reach.warnings.insert(format!(
                    "--protect {given:?} has too many files to search, so it may miss what links lead to"
                ));
            } else if !is_found {
                reach.warnings.insert(format!("--protect {given:?} matches no file, so it only forbids new ones"));
            }
        }
        reach.linked.retain(|glob| !placed.globs().contains(glob));
        reach
    }
}

/// What lies between two slashes of a glob.
struct Part {
    text: String,
    pattern: Globs,
}

impl Part {
    fn crosses_folders(&self) -> bool {
        self.text == "**"
    }
}

fn parts(glob: &str, root: &Root) -> Option<Vec<Part>> {
    let floats = !glob.trim_end_matches('/').contains('/') && root.limitation().is_none();
    let written = glob.split('/').filter(|part| !matches!(*part, "" | "."));
    let mut texts = Vec::from_iter(floats.then_some("**").into_iter().chain(written));
    // A folder that matches is covered whole in any case.
    while texts.pop_if(|last| *last == "**").is_some() {}
    let part = |text: &str| {
        let pattern = Globs::try_from(vec![format!("./{text}")]).ok()?;
        Some(Part { text: text.into(), pattern })
    };
    texts.into_iter().map(part).collect()
}

/// The search for one glob.
struct Walk<'a> {
    top: &'a Utf8Path,
    reach: &'a mut Reach,
    /// Whether a link's target had a match, by the number of parts that were left.
    seen: BTreeMap<(Utf8PathBuf, usize), bool>,
    entries: usize,
}

impl Walk<'_> {
    /// Whether `parts` match anything from `path`, which has no link in it.
    fn expand(&mut self, path: &Utf8Path, parts: &[Part]) -> bool {
        let part = parts.first().filter(|part| !part.crosses_folders());
        let mut is_found = match parts {
            [] => path.exists(),
            [_, rest @ ..] => part.is_none() && self.expand(path, rest),
        };
        let is_marked = || UNHELD_MARKERS.iter().any(|marker| path.join(marker).exists());
        if part.is_none() && path != self.top && is_marked() {
            return is_found;
        }
        for entry in path.read_dir_utf8().into_iter().flatten().flatten() {
            self.entries += 1;
            if self.entries > MOST_ENTRIES {
                break;
            }
            let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
            let rest = match part {
                Some(part) if part.pattern.covers(&name.into()) => &parts[1..],
                None if !kind.is_file() && !UNHELD_FOLDERS.contains(&name) => parts,
                _ => continue,
            };
            is_found |= match kind.is_symlink() {
                true => self.follow(entry.path(), rest),
                false => self.expand(entry.path(), rest),
            };
        }
        is_found
    }

    /// Like [`Self::expand`], from a link.
    fn follow(&mut self, link: &Utf8Path, rest: &[Part]) -> bool {
        let Some(Route { links, end }) = Route::of(link) else { return rest.is_empty() };
        let is_only_searched = rest.first().is_some_and(Part::crosses_folders);
        // Covering a folder above the link would forbid the work itself.
        let leads_up = rest.is_empty() && link.starts_with(&end);
        let Some(target) = inside(self.top, &end).filter(|_| !leads_up) else {
            if !is_only_searched {
                let name = inside(self.top, link).unwrap_or_default();
                let warning = format!("{name} is a link to {end}, which --protect does not cover");
                self.reach.warnings.insert(warning);
                self.protect_links(&links);
            }
            return !is_only_searched;
        };
        let key = (end, rest.len());
        if !self.seen.contains_key(&key) {
            self.seen.insert(key.clone(), false);
            let is_found = self.expand(&key.0, rest);
            self.seen.insert(key.clone(), is_found);
        }
        let is_found = rest.is_empty() || self.seen[&key];
        if is_found || !is_only_searched {
            let target = Some(escape(&target)).filter(|target| !target.is_empty());
            let parts = target.into_iter().chain(rest.iter().map(|part| part.text.clone()));
            self.reach.linked.insert(format!("./{}", Vec::from_iter(parts).join("/")));
            self.protect_links(&links);
        }
        is_found
    }

    fn protect_links(&mut self, links: &[Utf8PathBuf]) {
        let names = links.iter().filter_map(|link| inside(self.top, link));
        self.reach.linked.extend(names.map(|name| format!("./{}", escape(&name))));
    }
}
