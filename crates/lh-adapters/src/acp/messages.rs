//! Parts of ACP's messages, to and from this crate's types.

use agent_client_protocol_schema::v1::{
    self as acp, EnvVariable, ErrorCode, HttpHeader, McpServerHttp, McpServerStdio,
};
use lh_core::agent::{Access, FaultKind};
use lh_sandbox::Sandbox;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::fault::Symptom;
use crate::stream::Field;
use crate::{McpServer, McpTransport};

/// A part of a message as the protocol's type. Agents leave out fields that the protocol requires,
/// so only the parts that are needed are read, and never a whole message.
pub(super) fn part<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).ok()
}

/// The values of a setting, which may be in groups.
pub(super) fn choices(setting: &Value) -> Vec<&str> {
    let entries = setting["options"].items().iter();
    let entries = entries.flat_map(|entry| entry["options"].items().iter().chain([entry]));
    entries.filter_map(|entry| entry["value"].as_str()).collect()
}

pub(super) fn mcp_server(server: &McpServer, access: &Access, sandbox: &Sandbox) -> acp::McpServer {
    match &server.transport {
        McpTransport::Stdio { command, args, env } => {
            // The protocol wants an absolute path.
            let command = sandbox.find_program(command).unwrap_or_else(|| command.into());
            let told = |text: &String| sandbox.paths_for(access, text).into_owned();
            let env = env.iter().map(|(name, value)| EnvVariable::new(name, told(value))).collect();
            acp::McpServer::Stdio(
                McpServerStdio::new(&server.name, command).args(args.iter().map(told).collect()).env(env),
            )
        }
        McpTransport::Http { url, headers } => {
            let headers = headers.iter().map(|(name, value)| HttpHeader::new(name, value)).collect();
            acp::McpServer::Http(McpServerHttp::new(&server.name, url).headers(headers))
        }
    }
}

/// A failure in this client's own words.
pub(super) fn plain(message: String) -> Symptom {
    Symptom { message, ..Symptom::default() }
}

/// The protocol has a code only for a missing login. The rest is in each agent's own words.
pub(super) fn symptom_of(error: &Value) -> Symptom {
    let data = &error["data"];
    let words = [&error["message"], data, &data["details"], &data["message"]];
    let words: Vec<_> = words.into_iter().filter_map(Value::as_str).collect();
    let mut symptom = Symptom::text(words.join(": ")).with_body(data);
    symptom.status = symptom.status.or(error["code"].status());
    symptom.kind = match data["errorName"].text() {
        "ContextOverflowError" => Some(FaultKind::ContextFull),
        "ProviderAuthError" => Some(FaultKind::Login),
        _ if part(&error["code"]) == Some(ErrorCode::AuthRequired) => symptom.classify().or(Some(FaultKind::Login)),
        _ => None,
    };
    symptom
}
