//! A run's work as a pull request.

use lh_core::narration::Message;
use lh_core::workspace::WorkPath;
use lh_store::{Checkout, Proposal, Proposed};

use super::ProjectRun;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::notice::Notice;
use crate::session;

impl ProjectRun {
    /// The title and description of a pull request of its verified work, with secrets masked.
    pub fn pull_request_text(&self) -> Result<Message> {
        let state = self.records.state()?;
        if state.milestones().is_empty() {
            return Err(Error::refused(format!("run {} has no verified change to the files", state.id()))
                .with_hint(format!("`{}` shows where it stands", self.command_line().command("status", ""))));
        }
        let (mut message, secrets) = (Message::of_run(&state), self.secrets());
        secrets.scrub(&mut message.subject);
        secrets.scrub(&mut message.body);
        Ok(message)
    }

    /// Puts its verified work, and nothing else, on a branch of the user's repository. It must not be live.
    /// A [notice](Notice::KeysWithheld) names the files that a key was kept out of.
    pub fn pull_request(&self, mut proposal: Proposal) -> Result<Proposed> {
        let (host, run) = (&self.project.host, &self.records);
        session::refuse_live(host, run, &self.project.place)?;
        let checkout = Checkout::of(run)?;
        let repo = checkout.as_ref().map_or(run.root(), Checkout::source).dir();
        let plan = Config::saved(run.state()?.settings())?.setup.plan;
        let plan = plan.map(|file| file.canonicalize_utf8().unwrap_or(file));
        let inside = plan.as_ref().and_then(|file| file.strip_prefix(repo).ok());
        proposal.leave_out.extend(inside.map(|file| WorkPath::from(Vec::from_iter(file).join("/").into_bytes())));

        let proposed = proposal.make(host.git(repo), repo, run, &self.secrets())?;
        if !proposed.withheld.is_empty() {
            self.project.supervisor.notice(&Notice::KeysWithheld(proposed.withheld.clone()));
        }
        Notice::of_copies(run).inspect(|notice| self.project.supervisor.notice(notice));
        Ok(proposed)
    }
}
