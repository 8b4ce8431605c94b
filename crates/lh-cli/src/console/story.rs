//! A journal entry, laid out for a terminal. The live console and `log` share every line.

use lh_core::journal::Entry;
use lh_core::machine::RunState;
use lh_core::narration::{self, Kind, Moment};
use lh_core::text::one_line;

use super::{Address, Line, Tone, opening, summary};

const OUTPUT_ROWS: usize = 4;
const ROW_BYTES: usize = 200;

/// Tells the entries of one journal, in order.
#[derive(Debug)]
pub(crate) struct Narrator {
    address: Address,
    narrator: narration::Narrator,
}

impl Narrator {
    pub(crate) fn new(address: Address) -> Self {
        let reader = address.clone();
        Self { address, narrator: narration::Narrator::with_clock(move |then, now| reader.deadline(then, now)) }
    }

    /// The lines for `entry`, which `state` includes.
    pub(crate) fn tell(&mut self, entry: &Entry, state: &RunState) -> Vec<Line> {
        let mut told = Vec::new();
        for moment in self.narrator.brief(entry, state) {
            match moment.kind {
                Kind::Specification => told.push(Line::exact("specified", self.address.records.join("spec"))),
                _ => told.extend(lines(&moment, state)),
            }
            told.extend(
                moment.command.map(|(name, flags)| Line::exact("", self.address.command_line.command(name, &flags))),
            );
        }
        told
    }
}

pub(crate) fn lines(moment: &Moment<'_>, state: &RunState) -> Vec<Line> {
    let Moment { kind, tone, label, text, details, quote, output, .. } = moment;
    let mut lines = match kind {
        Kind::Start | Kind::Resume | Kind::Step | Kind::End => vec![Line::heading(*tone, moment.sentence().en())],
        Kind::Episode => vec![Line::passing(label.en().to_owned(), text.en())],
        _ => vec![Line::item(*tone, label.en().to_owned(), text.en())],
    };
    lines.extend(details.iter().map(|detail| match (kind, detail.sentence()) {
        (Kind::End, hint) => Line::item(Tone::Warning, "hint", hint.en()),
        (_, text) => Line::item(if detail.is_vital { Tone::Plain } else { Tone::Quiet }, "", text.en()),
    }));
    lines.extend((!quote.is_empty()).then(|| Line::quote(quote)));
    let tail = Vec::from_iter(output.lines().rev().filter(|row| !row.trim().is_empty()).take(OUTPUT_ROWS));
    lines.extend(tail.iter().rev().map(|row| Line::quote(one_line(row, ROW_BYTES))));
    lines.extend(match kind {
        Kind::Start => opening::setup(state),
        Kind::Resume => {
            [opening::setup(state), vec![Line::item(Tone::Plain, "so far", summary::totals(state))]].concat()
        }
        Kind::ContractGate => summary::contract(state, &lh_project::find_services(state)),
        _ => vec![],
    });
    lines
}
