//! Which screen a run has: the user's, one of its own, or none.

use lh_computer::{Display, VirtualScreen};
use lh_core::desk;
use lh_store::Root;

use crate::config::DisplayChoice;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::notice::Notice;
use crate::site::Enclosure;

/// A screen that answered when the process took up the run.
pub(crate) enum Screen {
    /// With the reason, if the user seems to have one that cannot be used.
    None(Option<lh_computer::Error>),
    Shared(Display),
    Virtual(Box<Private>),
}

/// An Xvfb, and what it needs for as long as it runs.
pub(crate) struct Private {
    screen: VirtualScreen,
    _sandbox: Enclosure,
    _cookie: tempfile::TempDir,
}

impl Screen {
    pub(crate) async fn open(choice: DisplayChoice, host: &Host, root: &Root) -> Result<Self> {
        match choice {
            DisplayChoice::None => Ok(Self::None(None)),
            DisplayChoice::Auto => Ok(Self::of_the_user(host).await),
            DisplayChoice::Virtual if host.program.is_none() => {
                Err(Error::refused("agents cannot reach a virtual screen without an lh-harness binary")
                    .with_hint("name one in `Host::program`, or set `display` to auto"))
            }
            DisplayChoice::Virtual => {
                let sandbox = Enclosure::for_inspection(host, root)?;
                let (folder, cookie) = host.temporary_folder("lh-harness-")?;
                let screen = VirtualScreen::start(&sandbox, &folder).await?;
                Ok(Self::Virtual(Box::new(Private { screen, _sandbox: sandbox, _cookie: cookie })))
            }
        }
    }

    pub(crate) async fn of_the_user(host: &Host) -> Self {
        if !host.has_screen() || host.program.is_none() {
            return Self::None(None);
        }
        let checked = async {
            let display = Display::from_env(&host.env)?;
            display.check().await.map(|_| display)
        };
        checked.await.map_or_else(|why| Self::None(Some(why)), Self::Shared)
    }

    pub(crate) fn display(&self) -> Option<&Display> {
        match self {
            Self::None(_) => None,
            Self::Shared(display) => Some(display),
            Self::Virtual(private) => Some(private.screen.display()),
        }
    }

    pub(super) fn kind(&self) -> desk::Screen {
        match self {
            Self::None(_) => desk::Screen::None,
            Self::Shared(_) => desk::Screen::Shared,
            Self::Virtual(_) => desk::Screen::Virtual,
        }
    }

    /// `host`, as agents and checks must see it for their windows to open on this screen.
    pub(crate) fn surround(&self, host: &Host) -> Host {
        let mut host = host.clone();
        if let Self::Virtual(private) = self {
            for (name, value) in private.screen.env() {
                match value {
                    Some(value) => host.env.insert(name.into(), value.into()),
                    None => host.env.remove(std::ffi::OsStr::new(name)),
                };
            }
        }
        host
    }

    /// What to say about it at the start.
    pub(crate) fn notice(&self) -> Option<Notice> {
        Some(match self {
            Self::None(why) => Notice::ScreenUnusable(why.clone()?.into()),
            Self::Shared(display) => Notice::SharedScreen(display.to_string()),
            Self::Virtual(private) => Notice::VirtualScreen(private.screen.display().to_string()),
        })
    }

    /// Lets a virtual screen remove its socket, which one that is only dropped cannot.
    pub(crate) async fn close(self) {
        if let Self::Virtual(private) = self {
            let Private { screen, _sandbox, _cookie } = *private;
            screen.stop().await;
        }
    }
}
