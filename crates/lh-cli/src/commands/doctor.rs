//! `doctor`: whether a run could start here.

use lh_project::{Checkup, Finding, Health, Host};
use serde_json::json;

use crate::error::{Exit, Result};
use crate::flags::Flags;
use crate::output;
use crate::place::Place;

const AFTER_HELP: &str = "\
It takes the settings of `run`, such as --agent, and exits 1 if a run with them could not start,
or 2 if the config needs your consent.

Example:
  lh-harness doctor --agent codex --live";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP, mut_args = |arg| {
    let is_a_setting = arg.get_help_heading().is_some() || arg.get_id() == "set";
    arg.hide(is_a_setting)
})]
pub(crate) struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also make one tiny paid call to each role's backend, with that role's schema and tools
    #[arg(long)]
    live: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    flags: Flags,
}

pub(crate) async fn perform(args: Args, host: &Host) -> Result<Exit> {
    let project = args.place.project_with(host, args.flags);
    super::trust::ask(host, || project.missing_consent())?;
    let checkup = if args.live { project.doctor_live().await } else { project.doctor().await };
    let is_ready = checkup.is_ready();
    let printed = if args.json {
        let (version, Checkup { checks, agents, .. }) = (env!("CARGO_PKG_VERSION"), &checkup);
        output::json(&json!({"version": version, "ready": is_ready, "checks": checks, "agents": agents}))
    } else {
        checkup.checks.iter().try_for_each(print)
    };
    match is_ready {
        true => printed.map(|()| Exit::Success).map_err(From::from),
        false if matches!(project.missing_consent(), Ok(Some(_))) => Ok(Exit::Refused),
        false => Ok(Exit::Failed),
    }
}

fn print(Finding { subject, status, message, hint, .. }: &Finding) -> std::io::Result<()> {
    let mark = match status {
        Health::Ok => "ok",
        Health::Absent => "-",
        Health::Warning => "warn",
        Health::Error => "FAIL",
    };
    output::line(format!("{mark:<5} {subject:<17} {message}"))?;
    hint.iter().try_for_each(|hint| output::line(format!("{:<23} hint: {hint}", "")))
}
