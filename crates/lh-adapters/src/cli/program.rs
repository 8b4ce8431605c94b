//! Finding a CLI, its state and its login.

use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use lh_sandbox::Sandbox;

use super::Cli;
use crate::mcp::native::Servers;
use crate::{Error, Options};

type Made<T> = Result<T, Error>;

/// What is known of a CLI before it is run.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Program {
    /// Its name on `PATH`.
    pub(crate) name: &'static str,
    /// The variable that names a binary off `PATH`.
    pub(crate) variable: &'static str,
    /// Its package on npm.
    pub(crate) package: &'static str,
    /// The version that the tests run.
    pub(crate) tested_version: &'static str,
    pub(crate) login_hint: &'static str,
    pub(super) reports_tools: bool,
    /// Whether it knows the prices of the models that these options lead to.
    pub(super) reports_cost: fn(&Options) -> bool,
    /// Reads an MCP config in its own format, if it has one.
    pub(super) read_servers: Option<fn(&Utf8Path) -> Made<Servers>>,
    /// Looks at its settings and variables, and refuses those that it cannot honour.
    pub(super) open: fn(&Options, &Sandbox) -> Made<Box<dyn Cli>>,
}

impl Program {
    pub(crate) fn locate(&self, options: &Options, sandbox: &Sandbox) -> Result<PathBuf, Error> {
        locate(self.name, self.variable, &format!("with `npm install -g {}`", self.package), options, sandbox)
    }

    /// The servers of the options' MCP config.
    pub(super) fn native_servers(&self, options: &Options) -> Result<Servers, Error> {
        self.read_servers.zip(options.mcp_config.as_deref()).map_or(Ok(Servers::new()), |(read, path)| read(path))
    }
}

/// The binary to run. One that was named, and is missing, is never replaced by another.
pub(crate) fn locate(
    name: &str,
    variable: &str,
    install: &str,
    options: &Options,
    sandbox: &Sandbox,
) -> Result<PathBuf, Error> {
    match options.binary.as_deref().map(Utf8Path::as_str).or_else(|| sandbox.var(variable)) {
        Some(named) => sandbox.find_program(named).ok_or_else(|| {
            Error::new(
                format!("{named} is not an executable file"),
                format!("set {variable} to the path of `{name}`, or unset it to search PATH"),
            )
        }),
        None => sandbox.find_program(name).ok_or_else(|| {
            Error::new(format!("`{name}` is not on PATH"), format!("install it {install}, or set {variable}"))
        }),
    }
}

/// The folder that `variable` names, or else `in_home`. `None` if there is no home folder either.
pub(super) fn state_folder(sandbox: &Sandbox, variable: &str, in_home: &str) -> Option<Utf8PathBuf> {
    let named = sandbox.var(variable).map(|folder| sandbox.workdir().join(folder));
    named.or_else(|| Some(sandbox.home()?.join(in_home)))
}

/// Names the first of these variables that is set.
pub(super) fn login_by_variable(sandbox: &Sandbox, variables: &[&str]) -> Option<String> {
    let variable = variables.iter().find(|variable| sandbox.var(variable).is_some())?;
    Some(format!("the key in {variable}"))
}

/// Names a file of saved credentials, if it holds any.
pub(super) fn login_by_file(folder: Option<&Utf8Path>, name: &str) -> Option<String> {
    let file = folder?.join(name);
    (file.metadata().ok()?.len() > "{}\r\n".len() as u64).then(|| format!("the login in {file}"))
}

/// Where macOS keeps a CLI's login. A refresh ends the old token, so a CLI that cannot save the new one logs the
/// user out.
pub(super) fn keychains(sandbox: &Sandbox) -> Option<Utf8PathBuf> {
    sandbox.home().map(|home| home.join("Library/Keychains"))
}
