//! The score and its curve, and the manager's waits.

use super::Tone::{Bad, Good, Plain, Quiet, Warning};
use super::events::COMMAND_BYTES;
use super::recorded::check_summary;
use super::{Detail, Kind, Moment, Scene, Text, Worded};
use crate::journal::{Awaited, Awaiting};
use crate::machine::RunState;
use crate::score::{Change, Direction, Measurement, Objective, Subject, number};
use crate::text::one_line;
use crate::{EvidenceId, say};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// How many of the latest scores a line of text draws.
const DRAWN: usize = 40;

impl Worded for Objective {
    fn text(&self) -> Text {
        let command = one_line(&self.command, 600);
        let aim = match self.direction {
            Direction::Minimize => say!("lower is better", "越低越好"),
            Direction::Maximize => say!("higher is better", "越高越好"),
        };
        let target = self.target.map(number).map(|target| say!(", target {target}", "，目标 {target}"));
        say!("{command} ({aim}{target})", "{command}（{aim}{target}）", aim, target = target.unwrap_or_default())
    }
}

impl Worded for Measurement {
    fn text(&self) -> Text {
        let (shown, runs) = (self.shown(), self.samples.len());
        match (self.score, self.noise().map(number)) {
            (None, _) => say!("unknown: {why}", "未知：{why}", why = check_summary(&self.evidence.summary)),
            (_, Some(noise)) => say!("{shown} (± {noise} in {runs} runs)", "{shown}（{runs} 次测量，± {noise}）"),
            (_, None) => shown.text(),
        }
    }
}

impl Worded for Change {
    fn text(&self) -> Text {
        match self {
            Self::First => say!("the score to beat", "待超越的分数"),
            Self::Better => say!("better", "更好"),
            Self::Same => say!("no real change", "没有实质变化"),
            Self::Worse => say!("worse", "更差"),
            Self::Unknown => say!("no score", "没有分数"),
        }
    }
}

impl Worded for Awaiting {
    fn text(&self) -> Text {
        let check = one_line(&self.until.to_string(), COMMAND_BYTES);
        say!("waiting until this passes: {check}", "等待这项检查通过：{check}")
    }
}

impl Worded for Awaited {
    fn text(&self) -> Text {
        match self {
            Self::Met => say!("its check passes", "它的检查已通过"),
            Self::TimedOut => say!("its time is up, and its check still fails", "时间已到，它的检查仍未通过"),
            Self::JobEnded => say!(
                "no background job runs any more, and its check still fails",
                "后台任务已不再运行，它的检查仍未通过"
            ),
            Self::Broken => say!("its check cannot run", "它的检查无法运行"),
            Self::Message => say!("the user wrote", "用户发来了消息"),
        }
    }
}

/// Where the score of a run began and what its best is, once it has been measured.
pub fn standing_of_score(state: &RunState) -> Option<Text> {
    let (Some(start), Some(best)) = (state.first_score(), state.best_score()) else {
        return state.measurements().next_back().map(Worded::text);
    };
    let (first, round) = (start.shown(), best.round);
    let change = relative(start, best);
    let mut parts = vec![if start.evidence.id == best.evidence.id {
        say!("{best}, as at the start", "{best}，与开始时相同", best)
    } else {
        say!(
            "{best} after round {round}, from {first}{change}",
            "第 {round} 轮后为 {best}，开始时为 {first}{change}",
            best,
            change
        )
    }];
    if let Some(target) = state.settings().objective.as_ref()?.target.map(|target| best.show(target)) {
        parts.push(match state.shortfall(best) {
            Some(_) => say!("short of the target of {target}", "未达到目标 {target}"),
            None => say!("which meets the target of {target}", "已达到目标 {target}"),
        });
    }
    Some(Text::joined(parts))
}

/// The standing of the score, and below it the curve.
pub fn curve(state: &RunState) -> Option<Moment<'static>> {
    let is_enough = state.best_score().is_some_and(|best| state.shortfall(best).is_none());
    let moment = Kind::Measurement.told(if is_enough { Good } else { Plain }, label(), standing_of_score(state)?);
    Some(moment.with(bars(state)))
}

fn label() -> Text {
    say!("score", "分数")
}

/// A bar for each accepted score, on the scale of those. Work that was not accepted is a cross.
fn bars(state: &RunState) -> Option<Detail> {
    let mut points = Vec::from_iter(state.curve().rev().take(DRAWN));
    points.reverse();
    let kept = |point: &&Measurement| point.score.filter(|_| point.kept);
    let (low, high) =
        (points.iter().filter_map(kept).reduce(f64::min)?, points.iter().filter_map(kept).reduce(f64::max)?);
    let bar = |score: f64| if high > low { ((score - low) / (high - low) * 7.0).round() as usize } else { 3 };
    let drawn = String::from_iter(points.iter().map(|point| kept(point).map_or('×', |score| BARS[bar(score).min(7)])));
    let legend = if drawn.contains('×') {
        say!("  (× was not accepted)", "（× 表示未被接受）")
    } else {
        Text::default()
    };
    (points.len() > 1).then(|| Detail::new(say!("{drawn}{legend}", "{drawn}{legend}", legend)))
}

/// Such as ` (-12.5%)`, where that has a meaning.
pub(super) fn relative(before: &Measurement, now: &Measurement) -> Text {
    let scores = before.score.zip(now.score).filter(|(before, _)| *before != 0.0);
    let percent = scores.map(|(before, now)| (now - before) / before.abs() * 100.0).filter(|it| it.abs() < 1e6);
    percent.map(|percent| say!(" ({percent:+.1}%)", "（{percent:+.1}%）")).unwrap_or_default()
}

impl<'a> Scene<'a, '_> {
    pub(super) fn measured(&self, point: &Measurement) -> Moment<'a> {
        let (tone, change) = match point.change {
            Change::Unknown => return Kind::Measurement.told(Warning, label(), point),
            Change::First => (Plain, point.change),
            Change::Better => (Good, point.change),
            Change::Same => (Quiet, point.change),
            Change::Worse => (Bad, point.change),
        };
        let best = self.state.best_score().filter(|best| best.evidence.id != point.evidence.id);
        let text = match best.map(Measurement::shown) {
            _ if point.subject == Subject::Outside => {
                say!("{point}: {change}, with no step between", "{point}：{change}，其间没有步骤", point, change)
            }
            Some(best) => {
                say!("{point}: {change}, against {best}", "{point}：{change}，此前最好为 {best}", point, change)
            }
            None => say!("{point}: {change}", "{point}：{change}", point, change),
        };
        Kind::Measurement.told(tone, label(), text)
    }

    /// Only a new score to beat is news.
    pub(super) fn score_kept(&self, evidence: EvidenceId) -> Option<Moment<'a>> {
        let best = self.state.best_score().filter(|best| best.evidence.id == evidence)?;
        let (tone, label) = match best.change {
            Change::Worse => (Warning, say!("conceded", "让步")),
            Change::First | Change::Better | Change::Same | Change::Unknown => (Good, say!("new best", "新纪录")),
        };
        Some(Moment { tone, label, ..curve(self.state)? })
    }

    pub(super) fn await_started(&self, awaiting: &Awaiting) -> Moment<'a> {
        let check = one_line(&awaiting.until.to_string(), if self.is_brief { COMMAND_BYTES } else { 8_000 });
        let (left, until) = (awaiting.deadline.since(awaiting.since), (self.clock)(awaiting.deadline, self.entry.at));
        let text = say!(
            "with no model call, for at most {left} (to {until}), until this passes: {check}",
            "不调用模型，最多等待 {left}（到 {until}），直到这项检查通过：{check}",
            left
        );
        Kind::Wait.told(Plain, say!("waiting", "等待"), text)
    }

    pub(super) fn await_ended(&self, end: Awaited) -> Moment<'a> {
        let tone = if matches!(end, Awaited::Met | Awaited::Message) { Plain } else { Warning };
        Kind::Wait.told(tone, say!("wait over", "等待结束"), end)
    }
}
