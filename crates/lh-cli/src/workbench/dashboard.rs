//! The workbench that a run serves while it works. Nothing that goes wrong with it fails the run.

use std::io::IsTerminal;

use lh_project::config::WEB_TOKEN;
use lh_project::{Host, Opened};
use lh_web::Server;

use super::run_finder::RunFinder;
use crate::console::{Line, Tone};
use crate::error::{Error, Exit, Result};
use crate::output;
use crate::signals::Signals;

/// The server, which outlives the run's locks so that the page sees the run end.
#[derive(Debug)]
pub(crate) struct Dashboard {
    server: Server,
    run: lh_core::RunId,
    keep: bool,
}

impl Dashboard {
    /// Starts serving if the config asks for it, and adds the `lines` that tell the user so.
    pub(crate) fn open(host: &Host, opened: &Opened<'_>, token: Option<&str>, lines: &mut Vec<Line>) -> Option<Self> {
        serve(host, opened, token.or(host.var(WEB_TOKEN)), lines).unwrap_or_else(|error| {
            lines.push(warning(format!("there is no dashboard: {error}")));
            lines.extend(error.hint().map(Line::detail));
            None
        })
    }

    /// Whether a browser is connected that could answer a gate.
    pub(crate) fn is_attended(&self) -> bool {
        self.server.audience().is_watching(&self.run)
    }

    /// Stops serving: at once, or with `--keep-dashboard`, at the next signal.
    pub(crate) async fn close(self, ended: &Result<Exit>) {
        // A run is often cancelled by the one signal that a supervisor sends.
        let stays = self.keep && ended.as_ref().is_ok_and(|exit| *exit != Exit::Cancelled);
        if let Some(Ok(mut signals)) = stays.then(Signals::listen) {
            output::note(format!("The dashboard stays at {} until Ctrl-C.", self.server.url()));
            signals.next().await;
        }
        self.server.stop().await;
    }
}

fn serve(host: &Host, opened: &Opened<'_>, given: Option<&str>, lines: &mut Vec<Line>) -> Result<Option<Dashboard>> {
    let Opened { run, runs, secrets, dashboard: wanted, .. } = opened;
    // Anywhere but on a terminal, the output may be a log that agents can read.
    let on_terminal = std::io::stderr().is_terminal();
    let is_reachable = on_terminal || given.is_some();
    if !wanted.enabled || !(is_reachable || wanted.keep || wanted.port != 0) {
        return Ok(None);
    }
    let listener = super::listen(&wanted.host, wanted.port).or_else(|cause| {
        let refusal = format!("cannot listen on {}:{}: {cause}", wanted.host, wanted.port);
        let other = super::listen(&wanted.host, 0).map_err(|_| Error::failed(&refusal))?;
        lines.push(warning(format!("{refusal}; the dashboard has another port")));
        Ok::<_, Error>(other)
    })?;
    let finder = RunFinder::holding(host, run.workspace(), runs, secrets)?;
    let server = super::serve(listener, finder, super::token(given)?, Some(run.id().clone()))?;
    lines.push(Line::exact("dashboard", if on_terminal { server.link() } else { server.url() }));
    if !is_reachable {
        lines.push(Line::detail(format!("its token is shown only on a terminal; set {WEB_TOKEN} to choose one")));
    }
    lines.extend(super::exposure(&server).map(warning));
    if on_terminal && !wanted.no_open {
        super::browser::open(host, &server);
    }
    Ok(Some(Dashboard { server, run: run.id().clone(), keep: wanted.keep }))
}

fn warning(text: impl std::fmt::Display) -> Line {
    Line::item(Tone::Warning, "warning", text)
}
