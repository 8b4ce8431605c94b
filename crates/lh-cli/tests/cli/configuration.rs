//! The config file, `init` and `--dry-run`.

use serde_json::{Value, json};

use crate::rig::Rig;

/// A key's value and origin in a dry run.
fn resolved(rig: &Rig, args: &[&str], key: &str) -> Value {
    let rows = rig.run(&[&["--dry-run", "--json"], args].concat()).exits(0).json();
    let row = rows.as_array().unwrap().iter().find(|row| row["key"] == key).unwrap();
    json!([row["value"], row["origin"]])
}

#[test]
fn a_dry_run_shows_the_folders_that_variables_add() {
    let mut rig = Rig::new();
    rig.set_var("LH_HARNESS_MCP_ADD_DIRS", "/usr:/etc");
    rig.set_var("LH_HARNESS_CODEX_ADD_DIRS", "/var");
    assert_eq!(resolved(&rig, &[], "mcp_add_dirs.all"), json!([["/usr", "/etc"], "LH_HARNESS_MCP_ADD_DIRS"]));
    assert_eq!(resolved(&rig, &[], "mcp_add_dirs.codex"), json!([["/var"], "LH_HARNESS_CODEX_ADD_DIRS"]));
}

#[test]
fn a_dry_run_shows_the_programs_that_variables_name() {
    let mut rig = Rig::new();
    for (name, key) in [("DSH", "deepseek_harness"), ("COPILOT", "copilot"), ("CHROMIUM", "chromium")] {
        let variable = format!("LH_HARNESS_{name}_BINARY");
        rig.set_var(&variable, "/bin/sh");
        assert_eq!(resolved(&rig, &[], &format!("binary.{key}")), json!(["/bin/sh", variable]));
    }
}

#[test]
fn a_flag_beats_the_file_which_beats_a_variable_and_the_default() {
    let mut rig = Rig::new();
    rig.set_var("LH_HARNESS_CODEX_MCP_CONFIG", "/variable.toml");
    assert_eq!(resolved(&rig, &[], "max_rounds"), json!([25, "default"]));
    assert_eq!(resolved(&rig, &[], "codex_mcp_config"), json!(["/variable.toml", "LH_HARNESS_CODEX_MCP_CONFIG"]));

    rig.configure("[run]\nmax_rounds = 7\ncodex_mcp_config = '/file.toml'");
    assert_eq!(resolved(&rig, &[], "max_rounds"), json!([7, ".lh-harness/config.toml, line 2"]));
    assert_eq!(resolved(&rig, &[], "codex_mcp_config")[0], "/file.toml");
    assert_eq!(resolved(&rig, &["--max_rounds", "9"], "max_rounds"), json!([9, "--max-rounds"]));
    assert!(rig.prompts("manager").is_empty() && !rig.has(".lh-harness/runs"));
}

#[test]
fn flags_on_top_add_to_the_files_lists_and_reach_the_roles_that_it_names() {
    let rig = Rig::new();
    rig.configure(
        "[run]\ncheck = ['true', 'test -d .']\nroles.cli_executor.model = 'old'\nroles.manager.model = 'old'",
    );
    let flags = ["--check", "true", "--check", "test -e .", "--model", "new", "--manager-model", "own", "--on-top"];
    assert_eq!(resolved(&rig, &flags, "check")[0], json!(["true", "test -d .", "test -e ."]));
    assert_eq!(resolved(&rig, &flags, "roles.cli_executor.model"), json!(["new", "--model"]));
    assert_eq!(resolved(&rig, &flags, "roles.manager.model")[0], "own");
    let plain = &flags[..flags.len() - 1];
    assert_eq!(resolved(&rig, plain, "check")[0], json!(["true", "test -e ."]));
    assert_eq!(resolved(&rig, plain, "roles.cli_executor.model")[0], "old");
}

#[test]
fn a_config_reads_the_same_in_utf_16() {
    let rig = Rig::new();
    let text = "\u{feff}[Run]\r\n\r\nMax-Time = \"2 hours\"\r\n";
    rig.configure(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(resolved(&rig, &[], "max_time"), json!(["2h", ".lh-harness/config.toml, line 3"]));
}

#[test]
fn every_command_finds_the_workspace_and_runs_root_of_the_config() {
    let rig = Rig::new();
    rig.write("project/kept", "");
    rig.configure("[run]\nworkspace = 'project'\nruns_root = '../runs'");
    rig.run(&[]).exits(0);
    assert!(rig.has("project/R1") && rig.has("../runs/r/journal.jsonl"));
    rig.lh(&["verify"]).exits(0);
}

#[test]
fn a_named_workspace_brings_its_own_config() {
    let rig = Rig::new();
    rig.configure("[run]\nmax_rounds = 7");
    rig.write("project/.lh-harness/config.toml", "[run]\nallow_write = 'data'");
    let args = ["--workspace", "project"];
    assert_eq!(resolved(&rig, &args, "max_rounds")[1], "default");
    assert_eq!(resolved(&rig, &args, "allow_write")[0], json!([rig.workspace.join("project/data")]));
}

#[test]
fn init_suggests_the_tests_and_overwrites_only_when_forced() {
    let rig = Rig::new();
    rig.install("cargo", "");
    rig.write("Cargo.toml", "[package]");
    rig.lh(&["init"]).exits(0).prints("cargo test");
    let written = rig.read(".lh-harness/config.toml");
    assert!(written.contains("# check = [\"cargo test"), "{written}");
    assert_eq!(resolved(&rig, &[], "check"), json!([[], "default"]));

    rig.configure("# mine");
    rig.lh(&["init"]).exits(2).says("--force");
    assert_eq!(rig.read(".lh-harness/config.toml"), "# mine");
    rig.lh(&["init", "--force"]).exits(0);
    assert_eq!(
        [rig.read(".lh-harness/config.toml"), rig.read(".lh-harness/config.toml.old")],
        [written, "# mine".into()]
    );
}

#[test]
fn every_example_in_the_file_of_init_works_once_uncommented() {
    let mut rig = Rig::new();
    rig.set_var("OPENAI_API_KEY", "dummy");
    rig.install("codex", "");
    rig.install("claude", "");
    rig.lh(&["init"]).exits(0);
    let written = rig.read(".lh-harness/config.toml");
    let is_example = |line: &&str| line.contains(" = ") || line.starts_with('[');
    let lines = written.lines().map(|line| line.strip_prefix("# ").filter(is_example).unwrap_or(line));
    rig.configure(lines.collect::<Vec<_>>().join("\n"));
    assert_eq!(resolved(&rig, &[], "prices")[0]["codex"]["output"], 10.0);
    assert_eq!(resolved(&rig, &[], "timeouts.gui_executor")[0], "30m");
}

#[test]
fn the_schema_describes_nested_keys() {
    let schema = Rig::new().lh(&["init", "--schema"]).exits(0).json();
    let run = &schema["properties"]["run"]["properties"];
    assert_eq!(run["max_rounds"]["default"], 25);
    assert_eq!(run["roles"]["properties"]["auditor"]["properties"]["agent"]["enum"][1], "codex");
    assert_eq!(schema["properties"]["mcp"], run["mcp"]);
}

#[test]
fn the_last_of_a_switch_and_its_opposite_wins() {
    let flags = ["--no-guard", "--guard", "--spec", "--no-spec"];
    let rows = Rig::new().lh(&[&["run", "--dry-run", "--json"], &flags[..]].concat()).json();
    let row = |key: &str| rows.as_array().unwrap().iter().find(|row| row["key"] == key).unwrap().clone();
    assert_eq!([&row("guard")["value"], &row("spec")["value"]], [true, false]);
    assert_eq!(row("spec")["origin"], "--no-spec");
}
