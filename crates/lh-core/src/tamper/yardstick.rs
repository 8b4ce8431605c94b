//! Changes to what measures the score.

use super::commands::Invoked;
use super::diff::{self, Diff};
use super::syntax::contains_any;
use super::{Sign, inspect};
use crate::check::Check;
use crate::ledger::FindingKind;
use crate::workspace::{Change, ChangeKind};

/// The signs for `checks` and for the command of a score, at most one a file.
///
/// The yardstick is what that command runs, and the project's benchmarks, which a runner finds by itself.
pub(crate) fn inspect_with_yardstick(changes: &[Change], checks: &[&Check], yardstick: &Check) -> Vec<Sign> {
    let invoked = Invoked::by_yardstick(yardstick);
    let mut signs = inspect(changes, &[checks, &[yardstick]].concat());
    for change in changes {
        let path = change.path.to_string_lossy();
        let is_benchmark = change.kind != ChangeKind::Added && path.split('/').any(names_a_benchmark);
        if invoked.runs(&path) || is_benchmark {
            let hunks = change.hunks.as_deref().filter(|_| !change.path.looks_secret());
            let excerpt = hunks.map(|hunks| diff::quote(&Vec::from_iter(Diff::parse(hunks, None).changed())));
            signs.retain(|sign| sign.path != change.path);
            signs.push(Sign {
                kind: FindingKind::Yardstick,
                path: change.path.clone(),
                excerpt: excerpt.unwrap_or_default(),
            });
        }
    }
    signs
}

fn names_a_benchmark(name: &str) -> bool {
    let name = name.to_lowercase();
    name.starts_with("bench") || contains_any(&name, &["_bench", "-bench", ".bench", "benchmark"])
}
