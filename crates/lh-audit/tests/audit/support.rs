//! A scratch workspace with probes on it.

use std::time::Duration;

use camino::Utf8PathBuf;
use lh_audit::Probes;
use lh_core::Cancel;
use lh_core::check::{ProbeRequest, ProbeResult, Prober, Status};
use lh_sandbox::{Sandbox, Settings};
use serde_json::Value;

/// A time limit that only a hang reaches.
pub(crate) const AMPLE: Duration = Duration::from_secs(120);

pub(crate) struct Bench {
    /// Holds the workspace, and room beside it.
    pub(crate) top: Utf8PathBuf,
    pub(crate) settings: Settings,
    _folder: tempfile::TempDir,
}

impl Bench {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = Utf8PathBuf::try_from(folder.path().canonicalize().unwrap()).unwrap();
        let workdir = top.join("my app #1 项目");
        std::fs::create_dir(&workdir).unwrap();
        let path = std::env::var_os("PATH").unwrap();
        let mut settings = Settings::new(workdir, top.join("scratch"), [("PATH", path)]);
        settings.home = Some(top.clone());
        settings.grace = Duration::from_millis(200);
        Self { top, settings, _folder: folder }
    }

    pub(crate) fn path(&self, name: &str) -> Utf8PathBuf {
        self.settings.workdir.join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Runs a command on the real workspace.
    pub(crate) fn sh(&self, command: &str) {
        let mut shell = std::process::Command::new("/bin/sh");
        assert!(shell.args(["-c", command]).current_dir(&self.settings.workdir).status().unwrap().success());
    }

    pub(crate) fn sandbox(&self) -> Sandbox {
        Sandbox::new(self.settings.clone()).unwrap()
    }

    pub(crate) async fn probe(&self, check: impl Into<Value>) -> ProbeResult {
        self.probe_for(check, AMPLE).await
    }

    pub(crate) async fn probe_for(&self, check: impl Into<Value>, limit: Duration) -> ProbeResult {
        let result = Probes::new(self.sandbox()).probe(&request(check, limit), &Cancel::default()).await;
        assert_ne!(lh_core::narration::check_summary(&result.summary).zh(), result.summary, "it has no Chinese");
        result
    }

    /// The status and summary of a check, as one line.
    pub(crate) async fn verdict(&self, check: impl Into<Value>) -> String {
        verdict(&self.probe(check).await)
    }

    pub(crate) async fn status(&self, check: impl Into<Value>) -> Status {
        self.probe(check).await.status
    }
}

pub(crate) fn request(check: impl Into<Value>, limit: Duration) -> ProbeRequest {
    ProbeRequest::new(serde_json::from_value(check.into()).unwrap(), limit)
}

pub(crate) fn verdict(result: &ProbeResult) -> String {
    format!("{}: {}", result.status.as_str(), result.summary)
}

pub(crate) fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A port that nothing listens on. It lies below those that the system hands out, and each call
/// gives another, so no other test takes it meanwhile.
pub(crate) fn free_port() -> u16 {
    use std::sync::atomic::{AtomicU16, Ordering};
    static CALLS: AtomicU16 = AtomicU16::new(0);
    let first = 12_000 + (std::process::id() % 500) as u16 * 32;
    let next = || first + CALLS.fetch_add(1, Ordering::Relaxed);
    std::iter::repeat_with(next).find(|&port| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

/// `text` in each of the ways in which editors and shells save it.
pub(crate) fn encodings(text: &str) -> [Vec<u8>; 4] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let little = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    [text.into(), little(&marked), big(&marked), marked.into()]
}
