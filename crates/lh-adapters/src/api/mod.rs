//! The built-in agent: it talks to a model's HTTP API itself, and runs the model's tools.
//!
//! [`session`] is the loop of one episode. It keeps a [`history`], which a [`client`] sends in one
//! of the [`wire`] formats to the [`provider`], and it runs [`tools`] inside the sandbox.

mod client;
mod dialect;
mod history;
mod http;
pub(crate) mod mcp;
mod progress;
mod provider;
mod session;
mod sse;
mod tools;
mod wire;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use lh_core::agent::{Agent, Capabilities, Conversation, Ending, Episode, Limit, Outcome, Recorder};
use lh_core::{Cancel, async_trait};
use lh_sandbox::Sandbox;
use parking_lot::Mutex;

use client::Client;
use dialect::Dialect;
use history::History;
use progress::Progress;
use provider::Endpoint;
use session::Session;
pub(crate) use tools::posix;
use tools::{Spill, Workshop};

use crate::backend::Driver;
use crate::player::{Attempt, sandboxed};
use crate::runner::Runner;
use crate::{Diagnosis, Error, Options};

/// A repair follows its episode closely, so older conversations are not worth their memory.
const KEPT_CONVERSATIONS: usize = 4;

pub(crate) struct ApiDriver;

impl Driver for ApiDriver {
    fn is_available(&self, sandbox: &Sandbox) -> bool {
        Endpoint::choose(&Options::default(), sandbox, None).is_ok()
    }

    fn agent(&self, options: Options, sandbox: Sandbox) -> Result<Arc<dyn Agent>, Error> {
        Ok(sandboxed(ApiAgent { options, dialects: Mutex::default(), conversations: Mutex::default() }, sandbox))
    }

    fn inspect(&self, options: &Options, sandbox: &Sandbox, diagnosis: &mut Diagnosis) -> Result<(), Error> {
        let mut logins = BTreeSet::new();
        for model in &options.models {
            logins.insert(Endpoint::choose(options, sandbox, model.as_deref())?.login());
        }
        if logins.is_empty() {
            logins.insert(match Endpoint::choose(options, sandbox, None) {
                // Each episode's model may still tell whose key it is.
                Err(_) if options.api_key.is_some() => "the key given with --api-key".to_owned(),
                endpoint => endpoint?.login(),
            });
        }
        diagnosis.login = Some(Vec::from_iter(logins).join("; "));
        Ok(())
    }
}

#[derive(Debug)]
struct ApiAgent {
    options: Options,
    /// What the server has refused of each kind of request, so that it is not asked again.
    dialects: Mutex<BTreeMap<String, Dialect>>,
    conversations: Mutex<VecDeque<Kept>>,
}

/// A conversation that can be continued, with the files that it refers to.
#[derive(Debug)]
struct Kept {
    id: String,
    history: History,
    spill: Spill,
}

#[async_trait]
impl Attempt for ApiAgent {
    async fn attempt(
        &self,
        runner: &Runner,
        episode: &Episode,
        recorder: &dyn Recorder,
        cancel: &Cancel,
    ) -> Result<Outcome, Error> {
        let endpoint = Endpoint::choose(&self.options, &runner.sandbox, episode.model.as_deref())?;
        let mut kept = self.conversation_for(episode, &runner.sandbox)?;
        let mut workshop = Workshop::new(&runner.sandbox, episode, &self.options, &endpoint, &kept.spill);
        let kind = format!("{:?}", (episode.role, &episode.model, &episode.effort, &episode.schema));
        let dialect = self.dialects.lock().get(&kind).cloned().unwrap_or_default();
        let mut client = Client::new(endpoint, dialect, &runner.sandbox, &self.options.clock)?;
        let mut progress = Progress::new(recorder, episode);

        let session = Session {
            episode,
            options: &self.options,
            client: &mut client,
            history: &mut kept.history,
            workshop: &mut workshop,
            progress: &mut progress,
        };
        let ending = tokio::select! {
            biased;
            () = cancel.requested() => Ending::Interrupted,
            () = tokio::time::sleep(episode.limits.total) => Ending::timed_out(Limit::Total),
            result = session.run() => result.err().unwrap_or(Ending::Finished),
        };
        let mut outcome = progress.outcome(ending);
        workshop.close(&mut outcome, &runner.leftovers, cancel).await;

        // If the episode failed all the same, what it gave up may not have been the cause.
        if kept.history.has_turns() {
            outcome.warnings = client.dialect.warnings();
        }
        if outcome.ending == Ending::Finished && client.dialect.has_conceded() {
            self.dialects.lock().insert(kind, client.dialect);
        }
        if episode.conversation != Conversation::Single && kept.history.has_turns() {
            outcome.conversation = Some(kept.id.clone());
            let mut conversations = self.conversations.lock();
            conversations.push_front(kept);
            conversations.truncate(KEPT_CONVERSATIONS);
        }
        Ok(outcome)
    }

    fn promises(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.reports_tools = true;
        capabilities
    }
}

impl ApiAgent {
    /// The conversation that `episode` continues if it is still held, and else a new one.
    fn conversation_for(&self, episode: &Episode, sandbox: &Sandbox) -> Result<Kept, Error> {
        if let Conversation::Continue { id, .. } = &episode.conversation {
            let mut conversations = self.conversations.lock();
            let index = conversations.iter().position(|kept| kept.id == *id);
            if let Some(kept) = index.and_then(|index| conversations.remove(index)) {
                return Ok(kept);
            }
        }
        let spill = Spill::new(sandbox.temp_dir()?);
        Ok(Kept { id: format!("api-{}", episode.id.0), history: History::default(), spill })
    }
}
