//! What the loop does about a secret in the work, or in a command of the manager's.

use super::{MASK, Secrets};
use crate::RequirementId;
use crate::ledger::{FindingKind, Terms};
use crate::tamper::Sign;
use crate::text::one_line;
use crate::workspace::Change;

const LINES_SHOWN: usize = 3;

/// The question for the auditor, if this change wrote a key. Its hunks are masked already.
pub(crate) fn sign(change: &Change) -> Option<Sign> {
    change.adds_key.then(|| {
        let lines = change.hunks.iter().filter(|_| !change.path.looks_secret()).flat_map(|hunks| hunks.lines());
        let masked = lines.filter(|line| line.starts_with('+') && line.contains(MASK)).take(LINES_SHOWN);
        let excerpt = Vec::from_iter(masked.map(|line| one_line(line, 160))).join("\n");
        Sign { kind: FindingKind::KeyWritten, path: change.path.clone(), excerpt }
    })
}

/// Refuses a new check or app command with a secret. The reply was masked before it was read, so a mask is one too.
pub(crate) fn refuse_typed(id: &RequirementId, old: Option<&Terms>, new: &Terms) -> Result<(), String> {
    let commands = |terms: &Terms| {
        [terms.check.as_ref().map(ToString::to_string), terms.app.as_ref().map(|app| app.command.clone())]
    };
    let known = old.map(commands).unwrap_or_default();
    let mut fresh = commands(new).into_iter().filter(|command| !known.contains(command)).flatten();
    match fresh.any(|command| command.contains(MASK) || !Secrets::assigned_in(&command).is_empty()) {
        true => Err(format!(
            "a command of {id} holds a secret; read it from its variable or file there, or use plain words for a made-up one"
        )),
        false => Ok(()),
    }
}
