//! An episode's time at the desk: its servers, their pictures, the capture at its end, and what open programs save.

use std::future::Future;
use std::sync::Arc;

use tokio::sync::mpsc::{self, UnboundedReceiver};

use super::effects::Freeze;
use super::{Harness, Ports, RunError};
use crate::agent::{Episode, Outcome, Role};
use crate::desk::{Album, Desk, Equipment, Origin, Outfit, Picture};
use crate::machine::{DeskNeeds, Input, RunState, StoredPicture};
use crate::workspace::{Restored, Scope};
use crate::{PortError, Timestamp};

/// The equipment of the running episode, and the pictures that have yet to be stored.
pub(super) struct Equipped {
    pub(super) equipment: Option<Box<dyn Equipment>>,
    pictures: UnboundedReceiver<(Picture, Timestamp)>,
    /// The desk, if its screen is to be captured at the end.
    camera: Option<Arc<dyn Desk>>,
}

impl Ports {
    /// Gives `episode` its servers. One that needs none, or has no desk, gets none.
    pub(super) async fn equip(
        &self,
        agent: &str,
        episode: &mut Episode,
        needs: Option<&DeskNeeds>,
    ) -> Result<Equipped, PortError> {
        let (album, pictures) = mpsc::unbounded_channel();
        let Some((desk, needs)) = self.desk.as_ref().zip(needs) else {
            return Ok(Equipped { equipment: None, pictures, camera: None });
        };
        let capture = match &needs.shown {
            Some(blob) => Picture::new(Origin::Harness, self.store.blob(blob).await?),
            None => None,
        };
        let clock = self.clock.clone();
        let album = Album::new(move |picture| drop(album.send((picture, clock.now()))));
        let equipment = desk.equip(Outfit { agent, episode, apps: &needs.apps, capture }, album).await?;
        episode.servers = equipment.servers();
        Ok(Equipped { equipment: Some(equipment), pictures, camera: needs.captures.then(|| desk.clone()) })
    }

    /// Runs an episode under its `freeze`. An open program is outside an auditor's overlay, and may be asked to
    /// write the real files. What it saves meanwhile is undone, and counts as touched.
    pub(super) async fn frozen_at_desk(
        &self,
        state: &RunState,
        role: Role,
        freeze: &Freeze,
        episode: impl Future<Output = Outcome>,
    ) -> Result<(Outcome, Option<Restored>), PortError> {
        let frozen = self.frozen(freeze, episode, |outcome| &mut outcome.touched);
        let is_exposed = role.is_auditor() && state.has_open_program() && !matches!(freeze, Freeze::Restore);
        let Some(start) = state.first_snapshot().filter(|_| is_exposed) else { return frozen.await };
        let workspace = &self.workspace;
        let before = workspace.snapshot().await?.id;
        let (mut outcome, _) = frozen.await?;
        let after = workspace.snapshot().await?.id;
        if after == before {
            return Ok((outcome, None));
        }
        let (during, so_far) = (workspace.changes(&before, &after).await?, workspace.changes(start, &before).await?);
        let saved = state.saved_by_programs(&during, &so_far);
        if saved.is_empty() {
            return Ok((outcome, None));
        }
        outcome.touched.extend(saved.iter().cloned());
        Ok((outcome, Some(workspace.restore(&before, &Scope::Only(saved)).await?)))
    }
}

impl Harness {
    /// Runs an episode to its end. Each picture is stored as it comes, so a crash loses none.
    pub(super) async fn attend_at<T>(
        &mut self,
        equipped: &mut Equipped,
        episode: impl Future<Output = T>,
    ) -> Result<T, RunError> {
        let mut episode = std::pin::pin!(episode);
        let output = loop {
            let next = async {
                tokio::select! {
                    biased;
                    output = &mut episode => Ok(output),
                    Some(picture) = equipped.pictures.recv() => Err(picture),
                }
            };
            match self.attend(next).await? {
                Ok(output) => break output,
                Err((picture, at)) => self.keep(&picture, at).await?,
            }
        };
        equipped.pictures.close();
        while let Ok((picture, at)) = equipped.pictures.try_recv() {
            self.keep(&picture, at).await?;
        }
        if let Some(desk) = &equipped.camera {
            match self.attend(desk.capture()).await? {
                Ok(picture) => self.keep(&picture, self.ports.clock.now()).await?,
                Err(error) => {
                    self.commit(Input::CaptureFailed(self.ports.secrets.mask(&error.to_string()).into())).await?;
                }
            }
        }
        Ok(output)
    }

    async fn keep(&mut self, picture: &Picture, at: Timestamp) -> Result<(), RunError> {
        let blob = self.ports.store.put_blob(picture.bytes()).await?;
        self.commit(Input::Pictured(StoredPicture::new(picture, blob, at))).await
    }
}
