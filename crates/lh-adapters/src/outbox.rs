//! Writing JSON to a process, one message a line, as ACP and MCP both do.

use lh_sandbox::Stdin;
use serde::Serialize;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

/// Queues messages for a process, so that a peer which is busy writing never blocks its reader.
#[derive(Debug, Default)]
pub(crate) struct Outbox(Option<UnboundedSender<String>>);

impl Outbox {
    /// Writes the messages to `stdin` in the background.
    pub(crate) fn to(stdin: Option<Stdin>) -> Self {
        let Some(mut stdin) = stdin else { return Self(None) };
        let (sender, mut queue) = unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(message) = queue.recv().await
                && stdin.write_all((message + "\n").as_bytes()).await.is_ok()
            {}
        });
        Self(Some(sender))
    }

    /// A message to a process that has gone is dropped. Its exit tells the story.
    pub(crate) fn send(&mut self, message: impl Serialize) {
        match (&self.0, serde_json::to_string(&message)) {
            (Some(queue), Ok(line)) => drop(queue.send(line)),
            // What cannot be written is never answered, so it ends the talk.
            _ => self.close(),
        }
    }

    /// Closes the process's input, after the messages that are queued.
    pub(crate) fn close(&mut self) {
        self.0 = None;
    }
}
