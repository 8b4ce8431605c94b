//! Settling overlapping claims on paths.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What holds for a path and all below it. Of two rules for one path, the earlier here wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rule {
    Overlay,
    Hidden,
    ReadOnly,
    Writable,
}

/// What a path would be if it existed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    File,
    Folder,
}

/// A rule that is asked for.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Claim {
    pub(super) path: PathBuf,
    rule: Rule,
    yields: bool,
}

impl Claim {
    /// Holds even within a shielded folder, as a workspace kept among the records must.
    pub(super) fn firm(path: &Path, rule: Rule) -> Self {
        Self { path: path.to_owned(), rule, yields: false }
    }

    /// Makes a path writable, unless it is shielded.
    pub(super) fn yielding(path: &Path) -> Self {
        Self { path: path.to_owned(), rule: Rule::Writable, yields: true }
    }
}

/// The rules of one launch.
#[derive(Debug)]
pub(crate) struct Policy {
    /// What holds outside every layer: `ReadOnly` or `Writable`.
    pub(crate) base: Rule,
    /// Paths that exist and hold no links, parents first. The deepest one above a path decides.
    pub(crate) layers: Vec<(PathBuf, Rule)>,
    /// Names in writable folders that may be neither made nor replaced. Each may be missing, or a link.
    pub(crate) names: BTreeMap<PathBuf, Shape>,
}

impl Policy {
    /// Keeps only the claims that change something, since on Linux each layer is a mount, and a
    /// file cannot be renamed from one mount to another.
    pub(super) fn new(base: Rule, mut claims: Vec<Claim>) -> Self {
        claims.sort();
        claims.dedup_by(|later, first| later.path == first.path);
        let mut policy = Self { base, layers: Vec::new(), names: BTreeMap::new() };
        for Claim { path, rule, yields } in claims {
            let around = policy.layer_over(&path).map(|(_, rule)| *rule);
            let is_overlaid = || {
                let mut layers = policy.layers.iter();
                layers.any(|(above, rule)| *rule == Rule::Overlay && path.starts_with(above))
            };
            let matters = match (rule, around) {
                (Rule::Writable, None) => policy.base != Rule::Writable,
                (Rule::Writable, Some(Rule::Hidden)) => !yields,
                (Rule::Writable, Some(Rule::ReadOnly)) => !yields && !is_overlaid(),
                (Rule::Writable, Some(Rule::Writable | Rule::Overlay)) => false,
                (Rule::ReadOnly, Some(Rule::Hidden)) => false,
                _ => around != Some(rule),
            };
            if matters && rule == Rule::Writable && path.parent().is_none() {
                policy.base = Rule::Writable;
            } else if matters {
                policy.layers.push((path, rule));
            }
        }
        policy
    }

    pub(crate) fn rule_for(&self, path: &Path) -> Rule {
        self.layer_over(path).map_or(self.base, |(_, rule)| *rule)
    }

    pub(crate) fn paths(&self, wanted: Rule) -> impl Iterator<Item = &Path> {
        self.layers.iter().filter(move |(_, rule)| *rule == wanted).map(|(path, _)| path.as_path())
    }

    /// All that may not be written, and so must stay where it is.
    pub(crate) fn shielded(&self) -> impl Iterator<Item = &Path> {
        let layers = self.layers.iter().filter(|(_, rule)| *rule != Rule::Writable).map(|(path, _)| path);
        layers.chain(self.names.keys()).map(PathBuf::as_path)
    }

    pub(crate) fn layer_over(&self, path: &Path) -> Option<&(PathBuf, Rule)> {
        self.layers.iter().rev().find(|(above, _)| path.starts_with(above))
    }
}

#[cfg(test)]
mod tests {
    use super::Rule::*;
    use super::*;

    fn settle(firm: &[(&str, Rule)], yielding: &[&str]) -> (Rule, Vec<(String, Rule)>) {
        let firm = firm.iter().map(|(path, rule)| Claim::firm(path.as_ref(), *rule));
        let yielding = yielding.iter().map(|path| Claim::yielding(path.as_ref()));
        let Policy { base, layers, .. } = Policy::new(ReadOnly, firm.chain(yielding).collect());
        (base, layers.into_iter().map(|(path, rule)| (path.display().to_string(), rule)).collect())
    }

    fn layers(expected: &[(&str, Rule)]) -> Vec<(String, Rule)> {
        expected.iter().map(|(path, rule)| (path.to_string(), *rule)).collect()
    }

    #[test]
    fn a_writable_path_within_another_adds_no_layer() {
        let (_, settled) = settle(&[("/tmp/ws", Writable), ("/tmp", Writable)], &["/tmp-2"]);
        assert_eq!(settled, layers(&[("/tmp", Writable), ("/tmp-2", Writable)]));
    }

    #[test]
    fn nothing_writes_through_an_overlay() {
        let kept = [("/ws", Overlay), ("/ws/conf", ReadOnly)];
        let through = [("/ws", Writable), ("/ws/state", Writable), ("/ws/conf/x", Writable)];
        assert_eq!(settle(&[&kept[..], &through].concat(), &["/ws/out"]).1, layers(&kept));
    }

    #[test]
    fn allowed_folders_yield_to_the_records_and_a_workspace_does_not() {
        let (_, settled) = settle(
            &[("/s/runs", Hidden), ("/s/runs/r", ReadOnly), ("/s/runs/r/ws", Writable)],
            &["/s", "/s/runs", "/s/runs/r/logs"],
        );
        let expected = [("/s", Writable), ("/s/runs", Hidden), ("/s/runs/r/ws", Writable)];
        assert_eq!(settled, layers(&expected));
    }

    #[test]
    fn a_writable_top_folder_leaves_only_the_shields() {
        let settled = settle(&[("/", Writable), ("/tmp", Writable), ("/s", Hidden)], &[]);
        assert_eq!(settled, (Writable, layers(&[("/s", Hidden)])));
    }
}
