//! `demo`: the real loop, records, sandbox and checks on a tiny project, with a scripted model.

mod shop;
mod stand_in;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::IsTerminal;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::agent::{Activity, Role};
use lh_core::journal::{Entry, RunStatus};
use lh_core::machine::RunState;
use lh_core::ports::Observer;
use lh_core::settings::{Backend, Settings};
use lh_core::{EpisodeId, Handle, async_trait};
use lh_project::{Host, Opened, Project, Supervisor};
use parking_lot::Mutex;

use self::shop::Version;
use self::stand_in::StandIn;
use crate::console::{Address, Console, Line, Tone, summary};
use crate::error::{Error, Exit, Result};
use crate::signals::{self, Signals};

const PACE: Duration = Duration::from_millis(600);
const INTRODUCTION: &str = "The model is a script, and its executor is careless on purpose. The loop, the \
    sandbox, the checks and the records are real. Nothing outside a scratch folder is touched.";

const AFTER_HELP: &str = "\
It needs no agent, key or network, and leaves a folder in the temp folder to look at.

Example:
  lh-harness demo";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {}

pub(crate) async fn perform(_: &Args, users_host: &Host) -> Result<Exit> {
    let scratch = set_up_shop().map_err(|cause| {
        Error::refused(format!("cannot make the demo's scratch folder: {cause}"))
            .with_hint("set TMPDIR to a folder that exists and can be written")
    })?;
    let mut host = Host::new(environment(users_host, &scratch), &scratch, Some(scratch.join("home").into()))?;
    host.command_name.clone_from(&users_host.command_name);
    let pace = if std::io::stderr().is_terminal() { PACE } else { Duration::ZERO };
    let show = Arc::new(Show { console: OnceLock::new(), signals: Some(Signals::listen()?).into() });
    let project = Project::open("shop", host)?
        .run_id("demo".parse().map_err(Error::failed)?)
        .set("runs_root", scratch.join("runs"))
        // These keep the story short.
        .set("repair_attempts", 1)
        .set("contract_review", "never")
        .set("guard", false)
        .own_agent(move |sandbox| Arc::new(StandIn { sandbox: sandbox.clone(), pace, attempts: 0.into() }))
        .adjust(name_players)
        .supervisor(show.clone());

    let ended = project.start(shop::GOAL).await;
    if let Some(console) = show.console.get() {
        ended.iter().for_each(|state| console.print(closing(state, console.address())));
        console.close();
    }
    Ok(ended?.status().into())
}

/// The judge has a name of its own, as it should in real work.
fn name_players(settings: &mut Settings) {
    for role in Role::all() {
        settings.role_mut(role).backend = Backend::new(if role.is_auditor() { "a second script" } else { "a script" });
    }
}

/// The console, with none of the notices about the machine.
struct Show {
    console: OnceLock<Console>,
    signals: Mutex<Option<Signals>>,
}

#[async_trait]
impl Observer for Show {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        if let Some(console) = self.console.get() {
            console.entry(entry, state).await;
        }
    }

    fn activity(&self, episode: EpisodeId, activity: &Activity) {
        self.console.get().inspect(|console| console.activity(episode, activity));
    }
}

#[async_trait]
impl Supervisor for Show {
    fn opened(&self, opened: &Opened<'_>) -> Result<()> {
        self.console.get_or_init(|| Console::start(opened)).print(vec![
            Line::heading(Tone::Plain, "A demo of lh-harness"),
            Line::item(Tone::Plain, "scripted", INTRODUCTION),
        ]);
        Ok(())
    }

    async fn abandon(&self, run: Handle) -> Error {
        let signals = self.signals.lock().take();
        let Some((signals, console)) = signals.zip(self.console.get()) else { return std::future::pending().await };
        signals::relay(signals, run, console).await;
        Error::cancelled("the demo was abandoned")
    }
}

/// Makes the scratch folder, which stays so that the records can be read.
fn set_up_shop() -> std::io::Result<Utf8PathBuf> {
    let scratch = tempfile::TempDir::with_prefix("lh-demo-")?;
    let path = Utf8PathBuf::try_from(std::path::absolute(scratch.path())?).map_err(|e| e.into_io_error())?;
    ["shop", "home"].iter().try_for_each(|name| fs::create_dir(path.join(name)))?;
    fs::write(path.join("shop").join(shop::PRICE), Version::FIRST.source())?;
    fs::write(path.join("shop").join(shop::EXPECT), shop::EXPECT_SOURCE)?;
    drop(scratch.keep());
    Ok(path)
}

/// Enough to find a shell, and nothing that leads to the user's home, keys or screen.
fn environment(users_host: &Host, scratch: &Utf8Path) -> BTreeMap<OsString, OsString> {
    let is_needed = |name: &OsString| {
        ["PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "TMPDIR", "TEMP"]
            .iter()
            .any(|needed| name.eq_ignore_ascii_case(needed))
    };
    let mut env = users_host.env.clone();
    env.retain(|name, _| is_needed(name));
    if cfg!(unix) {
        let path = env.entry("PATH".into()).or_default();
        *path = ["/bin:/usr/bin:".into(), path.clone()].into_iter().collect();
    }
    env.insert("HOME".into(), scratch.join("home").into());
    env
}

fn closing(state: &RunState, address: &Address) -> Vec<Line> {
    let mut lines = vec![Line::item(Tone::Plain, "totals", summary::totals(state))];
    lines.extend(summary::setbacks(state));
    lines.push(Line::exact("records", &address.records));
    if state.status() == RunStatus::Complete {
        let line = &address.command_line;
        lines.extend([
            Line::heading(Tone::Plain, "To look closer"),
            Line::exact("the story", line.command("log", "")),
            Line::exact("the result", line.command("diff", "")),
            Line::exact("undone work", line.command("diff", "--round 2")),
            Line::exact("check again", line.command("verify", "")),
            Line::heading(Tone::Plain, "For real work, in your project's folder"),
            Line::exact("start", format!("{} run --task \"WHAT YOU WANT\" --check \"YOUR TESTS\"", line.program())),
        ]);
    }
    lines
}
