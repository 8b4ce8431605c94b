//! Where an episode's tools run: one view of the workspace, shared by all of its processes.
//!
//! The harness never opens a path that the model names. Even the file tools are small processes,
//! so the sandbox alone decides what a role can read and write.

use std::time::Duration;

use lh_core::Cancel;
use lh_core::agent::{Ending, Episode, Outcome, Stream};
use lh_core::text::{HeadAndTail, clip};
use lh_sandbox::{Event, Exit, Launch, Process, Sandbox, Tree, View};

use super::text_file::TextFile;
use super::{Spill, files, posix};
use crate::api::provider::Endpoint;
use crate::runner::{Leftovers, touched_in};
use crate::{Options, environment};

const HELPER_LIMIT: Duration = Duration::from_secs(120);
const INSTRUCTIONS_BYTES: usize = 32_000;
const LIST_SKILLS: &str = r#"for skill in .agents/skills/*/SKILL.md .claude/skills/*/SKILL.md; do
    if [ -f "$skill" ]; then printf '%s %s\n' "$skill" "$(sed -n '/^description:/{p;q;}' "$skill")"; fi
done"#;

pub(in crate::api) struct Workshop<'a> {
    pub(in crate::api) sandbox: &'a Sandbox,
    episode: &'a Episode,
    options: &'a Options,
    pub(in crate::api) spill: &'a Spill,
    secret_variables: Vec<String>,
    /// The view of the first process, which all later ones join.
    view: Option<View>,
    /// What commands have started. An executor's may outlive the episode.
    commands: Vec<Tree>,
    /// MCP servers, which never do.
    servers: Vec<Tree>,
}

impl<'a> Workshop<'a> {
    pub(in crate::api) fn new(
        sandbox: &'a Sandbox,
        episode: &'a Episode,
        options: &'a Options,
        endpoint: &Endpoint,
        spill: &'a Spill,
    ) -> Self {
        let secret_variables = endpoint.secret_variables(options, sandbox);
        Self {
            sandbox,
            episode,
            options,
            spill,
            secret_variables,
            view: None,
            commands: Vec::new(),
            servers: Vec::new(),
        }
    }

    /// A launch of `program` with the episode's rights and variables, and without the model's key.
    pub(in crate::api) fn launch(&self, program: impl Into<std::ffi::OsString>) -> Launch {
        let launch = environment::for_episode(Launch::new(program), self.episode);
        let launch = environment::with_add_dirs(launch, self.episode, self.options);
        let launch = self.secret_variables.iter().fold(launch, Launch::env_remove);
        match &self.view {
            Some(view) => launch.within(view),
            None => launch.writable(self.spill.folder()),
        }
    }

    pub(in crate::api) fn start_server(&mut self, launch: Launch) -> Result<Process, lh_sandbox::Error> {
        let process = self.spawn(launch)?;
        self.servers.push(process.tree());
        Ok(process)
    }

    /// Runs a launch until it exits, or else for `limit`, after which its whole tree is ended.
    /// `output` tells whether it wants more.
    pub(super) async fn run(
        &mut self,
        launch: Launch,
        limit: Duration,
        mut output: impl FnMut(Stream, &[u8]) -> bool,
    ) -> Result<Option<Exit>, String> {
        let mut process = self.spawn(launch).map_err(|error| error.to_string())?;
        let tree = process.tree();
        self.commands.retain(Tree::is_alive);
        self.commands.push(tree.clone());
        let exit = tokio::time::timeout(limit, async move {
            loop {
                match process.next().await {
                    Event::Output(stream, bytes) if output(stream, &bytes) => {}
                    Event::Output(..) => return None,
                    Event::Exited(exit) => return Some(exit),
                    _ => {}
                }
            }
        });
        let exit = exit.await.ok().flatten();
        if exit.is_none() {
            tree.terminate().await.map_err(|error| error.to_string())?;
        }
        Ok(exit)
    }

    /// Runs a fixed script with `arguments` as `$1` and on, and gives at most `limit` bytes of output.
    pub(super) async fn helper(
        &mut self,
        script: &str,
        arguments: &[&str],
        input: Vec<u8>,
        limit: usize,
    ) -> Result<Vec<u8>, String> {
        let shell = posix::shell(self.sandbox, &["sh"]);
        let launch = self.launch(shell).args(["-c", script, "sh"]).args(arguments).stdin(input);
        let (mut output, mut errors) = (Vec::new(), HeadAndTail::new(2000));
        let exit = self.run(launch, HELPER_LIMIT, |stream, bytes| {
            match stream {
                Stream::Stdout => output.extend_from_slice(bytes),
                Stream::Stderr => errors.push(bytes),
            }
            output.len() <= limit
        });
        match exit.await? {
            Some(exit) if exit.success() => Ok(output),
            Some(exit) => Err(format!("{} ({exit})", errors.text().trim())),
            None if output.len() > limit => {
                Err(format!("That is over {} MiB. Take a part of it with the shell.", limit >> 20))
            }
            None => Err(format!("It took over {} s, and was ended.", HELPER_LIMIT.as_secs())),
        }
    }

    /// The project's `AGENTS.md` or `CLAUDE.md` and its skills, as the end of a system prompt.
    pub(in crate::api) async fn project_instructions(&mut self) -> String {
        let (workdir, root) = (self.sandbox.workdir(), self.sandbox.root());
        let mut folders: Vec<_> = workdir.ancestors().take_while(|f| f.starts_with(root)).collect();
        folders.reverse();
        let mut instructions = String::new();
        for folder in folders {
            let paths = ["AGENTS.md", "CLAUDE.md"].map(|name| folder.join(name));
            if let Some(path) = paths.iter().find(|path| path.is_file())
                && let Ok(bytes) = files::load(path.as_str(), self).await
                && let Some(text) = TextFile(bytes).text()
            {
                let text = clip(text.trim(), INSTRUCTIONS_BYTES);
                instructions += &format!("\n\nThe project's instructions, from {path}:\n{text}");
            }
        }
        if [".agents/skills", ".claude/skills"].iter().any(|skills| workdir.join(skills).is_dir())
            && let Ok(skills) = self.helper(LIST_SKILLS, &[], Vec::new(), INSTRUCTIONS_BYTES).await
            && !skills.is_empty()
        {
            instructions += "\n\nThe project's skills. Read one when it fits the work:\n";
            instructions += &String::from_utf8_lossy(&skills);
        }
        instructions
    }

    /// Ends what must not outlive the episode, and tells `outcome` what is left and what was touched.
    pub(in crate::api) async fn close(self, outcome: &mut Outcome, leftovers: &Leftovers, cancel: &Cancel) {
        let may_stay = outcome.ending == Ending::Finished && self.episode.role.is_executor();
        let mut stopping = tokio::task::JoinSet::new();
        for tree in self.servers.iter().chain(self.commands.iter().filter(|_| !may_stay)) {
            let (tree, cancel) = (tree.clone(), cancel.clone());
            stopping.spawn(async move { tree.stop(&cancel).await });
        }
        while let Some(stopped) = stopping.join_next().await {
            if let Ok(Err(error)) = stopped {
                tracing::warn!(%error, "an episode's processes could not be ended");
            }
        }
        if let Some(view) = self.view.filter(|_| self.episode.access.frozen) {
            outcome.touched = touched_in(&view, &mut outcome.ending).await;
        }
        for tree in self.commands {
            leftovers.keep(self.episode.id, tree, outcome);
        }
    }

    fn spawn(&mut self, launch: Launch) -> Result<Process, lh_sandbox::Error> {
        let process = self.sandbox.spawn(launch)?;
        self.view.get_or_insert_with(|| process.view());
        Ok(process)
    }
}
