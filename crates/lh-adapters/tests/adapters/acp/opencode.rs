//! The pinned `opencode acp` against the scripted model, with no network but loopback.

use std::sync::Arc;
use std::time::Duration;

use camino::Utf8PathBuf;
use lh_adapters::conformance::{self, Behaviour, Subject};
use lh_adapters::{Backend, McpServer, Options};
use lh_core::agent::{Agent, Conversation, Ending, Episode, FaultKind, Role};
use lh_mock_model::{Fault, MockModel, Reply, Request, User, isolate};
use serde_json::json;

use crate::real::model_for;
use crate::story::Run;
use crate::support::Machine;

struct OpenCode {
    machine: Machine,
    options: Options,
    model: Option<MockModel>,
}

impl OpenCode {
    fn isolated(user: User) -> Option<Self> {
        crate::support::homes();
        let isolated = isolate(user)?;
        let mut options = Options::default();
        options.command = vec![isolated.agent("opencode").into(), "acp".into()];
        let mut machine = Machine::with(isolated.scratch()).with_real_home();
        machine.set("OPENCODE_DISABLE_MODELS_FETCH", 1);
        Some(Self { machine, options, model: None })
    }

    /// An agent whose own settings name `model`, and ask before each command.
    fn connect(&mut self, model: MockModel) -> Arc<dyn Agent> {
        // It states a cost only for a model whose context it knows.
        let priced = json!({
            "reasoning": true,
            "limit": {"context": 1_000_000, "output": 8192},
            "cost": {"input": 1, "output": 2, "cache_read": 1},
        });
        let provider = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": model.url(), "apiKey": "dummy"},
            "models": {"usual": priced, "other": priced},
        });
        let settings = json!({
            "$schema": "https://opencode.ai/config.json",
            "provider": {"mock": provider},
            "model": "mock/usual",
            "permission": {"bash": "ask"},
        });
        self.machine.write("home/.config/opencode/opencode.json", settings);
        self.model = Some(model);
        Backend::Acp.agent(&self.options, &self.machine.sandbox()).unwrap()
    }

    fn requests(&self) -> Vec<Request> {
        self.model.as_ref().unwrap().requests()
    }
}

impl Subject for OpenCode {
    fn workspace(&self) -> Utf8PathBuf {
        self.machine.scratch.workspace()
    }

    fn agent(&mut self, behaviour: &Behaviour) -> Option<Arc<dyn Agent>> {
        Some(self.connect(model_for(behaviour)?))
    }

    fn received(&self) -> Option<String> {
        Some(self.requests().iter().map(Request::prompt).collect())
    }
}

#[tokio::test]
#[ignore = "needs the pinned agents and namespaces"]
async fn conforms() {
    let Some(mut opencode) = OpenCode::isolated(User::Current) else { return };
    assert!(opencode.connect(MockModel::sequence([Reply::text("")])).capabilities().overlay);
    let report = conformance::run(&mut opencode).await;
    assert!(report.is_complete(), "{report}");
}

#[tokio::test]
#[ignore = "needs the pinned agents and namespaces"]
async fn an_auditor_works_in_a_checkout() {
    let Some(mut opencode) = OpenCode::isolated(User::Ordinary) else { return };
    opencode.machine.level = lh_sandbox::Level::Rules;
    crate::real::audit_a_checkout(&mut opencode, OpenCode::connect).await;
}

#[tokio::test]
#[ignore = "needs the pinned agents and namespaces"]
async fn each_role_gets_its_model_effort_tools_and_instructions() {
    let Some(mut opencode) = OpenCode::isolated(User::Ordinary) else { return };
    opencode.machine.write("workspace/AGENTS.md", "Use tabs everywhere.");
    let echo = lh_mock_model::McpServer::install(opencode.machine.path("tmp/mcp"));
    opencode.options.mcp_servers.push(McpServer::stdio("s", echo.command(), echo.args()));
    let agent = opencode.connect(MockModel::start(|request| match request.step() {
        0 => Reply::shell("echo $LH_HARNESS_ROLE"),
        1 if request.tool("s_echo").is_some() => Reply::tool("s_echo", json!({"text": "hi"})),
        _ => Reply::text(request.last_result().trim()),
    }));

    for (role, reply) in [(Role::Manager, "manager"), (Role::CliExecutor, "echo: hi"), (Role::CliAuditor, "echo: hi")] {
        let mut episode = Episode::new(role, "Work.");
        (episode.model, episode.effort) = (Some("other".into()), Some("high".into()));
        episode.limits.total = Duration::from_secs(300);
        let run = Run::of(&*agent, &episode).await;
        assert_eq!(run.outcome.ending, Ending::Finished, "{}", run.record.raw());
        assert_eq!(run.outcome.reply, reply);
        assert_eq!(run.story()[..2], ["bash echo $LH_HARNESS_ROLE".into(), format!("gave {role}")]);
        assert!(!run.story().contains(&"unknown".into()), "{run:?}");

        let last = opencode.requests().pop().unwrap();
        assert_eq!((&*last.model, last.effort.as_deref()), ("other", Some("high")));
        assert_eq!(last.system.contains("Use tabs everywhere."), role.is_executor());
    }
}

#[tokio::test]
#[ignore = "needs the pinned agents and namespaces"]
async fn a_repair_remembers_and_charges_its_own_part() {
    let Some(mut opencode) = OpenCode::isolated(User::Current) else { return };
    let agent = opencode.connect(MockModel::sequence([Reply::text("Done.")]));
    let mut episode = Episode::new(Role::CliExecutor, "The first attempt.");
    episode.conversation = Conversation::Open;
    let first = Run::of(&*agent, &episode).await.outcome;
    episode.prompt = "Repair it.".into();
    episode.conversation = Conversation::continuing(first.conversation.unwrap(), first.usage);
    let second = Run::of(&*agent, &episode).await.outcome;

    assert!(opencode.requests()[1].mentions("The first attempt."));
    for usage in [first.usage, second.usage] {
        assert_eq!((usage.input_tokens, usage.cached_input_tokens, usage.output_tokens), (1000, 600, 50));
        assert!((usage.cost_usd.unwrap() - 0.0011).abs() < 1e-9, "{usage:?}");
    }
}

#[tokio::test]
#[ignore = "needs the pinned agents and namespaces"]
async fn a_broken_provider_is_a_passing_fault() {
    let Some(mut opencode) = OpenCode::isolated(User::Current) else { return };
    for fault in [Fault::ServerError, Fault::CutStream, Fault::EarlyEnd] {
        let agent = opencode.connect(MockModel::sequence([Reply::shell("true"), fault.clone().into()]));
        let mut episode = Episode::new(Role::Manager, "Plan.");
        episode.limits.total = Duration::from_secs(300);
        assert_eq!(Run::of(&*agent, &episode).await.fault().kind, FaultKind::Passing, "{fault:?}");
        assert!(opencode.requests().len() <= 16, "{fault:?}: {}", opencode.requests().len());
    }
}
