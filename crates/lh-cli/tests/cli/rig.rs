//! A scratch home and workspace, scripted agents, and the binary with a cleared environment.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

/// For `--isolation`. Without a mount namespace a checkout lies at another path, which is all that a Mac has.
pub(crate) const LEVELS: [&str; 2] = ["full", "rules"];
const DEADLINE: Duration = Duration::from_secs(120);
/// All that is on the rig's `PATH`, so that no agent of this machine can be found.
const TOOLS: &[&str] = &["cat", "env", "grep", "mkdir", "mv", "rm", "sh", "sleep", "touch"];

/// By default the manager plans R1, the executor makes the file `R1`, and the auditor passes it.
pub(crate) struct Rig {
    _folder: TempDir,
    pub(crate) root: PathBuf,
    pub(crate) workspace: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) env: Vec<(String, String)>,
}

/// How a command ended.
#[derive(Debug)]
pub(crate) struct Ended {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A command that is still running. It is killed when dropped.
pub(crate) struct Running {
    pub(crate) child: Child,
    output: TempDir,
}

/// A script that gives this reply.
pub(crate) fn say(reply: impl ToString) -> String {
    format!("printf '%s\\n' {}", quoted(&reply.to_string()))
}

/// A manager's script that adds a requirement, checked by `test -f ID`, and works on it.
pub(crate) fn plan(id: &str) -> String {
    say(json!({
        "requirements": [{"id": id, "text": format!("{id} exists"), "check": format!("test -f {id}")}],
        "next": "cli",
        "step": {"goal": format!("Make {id}"), "requirements": [id]},
    }))
}

pub(crate) fn done() -> String {
    say(json!({"next": "done"}))
}

/// An auditor's script that passes R1 to R3.
pub(crate) fn approve() -> String {
    let verdicts = ["R1", "R2", "R3"].map(|id| json!({"requirement": id, "status": "pass", "evidence": "it is there"}));
    say(json!({"verdicts": verdicts, "integrity": "clean", "contract": "aligned"}))
}

pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub(crate) fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < DEADLINE, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Rig {
    pub(crate) fn new() -> Self {
        let folder = TempDir::with_prefix("lh-rig-").unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["bin", "calls", "home", "scripts", "tmp", "workspace"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        fs::write(root.join("agent.sh"), include_str!("agent.sh")).unwrap();
        let (workspace, home) = (root.join("workspace"), root.join("home"));
        let rig = Self { _folder: folder, root, workspace, home, env: Vec::new() };
        TOOLS.iter().for_each(|tool| rig.provide(tool));
        rig.script("manager", [plan("R1"), done()]);
        rig.script("executor", ["touch \"R$LH_HARNESS_ROUND\"; echo Made it."]);
        rig.script("auditor", [approve()]);
        rig.script("final_response", [say("The work is finished.")]);
        rig
    }

    /// Puts a program of this machine on the rig's `PATH`.
    pub(crate) fn provide(&self, tool: &str) {
        let path = std::env::var_os("PATH").unwrap();
        let found = std::env::split_paths(&path).map(|dir| dir.join(tool)).find(|file| file.is_file());
        symlink(found.unwrap_or_else(|| panic!("{tool} is not installed")), self.root.join("bin").join(tool)).unwrap();
    }

    /// Puts a shell script on the rig's `PATH`.
    pub(crate) fn install(&self, name: &str, script: &str) {
        // A child of another test could hold a file that this process wrote, and keep it from running.
        let path = self.root.join("bin").join(name);
        let write = format!("printf '#!/bin/sh\\n%s\\n' {} > {}", quoted(script), quoted(path.to_str().unwrap()));
        assert!(Command::new("/bin/sh").args(["-c", &write]).status().unwrap().success());
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub(crate) fn set_var(&mut self, name: &str, value: impl ToString) {
        self.env.push((name.into(), value.to_string()));
    }

    /// What `manager`, `executor`, `auditor` or `final_response` runs at each call. The last repeats.
    pub(crate) fn script(&self, role: &str, scripts: impl IntoIterator<Item = impl AsRef<str>>) {
        let path = |call: usize| self.root.join(format!("scripts/{role}.{call}"));
        (1..).map(path).take_while(|old| old.exists()).for_each(|old| fs::remove_file(old).unwrap());
        for (script, call) in scripts.into_iter().zip(1..) {
            fs::write(path(call), script.as_ref()).unwrap();
        }
    }

    /// Every prompt that a role has had.
    pub(crate) fn prompts(&self, role: &str) -> Vec<String> {
        (1..).map_while(|call| fs::read_to_string(self.root.join(format!("calls/{role}.{call}"))).ok()).collect()
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.workspace.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn configure(&self, content: impl AsRef<[u8]>) {
        self.write(".lh-harness/config.toml", content);
    }

    pub(crate) fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.workspace.join(name)).unwrap()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.workspace.join(name).symlink_metadata().is_ok()
    }

    /// The folder of the run `r`.
    pub(crate) fn records(&self) -> PathBuf {
        self.workspace.join(".lh-harness/runs/r")
    }

    pub(crate) fn report(&self) -> Value {
        serde_json::from_str(&self.read(self.records().join("logs/report.json"))).unwrap()
    }

    pub(crate) fn agent_command(&self) -> String {
        let root = quoted(self.root.to_str().unwrap());
        format!("sh {root}/agent.sh {root}")
    }

    /// Any program, in the workspace and with the rig's environment.
    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.workspace).stdin(Stdio::null()).env_clear();
        command.env("PATH", self.root.join("bin")).env("HOME", &self.home).env("TMPDIR", self.root.join("tmp"));
        command.envs(self.env.iter().cloned());
        command
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_lh-harness"));
        command.args(args);
        command
    }

    /// `run` with the id `r`, a task and the scripted agents. A flag in `args` beats those.
    pub(crate) fn run_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(&["run", "--run-id", "r", "--task", "Make the files.", "--no-dashboard"]);
        command.args(["--agent", "command", "--agent-command", &self.agent_command()]).args(args);
        command
    }

    pub(crate) fn lh(&self, args: &[&str]) -> Ended {
        Running::spawn(&mut self.command(args)).wait()
    }

    pub(crate) fn start(&self, args: &[&str]) -> Running {
        Running::spawn(&mut self.run_command(args))
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ended {
        self.start(args).wait()
    }

    /// Runs git in the workspace, after [`Self::provide`] has put it on `PATH`.
    pub(crate) fn git(&self, args: &[&str]) -> String {
        let mut git = self.program("git");
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args);
        Running::spawn(&mut git).wait().exits(0).stdout
    }
}

impl Running {
    pub(crate) fn spawn(command: &mut Command) -> Self {
        let output = TempDir::new().unwrap();
        let file = |name| fs::File::create(output.path().join(name)).unwrap();
        Self { child: command.stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap(), output }
    }

    /// What it has written to `stdout` or `stderr` so far.
    pub(crate) fn output(&self, stream: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path().join(stream)).unwrap()).into()
    }

    /// Sends it a signal such as `INT`.
    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("/bin/sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub(crate) fn wait(mut self) -> Ended {
        until("the command to end", || self.child.try_wait().unwrap().is_some());
        let code = self.child.wait().unwrap().code();
        Ended { code, stdout: self.output("stdout"), stderr: self.output("stderr") }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

impl Ended {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    /// Asserts that stdout holds `text`.
    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
