//! Asking an effect to end early, on any async runtime.

use std::sync::Arc;

use async_lock::OnceCell;

/// A request to end an episode or a check early. Clones share one state.
#[derive(Debug, Clone, Default)]
pub struct Cancel {
    requested: Arc<OnceCell<()>>,
    forced: Arc<OnceCell<()>>,
}

impl Cancel {
    /// Asks the effect to end cleanly.
    pub fn request(&self) {
        self.requested.get_or_init_blocking(|| ());
    }

    /// Asks the effect to end at once, with no grace.
    pub fn force(&self) {
        self.request();
        self.forced.get_or_init_blocking(|| ());
    }

    /// Whether an end was requested or forced.
    pub fn is_requested(&self) -> bool {
        self.requested.is_initialized()
    }

    /// Resolves once an end is requested or forced.
    pub async fn requested(&self) {
        self.requested.wait().await;
    }

    /// Resolves once an end is forced.
    pub async fn forced(&self) {
        self.forced.wait().await;
    }
}
