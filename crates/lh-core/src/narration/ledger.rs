//! Moments that are told of a run as it stands, and also as they happen.

use std::fmt::Display;

use super::recorded::recorded;
use super::{Detail, Kind, Moment, Text, Tone, Worded};
use crate::RequirementId;
use crate::journal::{Approval, End, Gate};
use crate::ledger::{Basis, Grounds, RequirementStatus, Score, Terms};
use crate::machine::RunState;
use crate::say;
use crate::settings::Criterion;

/// How a run ended, and why. Its detail says what the user can do about it.
pub fn ending(end: &End) -> Moment<'static> {
    let hint = if let End::Failed { hint, .. } = end { hint.as_deref() } else { None };
    Kind::End.told(end.status().tone(), end.status(), end).with(hint.map(|hint| Detail::new(recorded(hint))))
}

/// Stands where the ending would, for a run whose process is gone.
pub fn death() -> Moment<'static> {
    let text = say!("its process is gone, and the run never got to end", "进程已不存在，运行没能正常结束");
    Kind::End.told(Tone::Bad, say!("dead", "已中断"), text)
}

/// What a gate asks of a person. Nothing in it is cut.
pub fn request(gate: &Gate, state: &RunState) -> Moment<'static> {
    let asked = |label, text| Kind::Gate.told(Tone::Warning, label, text);
    let approval = || asked(say!("approval", "待批准"), gate.text());
    match gate {
        Gate::Question { question, choices, .. } => {
            let choice = |(choice, n)| Detail::new(Text::verbatim(format_args!("{n}. {choice}"))).vital();
            asked(say!("question", "提问"), question.text())
                .with(choices.iter().zip(1..).map(choice))
                .with(assuming(state).map(|text| Detail::new(text).vital()))
        }
        Gate::Approval(Approval::Contract | Approval::Completion) => Moment { kind: Kind::ContractGate, ..approval() },
        Gate::Approval(Approval::OutsideWrites { .. } | Approval::Step { .. }) => approval(),
        Gate::Budget { .. } => {
            let limits = state.settings().budget;
            asked(
                say!("budget", "预算"),
                say!("{gate} (the limits are {limits})", "{gate}（上限为 {limits}）", gate, limits),
            )
        }
        Gate::Stall(_) => asked(say!("stalled", "停滞"), gate.text()),
        Gate::Blocked { .. } => asked(say!("blocked", "受阻"), gate.text()),
    }
}

/// What follows if nobody answers the open question, unless the run would stop.
pub fn assuming(state: &RunState) -> Option<Text> {
    let (text, wait) = (state.on_offer()?.text, state.settings().assume_after);
    Some(match state.environment().attended {
        true => say!("With no answer in {wait}, the run assumes: {text}", "{wait}内无人回答，则假设：{text}", wait),
        false => say!("With no answer, the run assumes: {text}", "若无人回答，则假设：{text}"),
    })
}

/// Every requirement in full, with where it stands.
pub fn contract(state: &RunState) -> impl Iterator<Item = Moment<'static>> {
    state.requirements().map(|requirement| {
        let (terms, grounds) = (&requirement.terms, requirement.grounds());
        let demand = demand(&requirement.id, &terms.text, terms);
        let text = say!("{demand}{caveat}", "{demand}{caveat}", demand, caveat = caveat(grounds));
        let check = terms.check.iter().map(|check| Detail::new(say!("check: {check}", "检查：{check}")));
        standing(requirement.status(), requirement.basis(), text).with(check)
    })
}

/// `text` under the label of a requirement's status.
pub(super) fn standing(status: RequirementStatus, basis: Option<Basis>, text: Text) -> Moment<'static> {
    let (kind, tone) = match status {
        RequirementStatus::Verified if basis == Some(Basis::Judgement) => (Kind::Judged, Tone::Good),
        RequirementStatus::Verified => (Kind::Verified, Tone::Good),
        RequirementStatus::Regressed => (Kind::Regression, Tone::Bad),
        RequirementStatus::Failed => (Kind::Unverified, Tone::Bad),
        RequirementStatus::Retired => (Kind::Unverified, Tone::Quiet),
        RequirementStatus::Open => (Kind::Unverified, Tone::Plain),
    };
    kind.told(tone, status, text)
}

/// A requirement in `words`, with what sets it apart in brackets.
pub(super) fn demand(id: &RequirementId, words: &str, terms: &Terms) -> Text {
    let marks = [
        terms.retired.then(|| RequirementStatus::Retired.text()),
        terms.interim.then(|| say!("groundwork", "铺垫")),
        terms.answer.then(|| say!("an answer", "作答")),
        terms.service.then(|| say!("a service", "服务")),
        (!terms.depends_on.is_empty()).then(|| say!("needs {ids}", "依赖 {ids}", ids = terms.depends_on)),
    ];
    match marks.into_iter().flatten().reduce(|all, next| say!("{all}; {next}", "{all}；{next}", all, next)) {
        Some(marks) => say!("{id}: {words} [{marks}]", "{id}：{words}［{marks}］", marks),
        None => say!("{id}: {words}", "{id}：{words}"),
    }
}

/// What must follow a pass wherever it is shown.
pub fn caveat(grounds: Option<Grounds>) -> Text {
    match grounds {
        Some(Grounds::CheckTurned) | None => Text::default(),
        Some(grounds) => say!(" ({words})", "（{words}）", words = resting_on(grounds)),
    }
}

/// What a pass rests on, in words that can follow "verified".
pub fn resting_on(grounds: Grounds) -> Text {
    match grounds {
        Grounds::CheckTurned => say!("by its check, which the work turned green", "其检查由失败转为通过"),
        Grounds::CheckWritten => say!(
            "with a green check, whose script or tests the run wrote or changed",
            "其检查已通过，但所用脚本或测试由本次运行编写或修改"
        ),
        Grounds::CheckHeld => {
            say!("with a green check, which was not red before the work", "其检查已通过，但动手前并未失败")
        }
        Grounds::CheckFlaky => say!("with a green check, which is flaky", "其检查已通过，但结果不稳定"),
        Grounds::NoCheck => say!("on the auditor's judgement only", "仅凭审计者的判断"),
    }
}

/// Where a criterion of the rubric stands.
pub fn score(criterion: &Criterion, score: Option<&Score>) -> Moment<'static> {
    let Criterion { name, threshold, .. } = criterion;
    let (tone, points) = match score.map(|score| score.score) {
        Some(score) => (
            if score < *threshold { Tone::Bad } else { Tone::Good },
            say!("{score} by the auditor's judgement", "审计者评为 {score} 分"),
        ),
        None => (Tone::Plain, say!("none yet", "尚未评分")),
    };
    let text = say!("{name}: {points}, of {threshold} needed", "{name}：{points}，需达到 {threshold}", points);
    Kind::Score.told(tone, say!("score", "评分"), text)
}

/// The files in which a rollback that the user asked for undid their own edits.
pub fn own_edits(paths: &[impl Display]) -> Option<Detail> {
    Detail::naming(say!("Your own edits were undone in", "你自己的改动也被撤销了"), paths).map(Detail::vital)
}

/// What a rollback does not undo: files that stay as they are, files that stay gone, and all that is no file of the work.
pub fn unrestored(left: &[impl Display], lost: &[impl Display]) -> Vec<Detail> {
    let details = [
        Detail::naming(say!("Left as they are, since no checkpoint holds them", "不在任何检查点中，保持原样"), left),
        Detail::naming(say!("Gone, and in no checkpoint", "已丢失，且不在任何检查点中"), lost).map(Detail::vital),
        Some(Detail::new(say!(
            "Dependencies and state outside the folder are not undone.",
            "依赖和目录之外的状态不会回滚。"
        ))),
    ];
    details.into_iter().flatten().collect()
}
