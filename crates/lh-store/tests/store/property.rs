//! For random trees and random edits, a restore is exact, stays inside, and loses nothing.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use lh_core::SnapshotId;
use lh_core::workspace::{WorkPath, Workspace};
use lh_store::CheckpointOptions;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::rig::*;

const SIZE_LIMIT: usize = 100;
const ODD_NAME: &[u8] = if cfg!(target_os = "linux") { b"\xff \n" } else { b"- \n" };
const NAMES: &[&[u8]] = &[b"a", b"a.b", b"notes", b"x.log", ODD_NAME];
const HISTORY: &[&str] = &["hooks/pre-commit", "objects/ab/0123456789abcdef0123456789abcdef012345"];
const RULES: &[&str] = &["", "*.log", "a", "a/", "*", "*\n!*/\n!a.b", "/notes", "!x.log"];

#[derive(Debug, Clone)]
enum Edit {
    Write(Vec<u8>),
    Folder,
    Link(&'static str),
    Remove,
    Chmod(u32),
    Repository,
    /// A file in the `.git` beside the path.
    History(&'static str),
    /// Writes to a file in place.
    Append,
    Ignore(&'static str),
    Cache,
}

fn edits(most: usize) -> impl Strategy<Value = Vec<(PathBuf, Edit)>> {
    let path = vec(select(NAMES), 1..4).prop_map(|parts| parts.into_iter().map(OsStr::from_bytes).collect());
    let edit = prop_oneof![
        8 => vec(any::<u8>(), 0..3).prop_map(Edit::Write),
        1 => any::<u8>().prop_map(|byte| Edit::Write(vec![byte; SIZE_LIMIT + 1])),
        2 => Just(Edit::Folder),
        2 => select(&["a", "..", "../outside", "../../outside", "../../outside/a"][..]).prop_map(Edit::Link),
        3 => Just(Edit::Remove),
        3 => select(&[0o700, 0o755, 0o775, 0o1777][..]).prop_map(Edit::Chmod),
        1 => Just(Edit::Repository),
        2 => select(HISTORY).prop_map(Edit::History),
        3 => Just(Edit::Append),
        3 => select(RULES).prop_map(Edit::Ignore),
        1 => Just(Edit::Cache),
    ];
    vec((path, edit), 0..most)
}

/// Applies an edit, making real folders above it so that the test itself follows no link.
fn apply(root: &Path, (path, edit): &(PathBuf, Edit)) {
    let kind = |path: &Path| path.symlink_metadata().ok().map(|meta| meta.file_type());
    let clear = |path: &Path| kind(path).into_iter().for_each(|_| remove(path));
    let mut folder = root.to_owned();
    for part in path.parent().unwrap() {
        folder.push(part);
        if !kind(&folder).is_some_and(|kind| kind.is_dir()) {
            clear(&folder);
            fs::create_dir(&folder).unwrap();
        }
    }
    let path = root.join(path);
    if matches!(edit, Edit::Write(_) | Edit::Folder | Edit::Link(_) | Edit::Remove) {
        clear(&path);
    }
    match edit {
        Edit::Write(content) => write(path, content),
        Edit::Folder => fs::create_dir(path).unwrap(),
        Edit::Link(target) => symlink(target, path).unwrap(),
        Edit::Chmod(mode) if kind(&path).is_some_and(|kind| !kind.is_symlink()) => {
            fs::set_permissions(path, Permissions::from_mode(*mode)).unwrap();
        }
        Edit::Append if kind(&path).is_some_and(|kind| kind.is_file()) => {
            write(&path, [fs::read(&path).unwrap(), vec![b'+']].concat());
        }
        Edit::Chmod(_) | Edit::Remove | Edit::Append => {}
        Edit::History(name) => ["HEAD", name].iter().for_each(|name| write(folder.join(".git").join(name), name)),
        Edit::Repository => write(folder.join(".git/HEAD"), "HEAD"),
        Edit::Ignore(rules) => write(folder.join(".gitignore"), rules),
        Edit::Cache => write(folder.join("CACHEDIR.TAG"), CACHE_TAG),
    }
}

fn work_path(path: &Path) -> WorkPath {
    path.as_os_str().as_bytes().to_vec().into()
}

/// The files of `picture` whose content the snapshot stores.
fn stored(rig: &Rig, id: &SnapshotId, picture: &Picture) -> Picture {
    let is_stored = |(path, thing): &(PathBuf, Thing)| {
        matches!(thing, Thing::Link(_) | Thing::File(..))
            && !matches!(thing, Thing::File(_, content) if content.len() > SIZE_LIMIT)
            && !wait(rig.checkpoints.held(id, &[work_path(path)])).unwrap().is_empty()
    };
    picture.clone().into_iter().filter(is_stored).collect()
}

/// Whether only snapshots' own limits can keep a restore from being exact.
fn is_plain(picture: &Picture) -> bool {
    picture.iter().all(|(path, thing)| {
        !matches!(thing, Thing::File(_, content) if content.len() > SIZE_LIMIT)
            && ![".git", ".gitignore", "CACHEDIR.TAG"].iter().any(|name| path.ends_with(name))
    })
}

fn check(start: &[(PathBuf, Edit)], rounds: &[Vec<(PathBuf, Edit)>], resumes: bool) {
    let mut rig = Rig::with(CheckpointOptions::default().size_limit(SIZE_LIMIT as u64));
    let outside = rig.base.join("outside");
    write(outside.join("a"), "theirs");
    let theirs = picture(&outside);
    start.iter().for_each(|edit| apply(rig.ws.as_ref(), edit));
    let (then, id) = (picture(&rig.ws), rig.snapshot());
    let mut was_plain = is_plain(&then);
    for round in rounds {
        rig.snapshot();
        round.iter().for_each(|edit| apply(rig.ws.as_ref(), edit));
        was_plain &= is_plain(&picture(&rig.ws));
    }
    if resumes {
        rig.reopen("r");
    }
    let edited = picture(&rig.ws);
    let restored = rig.restore(&id);
    let after = picture(&rig.ws);

    assert_eq!(picture(&outside), theirs);
    if was_plain {
        assert_eq!((&after, &restored.now.id, &restored.left), (&then, &id, &Vec::new()));
    }
    let (stored_then, saved) = (stored(&rig, &id, &then), stored(&rig, &restored.saved, &edited));
    let is_left = |path: &Path| path.ancestors().any(|path| restored.left.contains(&work_path(path)));
    for (path, thing) in &stored_then {
        if after.get(path) != Some(thing) {
            // Only something that no snapshot holds may stand in the way.
            let blocks = |(other, thing): (&PathBuf, &Thing)| {
                let is_spared = || then.contains_key(other) && !stored_then.contains_key(other);
                (other.starts_with(path) || path.starts_with(other))
                    && (is_left(other) && other != path || !saved.contains_key(other) || is_spared())
                    && (!matches!(thing, Thing::Folder(_)) || other.starts_with(path))
            };
            assert!(is_left(path) && after.iter().any(blocks), "{path:?} did not come back");
        }
    }
    for (path, thing) in edited.iter().filter(|(_, thing)| !matches!(thing, Thing::Folder(_))) {
        let is_untouched = after.get(path) == Some(thing);
        assert!(is_untouched || saved.contains_key(path), "{path:?} is lost");
        let was_left_out =
            then.get(path).is_some_and(|thing| !matches!(thing, Thing::Folder(_))) && !stored_then.contains_key(path);
        assert!(is_untouched || !was_left_out, "{path:?} was ignored then, and is gone");
        let is_new = saved.contains_key(path) && !then.contains_key(path);
        assert!(!is_new || !after.contains_key(path) || is_left(path), "{path:?} stayed");
    }

    rig.restore(&restored.saved);
    let back = picture(&rig.ws);
    for (path, thing) in &saved {
        assert_eq!(back.get(path), Some(thing), "{path:?} cannot be brought back");
    }
}

/// A whole snapshot brings back ignored files, large ones and `.git`. Only new history stays.
fn check_whole(start: &[(PathBuf, Edit)], rounds: &[Vec<(PathBuf, Edit)>], resumes: bool) {
    let mut rig = Rig::with(CheckpointOptions::default().size_limit(SIZE_LIMIT as u64));
    let play = |rig: &Rig, edits: &[(PathBuf, Edit)]| {
        edits.iter().filter(|(_, edit)| !matches!(edit, Edit::Cache)).for_each(|edit| apply(rig.ws.as_ref(), edit));
        (picture(&rig.ws), rig.whole())
    };
    let (then, id) = play(&rig, start);
    let (edited, _) = rounds.iter().map(|round| play(&rig, round)).fold(None, |_, last| Some(last)).unwrap();
    wait(rig.checkpoints.keep_only(&[])).unwrap();
    if resumes {
        rig.reopen("r");
    }
    let is_history = |path: &Path| path.iter().any(|part| part == ".git");
    let assert_is_back = |wanted: &Picture| {
        let now = picture(&rig.ws);
        let new_history: Vec<_> = now.keys().filter(|path| is_history(path) && !wanted.contains_key(*path)).collect();
        let holds_new_history = |path: &Path| new_history.iter().any(|inner| inner.starts_with(path));
        for (path, thing) in wanted {
            let is_blocked = !matches!(thing, Thing::Folder(_)) && holds_new_history(path);
            assert!(now.get(path) == Some(thing) || is_blocked, "{path:?} did not come back");
        }
        for path in now.keys().filter(|path| !wanted.contains_key(*path)) {
            assert!(holds_new_history(path) && !path.ends_with("pre-commit"), "{path:?} stayed");
        }
    };
    let restored = rig.restore(&id);
    assert_is_back(&then);
    assert_eq!(restored.lost, []);
    rig.restore(&restored.saved);
    assert_is_back(&edited);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 120, ..Config::default() })]

    #[test]
    fn a_restore_loses_nothing_whatever_is_ignored(
        start in edits(14), rounds in vec(edits(8), 1..4), resumes in any::<bool>()
    ) {
        check(&start, &rounds, resumes);
    }

    #[test]
    fn a_whole_restore_is_exact_whatever_is_ignored_or_large(
        start in edits(14), rounds in vec(edits(8), 1..4), resumes in any::<bool>()
    ) {
        check_whole(&start, &rounds, resumes);
    }

    #[test]
    fn with_nothing_left_out_a_restore_is_exact(
        mut start in edits(20), mut round in edits(20), resumes in any::<bool>()
    ) {
        for edits in [&mut start, &mut round] {
            edits.retain(|(_, edit)| match edit {
                Edit::Write(content) => content.len() <= SIZE_LIMIT,
                edit => !matches!(edit, Edit::Repository | Edit::History(_) | Edit::Ignore(_) | Edit::Cache),
            });
        }
        check(&start, &[round], resumes);
    }
}
