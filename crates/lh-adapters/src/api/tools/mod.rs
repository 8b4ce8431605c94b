//! The tools of executors and auditors. Whatever goes wrong in one is an observation for the model.

mod files;
pub(crate) mod posix;
mod repeats;
mod shell;
mod spill;
mod text_file;
mod workshop;

use lh_core::agent::{Ending, Episode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use repeats::Repeats;
pub(super) use spill::Spill;
pub(super) use workshop::Workshop;

use super::history::{Call, Observation};
use super::mcp;
use super::progress::Progress;
use crate::{Error, Options};

/// The most of one result that the model is shown. The rest is in a file.
const RESULT_BYTES: usize = 24_000;
const LEAST_RESULT_BYTES: usize = 1500;

/// A tool as the model sees it.
#[derive(Debug, Clone)]
pub(super) struct Spec {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) parameters: Value,
}

impl Spec {
    fn new(name: &str, description: &str, required: &[&str], properties: Value) -> Self {
        let parameters = json!({"type": "object", "properties": properties, "required": required});
        Self { name: name.into(), description: description.into(), parameters }
    }
}

/// What a tool gives, or the text of its failure.
type Attempt = Result<Observation, String>;

pub(super) struct Toolbox {
    specs: Vec<Spec>,
    servers: Vec<mcp::Server>,
    repeats: Repeats,
    result_bytes: usize,
}

impl Toolbox {
    /// The tools of an episode, with its MCP servers started.
    pub(super) async fn open(episode: &Episode, options: &Options, workshop: &mut Workshop<'_>) -> Result<Self, Error> {
        let (mut specs, mut servers) = (Vec::new(), Vec::new());
        if episode.role.is_executor() || episode.role.is_auditor() {
            specs.extend([shell::shell_spec(), files::reading_spec()]);
            if episode.role.is_executor() {
                specs.extend(files::writing_specs().into_iter().chain([shell::search_spec()]));
            }
            for server in options.mcp_servers_for(episode) {
                servers.push(mcp::Server::start(&server, workshop, &mut specs).await?);
            }
        }
        Ok(Self { specs, servers, repeats: Repeats::default(), result_bytes: RESULT_BYTES })
    }

    pub(super) fn specs(&self) -> &[Spec] {
        &self.specs
    }

    /// Shows less of each result from now on, since the context has proved too small.
    pub(super) fn shorten_results(&mut self) {
        self.result_bytes = (self.result_bytes / 2).max(LEAST_RESULT_BYTES);
    }

    /// Records a call, runs it, and fills in its result. It fails if the model is stuck in a loop.
    pub(super) async fn run(
        &mut self,
        call: &mut Call,
        workshop: &mut Workshop<'_>,
        progress: &mut Progress<'_>,
    ) -> Result<(), Ending> {
        let arguments = call.parsed_arguments();
        let shown = arguments.clone().unwrap_or_else(|| call.arguments.as_str().into());
        progress.record(|transcript| transcript.call(&call.id, &call.name, &shown));

        let attempt = match arguments {
            Some(arguments) => self.dispatch(&call.name, arguments, workshop).await,
            None => Err("The arguments are not a JSON object. If they were cut off at the limit \
                         on output, do the work in smaller calls."
                .into()),
        };
        call.result = attempt.unwrap_or_else(Observation::failure);
        let repeated = self.repeats.note(call, &shown);
        let Observation { text, failed, .. } = &mut call.result;
        *text = workshop.spill.shorten_result(text, self.result_bytes);
        if text.trim().is_empty() {
            "(no output)".clone_into(text);
        }
        text.push_str(repeated.as_ref().map_or("", |notice| notice));
        progress.record(|transcript| transcript.result(&call.id, text.clone(), *failed));
        workshop.spill.shorten_arguments(call);
        repeated.map(drop)
    }

    async fn dispatch(&mut self, name: &str, arguments: Value, workshop: &mut Workshop<'_>) -> Attempt {
        if !self.specs.iter().any(|spec| spec.name == name) {
            let names: Vec<_> = self.specs.iter().map(|spec| spec.name.as_str()).collect();
            return Err(format!("There is no tool `{name}`. The tools are: [{}]", names.join(", ")));
        }
        if spill::holds_placeholder(&arguments) {
            return Err("An argument is the note that stands in for an earlier, long one. Give the \
                        text itself."
                .into());
        }
        match name {
            "shell" => shell::run(typed(arguments)?, workshop).await,
            "search" => shell::search(typed(arguments)?, workshop).await,
            "read" => files::read(typed(arguments)?, workshop, self.result_bytes).await,
            "write" => files::write(typed(arguments)?, workshop).await,
            "edit" => files::edit(typed(arguments)?, workshop).await,
            _ => match self.servers.iter().find(|server| server.offers(name)) {
                Some(server) => server.call(name, arguments).await,
                None => Err(format!("No server offers `{name}`.")),
            },
        }
    }
}

fn typed<T: DeserializeOwned>(arguments: Value) -> Result<T, String> {
    serde_json::from_value(arguments).map_err(|error| format!("The arguments are wrong: {error}"))
}
