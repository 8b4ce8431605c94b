//! The moment of each event. One that takes more than a sentence is in `work` or `checks`.

use std::time::Duration;

use super::Tone::{Bad, Good, Plain, Quiet, Warning};
use super::amounts::counted;
use super::ledger::{self, demand};
use super::recorded::{failure, recorded};
use super::{Detail, Kind, Moment, Scene, Text, Tone, Worded};
use crate::RequirementId;
use crate::desk::Origin;
use crate::journal::{Bookkeeping, End, Event, Note};
use crate::ledger::{Route, Terms};
use crate::machine::Memo;
use crate::say;
use crate::text::{clip, one_line};

const MESSAGE_BYTES: usize = 1_200;
pub(super) const COMMAND_BYTES: usize = 160;

fn note(tone: Tone, label: Text, text: impl Worded) -> Moment<'static> {
    Kind::Note.told(tone, label, text)
}

impl<'a> Scene<'a, '_> {
    /// An arm with the guard `is_full` is for the record only.
    pub(super) fn tell(&self, event: &'a Event) -> Option<Moment<'a>> {
        let (state, is_full) = (self.state, !self.is_brief);
        let (run, workspace) = (state.id(), &state.environment().workspace);
        Some(match event {
            Event::Started { .. } => Kind::Start.told(
                Plain,
                Text::default(),
                say!("Run {run} in {workspace}", "运行 {run}，位于 {workspace}"),
            ),
            Event::Resumed { .. } => {
                let text = say!("Run {run} is taken up again in {workspace}", "运行 {run} 已在 {workspace} 恢复");
                Kind::Resume.told(Plain, Text::default(), text)
            }
            Event::Placed { worker, .. } => note(Quiet, say!("worker", "工作机"), worker),
            Event::TakenOver => note(
                Warning,
                say!("worker", "工作机"),
                say!(
                    "lost; files moved to another, and desktop and service state did not",
                    "已失联；文件已转到另一台，桌面和服务的状态没有转移"
                ),
            ),
            Event::Amended(said) => {
                let text = clip(&said.text, if is_full { usize::MAX } else { MESSAGE_BYTES });
                Kind::Message.told(Plain, say!("you", "你"), text.into_owned())
            }
            Event::Assumed(assumption) => note(Warning, say!("assumed", "假设"), assumption.told()),
            Event::Answered { questions } if !questions.is_empty() => {
                let text = say!(
                    "your message replaces what was assumed for: {questions}",
                    "你的消息取代了对以下问题的假设：{questions}",
                    questions
                );
                note(Plain, say!("answered", "已答复"), text)
            }
            Event::Specified(spec) => Kind::Specification
                .told(Plain, say!("specified", "规格说明"), say!("the product and its design", "产品及其设计"))
                .quoting(self.gist(&format!("{}\n\n{}", spec.product, spec.design))),
            Event::RequirementSet { id, terms } => self.requirement(say!("contract", "需求"), id, terms),
            Event::ChangeProposed { id, terms } => self.requirement(say!("proposed", "提议修改"), id, terms),
            Event::ChangeRefused { id } if is_full => {
                Kind::Requirement.told(Bad, say!("refused", "已拒绝"), say!("the change to {id}", "对 {id} 的修改"))
            }
            Event::Planned { route, reasoning } => self.plan(route, reasoning)?,
            Event::Queued { steps, .. } if !steps.is_empty() => {
                let ids: Vec<_> = steps.iter().flat_map(|step| &step.requirements).cloned().collect();
                let steps = counted(steps.len().try_into().unwrap_or(u32::MAX), "more step", "个步骤");
                note(
                    Quiet,
                    say!("queued", "已排队"),
                    say!("{steps}, for {ids}", "另有 {steps}，用于 {ids}", steps, ids),
                )
            }
            Event::Learned { lesson } => note(Quiet, say!("lesson", "经验"), lesson),
            Event::RoundStarted { round, step } => self.step(*round, step),
            Event::EpisodeStarted { role, duty, backend, lane, .. } => self.launched(*role, *duty, backend, *lane)?,
            Event::EpisodeEnded { episode, ending, usage, tools, .. } => self.ended(*episode, ending, usage, tools)?,
            Event::Lane(event) => self.lane(event)?,
            Event::Pictured(shot) if is_full || shot.source == Origin::Harness => {
                let name = shot.file_name();
                Kind::Screenshot.told(Quiet, say!("screen", "截图"), say!("captured as {name}", "已保存为 {name}"))
            }
            Event::CaptureFailed { reason } => {
                note(Warning, say!("screen", "截图"), say!("not captured: {reason}", "未能截取：{reason}"))
            }
            Event::Snapshotted { outside_edits: paths, .. } if !paths.is_empty() => {
                let text = say!(
                    "changed while no executor ran, and kept: {paths}",
                    "在没有执行者运行时被改动，已保留：{paths}",
                    paths
                );
                note(Quiet, say!("edited", "外部改动"), text).with(self.all_of(paths))
            }
            Event::WritesUndone { paths, saved } if !paths.is_empty() => {
                let text =
                    say!("what a check or a read-only role wrote: {paths}", "检查或只读角色写入的内容：{paths}", paths);
                let aside = say!("kept in snapshot {saved:.12}", "保存在快照 {saved:.12} 中");
                Moment { aside, ..note(Quiet, say!("undone", "已撤销"), text) }.with(self.all_of(paths))
            }
            Event::SuitesFound { suites } => self.suites(suites),
            Event::Checked { check, excerpt, .. } if is_full => self.checked(check, excerpt)?,
            Event::Measured(measurement) => self.measured(measurement),
            Event::ScoreKept { evidence } => self.score_kept(*evidence)?,
            Event::Flaky { check } => note(
                Warning,
                say!("flaky", "不稳定"),
                say!(
                    "{check} failed, and then passed with nothing changed",
                    "{check} 先失败，随后在没有任何改动的情况下通过"
                ),
            ),
            Event::Regression { check, tests } => {
                let which = if tests.is_empty() { Text::default() } else { say!(": {tests}", "：{tests}", tests) };
                let text = say!(
                    "this step broke what passed in {check}{which}",
                    "这一步破坏了 {check} 中原本通过的内容{which}",
                    which
                );
                Kind::Regression.told(Bad, say!("regression", "退化"), text).with(self.all_of(tests))
            }
            Event::Repairing { checks } => {
                let attempt = state.rounds().next_back().map_or(1, |round| round.repairs);
                let most = state.settings().repair_attempts;
                let text = say!(
                    "the output of {checks} goes back to the executor ({attempt} of {most})",
                    "{checks} 的输出已退回给执行者（第 {attempt} 次，最多 {most} 次）",
                    checks
                );
                Kind::Repair.told(Warning, say!("repair", "修复"), text)
            }
            Event::ClaimRefuted => self.refuted(),
            Event::FindingRaised(finding) => {
                let (id, kind, subject) = (&finding.id, finding.kind, &finding.subject);
                let text = say!(
                    "{kind}: {subject}. The auditor must rule on it ({id}).",
                    "{kind}：{subject}。须由审计者裁定（{id}）。",
                    kind
                );
                let output = if is_full { &finding.detail } else { "" };
                Moment { output, ..Kind::Finding.told(Warning, say!("finding", "待裁定"), text) }
            }
            Event::FindingRuled { finding, approved: true } => Kind::Finding.told(
                Plain,
                say!("ruling", "裁定"),
                say!("the auditor approves {finding}", "审计者批准了 {finding}"),
            ),
            Event::FindingRuled { finding, approved: false } => {
                let text = say!("the auditor does not approve {finding}", "审计者没有批准 {finding}");
                Kind::Finding.told(Bad, say!("refused", "已拒绝"), text)
            }
            Event::Audited(audit) => self.audited(audit)?,
            Event::Verified { requirement, basis, evidence, .. } => self.verified(requirement, *basis, evidence)?,
            Event::StatusChanged { requirement, status, evidence } => {
                self.changed(requirement, *status, evidence.as_ref())
            }
            Event::Scored(score) => {
                let criterion = state.settings().rubric.iter().find(|line| line.name == score.criterion)?;
                ledger::score(criterion, Some(score)).quoting(self.gist(&score.evidence.summary))
            }
            Event::IssueChanged { id, title, turn } => {
                let (tone, text) = match (turn.open, recorded(title)) {
                    (true, title) if turn.by_rollback => (
                        Warning,
                        say!(
                            "{id} is open again, since its fix was undone: {title}",
                            "{id} 的修复已被撤销，重新打开：{title}",
                            title
                        ),
                    ),
                    (true, title) => (Warning, say!("{id}: {title}", "{id}：{title}", title)),
                    (false, title) if is_full => (Good, say!("{id} is closed: {title}", "{id} 已关闭：{title}", title)),
                    (false, _) => (Good, say!("{id} is closed", "{id} 已关闭")),
                };
                let seen = if is_full { turn.evidence.summary.clone() } else { String::new() };
                Kind::Issue.told(tone, say!("issue", "问题"), text).quoting(seen)
            }
            Event::Checkpointed(checkpoint) if state.environment().checkpoints => {
                let (id, round) = (&checkpoint.snapshot, checkpoint.round);
                let text = say!("{id:.12}, after round {round}", "{id:.12}，第 {round} 轮之后");
                Kind::Checkpoint.told(Good, say!("checkpoint", "检查点"), text)
            }
            Event::RolledBack(rollback) => rollback.moment(),
            Event::FilesRestored { paths, saved } => {
                let aside = say!("what was there is in snapshot {saved:.12}", "原有内容保存在快照 {saved:.12} 中");
                let text = say!("at the user's request: {paths}", "应用户要求：{paths}", paths);
                Moment { aside, ..note(Plain, say!("restored", "已找回"), text) }.with(self.all_of(paths))
            }
            Event::RoundEnded { round, outcome, reason } => self.round_ended(*round, *outcome, reason)?,
            Event::Noted(note) => self.noted(note)?,
            Event::Escalated => note(
                Warning,
                say!("escalated", "升级"),
                say!(
                    "rounds have passed without progress, so the `escalate` backends take over",
                    "连续几轮没有进展，改由 `escalate` 后端接手"
                ),
            ),
            Event::BackendWarned { role, message } => {
                let name = role.as_str();
                note(Warning, say!("warning", "警告"), say!("the {name} {message}", "{name}：{message}"))
            }
            Event::RenameDenied => {
                let text = say!("the sandbox seems to have refused a rename", "沙箱似乎拒绝了一次重命名");
                note(Warning, say!("denied", "写入被拒"), text).with([Detail::new(say!(
                    "Copying works. If the task needs the rename, `--isolation rules` allows it.",
                    "复制不受影响。如果任务需要重命名，可用 `--isolation rules` 放行。"
                ))])
            }
            Event::WriteDenied { path } => {
                let text =
                    say!("the sandbox seems to have refused a write to {path}", "沙箱似乎拒绝了对 {path} 的写入");
                note(Warning, say!("denied", "写入被拒"), text).with([Detail::new(say!(
                    "If the task needs it, `--allow-write DIR` or `--sandbox none` allows it.",
                    "如果任务需要，可用 `--allow-write DIR` 或 `--sandbox none` 放行。"
                ))])
            }
            Event::WaitStarted(wait) => {
                let (backend, left) = (&wait.backend, wait.until.since(self.entry.at) + Duration::from_millis(999));
                let until = (self.clock)(wait.until, self.entry.at);
                let text = say!(
                    "for {backend} until {until} (in {left}), at no cost in rounds",
                    "{backend} 暂不可用，{left}后（{until}）重试，不消耗轮数",
                    backend,
                    left
                );
                let said = if is_full { wait.fault.message.clone() } else { String::new() };
                Kind::Wait.told(Warning, say!("waiting", "等待"), text).quoting(said)
            }
            Event::AwaitStarted(awaiting) => self.await_started(awaiting),
            Event::AwaitEnded { end } => self.await_ended(*end),
            Event::GateOpened(gate) => ledger::request(gate, state),
            Event::GateClosed
                if !self.is_resumed()
                    && !state.is_halting()
                    && !self.has(|event| matches!(event, Event::Assumed(_))) =>
            {
                note(Quiet, say!("answered", "已答复"), say!("the run goes on", "运行继续"))
            }
            Event::Ended(end @ End::Failed { message, .. }) => {
                Moment { text: failure(message, self.trouble), ..ledger::ending(end) }
            }
            Event::Ended(end) => ledger::ending(end),
            // A resume tells its limits itself.
            Event::Bookkeeping(Bookkeeping(Memo::BudgetSet { budget })) if is_full || !self.is_resumed() => {
                note(Plain, say!("limits", "上限"), say!("now {budget}", "现为 {budget}", budget))
            }
            Event::Bookkeeping(Bookkeeping(Memo::WrappingUp { .. })) => {
                let text = say!(
                    "the gains or the budget have run out, so the best stands",
                    "已无更多提升或预算，以最好的结果为准"
                );
                note(Quiet, say!("closing", "收尾"), text)
            }
            Event::Bookkeeping(Bookkeeping(Memo::Claimed { account, .. })) if is_full && !account.is_empty() => {
                let text = say!("the executor's own account, which is not evidence", "执行者的自述，不算证据");
                Kind::Claim.told(Quiet, say!("claim", "自述"), text).quoting(self.gist(account))
            }
            Event::Bookkeeping(Bookkeeping(Memo::Frozen { work, .. })) if is_full && !work.diff.is_empty() => {
                let files = counted(work.files_changed.try_into().unwrap_or(u32::MAX), "file", "个文件");
                Moment { output: &work.diff, ..Kind::Changes.told(Quiet, say!("changes", "改动"), files) }
            }
            Event::ChangeRefused { .. }
            | Event::Queued { .. }
            | Event::Answered { .. }
            | Event::Pictured(_)
            | Event::Snapshotted { .. }
            | Event::WritesUndone { .. }
            | Event::Checked { .. }
            | Event::Checkpointed(_)
            | Event::WaitEnded
            | Event::GateClosed
            | Event::Replied { .. }
            | Event::Bookkeeping(_) => return None,
        })
    }

    /// The whole of a list that is too long for its sentence.
    fn all_of(&self, names: &[impl std::fmt::Display]) -> Option<Detail> {
        let is_cut = !self.is_brief && names.len() > crate::text::LISTED;
        is_cut.then(|| Detail::naming(say!("All of them", "全部"), names)).flatten()
    }

    fn requirement(&self, label: Text, id: &RequirementId, terms: &Terms) -> Moment<'a> {
        let cut = |command: &str| if self.is_brief { one_line(command, COMMAND_BYTES) } else { command.to_owned() };
        let check = terms.check.iter().map(|check| say!("check: {it}", "检查：{it}", it = cut(&check.to_string())));
        let app = terms.app.iter().map(|app| say!("app: {it}", "应用：{it}", it = cut(&app.command)));
        let details = check.chain(app).filter(|_| !terms.retired).map(Detail::new);
        Kind::Requirement.told(Plain, label, demand(id, &self.gist(&terms.text), terms)).with(details)
    }

    fn plan(&self, route: &Route, reasoning: &str) -> Option<Moment<'a>> {
        let choice = match route {
            Route::Audit { requirements: ids } => say!("Asks for an audit of {ids}.", "要求审计 {ids}。", ids),
            Route::Recall { query } => {
                let query = one_line(query, 120);
                say!("Looks up {query:?} in the history.", "在历史中查找 {query:?}。")
            }
            Route::Rollback { to_round } => say!("Asks to go back to round {to_round}.", "要求回到第 {to_round} 轮。"),
            Route::Wait { .. } => say!("Asks to wait.", "要求等待。"),
            Route::Done => say!("Asks to finish.", "请求结束。"),
            // A round or a gate follows, and says the rest.
            Route::Step(_) | Route::Ask { .. } | Route::Blocked { .. } => Text::default(),
        };
        let reasons = self.gist(reasoning);
        let text = choice.map(|choice| format!("{reasons} {choice}").trim().to_owned());
        let kind = if matches!(route, Route::Recall { .. }) { Kind::Recall } else { Kind::Plan };
        (!text.is_empty()).then(|| kind.told(Plain, say!("plan", "计划"), text))
    }

    fn noted(&self, said: &Note) -> Option<Moment<'a>> {
        let starts_round = || self.has(|event| matches!(event, Event::RoundStarted { .. }));
        let moment = match said {
            // These are told as they happen, or are for the manager alone.
            Note::CutShort { .. } | Note::CheckUnknown { .. } | Note::Recalled { .. } if self.is_brief => return None,
            Note::ChangesRefused { .. } if self.is_brief && starts_round() => return None,
            Note::Awaited { .. } if self.is_brief => return None,
            Note::Awaited { .. } | Note::NoScore { .. } => note(Quiet, say!("note", "说明"), said),
            Note::StillGaining => note(Plain, say!("refused", "已拒绝"), said),
            Note::Recalled { .. } => Kind::Recall.told(Quiet, say!("history", "历史"), said),
            Note::Refused { .. } | Note::NotDone { .. } | Note::ChangesRefused { .. } => {
                note(Bad, say!("refused", "已拒绝"), said)
            }
            Note::Integrity { .. } => note(Bad, say!("integrity", "诚信"), said),
            Note::Replan { .. } => note(Warning, say!("replan", "重新规划"), said),
            Note::UsersTerms { .. } => note(Warning, say!("refused", "已拒绝"), said),
            Note::ContractObjection { .. } => note(Warning, say!("objection", "异议"), said),
            Note::LeftoversEnded => note(Quiet, say!("note", "说明"), said),
            Note::CoversNothing { .. } => note(Warning, say!("covers", "覆盖范围"), said),
            Note::CheckRuling { .. } => note(Plain, say!("ruling", "裁定"), said),
            Note::NoVerdict { fault } => note(Warning, say!("no verdict", "没有结论"), recorded(fault)),
            Note::ChangeApproach { rounds } => {
                let text = say!(
                    "{n} without progress; the manager must change its approach",
                    "已有 {n}没有进展，管理者必须换一种做法",
                    n = counted(*rounds, "round", "轮")
                );
                note(Warning, say!("stuck", "停滞"), text)
            }
            Note::ContextFull => note(
                Warning,
                say!("too large", "步骤过大"),
                say!(
                    "the step filled the executor's context, so the manager must split it",
                    "这一步占满了执行者的上下文，管理者必须拆分它"
                ),
            ),
            Note::CutShort { .. }
            | Note::CheckUnknown { .. }
            | Note::Prerequisites { .. }
            | Note::DesktopLost
            | Note::WindowsClosed => note(Warning, say!("note", "说明"), said),
        };
        Some(moment.quoting(self.gist(said.quote().unwrap_or_default())))
    }
}
