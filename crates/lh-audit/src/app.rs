//! The web app that an auditor tries in a browser.

use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use lh_core::agent::Access;
use lh_core::check::ProbeResult;
use lh_core::ledger::App;
use lh_core::text::clip;
use lh_sandbox::{Launch, Sandbox, Tree};

use crate::probes::port;
use crate::service::Running;
use crate::shell::Shell;

const OUTPUT_BYTES: usize = 8 << 10;

/// An [`App`], started as the service of a check is. Dropping it kills the app.
#[derive(Debug)]
pub struct AppServer {
    sandbox: Sandbox,
    port: u16,
    tree: Tree,
    /// Held only until it listens. After that its output is discarded, so that it never blocks.
    starting: Option<Running>,
}

/// Why an app cannot be tried, with what it has printed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum NotServing {
    /// It runs, and does not listen yet.
    Starting(String),
    /// It could not start, or has ended.
    Failed(String),
}

impl AppServer {
    /// Starts `app` with this access, and with its port in the variable `PORT`.
    ///
    /// # Errors
    ///
    /// If its port is taken, or its shell cannot start.
    pub async fn start(sandbox: &Sandbox, app: &App, access: Access) -> Result<Self, NotServing> {
        let port = match app.port {
            Some(fixed) => fixed.get(),
            None => free_port().map_err(|cause| NotServing::Failed(format!("there is no free port: {cause}")))?,
        };
        let failed = |result: ProbeResult| NotServing::Failed(result.summary);
        Running::refuse_taken(port).await.map_err(failed)?;
        // Development servers open the user's browser unless they are told not to.
        let launch = Launch::shell(&app.command).env("PORT", port.to_string()).env("BROWSER", "none");
        let shell = Shell::start(sandbox, &app.command, launch.access(access).merge_stderr()).map_err(failed)?;
        let tree = shell.process.tree();
        let starting = Some(Running { shell, port, is_ready: false, is_offline: false });
        Ok(Self { sandbox: sandbox.clone(), port, tree, starting })
    }

    /// Waits at most `limit` for it to listen, and gives its address. It may be asked again.
    ///
    /// # Errors
    ///
    /// If it is still starting by then, or has ended.
    pub async fn address(&mut self, limit: Duration) -> Result<String, NotServing> {
        let port = self.port;
        if let Some(running) = &mut self.starting {
            let waited = tokio::time::timeout(limit, running.ready(&self.sandbox)).await;
            let told = |what: String| format!("{what}\n{}", clip(&running.shell.printed(), OUTPUT_BYTES));
            match waited {
                Ok(Ok(())) => self.starting = None,
                Ok(Err(result)) => return Err(NotServing::Failed(told(result.summary))),
                Err(_) => return Err(NotServing::Starting(told(format!("it does not listen on port {port} yet")))),
            }
        }
        if !port::accepts(port).await {
            return Err(NotServing::Failed(format!("it no longer listens on port {port}")));
        }
        Ok(format!("http://localhost:{port}/"))
    }

    /// Ends it, and returns once all of its processes are gone.
    pub async fn stop(self) {
        drop(self.starting);
        // Nothing that it writes lasts, so it needs no time to wind up. What cannot be killed holds
        // its port, which the next start reports.
        drop(self.tree.kill().await);
    }
}

/// A port on loopback at which nothing listens now.
pub fn free_port() -> std::io::Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}
