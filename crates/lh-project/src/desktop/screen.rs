//! Which screen a run has: the user's, one of its own, or none.

use std::sync::Arc;

use lh_computer::{Display, Profile, VirtualScreen};
use lh_core::agent::Agent;
use lh_core::desk;
use lh_store::Root;
use tempfile::TempDir;

use super::programs::{Programs, WithPrograms};
use crate::config::DisplayChoice;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::notice::Notice;
use crate::site::Enclosure;

/// A screen that answered when the process took up the run.
pub(crate) enum Screen {
    /// With the reason, if the user seems to have one that cannot be used.
    None(Option<lh_computer::Error>),
    Open(Box<Open>),
}

pub(crate) struct Open {
    display: Display,
    /// An Xvfb and the sandbox that started it, unless the screen is the user's.
    pub(super) private: Option<(VirtualScreen, Enclosure)>,
    pub(super) programs: Arc<Programs>,
    /// Holds the programs' profile, and the cookie.
    folder: TempDir,
}

impl Screen {
    pub(crate) async fn open(choice: DisplayChoice, host: &Host, root: &Root) -> Result<Self> {
        let users = match choice {
            DisplayChoice::None => return Ok(Self::None(None)),
            DisplayChoice::Auto => match Self::of_the_user(host).await {
                Ok(display) => Some(display),
                Err(why) => return Ok(Self::None(why)),
            },
            DisplayChoice::Virtual if host.program.is_none() => {
                return Err(Error::refused("agents cannot reach a virtual screen without an lh-harness binary")
                    .with_hint("name one in `Host::program`, or set `display` to auto"));
            }
            DisplayChoice::Virtual => None,
        };
        let (path, folder) = host.temporary_folder("lh-harness-")?;
        let (display, private) = match users {
            Some(display) => (display, None),
            None => {
                let sandbox = Enclosure::for_inspection(host, root)?;
                let screen = VirtualScreen::start(&sandbox, &path).await?;
                (screen.display().clone(), Some((screen, sandbox)))
            }
        };
        let profile = Profile::new(path.join("profile"));
        let profile = profile.map_err(|cause| Error::failed(format!("cannot write in {path}: {cause}")))?;
        Ok(Self::Open(Box::new(Open { display, private, programs: Arc::new(Programs::new(profile)), folder })))
    }

    /// The error has the reason, if the user seems to have a screen.
    pub(crate) async fn of_the_user(host: &Host) -> Result<Display, Option<lh_computer::Error>> {
        if !host.has_screen() || host.program.is_none() {
            return Err(None);
        }
        let display = Display::from_env(&host.env)?;
        display.check().await?;
        Ok(display)
    }

    pub(super) fn opened(&self) -> Option<&Open> {
        if let Self::Open(open) = self { Some(open) } else { None }
    }

    pub(super) fn display(&self) -> Option<&Display> {
        self.opened().map(|open| &open.display)
    }

    pub(super) fn kind(&self) -> desk::Screen {
        match self.opened().map(|open| &open.private) {
            None => desk::Screen::None,
            Some(None) => desk::Screen::Shared,
            Some(Some(_)) => desk::Screen::Virtual,
        }
    }

    /// `host`, as agents and checks must see it for their windows to open on this screen.
    pub(crate) fn surround(&self, host: &Host) -> Host {
        let mut host = host.clone();
        if let Some(Open { private: Some((screen, _)), programs, .. }) = self.opened() {
            for (name, value) in screen.env() {
                match value {
                    Some(value) => host.env.insert(name.into(), value.into()),
                    None => host.env.remove(std::ffi::OsStr::new(name)),
                };
            }
            host.env.extend(programs.profile.env().map(|(name, value)| (name.into(), value)));
        }
        host
    }

    /// `agent`, with the programs that it launches on this screen among its leftovers.
    pub(crate) fn wrap(&self, agent: Arc<dyn Agent>) -> Arc<dyn Agent> {
        match self.opened() {
            Some(open) => Arc::new(WithPrograms(agent, open.programs.clone())),
            None => agent,
        }
    }

    /// What to say about it at the start.
    pub(crate) fn notice(&self) -> Option<Notice> {
        Some(match self {
            Self::None(why) => Notice::ScreenUnusable(why.clone()?.into()),
            Self::Open(open) if open.private.is_none() => Notice::SharedScreen(open.display.to_string()),
            Self::Open(open) => Notice::VirtualScreen(open.display.to_string()),
        })
    }

    /// Lets a virtual screen remove its socket, which one that is only dropped cannot. If programs
    /// outlive the run, it stays for them, and the notice says so.
    pub(crate) async fn close(self) -> Option<Notice> {
        let Self::Open(open) = self else { return None };
        let Open { private, programs, mut folder, .. } = *open;
        folder.disable_cleanup(programs.are_released());
        let (screen, _sandbox) = private?;
        if !programs.are_released() {
            screen.stop().await;
            return None;
        }
        let variables = super::watching::address(&screen).map(|(name, value)| format!("{name}={value}"));
        let address = Vec::from_iter(variables).join(" ");
        Some(
            screen
                .release()
                .await
                .map_or_else(|why| Notice::ScreenUnusable(why.into()), |()| Notice::ScreenKept(address)),
        )
    }
}
