//! The runs root, its link, listing, and lessons.

use std::fs;
use std::os::unix::fs::symlink;

use lh_core::agent::Role;
use lh_core::journal::RunStatus;
use lh_core::testing::Act;
use lh_store::{ErrorKind, Runs};

use crate::play::*;
use crate::rig::*;

#[test]
fn records_outlive_an_agent_that_deletes_everything_and_the_link_comes_back() {
    let site = Site::new();
    let (world, ws) = (site.one_round(""), site.ws.clone());
    world.agent.play(Role::CliExecutor, move |_, _| {
        remove(ws.join(".lh-harness").as_ref());
        Act::say("Tidied up.")
    });
    let journal = site.ws.join(".lh-harness/runs/r/journal.jsonl");
    let seen = journal.clone();
    world.agent.play(Role::CliAuditor, move |_, _| Act::say(passes(if seen.exists() { &["R1"] } else { &[] })));

    assert_eq!(site.play("r", &world).status(), RunStatus::Complete);
    assert!(journal.canonicalize().unwrap().starts_with(site.base.join("state")));
    let known = lh_store::Runs::known(&site.base.join("state")).unwrap();
    assert_eq!(Vec::from_iter(known.iter().map(lh_store::Runs::workspace)), [&*site.ws]);
}

#[test]
#[ignore = "needs git"]
fn only_the_users_own_files_show_in_git_status_and_git_is_not_written() {
    for is_real_folder in [false, true] {
        let site = Site::new();
        git_in(&site.ws, &["init", "-q"]);
        if is_real_folder {
            fs::create_dir_all(site.ws.join(".lh-harness/runs")).unwrap();
        }
        let before = picture(site.ws.join(".git"));
        site.play("r", &site.one_round(""));
        drop(site.runs_in(Some(&site.ws.join("my-runs"))).start(&id("r"), &site.root()).unwrap());
        assert_eq!(picture(site.ws.join(".git")), before);
        assert_eq!(git_in(&site.ws, &["status", "--porcelain"]), "?? R1\n");
        let users = ["config.schema.json", "config.toml", "prompts/reply.md"].map(|name| format!(".lh-harness/{name}"));
        users.iter().for_each(|name| write(site.ws.join(name), ""));
        let shown = users.map(|name| format!("?? {name}\n")).concat() + "?? R1\n";
        assert_eq!(git_in(&site.ws, &["status", "--porcelain", "-uall"]), shown);
    }
}

#[test]
fn a_real_folder_or_another_root_is_used_as_given_and_looking_writes_nothing() {
    let site = Site::new();
    let default = site.ws.join(".lh-harness/runs");
    assert_eq!(site.runs_in(Some(&site.ws.join("./.lh-harness/runs"))).dir(), site.runs().dir());
    assert!(site.runs().list().unwrap().is_empty() && site.runs().lessons().unwrap().is_empty());
    assert_eq!(site.runs().gc(&Default::default(), |_| plain_git()).unwrap(), Default::default());
    assert_eq!(picture(&site.base).len(), 1);

    let other = site.base.join("other");
    assert_eq!(site.runs_in(Some(&other)).start(&id("r"), &site.root()).unwrap().run().dir(), other.join("r"));
    assert!(picture(&site.ws).is_empty());
    fs::create_dir_all(&default).unwrap();
    assert_eq!(site.start("r").run().dir(), default.join("r"));
    let error = site.runs_in(Some(&site.ws)).start(&id("r"), &site.root()).unwrap_err();
    assert!(error.to_string().ends_with("holds the workspace"));
}

#[test]
fn what_an_agent_puts_in_the_place_of_the_link_is_not_believed_or_written_through() {
    let site = Site::new();
    append(&site.start("r"), [1]);
    let (real, outside) = (site.runs().dir().to_owned(), site.base.join("outside"));
    fs::create_dir_all(outside.join("runs")).unwrap();
    let untouched = picture(&outside);
    for (link, target) in [(".lh-harness/runs", outside.join("runs")), (".lh-harness", outside.clone())] {
        remove(site.ws.join(link).as_ref());
        symlink(target, site.ws.join(link)).unwrap();
        assert_eq!(site.runs().dir(), real);
        site.runs().resume(&site.open("r")).unwrap();
        assert_eq!(picture(&outside), untouched);
    }
}

#[test]
fn records_are_private_to_the_user() {
    let site = Site::new();
    site.play("r", &site.two_rounds());
    for (path, thing) in picture(site.base.join("state")) {
        assert!(matches!(thing, Thing::Folder(0o700) | Thing::File(0o600, _)), "{path:?}");
    }
}

#[test]
fn a_name_is_taken_only_by_a_run_that_began() {
    let site = Site::new();
    drop(site.start("r"));
    assert!(site.runs().list().unwrap().is_empty());
    site.start("r").discard_if_blank().unwrap();
    assert!(picture(site.runs().dir()).is_empty());

    let live = site.start("r");
    append(&live, [1]);
    live.discard_if_blank().unwrap();
    let error = site.runs().start(&id("r"), &site.root()).unwrap_err();
    assert!(error.to_string().starts_with("run r already exists"));
    assert_eq!(site.runs().new_id().as_str().len(), "20261225-093000-a1b2".len());
}

#[test]
fn a_start_that_was_cut_off_before_its_header_is_no_run_and_holds_no_name() {
    let site = Site::new();
    for (name, journal, is_free) in [("cut-off", "", true), ("foreign", "text", false)] {
        let folder = site.runs().dir().join(name);
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("journal.jsonl"), journal).unwrap();
        assert!(site.runs().open(Some(&id(name))).is_err());
        assert_eq!(site.runs().start(&id(name), &site.root()).is_ok(), is_free, "{name}");
    }
}

#[test]
fn the_latest_run_is_this_workspaces_even_in_a_shared_root() {
    let (site, neighbour) = (Site::new(), Site::new());
    let shared = site.base.join("shared");
    let runs = |site: &Site| -> Runs { site.runs_in(Some(&shared)) };
    assert_eq!(runs(&site).open(None).unwrap_err().kind(), ErrorKind::NoSuchRun);
    for (site, name) in [(&site, "z"), (&site, "a"), (&neighbour, "theirs")] {
        append(&runs(site).start(&id(name), &site.root()).unwrap(), [1]);
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    assert_eq!(runs(&site).open(None).unwrap().id(), &id("a"));
    let listed: Vec<_> = runs(&site).list().unwrap().into_iter().map(|summary| summary.id).collect();
    assert_eq!(listed, ["theirs", "a", "z"].map(id));
}

#[test]
fn runs_of_the_python_tool_are_listed_and_unharmed() {
    let site = Site::new();
    let root = site.ws.join(".lh-harness/runs");
    write(root.join("old/lh_harness/report.json"), r#"{"status":"complete","task":"Go","rounds_run":3}"#);
    write(root.join("older/logs/report.json"), r#"{"status":"odd","rounds_run":null}"#);
    write(root.join("crashed/lh_harness/events.jsonl"), "");
    let before = picture(&root);

    let mut listed = site.runs().list().unwrap();
    listed.sort_by(|a, b| a.id.cmp(&b.id));
    let rows: Vec<_> = listed.iter().map(|s| (s.id.as_str(), s.python, s.status, &*s.task, s.rounds_run)).collect();
    assert_eq!(rows, [("old", true, Some(RunStatus::Complete), "Go", 3), ("older", true, None, "", 0)]);
    assert!(site.runs().open(Some(&id("old"))).unwrap_err().to_string().contains("the Python tool"));
    site.runs().start(&id("crashed"), &site.root()).unwrap_err();
    site.runs().gc(&crate::collecting::everything(), |_| plain_git()).unwrap();
    assert_eq!(picture(&root), before);
}

#[test]
fn lessons_are_added_in_the_users_encoding_and_removed_ones_stay_removed() {
    let site = Site::new();
    let file = site.runs().dir().join("lessons.md");
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    write(&file, utf16("\u{feff}# Mine\r\n* Écris en français"));
    site.play("first", &site.two_rounds());
    let added = "\u{feff}# Mine\r\n* Écris en français\r\n- Tests run with `make check`.\r\n";
    assert_eq!(fs::read(&file).unwrap(), utf16(added));
    assert_eq!(site.runs().lessons().unwrap(), ["Écris en français", "Tests run with `make check`."]);

    write(&file, b"- fine\n- caf\xe9\n");
    let error = site.runs().lessons().unwrap_err();
    assert!(error.to_string().ends_with("lessons.md: line 2 is not valid UTF-8"), "{error}");
    assert_eq!(error.hint(), Some("save it as plain text in UTF-8"));

    write(&file, "- Only this.\n");
    site.play("second", &site.two_rounds());
    site.open("first").rebuild_views(&secrets()).unwrap();
    assert_eq!(site.runs().lessons().unwrap(), ["Only this."]);
}
