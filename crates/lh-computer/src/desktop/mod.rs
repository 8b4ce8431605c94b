//! What a desktop can do, whatever the operating system.

#[cfg(any(windows, target_os = "macos"))]
#[path = "native.rs"]
mod os;
#[cfg(not(any(windows, target_os = "macos")))]
#[path = "x11/mod.rs"]
mod os;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;

pub(crate) use self::os::Caretaker;
#[cfg(target_os = "macos")]
pub(crate) use self::os::is_granted;
use crate::Display;
use crate::error::{Error, ErrorKind, Result};
use crate::geometry::{Point, Rect, Size};
use crate::keys::Key;
use crate::picture::Frame;

/// No single action takes this long, unless the screen hangs.
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Button {
    Left,
    Middle,
    Right,
}

#[derive(Debug)]
pub(crate) struct Window {
    pub(crate) id: u32,
    pub(crate) title: String,
    pub(crate) app: String,
    pub(crate) place: Rect,
    pub(crate) is_focused: bool,
}

/// A window as its program describes it to screen readers.
#[derive(Debug, Default)]
pub(crate) struct Reading {
    pub(crate) elements: Vec<Element>,
    /// There was more than time or room allowed.
    pub(crate) is_cut: bool,
}

#[derive(Debug)]
pub(crate) struct Element {
    pub(crate) role: String,
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) states: Vec<&'static str>,
    pub(crate) middle: Option<Point>,
}

/// An open screen. Its methods block, and its places are in the units of [`Desktop::size`].
pub(crate) trait Desktop: Send {
    fn size(&mut self) -> Result<Size>;
    /// The whole screen, which may have more pixels than its size says.
    fn capture(&mut self) -> Result<Frame>;
    /// From front to back.
    fn windows(&mut self) -> Result<Vec<Window>>;
    /// What a window shows, in reading order.
    fn read(&mut self, window: &Window) -> Result<Reading>;

    /// Whether the methods below are allowed.
    fn check_input(&mut self) -> Result<()>;
    fn focus(&mut self, window: u32) -> Result<()>;
    /// With no place, the window is maximised.
    fn place(&mut self, window: u32, place: Option<Rect>) -> Result<()>;
    fn clipboard(&mut self) -> Result<String>;
    fn set_clipboard(&mut self, text: String) -> Result<()>;
    fn pointer(&mut self) -> Result<Point>;
    fn move_to(&mut self, point: Point) -> Result<()>;
    fn button(&mut self, button: Button, is_down: bool) -> Result<()>;
    /// In notches of the wheel.
    fn scroll(&mut self, right: i32, down: i32) -> Result<()>;
    /// Presses or releases a modifier.
    fn hold(&mut self, key: Key, is_down: bool) -> Result<()>;
    /// Presses the keys together.
    fn press(&mut self, chord: &[Key]) -> Result<()>;
    /// Presses the keys one after another.
    fn write(&mut self, keys: &[Key]) -> Result<()>;
    /// Gives the focused program a moment to take in the input so far.
    fn settle(&mut self) -> Result<()>;
}

/// The way to a desktop from async code. It connects when first used, and again after a loss.
pub(crate) struct Link {
    display: Display,
    open: Arc<Mutex<Option<Box<dyn Desktop>>>>,
}

impl Link {
    pub(crate) fn new(display: Display) -> Self {
        Self { display, open: Arc::default() }
    }

    /// Once begun, `act` runs to its end even if the future is dropped, and the next one waits for it.
    pub(crate) async fn with<T: Send + 'static>(
        &mut self,
        act: impl FnOnce(&mut dyn Desktop) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (open, display) = (self.open.clone(), self.display.clone());
        let task = async move {
            let mut open = open.lock_owned().await;
            let act = move || {
                let mut desktop = open.take().map_or_else(|| os::open(&display), Ok)?;
                let outcome = act(desktop.as_mut());
                if !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unreachable) {
                    *open = Some(desktop);
                }
                outcome
            };
            tokio::task::spawn_blocking(act).await
        };
        let Ok(outcome) = tokio::time::timeout(PATIENCE, task).await else {
            self.open = Arc::default();
            return Err(Error::new(ErrorKind::Unreachable, format!("the display {} does not answer", self.display)));
        };
        outcome.map_err(Error::failed)?
    }
}
