//! `web` and `dashboard`: serve the workbench until a signal comes.

use std::io::IsTerminal;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::RunId;
use lh_project::Host;
use lh_project::config::WEB_TOKEN;
use lh_store::Runs;

use super::run_finder::RunFinder;
use crate::error::{Error, Exit, Result};
use crate::output;
use crate::place::Place;
use crate::signals::Signals;

const AFTER_HELP: &str = "\
Runs that it starts go on when it stops.

Examples:
  lh-harness web
  lh-harness web --workspace-root ~/projects --port 0 --no-open";

#[derive(derive_more::Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// The folder under which runs are shown and may be started [default: the current one]
    #[arg(long, alias = "workspace", value_name = "DIR")]
    workspace_root: Option<Utf8PathBuf>,
    /// One folder that holds all the runs [default: wherever each workspace keeps its own]
    #[arg(long, value_name = "DIR")]
    runs_root: Option<Utf8PathBuf>,
    /// Open one run, by its folder or the log folder in it
    #[arg(long, value_name = "DIR")]
    log_dir: Option<Utf8PathBuf>,
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port, or 0 for any free one
    #[arg(long, default_value_t = 8799)]
    port: u16,
    /// The bearer token [default: LH_HARNESS_WEB_TOKEN, or else a new one]
    #[arg(long, value_name = "SECRET", allow_hyphen_values = true)]
    #[debug(skip)]
    auth_token: Option<String>,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
}

pub(crate) async fn perform(args: &Args, host: &Host) -> Result<Exit> {
    close_memory();
    let flagged = args.auth_token.as_deref().filter(|token| !token.trim().is_empty());
    let given = flagged.or(host.var(WEB_TOKEN));
    let token = super::token(given)?;
    let (finder, home) = find(args, host)?;
    let listener = super::listen(&args.host, args.port).map_err(|cause| {
        Error::refused(format!("cannot listen on {}:{}: {cause}", args.host, args.port))
            .with_hint("give another --host or --port; --port 0 takes any free one")
    })?;
    let mut signals = Signals::listen()?;
    output::note(format!("Serving the runs under {}. Ctrl-C stops the workbench, but no run.", finder.root));
    let server = super::serve(listener, finder, token, home)?;

    if flagged.is_some() {
        let hint = format!("set {WEB_TOKEN} instead");
        output::warning("agents and other users can read --auth-token in the process list", Some(&hint));
    }
    super::exposure(&server).into_iter().for_each(|warning| output::warning(warning, None));
    let on_terminal = std::io::stdout().is_terminal();
    let shows_token = on_terminal || (given.is_none() && !stdout_is_a_log(host));
    if !shows_token && given.is_none() {
        let hint = format!("set {WEB_TOKEN}, and open the address with #token=… after it");
        output::warning("the output goes to a log, which agents could read, so the token is left out", Some(&hint));
    }
    // A reader that has gone, such as `head -1`, is no reason to stop serving.
    drop(output::line(if shows_token { server.link() } else { server.url() }));
    if on_terminal && !args.no_open {
        super::browser::open(host, &server);
    }
    signals.next().await;
    server.stop().await;
    Ok(Exit::Success)
}

fn find(args: &Args, host: &Host) -> Result<(RunFinder, Option<RunId>)> {
    let place = Place { workspace: args.workspace_root.clone(), runs_root: args.runs_root.clone() };
    let root = place.project(host).place().workspace(host);
    let Some(log_dir) = args.log_dir.as_ref().map(|dir| host.path(dir)) else {
        return Ok((RunFinder::new(host, &root, args.runs_root.as_ref().map(|dir| host.path(dir)))?, None));
    };
    let run_in = |dir: &Utf8Path| {
        let runs = Runs::new(&root, &host.state_dir, Some(dir.parent()?)).ok()?;
        Some((runs.open(Some(&dir.file_name()?.parse().ok()?)).ok()?, runs))
    };
    let (run, runs) = log_dir.ancestors().take(2).find_map(run_in).ok_or_else(|| {
        Error::refused(format!("{log_dir} is not the folder of a run, or its log folder"))
            .with_hint("name a folder such as .lh-harness/runs/RUN/logs, or leave the flag out")
    })?;
    let is_own_root = args.workspace_root.is_none() && run.workspace().is_dir();
    let root = if is_own_root { run.workspace() } else { &root };
    Ok((RunFinder::holding(host, root, &runs, &host.secrets())?, Some(run.id().clone())))
}

fn stdout_is_a_log(host: &Host) -> bool {
    #[cfg(unix)]
    let stdout = std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let stdout = std::os::windows::io::AsHandle::as_handle(&std::io::stdout()).try_clone_to_owned();
    let kind = stdout.and_then(|stdout| std::fs::File::from(stdout).metadata());
    // systemd sets this for a service whose output goes to its journal.
    let is_service = host.var("JOURNAL_STREAM").is_some() && !std::io::stderr().is_terminal();
    is_service || kind.is_ok_and(|kind| kind.is_file())
}

/// Keeps the user's other processes, agents among them, out of this one's memory and environment.
fn close_memory() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
}
