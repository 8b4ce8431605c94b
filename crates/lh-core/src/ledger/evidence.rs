//! What was observed, and by whom.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{BlobId, CheckId, EpisodeId, EvidenceId, SnapshotId};

/// One observation of the real environment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    /// Its number.
    pub id: EvidenceId,
    /// The latest round that had started.
    pub round: u32,
    /// The workspace that was observed.
    pub snapshot: SnapshotId,
    /// Who observed it.
    pub source: Source,
    /// What they saw, in short.
    pub summary: String,
    /// The check's output, or the auditor's whole reply.
    pub blob: BlobId,
}

/// Who made an observation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The harness, by running this check.
    Check(CheckId),
    /// An auditor, in this episode.
    Audit(EpisodeId),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Check(id) => write!(f, "check {id}"),
            Self::Audit(episode) => write!(f, "audit in episode {episode}"),
        }
    }
}
