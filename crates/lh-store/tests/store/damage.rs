//! A store that earlier runs left damaged.

use std::fs;
use std::path::PathBuf;

use crate::rig::*;

#[test]
fn a_new_run_stores_again_what_it_finds_damaged() {
    let flip: fn(&mut Vec<u8>) = |bytes| {
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
    };
    let cut: fn(&mut Vec<u8>) = |bytes| bytes.truncate(bytes.len() / 2);
    // With many files, their stamps are saved, and vouch for the damaged objects.
    for (files, kind, harm) in [(1, "pack", flip), (600, "pack", flip), (600, "pack", cut), (600, "idx", flip)] {
        let mut rig = Rig::new();
        rig.write("large", noise(0, 1 << 20));
        (0..files).for_each(|n| rig.write(format!("small/{n}"), n.to_string()));
        let_files_settle();
        rig.snapshot();
        let whole = picture(&rig.ws);
        let stored = rig.store.join("objects/pack").read_dir().unwrap().map(|entry| entry.unwrap().path());
        for file in stored.filter(|file: &PathBuf| file.extension().unwrap() == kind) {
            let mut bytes = fs::read(&file).unwrap();
            harm(&mut bytes);
            fs::write(file, bytes).unwrap();
        }

        rig.reopen("next");
        let start = rig.snapshot();
        rig.reopen("next");
        rig.checkpoints.history().verify(&"next".parse().unwrap(), [&start]).unwrap();
        ["large", "small"].iter().for_each(|name| rig.remove(name));
        rig.restore(&start);
        assert!(picture(&rig.ws) == whole, "{files} files, {kind}");
    }
}
