//! What a run has seen of its screen, and what an episode needs of the desk.

use std::sync::Arc;

use super::RunState;
use super::task::{Assignment, Audit};
use crate::agent::Role;
use crate::desk::{Origin, Screen, Screenshot};
use crate::ledger::{App, AuditKind};
use crate::{BlobId, RequirementId};

#[derive(Debug, Clone, Default)]
pub(crate) struct Screenshots {
    all: Arc<Vec<Arc<Screenshot>>>,
    /// What the harness captured after the latest executor, if that one worked on the screen.
    capture: Option<Arc<Screenshot>>,
    /// Whether a GUI executor has started on the present desktop.
    pub(crate) is_desktop_in_use: bool,
    /// Whether the desktop of earlier steps is gone, and no GUI executor has started since.
    pub(crate) is_desktop_lost: bool,
}

impl Screenshots {
    pub(super) fn add(&mut self, screenshot: &Screenshot) {
        let screenshot = Arc::new(screenshot.clone());
        if screenshot.source == Origin::Harness {
            self.capture = Some(screenshot.clone());
        }
        Arc::make_mut(&mut self.all).push(screenshot);
    }

    pub(super) fn start_episode(&mut self, role: Role) {
        if role.is_executor() {
            self.capture = None;
        }
        if role == Role::GuiExecutor {
            (self.is_desktop_in_use, self.is_desktop_lost) = (true, false);
        }
    }

    pub(super) fn lose_desktop(&mut self) {
        (self.is_desktop_in_use, self.is_desktop_lost) = (false, true);
    }
}

/// What an episode needs of the [`Desk`](crate::desk::Desk).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DeskNeeds {
    /// The web apps that it is to try.
    pub apps: Vec<(RequirementId, App)>,
    /// The capture that it is to be shown.
    pub shown: Option<BlobId>,
    /// Whether the screen is captured when it ends.
    pub captures: bool,
}

impl RunState {
    /// Every screenshot, oldest first.
    pub fn screenshots(&self) -> impl DoubleEndedIterator<Item = &Screenshot> + ExactSizeIterator + Clone {
        self.screenshots.all.iter().map(Arc::as_ref)
    }

    /// The screen as the latest step left it.
    pub(crate) fn capture(&self) -> Option<&Screenshot> {
        self.screenshots.capture.as_deref()
    }

    pub(crate) fn apps_under<'a>(&'a self, audit: &'a Audit) -> impl Iterator<Item = (&'a RequirementId, &'a App)> {
        let asked = self.contract.each(&audit.asked).filter(|_| audit.kind != AuditKind::Review);
        asked.filter_map(|known| Some((&known.id, known.terms.app.as_ref()?)))
    }

    pub(super) fn desk_needs(&self, assignment: &Assignment, role: Role) -> Option<DeskNeeds> {
        let apps: Vec<_> = match assignment {
            Assignment::Audit(audit) if audit.kind == AuditKind::Review => return None,
            Assignment::Audit(audit) => self.apps_under(audit).map(|(id, app)| (id.clone(), app.clone())).collect(),
            _ => Vec::new(),
        };
        (matches!(role, Role::GuiExecutor | Role::GuiAuditor) || !apps.is_empty()).then(|| DeskNeeds {
            apps,
            shown: self.capture().filter(|_| role == Role::GuiAuditor).map(|shot| shot.blob.clone()),
            captures: role == Role::GuiExecutor && self.environment.screen != Screen::None,
        })
    }
}
