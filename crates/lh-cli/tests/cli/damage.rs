//! Records that are no longer as they were written.

use std::fs;
use std::path::PathBuf;

use crate::rig::{Rig, done, plan};

fn finished() -> Rig {
    let rig = Rig::new();
    rig.write("kept", "mine");
    rig.script("manager", [plan("R1"), plan("R2"), done()]);
    rig.script("executor", ["rm kept; touch R1", "touch R2"]);
    rig.run(&[]).exits(0);
    rig
}

#[test]
fn verify_fails_on_any_checkpoint_that_could_not_be_restored() {
    let flip: fn(PathBuf) = |store| {
        let files = store.join("objects/pack").read_dir().unwrap().map(|entry| entry.unwrap().path());
        for pack in files.filter(|file| file.extension().unwrap() == "pack") {
            let mut bytes = fs::read(&pack).unwrap();
            bytes[18] ^= 1;
            fs::write(pack, bytes).unwrap();
        }
    };
    for harm in
        [flip, |store| fs::remove_dir_all(store).unwrap(), |store| fs::remove_file(store.join("series/r")).unwrap()]
    {
        let rig = finished();
        rig.lh(&["verify"]).exits(0).prints("ok    checkpoints");
        harm(rig.records().with_file_name(".checkpoints"));
        rig.lh(&["verify"]).exits(1).says("the checkpoints cannot all be restored");
    }
}

#[test]
fn a_damaged_journal_is_left_as_it_is_and_the_rounds_before_the_damage_can_be_restored() {
    let rig = finished();
    let file = rig.records().join("journal.jsonl");
    let damaged = rig.read(&file).replace("Make R2", "Make R3");
    fs::write(&file, &damaged).unwrap();
    rig.lh(&["resume"]).exits(1).says("rollback` still reaches");
    rig.lh(&["rollback", "--round", "2"]).exits(2).says("before the damage").says("rounds 0 to 1");
    let told = rig.lh(&["rollback", "--round", "1"]).exits(0).says("is damaged at line").stdout;
    assert!(rig.has("R1") && !rig.has("R2"));
    rig.lh(&["rollback", "--snapshot", told.trim().rsplit(' ').next().unwrap()]).exits(0);
    assert!(rig.has("R2") && rig.read(&file) == damaged);

    fs::write(&file, damaged.replacen("Make the files", "Make no files", 1)).unwrap();
    rig.lh(&["rollback", "--round", "0"]).exits(0).says("at line 1");
    assert!(rig.read("kept") == "mine" && !rig.has("R1"));

    fs::remove_file(&file).unwrap();
    rig.write("kept", "changed");
    rig.lh(&["rollback", "r", "--round", "0"]).exits(0).says("it is gone");
    assert_eq!(rig.read("kept"), "mine");
}

#[test]
fn a_damaged_checkpoint_does_not_bar_the_way_to_an_earlier_one() {
    let rig = Rig::new();
    rig.write("kept", "mine");
    let packs = || {
        let files = rig.records().with_file_name(".checkpoints/objects/pack").read_dir().unwrap();
        Vec::from_iter(files.map(|entry| entry.unwrap().path()).filter(|file| file.extension().unwrap() == "pack"))
    };
    rig.script("executor", ["rm kept; touch R1"]);
    rig.run(&["--approve-steps"]).exits(4);
    let early = packs();
    rig.lh(&["resume", "--yes"]).exits(0);
    packs().iter().filter(|pack| !early.contains(pack)).for_each(|pack| fs::write(pack, [b'x'; 500]).unwrap());
    rig.write("later", "mine too");
    rig.lh(&["rollback", "--round", "1"]).exits(1).says("is damaged");
    rig.lh(&["rollback", "--round", "0"]).exits(0).says("restored all the same");
    assert!(rig.read("kept") == "mine" && !rig.has("R1"));
}
