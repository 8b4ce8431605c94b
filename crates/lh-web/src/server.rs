//! A running server, and what its routes share.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use lh_core::RunId;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::access::Ticket;
use crate::control::Receipts;
use crate::error::Result;
use crate::open_runs::OpenRuns;
use crate::{Host, Token, routes};

/// How a server is set up.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Config {
    /// What every API request must carry.
    pub token: Token,
    /// The run that the page opens with.
    pub home_run: Option<RunId>,
    /// A folder in which idempotency keys outlive the server. Without one they last as long as it.
    pub receipts_dir: Option<Utf8PathBuf>,
}

impl Config {
    /// A server that opens with the list of runs, and writes no file of its own.
    pub fn new(token: Token) -> Self {
        Self { token, home_run: None, receipts_dir: None }
    }
}

pub(crate) struct Workbench {
    pub(crate) config: Config,
    pub(crate) host: Arc<dyn Host>,
    pub(crate) open_runs: OpenRuns,
    pub(crate) receipts: Receipts,
    pub(crate) audience: Audience,
    pub(crate) ticket: Mutex<Option<Ticket>>,
    /// Whether it listens on loopback only.
    pub(crate) is_local: bool,
    /// Its sender is dropped when the server stops.
    pub(crate) serving: watch::Receiver<()>,
}

/// The workbench, served on the current tokio runtime until this is stopped or dropped.
#[derive(derive_more::Debug)]
#[debug("Server({address})")]
pub struct Server {
    workbench: Arc<Workbench>,
    address: SocketAddr,
    serving: watch::Sender<()>,
    task: JoinHandle<io::Result<()>>,
}

impl Server {
    /// Serves on `listener`.
    ///
    /// # Errors
    ///
    /// If the runtime cannot take over the listener.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime that has I/O and time enabled.
    pub fn start(listener: TcpListener, host: Arc<dyn Host>, config: Config) -> io::Result<Self> {
        let address = listener.local_addr()?;
        listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let (serving, mut stopped) = watch::channel(());
        let workbench = Arc::new(Workbench {
            open_runs: OpenRuns::new(host.clone()),
            receipts: Receipts::new(config.receipts_dir.clone()),
            audience: Audience::default(),
            ticket: Mutex::default(),
            is_local: address.ip().is_loopback(),
            serving: stopped.clone(),
            config,
            host,
        });
        let serve = axum::serve(listener, routes::router(workbench.clone()))
            .with_graceful_shutdown(async move { drop(stopped.changed().await) });
        Ok(Self { workbench, address, serving, task: tokio::spawn(serve.into_future()) })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The page's address, without the token.
    pub fn url(&self) -> String {
        let ip = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        format!("http://{}/", SocketAddr::new(ip, self.address.port()))
    }

    /// The page's address with the token in it. Show it only where no agent can read it.
    pub fn link(&self) -> String {
        self.url() + &self.workbench.config.token.fragment()
    }

    /// A link that leads to [`Self::link`] once, within a minute: one to put in an argument list.
    ///
    /// # Errors
    ///
    /// If the system has no source of randomness.
    pub fn one_time_link(&self) -> Result<String> {
        let ticket = Ticket::issue()?;
        let link = self.url() + &ticket.path();
        *self.workbench.ticket.lock() = Some(ticket);
        Ok(link)
    }

    /// Tells which runs are being watched.
    pub fn audience(&self) -> Audience {
        self.workbench.audience.clone()
    }

    /// Gives open pages the last state of their runs, and stops serving.
    pub async fn stop(self) {
        const GRACE: Duration = Duration::from_secs(2);
        let Self { serving, mut task, .. } = self;
        drop(serving);
        if tokio::time::timeout(GRACE, &mut task).await.is_err() {
            task.abort();
        }
    }
}

/// The browsers that have a run's page open.
#[derive(Debug, Clone, Default)]
pub struct Audience(Arc<Mutex<HashMap<RunId, Watchers>>>);

#[derive(Debug, Default)]
struct Watchers {
    present: usize,
    last_left: Option<Instant>,
}

impl Audience {
    /// Long enough to reload a page, or to look at the list of runs.
    const GRACE: Duration = Duration::from_secs(10);

    /// Whether a browser is following `run`, or was a few seconds ago.
    pub fn is_watching(&self, run: &RunId) -> bool {
        self.0.lock().get(run).is_some_and(|watchers| {
            watchers.present > 0 || watchers.last_left.is_some_and(|at| at.elapsed() < Self::GRACE)
        })
    }

    pub(crate) fn join(&self, run: &RunId) -> Seat {
        self.0.lock().entry(run.clone()).or_default().present += 1;
        Seat { audience: self.clone(), run: run.clone() }
    }
}

/// One watcher, until this is dropped.
pub(crate) struct Seat {
    audience: Audience,
    run: RunId,
}

impl Drop for Seat {
    fn drop(&mut self) {
        if let Some(watchers) = self.audience.0.lock().get_mut(&self.run) {
            watchers.present -= 1;
            watchers.last_left = Some(Instant::now());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_watched_until_a_while_after_its_last_browser_left() {
        let (audience, run) = (Audience::default(), RunId::default());
        let age = || audience.0.lock().get_mut(&run).unwrap().last_left = None;
        assert!(!audience.is_watching(&run));
        let (first, second) = (audience.join(&run), audience.join(&run));
        drop(first);
        age();
        assert!(audience.is_watching(&run));
        drop(second);
        assert!(audience.0.lock()[&run].last_left.is_some());
        age();
        assert!(!audience.is_watching(&run));
    }
}
