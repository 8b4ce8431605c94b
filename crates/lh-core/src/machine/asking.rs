//! Which gate a yes is meant for. An approval is given only for the gate that the user was shown.

use super::RunState;
use crate::journal::{Approval, End, Event, Gate};

/// What the user can know of the open gate. An ending at a gate shows it, and leaves no doubt.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Asking {
    /// How many gates have opened.
    count: u32,
    /// Since the run was taken up, a gate was answered, so a late or repeated "yes" may be meant for that.
    follows_answer: bool,
    /// The same, and it was one that takes an approval.
    follows_approval: bool,
    /// The run was stopped or died at the gate, so whoever continues it may not know that it asks.
    was_interrupted: bool,
}

impl Asking {
    /// `gate` and `end` are those before the event.
    pub(super) fn follow(&mut self, event: &Event, gate: Option<&Gate>, end: Option<&End>) {
        match (event, gate) {
            (Event::GateOpened(_), _) => (self.count, self.was_interrupted) = (self.count + 1, false),
            (Event::GateClosed, Some(Gate::Budget { .. })) => {}
            (Event::GateClosed, Some(gate)) => {
                self.follows_answer = true;
                self.follows_approval |= !matches!(gate, Gate::Question { .. });
            }
            (Event::Resumed { .. }, Some(_)) => self.was_interrupted = !matches!(end, Some(End::Unattended(_))),
            (Event::Resumed { .. }, None) | (Event::Ended(End::Unattended(_)), _) => {
                *self = Self { count: self.count, ..Self::default() };
            }
            _ => {}
        }
    }
}

impl RunState {
    /// The open gate's number. A run counts its gates from 1.
    pub fn gate_number(&self) -> Option<u32> {
        self.gate.as_ref().map(|_| self.asking.count)
    }

    /// Whether an approval must name the open gate: one that names none could be meant for an earlier
    /// gate, and no rollback would take the mistake back.
    pub fn needs_named_approval(&self) -> bool {
        self.is_at_lasting_act() && self.asking.follows_approval
    }

    /// Whether a message, which names no gate, approves the open one.
    pub fn is_approved_by(&self, text: &str) -> bool {
        let Asking { follows_answer, was_interrupted, .. } = self.asking;
        let is_stopped = self.end.as_ref().is_some_and(|end| !matches!(end, End::Unattended(_)));
        let is_enough = match agreement(text) {
            Some(agreement) if self.is_at_lasting_act() => agreement == Agreement::Yes && !follows_answer,
            agreement => agreement.is_some(),
        };
        is_enough && matches!(self.gate, Some(Gate::Approval(_))) && !was_interrupted && !is_stopped
    }

    /// Whether `command` names no gate, and would approve another than the one that its sender can have seen.
    #[cfg(feature = "driver")]
    pub(crate) fn would_approve_other_than(&self, seen: Option<u32>, command: &crate::ports::Command) -> bool {
        use crate::ports::Command;
        let agrees = match command {
            Command::Message { text } => is_agreement(text),
            command => *command == Command::Approve,
        };
        agrees && matches!(self.gate, Some(Gate::Approval(_))) && self.gate_number() != seen
    }

    fn is_at_lasting_act(&self) -> bool {
        let Some(Gate::Approval(approval)) = &self.gate else { return false };
        matches!(approval, Approval::Step { irreversible: true, .. } | Approval::OutsideWrites { .. })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Agreement {
    /// What people also say to any run that has stopped.
    GoOn,
    Yes,
}

/// Whether a message is made of affirmations alone. "Yes, but not to Bob" is an objection that the
/// manager must read, and so is "Yes?".
pub fn is_agreement(text: &str) -> bool {
    agreement(text).is_some()
}

fn agreement(text: &str) -> Option<Agreement> {
    const YES: &str = "y|yes|yep|yeah|ok|okay|sure|approve|approved|i approve|confirm|confirmed|\
        go ahead|do it|lgtm|是|是的|好|好的|行|可以|同意|批准|确认";
    const PHRASES: [(&str, Option<Agreement>); 3] = [
        (YES, Some(Agreement::Yes)),
        ("go on|proceed|continue|继续", Some(Agreement::GoOn)),
        ("please|thanks|thank you|请|谢谢", None),
    ];
    let text = text.to_lowercase();
    let words = text.split(|c: char| c.is_whitespace() || ",.;!，。；！、".contains(c));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let (mut rest, mut strongest) = (&words[..], None);
    while !rest.is_empty() {
        let mut known = PHRASES.iter().flat_map(|(phrases, meaning)| phrases.split('|').map(move |it| (it, *meaning)));
        let (phrase, meaning) = known.find(|(phrase, _)| rest.starts_with(&Vec::from_iter(phrase.split(' '))))?;
        strongest = strongest.max(meaning);
        rest = &rest[phrase.split(' ').count()..];
    }
    strongest
}

#[cfg(test)]
mod tests {
    use super::is_agreement;

    #[test]
    fn only_affirmations_approve() {
        for text in ["y", "Yes, go ahead.", "yes please", "Approved, proceed", "ok, do it!", "好的，确认。"] {
            assert!(is_agreement(text), "{text}");
        }
        for text in ["", "...", "no", "Yes?", "please", "go", "yes, but not to Bob", "do it later", "不可以"] {
            assert!(!is_agreement(text), "{text}");
        }
    }
}
