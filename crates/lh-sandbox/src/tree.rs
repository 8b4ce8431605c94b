//! A process and all of its descendants.

use std::sync::Arc;
use std::time::Duration;

use lh_core::Cancel;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::os::Order;
use crate::{Error, ErrorKind, Exit, View, os};

/// How long killed processes may take to go. Freeing much memory, or a slow disk, takes a while.
pub(crate) const DYING: Duration = Duration::from_secs(20);

/// A launched process and all of its descendants. Clones share one tree.
///
/// Unless it was released, the tree is killed when the last clone is dropped (its [`Process`] holds
/// one), and when the harness dies.
///
/// [`Process`]: crate::Process
#[derive(Debug, Clone)]
pub struct Tree(Arc<Owner>);

#[derive(Debug)]
struct Owner {
    control: Arc<os::Control>,
    life: Arc<Life>,
    grace: Duration,
}

impl Drop for Owner {
    fn drop(&mut self) {
        if !self.life.is_released() {
            drop(self.control.order(Order::Kill));
        }
    }
}

impl Tree {
    pub(crate) fn new(control: Arc<os::Control>, life: Arc<Life>, grace: Duration) -> Self {
        Self(Arc::new(Owner { control, life, grace }))
    }

    /// Only a release can fail.
    pub(crate) fn order(&self, order: Order) {
        drop(self.0.control.order(order));
    }

    pub(crate) async fn main_exit(&self) -> Exit {
        self.0.life.reaches(|state| state.exit.is_some()).await.exit.unwrap_or(Exit::Lost)
    }

    /// Whether any of its processes is alive. After the main one's exit: whether there are leftovers.
    pub fn is_alive(&self) -> bool {
        !self.0.life.state.borrow().gone
    }

    /// The name by which any process can find its [survivors](crate::survivors). Windows has none.
    pub fn name(&self) -> Option<String> {
        os::name(&self.0.control)
    }

    /// Asks every process to end, kills what is left after the grace, and returns once all are gone.
    ///
    /// Once polled, the ending goes on even if this future is dropped.
    pub async fn terminate(&self) -> Result<(), Error> {
        self.order(Order::Terminate);
        if self.is_gone_within(self.0.grace).await { Ok(()) } else { self.kill().await }
    }

    /// Kills every process at once, and returns once all are gone.
    pub async fn kill(&self) -> Result<(), Error> {
        self.order(Order::Kill);
        if self.is_gone_within(DYING).await {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Survivors, "some processes are still alive after being killed").with_hint(
            "look for one that runs as another user (sudo), or that waits on a dead disk or \
                 network mount",
        ))
    }

    /// Like [`Tree::terminate`], but cuts the grace short if `cancel` is or becomes forced.
    pub async fn stop(&self, cancel: &Cancel) -> Result<(), Error> {
        tokio::select! {
            biased;
            () = cancel.forced() => self.kill().await,
            result = self.terminate() => result,
        }
    }

    /// Lets the processes outlive this handle and the harness. Their output is discarded.
    ///
    /// They no longer keep their [`View`] alive, so a frozen launch loses its overlay with it.
    pub fn release(&self) -> Result<(), Error> {
        self.0.control.order(Order::Release).map_err(|cause| Error::io("release the processes", cause))?;
        self.0.life.state.send_modify(|state| state.released = true);
        if let Some(view) = self.0.life.view.lock().take() {
            view.stand_ins.profiles.iter().for_each(|profiles| profiles.keep());
        }
        Ok(())
    }

    async fn is_gone_within(&self, limit: Duration) -> bool {
        tokio::time::timeout(limit, self.0.life.reaches(|state| state.gone)).await.is_ok()
    }
}

/// What is known of a tree. A thread that watches the processes writes it.
#[derive(Debug)]
pub(crate) struct Life {
    state: watch::Sender<State>,
    /// Keeps an overlay in place for as long as a process may be using it.
    view: Mutex<Option<View>>,
}

#[derive(Debug, Clone, Copy, Default)]
struct State {
    exit: Option<Exit>,
    gone: bool,
    released: bool,
}

impl Life {
    pub(crate) fn new(view: View) -> Arc<Self> {
        Arc::new(Self { state: watch::Sender::default(), view: Mutex::new(Some(view)) })
    }

    /// The main process has ended, and others live on.
    pub(crate) fn main_ended(&self, exit: Exit) {
        self.state.send_modify(|state| state.exit = Some(exit));
    }

    /// No process is left.
    pub(crate) fn all_ended(&self, exit: Exit) {
        self.drop_view();
        self.state.send_modify(|state| (state.exit, state.gone) = (Some(exit), true));
    }

    pub(crate) fn is_released(&self) -> bool {
        self.state.borrow().released
    }

    fn drop_view(&self) {
        self.view.lock().take();
    }

    async fn reaches(&self, condition: impl FnMut(&State) -> bool) -> State {
        // The sender lives in `self`, so the channel cannot close.
        self.state.subscribe().wait_for(condition).await.map(|state| *state).unwrap_or_default()
    }
}
