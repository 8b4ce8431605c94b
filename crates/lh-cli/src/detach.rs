//! `--detach`: the same command line again, in a process that is left to itself.

use std::env;
use std::ffi::OsString;

use lh_project::{Host, Project};
use serde_json::json;

use crate::error::{Error, Exit, Result};
use crate::process::{DETACHED, Invocation};
use crate::progress::Progress;
use crate::{output, signals};

/// Returns once the run has begun. `text` is a flag whose words this process has read, perhaps from a pipe.
pub(crate) async fn again(host: &Host, project: &Project, text: Option<(&str, String)>, json: bool) -> Result<Exit> {
    let mut given = Vec::from_iter(env::args_os().skip(1));
    let operands: Vec<OsString> = given.split_off(given.iter().rposition(|word| word == "--").unwrap_or(given.len()));
    let mut command = Invocation::of_this_program(host)?.with_web_token(host);
    command.words(given).word(DETACHED);
    if let Some((flag, text)) = text {
        command.text(flag, &text);
    }
    command.words(operands);

    let _progress = Progress::start("Starting");
    let id = signals::cancelling(async |cancel| {
        let cancel = cancel.clone();
        tokio::task::spawn_blocking(move || command.detach(&cancel)).await.map_err(Error::failed)?
    })
    .await?;
    // The run is under way, and a script needs its id whatever else goes wrong.
    if let Ok(run) = project.run(Some(&id)) {
        run.records().warnings().iter().for_each(|warning| output::warning(warning, None));
        let [wait, status, stop] = ["wait", "status", "stop"].map(|name| run.command_line().command(name, ""));
        output::note(format!("Run {id} works in the background.\n  {wait}\n  {status}\n  {stop}"));
    }
    if json { output::json(&json!({"run": id})) } else { output::line(id) }?;
    Ok(Exit::Success)
}
