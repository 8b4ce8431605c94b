//! Checks against files in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

use super::{MemoryWorkspace, Shared};
use crate::Cancel;
use crate::check::{Probe, ProbeRequest, ProbeResult, Prober, Status};

type Script = Arc<dyn Fn(&MemoryWorkspace) -> ProbeResult + Send + Sync>;

/// Runs file probes, the commands `true`, `false` and `test -f PATH`, and commands that a test
/// defines. Anything else cannot start, and is unknown.
#[derive(Debug, Clone)]
pub struct MemoryProber {
    files: MemoryWorkspace,
    commands: Shared<BTreeMap<String, Script>>,
    requests: Shared<Vec<ProbeRequest>>,
    overlay: Shared<bool>,
}

impl MemoryProber {
    /// A prober that looks at `files`.
    pub fn new(files: MemoryWorkspace) -> Self {
        Self { files, commands: Shared::default(), requests: Shared::default(), overlay: Shared::default() }
    }

    /// Defines what a command finds.
    pub fn define(&self, command: &str, run: impl Fn(&MemoryWorkspace) -> ProbeResult + Send + Sync + 'static) {
        self.commands.lock().insert(command.into(), Arc::new(run));
    }

    /// From now on it claims an overlay, so the driver takes what changes during a check for the user's.
    pub fn use_overlay(&self) {
        *self.overlay.lock() = true;
    }

    /// Every request so far.
    pub fn requests(&self) -> Vec<ProbeRequest> {
        self.requests.lock().clone()
    }

    fn holds(&self, probe: &Probe) -> Option<bool> {
        match probe {
            Probe::Command { command } => match command.strip_prefix("test -f ") {
                Some(path) => Some(self.files.read(path).is_some()),
                None => command.parse().ok(),
            },
            Probe::File { path, absent, contains, sha256: None } => Some(match self.files.read(path) {
                Some(content) => !absent && contains.as_ref().is_none_or(|wanted| content.contains(wanted)),
                None => *absent,
            }),
            _ => None,
        }
    }
}

#[async_trait]
impl Prober for MemoryProber {
    async fn probe(&self, request: &ProbeRequest, _cancel: &Cancel) -> ProbeResult {
        self.requests.lock().push(request.clone());
        let defined = request.check.shell_command().and_then(|command| self.commands.lock().get(command).cloned());
        match (defined, self.holds(&request.check.probe)) {
            (Some(run), _) => run(&self.files),
            (None, Some(true)) => {
                let mut result = ProbeResult::new(Status::Pass, "exit 0");
                if let (Probe::File { path, absent: false, .. }, None) = (&request.check.probe, &request.check.service)
                {
                    result.depends_on = vec![path.as_str().into()];
                }
                result
            }
            (None, Some(false)) => {
                ProbeResult::new(Status::Fail, "exit 1").with_output(format!("failed: {}", request.check))
            }
            (None, None) => ProbeResult::new(Status::Unknown, "no such command is defined"),
        }
    }

    async fn syntax_fault(&self, command: &str) -> Option<String> {
        crate::shell::Script::parse(command).fault
    }

    fn overlay(&self) -> bool {
        *self.overlay.lock()
    }
}
