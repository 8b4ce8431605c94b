//! What one frozen launch built, for a later one to start from.

use std::path::Path;
use std::sync::Arc;

use crate::{Launch, View, os};

/// Files that were written to an overlay. They serve one more launch, and are removed when the last
/// clone is dropped.
#[derive(Debug, Clone)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Output(pub(crate) Arc<os::Output>);

impl View {
    /// Keeps what `is_output` accepts of all that was written to the overlay. Ask once its processes
    /// have ended, and use the view no further. This blocks.
    ///
    /// `is_output` is given each file and folder, from the top down to those that it accepts: its path
    /// from the root, and the real path that holds what was written there. It may remove files from
    /// the latter. There is nothing to keep with no overlay, or on a disk that is nearly full.
    pub fn output(&self, mut is_output: impl FnMut(&Path, &Path) -> bool) -> Option<Output> {
        self.enclosure.output(&mut is_output).map(|output| Output(Arc::new(output)))
    }

    /// Whether it began with the [`Output`] of another, or in a checkout that holds an earlier build.
    pub fn is_warm(&self) -> bool {
        self.enclosure.is_warm() || self.lease.as_ref().is_some_and(|lease| lease.is_warm)
    }
}

impl Launch {
    /// Starts its overlay with `output` in it, unless the real workspace has since changed at a path
    /// that this would cover. Whether it still fits the sources is for the caller to know.
    pub fn warm(mut self, output: Option<Output>) -> Self {
        self.rights.warm = output;
        self
    }
}
