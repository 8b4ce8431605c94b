//! An agent that follows a script.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;

use super::{MemoryWorkspace, Shared};
use crate::agent::{Activity, Agent, Capabilities, Ending, Episode, Outcome, Recorder, Role, Usage};
use crate::{Cancel, EpisodeId, PortError};

/// What a scripted agent does in one episode.
#[derive(Debug, Clone)]
#[must_use]
pub struct Act {
    outcome: Outcome,
    edits: Vec<(String, Option<String>)>,
    activities: Vec<Activity>,
    hangs: bool,
}

impl Act {
    /// Finishes with this reply, which may be text or a `serde_json::Value`.
    pub fn say(reply: impl ToString) -> Self {
        Outcome::finished(reply.to_string()).into()
    }

    /// Ends in this way, with no reply.
    pub fn end(ending: Ending) -> Self {
        Outcome::ended(ending).into()
    }

    /// Goes on until it is cancelled.
    pub fn hang() -> Self {
        Self { hangs: true, ..Self::end(Ending::Interrupted) }
    }

    /// First writes a file, in a tool call.
    pub fn write(mut self, path: &str, content: &str) -> Self {
        self.edits.push((path.into(), Some(content.into())));
        self
    }

    /// First removes a file, in a tool call.
    pub fn remove(mut self, path: &str) -> Self {
        self.edits.push((path.into(), None));
        self
    }

    /// Reports an activity after its edits.
    pub fn report(mut self, activity: Activity) -> Self {
        self.activities.push(activity);
        self
    }

    /// Uses this much.
    pub fn using(mut self, usage: Usage) -> Self {
        self.outcome.usage = usage;
        self
    }

    /// Leaves a process running.
    pub fn leave_running(mut self) -> Self {
        self.outcome.leftovers = true;
        self
    }
}

impl From<Outcome> for Act {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, edits: Vec::new(), activities: Vec::new(), hangs: false }
    }
}

type Script = Arc<dyn Fn(usize, &Episode) -> Act + Send + Sync>;

/// Plays each role from a script, on a [`MemoryWorkspace`], and remembers what it was asked.
#[derive(Debug, Clone)]
pub struct ScriptedAgent {
    files: MemoryWorkspace,
    stage: Shared<Stage>,
}

#[derive(Default)]
struct Stage {
    scripts: BTreeMap<Role, (usize, Script)>,
    episodes: Vec<Episode>,
    running: BTreeSet<EpisodeId>,
    released: BTreeSet<EpisodeId>,
    exited: BTreeSet<EpisodeId>,
    overlay: bool,
}

impl ScriptedAgent {
    /// An agent that changes `files`. A role with no script fails.
    pub fn new(files: MemoryWorkspace) -> Self {
        Self { files, stage: Shared::default() }
    }

    /// The same scripts and memory, at work on other files.
    pub(super) fn working_in(&self, files: MemoryWorkspace) -> Self {
        Self { files, stage: self.stage.clone() }
    }

    /// Gives a role these acts in order. The last one repeats.
    pub fn script(&self, role: Role, acts: impl IntoIterator<Item = Act>) {
        let acts: Vec<_> = acts.into_iter().collect();
        self.play(role, move |call, _| acts.get(call - 1).or(acts.last()).cloned().unwrap_or_else(unscripted));
    }

    /// Gives a role a function of its call count, from 1, and of the episode.
    pub fn play(&self, role: Role, script: impl Fn(usize, &Episode) -> Act + Send + Sync + 'static) {
        self.stage.lock().scripts.insert(role, (0, Arc::new(script)));
    }

    /// From now on, what a frozen role writes goes to an overlay and never reaches the files.
    pub fn use_overlay(&self) {
        self.stage.lock().overlay = true;
    }

    /// The episodes of a role so far.
    pub fn episodes(&self, role: Role) -> Vec<Episode> {
        self.stage.lock().episodes.iter().filter(|episode| episode.role == role).cloned().collect()
    }

    /// The episodes whose processes are alive, released or not.
    pub fn running(&self) -> Vec<EpisodeId> {
        let stage = self.stage.lock();
        stage.running.union(&stage.released).copied().collect()
    }

    /// Ends every process that was not released, as the death of the harness does.
    pub fn lose_processes(&self) {
        self.stage.lock().running.clear();
    }

    /// Has every process that was not released exit by itself.
    pub fn exit_processes(&self) {
        let mut stage = self.stage.lock();
        let running = std::mem::take(&mut stage.running);
        stage.exited.extend(running);
    }

    fn act(&self, episode: &Episode) -> Act {
        let mut stage = self.stage.lock();
        stage.episodes.push(episode.clone());
        let Some((calls, script)) = stage.scripts.get_mut(&episode.role) else {
            return unscripted();
        };
        *calls += 1;
        let (call, script) = (*calls, script.clone());
        // The script may look at this agent.
        drop(stage);
        script(call, episode)
    }
}

fn unscripted() -> Act {
    Act::end(Ending::Failed { message: "this role has no script".into() })
}

#[async_trait]
impl Agent for ScriptedAgent {
    async fn run(&self, episode: &Episode, recorder: &dyn Recorder, cancel: &Cancel) -> Outcome {
        let Act { mut outcome, edits, activities, hangs } = self.act(episode);
        let is_overlaid = episode.access.frozen && self.capabilities().overlay;
        for (path, content) in edits {
            let name = if content.is_some() { "write" } else { "remove" };
            recorder.activity(Activity::ToolCall { id: path.clone(), name: name.into(), input: path.clone() });
            match content {
                _ if is_overlaid => outcome.touched.push(path.as_str().into()),
                Some(content) => self.files.write(&path, content),
                None => self.files.remove(&path),
            }
            recorder.activity(Activity::ToolResult { id: path, output: String::new(), failed: false });
        }
        activities.into_iter().for_each(|activity| recorder.activity(activity));
        if hangs {
            cancel.requested().await;
        }
        if outcome.leftovers && episode.role.is_executor() {
            self.stage.lock().running.insert(episode.id);
        }
        outcome
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { reports_tools: true, overlay: self.stage.lock().overlay, ..Capabilities::default() }
    }

    async fn end_leftovers(&self, episode: EpisodeId) -> Result<(), PortError> {
        self.stage.lock().running.remove(&episode);
        Ok(())
    }

    fn reap_leftovers(&self, episode: EpisodeId) -> bool {
        self.stage.lock().exited.remove(&episode)
    }

    async fn release_leftovers(&self, episode: EpisodeId) -> Result<(), PortError> {
        let mut stage = self.stage.lock();
        if stage.running.remove(&episode) {
            stage.released.insert(episode);
        }
        Ok(())
    }
}
