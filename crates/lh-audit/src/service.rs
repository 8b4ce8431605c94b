//! The program that a check needs while it runs.

use std::time::Duration;

use lh_core::check::{Probe, ProbeRequest, ProbeResult, Service, Status};
use lh_sandbox::{Exit, Output, Sandbox, View};

use crate::probes::{fail, port, unknown};
use crate::shell::Shell;

const POLL: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub(crate) struct Running {
    pub(crate) shell: Shell,
    pub(crate) port: u16,
    pub(crate) is_ready: bool,
    /// Whether it has a network of its own, which the harness cannot reach.
    pub(crate) is_offline: bool,
}

impl Running {
    pub(crate) async fn start(
        sandbox: &Sandbox,
        service: &Service,
        request: &ProbeRequest,
        warm: Option<Output>,
    ) -> Result<Self, ProbeResult> {
        let must_be_reached = matches!(request.check.probe, Probe::Http { .. } | Probe::Custom { .. });
        let is_offline = request.check.offline && sandbox.isolation().offline && !must_be_reached;
        let port = service.port;
        if port == 0 {
            return Err(unknown("a service needs the port that it will listen on, and 0 is none"));
        }
        if !is_offline {
            Self::refuse_taken(port).await?;
        }
        let launch = Shell::launch(&service.command, request).offline(is_offline).warm(warm);
        Ok(Self { shell: Shell::start(sandbox, &service.command, launch)?, port, is_ready: false, is_offline })
    }

    pub(crate) async fn refuse_taken(port: u16) -> Result<(), ProbeResult> {
        if port::accepts(port).await {
            return Err(unknown(format!(
                "port {port} was in use before the service started, and an older server proves nothing; \
                 end that server or choose another port"
            )));
        }
        Ok(())
    }

    /// Its view, if its ports can only be seen from there.
    pub(crate) fn private_network(&self) -> Option<View> {
        self.is_offline.then(|| self.shell.process.view())
    }

    /// Waits until it listens, or has ended.
    pub(crate) async fn ready(&mut self, sandbox: &Sandbox) -> Result<(), ProbeResult> {
        let (port, network) = (self.port, self.private_network());
        let listens = async {
            while !port::listens(port, sandbox, network.as_ref()).await? {
                tokio::time::sleep(POLL).await;
            }
            Ok(())
        };
        let listening = tokio::select! {
            listening = listens => listening,
            exit = self.ended() => Err(match self.shell.judge(exit, sandbox) {
                result if result.status == Status::Unknown => result,
                _ => fail(format!("the service ended ({exit}) before it listened on port {port}")),
            }),
        };
        self.is_ready = listening.is_ok();
        listening
    }

    /// Reads its output until it has ended. One that went into the background has not.
    pub(crate) async fn ended(&mut self) -> Exit {
        let exit = self.shell.wait(|_| {}).await;
        while exit.success() && self.shell.process.tree().is_alive() {
            tokio::time::sleep(POLL).await;
        }
        exit
    }
}
