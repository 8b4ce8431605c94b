//! Batches across machines: `batch --temporal` and `worker`.
//!
//! A worker starts a process of this program for each slice that Temporal hands it.

#[cfg_attr(not(feature = "temporal"), allow(dead_code, reason = "they are parsed only to be refused"))]
mod flags;
#[cfg(feature = "temporal")]
mod slice;
#[cfg(feature = "temporal")]
mod submit;
#[cfg(feature = "temporal")]
mod worker;

#[cfg(not(feature = "temporal"))]
pub(crate) use self::absent::{drive_slice, submit, work};
pub(crate) use self::flags::{BatchFlags, WorkerArgs};
#[cfg(feature = "temporal")]
pub(crate) use self::{slice::drive_slice, submit::submit, worker::work};

#[cfg(feature = "temporal")]
fn tell(news: lh_project::fleet::News) {
    use lh_project::fleet::News;

    use crate::{console, error, output};

    match news {
        News::Progress(line) => output::note(line),
        News::Warning(warning) => output::warning(&warning, warning.hint()),
        News::Notice(run, notice) => {
            console::paint_notices([&notice])
                .lines()
                .for_each(|line| output::note(format!("{run}: {}", line.trim_start())));
        }
        News::GivenUp(fault) => error::report(&fault),
        _ => {}
    }
}

/// Refuses, unless this build can reach Temporal.
pub(crate) fn require() -> crate::error::Result<()> {
    if cfg!(feature = "temporal") { Ok(()) } else { Err(not_built_in()) }
}

fn not_built_in() -> crate::error::Error {
    crate::error::Error::refused("this lh-harness was built without Temporal").with_hint(
        "in a clone of its repository, run `cargo install --locked --path crates/lh-cli --features temporal`",
    )
}

#[cfg(not(feature = "temporal"))]
mod absent {
    use lh_project::Host;
    use lh_project::batch::{Batch, Summary};

    use super::{BatchFlags, WorkerArgs, not_built_in};
    use crate::error::{Exit, Result};

    pub(crate) async fn submit(_: &Host, _: &str, _: &Batch, _: &BatchFlags, _: bool) -> Result<(Summary, Exit)> {
        Err(not_built_in())
    }

    pub(crate) async fn work(_: WorkerArgs, _: &Host) -> Result<Exit> {
        Err(not_built_in())
    }

    pub(crate) async fn drive_slice(_: &Host) -> Result<Exit> {
        Err(not_built_in())
    }
}
