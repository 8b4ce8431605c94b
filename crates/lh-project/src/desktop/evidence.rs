//! The auditor's server for what only the harness can give: its own capture, and the app under test.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use lh_audit::{AppServer, NotServing};
use lh_computer::mcp::{self, Toolbox};
use lh_core::agent::Access;
use lh_core::desk::{Outfit, Picture};
use lh_core::ledger::App;
use lh_core::text::list;
use lh_core::{RequirementId, Secrets, async_trait};
use lh_sandbox::Sandbox;
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;

use super::relay::{Reader, Service, Writer};
use super::served::Served;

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
    /// Follows the app that has been started, and was listening.
    pub(super) served: Served,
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

    fn ids(&self) -> impl Iterator<Item = &RequirementId> {
        self.apps.iter().map(|(id, _)| id)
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
}

#[async_trait]
impl Toolbox for Evidence {
    const NAME: &str = "lh-harness-evidence";

    async fn tools(&self) -> Result<Vec<Value>, String> {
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
        Ok(capture.chain(app).collect())
    }

    async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Value, String> {
        let content = match (tool, &self.capture) {
            (STEP_SCREENSHOT, Some(picture)) => {
                let (data, media_type) = (BASE64.encode(picture.bytes()), picture.format().media_type());
                Ok(json!({"type": "image", "data": data, "mimeType": media_type}))
            }
            (START_APP, _) => {
                let named = arguments.get("requirement").and_then(Value::as_str).unwrap_or_default();
                let app = self.apps.iter().find(|(id, _)| id.as_str().eq_ignore_ascii_case(named));
                let (id, app) = app.ok_or_else(|| format!("`requirement` must be one of: {}", list(self.ids())))?;
                match self.serve(app).await {
                    Ok(address) => Ok(json!({"type": "text", "text": format!("The app of {id} is at {address}")})),
                    Err(NotServing::Starting(why)) => Err(format!("Call again to wait longer, since {why}")),
                    Err(NotServing::Failed(why)) => Err(format!("The app of {id} is not running: {why}")),
                    Err(other) => Err(format!("{other:?}")),
                }
            }
            _ => Err(format!("there is no tool {tool:?}")),
        };
        content.map(|content| json!({"content": [content]})).map_err(|why| self.secrets.mask(&why).into())
    }
}

#[async_trait]
impl Service for Evidence {
    async fn session(self: Arc<Self>, input: Reader, output: Writer) -> io::Result<()> {
        mcp::serve(self, input, output).await
    }

    async fn end(&self) {
        if let Some((_, server)) = self.started.lock().await.take() {
            server.stop().await;
        }
    }
}
