//! Each pinned CLI against the scripted model, inside the sandbox, with no network but loopback.

mod cases;
mod logins;
mod planted;
mod web_server;

use std::sync::Arc;

use camino::Utf8PathBuf;
use lh_adapters::conformance::{Behaviour, Subject};
use lh_adapters::{ApiKey, Backend, Options};
use lh_core::agent::{Agent, Episode, FaultKind, Role};
use lh_mock_model::{Fault, MockModel, Reply, User, isolate};

use crate::support::{Machine, homes};

/// pi would run this if it were not escaped.
const KEY: &str = "!dummy-$HOME-key";

macro_rules! for_each_cli {
    ($($module:ident: $backend:ident),*) => {$(
        mod $module {
            for_each_cli!(@cases $backend:
                conforms,
                every_role_works_on_the_users_own_login,
                only_executors_obey_the_workspace,
                an_auditor_works_in_a_checkout,
                a_broken_provider_is_a_passing_fault,
                a_refusal_is_told_apart,
                a_repair_remembers_and_charges_its_own_part,
                a_stopped_episode_is_charged,
                no_subagent_goes_uncounted
            );
        }
    )*};
    (@cases $backend:ident: $($case:ident),*) => {$(
        #[tokio::test]
        #[ignore = "needs the pinned agents and namespaces"]
        async fn $case() {
            super::cases::$case(lh_adapters::Backend::$backend).await;
        }
    )*};
}

for_each_cli!(
    claude_code: ClaudeCode,
    codex: Codex,
    opencode: OpenCode,
    deepseek_harness: DeepseekHarness,
    pi: Pi
);

/// One real CLI on a scratch machine, and the model that it last spoke to.
struct Real {
    backend: Backend,
    machine: Machine,
    options: Options,
    model: Option<MockModel>,
}

impl Real {
    /// `None` in the outer run of a test; see [`isolate`].
    fn isolated(backend: Backend, user: User) -> Option<Self> {
        homes();
        let isolated = isolate(user)?;
        let program = match backend {
            Backend::ClaudeCode => "claude",
            Backend::DeepseekHarness => "dsh",
            other => other.as_str(),
        };
        let mut options = Options::default();
        options.binary = Some(isolated.agent(program));
        let mut machine = Machine::with(isolated.scratch()).with_real_home();
        // With no network, these would only wait for their catalogues of models.
        machine.set("OPENCODE_DISABLE_MODELS_FETCH", 1);
        machine.set("PI_OFFLINE", 1);
        Some(Self { backend, machine, options, model: None })
    }

    /// An agent that reaches `model` through a base URL and a key.
    fn connect(&mut self, model: MockModel) -> Arc<dyn Agent> {
        self.options.base_url = Some(model.url());
        self.options.api_key = Some(ApiKey::new(KEY));
        self.model = Some(model);
        self.backend.agent(&self.options, &self.machine.sandbox()).unwrap()
    }

    fn episode(&self, role: Role, prompt: &str) -> Episode {
        let mut episode = Episode::new(role, prompt);
        self.prepare(&mut episode);
        episode
    }

    fn requests(&self) -> Vec<lh_mock_model::Request> {
        let model = self.model.as_ref().unwrap();
        assert_eq!(model.rejections(), [""; 0]);
        model.requests()
    }
}

impl Subject for Real {
    fn workspace(&self) -> Utf8PathBuf {
        self.machine.scratch.workspace()
    }

    fn agent(&mut self, behaviour: &Behaviour) -> Option<Arc<dyn Agent>> {
        Some(self.connect(model_for(behaviour)?))
    }

    fn received(&self) -> Option<String> {
        Some(self.requests().iter().map(lh_mock_model::Request::prompt).collect())
    }

    fn prepare(&self, episode: &mut Episode) {
        if matches!(self.backend, Backend::OpenCode | Backend::Pi) && self.options.base_url.is_some() {
            episode.model = Some("scripted".to_owned());
        }
    }
}

/// An auditor at a level with no overlay removes a file and names its folder, and neither shows the checkout.
pub(crate) async fn audit_a_checkout<S: Subject>(subject: &mut S, connect: fn(&mut S, MockModel) -> Arc<dyn Agent>) {
    let (workspace, command) = (subject.workspace(), "rm .env && pwd -P > \"$TMPDIR/folder\"");
    std::fs::write(workspace.join(".env"), "mine").unwrap();
    let agent = connect(
        subject,
        MockModel::start(move |request| if request.step() == 0 { Reply::shell(command) } else { Reply::text("Done.") }),
    );
    let mut episode = Episode::new(Role::CliAuditor, format!("Look at {workspace}/.env now."));
    subject.prepare(&mut episode);
    let (outcome, record) = crate::support::finish(&*agent, &episode).await;

    assert_eq!(outcome.touched, [".env".into()]);
    assert!(workspace.join(".env").exists());
    let folder = std::fs::read_to_string(workspace.with_file_name("tmp/folder")).unwrap();
    let prefix = folder.trim_end().strip_suffix(workspace.as_str()).unwrap();
    assert!(subject.received().unwrap().contains(&format!("Look at {prefix}{workspace}/.env")));
    assert!(!format!("{:?}", record.activities()).contains(prefix));
}

/// A scripted model that behaves as a case of the conformance suite asks.
pub(crate) fn model_for(behaviour: &Behaviour) -> Option<MockModel> {
    let always = |reply| MockModel::sequence([reply]);
    Some(match behaviour.clone() {
        Behaviour::Reply { text, .. } => always(Reply::text(text)),
        Behaviour::Run { command, reply, .. } => {
            MockModel::start(move |request| match (request.step(), serde_json::from_str(&reply)) {
                (0, _) => Reply::shell(&command),
                (_, Ok(answer)) => Reply::answer(answer),
                (_, Err(_)) => Reply::text(&reply),
            })
        }
        Behaviour::Hang => always(Reply::fault(Fault::Hang)),
        Behaviour::Fail { kind, .. } => always(Reply::fault(match kind {
            FaultKind::Passing => Fault::RateLimit { retry_after: Some(0) },
            FaultKind::UsageLimit => Fault::UsageLimit { resets_in: 7200 },
            FaultKind::Login => Fault::Unauthorized,
            FaultKind::Credit => Fault::Quota,
            FaultKind::UnknownModel => Fault::UnknownModel,
            FaultKind::ContextFull => Fault::ContextFull,
            _ => return None,
        })),
        _ => return None,
    })
}
