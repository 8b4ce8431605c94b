//! The figures of the status area and of the closing lines.

use std::time::Duration;

use lh_core::ledger::RequirementStatus;
use lh_core::machine::{RunState, Spent};
pub(crate) use lh_core::narration::{count, dollars, span, tokens};

/// The time that is left, in a form that visibly moves every second.
pub(super) fn countdown(left: Duration) -> String {
    let seconds = left.as_millis().div_ceil(1000);
    match seconds / 3600 {
        0 => format!("{}:{:02}", seconds / 60, seconds % 60),
        hours => format!("{hours}:{:02}:{:02}", seconds / 60 % 60, seconds % 60),
    }
}

pub(super) fn cost(spent: &Spent) -> String {
    paid(spent.cost_usd(), spent.usage.cost_usd.unwrap_or(0.0))
}

/// What was paid: the `whole`, or else the part that is `known`. A cost that is not known is never shown as nothing.
pub(crate) fn paid(whole: Option<f64>, known: f64) -> String {
    match whole {
        Some(whole) => dollars(whole),
        None if known > 0.0 => format!("at least {}", dollars(known)),
        None => "cost unknown".into(),
    }
}

/// How many of the requirements that must hold at the end are verified.
pub(crate) fn verified(state: &RunState) -> String {
    let required = state.requirements().filter(|requirement| requirement.is_required());
    let verified = required.clone().filter(|r| r.status() == RequirementStatus::Verified);
    match required.count() {
        0 if state.requirements().next().is_none() => "no requirements yet".into(),
        0 => "only groundwork so far".into(),
        all => format!("{} of {all} verified", verified.count()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_countdown_rounds_up() {
        assert_eq!(countdown(Duration::from_millis(3_600_001)), "1:00:01");
    }

    #[test]
    fn an_unknown_cost_is_not_zero() {
        let mut spent = Spent::default();
        assert_eq!(cost(&spent), "cost unknown");
        spent.usage.cost_usd = Some(0.004);
        assert_eq!(cost(&spent), "$0.0040");
        spent.unpriced_episodes = 1;
        assert_eq!(cost(&spent), "at least $0.0040");
        spent.usage.cost_usd = Some(0.0);
        assert_eq!(cost(&spent), "cost unknown");
    }
}
