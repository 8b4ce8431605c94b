//! `manifest.json`: which programs, models, settings and prompts did a run's work.
//!
//! Any of them can differ after a resume, so there is a [`Stretch`] for each process, and for each
//! change of settings within one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use lh_adapters::{Backend, Options};
use lh_core::agent::Role;
use lh_core::journal::Entry;
use lh_core::machine::RunState;
use lh_core::ports::Observer;
use lh_core::settings::{self, Settings};
use lh_core::{Timestamp, async_trait, prompt};
use lh_sandbox::Sandbox;
use lh_store::Run;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::task::JoinSet;

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");
/// How long a run that has ended waits for an agent to state its version.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Manifest {
    pub(crate) stretches: Vec<Stretch>,
}

/// What was in force from one entry of the journal on.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Stretch {
    from_seq: u64,
    since: Timestamp,
    pub(crate) harness_version: String,
    platform: String,
    pub(crate) agent_versions: Versions,
    /// By role, with `second_auditor` and each `ROLE.fallback` and `ROLE.escalate`.
    models: BTreeMap<String, settings::Backend>,
    settings_sha256: String,
    prompts_sha256: BTreeMap<String, String>,
}

/// By agent. One that did not say, or cannot be asked, has none.
type Versions = BTreeMap<String, Option<String>>;

impl Manifest {
    /// A run's manifest. One that is missing or damaged is empty, since no run depends on it.
    pub(crate) fn of(run: &Run) -> Self {
        serde_json::from_slice(&run.manifest().unwrap_or_default()).unwrap_or_default()
    }

    /// What was in force at an entry.
    pub(crate) fn at(&self, seq: u64) -> Option<&Stretch> {
        self.stretches.iter().rfind(|stretch| stretch.from_seq <= seq)
    }
}

impl Stretch {
    fn new(entry: &Entry, settings: &Settings, agent_versions: Versions) -> Self {
        let mut models = BTreeMap::from_iter(settings.second_auditor.clone().map(|it| ("second_auditor".into(), it)));
        for role in Role::all() {
            let seat = settings.role(role);
            let players = [("", Some(seat.backend)), (".fallback", seat.fallback), (".escalate", seat.escalate)];
            models.extend(players.into_iter().filter_map(|(part, player)| Some((format!("{role}{part}"), player?))));
        }
        let prompts = prompt::TEMPLATES.iter().copied().filter_map(|name| {
            let own = settings.templates.get(name).map(String::as_str);
            Some((name.into(), sha256(own.or(prompt::builtin(settings.language, name))?)))
        });
        let mut saved: Value = json!(settings);
        saved.sort_all_objects();
        Self {
            from_seq: entry.seq,
            since: entry.at,
            harness_version: VERSION.into(),
            platform: format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH),
            agent_versions,
            models,
            settings_sha256: sha256(&saved.to_string()),
            prompts_sha256: prompts.collect(),
        }
    }
}

fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// Keeps the manifest of a run that this process holds.
#[derive(Debug)]
pub(crate) struct Keeper {
    run: Run,
    kept: Mutex<Kept>,
}

#[derive(Debug)]
struct Kept {
    manifest: Manifest,
    /// How many of its stretches are those of earlier processes.
    inherited: usize,
    settings: Option<Settings>,
    versions: Versions,
}

impl Keeper {
    /// Asks each known CLI for its version beside the run, which does not wait for the answers.
    /// A program of the user's own is never asked, since it might take any call for an episode.
    /// The future awaits the last answers, and dropping it ends their processes.
    pub(crate) fn start(run: &Run, agents: Vec<(Backend, Options)>, sandbox: &Sandbox) -> (Arc<Self>, impl Future) {
        let own = |backend: Backend| (backend.to_string(), (backend == Backend::Api).then(|| VERSION.into()));
        let (manifest, versions) = (Manifest::of(run), agents.iter().map(|(backend, _)| own(*backend)).collect());
        let kept = Mutex::new(Kept { inherited: manifest.stretches.len(), manifest, settings: None, versions });
        let (keeper, mut inquiries) = (Arc::new(Self { run: run.clone(), kept }), JoinSet::new());
        for (backend, options) in agents {
            let (keeper, sandbox) = (keeper.clone(), sandbox.clone());
            inquiries.spawn(async move {
                if let Some(version) = backend.diagnose(&options, &sandbox).await.version {
                    keeper.change(|kept| drop(kept.versions.insert(backend.to_string(), Some(version))));
                }
            });
        }
        (keeper, async move {
            // Only a run that ends within moments can have any left.
            let _ = tokio::time::timeout(PATIENCE, async { while inquiries.join_next().await.is_some() {} }).await;
            inquiries.shutdown().await;
        })
    }

    fn change(&self, change: impl FnOnce(&mut Kept)) {
        let kept = &mut *self.kept.lock();
        change(kept);
        let ours = &mut kept.manifest.stretches[kept.inherited..];
        ours.iter_mut().for_each(|stretch| stretch.agent_versions.clone_from(&kept.versions));
        // A run that never begins leaves nothing behind, and one that has begun goes on without it.
        if !ours.is_empty() {
            drop(self.run.save_manifest(format!("{:#}\n", json!(kept.manifest)).as_bytes()));
        }
    }
}

#[async_trait]
impl Observer for Keeper {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        if self.kept.lock().settings.as_ref() != Some(state.settings()) {
            self.change(|kept| {
                kept.manifest.stretches.push(Stretch::new(entry, state.settings(), Versions::new()));
                kept.settings = Some(state.settings().clone());
            });
        }
    }
}
