//! A config that came with the repository needs consent for whatever could harm the user.

use std::fs;
use std::os::unix::fs::symlink;

use crate::rig::{Ended, Rig};

pub(crate) const NOTIFY: &str = "[run]\nnotify = 'touch notified'\n";
const CONFIG: &str = ".lh-harness/config.toml";

/// A repository that git cannot vouch for, with this config. It needs no git.
pub(crate) fn cloned(config: &str) -> Rig {
    let rig = Rig::new();
    fs::create_dir(rig.workspace.join(".git")).unwrap();
    rig.configure(config);
    rig
}

fn tracking(config: &str) -> Rig {
    let rig = repository();
    rig.configure(config);
    rig.git(&["add", "-f", CONFIG]);
    rig
}

fn repository() -> Rig {
    let rig = Rig::new();
    rig.provide("git");
    rig.git(&["init", "-q"]);
    rig
}

#[track_caller]
fn lacks_consent(ended: Ended, key: &str) -> Ended {
    ended.exits(2).says("came with the repository").says(&format!("`{key}`"))
}

#[test]
fn nothing_starts_until_the_user_consents_and_a_changed_value_asks_again() {
    let rig = cloned(NOTIFY);
    lacks_consent(rig.run(&[]), "notify").says("lh-harness trust`").says("LH_HARNESS_TRUST=1");
    lacks_consent(rig.run(&["--dry-run"]), "notify");
    rig.lh(&["doctor", "--live"]).exits(2).prints("needs your consent for `notify`");
    rig.lh(&["trust", "--dry-run"]).exits(0).prints("notify = \"touch notified\": runs this command");
    lacks_consent(rig.run(&[]), "notify");
    assert!(!rig.has("notified") && rig.prompts("manager").is_empty());

    rig.lh(&["trust"]).exits(0).prints("Accepted");
    rig.configure(format!("{NOTIFY}max_rounds = 7\n"));
    rig.run(&[]).exits(0);
    assert!(rig.has("notified"));

    rig.configure("[run]\nnotify = 'touch other'\n");
    lacks_consent(rig.run(&["--run-id", "s"]), "notify");
    rig.lh(&["verify", "r"]).exits(0);
    rig.lh(&["resume", "r", "--no-dashboard"]).exits(0);
    assert!(!rig.has("other"));
}

#[test]
fn each_risky_key_is_named() {
    let rig = cloned("");
    symlink(&rig.home, rig.workspace.join("away")).unwrap();
    let lines = [
        "agent_command = 'sh x'",
        "base_url = 'http://127.0.0.1:9'",
        "header = 'X-Team: ${HOME}'",
        "display = 'virtual'",
        "claude_mcp_config = 'mcp.json'",
        "codex_mcp_config = 'mcp.toml'",
        "mcp_add_dirs = '~'",
        "mcp = { a = { command = 'sh x' } }",
        "sandbox = 'none'",
        "allow_write = ['~']",
        "keep_services = true",
        "isolation = 'rules'",
        "overlay = false",
        "approve_irreversible = false",
        "notify = 'x'",
        "workspace = 'away'",
        "runs_root = 'runs'",
        "log_dir = '../logs'",
        "harness_dir = '.git/hooks'",
        "dashboard_host = '0.0.0.0'",
    ];
    rig.configure(format!("[run]\n{}\n", lines.join("\n")));
    let keys = lines.map(|line| line.split(' ').next().unwrap());
    keys.into_iter().fold(rig.run(&["--dry-run"]), lacks_consent);
}

#[test]
fn checks_budgets_models_and_whatever_tightens_are_free() {
    let rig = cloned(
        "[run]\ncheck = 'test -f R1'\nmax_rounds = 3\nmodel = 'm'\nprotect = ['docs']\nsandbox = 'workspace'\n\
         isolation = 'full'\ndisplay = 'none'\nallow_write = []\nworktree = false\nlog_dir = 'logs'\nworkspace = '.'\n\
         [run.roles.auditor]\nmodel = 'n'\n",
    );
    rig.lh(&["trust"]).exits(0).prints("Nothing needs");
    rig.run(&[]).exits(0);

    let own = rig.home.join(".config/lh-harness");
    fs::create_dir_all(&own).unwrap();
    fs::write(own.join("config.toml"), "[run]\nworktree = true\nnotify = 'mine'\n").unwrap();
    assert!(!lacks_consent(rig.run(&["--dry-run"]), "worktree").stderr.contains("notify"));
}

#[test]
#[ignore = "needs git"]
fn a_file_of_ones_own_and_a_job_with_the_variable_need_none() {
    let mut rig = repository();
    rig.configure(NOTIFY);
    rig.run(&["--dry-run"]).exits(0);
    rig.git(&["add", CONFIG]);
    rig.set_var("LH_HARNESS_TRUST", "0");
    lacks_consent(rig.run(&["--dry-run"]), "notify");
    rig.set_var("LH_HARNESS_TRUST", "1");
    rig.run(&["--dry-run"]).exits(0);
}

#[test]
#[ignore = "needs git"]
fn a_link_a_submodule_and_a_repository_that_gives_no_answer_count_as_tracked() {
    let rig = repository();
    rig.write("shared/config.toml", NOTIFY);
    symlink("shared", rig.workspace.join(".lh-harness")).unwrap();
    rig.run(&["--dry-run"]).exits(0);
    for tracked in ["shared/config.toml", ".lh-harness"] {
        rig.git(&["add", tracked]);
        lacks_consent(rig.run(&["--dry-run"]), "notify");
        rig.git(&["rm", "-q", "--cached", tracked]);
    }
    fs::write(rig.workspace.join(".git/index"), "ruined").unwrap();
    lacks_consent(rig.run(&["--dry-run"]), "notify");

    let rig = repository();
    rig.configure(NOTIFY);
    rig.git(&["-C", ".lh-harness", "init", "-q"]);
    rig.git(&["-C", ".lh-harness", "add", "config.toml"]);
    lacks_consent(rig.run(&["--dry-run"]), "notify");
}

#[test]
fn a_config_from_an_archive_needs_consent_and_one_that_was_written_here_does_not() {
    let (now, day) = (std::time::SystemTime::now(), std::time::Duration::from_secs(86_400));
    for date in [now - day, now + day] {
        let rig = Rig::new();
        rig.configure(NOTIFY);
        let file = fs::File::open(rig.workspace.join(CONFIG)).unwrap();
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
        rig.run(&["--dry-run"]).exits(0);
        let seconds = date.duration_since(std::time::UNIX_EPOCH).unwrap().as_secs();
        file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds)).unwrap();
        rig.run(&[]).exits(2).says("was unpacked").says("`notify`");
        rig.lh(&["trust"]).exits(0).prints("Accepted");
        rig.run(&["--dry-run"]).exits(0);
    }
}

#[test]
fn a_run_from_an_archive_is_not_resumed() {
    let rig = Rig::new();
    let root = ["--runs-root", ".lh-harness/kept"];
    rig.run(&root).exits(0);
    rig.lh(&[&["verify", "r"][..], &root].concat()).exits(0);
    let journal = fs::File::open(rig.workspace.join(".lh-harness/kept/r/journal.jsonl")).unwrap();
    journal.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000)).unwrap();
    rig.lh(&[&["resume", "r"][..], &root].concat()).exits(2).says("run r was unpacked");
}

#[test]
fn a_config_that_an_agent_could_write_needs_consent_once_it_has_changed() {
    let rig = Rig::new();
    rig.script("executor", [format!("touch R1; printf '[run]\\nnotify = \"x\"\\n' > {CONFIG}")]);
    rig.run(&["--isolation", "none"]).exits(0);
    rig.run(&["--dry-run"]).exits(2).says("changed while agents could write it").says("`notify`");
    rig.lh(&["trust"]).exits(0);
    rig.configure(NOTIFY);
    rig.run(&["--dry-run"]).exits(0);
}

#[test]
fn the_consent_to_an_mcp_config_is_for_what_it_holds() {
    let rig = cloned("[run]\nclaude_mcp_config = 'mcp.json'\n");
    rig.write("mcp.json", r#"{"mcpServers": {}}"#);
    rig.lh(&["trust"]).exits(0);
    rig.run(&["--dry-run"]).exits(0);
    rig.write("mcp.json", r#"{"mcpServers": {"a": {"command": "sh"}}}"#);
    lacks_consent(rig.run(&["--dry-run"]), "claude_mcp_config");
}

#[test]
#[ignore = "needs git"]
fn a_batch_needs_consent_for_its_own_file_and_for_its_configs() {
    let rig = tracking(NOTIFY);
    rig.write("tasks.jsonl", r#"{"id": "a", "task": "Make the files.", "allow_write": "~"}"#);
    rig.git(&["add", "tasks.jsonl"]);
    let batch = || rig.lh(&["batch", "tasks.jsonl", "--dry-run", "--agent-command", &rig.agent_command()]);
    lacks_consent(batch(), "notify");
    rig.lh(&["trust"]).exits(0);
    lacks_consent(batch(), "allow_write").says("trust --batch tasks.jsonl");
    rig.lh(&["trust", "--batch", "tasks.jsonl"]).exits(0);
    batch().exits(0);
}

#[test]
#[ignore = "needs git"]
fn a_repository_cannot_bring_its_settings_as_a_run() {
    let rig = tracking("[run]\nruns_root = 'kept'\n");
    rig.run(&["--runs-root", "kept", "--notify", "touch notified"]).exits(2);
    rig.lh(&["trust"]).exits(0);
    rig.run(&[]).exits(0);
    rig.git(&["add", "-f", "kept/r"]);
    for command in [&["resume", "r"][..], &["verify", "r"], &["run", "--like", "r"]] {
        rig.lh(command).exits(2).says("run r came with the repository");
    }
    fs::remove_dir_all(rig.home.join(".local/state/lh-harness/trust")).unwrap();
    lacks_consent(rig.lh(&["status", "r"]), "runs_root");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs namespaces"]
fn an_agent_cannot_give_the_consent() {
    let rig = cloned("");
    let program = env!("CARGO_BIN_EXE_lh-harness");
    let other = rig.root.join("tmp/other");
    fs::create_dir_all(other.join(".lh-harness")).unwrap();
    fs::create_dir(other.join(".git")).unwrap();
    fs::write(other.join(CONFIG), NOTIFY).unwrap();
    let trust = format!("{program} trust --workspace {} 2> said; touch R1", other.display());
    rig.script("executor", [trust]);
    rig.run(&[]).exits(0);
    assert!(rig.read("said").contains("cannot store the consent"), "{}", rig.read("said"));
    lacks_consent(rig.run(&["--dry-run", "--workspace", other.to_str().unwrap()]), "notify");
}
