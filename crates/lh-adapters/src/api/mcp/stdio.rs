//! A sandboxed process as rmcp's transport.
//!
//! rmcp's own would drop a line that is overlong or not Unicode, where this one cuts or mends it.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

use lh_core::agent::Stream;
use lh_core::text::{HeadAndTail, printable};
use lh_sandbox::{Event, Process};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;

use crate::outbox::Outbox;
use crate::stream::lines::{self, Lines};

pub(super) struct Stdio {
    process: Process,
    outbox: Outbox,
    lines: Lines,
    unread: VecDeque<Vec<u8>>,
    errors: HeadAndTail,
    ended: Arc<OnceLock<String>>,
}

impl Stdio {
    pub(super) fn new(mut process: Process, ended: Arc<OnceLock<String>>) -> Self {
        let (outbox, errors) = (Outbox::to(process.take_stdin()), HeadAndTail::new(2000));
        Self { process, outbox, lines: Lines::default(), unread: VecDeque::new(), errors, ended }
    }
}

impl Transport<RoleClient> for Stdio {
    type Error = Infallible;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), Infallible>> + 'static {
        self.outbox.send(message);
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            while let Some(line) = self.unread.pop_front() {
                let Some(mut message) = lines::parse(&line) else { continue };
                message["jsonrpc"] = "2.0".into();
                if let Ok(message) = serde_json::from_value(message) {
                    return Some(message);
                }
            }
            match self.process.next().await {
                Event::Output(Stream::Stdout, bytes) => self.unread.extend(self.lines.push(&bytes)),
                Event::Output(Stream::Stderr, bytes) => self.errors.push(&bytes),
                Event::Exited(exit) => {
                    let errors = self.errors.text();
                    self.ended.get_or_init(|| format!("it ended ({exit})\n{}", printable(&errors)).trim().into());
                    return None;
                }
                _ => {}
            }
        }
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        self.outbox.close();
        Ok(())
    }
}
