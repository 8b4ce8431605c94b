//! The goal of a run that starts afresh from an earlier one.

use lh_core::machine::RunState;
use lh_core::ports::{Command, Letter};
use lh_core::say;
use lh_core::settings::Language;

/// The earlier run's goal, and then the user's messages to it, with those that it had yet to read.
pub(super) fn goal(state: &RunState, unread: &[Letter]) -> String {
    let taken = state.amendments().iter().map(|said| (&said.text, said.answers.as_ref()));
    let waiting = unread.iter().filter_map(|letter| match &letter.command {
        Command::Message { text, .. } => Some((text, None)),
        _ => None,
    });
    let mut goal = state.goal().to_owned();
    for (text, answers) in taken.chain(waiting) {
        let added = match answers {
            Some(asked) => say!("Later, in answer to “{asked}”: {text}", "后来，对“{asked}”的回答：{text}"),
            None => say!("Added later: {text}", "后来补充：{text}"),
        };
        goal += "\n\n";
        goal += if state.settings().language == Language::Chinese { added.zh() } else { added.en() };
    }
    goal
}
