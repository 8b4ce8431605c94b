//! Workspaces that are renamed, moved and copied.

use std::fs;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use lh_store::{Root, Runs};

use crate::play::*;
use crate::rig::*;

fn runs(site: &Site, workspace: &Utf8Path, root: Option<&Utf8Path>) -> Runs {
    Runs::new(workspace, &site.base.join("state"), root).unwrap()
}

/// The latest run that `workspace` has, and where that works.
fn latest(site: &Site, workspace: &Utf8Path, root: Option<&Utf8Path>) -> Option<(String, Utf8PathBuf)> {
    let run = runs(site, workspace, root).open(None).ok()?;
    Some((run.id().to_string(), run.root().dir().into()))
}

fn start(site: &Site, workspace: &Utf8Path, root: Option<&Utf8Path>, name: &str) {
    let covered = Root::locate(workspace, Some(&site.base)).unwrap();
    append(&runs(site, workspace, root).start(&id(name), &covered).unwrap(), [1]);
}

fn copy(site: &Site, name: &str) -> Utf8PathBuf {
    let copy = site.base.join(name);
    assert!(Command::new("cp").arg("-RP").args([&site.ws, &copy]).status().unwrap().success());
    copy
}

/// Leaves the records as the first release wrote them.
fn as_released(site: &Site) {
    let dir = site.runs().dir().to_owned();
    fs::remove_file(dir.with_file_name("workspace.json")).unwrap();
    let mut header: serde_json::Value = serde_json::from_slice(&fs::read(dir.join("r/run.json")).unwrap()).unwrap();
    header.as_object_mut().unwrap().remove("identity").unwrap();
    fs::write(dir.join("r/run.json"), header.to_string()).unwrap();
}

#[test]
fn runs_follow_a_rename_and_a_new_project_at_the_old_path_has_none() {
    for (has_link, is_named) in [(true, false), (false, false), (false, true)] {
        let site = Site::new();
        let (new, named) = (site.base.join("renamed"), site.base.join("runs"));
        let root = is_named.then_some(&*named);
        start(&site, &site.ws, root, "r");
        fs::rename(&site.ws, &new).unwrap();
        if !has_link {
            drop(fs::remove_dir_all(new.join(".lh-harness")));
        }
        fs::create_dir(&site.ws).unwrap();
        assert_eq!(latest(&site, &site.ws, root), None);
        start(&site, &site.ws, root, "other");
        assert_eq!(latest(&site, &site.ws, root), Some(("other".into(), site.ws.clone())));
        assert_eq!(latest(&site, &new, root), Some(("r".into(), new.clone())));
    }
}

#[test]
fn a_copy_gets_the_runs_only_once_the_original_is_gone() {
    for is_released in [false, true] {
        let site = Site::new();
        start(&site, &site.ws, None, "r");
        if is_released {
            as_released(&site);
        }
        let (busy, spare) = (copy(&site, "busy"), copy(&site, "spare"));
        start(&site, &busy, None, "other");
        assert_eq!(latest(&site, &spare, None), None);
        assert_eq!(latest(&site, &site.ws, None), Some(("r".into(), site.ws.clone())));

        // This is how a folder is moved to another file system.
        fs::remove_dir_all(&site.ws).unwrap();
        let moved = runs(&site, &spare, None);
        drop(moved.resume(&moved.open(None).unwrap()).unwrap());
        assert_eq!(latest(&site, &spare, None), Some(("r".into(), spare.clone())));
        assert_eq!(latest(&site, &busy, None).unwrap().0, "other");
        assert!(Runs::known(&site.base.join("state")).unwrap().iter().any(|runs| runs.workspace() == spare));
        fs::create_dir(&site.ws).unwrap();
        assert_eq!(latest(&site, &site.ws, None), None);
    }
}

#[test]
fn a_copy_does_not_take_the_runs_of_a_renamed_original_even_at_its_path() {
    let site = Site::new();
    start(&site, &site.ws, None, "r");
    let (copy, new) = (copy(&site, "copy"), site.base.join("renamed"));
    fs::rename(&site.ws, &new).unwrap();
    assert_eq!(latest(&site, &copy, None), None);
    fs::rename(&copy, &site.ws).unwrap();
    assert_eq!(latest(&site, &site.ws, None), None);
    assert_eq!(latest(&site, &new, None), Some(("r".into(), new.clone())));
}

#[test]
fn runs_that_were_copied_with_the_workspace_work_on_the_copy() {
    let site = Site::new();
    fs::create_dir_all(site.ws.join(".lh-harness/runs")).unwrap();
    start(&site, &site.ws, None, "r");
    let copy = copy(&site, "copy");
    assert_eq!(latest(&site, &copy, None), Some(("r".into(), copy.clone())));
}

#[test]
fn a_run_in_a_subfolder_follows_its_repository() {
    let site = Site::new();
    write(site.ws.join(".git/HEAD"), "ref: refs/heads/main\n");
    write(site.ws.join("app/file"), "");
    start(&site, &site.ws.join("app"), None, "r");
    let new = site.base.join("renamed");
    fs::rename(&site.ws, &new).unwrap();
    assert_eq!(latest(&site, &new.join("app"), None), Some(("r".into(), new.clone())));
}
