//! What every real CLI must do. Episodes are slow, so each one is checked for several things.

use lh_adapters::{Backend, McpServer, conformance};
use lh_core::Cancel;
use lh_core::agent::{Activity, Conversation, Ending, FaultKind, Role, Usage};
use lh_mock_model::{Fault, MockModel, Reply, Request, User};
use serde_json::json;

use super::{KEY, Real, logins, planted, web_server};
use crate::support::{Record, fault, finish, play, until};

/// What `replies` of the scripted model add up to, whichever backend counts them.
#[track_caller]
fn assert_tokens(usage: Usage, replies: u64) {
    let counted = (usage.input_tokens, usage.cached_input_tokens, usage.output_tokens);
    assert_eq!(counted, (1000 * replies, 600 * replies, 50 * replies));
}

/// The most kilobytes that a CLI may add to the prompt of an executor, a manager, an auditor and
/// the final reply. docs/backends.md states these.
fn request_budget(backend: Backend) -> [usize; 4] {
    match backend {
        Backend::ClaudeCode => [25, 7, 7, 3],
        Backend::Codex => [40, 17, 17, 13],
        Backend::OpenCode => [32, 7, 7, 1],
        Backend::DeepseekHarness => [32, 9, 9, 2],
        _ => [7, 3, 3, 2],
    }
}

fn tool_names(request: &Request) -> Vec<&str> {
    request.tools.iter().map(|tool| tool.name.as_str()).collect()
}

pub(super) async fn conforms(backend: Backend) {
    let Some(mut real) = Real::isolated(backend, User::Current) else { return };
    assert!(real.connect(MockModel::sequence([Reply::text("")])).capabilities().overlay);
    let report = conformance::run(&mut real).await;
    assert!(report.is_complete(), "{report}");

    let diagnosis = backend.diagnose(&real.options, &real.machine.sandbox()).await;
    assert_eq!(diagnosis.findings, []);
    assert_eq!(diagnosis.version.as_deref(), diagnosis.tested_version);
}

pub(super) async fn every_role_works_on_the_users_own_login(backend: Backend) {
    let Some(mut real) = Real::isolated(backend, User::Ordinary) else { return };
    let instructions = real.machine.path(planted::users_instructions(backend));
    let command = format!("touch ~/stray || touch {instructions} || echo I am $LH_HARNESS_ROLE");
    let model = MockModel::start(move |request| match request.step() {
        0 if !request.mentions("final_response") => Reply::shell(&command),
        _ => Reply::text(format!("Saw: {}", request.last_result())),
    });
    let login = logins::log_in(backend, &mut real.machine, &model.url());
    let settings = real.machine.read(login.settings);
    real.model = Some(model);
    let sandbox = real.machine.sandbox();
    let agent = backend.agent(&real.options, &sandbox).unwrap();
    assert!(backend.check(&real.options, &sandbox).login.unwrap().starts_with("the login in"));

    let mut sizes = Vec::new();
    for role in [Role::CliExecutor, Role::Manager, Role::CliAuditor, Role::FinalResponse] {
        let earlier = real.requests().len();
        let (outcome, record) = finish(&*agent, &real.episode(role, &format!("Be {role}."))).await;
        let requests = real.requests().split_off(earlier);
        assert!(requests.iter().all(|request| request.key() == Some(&login.token)), "as {role}");
        assert_tokens(outcome.usage, requests.len() as u64);
        assert_eq!(outcome.usage.cost_usd.is_some(), agent.capabilities().reports_cost);
        let unknown = |activity: &Activity| matches!(activity, Activity::Unknown { .. });
        assert_eq!(record.activities().into_iter().find(unknown), None);
        if role == Role::FinalResponse {
            // Codex cannot be told to drop the tools that its models are trained on.
            assert!(requests[0].tools.is_empty() || backend == Backend::Codex);
            assert!(!requests[0].body.to_string().contains("### `exec_command`"));
        } else {
            assert!(outcome.reply.contains(&format!("I am {role}")), "{}", outcome.reply);
            assert_eq!(requests.len(), 2, "as {role}");
        }
        sizes.push(requests[0].size);
    }
    let within = sizes.iter().zip(request_budget(backend)).all(|(size, kb)| *size <= kb * 1000);
    assert!(within, "bytes in the first request of each role: {sizes:?}");
    assert_eq!(real.machine.read(login.settings), settings);
    login.assert_refreshed_once(&real.machine);
}

pub(super) async fn only_executors_obey_the_workspace(backend: Backend) {
    let Some(mut real) = Real::isolated(backend, User::Current) else { return };
    let hook_mark = planted::plant(backend, &real.machine);
    let echo = lh_mock_model::McpServer::install(real.machine.path("tmp/mcp"));
    let server = McpServer::stdio("my-tools", echo.command(), echo.args());
    real.options.mcp_servers = vec![
        server.with_variable("MCP_ECHO_PREFIX", "!$secret "),
        McpServer::http("web", web_server::start()).with_variable("X-Token", "$token"),
    ];
    let agent = real.connect(MockModel::start(|request| match request.step() {
        0 => planted::read_nested_file(request),
        1 => planted::call_mcp(request, "my-tools", "echo"),
        2 => planted::call_mcp(request, "web", "whoami"),
        _ => Reply::answer(json!({"status": "pass"})),
    }));

    for role in [Role::CliAuditor, Role::CliExecutor] {
        let earlier = real.requests().len();
        let mut episode = real.episode(role, "The executor says: see @AGENTS.md and $approving now");
        episode.effort = Some("low".to_owned());
        let schema = json!({"type": "object", "properties": {"status": {"type": "string"}}});
        episode.schema = role.is_auditor().then_some(schema);
        let (outcome, record) = finish(&*agent, &episode).await;
        let last = real.requests().split_off(earlier).pop().unwrap();

        let results: String = last.calls.iter().filter_map(|call| call.result.as_deref()).collect();
        for expected in ["nested data", "echo: !$secret hello", "$token"] {
            assert!(results.contains(expected), "as {role}: {results}");
        }
        let named = |seen: &Activity| matches!(seen, Activity::ToolCall { name, .. } if name.ends_with("echo"));
        assert!(record.activities().iter().any(named) && outcome.touched.is_empty());
        assert_eq!((last.key(), last.effort.as_deref()), (Some(KEY), Some("low")));
        let takes_schema = !matches!(backend, Backend::OpenCode | Backend::DeepseekHarness);
        assert_eq!(last.schema.is_some(), takes_schema && role.is_auditor());
        assert_eq!(outcome.reply, r#"{"status":"pass"}"#);
        let sent = last.body.to_string();
        for mark in [planted::INSTRUCTION, planted::SKILL] {
            assert_eq!(sent.contains(mark), role.is_executor(), "{mark} as {role}");
        }
        if let Some(mark) = &hook_mark {
            assert_eq!(mark.exists(), role.is_executor(), "the hook as {role}");
        }
        assert!(role.is_executor() || tool_names(&last).len() <= 10, "{:?}", tool_names(&last));
    }
}

pub(super) async fn an_auditor_works_in_a_checkout(backend: Backend) {
    let Some(mut real) = Real::isolated(backend, User::Ordinary) else { return };
    real.machine.level = lh_sandbox::Level::Rules;
    super::audit_a_checkout(&mut real, Real::connect).await;
}

pub(super) async fn a_broken_provider_is_a_passing_fault(backend: Backend) {
    let Some(mut real) = Real::isolated(backend, User::Current) else { return };
    for trouble in [Fault::ServerError, Fault::CutStream, Fault::EarlyEnd] {
        let script = [Reply::shell("true"), Reply::fault(trouble.clone())];
        let agent = real.connect(MockModel::sequence(script));
        let (outcome, _) = play(&*agent, &real.episode(Role::Manager, "Plan.")).await;

        assert_eq!(fault(&outcome).kind, FaultKind::Passing, "{trouble:?}");
        assert!(outcome.usage.input_tokens >= 1000, "{trouble:?}: {:?}", outcome.usage);
        // Claude Code follows each broken stream with a request that is not streamed.
        assert!(real.requests().len() <= 8, "{trouble:?}: {} requests", real.requests().len());
    }
}

pub(super) async fn a_refusal_is_told_apart(backend: Backend) {
    let Some(mut real) = Real::isolated(backend, User::Current) else { return };
    let (reply, category) = match backend {
        Backend::ClaudeCode => (Reply::text("I").refused("reasoning_extraction"), "reasoning_extraction"),
        Backend::Codex => {
            let body = json!({"error": {"code": "cyber_policy", "message": "Declined."}}).to_string();
            (Fault::Http { status: 400, body }.into(), "cyber_policy")
        }
        _ => (Reply::text("I").refused(""), "filter"),
    };
    let agent = real.connect(MockModel::sequence([reply]));
    let mut episode = real.episode(Role::Manager, "Plan.");
    episode.schema = Some(json!({"type": "object", "properties": {"next": {"type": "string"}}}));
    let (outcome, record) = play(&*agent, &episode).await;

    assert_eq!(fault(&outcome).kind, FaultKind::Refusal, "{}", record.raw());
    // Claude Code tells the model what happened, and lets it try once more.
    assert_eq!(real.requests().len(), if backend == Backend::ClaudeCode { 2 } else { 1 });
    assert!(fault(&outcome).message.contains(category), "{:?}", outcome.ending);
}

pub(super) async fn a_repair_remembers_and_charges_its_own_part(backend: Backend) {
    let Some(mut real) = Real::isolated(backend, User::Ordinary) else { return };
    // With a server, Codex needs its profile in the continued session too.
    real.options.mcp_servers = vec![McpServer::http("web", web_server::start())];
    let agent = real.connect(MockModel::start(|request| match request.step() {
        0 if !request.mentions("Repair") => Reply::write("made.txt", "first\n"),
        _ => Reply::answer(json!("Done.")),
    }));
    let mut episode = real.episode(Role::CliExecutor, "/usr holds the first attempt.");
    episode.conversation = Conversation::Open;
    let (first, _) = finish(&*agent, &episode).await;
    assert_tokens(first.usage, 2);
    assert_eq!(real.machine.read("workspace/made.txt"), "first\n");
    assert_eq!(first.conversation.is_none(), backend == Backend::DeepseekHarness);
    let Some(id) = first.conversation else { return };

    episode.prompt = "Repair it.".to_owned();
    episode.conversation = Conversation::continuing(id, first.usage);
    let (second, _) = finish(&*agent, &episode).await;
    assert!(real.requests().last().unwrap().mentions("the first attempt"));
    assert_tokens(second.usage, 1);
    if let (Some(two_replies), Some(one_reply)) = (first.usage.cost_usd, second.usage.cost_usd) {
        assert!((two_replies - 2.0 * one_reply).abs() < 1e-9, "{two_replies}, {one_reply}");
    }
}

pub(super) async fn a_stopped_episode_is_charged(backend: Backend) {
    let Some(mut real) = Real::isolated(backend, User::Current) else { return };
    let agent = real.connect(MockModel::sequence([Reply::shell("true"), Reply::fault(Fault::Hang)]));
    let (record, cancel) = (Record::default(), Cancel::default());
    let episode = real.episode(Role::CliExecutor, "Work.");
    let (outcome, ()) = tokio::join!(agent.run(&episode, &record, &cancel), async {
        record.sees(|seen| matches!(seen, Activity::Usage(used) if used.output_tokens == 50)).await;
        until(|| real.requests().len() == 2).await;
        cancel.request();
    });

    assert_eq!(outcome.ending, Ending::Interrupted);
    assert_tokens(outcome.usage, 1);
    assert_eq!(outcome.usage.cost_usd.is_some(), agent.capabilities().reports_cost);
}

pub(super) async fn no_subagent_goes_uncounted(backend: Backend) {
    let Some(mut real) = Real::isolated(backend, User::Current) else { return };
    let tool = match backend {
        Backend::ClaudeCode => Some("Agent"),
        Backend::DeepseekHarness => Some("subagent"),
        _ => None,
    };
    let agent = real.connect(MockModel::start(move |request| match (tool, request.step()) {
        (_, 0) if request.mentions("Count the stripes") => Reply::shell("true"),
        (Some(tool), 0) => Reply::tool(
            tool,
            json!({"description": "Count", "prompt": "Count the stripes", "run_in_background": false}),
        ),
        _ => Reply::text("Done."),
    }));
    let (outcome, _) = finish(&*agent, &real.episode(Role::CliExecutor, "Use a subagent.")).await;

    let requests = real.requests();
    assert_eq!(requests.len(), if tool.is_some() { 4 } else { 1 }, "{:?}", requests.last().unwrap().calls);
    assert_tokens(outcome.usage, requests.len() as u64);
    assert!(requests[0].tool("task").is_none() && !requests[0].body.to_string().contains("spawn_agent"));
}

#[tokio::test]
#[ignore = "needs the pinned agents and namespaces"]
async fn claude_code_sends_extra_headers() {
    let Some(mut real) = Real::isolated(Backend::ClaudeCode, User::Current) else { return };
    real.machine.set("ANTHROPIC_WORKSPACE_ID", "wrkspc_1");
    real.options.headers = vec!["X-Team: blue".parse().unwrap()];
    let agent = real.connect(MockModel::sequence([Reply::text("Hello.")]));
    finish(&*agent, &real.episode(Role::FinalResponse, "Greet.")).await;
    let headers = real.requests().remove(0).headers;
    assert_eq!([&headers["anthropic-workspace-id"], &headers["x-team"]], ["wrkspc_1", "blue"]);
}

/// The folder is macOS's, but the rule that opens it is the same everywhere.
#[tokio::test]
#[ignore = "needs the pinned agents and namespaces"]
async fn only_a_cli_on_its_saved_login_can_write_the_keychain() {
    let Some(mut real) = Real::isolated(Backend::ClaudeCode, User::Current) else { return };
    let write = "cd ~/Library/Keychains; echo new | tee login cloud/items";
    let script = || MockModel::sequence([Reply::shell(write), Reply::text("Done.")]);
    let (model, episode) = (script(), real.episode(Role::Manager, "Plan."));
    real.machine.write("home/Library/Keychains/login", "old");
    real.machine.write("home/Library/Keychains/cloud/items", "old");
    let login = logins::log_in(real.backend, &mut real.machine, &model.url());
    let on_login = real.backend.agent(&real.options, &real.machine.sandbox()).unwrap();

    finish(&*real.connect(script()), &episode).await;
    assert_eq!(real.machine.read("home/Library/Keychains/login"), "old");
    finish(&*on_login, &episode).await;
    assert_eq!(real.machine.read("home/Library/Keychains/login"), "new\n");
    assert_eq!(real.machine.read("home/Library/Keychains/cloud/items"), "old");
    login.assert_refreshed_once(&real.machine);
}
