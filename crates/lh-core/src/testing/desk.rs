//! A screen whose pictures are a few bytes each.

use async_trait::async_trait;

use super::Shared;
use crate::agent::ToolServer;
use crate::desk::{Album, Desk, Equipment, Origin, Outfit, Picture};
use crate::{EpisodeId, PortError};

/// Gives each episode that needs it one server, `desk`, and takes pictures when a script asks.
#[derive(Debug, Clone, Default)]
pub struct MemoryDesk(Shared<State>);

#[derive(Default)]
struct State {
    showing: String,
    fault: Option<String>,
    album: Option<Album>,
    shown: Vec<(EpisodeId, Picture)>,
}

impl MemoryDesk {
    /// The picture of a screen that shows `text`: the start of a PNG file, and then the text.
    pub fn picture(origin: Origin, text: &str) -> Option<Picture> {
        Picture::new(origin, [b"\x89PNG", text.as_bytes()].concat())
    }

    /// Puts `text` on the screen.
    pub fn show(&self, text: &str) {
        self.0.lock().showing = text.into();
    }

    /// From now on, a capture fails for this reason.
    pub fn go_dark(&self, reason: &str) {
        self.0.lock().fault = Some(reason.into());
    }

    /// Takes a picture as a tool of the running episode does. With no episode at the desk, it is lost.
    pub fn take(&self, origin: Origin) {
        let state = self.0.lock();
        if let Some((album, picture)) = state.album.as_ref().zip(Self::picture(origin, &state.showing)) {
            album.add(picture);
        }
    }

    /// Whether an episode's equipment has yet to be closed.
    pub fn is_occupied(&self) -> bool {
        self.0.lock().album.is_some()
    }

    /// The captures that episodes were to be shown.
    pub fn shown(&self) -> Vec<(EpisodeId, Picture)> {
        self.0.lock().shown.clone()
    }
}

#[async_trait]
impl Desk for MemoryDesk {
    async fn capture(&self) -> Result<Picture, PortError> {
        let state = self.0.lock();
        let picture = Self::picture(Origin::Harness, &state.showing).filter(|_| state.fault.is_none());
        picture.ok_or_else(|| PortError::new(state.fault.clone().unwrap_or_default()))
    }

    async fn equip(&self, outfit: Outfit<'_>, album: Album) -> Result<Box<dyn Equipment>, PortError> {
        let mut state = self.0.lock();
        state.album = Some(album);
        state.shown.extend(outfit.capture.map(|picture| (outfit.episode.id, picture)));
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Equipment for MemoryDesk {
    fn servers(&self) -> Vec<ToolServer> {
        vec![ToolServer::new("desk", "true")]
    }

    async fn close(self: Box<Self>) {
        self.0.lock().album = None;
    }
}
