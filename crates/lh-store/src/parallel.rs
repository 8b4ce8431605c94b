//! Threads: keeping file work off the async ones, and spreading it over the cores.

use std::io;

use crate::error::{IoContext, Result};

/// More threads than this only queue up in the kernel.
const MAX_THREADS: usize = 12;
/// Walks recurse once a folder, and paths can be two thousand folders deep.
const STACK_BYTES: usize = 64 << 20;

/// Runs `work` on tokio's threads for blocking calls.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(cancelled)) => Err(io::Error::other(cancelled)).at("finish", "the file work"),
    }
}

/// A pool in which [`try_map`] can run.
pub(crate) fn pool() -> Result<rayon_core::ThreadPool> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    rayon_core::ThreadPoolBuilder::new()
        .num_threads(cores.min(MAX_THREADS))
        .stack_size(STACK_BYTES)
        .thread_name(|n| format!("lh-scan-{n}"))
        .build()
        .map_err(io::Error::other)
        .at("start", "the scanner's threads")
}

/// Maps `items` in order on the current pool, in batches of at most `batch`.
pub(crate) fn try_map<T: Sync, U: Send>(
    items: &[T],
    batch: usize,
    map: &(impl Fn(&T) -> Result<U> + Sync),
) -> Result<Vec<U>> {
    if items.len() <= batch {
        return items.iter().map(map).collect();
    }
    let (left, right) = items.split_at(items.len() / 2);
    let (left, right) = rayon_core::join(|| try_map(left, batch, map), || try_map(right, batch, map));
    let mut all = left?;
    all.append(&mut right?);
    Ok(all)
}
