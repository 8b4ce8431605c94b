//! A run's work as a commit or a pull request tells it, to someone who knows nothing of the run.

use std::collections::BTreeSet;

use super::review::{Reader, by_review, code, concerns_maintainer, remark};
use super::score::relative;
use super::subject::{headline, issue_number};
use super::{Text, resting_on};
use crate::check::Status;
use crate::journal::End;
use crate::ledger::{CheckOwner, CheckState, Grounds, Requirement, Round, RoundOutcome};
use crate::machine::{Concern, RunState, Services};
use crate::say;
use crate::score::{Change, Measurement, Subject};
use crate::text::{clip, one_line, printable};

const COLUMNS: usize = 72;
const MOST_ITEMS: usize = 30;
const ITEM_BYTES: usize = 500;
const ACCOUNT_BYTES: usize = 8_000;

/// The text of a commit or a pull request, in the run's language. It names none of the run's ids.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// One line of at most 72 characters.
    pub subject: String,
    /// Markdown that also reads well as plain text. Parts of it come from agents.
    pub body: String,
}

impl Message {
    /// All of the verified work: what changed, how it was verified, what is left, and the review list.
    pub fn of_run(state: &RunState) -> Self {
        let (milestones, is_complete) = (state.milestones(), state.end() == Some(&End::Complete));
        let (last, kept) = (milestones.last(), state.kept_rounds());
        let is_in = |round: &&Round| kept.contains(&round.index) && last.is_some_and(|last| round.index <= last.round);
        let draft = Draft::new(state, state.rounds().filter(is_in));
        let title = state.trail.title.as_ref().filter(|(files, _)| last.is_some_and(|last| last.snapshot == *files));
        // The goal of a run that has only a plan names the plan's file.
        let is_goal_fit = is_complete && (state.settings().plan.is_empty() || !state.goal().contains(".md"));
        let subject = title.and_then(|(_, title)| draft.headline(title));
        let subject = subject.or_else(|| if let [only] = draft.rounds[..] { draft.given_subject(only) } else { None });
        let subject = subject.or_else(|| headline(state.goal()).filter(|_| is_goal_fit));

        let reply = state.written_reply().filter(|reply| is_complete && !reply.is_empty());
        let own_checks = state.checks().filter(|check| check.owner != CheckOwner::Requirement);
        let verified = state.contract.required().filter(|known| known.is_verified()).map(|known| draft.pass(known));
        let left = state.contract.required().filter(|known| !known.is_verified());
        let parts = [
            if is_complete {
                String::new()
            } else {
                draft.said(&say!("This is unfinished work.", "这项工作尚未完成。"))
            },
            reply.map_or_else(|| draft.steps(), |reply| draft.plain(&clip(reply, ACCOUNT_BYTES))),
            draft.score(0, u32::MAX).unwrap_or_default(),
            draft.verified(verified.chain(own_checks.filter(|_| is_complete).filter_map(|check| draft.reading(check)))),
            draft.section(&say!("Not done:", "尚未完成："), left.map(|known| one_line(&known.terms.text, ITEM_BYTES))),
            draft.for_review(state.review(&Services::default())),
            issue_number(state.goal()).map(|number| format!("Refs #{number}")).unwrap_or_default(),
        ];
        draft.finish(subject, parts)
    }

    /// The work of the rounds after `after`, up to `last`.
    pub fn of_rounds(state: &RunState, after: u32, last: u32) -> Self {
        let is_in = |round: &&Round| {
            after < round.index && round.index <= last && round.outcome != Some(RoundOutcome::RolledBack)
        };
        let draft = Draft::new(state, state.rounds().filter(is_in));
        let ids: BTreeSet<_> = state.rounds().filter(is_in).flat_map(|round| &round.requirements).collect();
        let verified = state.requirements().filter(|known| ids.contains(&known.id) && known.is_verified());
        let parts = [
            draft.steps(),
            draft.score(after, last).unwrap_or_default(),
            draft.verified(verified.map(|known| draft.pass(known))),
            draft.for_review(state.review_of_rounds(&draft.rounds.iter().map(|round| round.index).collect())),
        ];
        draft.finish(None, parts)
    }

    /// As git takes it, with its prose wrapped.
    pub fn for_commit(&self) -> String {
        let (mut text, mut is_code) = (format!("{}\n\n", self.subject), false);
        for line in self.body.lines() {
            is_code ^= line.starts_with("```");
            let is_prose = !is_code && !line.starts_with([' ', '\t', '|']);
            let (hang, mut used) = (if line.starts_with("- ") { "  " } else { "" }, 0);
            for (n, word) in line.split(' ').enumerate() {
                let width = word.chars().count();
                // Git takes a line that starts with `#` for a comment, when the message is edited.
                if is_prose && used > 2 && used + 1 + width > COLUMNS && !word.starts_with('#') {
                    text.extend(["\n", hang]);
                    used = hang.len();
                } else if n > 0 {
                    text.push(' ');
                    used += 1;
                }
                text += word;
                used += width;
            }
            text.push('\n');
        }
        text
    }
}

struct Draft<'a> {
    state: &'a RunState,
    /// Those that changed files.
    rounds: Vec<&'a Round>,
}

impl<'a> Draft<'a> {
    fn new(state: &'a RunState, rounds: impl Iterator<Item = &'a Round>) -> Self {
        Self { state, rounds: rounds.filter(|round| round.files_changed > 0).collect() }
    }

    fn finish(&self, subject: Option<String>, parts: impl IntoIterator<Item = String>) -> Message {
        // Earlier tries at a requirement led to the last.
        let main = self.rounds.iter().rev().find(|round| round.outcome != Some(RoundOutcome::Unverified));
        let subject = subject.or_else(|| self.subject(main.or(self.rounds.last())?)).unwrap_or_else(|| self.by_files());
        let body = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n");
        Message { subject: printable(&subject).into_owned(), body: printable(&body).into_owned() }
    }

    fn said(&self, text: &Text) -> String {
        text.in_language(self.state.settings().language).into()
    }

    fn headline(&self, words: &str) -> Option<String> {
        headline(words).filter(|subject| self.plain(subject) == *subject)
    }

    fn given_subject(&self, round: &Round) -> Option<String> {
        self.headline(self.state.trail.subjects.get(&round.index)?)
    }

    fn subject(&self, round: &Round) -> Option<String> {
        let of_requirement =
            || self.state.contract.each(&round.requirements).find_map(|it| self.headline(&it.terms.text));
        self.given_subject(round).or_else(|| self.headline(&round.goal)).or_else(of_requirement)
    }

    fn by_files(&self) -> String {
        let paths = self.rounds.iter().flat_map(|round| &round.paths).map(ToString::to_string);
        let names: BTreeSet<_> = paths.filter_map(|path| path.rsplit('/').next().map(|it| one_line(it, 200))).collect();
        let names = Vec::from_iter(names).join(", ");
        let fits = (1..COLUMNS - 8).contains(&names.len());
        self.said(&if fits {
            say!("Update {names}", "更新 {names}")
        } else {
            say!("Update the project", "更新项目")
        })
    }

    /// A model's words without the run's ids. One that the user wrote too, or that names a file, is no id.
    fn plain(&self, words: &str) -> String {
        let state = self.state;
        let is_evidence = |word: &str| {
            word.strip_prefix('E').and_then(|n| n.parse().ok()).is_some_and(|n| (1..=state.evidence_count).contains(&n))
        };
        let is_id = |word: &str| {
            let names_file = || self.rounds.iter().flat_map(|it| &it.paths).any(|path| path.to_string().contains(word));
            word.contains(|c: char| c.is_ascii_digit())
                && word.contains(char::is_alphabetic)
                && (word.starts_with("finding-") || is_evidence(word) || state.contract.get(&word.into()).is_some())
                && !state.goal().contains(word)
                && !names_file()
        };
        let is_gap = |c: char| !c.is_ascii_alphanumeric() && c != '-';
        let mut text = String::with_capacity(words.len());
        for piece in words.split_inclusive(is_gap) {
            let (word, gap) = piece.split_at(piece.trim_end_matches(is_gap).len());
            if let Some(check) = state.checks().find(|it| word.starts_with("check-") && it.id.as_str() == word) {
                text += &code(&check.check);
            } else if !is_id(word) {
                text += word;
            } else if let Some(known) = state.contract.get(&word.into()) {
                text += &format!("\"{}\"", one_line(&known.terms.text, 80));
            } else if is_evidence(word) {
                text += &self.said(&say!("the evidence", "证据"));
            } else {
                text += &self.said(&say!("this change", "此改动"));
            }
            text += gap;
        }
        text
    }

    fn section(&self, heading: &Text, items: impl Iterator<Item = String>) -> String {
        let mut items = Vec::from_iter(items.collect::<indexmap::IndexSet<_>>());
        let more = items.len().saturating_sub(MOST_ITEMS);
        items.truncate(MOST_ITEMS);
        items.extend((more > 0).then(|| self.said(&say!("and {more} more", "另有 {more} 项"))));
        if items.is_empty() { String::new() } else { format!("{}\n- {}", self.said(heading), items.join("\n- ")) }
    }

    /// The subject says it all for one step.
    fn steps(&self) -> String {
        let rounds = self.rounds.iter().filter(|_| self.rounds.len() > 1);
        self.section(&say!("Changes:", "改动："), rounds.filter_map(|round| self.subject(round)))
    }

    /// What the rounds after `after`, up to `last`, did to the score.
    fn score(&self, after: u32, last: u32) -> Option<String> {
        let command = code(&self.state.settings().objective.as_ref()?.command);
        let counts = |it: &&Measurement| it.kept && it.score.is_some() && it.change != Change::Same && it.round <= last;
        let points = Vec::from_iter(self.state.standing_scores().filter(counts));
        let first = points.iter().position(|point| point.round > after && point.subject != Subject::Outside)?;
        let (before, now) = (*points.get(first.checked_sub(1)?)?, *points.last()?);
        let change = relative(before, now);
        Some(self.said(&say!(
            "{command} went from {before} to {now}{change}.",
            "{command} 的结果由 {before} 变为 {now}{change}。",
            before,
            now,
            change
        )))
    }

    fn verified(&self, items: impl Iterator<Item = String>) -> String {
        self.section(&say!("Verified:", "已验证："), items)
    }

    fn pass(&self, known: &Requirement) -> String {
        let text = self.plain(one_line(&known.terms.text, ITEM_BYTES).trim_end_matches(['.', '。']));
        let how = match (known.terms.check.as_ref().map(code), known.grounds()) {
            (Some(check), Some(Grounds::CheckTurned)) => {
                say!("{check} failed before, and passes now", "{check} 此前失败，现已通过")
            }
            (Some(check), Some(Grounds::CheckWritten)) => {
                say!(
                    "{check} passes, with tests that this change wrote or edited",
                    "{check} 通过，所用测试由本次改动编写或修改"
                )
            }
            (Some(check), Some(Grounds::CheckHeld)) => {
                say!("{check} passes, and did not fail before", "{check} 通过，此前也未失败")
            }
            (Some(check), Some(grounds @ Grounds::CheckFlaky)) => {
                say!("{check}: {how}", "{check}：{how}", how = resting_on(grounds))
            }
            _ => by_review(),
        };
        self.said(&say!("{text} ({how})", "{text}（{how}）", how))
    }

    fn reading(&self, check: &CheckState) -> Option<String> {
        let (reading, command) = (check.latest().filter(|reading| reading.has_passes())?, code(&check.check));
        let counts = reading.tests().map(|tests| (tests.counts.passed, tests.counts.failed));
        Some(self.said(&match counts {
            Some((passed, failed)) if reading.status != Status::Pass => {
                say!(
                    "{command}: {passed} passed, and {failed} failed as before",
                    "{command}：{passed} 个通过，{failed} 个仍然失败"
                )
            }
            Some((passed, _)) if passed > 0 => say!("{command}: {passed} passed", "{command}：{passed} 个通过"),
            _ => say!("{command} passes", "{command} 通过"),
        }))
    }

    fn for_review(&self, concerns: Vec<Concern>) -> String {
        let item = |concern| {
            let told = remark(self.state, concern, Reader::Maintainer);
            let (label, text, why) = (told.label.capitalised(), told.text, Text::verbatim(told.quote));
            self.plain(&self.said(&match why.is_empty() {
                true => say!("{label}: {text}", "{label}：{text}", label, text),
                false => say!("{label}: {text}. {why}", "{label}：{text}。{why}", label, text, why),
            }))
        };
        self.section(&say!("For review:", "请留意："), concerns.into_iter().filter(concerns_maintainer).map(item))
    }
}
