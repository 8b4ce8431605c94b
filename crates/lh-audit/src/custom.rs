//! Kinds of check that an embedding program adds.

use std::path::{Path, PathBuf};

use lh_core::async_trait;
use lh_core::check::{ProbeRequest, ProbeResult};
use lh_sandbox::{Launch, Sandbox};
use serde_json::Value;

use crate::files::Files;

/// A probe for checks of the form `{ kind = "custom", name = "…", args = … }`.
///
/// It runs in the harness's process and must only read. Its arguments may come from a model. The
/// check's service, time limit and cancellation are handled for it: its future is simply dropped.
///
/// ```
/// use lh_audit::{CustomProbe, ProbeContext, Probes};
/// use lh_core::async_trait;
/// use lh_core::check::{ProbeResult, Status};
///
/// struct NotEmpty;
///
/// #[async_trait]
/// impl CustomProbe for NotEmpty {
///     async fn probe(&self, args: &serde_json::Value, context: &ProbeContext) -> ProbeResult {
///         let file = args["path"].as_str().and_then(|path| context.resolve(path));
///         match file.and_then(|file| file.metadata().ok()).map(|about| about.len()) {
///             Some(size @ 1..) => ProbeResult::new(Status::Pass, format!("{size} bytes")),
///             _ => ProbeResult::new(Status::Fail, "missing or empty"),
///         }
///     }
/// }
///
/// fn probes(sandbox: lh_sandbox::Sandbox) -> Probes {
///     Probes::new(sandbox).with_custom("not_empty", NotEmpty)
/// }
/// ```
#[async_trait]
pub trait CustomProbe: Send + Sync {
    /// Looks, and says what it found.
    async fn probe(&self, args: &Value, context: &ProbeContext) -> ProbeResult;
}

/// What a [`CustomProbe`] may look at.
#[derive(Debug)]
pub struct ProbeContext {
    pub(crate) files: Files,
    pub(crate) request: ProbeRequest,
}

impl ProbeContext {
    /// The real file behind a path of the workspace, with what the check's service has written.
    /// It is `None` if nothing is there, or the path is hidden from checks.
    pub fn resolve(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        Some(self.files.find(path).ok()??.real)
    }

    /// The sandbox, for a probe that starts a program.
    pub fn sandbox(&self) -> &Sandbox {
        &self.files.sandbox
    }

    /// Gives a launch the rights of the check, and its service's view of the files.
    pub fn confine(&self, launch: Launch) -> Launch {
        match self.files.view.as_ref().filter(|_| self.request.check.service.is_some()) {
            Some(view) => launch.within(view),
            None => launch.access(self.request.access.clone()).offline(self.request.check.offline),
        }
    }
}
