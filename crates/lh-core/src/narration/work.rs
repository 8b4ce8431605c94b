//! What the roles did, and what became of it.

use super::Tone::{Bad, Good, Plain, Quiet, Warning};
use super::amounts::{counted, dollars};
use super::ledger::{caveat, standing, unrestored};
use super::recorded::{check_summary, recorded};
use super::{Detail, GIST_BYTES, Kind, Moment, Scene, Text, Worded};
use crate::agent::{Ending, Role, Usage};
use crate::journal::{Bookkeeping, Duty, Event, LaneEvent, ToolUse};
use crate::ledger::{
    Assessment, AuditKind, Basis, ContractVerdict, Evidence, Grounds, Integrity, RequirementStatus, Rollback,
    RoundOutcome, Source, Step,
};
use crate::machine::Memo;
use crate::say;
use crate::settings::Backend;
use crate::text::{list, one_line};
use crate::{EpisodeId, RequirementId};

impl<'a> Scene<'a, '_> {
    pub(super) fn step(&self, round: u32, step: &Step) -> Moment<'a> {
        let (goal, ids) = (self.gist(&step.goal), &step.requirements);
        let signs = step.acceptance.iter().map(|sign| say!("Accepted when: {sign}", "验收标准：{sign}"));
        let limits = step.boundaries.iter().map(|limit| say!("Leave alone: {limit}", "不得改动：{limit}"));
        let breaks = step.may_break.iter().map(|check| say!("May break: {check}", "允许破坏：{check}"));
        let warning = step.irreversible.then(|| say!("It cannot be undone.", "这一步不可撤销。"));
        let details = signs.chain(limits).chain(breaks).chain(warning).take_while(|_| !self.is_brief);
        let label = say!("round {round}", "第 {round} 轮");
        Kind::Step.told(Plain, label, say!("{goal} ({ids})", "{goal}（{ids}）", ids)).with(details.map(Detail::new))
    }

    fn role(&self, role: Role, lane: Option<u32>) -> Text {
        lane.map_or_else(|| if self.is_brief { role.short_name() } else { role.text() }, super::lanes::name)
    }

    pub(super) fn launched(&self, role: Role, duty: Duty, backend: &Backend, lane: Option<u32>) -> Option<Moment<'a>> {
        // The reply is written after the ending has been told, and a lane has a line of its own.
        let is_told = !self.is_brief || (duty != Duty::Reply && lane.is_none());
        is_told.then(|| {
            Kind::Episode.told(
                Quiet,
                self.role(role, lane),
                say!("{duty}, on {backend}", "{duty}，使用 {backend}", duty, backend),
            )
        })
    }

    pub(super) fn ended(
        &self,
        episode: EpisodeId,
        ending: &Ending,
        usage: &Usage,
        tools: &ToolUse,
    ) -> Option<Moment<'a>> {
        let running = self.before.launch_of(episode)?;
        let (label, took) = (self.role(running.role, running.lane), self.entry.at.since(running.since));
        let used = [
            tools.reported.then(|| counted(tools.calls, "tool call", "次工具调用")),
            usage.cost_usd.map(|usd| dollars(usd).text()),
        ];
        let facts = |first| Text::joined([first].into_iter().chain(used.into_iter().flatten()));
        if *ending == Ending::Finished {
            let moment = Kind::EpisodeEnd.told(Plain, label, facts(say!("finished in {took}", "用时 {took}", took)));
            if !self.is_brief {
                return Some(moment);
            }
            let account = self.entry.events.iter().find_map(|event| {
                if let Event::Lane(LaneEvent::Finished { account, .. }) = event {
                    return Some(self.gist(account));
                }
                let Event::Bookkeeping(Bookkeeping(Memo::Claimed { account, .. })) = event else { return None };
                Some(self.gist(account))
            });
            return running.role.is_executor().then(|| moment.quoting(account.unwrap_or_default()));
        }
        let text = if self.is_brief { ending.text().map(|how| one_line(how, 2 * GIST_BYTES)) } else { ending.text() };
        let calls = tools.in_flight.iter().map(|call| Detail::new(say!("in flight: {call}", "尚未返回的调用：{call}")));
        Some(Moment { aside: facts(took.text()), ..Kind::EpisodeEnd.told(Warning, label, text) }.with(calls))
    }

    pub(super) fn refuted(&self) -> Moment<'a> {
        let by = if self.has(|event| matches!(event, Event::Audited(_))) {
            say!("the auditor finds it unmet", "审计者认为没有达成")
        } else if self.has(|event| matches!(event, Event::Snapshotted { .. })) {
            say!("no file has changed", "没有文件被改动")
        } else {
            say!("a check is red", "有检查未通过")
        };
        Kind::Note.told(
            Bad,
            say!("refused", "已拒绝"),
            say!("the step does not count as done: {by}", "这一步不算完成：{by}", by),
        )
    }

    pub(super) fn audited(&self, audit: &Assessment) -> Option<Moment<'a>> {
        let Assessment { kind, integrity, contract, evidence, .. } = audit;
        let is_aligned = *contract == ContractVerdict::Aligned;
        if !self.is_brief {
            let tone = match integrity {
                Integrity::Clean if is_aligned => Good,
                Integrity::Clean | Integrity::Suspect => Warning,
                Integrity::Violation => Bad,
            };
            let text = say!("{integrity}, and {contract}", "{integrity}，{contract}", integrity, contract);
            return Some(Kind::Audit.told(tone, say!("audit", "审计"), text).quoting(self.gist(&evidence.summary)));
        }
        if *kind == AuditKind::Review && is_aligned {
            let text = say!("the auditor finds the contract true to the goal", "审计者认为需求与目标一致");
            return Some(Kind::Audit.told(Plain, say!("review", "审查"), text));
        }
        let passes = self.entry.events.iter().filter(|_| *kind == AuditKind::Closing).filter_map(|event| {
            let Event::Verified { requirement, .. } = event else { return None };
            Some(self.pass(requirement))
        });
        let (en, zh): (Vec<_>, Vec<_>) = passes.map(|pass| (pass.en().to_owned(), pass.zh().to_owned())).unzip();
        let (en, zh) = (list(en), list(zh));
        let text = say!("again, on the final files: {en}", "已在最终的文件上再次验证：{zh}");
        (!en.is_empty()).then(|| Kind::Audit.told(Good, RequirementStatus::Verified, text))
    }

    pub(super) fn verified(&self, id: &RequirementId, basis: Basis, evidence: &Evidence) -> Option<Moment<'a>> {
        // In brief, a closing audit names its passes itself.
        let is_closing = |event: &Event| matches!(event, Event::Audited(audit) if audit.kind == AuditKind::Closing);
        (!self.is_brief || !self.has(is_closing)).then(|| {
            standing(RequirementStatus::Verified, Some(basis), self.pass(id)).quoting(self.gist(&evidence.summary))
        })
    }

    fn grounds(&self, id: &RequirementId) -> Option<Grounds> {
        self.state.contract.get(id).and_then(|known| known.pass).map(|pass| pass.grounds)
    }

    fn pass(&self, id: &RequirementId) -> Text {
        say!("{id}{caveat}", "{id}{caveat}", caveat = caveat(self.grounds(id)))
    }

    pub(super) fn changed(&self, id: &RequirementId, status: RequirementStatus, why: Option<&Evidence>) -> Moment<'a> {
        let grounds = self.grounds(id);
        let text = match status {
            RequirementStatus::Verified => {
                say!("{id} holds again{caveat}", "{id} 重新成立{caveat}", caveat = caveat(grounds))
            }
            RequirementStatus::Failed => say!("{id} is not met", "{id} 没有达成"),
            RequirementStatus::Regressed => say!("{id} no longer holds", "{id} 不再成立"),
            RequirementStatus::Retired => say!("{id} is no longer demanded", "不再要求 {id}"),
            RequirementStatus::Open => say!("{id} is not verified", "{id} 尚未验证"),
        };
        // What a check showed is a few lines up.
        let said = why.filter(|why| !self.is_brief || matches!(why.source, Source::Audit(_)));
        standing(status, grounds.map(Grounds::basis), text).quoting(self.gist(said.map_or("", |said| &said.summary)))
    }

    pub(super) fn round_ended(&self, round: u32, outcome: RoundOutcome, reason: &str) -> Option<Moment<'a>> {
        if self.is_brief {
            let text = say!(
                "the work of round {round} stays in place, to be built on",
                "第 {round} 轮的工作保留在原处，供后续继续"
            );
            return (outcome == RoundOutcome::Unverified)
                .then(|| Kind::RoundEnd.told(Warning, say!("unverified", "未验证"), text));
        }
        let undone = self.entry.events.iter().find_map(|event| {
            let Event::RolledBack(Rollback { cause, broken_tests, .. }) = event else { return None };
            let tests = if broken_tests.is_empty() { String::new() } else { format!("（{}）", list(broken_tests)) };
            Some(Text::new(format_args!("{reason}"), format_args!("{}{tests}", cause.text().zh())))
        });
        let tone = match outcome {
            RoundOutcome::Accepted => Good,
            RoundOutcome::Unverified => Warning,
            RoundOutcome::RolledBack => Bad,
        };
        let label = say!("round {round} was {outcome}", "第 {round} 轮{outcome}", outcome);
        // The reason may end in what a check showed.
        let mut shown = self.state.checks.iter().filter_map(|check| Some(&check.latest()?.evidence.summary));
        let checked = shown.find_map(|summary| {
            let start = recorded(reason.strip_suffix(summary).filter(|start| start.ends_with(". "))?);
            Some(say!("{start}{end}", "{start}{end}", start, end = check_summary(summary)))
        });
        Some(Kind::RoundEnd.told(tone, label, undone.or(checked).unwrap_or_else(|| recorded(reason))))
    }
}

impl Rollback {
    /// What it did, what it could not, and how to take it back.
    pub fn moment(&self) -> Moment<'static> {
        let Self { cause, to_round, saved, reverted, left, lost, commits_rejected, conflicts, .. } = self;
        let text = match to_round {
            0 => say!("to the start of the run, because {cause}", "回到运行开始之前，因为{cause}", cause),
            round => {
                say!("to the end of round {round}, because {cause}", "回到第 {round} 轮结束时，因为{cause}", cause)
            }
        };
        let files = Detail::naming(say!("Reverted", "已还原"), reverted).map(Detail::vital);
        let mixed = say!(
            "Your edit overlaps the undone work, so these are as you left them, with that work in them",
            "你的改动与被撤销的工作重叠，因此这些文件保持你改后的样子，其中仍含有该工作"
        );
        // A list of names would cut the path short.
        let output = self.output_kept_in.as_ref().map(|to| say!("Its output was moved to {to}", "其输出已移至 {to}"));
        let commits = commits_rejected.then(|| {
            say!(
                "Its commits stay in the repository's history, so HEAD no longer matches the files.",
                "它的提交仍留在仓库的历史中，因此 HEAD 与文件不再一致。"
            )
        });
        let kept = files.is_some().then(|| {
            say!(
                "What was there is kept. Once the run has ended, this brings it back:",
                "原有内容已保留。运行结束后，可用这条命令找回："
            )
        });
        let command = kept.is_some().then(|| ("rollback", format!("--snapshot {saved:.12}")));
        Moment { command, ..Kind::Rollback.told(Warning, RoundOutcome::RolledBack, text) }
            .with([files.unwrap_or_else(|| Detail::new(say!("No file differed.", "没有文件不同。")))])
            .with(Detail::naming(mixed, conflicts).map(Detail::vital))
            .with(unrestored(left, lost))
            .with(output.into_iter().chain(commits).chain(kept).map(Detail::new))
    }
}
