//! What passes between an agent and the records: masking, counting, and the budget watch.

use camino::Utf8PathBuf;
use indexmap::IndexMap;
use parking_lot::{Mutex, MutexGuard};

use super::Ports;
use crate::EpisodeId;
use crate::agent::{Activity, Recorder, Stream, Usage};
use crate::denied_write::{Lines, denied_write, is_refused_rename};
use crate::journal::ToolUse;
use crate::secrets::StreamMask;
use crate::text::{clip, one_line};

/// The most of one text that a trajectory keeps. The raw output has the rest.
const ACTIVITY_BYTES: usize = 16_000;
const CALLS_IN_FLIGHT: usize = 8;

/// What an episode's activities add up to.
#[derive(Debug, Default)]
pub(super) struct Tally {
    pub(super) usage: Usage,
    pub(super) overspent: bool,
    pub(super) denied_write: Option<String>,
    pub(super) denied_rename: bool,
    tools: ToolUse,
    last_call: String,
    in_flight: IndexMap<String, String>,
}

impl Tally {
    pub(super) fn count(&mut self, activity: &Activity) {
        match activity {
            Activity::ToolCall { id, name, input } => {
                let call = format!("{name}: {input}");
                self.tools.calls = self.tools.calls.saturating_add(1);
                self.tools.repeated = self.tools.repeated.saturating_add(u32::from(call == self.last_call));
                self.in_flight.insert(id.clone(), one_line(&call, 400));
                self.in_flight.drain(..self.in_flight.len().saturating_sub(CALLS_IN_FLIGHT));
                self.last_call = call;
            }
            Activity::ToolResult { id, .. } => drop(self.in_flight.shift_remove(id)),
            Activity::Usage(usage) => self.usage = *usage,
            Activity::Compaction => self.tools.compactions = self.tools.compactions.saturating_add(1),
            _ => {}
        }
    }

    pub(super) fn tools(&self) -> ToolUse {
        ToolUse { in_flight: self.in_flight.values().cloned().collect(), ..self.tools.clone() }
    }
}

pub(super) struct EpisodeRecorder<'a> {
    ports: &'a Ports,
    episode: EpisodeId,
    workspace: Utf8PathBuf,
    tally: Mutex<Tally>,
    stdout: Mutex<StreamMask>,
    stderr: Mutex<StreamMask>,
    error_lines: Mutex<Lines>,
}

impl<'a> EpisodeRecorder<'a> {
    pub(super) fn new(ports: &'a Ports, episode: EpisodeId, workspace: Utf8PathBuf, reports_tools: bool) -> Self {
        let tools = ToolUse { reported: reports_tools, ..ToolUse::default() };
        let mask = || Mutex::new(StreamMask::new(&ports.secrets));
        Self {
            ports,
            episode,
            workspace,
            tally: Mutex::new(Tally { tools, ..Tally::default() }),
            stdout: mask(),
            stderr: mask(),
            error_lines: Mutex::default(),
        }
    }

    pub(super) fn finish(self) -> Tally {
        for stream in [Stream::Stdout, Stream::Stderr] {
            self.store_raw(stream, &self.mask(stream).finish());
        }
        self.ports.store.finish_recording(self.episode);
        Tally { overspent: self.ports.meter.lock().has_overspent(self.episode), ..self.tally.into_inner() }
    }

    fn mask(&self, stream: Stream) -> MutexGuard<'_, StreamMask> {
        if stream == Stream::Stdout { self.stdout.lock() } else { self.stderr.lock() }
    }

    fn store_raw(&self, stream: Stream, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.ports.store.record_raw(self.episode, stream, bytes);
        }
    }

    fn keep_to_budget(&self) {
        let tally = self.tally.lock();
        self.ports.meter.lock().charge(self.episode, tally.usage, !tally.in_flight.is_empty());
    }

    fn look_for_denial(&self, output: &str) {
        let mut tally = self.tally.lock();
        tally.denied_rename |= output.lines().any(is_refused_rename);
        if tally.denied_write.is_none() {
            tally.denied_write = denied_write(output, &self.workspace);
        }
    }
}

impl Recorder for EpisodeRecorder<'_> {
    fn activity(&self, mut activity: Activity) {
        if let Activity::Text { text }
        | Activity::ToolCall { input: text, .. }
        | Activity::ToolResult { output: text, .. }
        | Activity::Retry { reason: text }
        | Activity::Unknown { event: text } = &mut activity
        {
            *text = clip(&self.ports.secrets.glance().mask(text), ACTIVITY_BYTES).into_owned();
        }
        if let Activity::ToolCall { id, .. } | Activity::ToolResult { id, .. } = &mut activity {
            self.ports.secrets.scrub(id);
        }
        self.tally.lock().count(&activity);
        if let Activity::ToolResult { output, .. } = &activity {
            self.look_for_denial(output);
        }
        self.keep_to_budget();
        self.ports.store.record(self.episode, &activity);
        self.ports.observers.iter().for_each(|observer| observer.activity(self.episode, &activity));
    }

    fn raw(&self, stream: Stream, bytes: &[u8]) {
        self.ports.secrets.glance();
        let masked = self.mask(stream).push(bytes);
        if stream == Stream::Stderr {
            self.look_for_denial(&self.error_lines.lock().push(&masked));
        }
        self.store_raw(stream, &masked);
    }
}
