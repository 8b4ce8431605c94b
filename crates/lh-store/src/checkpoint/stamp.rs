//! Telling from a file's status that it has not changed.

use std::fs::Metadata;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::os;

/// The clock that stamps files can lag by a timer tick, which is at most 16 ms.
const FINE_TICK: Duration = Duration::from_millis(50);
/// FAT counts in steps of two seconds.
const COARSE_TICK: Duration = Duration::from_secs(3);

/// A hash of size, inode, mtime and ctime. No program can set the ctime back.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Stamp(pub(super) u64);

impl Stamp {
    /// Matches no file.
    pub(super) const UNKNOWN: Self = Self(0);

    pub(super) fn of(meta: &Metadata) -> Self {
        Self::of_fields(os::status(meta).fields)
    }

    pub(super) fn of_fields(fields: [u64; 4]) -> Self {
        Self(fields.into_iter().fold(0, mix).max(1))
    }

    /// The stamp to remember for content that was read after `started`. A file that changed within
    /// one tick of that could change again and keep its status, so it will be read again.
    pub(super) fn to_remember(meta: &Metadata, started: SystemTime) -> Self {
        let now = started.duration_since(UNIX_EPOCH).unwrap_or_default();
        if has_settled(os::status(meta).changed, now) { Self::of(meta) } else { Self::UNKNOWN }
    }

    /// One stamp for files that may be missing, unless one is too fresh [to remember](Self::to_remember).
    pub(crate) fn of_settled(files: &[PathBuf]) -> Option<Self> {
        let now = SystemTime::now();
        files.iter().try_fold(Self(1), |all, file| {
            let one = file.metadata().map_or(Self(1), |meta| Self::to_remember(&meta, now));
            (one != Self::UNKNOWN).then(|| Self(mix(all.0, one.0).max(1)))
        })
    }
}

fn has_settled(changed: Duration, now: Duration) -> bool {
    changed + if changed.subsec_nanos() == 0 { COARSE_TICK } else { FINE_TICK } < now
}

/// The finaliser of SplitMix64. It is one-to-one, so a change to one field always shows.
pub(super) fn mix(state: u64, field: u64) -> u64 {
    let mut x = (state ^ field).wrapping_add(0x9e37_79b9_7f4a_7c15);
    x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_trusted_only_after_its_clock_has_ticked() {
        let settled = |changed, now| has_settled(Duration::from_millis(changed), Duration::from_millis(now));
        assert!(!settled(10_001, 10_011), "within a timer tick");
        assert!(settled(10_001, 10_100));
        assert!(!settled(10_000, 11_900), "whole seconds mean a coarse file system");
        assert!(settled(10_000, 14_000));
        assert!(!settled(20_001, 10_000), "from the future");
    }
}
