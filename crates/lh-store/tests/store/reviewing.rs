//! Changes as a person opens them.

use lh_core::workspace::{ChangeKind, Unshown};

use crate::rig::*;

#[test]
fn a_small_file_keeps_its_hunks_behind_large_ones() {
    let rig = Rig::new();
    let before = rig.snapshot();
    (0..8).for_each(|n| rig.write(format!("a{n}"), format!("{}\n", n.to_string().repeat(999)).repeat(900)));
    rig.write("z", "hello world");
    let (after, history) = (rig.snapshot(), rig.checkpoints.history());
    let changes = history.changes(&before, &after).unwrap();
    assert!(changes[7].hunks.is_none() && changes[8].hunks.is_some());

    let files = history.changed_files(&before, &after).unwrap();
    let lines = history.lines(&before, &after, &files, 1_000).unwrap();
    assert_eq!((&lines[7], lines[8].is_ok()), (&Err(Unshown::NoRoom), true));
    assert!(history.lines(&before, &after, &files[7..8], u64::MAX).unwrap()[0].is_ok());
}

#[test]
fn moves_modes_and_links_are_told_apart_and_a_secret_stays_unread() {
    let rig = Rig::new();
    for name in ["old", "secrets.txt"] {
        rig.write(name, format!("{name} 1\n{name} 2\n{name} 3\n"));
    }
    rig.touch(&["tool", "turned"]);
    rig.chmod("tool", 0o644);
    let before = rig.snapshot();
    rig.sh("mv old new; echo more >>new; echo more >>secrets.txt; chmod 755 tool; ln -sf new turned; : >empty");
    let (after, history) = (rig.snapshot(), rig.checkpoints.history());
    let files = history.changed_files(&before, &after).unwrap();
    let [empty, new, _, tool, turned] = &files[..] else { panic!("{files:?}") };
    assert_eq!((empty.kind, &new.moved_from), (ChangeKind::Added, &Some("old".into())));
    assert_eq!((tool.modes, turned.modes, &turned.new_link), (Some((0o644, 0o755)), None, &Some("new".into())));

    let lines = history.lines(&before, &after, &files, u64::MAX).unwrap();
    let edit = "@@ -1,3 +1,4 @@\n old 1\n old 2\n old 3\n+more\n";
    assert_eq!(lines[..4], [Ok(String::new()), Ok(edit.into()), Err(Unshown::Secret), Ok(String::new())]);
}
