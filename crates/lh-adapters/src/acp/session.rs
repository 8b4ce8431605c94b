//! The client's side of one ACP turn, with no I/O.
//!
//! | Awaited answer | Next request |
//! |---|---|
//! | `initialize` | `session/resume` or `session/load` for a repair, else `session/new` |
//! | `session/resume`, `session/load` | on an error `session/new`, else as after it |
//! | `session/new` | the model, then the effort, then `session/prompt`; if Cursor wants a login, `authenticate` |
//! | `authenticate` | `session/new` again |
//! | `session/prompt` | none: the input is closed |

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    self as acp, AGENT_METHOD_NAMES as AGENT, CLIENT_METHOD_NAMES as CLIENT, JsonRpcMessage, PermissionOptionKind,
    RequestPermissionOutcome, StopReason,
};
use lh_core::agent::{Conversation, Episode, FaultKind, Role};
use lh_core::text::one_line;
use lh_sandbox::{Process, Sandbox};
use serde::Serialize;
use serde_json::{Value, json};

use super::known::Dialect;
use super::lobby::Lobby;
use super::messages::{choices, mcp_server, part, plain, symptom_of};
use super::opencode_log::Log;
use super::updates::{self, Updates};
use crate::fault::Symptom;
use crate::outbox::Outbox;
use crate::stream::{Decoder, Field, Seen, Transcript, Verdict};
use crate::{McpServer, McpTransport};

const PROTOCOL: ProtocolVersion = ProtocolVersion::V1;

/// The answer that is awaited. It is also the id of its request, since no two are awaited at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Initialize = 1,
    Continue,
    Open,
    Model,
    Effort,
    Prompt,
    Authenticate,
    Done,
}

pub(super) struct Session<'a> {
    outbox: Outbox,
    episode: &'a Episode,
    sandbox: &'a Sandbox,
    dialect: Dialect,
    /// The model to choose, unless the command has named it.
    model: Option<&'a str>,
    servers: Vec<McpServer>,
    /// Where the session is held, if not in the workspace.
    lobby: Option<&'a Lobby>,
    /// The method to `authenticate` by, once, should a session be refused.
    saved_login: Option<&'static str>,
    stage: Stage,
    /// Whether the turn has started.
    prompted: bool,
    cancelled: bool,
    id: String,
    /// The latest answer that listed the session's settings.
    settings: Value,
    updates: Updates,
    log: Option<Log>,
}

impl<'a> Session<'a> {
    pub(super) fn new(
        episode: &'a Episode,
        sandbox: &'a Sandbox,
        dialect: Dialect,
        model: Option<&'a str>,
        servers: Vec<McpServer>,
        lobby: Option<&'a Lobby>,
    ) -> Self {
        Self {
            outbox: Outbox::default(),
            episode,
            sandbox,
            dialect,
            model,
            servers,
            lobby,
            saved_login: (dialect == Dialect::Cursor).then_some("cursor_login"),
            stage: Stage::Initialize,
            prompted: false,
            cancelled: false,
            id: String::new(),
            settings: Value::Null,
            updates: Updates::new(dialect, episode.max_cost_usd),
            log: (dialect == Dialect::OpenCode).then(Log::default),
        }
    }

    fn send(&mut self, message: impl Serialize) {
        self.outbox.send(JsonRpcMessage::wrap(message));
    }

    fn ask(&mut self, stage: Stage, method: &str, params: impl Serialize) {
        self.stage = stage;
        self.send(acp::Request { id: (stage as i64).into(), method: method.into(), params: Some(params) });
    }

    fn answered(&mut self, result: Result<&Value, &Value>, transcript: &mut Transcript) -> Result<(), Symptom> {
        match (self.stage, result) {
            (Stage::Initialize, Ok(answer)) => return self.initialized(answer),
            (Stage::Continue, Err(_)) | (Stage::Authenticate, Ok(_)) => self.open(),
            (Stage::Open, Err(error)) => {
                let symptom = symptom_of(error);
                let method = self.saved_login.take().filter(|_| symptom.classify() == Some(FaultKind::Login));
                self.ask(Stage::Authenticate, AGENT.authenticate, json!({"methodId": method.ok_or(symptom)?}));
            }
            (Stage::Continue | Stage::Open, Ok(answer)) => {
                match &self.episode.conversation {
                    Conversation::Continue { id, used, .. } if self.stage == Stage::Continue => {
                        self.id.clone_from(id);
                        self.updates.already_charged(used.cost_usd);
                    }
                    _ => answer["sessionId"].text().clone_into(&mut self.id),
                }
                transcript.conversation = Some(self.id.clone());
                self.settings = answer.clone();
                return self.choose_model();
            }
            (Stage::Model, Ok(answer)) => {
                if answer["configOptions"].is_array() {
                    self.settings = answer.clone();
                }
                self.choose_effort();
            }
            (Stage::Model, Err(error)) => {
                let offered = self.setting("model").map(choices).unwrap_or_default().join(", ");
                let mut symptom = symptom_of(error);
                symptom.kind = symptom.classify().or(Some(FaultKind::UnknownModel));
                symptom.message += &format!("; the agent offers: {}", one_line(&offered, 600));
                return Err(symptom);
            }
            (Stage::Effort, Ok(_)) => self.prompt(),
            (Stage::Prompt, Ok(answer)) => {
                self.updates.charge_turn(&answer["usage"], transcript);
                if let Some(error) = self.updates.take_error() {
                    return Err(Symptom::text(error));
                }
                let reason = &answer["stopReason"];
                match part(reason) {
                    Some(StopReason::EndTurn) => self.end(Verdict::Success, transcript),
                    Some(StopReason::Refusal) => return Err(Symptom::refusal("", "")),
                    // It says so only of a request that it finds too large to send.
                    Some(StopReason::MaxTokens) if self.dialect == Dialect::Gemini => {
                        let message = "the conversation does not fit the model's context";
                        return Err(Symptom { kind: Some(FaultKind::ContextFull), ..plain(message.into()) });
                    }
                    _ => return Err(plain(format!("the agent stopped its turn: {}", reason.text()))),
                }
            }
            (Stage::Done, _) => {}
            (_, Err(error)) => return Err(symptom_of(error)),
        }
        Ok(())
    }

    fn initialized(&mut self, answer: &Value) -> Result<(), Symptom> {
        let version = &answer["protocolVersion"];
        let can: acp::AgentCapabilities = part(&answer["agentCapabilities"]).unwrap_or_default();
        if part(version) != Some(PROTOCOL) {
            return Err(plain(format!("the agent speaks ACP {version}, and only {PROTOCOL} is known")));
        }
        if !can.mcp_capabilities.http
            && let Some(server) = self.servers.iter().find(|s| matches!(s.transport, McpTransport::Http { .. }))
        {
            let name = &server.name;
            return Err(plain(format!("the agent cannot reach the MCP server `{name}` over HTTP")));
        }
        let (cwd, servers) = (self.workdir(), self.servers());
        match &self.episode.conversation {
            Conversation::Continue { id, .. } if can.session_capabilities.resume.is_some() => {
                let resume = acp::ResumeSessionRequest::new(id.clone(), cwd).mcp_servers(servers);
                self.ask(Stage::Continue, AGENT.session_resume, resume);
            }
            Conversation::Continue { id, .. } if can.load_session => {
                let load = acp::LoadSessionRequest::new(id.clone(), cwd).mcp_servers(servers);
                self.ask(Stage::Continue, AGENT.session_load, load);
            }
            _ => self.open(),
        }
        Ok(())
    }

    fn open(&mut self) {
        let new = acp::NewSessionRequest::new(self.workdir()).mcp_servers(self.servers());
        self.ask(Stage::Open, AGENT.session_new, new);
    }

    fn workdir(&self) -> String {
        let folder = self.lobby.map_or(self.sandbox.workdir(), Lobby::path);
        self.sandbox.paths_for(&self.episode.access, folder.as_str()).into_owned()
    }

    fn servers(&self) -> Vec<acp::McpServer> {
        self.servers.iter().map(|server| mcp_server(server, &self.episode.access, self.sandbox)).collect()
    }

    fn choose_model(&mut self) -> Result<(), Symptom> {
        let wanted = self.model;
        match wanted {
            None => self.choose_effort(),
            Some(model) if self.set(Stage::Model, "model", model) => {}
            // Agents that predate config options list their models apart.
            Some(model) if self.settings["models"].is_object() => {
                let params = json!({"sessionId": self.id, "modelId": model});
                self.ask(Stage::Model, "session/set_model", params);
            }
            Some(_) => {
                let message = "the agent offers no choice of model: name it in --agent-command, not --model";
                return Err(plain(message.into()));
            }
        }
        Ok(())
    }

    /// A model that does not reason has no such setting.
    fn choose_effort(&mut self) {
        let effort = self.episode.effort.as_ref();
        if !effort.is_some_and(|effort| self.set(Stage::Effort, "thought_level", effort)) {
            self.prompt();
        }
    }

    /// Sets the setting of this category, and tells whether there is one.
    fn set(&mut self, stage: Stage, category: &str, wanted: &str) -> bool {
        let Some(setting) = self.setting(category) else { return false };
        // A model may be named without its provider, where only one offers it.
        let suffix = format!("/{wanted}");
        let mut matches = choices(setting);
        matches.retain(|value| *value == wanted || value.ends_with(&suffix));
        let value = if let [only] = matches[..] { only } else { wanted };
        let params = acp::SetSessionConfigOptionRequest::new(self.id.clone(), setting["id"].text().to_owned(), value);
        self.ask(stage, AGENT.session_set_config_option, params);
        true
    }

    fn setting(&self, category: &str) -> Option<&Value> {
        self.settings["configOptions"].items().iter().find(|setting| setting["category"] == category)
    }

    fn prompt(&mut self) {
        self.prompted = true;
        let text = self.lobby.map(Lobby::directions).unwrap_or_default()
            + &self.sandbox.paths_for(&self.episode.access, &self.episode.prompt);
        let prompt = acp::PromptRequest::new(self.id.clone(), vec![text.into()]);
        self.ask(Stage::Prompt, AGENT.session_prompt, prompt);
    }

    fn end(&mut self, verdict: Verdict, transcript: &mut Transcript) {
        self.updates.flush(transcript);
        transcript.verdict = Some(verdict);
        self.stage = Stage::Done;
        self.hang_up_when_told_all(transcript);
    }

    /// OpenCode may state its cost just after its answer, and exits once its input is closed.
    fn hang_up_when_told_all(&mut self, transcript: &Transcript) {
        let owes_cost =
            self.log.is_some() && transcript.verdict == Some(Verdict::Success) && transcript.usage().cost_usd.is_none();
        if self.stage == Stage::Done && !owes_cost {
            self.outbox.close();
        }
    }

    /// Allows what the agent asks, since the sandbox is what enforces a role. The lasting kinds come
    /// second, since an agent may save those in the user's settings.
    fn permission(&self, offered: &Value) -> acp::RequestPermissionResponse {
        let kinds = match self.episode.role {
            _ if self.cancelled => &[][..],
            Role::FinalResponse => &[PermissionOptionKind::RejectOnce, PermissionOptionKind::RejectAlways],
            _ => &[PermissionOptionKind::AllowOnce, PermissionOptionKind::AllowAlways],
        };
        let chosen = kinds.iter().find_map(|&kind| offered.items().iter().find(|o| part(&o["kind"]) == Some(kind)));
        let chosen = chosen.map(|option| acp::SelectedPermissionOutcome::new(option["optionId"].text().to_owned()));
        let outcome = chosen.map_or(RequestPermissionOutcome::Cancelled, RequestPermissionOutcome::Selected);
        acp::RequestPermissionResponse::new(outcome)
    }
}

impl Decoder for Session<'_> {
    fn attach(&mut self, process: &mut Process) {
        self.outbox = Outbox::to(process.take_stdin());
        // With no files or terminal on offer, the agent uses its own, inside the sandbox.
        let client = acp::Implementation::new("lh-harness", env!("CARGO_PKG_VERSION"));
        self.ask(Stage::Initialize, AGENT.initialize, acp::InitializeRequest::new(PROTOCOL).client_info(client));
    }

    fn reports_when_interrupted(&self) -> bool {
        true
    }

    /// Asks for the turn's end, whose answer holds what was used. Before a turn, it hangs up.
    fn interrupt(&mut self, _process: &Process) {
        self.cancelled = true;
        if self.prompted {
            let params = Some(acp::CancelNotification::new(self.id.clone()));
            self.send(acp::Notification { method: AGENT.session_cancel.into(), params });
        } else {
            self.outbox.close();
        }
    }

    fn event(&mut self, event: &Value, transcript: &mut Transcript) -> Seen {
        let params = &event["params"];
        match (event["method"].as_str(), part::<Option<acp::RequestId>>(&event["id"]).flatten()) {
            (None, Some(id)) if id == (self.stage as i64).into() => {
                let error = Some(&event["error"]).filter(|error| !error.is_null());
                if let Err(symptom) = self.answered(error.map_or(Ok(&event["result"]), Err), transcript) {
                    self.end(Verdict::Failure(symptom), transcript);
                }
                Seen::Known
            }
            // Before the prompt, updates are only an earlier turn played back.
            (Some(method), None) if method == CLIENT.session_update => match self.stage {
                Stage::Prompt | Stage::Done => {
                    let update = &params["update"];
                    if let Some(log) = self.log.as_mut().filter(|_| updates::has_ended(part(&update["status"]))) {
                        log.saw_a_tool(transcript);
                    }
                    let seen = self.updates.read(update, transcript);
                    self.hang_up_when_told_all(transcript);
                    seen
                }
                _ => Seen::Fragment,
            },
            (Some(method), Some(id)) if method == CLIENT.session_request_permission => {
                self.updates.tool(&params["toolCall"], true, transcript);
                self.send(acp::Response::<_>::new(id, Ok(self.permission(&params["options"]))));
                Seen::Known
            }
            (Some("qwen/notify/session/retry-status"), None) if self.stage == Stage::Prompt => {
                if params["active"] == true {
                    updates::retry(params["attempt"] == 1, params["errorMessage"].text(), transcript);
                }
                Seen::Known
            }
            (Some(method), id) => {
                if let Some(id) = id {
                    self.send(acp::Response::<()>::new(id, Err(acp::Error::method_not_found())));
                }
                let is_chatter = self.dialect == Dialect::Qwen && !method.starts_with("session/");
                if is_chatter { Seen::Fragment } else { Seen::Unknown }
            }
            _ => Seen::Unknown,
        }
    }

    fn error_line(&mut self, line: &str, transcript: &mut Transcript) -> bool {
        self.log.as_mut().is_none_or(|log| log.line(line, transcript))
    }

    fn poll(&mut self, transcript: &mut Transcript) {
        self.updates.poll(transcript);
    }

    fn exited(&mut self, transcript: &mut Transcript) {
        self.updates.flush(transcript);
    }
}
