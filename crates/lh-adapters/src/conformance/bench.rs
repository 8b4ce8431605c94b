//! What the cases share: episodes with a deadline, and files in the workspace.

use std::sync::Arc;
use std::time::Duration;

use camino::Utf8PathBuf;
use lh_core::agent::{Activity, Agent, Episode, Outcome, Recorder, Role};
use lh_core::{Cancel, EpisodeId};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::{Behaviour, Grade, Subject};

/// Only an adapter that hangs meets this, even on a busy machine.
const DEADLINE: Duration = Duration::from_secs(150);
const TICK: Duration = Duration::from_millis(50);

/// A case stops at the first thing that it cannot script, or that is wrong.
pub(super) type Checked<T = ()> = Result<T, Grade>;

pub(super) fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(Grade::Failed(otherwise())) }
}

pub(super) struct Bench<'a> {
    pub(super) subject: &'a mut dyn Subject,
    episodes: u32,
}

impl<'a> Bench<'a> {
    pub(super) fn new(subject: &'a mut dyn Subject) -> Self {
        Self { subject, episodes: 0 }
    }

    pub(super) fn agent(&mut self, behaviour: Behaviour) -> Checked<Arc<dyn Agent>> {
        self.subject.agent(&behaviour).ok_or_else(|| match behaviour {
            Behaviour::Reply { .. } => Grade::Failed("the subject gave no agent".to_owned()),
            _ => Grade::Skipped,
        })
    }

    pub(super) fn episode(&mut self, role: Role, prompt: &str) -> Episode {
        self.episodes += 1;
        let mut episode = Episode::new(role, prompt);
        episode.id = EpisodeId(self.episodes);
        self.subject.prepare(&mut episode);
        episode
    }

    pub(super) fn file(&self, name: &str) -> File {
        let file = File(self.subject.workspace().join(name));
        file.remove();
        file
    }
}

/// A file in the workspace, which is removed after its case.
pub(super) struct File(Utf8PathBuf);

impl File {
    pub(super) fn read(&self) -> String {
        std::fs::read_to_string(&self.0).unwrap_or_default()
    }

    pub(super) fn write(&self, text: &str) -> Checked {
        std::fs::write(&self.0, text).map_err(|error| Grade::Failed(format!("cannot write {}: {error}", self.0)))
    }

    /// Resolves once the file holds something other than `text`.
    pub(super) async fn changes_from(&self, text: &str) {
        while self.read() == text {
            sleep(TICK).await;
        }
    }

    /// Whether the file changes within `wait`.
    pub(super) async fn changes_within(&self, wait: Duration) -> bool {
        timeout(wait, self.changes_from(&self.read())).await.is_ok()
    }

    fn remove(&self) {
        // It need not exist.
        let _ = std::fs::remove_file(&self.0);
    }
}

impl Drop for File {
    fn drop(&mut self) {
        self.remove();
    }
}

#[derive(Default)]
struct Trajectory(Mutex<Vec<Activity>>);

impl Recorder for Trajectory {
    fn activity(&self, activity: Activity) {
        self.0.lock().push(activity);
    }
}

/// Runs an episode, and checks what must hold however it ends.
pub(super) async fn play(agent: &dyn Agent, episode: &Episode, cancel: &Cancel) -> Checked<(Outcome, Vec<Activity>)> {
    let trajectory = Trajectory::default();
    let outcome = timeout(DEADLINE, agent.run(episode, &trajectory, cancel)).await;
    let outcome = outcome.map_err(|_| Grade::Failed(format!("it ran for over {DEADLINE:?}")))?;
    let usage = outcome.usage;
    let cached = usage.cached_input_tokens.saturating_add(usage.cache_write_tokens);
    ensure(cached <= usage.input_tokens, || format!("input leaves out the cache: {usage:?}"))?;
    ensure(episode.role.is_executor() || !outcome.leftovers, || {
        format!("the {} left processes running", episode.role)
    })?;
    Ok((outcome, trajectory.0.into_inner()))
}
