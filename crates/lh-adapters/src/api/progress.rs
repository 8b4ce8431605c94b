//! What an episode has said, done and used so far, recorded as it happens.

use lh_core::agent::{Ending, Episode, Limits, Outcome, Recorder, Stream, Usage};

use crate::runner::Watchdog;
use crate::stream::Transcript;

pub(super) struct Progress<'a> {
    recorder: &'a dyn Recorder,
    transcript: Transcript,
    limits: Limits,
    watchdog: Option<Watchdog>,
}

impl<'a> Progress<'a> {
    pub(super) fn new(recorder: &'a dyn Recorder, episode: &Episode) -> Self {
        let mut limits = episode.limits;
        // The default is meant for a program that fails to start. A server may well send nothing while its model
        // reads or thinks.
        if limits.first_output == Limits::for_role(episode.role).first_output {
            limits.first_output = limits.silence;
        }
        Self { recorder, transcript: Transcript::default(), limits, watchdog: None }
    }

    /// Changes the transcript. What that adds is stored before this returns.
    pub(super) fn record(&mut self, change: impl FnOnce(&mut Transcript)) {
        change(&mut self.transcript);
        for activity in self.transcript.take_activities() {
            self.recorder.activity(activity);
        }
    }

    /// Keeps a server's refusal in its own words.
    pub(super) fn record_refusal(&self, body: &str) {
        self.recorder.raw(Stream::Stderr, format!("{}\n", body.trim()).as_bytes());
    }

    pub(super) fn usage(&self) -> Usage {
        self.transcript.usage()
    }

    /// The clock for the model's silences. It starts with the first request, not with the tools.
    pub(super) fn watchdog(&mut self) -> &mut Watchdog {
        self.watchdog.get_or_insert_with(|| Watchdog::start(self.limits))
    }

    /// Awaits something from the server, within the limits on silence.
    pub(super) async fn hear<T>(&mut self, output: impl Future<Output = T>) -> Result<T, Ending> {
        let (left, limit) = self.watchdog().nearest(false);
        tokio::time::timeout(left, output).await.map_err(|_| Ending::timed_out(limit))
    }

    pub(super) fn outcome(self, ending: Ending) -> Outcome {
        let mut outcome = Outcome::ended(ending).with_usage(self.usage());
        outcome.reply = self.transcript.reply;
        outcome
    }
}
