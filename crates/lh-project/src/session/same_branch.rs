//! A run goes on, or is rolled back, on another branch than its own only if the user says so.

use lh_core::machine::RunState;
use lh_core::text::quoted;
use lh_store::Run;

use crate::error::{Error, Result};
use crate::host::Host;

/// `agreed` is the branch that the user has named.
pub(crate) fn check(host: &Host, run: &Run, state: &RunState, agreed: Option<&str>) -> Result<()> {
    let root = run.root();
    let Some(was) = state.branch().filter(|_| state.environment().in_place) else { return Ok(()) };
    let Some(now) = root.branch(&host.git(root.dir())) else { return Ok(()) };
    // No snapshot has seen what an executor did that died with the harness.
    let executor = state.running().filter(|running| running.role.is_executor()).zip(run.last_alive());
    let is_its_own = executor.is_some_and(|(running, died)| root.took_branch_between(&now, running.since, died));
    if now == was || agreed == Some(&now) || is_its_own {
        return Ok(());
    }
    let shown = |name: &str| if name == "HEAD" { "a detached HEAD".into() } else { format!("branch {name}") };
    let back = if was == "HEAD" { "to its commit".into() } else { format!("with `git switch {}`", quoted(was)) };
    Err(Error::refused(format!("run {} works on {}, and {} is checked out now", run.id(), shown(was), shown(&now)))
        .with_hint(format!("go back {back}, or agree to this one with --on-branch {}", quoted(&now))))
}
