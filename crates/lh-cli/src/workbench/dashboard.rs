//! The workbench that a run serves while it works. Nothing that goes wrong with it fails the run.

use std::io::IsTerminal;

use lh_project::config::WEB_TOKEN;
use lh_project::{Host, Opened};
use lh_web::Server;
use parking_lot::{Mutex, MutexGuard};

use super::run_finder::RunFinder;
use crate::console::{Line, Tone};
use crate::error::{Error, Exit, Result};
use crate::output;
use crate::signals::Signals;

/// A place for the server, which outlives the run's locks so that the page sees the run end.
#[derive(Debug, Default)]
pub(crate) struct Dashboard(Mutex<Option<Served>>);

#[derive(Debug)]
struct Served {
    server: Server,
    run: lh_core::RunId,
    keep: bool,
}

impl Dashboard {
    /// Starts serving if the config asks for it, and gives the lines that tell the user so.
    pub(crate) fn open(&self, host: &Host, opened: &Opened<'_>, token: Option<&str>) -> Vec<Line> {
        let mut lines = Vec::new();
        match serve(host, opened, token.or(host.var(WEB_TOKEN)), &mut lines) {
            Ok(served) => *self.served() = served,
            Err(error) => {
                lines.push(warning(format!("there is no dashboard: {error}")));
                lines.extend(error.hint().map(Line::detail));
            }
        }
        lines
    }

    /// Whether a browser is connected that could answer a gate.
    pub(crate) fn is_attended(&self) -> bool {
        self.served().as_ref().is_some_and(|it| it.server.audience().is_watching(&it.run))
    }

    /// Stops serving: at once, or with `--keep-dashboard`, at the next signal.
    pub(crate) async fn close(&self, ended: Result<Exit>) -> Result<Exit> {
        let Some(Served { server, keep, .. }) = self.served().take() else { return ended };
        // A run is often cancelled by the one signal that a supervisor sends.
        let stays = keep && ended.as_ref().is_ok_and(|exit| *exit != Exit::Cancelled);
        if let Some(Ok(mut signals)) = stays.then(Signals::listen) {
            output::note(format!("The dashboard stays at {} until Ctrl-C.", server.url()));
            signals.next().await;
        }
        server.stop().await;
        ended
    }

    fn served(&self) -> MutexGuard<'_, Option<Served>> {
        self.0.lock()
    }
}

fn serve(host: &Host, opened: &Opened<'_>, given: Option<&str>, lines: &mut Vec<Line>) -> Result<Option<Served>> {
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
    Ok(Some(Served { server, run: run.id().clone(), keep: wanted.keep }))
}

fn warning(text: impl std::fmt::Display) -> Line {
    Line::item(Tone::Warning, "warning", text)
}
