//! Whether a backend is ready, found without spending or changing anything.

use std::path::PathBuf;
use std::time::Duration;

use lh_core::agent::Access;
use lh_core::text::{HeadAndTail, one_line, printable};
use lh_sandbox::{Launch, Sandbox};
use serde::{Serialize, Serializer};

use crate::{Backend, Error, environment};

const VERSION_LIMIT: Duration = Duration::from_secs(20);

/// What was found out about one backend. It holds no secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The backend.
    pub backend: Backend,
    /// The program that would run.
    #[serde(serialize_with = "lossy")]
    pub program: Option<PathBuf>,
    /// The version that the program states. Only [`Backend::diagnose`] asks it.
    pub version: Option<String>,
    /// The version that this crate's tests run.
    pub tested_version: Option<&'static str>,
    /// How it will authenticate, such as `the key in ANTHROPIC_API_KEY`, where that can be seen.
    pub login: Option<String>,
    /// What is wrong or doubtful.
    pub findings: Vec<Finding>,
}

/// One thing that is wrong or doubtful.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Whether it stops a run.
    pub severity: Severity,
    /// What it is.
    pub message: String,
    /// What the user can do about it.
    pub hint: Option<String>,
}

/// How much a [`Finding`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// A run may work all the same.
    Warning,
    /// No episode can run.
    Error,
}

impl Diagnosis {
    /// Whether nothing was found that stops a run.
    pub fn is_ready(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity < Severity::Error)
    }

    pub(crate) fn new(backend: Backend) -> Self {
        let findings = Vec::new();
        Self { backend, program: None, version: None, tested_version: None, login: None, findings }
    }

    pub(crate) fn fail(&mut self, error: Error) {
        let (message, hint) = (error.to_string(), error.hint().map(str::to_owned));
        self.findings.push(Finding { severity: Severity::Error, message, hint });
    }

    pub(crate) fn warn(&mut self, message: impl Into<String>, hint: impl Into<String>) {
        let (message, hint) = (message.into(), Some(hint.into()));
        self.findings.push(Finding { severity: Severity::Warning, message, hint });
    }

    /// Runs a known CLI for its version. A user's own program may do anything with `--version`.
    pub(crate) async fn ask_version(&mut self, sandbox: &Sandbox) {
        let (Some(program), Some(tested)) = (self.program.clone(), self.tested_version) else {
            return;
        };
        // For `--version` Copilot unpacks 200 MB, and asks whether there is a newer one.
        let option = if self.backend == Backend::Copilot { "--binary-version" } else { "--version" };
        match stated_version(program, option, sandbox).await {
            Err(error) => self.fail(error),
            Ok(version) => {
                if numbers(&version) < numbers(tested) {
                    self.warn(
                        format!("version {version} is older than the tested {tested}"),
                        "update it if it refuses an option",
                    );
                }
                self.version = Some(version);
            }
        }
    }
}

async fn stated_version(program: PathBuf, option: &str, sandbox: &Sandbox) -> Result<String, Error> {
    // Some CLIs make their state folders before they look at their arguments.
    let home = sandbox.temp_dir()?;
    let mut launch = Launch::new(&program).arg(option).access(Access::frozen()).aside().merge_stderr();
    for variable in ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"] {
        launch = launch.env(variable, home.path().join(variable));
    }
    for variable in ["CODEX_HOME", "DSH_HOME", "GEMINI_CLI_HOME", "QWEN_HOME"] {
        launch = launch.env(variable, home.path());
    }
    let mut process = sandbox.spawn(environment::without_markers(launch).writable(home.path()))?;

    let mut output = HeadAndTail::new(4096);
    let exit = tokio::time::timeout(VERSION_LIMIT, process.wait(|_, bytes| output.push(bytes))).await;
    // This kills whatever is left of it.
    drop(process);

    let output = printable(&output.text()).into_owned();
    let fault = match (exit, version_in(&output)) {
        (Ok(exit), Some(version)) if exit.success() => return Ok(version.to_owned()),
        (Ok(exit), None) if exit.success() => "stated no version".to_owned(),
        (Ok(exit), _) => format!("failed ({exit})"),
        (Err(_), _) => format!("gave no answer in {} seconds", VERSION_LIMIT.as_secs()),
    };
    let message = format!("`{} {option}` {fault}: {}", program.display(), one_line(&output, 600));
    let hint = "install it again; one that is written for Node needs a current Node on PATH";
    Err(Error::new(message.trim_end_matches([':', ' ']), hint))
}

/// The version on the last line that has one, since warnings come first.
fn version_in(output: &str) -> Option<&str> {
    let words = output.lines().rev().flat_map(str::split_whitespace);
    words.map(|word| word.trim_start_matches('v')).find(|word| numbers(word).len() == 3)
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).take(3).map_while(|part| part.parse().ok()).collect()
}

fn lossy<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_ref().map(|path| path.to_string_lossy()).serialize(serializer)
}
