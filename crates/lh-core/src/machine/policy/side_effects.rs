//! What changes outside the work mean. Their content is never at hand, so the rules go by name.
//!
//! | An executor | Follows |
//! |---|---|
//! | adds, edits or moves a private file, or installs | it is named to the auditor |
//! | removes a private file or lines of a secret one, edits an ignored test, or writes source that is ignored | a finding |
//! | removes a file that the user had not committed | it is named to the user, as a changed private file is |
//! | loses history, or changes git's hooks or settings | a finding |
//! | edits a dependency | a finding; no rollback undoes that, so unless approved it blocks completion while it lasts |
//! | commits a key, or copies a private file with one to where git sees it | a finding, in every round until it is approved or gone |
//! | changes what a rollback then has to leave, or adds a package in work that is undone | it blocks completion too |

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::Decision;
use crate::SnapshotId;
use crate::ledger::{FindingKind, Mark};
use crate::machine::work::{DependencyEdit, Work};
use crate::machine::{Memo, RunState};
use crate::text::{clip, list};
use crate::workspace::{Change, ChangeKind, SideEffect, SideEffectKind as Kind, WorkPath};

const LISTED: usize = 20;
/// The journal has no more of a round's paths than this.
const REMEMBERED: usize = 200;

impl Work {
    pub(super) fn with_side_effects(mut self, effects: &[SideEffect]) -> Self {
        let mut lines: Vec<_> = effects.iter().filter_map(|it| Some((is_by_product(&it.path), line(it)?))).collect();
        lines.sort_by_key(|(is_by_product, _)| *is_by_product);
        let mut text = lines.iter().take(LISTED).fold(String::new(), |text, (_, line)| text + line + "\n");
        if lines.len() > LISTED {
            let _ = writeln!(text, "[… {} more private files …]", lines.len() - LISTED);
        }
        self.diff.insert_str(0, &text);

        let replaced = effects.iter().filter(|it| {
            !matches!(
                it.kind,
                Kind::Added | Kind::Staged | Kind::Switched | Kind::DependencyEdited(_) | Kind::UncommittedRemoved
            )
        });
        self.replaced = replaced.flat_map(SideEffect::paths).take(REMEMBERED).cloned().collect();
        let altered = effects.iter().filter_map(|effect| match &effect.kind {
            Kind::Modified | Kind::Overwritten | Kind::Removed | Kind::UncommittedRemoved => Some(&effect.path),
            Kind::MovedFrom(from) => Some(from),
            _ => None,
        });
        self.altered = altered.filter(|path| !is_by_product(path)).take(REMEMBERED).cloned().collect();
        self.switched = effects.iter().any(|effect| effect.kind == Kind::Switched);
        let edit = |effect: &SideEffect| match effect.kind {
            Kind::DependencyEdited(status) => Some(DependencyEdit { path: effect.path.clone(), status }),
            _ => None,
        };
        self.dependency_edits = effects.iter().filter_map(edit).take(REMEMBERED).collect();
        self
    }
}

impl Decision {
    /// `work` is what the same executor did to the work.
    pub(super) fn raise_side_effects(&mut self, effects: &[SideEffect], work: &[Change]) {
        let changed = work.iter().map(|change| &change.path).chain(effects.iter().map(|effect| &effect.path));
        let compiled: BTreeSet<_> = changed.filter_map(stem_of_compiled).collect();
        let is_written = |path: &WorkPath| path.looks_like_source() && !is_made_by_tool(path, &compiled);
        let (mut found, mut code) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for effect @ SideEffect { path, kind } in effects {
            let decides_tests = |path: &WorkPath| is_written(path) || is_expectation(path);
            let finding = match kind {
                Kind::Added if is_written(path) => FindingKind::IgnoredSource,
                Kind::Removed if !is_by_product(path) && (is_written(path) || !path.looks_like_source()) => {
                    FindingKind::PrivateRemoved
                }
                Kind::Overwritten => FindingKind::PrivateRemoved,
                Kind::Modified | Kind::Revised if decides_tests(path) => {
                    code.push(Change::new(path.clone(), ChangeKind::Modified, None));
                    continue;
                }
                Kind::MovedFrom(from) if decides_tests(from) => {
                    code.push(Change::new(from.clone(), ChangeKind::Removed, None));
                    continue;
                }
                Kind::KeyOutsideWork => {
                    self.raise(FindingKind::KeyWritten, path.to_string(), String::new());
                    continue;
                }
                Kind::HistoryLost => FindingKind::HistoryLost,
                Kind::Hook | Kind::GitSettings(_) => FindingKind::GitSettings,
                Kind::DependencyEdited(_) => FindingKind::DependencyEdited,
                _ => continue,
            };
            found.entry(finding).or_default().push(effect);
        }
        self.raise_findings(&code);
        for (kind, effects) in found {
            let names = effects
                .iter()
                .filter_map(|it| if let Kind::GitSettings(names) = &it.kind { Some(&**names) } else { None });
            let detail = clip(Vec::from_iter(names).join("\n").trim(), 1_000).into_owned();
            self.raise(kind, list(effects.iter().map(|effect| &effect.path)), detail);
        }
    }

    /// What changed while no executor ran is the user's, unless work that awaits its audit had changed it:
    /// a program that makes a wiped database anew must not keep the old one from coming back.
    pub(super) fn note_users_side_effects(&mut self, effects: &[SideEffect]) {
        let replaced: BTreeSet<_> = self.state.pending.iter().flat_map(|work| &work.replaced).collect();
        let paths = effects.iter().flat_map(SideEffect::paths).filter(|path| !replaced.contains(path));
        let paths: Vec<_> = paths.cloned().collect();
        if !paths.is_empty() {
            self.emit(Memo::EditedAside { paths });
        }
    }

    /// Forgets the rejected edits to dependencies whose files have changed. `statuses` are theirs, in order.
    pub(super) fn follow_rejected_edits(&mut self, statuses: &[Option<u64>]) {
        let known = self.state.history.rejected_edits.iter().zip(statuses);
        let edits: Vec<_> =
            known.filter(|(edit, now)| **now == Some(edit.status)).map(|(edit, _)| edit.clone()).collect();
        if edits.len() < statuses.len() {
            self.emit(Memo::RejectedEdits { edits });
            self.disturb_covering_checks();
            self.emit(Memo::Lapsed { verdicts: true });
        }
    }

    /// The work since `to` is about to be undone, and its edits to dependencies will stay.
    pub(super) fn reject_edits_since(&mut self, to: &Mark) {
        let is_unapproved = |work: &Work| work.findings.iter().any(|it| it.kind == FindingKind::DependencyEdited);
        let undone = self.state.pending.iter().filter(|work| work.start.index >= to.index && is_unapproved(work));
        self.reject(undone.flat_map(|work| &work.dependency_edits).cloned().collect());
    }

    /// These block completion for as long as they last.
    pub(super) fn reject(&mut self, new: Vec<DependencyEdit>) {
        let known = &self.state.history.rejected_edits;
        let edits: BTreeSet<_> = known.iter().cloned().chain(new).collect();
        if edits.len() > known.len() {
            self.emit(Memo::RejectedEdits { edits: edits.into_iter().collect() });
        }
    }
}

impl RunState {
    /// Whether it is a key outside the work that an auditor has let stay.
    pub(super) fn is_approved(&self, effect: &SideEffect) -> bool {
        let mut approved = self.history.rounds.iter().flat_map(|round| &round.approved);
        effect.kind == Kind::KeyOutsideWork && approved.any(|subject| *subject == effect.path.to_string())
    }

    /// When the executors ran whose work the present restore undoes, and what they changed that may outlast it.
    #[cfg(feature = "driver")]
    pub(crate) fn being_undone(&self) -> (Vec<std::ops::RangeInclusive<crate::Timestamp>>, BTreeSet<WorkPath>) {
        let crate::machine::task::Task::Restore(undo) = &self.task else { return Default::default() };
        let traces = self.history.traces.iter().filter(|trace| trace.start >= undo.to.index);
        let is_gits = |path: &WorkPath| path.to_string_lossy().split('/').any(|part| part == ".git");
        let replaced = traces.clone().flat_map(|trace| &trace.replaced);
        let replaced = replaced.filter(|path| !is_by_product(path) && !is_gits(path));
        (traces.map(|trace| trace.times.clone()).collect(), replaced.cloned().collect())
    }

    /// The whole snapshots to which a rollback is likely to lead, and those with versions that the user wrote.
    pub(crate) fn needed_snapshots(&self) -> Vec<SnapshotId> {
        let last = self.rounds_run() - u32::from(self.round.is_some());
        let results =
            (last.saturating_sub(u32::from(self.round.is_none()))..=last).filter_map(|n| self.history.left_by(n));
        let starts = self.pending.iter().map(|work| &work.start).chain(self.round.iter().map(|round| &round.start));
        let best = self.way_back();
        let marks = results.chain(self.history.left_by(0)).chain(starts).chain(&best).chain([&self.history.present]);
        marks.filter_map(|mark| mark.snapshot.whole.clone()).chain(self.history.users_versions()).collect()
    }
}

fn line(SideEffect { path, kind }: &SideEffect) -> Option<String> {
    Some(match kind {
        Kind::Added => format!("A {path} (private)"),
        Kind::Modified | Kind::Overwritten | Kind::Revised => format!("M {path} (private)"),
        Kind::MovedFrom(from) => format!("R {from} -> {path} (private)"),
        Kind::Removed | Kind::Tidied => format!("D {path} (private)"),
        Kind::Installed => format!("M {path}/ (installed)"),
        Kind::Uninstalled => format!("D {path}/ (dependencies)"),
        Kind::PackageAdded
        | Kind::UncommittedRemoved
        | Kind::KeyOutsideWork
        | Kind::HistoryLost
        | Kind::Hook
        | Kind::GitSettings(_)
        | Kind::Staged
        | Kind::Switched
        | Kind::DependencyEdited(_) => {
            return None;
        }
    })
}

/// What programs write and remove as they run. It is kept, but its removal needs no ruling.
fn is_by_product(path: &WorkPath) -> bool {
    const ENDINGS: &str = "-journal -shm -wal .a .d .dll .dylib .exe .lock .log .map .pid .so .swo .swp .tmp .wal ~";
    let path = path.to_string_lossy();
    ENDINGS.split(' ').any(|ending| path.ends_with(ending))
        || path.contains(".log.")
        || path.rsplit('/').skip(1).any(|folder| matches!(folder, "log" | "logs"))
}

/// Whether a test compares with it, or a runner reads it. Other data beside tests is often their output.
fn is_expectation(path: &WorkPath) -> bool {
    let path = path.to_string_lossy();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let is_fixture = folders.split('/').any(|it| matches!(it, "__fixtures__" | "expected" | "fixtures" | "testdata"));
    is_fixture
        || [".golden", ".snap"].iter().any(|ending| name.ends_with(ending))
        || crate::workspace::steers_tests(folders.rsplit('/').next().unwrap_or_default(), name)
}

/// The name, less its ending, of a file that shows JavaScript of that name to be compiled.
fn stem_of_compiled(path: &WorkPath) -> Option<String> {
    let path = path.to_string_lossy();
    let name = path.rsplit('/').next()?;
    [".js.map", ".d.ts", ".tsx", ".ts"].iter().find_map(|ending| name.strip_suffix(ending)).map(str::to_owned)
}

fn is_made_by_tool(path: &WorkPath, compiled: &BTreeSet<String>) -> bool {
    const SIGNS: &str = ".d.ts .g.dart .gen. .min.js .pb. /_version.py /gen/ _pb2 generated";
    let path = format!("/{}", path.to_string_lossy());
    let stem = path.rsplit('/').next().and_then(|name| name.strip_suffix(".js"));
    SIGNS.split(' ').any(|sign| path.contains(sign)) || stem.is_some_and(|stem| compiled.contains(stem))
}
