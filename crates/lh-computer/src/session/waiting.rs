//! Waiting for states: a screen at rest, a window, a program.

use std::time::Duration;

use lh_core::text::HeadAndTail;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::{Session, windows};
use crate::desktop::Desktop;
use crate::error::{Error, Result};
use crate::tools::WindowChoice;

const GLANCE: Duration = Duration::from_millis(100);
/// A film never comes to rest.
const SETTLING: Duration = Duration::from_secs(3);
/// How long a running copy gets to show what a program handed over before it exited.
const HANDING_OVER: Duration = Duration::from_secs(10);
/// A program's first window is often an empty frame, which takes no keys until its document has loaded.
const LOADING: Duration = Duration::from_secs(1);
const OUTPUT_BYTES: usize = 4_000;
/// What a program says on its way to a window is mostly noise.
const CHATTER_BYTES: usize = 600;

impl Session {
    /// After input, waits until the focused program has read it and the screen has been still for `quiet`.
    pub(super) async fn settle(&mut self, quiet: Duration) -> Result<()> {
        if !self.is_stirred {
            return Ok(());
        }
        let rest = move |desktop: &mut dyn Desktop| {
            let (began, mut last) = (std::time::Instant::now(), desktop.capture()?);
            while began.elapsed() < SETTLING {
                desktop.settle()?;
                std::thread::sleep(quiet);
                let now = desktop.capture()?;
                if std::mem::replace(&mut last, now).resembles(&last) {
                    break;
                }
            }
            Ok(())
        };
        self.link.with(rest).await
    }

    pub(super) async fn await_window(&mut self, title: &str, is_gone: bool, limit: Duration) -> Result<String> {
        let deadline = self.deadline.min(Instant::now() + limit);
        self.is_stirred = true;
        loop {
            let choice = WindowChoice::Title(title.into());
            if self.link.with(move |desktop| windows::matching(desktop, &choice)).await?.is_empty() == is_gone {
                return Ok(format!("{} is {}.", json!(title), if is_gone { "gone" } else { "open" }));
            } else if Instant::now() >= deadline {
                let fault = format!("{} is {} open", json!(title), if is_gone { "still" } else { "not yet" });
                let open = self.link.with(windows::list).await?;
                return Err(Error::failed(fault).with_hint(format!("the windows are:\n{open}")));
            }
            sleep(GLANCE).await;
        }
    }

    /// Starts a program, and waits until it has a window or has failed.
    pub(super) async fn launch(&mut self, program: &str, args: &[String]) -> Result<String> {
        let titles = |desktop: &mut dyn Desktop| {
            Ok(Vec::from_iter(desktop.windows()?.into_iter().map(|window| (window.id, window.title))))
        };
        let before = self.input(titles).await?;
        let launcher = self.launcher.as_ref().ok_or_else(|| Error::failed("this server starts no programs"))?;
        let (mut process, mut output) = (launcher.start(program, args)?, HeadAndTail::new(OUTPUT_BYTES));
        let (mut deadline, mut has_settled) = (self.deadline, false);
        let (has_failed, news) = loop {
            let exit = timeout(GLANCE, process.wait(|_, bytes| output.push(bytes))).await.ok();
            let ended = exit.filter(|_| !process.tree().is_alive());
            let opened = self.link.with(titles).await?.into_iter().find(|window| !before.contains(window));
            match (ended, opened) {
                (Some(exit), _) if !exit.success() => break (true, format!("{} ended ({exit})", json!(program))),
                (_, Some(_)) if !has_settled => has_settled = self.settle(LOADING).await.map(|()| true)?,
                (_, Some((_, title))) => {
                    let all = std::mem::replace(&mut output, HeadAndTail::new(CHATTER_BYTES));
                    output.push(all.text().as_bytes());
                    break (false, format!("It opened {}.", json!(title)));
                }
                (Some(_), _) if Instant::now() >= deadline => break (false, "It ended, with no new window.".into()),
                (None, _) if Instant::now() >= deadline => break (false, "It runs, with no window yet.".into()),
                (Some(_), _) => deadline = deadline.min(Instant::now() + HANDING_OVER),
                (None, _) => {}
            }
            if exit.is_some() {
                sleep(GLANCE).await;
            }
        };
        let said = match output.text().trim() {
            "" => news,
            output => format!("{news}\nIts output: {}", json!(output)),
        };
        if has_failed { Err(Error::failed(said)) } else { Ok(said) }
    }
}
