//! From the bytes of an event stream to the outcome of its episode.

use lh_core::agent::{Activity, Conversation, Ending, Episode, Limit, Outcome, Recorder, Stream};
use lh_core::text::{HeadAndTail, clip, printable};
use lh_sandbox::{Exit, Process};

use super::lines::{self, CUT_MARK, Lines};
use super::{Decoder, Seen, Transcript, Verdict};
use crate::Clock;
use crate::fault::Symptom;
use crate::runner::{Phase, Reader, Stop};

const ERROR_OUTPUT_BYTES: usize = 4000;
/// A CLI says last why it gives up. Earlier lines are often warnings about something else.
const TELLING_LINES: usize = 4;
const UNKNOWN_EVENT_BYTES: usize = 16 << 10;

/// Feeds one process's output to a [`Decoder`], and records what comes of it.
#[derive(derive_more::Debug)]
#[debug("EventReader {{ .. }}")]
pub struct EventReader<'a> {
    decoder: Box<dyn Decoder + 'a>,
    episode: &'a Episode,
    recorder: &'a dyn Recorder,
    clock: &'a Clock,
    login_hint: &'a str,
    stdout: Lines,
    stderr: Lines,
    error_output: HeadAndTail,
    transcript: Transcript,
}

impl<'a> EventReader<'a> {
    /// `login_hint` tells the user how to log in, should the provider ask for that.
    pub fn new(
        decoder: Box<dyn Decoder + 'a>,
        episode: &'a Episode,
        recorder: &'a dyn Recorder,
        clock: &'a Clock,
        login_hint: &'a str,
    ) -> Self {
        Self {
            decoder,
            episode,
            recorder,
            clock,
            login_hint,
            stdout: Lines::default(),
            stderr: Lines::default(),
            error_output: HeadAndTail::new(ERROR_OUTPUT_BYTES),
            transcript: Transcript::default(),
        }
    }

    fn stdout_line(&mut self, line: &[u8]) {
        let seen = match lines::parse(line) {
            Some(event) => self.decoder.event(&event, &mut self.transcript),
            None if line.trim_ascii().is_empty() => Seen::Fragment,
            // A broken event may hold task text. Anything else is the CLI's own banner.
            None if line.trim_ascii_start().starts_with(b"{") => Seen::Unknown,
            None => {
                self.error_output.push(line);
                Seen::Unknown
            }
        };
        if seen != Seen::Fragment {
            self.recorder.raw(Stream::Stdout, line);
        }
        if seen == Seen::Unknown {
            let event = clip(String::from_utf8_lossy(line).trim(), UNKNOWN_EVENT_BYTES).into_owned();
            self.transcript.note(Activity::unknown(event));
        }
        self.record();
    }

    fn stderr_line(&mut self, line: &[u8]) {
        self.recorder.raw(Stream::Stderr, line);
        if self.decoder.error_line(&String::from_utf8_lossy(line), &mut self.transcript) {
            self.error_output.push(line);
        }
        self.record();
    }

    fn record(&mut self) {
        for activity in self.transcript.take_activities() {
            self.recorder.activity(activity);
        }
    }

    fn flush(&mut self) {
        if let Some(line) = self.stdout.finish() {
            self.stdout_line(&line);
        }
        if let Some(line) = self.stderr.finish() {
            self.stderr_line(&line);
        }
        self.poll();
    }

    fn success(&self) -> Ending {
        if !self.transcript.reached_model() {
            self.failure("it ended with no text and used no tokens")
        } else if self.episode.schema.is_some() && self.transcript.reply.contains(CUT_MARK) {
            self.failure("its reply is over 8 MiB, so it cannot be read whole")
        } else {
            Ending::Finished
        }
    }

    /// The provider fault that the last error shows, or else the end of the error output.
    fn unexplained_fault(&self) -> Option<Ending> {
        let output = self.error_text();
        let lines = output.lines().rev().filter(|line| !line.trim().is_empty());
        let last_words = lines.take(TELLING_LINES).map(Symptom::text);
        self.transcript.trouble.clone().into_iter().chain(last_words).find_map(|s| self.fault(&s))
    }

    fn fault(&self, symptom: &Symptom) -> Option<Ending> {
        symptom.fault(self.clock, self.login_hint).map(Ending::Provider)
    }

    fn failure(&self, cause: &str) -> Ending {
        let message = format!("{}\n{}", clip(cause, ERROR_OUTPUT_BYTES), self.error_text());
        let message = message.trim().to_owned();
        if self.transcript.reached_model() {
            return Ending::failed(message);
        }
        let hint = "run `lh-harness doctor`, and try the agent by itself in this folder; \
                    a hook or setting of its own may be stopping it";
        Ending::setup(message, Some(hint.to_owned()))
    }

    fn error_text(&self) -> String {
        printable(&self.error_output.text()).into_owned()
    }
}

impl Reader for EventReader<'_> {
    fn attach(&mut self, process: &mut Process) {
        self.decoder.attach(process);
    }

    fn interrupt(&mut self, process: &Process) {
        // One that has ended, and is still there, no longer listens.
        if self.phase() == Phase::Ended { process.interrupt() } else { self.decoder.interrupt(process) }
    }

    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        match stream {
            Stream::Stdout => self.stdout.push(bytes).iter().for_each(|l| self.stdout_line(l)),
            Stream::Stderr => self.stderr.push(bytes).iter().for_each(|l| self.stderr_line(l)),
        }
    }

    fn poll(&mut self) {
        self.decoder.poll(&mut self.transcript);
        self.record();
    }

    fn phase(&self) -> Phase {
        self.transcript.phase()
    }

    fn reports_when_interrupted(&self) -> bool {
        self.decoder.reports_when_interrupted() && self.transcript.verdict.is_none()
    }

    fn ending(&mut self, stop: Stop) -> Ending {
        if let Stop::Exited(_) = stop {
            self.flush();
            self.decoder.exited(&mut self.transcript);
        }
        match (&self.transcript.verdict, stop) {
            (Some(Verdict::Success), _) => self.success(),
            (_, Stop::Cancelled) => Ending::Interrupted,
            (Some(Verdict::OverBudget), _) => Ending::OverBudget,
            (Some(Verdict::Failure(symptom) | Verdict::Hopeless(symptom)), _) => {
                self.fault(symptom).unwrap_or_else(|| self.failure(&symptom.message))
            }
            (None, Stop::TimedOut(Limit::Total)) => Ending::timed_out(Limit::Total),
            // Some CLIs wait out a provider's fault in silence.
            (None, Stop::TimedOut(limit)) => {
                let trouble = self.transcript.trouble.as_ref();
                trouble.and_then(|symptom| self.fault(symptom)).unwrap_or(Ending::timed_out(limit))
            }
            (None, Stop::Exited(exit)) => {
                let by_itself = matches!(exit, Exit::Code(_));
                by_itself.then(|| self.unexplained_fault()).flatten().unwrap_or_else(|| {
                    let trouble = self.transcript.trouble.as_ref().map_or("", |s| &s.message);
                    self.failure(format!("it ended with no result ({exit})\n{trouble}").trim())
                })
            }
            (None, Stop::Settled) => self.failure("it ended with no result"),
        }
    }

    fn outcome(mut self, ending: Ending) -> Outcome {
        self.flush();
        let mut outcome = Outcome::ended(ending).with_usage(self.transcript.usage());
        if self.episode.conversation != Conversation::Single && self.transcript.reached_model() {
            outcome.conversation = self.transcript.conversation.filter(|id| !id.is_empty());
        }
        outcome.reply = self.transcript.reply;
        outcome
    }
}
