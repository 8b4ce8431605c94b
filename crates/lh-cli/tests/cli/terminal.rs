//! The console on a pseudo-terminal, with a person typing at it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use serde_json::json;

use crate::inspecting::release;
use crate::rig::{Rig, done, plan, quoted, say, until};

const CTRL_C: &str = "\u{3}";
const CTRL_D: &str = "\u{4}";

struct Terminal {
    child: Child,
    keys: File,
    shown: Arc<Mutex<Vec<u8>>>,
    /// How much of what is shown the test has looked at.
    read: usize,
}

impl Terminal {
    /// Starts `command` as the foreground job of a new terminal.
    #[allow(unsafe_code)]
    fn open(mut command: Command) -> Self {
        let keys = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&keys, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&keys).and_then(|()| unlockpt(&keys)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let tty = rustix::fs::open(ptsname(&keys, []).unwrap(), flags, Mode::empty()).unwrap();
        let copy = || tty.try_clone().unwrap();
        command.env("TERM", "xterm").stdin(copy()).stdout(copy()).stderr(copy());
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe {
            command.pre_exec(move || {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(&tty)?)
            });
        }
        let (keys, shown) = (File::from(keys), Arc::new(Mutex::new(Vec::new())));
        let (mut screen, sink) = (keys.try_clone().unwrap(), shown.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self { child: command.spawn().unwrap(), keys, shown, read: 0 }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.shown.lock().unwrap()).into()
    }

    /// Waits for `text` to appear after what was last waited for.
    fn shows(&mut self, text: &str) -> &mut Self {
        until(text, || {
            let shown = self.shown.lock().unwrap();
            let found = shown[self.read..].windows(text.len()).position(|at| at == text.as_bytes());
            found.inspect(|at| self.read += at + text.len()).is_some()
        });
        self
    }

    fn types(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    fn answers(&mut self, keys: &str) -> &mut Self {
        self.shows("> ").types(keys)
    }

    #[track_caller]
    fn exits(&mut self, code: i32) {
        until("the command to end", || self.child.try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{}", self.text());
    }
}

#[allow(clippy::print_stderr, reason = "it shows a failed test its screen")]
impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{:?}", self.text());
        }
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

fn ask() -> String {
    say(json!({"next": "ask", "question": "Which region?", "choices": ["us-east", "eu-west"]}))
}

fn amendments(rig: &Rig) -> Vec<serde_json::Value> {
    rig.report()["amendments"].as_array().unwrap().iter().map(|said| said["text"].clone()).collect()
}

#[test]
fn a_person_answers_objects_approves_and_raises_a_budget() {
    let rig = Rig::new();
    rig.script("manager", [ask(), plan("R1"), plan("R1"), plan("R2"), done()]);
    let mut terminal = Terminal::open(rig.run_command(&["--approve-contract", "--max-rounds", "1"]));
    terminal.shows("2. eu-west").answers("\n").shows("Type a number").answers("2\n");
    terminal.shows("needs approval").shows("check: test -f R1").answers("Not yet:\nthink again.\n");
    terminal.shows("needs approval").shows("Type yes").answers("y\n");
    terminal.shows("rounds are used up").answers("1\n").shows("1 round already").answers("2\n");
    terminal.shows("The work is finished.").exits(0);
    assert_eq!(amendments(&rig), ["eu-west", "Not yet:\nthink again."]);
}

#[test]
fn what_was_typed_before_a_gate_does_not_answer_it() {
    let rig = Rig::new();
    rig.script("manager", [format!("until [ -e ../go ]; do sleep 0.05; done; {}", plan("R1"))]);
    let mut terminal = Terminal::open(rig.run_command(&["--approve-steps"]));
    terminal.shows("manager planning").types("YES\n").shows("YES");
    release(&rig);
    terminal.shows("Type yes").answers(CTRL_D).shows("resume r --yes --gate 1").exits(4);
    assert!(rig.prompts("executor").is_empty());
}

#[test]
fn another_process_can_answer_or_stop_while_the_keyboard_is_silent() {
    let rig = Rig::new();
    rig.script("manager", [ask()]);
    let mut terminal = Terminal::open(rig.run_command(&[]));
    terminal.shows("Which region?").answers("half a tho").shows("half a tho");
    rig.lh(&["status"]).prints("Waiting, as process").prints("send r --message");
    rig.lh(&["send", "--message", "Mars"]).exits(0);
    terminal.shows("Mars").shows("Which region?").answers("1\n").shows("Which region?").shows("> ");
    rig.lh(&["stop"]).exits(0);
    terminal.exits(130);
    assert_eq!(amendments(&rig), ["Mars", "us-east"]);

    let mut terminal = Terminal::open(rig.command(&["resume"]));
    terminal.shows("Which region?").answers(CTRL_C).shows("Cancelled").exits(130);
}

#[test]
fn a_background_job_does_not_wait_at_a_gate() {
    let rig = Rig::new();
    rig.script("manager", [ask()]);
    let run = rig.run_command(&[]);
    let words = [run.get_program()].into_iter().chain(run.get_args());
    let line = Vec::from_iter(words.map(|word| quoted(word.to_str().unwrap()))).join(" ");
    let mut shell = rig.program("/bin/sh");
    shell.args(["-m", "-c", &format!("{line} & wait $!")]);
    Terminal::open(shell).shows("Which region?").exits(4);
}

#[test]
fn the_status_area_counts_down_and_honours_no_color() {
    let is_coloured = |no_color| {
        let mut rig = Rig::new();
        rig.set_var("NO_COLOR", no_color);
        rig.script("executor", ["exit 75"]);
        let mut terminal = Terminal::open(rig.run_command(&[]));
        terminal.shows("left · waiting for command").shows("round 1 of 25 · 0 of 1 verified").shows("cost unknown");
        terminal.types(CTRL_C).shows("Cancelled").exits(130);
        terminal.text().contains("\u{1b}[0m")
    };
    assert_eq!(["", "1"].map(is_coloured), [true, false]);
}

#[test]
fn a_batch_shows_what_each_job_does_and_stops_at_ctrl_c() {
    let rig = crate::batch::rig_with(&["a", "b", "c"], "sleep 600");
    let mut terminal = Terminal::open(crate::batch::command(&rig, &["--jobs", "2"]));
    terminal.shows("0 of 3 complete · 2 running · 1 queued").shows("b: round 1 of 25 · executor");
    terminal.types(CTRL_C).shows("stopping").shows("3 tasks: 2 cancelled, 1 pending").exits(130);
}

#[test]
fn a_person_is_asked_once_about_a_config_that_came_with_the_repository() {
    let rig = crate::trust::cloned(crate::trust::NOTIFY);
    Terminal::open(rig.run_command(&[])).shows("touch notified").shows("[y/N]").types("\n").exits(2);
    Terminal::open(rig.run_command(&[])).shows("[y/N]").types("y\n").exits(0);
    assert!(rig.has("notified"));
    rig.run(&["--dry-run"]).exits(0);
}

#[test]
fn a_command_that_is_silent_for_a_second_shows_a_sign_of_life_and_takes_it_away() {
    let rig = crate::detaching::held_rig();
    rig.run(&["--detach"]).exits(0);
    let mut terminal = Terminal::open(rig.command(&["wait"]));
    terminal.shows("Waiting… ");
    rig.write("../go", "");
    terminal.shows(" s\r\u{1b}[K").shows("The work is finished.").exits(0);
}
