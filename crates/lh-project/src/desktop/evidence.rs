//! The auditor's server for what only the harness can give: its own capture, and the app under test.

use std::io;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use lh_audit::{AppServer, NotServing};
use lh_core::agent::Access;
use lh_core::desk::{Outfit, Picture};
use lh_core::ledger::App;
use lh_core::text::list;
use lh_core::{RequirementId, Secrets, async_trait};
use lh_sandbox::Sandbox;
use serde_json::{Value, json};
use tokio::io::AsyncBufReadExt;
use tokio::sync::Mutex;

use super::relay::{Reader, Service, Writer, send};
use super::served::Served;

const PROTOCOL: &str = "2025-06-18";
const STEP_SCREENSHOT: &str = "step_screenshot";
const START_APP: &str = "start_app";
/// Some agents give up on a tool after a minute.
const PATIENCE: Duration = Duration::from_secs(45);

pub(super) struct Evidence {
    sandbox: Sandbox,
    secrets: Secrets,
    access: Access,
    capture: Option<Picture>,
    apps: Vec<(RequirementId, App)>,
    /// One at a time, since two may want the same port.
    started: Mutex<Option<(App, AppServer)>>,
    served: Served,
}

impl Evidence {
    pub(super) fn new(sandbox: &Sandbox, secrets: &Secrets, outfit: Outfit<'_>) -> Self {
        Self {
            sandbox: sandbox.clone(),
            secrets: secrets.clone(),
            access: outfit.episode.access.clone(),
            capture: outfit.capture,
            apps: outfit.apps.to_vec(),
            started: Mutex::default(),
            served: Served::default(),
        }
    }

    /// Follows the app that has been started, and was listening.
    pub(super) fn served(&self) -> Served {
        self.served.clone()
    }

    fn ids(&self) -> impl Iterator<Item = &RequirementId> {
        self.apps.iter().map(|(id, _)| id)
    }

    fn tools(&self) -> Vec<Value> {
        let capture = self.capture.iter().map(|_| {
            json!({
                "name": STEP_SCREENSHOT,
                "description": "The screen as the harness captured it when the executor finished.",
                "inputSchema": {"type": "object", "properties": {}},
            })
        });
        let app = self.apps.first().map(|_| {
            json!({
                "name": START_APP,
                "description": "Starts a requirement's web app from the work under audit, in place of any other, \
                                and gives its address. Nothing that the app writes in the workspace lasts.",
                "inputSchema": {
                    "type": "object",
                    "properties": {"requirement": {"type": "string", "enum": Vec::from_iter(self.ids())}},
                    "required": ["requirement"],
                },
            })
        });
        capture.chain(app).collect()
    }

    async fn call(&self, params: &Value) -> Result<Value, String> {
        match (params["name"].as_str(), &self.capture) {
            (Some(STEP_SCREENSHOT), Some(picture)) => {
                let (data, media_type) = (BASE64.encode(picture.bytes()), picture.format().media_type());
                Ok(json!({"type": "image", "data": data, "mimeType": media_type}))
            }
            (Some(START_APP), _) => {
                let named = params["arguments"]["requirement"].as_str().unwrap_or_default();
                let app = self.apps.iter().find(|(id, _)| id.as_str().eq_ignore_ascii_case(named));
                let (id, app) = app.ok_or_else(|| format!("`requirement` must be one of: {}", list(self.ids())))?;
                match self.serve(app).await {
                    Ok(address) => Ok(text(&format!("The app of {id} is at {address}"))),
                    Err(NotServing::Starting(why)) => Err(format!("Call again to wait longer, since {why}")),
                    Err(NotServing::Failed(why)) => Err(format!("The app of {id} is not running: {why}")),
                    Err(other) => Err(format!("{other:?}")),
                }
            }
            _ => Err(format!("there is no tool {}", params["name"])),
        }
    }

    async fn serve(&self, app: &App) -> Result<String, NotServing> {
        let mut started = self.started.lock().await;
        self.served.set(None);
        if let Some((_, other)) = started.take_if(|(running, _)| running != app) {
            other.stop().await;
        }
        let (_, server) = match &mut *started {
            Some(running) => running,
            none => none.insert((app.clone(), AppServer::start(&self.sandbox, app, self.access.clone()).await?)),
        };
        let address = server.address(PATIENCE).await;
        if let Some((_, failed)) = started.take_if(|_| matches!(address, Err(NotServing::Failed(_)))) {
            failed.stop().await;
        }
        self.served.set(address.as_deref().ok());
        address
    }

    async fn answer(&self, request: &Value) -> Option<Value> {
        let (id, method) = request.get("id").zip(request["method"].as_str())?;
        let result = match method {
            "initialize" => json!({
                "protocolVersion": request["params"]["protocolVersion"].as_str().map_or(PROTOCOL, |v| v.min(PROTOCOL)),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "lh-harness-evidence", "version": env!("CARGO_PKG_VERSION")},
            }),
            "ping" => json!({}),
            "tools/list" => json!({"tools": self.tools()}),
            "tools/call" => match self.call(&request["params"]).await {
                Ok(content) => json!({"content": [content]}),
                Err(why) => json!({"content": [text(&self.secrets.mask(&why))], "isError": true}),
            },
            _ => {
                return Some(
                    json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "no such method"}}),
                );
            }
        };
        Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
    }
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[async_trait]
impl Service for Evidence {
    async fn session(&self, input: Reader, mut output: Writer) -> io::Result<()> {
        let mut lines = input.split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            if let Some(answer) = self.answer(&serde_json::from_slice(&line).unwrap_or_default()).await {
                send(&mut output, &answer).await?;
            }
        }
        Ok(())
    }

    async fn end(&self) {
        if let Some((_, server)) = self.started.lock().await.take() {
            server.stop().await;
        }
    }
}
