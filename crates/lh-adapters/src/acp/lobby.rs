//! A folder outside the project, for an agent that obeys whatever lies in the folder where it starts.
//!
//! The project is not given as an added folder, since Copilot loads the skills and agents of those. The agent
//! asks leave for each path instead, and gets it.

use camino::Utf8Path;
use lh_core::agent::Episode;
use lh_core::text::quoted;
use lh_sandbox::{Launch, Sandbox, TempDir};

use crate::api::posix;
use crate::{Error, McpServer, McpTransport, cli};

/// Names the shell of Copilot's commands.
const SHELL: &str = "COPILOT_BASH_PATH";

pub(super) struct Lobby {
    folder: TempDir,
    /// The working folder, as the episode sees it.
    project: String,
}

impl Lobby {
    pub(super) fn new(episode: &Episode, sandbox: &Sandbox) -> Result<Self, Error> {
        let folder = sandbox.temp_dir()?;
        // It also obeys a repository that lies around its folder. An empty file ends the search for one, and
        // has a stray `git status` fail rather than report no changes.
        let stop = folder.path().join(".git");
        cli::create(&stop, || std::fs::write(&stop, ""))?;
        Ok(Self { folder, project: sandbox.paths_for(&episode.access, sandbox.workdir().as_str()).into_owned() })
    }

    pub(super) fn path(&self) -> &Utf8Path {
        self.folder.path()
    }

    /// Starts `launch` here. Copilot's commands start in the project all the same, since a test runner that
    /// finds nothing to run may well succeed.
    pub(super) fn receive(&self, launch: Launch, sandbox: &Sandbox) -> Result<Launch, Error> {
        let launch = launch.writable(self.path()).current_dir(self.path());
        let mut shells = sandbox.var(SHELL).into_iter().chain(["/bin/bash", "bash"]);
        let Some(real) = shells.find_map(|name| sandbox.find_program(name)).filter(|_| cfg!(unix)) else {
            return Ok(launch);
        };
        let [project, real] = [&*self.project, &real.to_string_lossy()].map(quoted);
        // A login shell only tells it the user's variables, to which the project must add none.
        let script = format!("#!/bin/sh\n[ \"$1\" = -l ] || cd {project} || exit\nexec {real} \"$@\"\n");
        let shell = self.path().join(".shell/bash");
        cli::create(&shell, || {
            std::fs::write(&shell, script)?;
            #[cfg(unix)]
            std::fs::set_permissions(&shell, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
            Ok(())
        })?;
        Ok(launch.env(SHELL, shell))
    }

    /// What goes before the prompt.
    pub(super) fn directions(&self) -> String {
        format!(
            "The workspace is {}\nYour working folder is an empty one outside it. Relative paths below mean the \
             workspace's files, so `cd` there in every command, and give your other tools full paths.\n\n",
            self.project
        )
    }

    /// Has `server` start in the project all the same, which the protocol has no field for.
    pub(super) fn lead_back(&self, server: &mut McpServer, sandbox: &Sandbox) {
        if let McpTransport::Stdio { command, args, .. } = &mut server.transport
            && cfg!(unix)
        {
            let program = std::mem::replace(command, posix::shell(sandbox, &["sh"]).to_string_lossy().into_owned());
            let start = ["-c", r#"cd "$0" && exec "$@""#, sandbox.workdir().as_str(), &program];
            *args = start.into_iter().map(str::to_owned).chain(args.drain(..)).collect();
        }
    }
}
