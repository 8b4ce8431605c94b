//! The user's `notify` command, which gets one JSON object at each gate, wait and ending.

use std::sync::Arc;
use std::time::Duration;

use camino::Utf8PathBuf;
use lh_core::agent::Access;
use lh_core::async_trait;
use lh_core::journal::{Awaiting, Entry, Event, RunStatus, Wait};
use lh_core::machine::RunState;
use lh_core::ports::Observer;
use lh_core::text::one_line;
use lh_sandbox::{Launch, Sandbox};

use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, WeakUnboundedSender, unbounded_channel};

use crate::command_line::CommandLine;

const TIME_LIMIT: Duration = Duration::from_secs(15);
const OUTPUT_BYTES: usize = 400;

/// Runs the command for one notice after another, beside the run. Its failure is only a warning.
#[derive(Debug)]
pub(crate) struct Notifier {
    command_line: CommandLine,
    records: Utf8PathBuf,
    queue: WeakUnboundedSender<String>,
}

impl Notifier {
    /// `command` is the user's own, so `sandbox` supervises it without confining it. The future closes the queue, and
    /// returns once every notice has been delivered, or has run out of time.
    pub(crate) fn start(
        command: &str,
        sandbox: Sandbox,
        command_line: CommandLine,
        records: Utf8PathBuf,
        warn: impl Fn(String) + Send + Sync + 'static,
    ) -> (Arc<Self>, impl Future<Output = ()>) {
        let (queue, notices) = unbounded_channel();
        let hook = Hook { command: command.into(), sandbox, time_limit: TIME_LIMIT };
        let task = tokio::spawn(hook.serve(notices, warn));
        (Arc::new(Self { command_line, records, queue: queue.downgrade() }), async {
            drop(queue);
            let _ = task.await;
        })
    }

    /// What the command reads. Keys are only ever added.
    fn message(&self, event: &Event, state: &RunState) -> Option<Value> {
        // A sentence for a person, and the command that answers the gate or continues an unfinished run.
        let (event, message, command) = match event {
            Event::GateOpened(gate) => {
                ("gate", format!("needs you: {gate}"), Some(self.command_line.reply(gate, state)))
            }
            Event::WaitStarted(Wait { backend, until, fault, .. }) => {
                ("wait", format!("waits for {backend} until {until}: {}", fault.message), None)
            }
            Event::AwaitStarted(Awaiting { until, deadline, .. }) => {
                ("wait", format!("waits, to {deadline} at most, until this passes: {until}"), None)
            }
            Event::Ended(end) => {
                let status = end.status();
                let command = (status != RunStatus::Complete).then(|| self.command_line.continuation(state));
                ("end", format!("ended as {}: {end}", status.as_str()), command)
            }
            _ => return None,
        };
        Some(json!({
            "event": event,
            "run_id": state.id(),
            "status": state.status(),
            "at": state.updated_at(),
            "message": format!("Run {} {message}", state.id()),
            "task": one_line(state.goal(), 300),
            "workspace": state.environment().workspace,
            "records": self.records,
            "rounds_run": state.rounds_run(),
            "cost_usd": state.spending().total.cost_usd(),
            "gate": state.gate(),
            "wait": state.wait(),
            "awaiting": state.awaiting(),
            "command": command,
        }))
    }
}

#[async_trait]
impl Observer for Notifier {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        let Some(queue) = self.queue.upgrade() else { return };
        for message in entry.events.iter().filter_map(|event| self.message(event, state)) {
            let _ = queue.send(format!("{message}\n"));
        }
    }
}

struct Hook {
    command: String,
    sandbox: Sandbox,
    time_limit: Duration,
}

impl Hook {
    async fn serve(self, mut notices: UnboundedReceiver<String>, warn: impl Fn(String)) {
        while let Some(notice) = notices.recv().await {
            match tokio::time::timeout(self.time_limit, self.call(notice)).await {
                Ok(Ok(())) => {}
                Ok(Err(why)) => warn(why),
                Err(_) => {
                    let limit = self.time_limit.as_secs();
                    warn(format!("took more than {limit} s, and was ended"));
                    // Only the latest is still news, and a backlog would hold up the exit.
                    while notices.len() > 1 && notices.try_recv().is_ok() {}
                }
            }
        }
    }

    /// Dropping the future ends the command, with all that it started.
    async fn call(&self, notice: String) -> Result<(), String> {
        let mut access = Access::working();
        access.confined = false;
        let launch = Launch::shell(&self.command).access(access).stdin(notice).merge_stderr();
        let mut process = self.sandbox.spawn(launch).map_err(|cause| format!("cannot start: {cause}"))?;
        let mut output = Vec::new();
        let exit =
            process.wait(|_, bytes| output.extend(bytes.iter().take(OUTPUT_BYTES.saturating_sub(output.len())))).await;
        if process.tree().is_alive() {
            // It has handed its message to a process in the background.
            let _ = process.tree().release();
        }
        if exit.success() {
            return Ok(());
        }
        Err(format!("failed ({exit}) {}", one_line(&String::from_utf8_lossy(&output), OUTPUT_BYTES)))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use lh_sandbox::Settings;
    use parking_lot::Mutex;

    use super::*;

    #[tokio::test]
    async fn a_command_that_hangs_is_ended_and_its_backlog_is_dropped() {
        let (folder, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let [folder, scratch] = [&folder, &scratch].map(|dir| dir.path().to_str().unwrap());
        let sandbox = Sandbox::new(Settings::new(folder, scratch, [("PATH", "/usr/bin:/bin")])).unwrap();
        let hook = Hook { command: "sleep 600".into(), sandbox, time_limit: Duration::from_millis(20) };
        let (queue, notices) = unbounded_channel();
        (0..50).for_each(|n| queue.send(n.to_string()).unwrap());
        drop(queue);

        let warnings = Mutex::new(Vec::new());
        hook.serve(notices, |why| warnings.lock().push(why)).await;
        assert_eq!(*warnings.lock(), ["took more than 0 s, and was ended"; 2]);
    }
}
