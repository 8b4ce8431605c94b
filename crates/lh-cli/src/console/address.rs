//! What the journal does not say: where a run's records are, and how the reader would name it.

use camino::Utf8PathBuf;
use jiff::tz::TimeZone;
use lh_core::Timestamp;
use lh_project::{CommandLine, ProjectRun};
use lh_store::Run;

/// A run, as seen from the reader's shell.
#[derive(Debug, Clone)]
pub(crate) struct Address {
    pub(crate) command_line: CommandLine,
    pub(crate) records: Utf8PathBuf,
    zone: TimeZone,
}

impl Address {
    pub(crate) fn of(run: &ProjectRun) -> Self {
        Self::new(run.records(), run.command_line())
    }

    pub(crate) fn new(run: &Run, command_line: CommandLine) -> Self {
        Self { command_line, records: run.dir().into(), zone: TimeZone::system() }
    }

    /// An address that is the same on every machine.
    #[cfg(test)]
    pub(crate) fn fixed() -> Self {
        let command_line = CommandLine::new("lh-harness", &Default::default(), &Default::default());
        Self { command_line, records: "/runs/run".into(), zone: TimeZone::UTC }
    }

    /// A moment on the reader's clock, in a `strftime` format.
    pub(crate) fn time(&self, moment: Timestamp, format: &str) -> String {
        local_time(&self.zone, moment, format)
    }

    /// A moment that lies ahead of `now`, with its date unless that is today's.
    pub(crate) fn deadline(&self, moment: Timestamp, now: Timestamp) -> String {
        let is_today = self.time(moment, "%F") == self.time(now, "%F");
        self.time(moment, if is_today { "%T %Z" } else { "%a %F %R %Z" })
    }
}

pub(crate) fn local_time(zone: &TimeZone, moment: Timestamp, format: &str) -> String {
    match jiff::Timestamp::from_millisecond(moment.unix_millis().cast_signed()) {
        Ok(moment) => moment.to_zoned_datetime(zone.clone()).strftime(format).to_string(),
        Err(_) => moment.to_string(),
    }
}
