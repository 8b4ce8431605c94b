//! Performs the actions of one client on the desktop.

mod pointing;
mod waiting;
mod windows;

use std::sync::Arc;
use std::time::Duration;

use lh_core::text::clip;
use serde_json::json;
use tokio::time::Instant;

use crate::desktop::{Desktop, Link};
use crate::error::{Error, Result};
use crate::geometry::Rect;
use crate::tools::{Action, Call, LONGEST_TEXT, LONGEST_WAIT};
use crate::{Display, Launcher, Screenshot};

/// Text goes in pieces of this many keys, between which a session can be ended.
const PIECE: usize = 100;
/// How long the screen must be still before a screenshot, and between the actions of a batch.
const DRAWING: Duration = Duration::from_millis(250);
const BREATH: Duration = Duration::from_millis(100);

pub(crate) type Witness = Arc<dyn Fn(&Screenshot) -> Result<Option<String>, lh_core::PortError> + Send + Sync>;

pub(crate) struct Answer {
    pub(crate) text: String,
    pub(crate) png: Option<Vec<u8>>,
    pub(crate) is_error: bool,
}

pub(crate) struct Session {
    link: Link,
    witness: Witness,
    launcher: Option<Launcher>,
    /// Whether programs may be drawing what has happened since the last screenshot.
    is_stirred: bool,
    /// When the present call must stop waiting.
    deadline: Instant,
}

impl Session {
    pub(crate) fn new(display: Display, witness: Witness, launcher: Option<Launcher>) -> Self {
        Self { link: Link::new(display), witness, launcher, is_stirred: false, deadline: Instant::now() }
    }

    pub(crate) async fn perform(&mut self, call: Call) -> Result<Answer> {
        self.deadline = Instant::now() + LONGEST_WAIT;
        match call {
            Call::Screenshot(region) => self.screenshot(region).await,
            Call::Batch(actions) => self.batch(actions).await,
            Call::Single(action) => Ok(Answer { text: self.act(action).await?, png: None, is_error: false }),
        }
    }

    async fn screenshot(&mut self, region: Option<Rect>) -> Result<Answer> {
        self.settle(DRAWING).await?;
        self.is_stirred = false;
        let witness = self.witness.clone();
        self.link.with(move |desktop| screenshot(desktop, region, &witness)).await
    }

    /// It stops at the first action that fails, and shows the screen all the same.
    async fn batch(&mut self, actions: Vec<Action>) -> Result<Answer> {
        let (mut lines, mut is_error) = (Vec::new(), false);
        for (number, action) in (1..).zip(actions) {
            let done = async {
                self.settle(BREATH).await?;
                if Instant::now() >= self.deadline {
                    return Err(Error::failed("the call is out of time, and this action was not begun"));
                }
                self.act(action).await
            };
            match done.await {
                Ok(text) => lines.push(format!("{number}. {text}")),
                Err(error) => {
                    lines.push(format!("Stopped at action {number}: {}", error.with_cure()));
                    is_error = true;
                    break;
                }
            }
        }
        match self.screenshot(None).await {
            Ok(Answer { text, png, .. }) => Ok(Answer { text: lines.join("\n") + "\n" + &text, png, is_error }),
            Err(error) => Err(Error::failed(lines.join("\n") + "\nNo screenshot: " + &error.with_cure())),
        }
    }

    async fn act(&mut self, action: Action) -> Result<String> {
        Ok(match action {
            Action::Wait(time) => {
                let time = time.min(self.deadline - Instant::now());
                tokio::time::sleep(time).await;
                format!("Waited {:.1} s.", time.as_secs_f64())
            }
            Action::AwaitWindow { title, is_gone, limit } => self.await_window(&title, is_gone, limit).await?,
            Action::ListWindows => self.link.with(windows::list).await?,
            Action::ReadWindow(choice) => {
                self.settle(DRAWING).await?;
                self.link.with(move |desktop| windows::read(desktop, &choice)).await?
            }
            Action::Arrange(choice, how) => self.input(move |desktop| windows::arrange(desktop, &choice, how)).await?,
            Action::Launch { program, args } => self.launch(&program, &args).await?,
            Action::ReadClipboard => match self.link.with(|desktop| desktop.clipboard()).await? {
                text if text.is_empty() => "The clipboard holds no text.".into(),
                text => json!(clip(&text, LONGEST_TEXT)).to_string(),
            },
            Action::WriteClipboard(text) => {
                self.input(move |desktop| desktop.set_clipboard(text)).await?;
                "It is on the clipboard.".into()
            }
            Action::Pointer { at, held, gesture } => {
                self.input(move |desktop| pointing::point(desktop, at, &held, gesture)).await?
            }
            Action::Type(keys) => {
                for (done, piece) in (0..).step_by(PIECE).zip(keys.chunks(PIECE).map(Vec::from)) {
                    self.input(move |desktop| desktop.write(&piece)).await.map_err(|error| match done {
                        0 => error,
                        _ => error.with_hint(format!("at least {done} characters were typed: look before you go on")),
                    })?;
                }
                format!("Typed {} characters.", keys.len())
            }
            Action::Press(chords) => {
                for chord in chords {
                    self.input(move |desktop| desktop.press(&chord)).await?;
                }
                "Pressed.".into()
            }
        })
    }

    async fn input<T: Send + 'static>(
        &mut self,
        act: impl FnOnce(&mut dyn Desktop) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.is_stirred = true;
        self.link.with(|desktop| desktop.check_input().and_then(|()| act(desktop))).await
    }
}

fn screenshot(desktop: &mut dyn Desktop, region: Option<Rect>, witness: &Witness) -> Result<Answer> {
    let (shown, frame) = (desktop.size()?.shown(), desktop.capture()?);
    let (screenshot, text) = match region {
        None => (frame.whole(shown)?, format!("The screen, {shown}.")),
        Some(region) => {
            let text = format!("A region, enlarged. Coordinates still refer to the whole screenshot, {shown}.");
            (frame.region(region, shown)?, text)
        }
    };
    let text = match witness(&screenshot).map_err(Error::failed)? {
        Some(note) => format!("{text}\n{note}"),
        None => text,
    };
    Ok(Answer { text, png: Some(screenshot.png), is_error: false })
}
