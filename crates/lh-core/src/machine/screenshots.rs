//! What a run has seen of its screen, and what an episode needs of the desk.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::RunState;
use super::task::{Assignment, Audit};
use crate::agent::Role;
use crate::desk::{Origin, Screen, Screenshot};
use crate::ledger::{App, AuditKind, Mark};
use crate::workspace::{Change, ChangeKind, WorkPath};
use crate::{BlobId, RequirementId};

#[derive(Debug, Clone, Default)]
pub(crate) struct Screenshots {
    all: Arc<Vec<Arc<Screenshot>>>,
    /// What the harness captured after the latest executor, if that one worked on the screen.
    capture: Option<Arc<Screenshot>>,
    /// Whether a GUI executor has started on the present desktop.
    pub(crate) is_desktop_in_use: bool,
    /// Whether the windows of earlier steps are gone, and no GUI executor has started since.
    pub(crate) is_desktop_lost: bool,
    /// The rounds in which one has started.
    pub(crate) gui_rounds: Arc<BTreeSet<u32>>,
}

impl Screenshots {
    pub(super) fn add(&mut self, screenshot: &Screenshot) {
        let screenshot = Arc::new(screenshot.clone());
        if screenshot.source == Origin::Harness {
            self.capture = Some(screenshot.clone());
        }
        Arc::make_mut(&mut self.all).push(screenshot);
    }

    pub(super) fn start_episode(&mut self, role: Role, round: u32) {
        if role.is_executor() {
            self.capture = None;
        }
        if role == Role::GuiExecutor {
            (self.is_desktop_in_use, self.is_desktop_lost) = (true, false);
            Arc::make_mut(&mut self.gui_rounds).insert(round);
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

    /// Whether a program that a GUI step started may still be open.
    pub(crate) fn has_open_program(&self) -> bool {
        self.processes.left.iter().any(|left| left.gui)
    }

    /// Those of the changes `during` an audit that an open program made, as far as names tell: it saves or converts
    /// a document under that document's name. The documents are what GUI steps changed, and the binary files
    /// among the changes `so_far`. Any other change is the user's.
    #[cfg_attr(not(feature = "driver"), allow(dead_code))]
    pub(crate) fn saved_by_programs(&self, during: &[Change], so_far: &[Change]) -> Vec<WorkPath> {
        let on_screen = self.rounds().filter(|round| self.screenshots.gui_rounds.contains(&round.index));
        // A service's database changes whenever an auditor uses it.
        let has_server = self.processes.left.iter().any(|left| !left.gui && self.is_service(left));
        let binaries = so_far.iter().filter(|it| it.hunks.is_none() && it.kind != ChangeKind::Removed && !has_server);
        let binaries = binaries.map(|it| &it.path).filter(|path| !path.looks_secret());
        let binaries = binaries.filter(|path| !self.history.edited_outside(path, &Mark::default()));
        let documents = BTreeSet::from_iter(on_screen.flat_map(|round| &round.paths).chain(binaries));
        let stems = BTreeSet::from_iter(documents.iter().map(|path| stem(path)));
        let is_saved =
            |path: &&WorkPath| documents.contains(path) || (stems.contains(&stem(path)) && !path.looks_like_source());
        during.iter().map(|change| &change.path).filter(is_saved).cloned().collect()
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

/// A file's name without its folder and its type.
fn stem(path: &WorkPath) -> String {
    let path = path.to_string_lossy();
    camino::Utf8Path::new(&*path).file_stem().unwrap_or_default().into()
}
