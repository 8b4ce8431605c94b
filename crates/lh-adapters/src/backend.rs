//! The backends by name, and the way from a name to an [`Agent`].

use std::str::FromStr;
use std::sync::Arc;

use lh_core::agent::Agent;
use lh_sandbox::Sandbox;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::acp::{AcpDriver, preset};
use crate::api::ApiDriver;
use crate::cli::{claude_code, codex, deepseek_harness, opencode, pi};
use crate::command::CommandDriver;
use crate::{Diagnosis, Error, Header, Options, header};

/// A built-in backend. Its name is read in any case, with `-` or `_`.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    SerializeDisplay,
    DeserializeFromStr,
    strum::Display,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Backend {
    /// Anthropic's `claude`.
    ClaudeCode,
    /// OpenAI's `codex`.
    Codex,
    /// `opencode`.
    #[strum(serialize = "opencode")]
    OpenCode,
    /// DeepSeek's `dsh`.
    DeepseekHarness,
    /// `pi`.
    Pi,
    /// Any agent that speaks the Agent Client Protocol.
    Acp,
    /// The built-in agent, which needs only a key or a local model server.
    Api,
    /// Any program that reads a prompt and prints a reply.
    Command,
    /// Google's `gemini`, over ACP.
    Gemini,
    /// Qwen Code's `qwen`, over ACP.
    Qwen,
    /// GitHub's `copilot`, over ACP.
    Copilot,
    /// Cursor's `cursor-agent`, over ACP.
    Cursor,
}

/// What each backend provides behind its name.
pub(crate) trait Driver: Sync {
    /// Whether it can be chosen with no options: it is installed, or has a key.
    fn is_available(&self, _sandbox: &Sandbox) -> bool {
        false
    }

    fn program_variable(&self) -> Option<&'static str> {
        None
    }

    fn agent(&self, options: Options, sandbox: Sandbox) -> Result<Arc<dyn Agent>, Error>;

    /// Notes what can be seen without running anything.
    fn inspect(&self, options: &Options, sandbox: &Sandbox, diagnosis: &mut Diagnosis) -> Result<(), Error>;

    /// Secrets in the files that the options name.
    fn secrets(&self, _options: &Options) -> Vec<String> {
        Vec::new()
    }
}

impl Backend {
    /// Every backend, in the order in which [`Backend::detect`] tries them.
    pub const ALL: &[Self] = &[
        Self::ClaudeCode,
        Self::Codex,
        Self::OpenCode,
        Self::DeepseekHarness,
        Self::Pi,
        Self::Api,
        Self::Gemini,
        Self::Qwen,
        Self::Copilot,
        Self::Cursor,
        Self::Acp,
        Self::Command,
    ];

    /// Its name in flags and config files.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// The variable that names its program off `PATH`, if it has a program of its own.
    pub fn program_variable(self) -> Option<&'static str> {
        self.driver().program_variable()
    }

    fn driver(self) -> &'static dyn Driver {
        match self {
            Self::ClaudeCode => &claude_code::PROGRAM,
            Self::Codex => &codex::PROGRAM,
            Self::OpenCode => &opencode::PROGRAM,
            Self::DeepseekHarness => &deepseek_harness::PROGRAM,
            Self::Pi => &pi::PROGRAM,
            Self::Acp => &AcpDriver,
            Self::Api => &ApiDriver,
            Self::Command => &CommandDriver,
            Self::Gemini => &&preset::GEMINI,
            Self::Qwen => &&preset::QWEN,
            Self::Copilot => &&preset::COPILOT,
            Self::Cursor => &&preset::CURSOR,
        }
    }

    /// The first backend that is installed or has a key in the sandbox's environment. It runs nothing.
    pub fn detect(sandbox: &Sandbox) -> Result<Self, Error> {
        Self::ALL.iter().copied().find(|backend| backend.is_available(sandbox)).ok_or_else(|| {
            Error::new(
                "no agent is installed, and no key is set",
                "install one, such as with `npm install -g @anthropic-ai/claude-code`, or name one \
                 with --agent; `lh-harness demo` needs none",
            )
        })
    }

    /// Whether it is installed or has a key, and so needs no options. It runs nothing.
    pub fn is_available(self, sandbox: &Sandbox) -> bool {
        self.driver().is_available(sandbox)
    }

    /// An agent that runs its episodes in `sandbox`. One can serve every role.
    ///
    /// The MCP config is read now, once, so that no executor can change it for an auditor. The
    /// program is looked for at each episode; [`Backend::check`] finds a missing one early.
    pub fn agent(self, options: &Options, sandbox: &Sandbox) -> Result<Arc<dyn Agent>, Error> {
        self.driver().agent(options.clone().resolve(sandbox)?, sandbox.clone())
    }

    /// Every secret that an agent with these options could print, for [`lh_core::Secrets`]: those
    /// in the options, in its MCP config, and in variables that are named like a key or a token.
    pub fn secrets(self, options: &Options, sandbox: &Sandbox) -> Vec<String> {
        let variables = sandbox.env().keys().filter_map(|name| name.to_str());
        let inherited = variables.filter_map(|name| Some(lh_core::Secrets::in_variable(name, sandbox.var(name)?)));
        let resolved = options.clone().resolve(sandbox);
        let in_files = resolved.map(|options| self.driver().secrets(&options));
        let headers = header::for_anthropic(&|name| sandbox.var(name).map(str::to_owned)).unwrap_or_default();
        options
            .secrets()
            .chain(inherited.flatten())
            .chain(headers.iter().flat_map(Header::secrets))
            .chain(in_files.unwrap_or_default())
            .collect()
    }

    /// Looks for what would stop a run, without running or changing anything.
    pub fn check(self, options: &Options, sandbox: &Sandbox) -> Diagnosis {
        let mut diagnosis = Diagnosis::new(self);
        let inspected = options
            .clone()
            .resolve(sandbox)
            .and_then(|options| self.driver().inspect(&options, sandbox, &mut diagnosis));
        if let Err(error) = inspected {
            diagnosis.fail(error);
        }
        if !options.headers.is_empty() && !matches!(self, Self::Api | Self::ClaudeCode) {
            diagnosis.warn("it cannot be given extra headers, so it sends none", "put them in its own settings");
        }
        diagnosis
    }

    /// Like [`Backend::check`], but it also runs a CLI for its version, for at most 20 seconds.
    pub async fn diagnose(self, options: &Options, sandbox: &Sandbox) -> Diagnosis {
        let mut diagnosis = self.check(options, sandbox);
        diagnosis.ask_version(sandbox).await;
        diagnosis
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let letters = |name: &str| name.replace(['-', '_', ' '], "").to_ascii_lowercase();
        let wanted = match letters(name.trim()).as_str() {
            "claude" => "claudecode".to_owned(),
            "dsh" => "deepseekharness".to_owned(),
            "geminicli" => "gemini".to_owned(),
            "qwencode" => "qwen".to_owned(),
            "cursoragent" => "cursor".to_owned(),
            other => other.to_owned(),
        };
        Self::ALL.iter().copied().find(|known| letters(known.as_str()) == wanted).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|known| known.as_str()).collect();
            Error::new(format!("there is no agent {name:?}"), format!("the agents are {}", names.join(", ")))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_however_they_are_typed() {
        for name in ["claude_code", "Claude-Code", " CLAUDECODE\r", "claude"] {
            assert_eq!(name.parse::<Backend>().unwrap(), Backend::ClaudeCode);
        }
        for backend in Backend::ALL {
            let stored = serde_json::to_value(backend).unwrap();
            assert_eq!(stored, backend.as_str());
            assert_eq!(serde_json::from_value::<Backend>(stored).unwrap(), *backend);
        }
        let error = "codx".parse::<Backend>().unwrap_err();
        assert!(error.hint().unwrap().contains("claude_code, codex"));
    }
}
