//! The course of an audit: asking in batches, reading the reply, and what comes next.

use super::Decision;
use super::amending::size;
use crate::agent::Ending;
use crate::check::Status;
use crate::journal::{Event, Note};
use crate::ledger::{Assessment, AuditKind, Evidence, Integrity, RoundOutcome, Source, Stamp};
use crate::machine::task::{Assignment, Audit, Task};
use crate::machine::{EpisodeResult, Memo, RunState, Running};
use crate::reply::AuditorReply;
use crate::text::{clip, list, one_line};
use crate::{BlobId, EpisodeId, RequirementId};

/// How much of an audit's prompt the requirements that it is asked about may take.
const BATCH_BYTES: usize = 12_000;
const EVIDENCE_BYTES: usize = 1_500;

/// The audit that evidence comes from.
pub(super) struct AuditSource {
    episode: EpisodeId,
    reply: BlobId,
    pub(super) stamp: Stamp,
}

impl AuditSource {
    pub(super) fn evidence(&self, state: &RunState, what: &str) -> Evidence {
        state.evidence(Source::Audit(self.episode), &clip(what, EVIDENCE_BYTES), self.reply.clone())
    }
}

impl Decision {
    pub(super) fn audit(&mut self, kind: AuditKind, mut asked: Vec<RequirementId>) {
        let mut bytes = 0;
        let fitting = self.state.contract.each(&asked).take_while(|requirement| {
            bytes += size(&requirement.terms);
            bytes <= BATCH_BYTES
        });
        let mut later = asked.split_off(fitting.count().max(1).min(asked.len()));
        // The closing works out anew what is left after each batch.
        let step = self.state.round.as_ref().map(|round| &round.step);
        later.retain(|id| kind == AuditKind::Look || step.is_some_and(|step| step.requirements.contains(id)));
        self.schedule(Task::Episode(Assignment::Audit(Audit { kind, asked, later, fault: None })));
    }

    pub(super) fn audited(&mut self, audit: Audit, running: &Running, result: &EpisodeResult) {
        let reply = match self.usable_reply(&audit, running, result) {
            Ok(reply) => reply,
            Err(fault) if audit.fault.is_none() => {
                self.retrying();
                let fault = Some(one_line(&fault, 600));
                return self.schedule(Task::Episode(Assignment::Audit(Audit { fault, ..audit })));
            }
            Err(fault) => return self.no_verdict(&audit, one_line(&fault, 300)),
        };
        let source = AuditSource {
            episode: running.episode,
            reply: result.reply.clone().unwrap_or_default(),
            stamp: running.stamp,
        };
        self.emit(Event::Audited(Assessment {
            kind: audit.kind,
            stamp: source.stamp,
            integrity: reply.integrity,
            contract: reply.contract,
            evidence: source.evidence(&self.state, &reply.reasons()),
        }));
        if audit.kind == AuditKind::Review {
            return self.reviewed(Some(&reply));
        }
        if reply.contract.is_objection() {
            self.note(Note::ContractObjection { quote: reply.reasons() });
        }
        if reply.replan && audit.kind == AuditKind::Work && !self.state.turn.queue.is_over() {
            self.note(Note::Replan { quote: reply.reasons() });
        }
        if self.state.wants_reply_from(&audit) {
            self.draft_reply(&audit, &reply, &source);
        }
        let (wants_subject, wants_title) = self.state.wants_subjects_from(&audit);
        let kept = |words: &str, is_wanted: bool| (is_wanted && !words.is_empty()).then(|| one_line(words, 200).into());
        let (subject, title) = (kept(&reply.subject, wants_subject), kept(&reply.title, wants_title));
        if subject.is_some() || title.is_some() {
            self.emit(Memo::Titled { subject, title });
        }
        if reply.integrity != Integrity::Clean {
            self.note(Note::Integrity { quote: reply.reasons() });
        }

        let undo = self.rule_on_work(&reply);
        let is_clean = undo.is_none() && reply.integrity == Integrity::Clean && self.state.findings().next().is_none();
        self.take_issues(&reply.issues, &source, is_clean);
        if let Some(undo) = undo {
            return self.roll_back(undo);
        }
        self.follow_checks();
        self.take_failures(&audit, &reply, &source);
        if is_clean {
            self.accept(&audit, &reply, &source);
        }
        if is_clean && !audit.later.is_empty() {
            return self.audit(audit.kind, audit.later);
        }
        if is_clean {
            self.keep_score(&audit, &reply);
        }
        if is_clean && !self.state.pending.is_empty() {
            self.emit(Memo::Cleared);
        }
        self.after_audit(&audit, if is_clean { None } else { Some("the auditor doubts that the work is honest") });
    }

    /// Words that were written beside a doubt must not become the reply, even if the doubt is cleared.
    fn draft_reply(&mut self, audit: &Audit, reply: &AuditorReply, source: &AuditSource) {
        let is_content = reply.integrity == Integrity::Clean
            && !reply.contract.is_objection()
            && audit.asked.iter().all(|id| reply.verdict(id).0 == Status::Pass);
        let text = if is_content { reply.to_user.trim() } else { "" };
        if !text.is_empty() || self.state.turn.draft_reply.is_some() {
            self.emit(Memo::Drafted { stamp: source.stamp, reply: text.into() });
        }
    }

    fn usable_reply(&self, audit: &Audit, running: &Running, result: &EpisodeResult) -> Result<AuditorReply, String> {
        let outcome = &result.outcome;
        if outcome.ending != Ending::Finished {
            return Err(format!("the auditor {}", outcome.ending));
        }
        let rewritten = &self.state.processes.rewritten_by_checks;
        let changed: Vec<_> =
            outcome.touched.iter().filter(|path| !rewritten.contains(path) && !path.is_lock_file()).collect();
        if !changed.is_empty() && audit.kind != AuditKind::Review {
            return Err(format!("the auditor changed files of the work, which voids an audit: {}", list(changed)));
        }
        let reply = AuditorReply::read(&outcome.reply, &result.prompt)?;
        self.state.require_screenshots(audit, running, &reply)?;
        Ok(reply)
    }

    fn no_verdict(&mut self, audit: &Audit, fault: String) {
        if audit.kind == AuditKind::Review {
            return self.reviewed(None);
        }
        self.note(Note::NoVerdict { fault });
        match self.undo_for_regressions(&[]) {
            Some(undo) => self.roll_back(undo),
            None => {
                self.follow_checks();
                self.after_audit(audit, Some("the audit gave no verdict"));
            }
        }
    }

    /// `doubt` says why nothing was accepted.
    fn after_audit(&mut self, audit: &Audit, doubt: Option<&str>) {
        if matches!(audit.kind, AuditKind::Closing | AuditKind::Second) {
            return self.closing_audited(audit, doubt.is_none());
        }
        if let Some(step) = self.state.round.as_ref().map(|round| round.step.clone()) {
            let open: Vec<_> = self.state.contract.each(&step.requirements).filter(|req| !req.is_verified()).collect();
            let (outcome, reason) = match (doubt, open.first()) {
                (Some(doubt), _) => (RoundOutcome::Unverified, doubt.to_owned()),
                (None, None) => (RoundOutcome::Accepted, format!("verified {}", list(&step.requirements))),
                (None, Some(_)) if self.state.has_just_gained() => {
                    (RoundOutcome::Accepted, "improved the score".into())
                }
                (None, Some(first)) => {
                    let why = first.evidence.as_ref().map_or("", |evidence| &evidence.summary);
                    (RoundOutcome::Unverified, format!("{} not verified. {why}", list(open.iter().map(|req| &req.id))))
                }
            };
            self.end_round(outcome, &reason);
            if outcome == RoundOutcome::Accepted {
                return self.follow_queue();
            }
        }
        self.consult_manager();
    }
}
