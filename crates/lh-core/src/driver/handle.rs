//! Steering a run from the program that hosts it.

use tokio::sync::mpsc::UnboundedSender;

use crate::ports::Command;

/// Sends commands to a run. One that is sent before the run starts or resumes is obeyed first.
///
/// Unlike an [`Inbox`](crate::ports::Inbox), it does not survive the process.
#[derive(Debug, Clone)]
pub struct Handle(pub(super) UnboundedSender<Command>);

impl Handle {
    /// Sends a command. It returns false if the run is over.
    pub fn send(&self, command: Command) -> bool {
        self.0.send(command).is_ok()
    }
}
