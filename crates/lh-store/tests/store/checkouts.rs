//! Checkouts, whose files the store leaves to its caller to copy.

use std::process::Command;

use camino::Utf8Path;
use lh_store::{Checkout, Root};

use crate::rig::plain_git;

pub(crate) fn copy(source: &Root, dir: &Utf8Path) -> Checkout {
    let draft = Checkout::begin(source, dir).unwrap();
    let files = draft.folder().join("files");
    assert!(Command::new("cp").arg("-Rp").args([source.dir(), &files]).status().unwrap().success());
    draft.finish(&plain_git(), &files).unwrap()
}
