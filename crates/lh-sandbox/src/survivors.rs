//! Finding a tree again from any process, such as a service that has outlived its harness.

use std::time::{Duration, Instant};

use crate::tree::DYING;
use crate::{Error, ErrorKind, os};

const GLANCE: Duration = Duration::from_millis(25);

/// A process that is alive now.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Survivor {
    /// Its id.
    pub pid: u32,
    /// Its program and first argument. The others may hold a secret.
    pub command: String,
}

/// The processes of the tree of this [name](crate::Tree::name), in the order of their ids.
pub fn survivors(tree: &str) -> Vec<Survivor> {
    let start =
        |line: String| Vec::from_iter(line.split(' ').take(2).filter(|word| !word.contains(['=', '@']))).join(" ");
    let mut found =
        Vec::from_iter(os::members(tree).into_iter().map(|(pid, line)| Survivor { pid, command: start(line) }));
    found.sort_by_key(|survivor| survivor.pid);
    found
}

/// Whether this process descends from one that a sandbox launched, even if its variables were cleared on the way.
/// Windows cannot tell.
pub fn is_in_a_tree() -> bool {
    os::is_member()
}

/// Asks them to end, kills what is left after `grace`, and returns once all are gone.
pub async fn end_survivors(tree: &str, grace: Duration) -> Result<(), Error> {
    let began = Instant::now();
    let mut alive = survivors(tree);
    alive.iter().for_each(|survivor| os::end(survivor.pid, false));
    while !alive.is_empty() {
        if began.elapsed() > grace + DYING {
            return Err(Error::new(ErrorKind::Survivors, format!("process {} could not be ended", alive[0].pid))
                .with_hint("it may run as another user; end it as that user"));
        } else if began.elapsed() >= grace {
            alive.iter().for_each(|survivor| os::end(survivor.pid, true));
        }
        tokio::time::sleep(GLANCE).await;
        alive = survivors(tree);
    }
    Ok(())
}
