//! The built-in agent, on each wire format, against the scripted model.

mod conformance;
mod context;
mod faults;
mod mcp;
mod providers;
mod roles;
mod sandboxed;
mod tools;

use std::sync::Arc;

use lh_adapters::{ApiKey, Backend, Options};
use lh_core::agent::{Agent, Ending, Episode, Role};
use lh_mock_model::{MockModel, Reply, Request, Scratch, Wire};

use crate::story::Run;
use crate::support::Machine;

const WIRES: [Wire; 3] = [Wire::Messages, Wire::Chat, Wire::Responses];
const KEY: &str = "dummy-key-0123";

fn machine() -> Machine {
    Machine::with(Scratch::new())
}

fn machine_with(variables: &[(&str, &str)]) -> Machine {
    let mut host = machine();
    variables.iter().for_each(|(name, value)| host.set(name, value));
    host
}

/// The text of a file in the workspace, if there is one.
fn file(host: &Machine, path: &str) -> Option<String> {
    std::fs::read_to_string(host.scratch.workspace().join(path)).ok()
}

fn options(model: &MockModel, wire: Wire) -> Options {
    let path = match wire {
        Wire::Messages => "messages",
        Wire::Chat => "chat/completions",
        Wire::Responses => "responses",
        Wire::Gemini => panic!("the `api` agent speaks Chat Completions to Gemini"),
    };
    let mut options = Options::default();
    options.base_url = Some(format!("{}/v1/{path}", model.url()));
    options.api_key = Some(ApiKey::new(KEY));
    options
}

fn agent(host: &Machine, model: &MockModel, wire: Wire) -> Arc<dyn Agent> {
    Backend::Api.agent(&options(model, wire), &host.sandbox()).unwrap()
}

fn episode(role: Role) -> Episode {
    let mut episode = Episode::new(role, "Do the step.");
    episode.model = Some("some-model".into());
    episode
}

/// Runs one episode in which the model gives these replies in order.
async fn play(
    host: &Machine,
    wire: Wire,
    episode: &Episode,
    replies: impl IntoIterator<Item = Reply>,
) -> (Run, Vec<Request>) {
    let model = MockModel::sequence(replies);
    let run = Run::of(&*agent(host, &model, wire), episode).await;
    assert_eq!(model.rejections(), [""; 0]);
    (run, model.requests())
}

/// What the model is shown for each of these calls, made in turn by one episode.
async fn results(host: &Machine, role: Role, calls: impl IntoIterator<Item = Reply>) -> Vec<String> {
    let replies = calls.into_iter().chain([Reply::text("Done.")]);
    let (run, mut requests) = play(host, Wire::Chat, &episode(role), replies).await;
    assert_eq!(run.outcome.ending, Ending::Finished);
    requests.pop().unwrap().calls.into_iter().map(|call| call.result.unwrap()).collect()
}
