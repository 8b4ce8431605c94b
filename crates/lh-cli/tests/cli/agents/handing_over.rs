//! The real Claude Code and Codex get the skill by one command, and hand a goal over through `mcp serve`.

use std::fs;
use std::process::Command;

use lh_mock_model::{MockModel, Reply, Request, User};
use serde_json::json;

use super::{Job, KEY, model};

const WISH: &str = "Have the median mended overnight.";

fn reply(request: &Request) -> Reply {
    if !request.mentions(WISH) {
        return model::reply(request);
    }
    // Codex has its model call tools from a script.
    let call = |tool, arguments| match request.tool("exec") {
        Some(_) => Reply::tool("exec", json!(format!("text(await tools.mcp__lh_harness__{tool}({arguments}))"))),
        None => Reply::tool(format!("mcp__lh-harness__{tool}"), arguments),
    };
    match request.step() {
        0 => call("start", json!({"task": model::TASK, "check": [model::CHECK], "max_rounds": 1})),
        // A script of Codex's that takes a while is set aside, and asked about again.
        _ if let Some((_, rest)) = request.last_result().split_once("cell ID ") => {
            Reply::tool("wait", json!({"cell_id": rest.split_whitespace().next()}))
        }
        step if step == 1 || request.last_result().contains("still at work") => call("wait", json!({})),
        _ => Reply::text(request.last_result()),
    }
}

fn stdout(command: &mut Command) -> String {
    let output = command.stdin(std::process::Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn hands_over(skill: &str, client: impl Fn(&Job) -> Command) {
    let Some(mut job) = Job::isolated(User::Ordinary) else { return };
    job.model = MockModel::start(reply);
    let (config, skill) = (job.scratch.home().join(".config/lh-harness"), job.scratch.home().join(skill));
    fs::create_dir_all(&config).unwrap();
    let settings =
        format!("[run]\nagent = 'api'\nmodel = 'scripted'\nbase_url = '{}/v1/chat/completions'", job.model.url());
    fs::write(config.join("config.toml"), settings).unwrap();
    // A second time changes nothing.
    (0..2).for_each(|_| drop(stdout(job.command().args(["skill", "install"]))));

    let said = stdout(client(&job).arg(WISH));
    assert!(said.contains("is complete and verified") && said.contains(model::FINAL_REPLY), "{said}");
    assert_eq!(fs::read_to_string(job.scratch.workspace().join("stats.js")).unwrap(), model::FIXED);
    let first = job.model.requests().into_iter().find(|request| request.mentions(WISH)).unwrap();
    assert!(first.body.to_string().contains("- lh-harness: "), "the skill is not offered");

    fs::write(&skill, "My own words.").unwrap();
    stdout(job.command().args(["skill", "uninstall"]));
    let read = |name: &str| fs::read_to_string(job.scratch.home().join(name)).unwrap_or_default();
    assert!(!read(".codex/config.toml").contains("lh-harness") && !read(".claude.json").contains("\"serve\""));
    let skills = [".claude", ".agents"].map(|folder| read(&format!("{folder}/skills/lh-harness/SKILL.md")));
    assert_eq!(skills.concat(), "My own words.");
}

#[test]
#[ignore = "needs the pinned agents and namespaces"]
fn claude_code() {
    hands_over(".claude/skills/lh-harness/SKILL.md", |job| {
        let mut claude = job.scratch.command("claude");
        claude.env("ANTHROPIC_BASE_URL", job.model.url()).env("ANTHROPIC_API_KEY", KEY);
        claude.args(["--allowedTools", "mcp__lh-harness", "--permission-mode", "dontAsk", "-p"]);
        claude
    });
}

#[test]
#[ignore = "needs the pinned agents and namespaces"]
fn codex() {
    hands_over(".agents/skills/lh-harness/SKILL.md", |job| {
        let mut codex = job.scratch.command("codex");
        let provider = format!("{{name='mock',base_url='{}/v1',wire_api='responses'}}", job.model.url());
        codex.args(["exec", "--skip-git-repo-check", "-c", &format!("model_providers.mock={provider}")]);
        for setting in ["model_provider='mock'", "analytics.enabled=false", "features.plugins=false"] {
            codex.args(["-c", setting]);
        }
        // In place of the person who would allow each call.
        codex.args(["-c", "mcp_servers.lh-harness.default_tools_approval_mode='approve'"]);
        codex
    });
}
