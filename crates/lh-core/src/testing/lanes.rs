//! Lanes in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

use super::{MemoryWorkspace, ScriptedAgent, Shared};
use crate::agent::Agent;
use crate::ports::{LaneWork, Lanes, Merge};
use crate::{Cancel, PortError, SnapshotId};

/// Copies of a [`MemoryWorkspace`], in which a [`ScriptedAgent`] works. Two changes to one file conflict.
#[derive(Debug, Clone)]
pub struct MemoryLanes {
    files: MemoryWorkspace,
    agent: ScriptedAgent,
    copies: Shared<BTreeMap<u32, MemoryWorkspace>>,
}

impl MemoryLanes {
    /// Lanes of `files`, which follow the scripts of `agent`.
    pub fn new(files: MemoryWorkspace, agent: ScriptedAgent) -> Self {
        Self { files, agent, copies: Shared::default() }
    }

    fn copy_of(&self, lane: u32) -> Result<MemoryWorkspace, PortError> {
        self.copies.lock().get(&lane).cloned().ok_or_else(|| PortError::new(format!("there is no lane {lane}")))
    }
}

#[async_trait]
impl Lanes for MemoryLanes {
    async fn copy(&self, lane: u32, _cancel: &Cancel) -> Result<(), PortError> {
        self.copies.lock().insert(lane, self.files.copy());
        Ok(())
    }

    async fn prepare(&self, lane: u32, _cancel: &Cancel) -> Result<SnapshotId, PortError> {
        Ok(self.files.store(&self.copy_of(lane)?))
    }

    fn agent(&self, lane: u32, _name: &str) -> Result<Arc<dyn Agent>, PortError> {
        Ok(Arc::new(self.agent.working_in(self.copy_of(lane)?)))
    }

    async fn collect(&self, lane: u32, _base: &SnapshotId) -> Result<SnapshotId, PortError> {
        Ok(self.files.store(&self.copy_of(lane)?))
    }

    async fn fitting(&self, onto: &SnapshotId, works: &[LaneWork]) -> Result<usize, PortError> {
        let fits = |count: &usize| self.files.merged(onto, &works[..*count]).is_ok_and(|merged| merged.is_ok());
        Ok((1..=works.len()).take_while(fits).count())
    }

    async fn merge(&self, onto: &SnapshotId, works: &[LaneWork]) -> Result<Merge, PortError> {
        Ok(match self.files.merged(onto, works)? {
            Ok(merged) => Merge::Done { edited: self.files.advance(onto, &merged)? },
            Err(path) => Merge::Conflict { paths: vec![path], patch: None },
        })
    }
}
