//! Writing JSON to a process, one message a line, as ACP and MCP both do.

use lh_sandbox::Stdin;
use serde::Serialize;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// Queues messages for a process, so that a peer which is busy writing never blocks its reader.
#[derive(Debug, Clone)]
pub(crate) struct Outbox(UnboundedSender<Option<String>>);

/// The other end of an [`Outbox`], until it has a process to write to.
#[derive(Debug)]
pub(crate) struct Courier(UnboundedReceiver<Option<String>>);

impl Outbox {
    pub(crate) fn new() -> (Self, Courier) {
        let (sender, receiver) = unbounded_channel();
        (Self(sender), Courier(receiver))
    }

    /// A message to a process that has gone is dropped. Its exit tells the story.
    pub(crate) fn send(&self, message: impl Serialize) {
        // What cannot be written is never answered, so it ends the talk.
        self.0.send(serde_json::to_string(&message).ok()).ok();
    }

    /// Closes the process's input, after the messages that are queued.
    pub(crate) fn close(&self) {
        self.0.send(None).ok();
    }
}

impl Courier {
    /// Writes the messages in the background.
    pub(crate) fn deliver_to(mut self, stdin: Option<Stdin>) {
        let Some(mut stdin) = stdin else { return };
        tokio::spawn(async move {
            while let Some(Some(message)) = self.0.recv().await
                && stdin.write_all((message + "\n").as_bytes()).await.is_ok()
            {}
        });
    }
}
