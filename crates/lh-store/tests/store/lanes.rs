//! Merging what was done in copies of the workspace.

use camino::Utf8PathBuf;
use lh_core::ports::{LaneWork, Merge};
use lh_store::{CheckpointOptions, LaneCheckpoints, Root};

use crate::rig::*;

struct Lanes {
    rig: Rig,
    folder: Utf8PathBuf,
    snapshots: LaneCheckpoints,
}

impl Lanes {
    fn new(script: &str) -> Self {
        let rig = Rig::new();
        rig.sh(script);
        rig.snapshot();
        let (folder, root) = (rig.base.join("lanes"), Root::locate(&rig.ws, Some(&rig.base)).unwrap());
        let snapshots = rig.checkpoints.of_lanes(&folder, &root, &CheckpointOptions::default());
        Self { rig, folder, snapshots }
    }

    fn work(&self, script: &str) -> LaneWork {
        let dir = self.folder.join("1");
        self.rig.sh(&format!("rm -rf {dir}; mkdir -p {}; cp -RP . {dir}", self.folder));
        let base = wait(self.snapshots.snapshot(&dir, None)).unwrap();
        self.rig.sh(&format!("cd {dir} && {script}"));
        LaneWork { result: wait(self.snapshots.snapshot(&dir, Some(&base))).unwrap(), base }
    }

    fn merge(&self, works: &[LaneWork]) -> Merge {
        wait(self.snapshots.merge(&self.rig.snapshot(), works)).unwrap()
    }
}

const START: &str = "mkdir src old; printf 'a\\nb\\nc\\n' > src/main; touch old/one tool thing";
const CLEAN: Merge = Merge::Done { edited: Vec::new() };

#[test]
fn work_on_different_lines_files_and_folders_is_merged_with_the_workspaces_own() {
    let lanes = Lanes::new(START);
    let works = [
        lanes.work("printf 'A\\nb\\nc\\n' > src/main; mkdir new empty; touch new/1; rm -r old; chmod +x tool"),
        lanes.work("mkdir new; ln -s 1 new/2; rm thing; mkdir thing; touch thing/inner"),
    ];
    lanes.rig.sh("printf 'a\\nb\\nC\\n' > src/main; touch old/two");
    assert_eq!(lanes.merge(&works), CLEAN);
    assert_eq!(lanes.rig.read("src/main"), "A\nb\nC\n");
    assert_eq!(lanes.rig.held(), ["new/1", "new/2", "old/two", "src/main", "thing/inner", "tool"]);
    lanes.rig.sh("test -x tool && test -d empty && test -L new/2");
}

#[test]
fn a_conflict_changes_nothing() {
    for (ours, theirs, path) in [
        ("echo ours >> src/main", "echo theirs >> src/main", "src/main"),
        ("rm -r src", "echo theirs >> src/main", "src/main"),
        ("echo ours > old/one", "rm -r old", "old/one"),
        ("touch new", "mkdir new; touch new/1", "new"),
        ("true", "pwd > config", "config"),
        ("true", "ln -s \"$PWD/tool\" link", "link"),
        ("true", "dd if=/dev/null of=large bs=1048576 seek=60", "large"),
    ] {
        let lanes = Lanes::new(START);
        let works = [lanes.work("touch first"), lanes.work(theirs), lanes.work("touch last")];
        lanes.rig.sh(ours);
        let before = picture(&lanes.rig.ws);
        assert_eq!(wait(lanes.snapshots.fitting(&lanes.rig.snapshot(), &works)).unwrap(), 1, "{theirs}");
        assert_eq!(lanes.merge(&works), Merge::Conflict { paths: paths(&[path]), patch: None });
        assert_eq!(picture(&lanes.rig.ws), before);
    }
}

#[test]
fn a_merge_can_be_repeated_and_overwrites_no_later_edit() {
    let lanes = Lanes::new(START);
    let (onto, works) = (lanes.rig.snapshot(), [lanes.work("echo d >> src/main; echo theirs > tool; rm thing")]);
    lanes.rig.sh("echo mine > tool; echo mine > thing; touch notes");
    for _ in 0..2 {
        let merge = wait(lanes.snapshots.merge(&onto, &works)).unwrap();
        assert_eq!(merge, Merge::Done { edited: paths(&["notes", "thing", "tool"]) });
        assert_eq!(
            ["src/main", "tool", "thing"].map(|name| lanes.rig.read(name)),
            ["a\nb\nc\nd\n", "mine\n", "mine\n"]
        );
    }
}

#[test]
fn private_files_and_their_copies_stay_out_of_a_lanes_work() {
    let lanes = Lanes::new("echo .env > .gitignore; echo PASSWORD=very-private-words > .env");
    let work = lanes.work(": > .gitignore; cp .env copied; echo MORE=1 >> .env; touch made");
    let changes = lanes.rig.checkpoints.history().changes(&work.base, &work.result).unwrap();
    assert_eq!(Vec::from_iter(changes.iter().map(|change| change.path.to_string())), [".gitignore", "made"]);
}
