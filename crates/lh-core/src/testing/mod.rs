//! In-memory ports and a scripted agent, to run the real loop with no process, file or network.
//!
//! [`World`] holds one of each. The ports are cheap handles: a clone shares its original's state, so
//! a test can look inside while a run is going, and a new harness can resume where one left off.

mod agent;
mod clock;
mod desk;
mod inbox;
mod lanes;
mod prober;
mod store;
mod workspace;

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

pub use agent::{Act, ScriptedAgent};
pub use clock::VirtualClock;
pub use desk::MemoryDesk;
pub use inbox::MemoryInbox;
pub use lanes::MemoryLanes;
pub use prober::MemoryProber;
pub use store::MemoryStore;
pub use workspace::MemoryWorkspace;

use crate::{Harness, HarnessBuilder};

/// Everything that a run needs, in memory.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct World {
    /// The journal and blobs.
    pub store: MemoryStore,
    /// The files.
    pub files: MemoryWorkspace,
    /// Runs checks against `files`.
    pub prober: MemoryProber,
    /// Plays every role, and changes `files`.
    pub agent: ScriptedAgent,
    /// Makes every wait instant.
    pub clock: VirtualClock,
    /// Letters for the run.
    pub inbox: MemoryInbox,
    /// Copies of `files`, for a run with more than one lane.
    pub lanes: MemoryLanes,
}

impl Default for World {
    fn default() -> Self {
        let files = MemoryWorkspace::default();
        let agent = ScriptedAgent::new(files.clone());
        Self {
            store: MemoryStore::default(),
            prober: MemoryProber::new(files.clone()),
            lanes: MemoryLanes::new(files.clone(), agent.clone()),
            agent,
            files,
            clock: VirtualClock::default(),
            inbox: MemoryInbox::default(),
        }
    }
}

impl World {
    /// A harness on these ports.
    pub fn harness(&self) -> HarnessBuilder {
        Harness::builder(Arc::new(self.store.clone()), Arc::new(self.files.clone()), Arc::new(self.prober.clone()))
            .agent(Arc::new(self.agent.clone()))
            .clock(Arc::new(self.clock.clone()))
            .inbox(Arc::new(self.inbox.clone()))
            .lanes(Arc::new(self.lanes.clone()))
    }
}

/// State that the clones of a port share.
#[derive(Default)]
struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock()
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> std::fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

/// FNV-1a, which is the same on every platform and release, so ids can stand in snapshot tests.
fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let bytes = parts.into_iter().flat_map(|part| part.iter().chain(&[0xff]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}
