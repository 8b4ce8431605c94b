//! Steps that work ahead of their turn.

use super::Tone::{Plain, Quiet, Warning};
use super::amounts::{dollars, tokens};
use super::{Kind, Moment, Scene, Text};
use crate::journal::{DropCause, LaneEvent};
use crate::ledger::Step;
use crate::say;

impl<'a> Scene<'a, '_> {
    pub(super) fn lane(&self, event: &'a LaneEvent) -> Option<Moment<'a>> {
        let told = |tone, text| Kind::Note.told(tone, say!("lanes", "并行"), text);
        Some(match event {
            LaneEvent::Opened { lane, step: Step { goal, requirements: ids, .. }, .. } => {
                let goal = self.gist(goal);
                Kind::Note.told(
                    Plain,
                    name(*lane),
                    say!("starts early: {goal} ({ids})", "提前开始：{goal}（{ids}）", ids),
                )
            }
            LaneEvent::Dropped { requirements: ids, usage, cause, .. } => {
                let what = match cause {
                    DropCause::Replanned => {
                        say!("the plan has no more use for the work on {ids}", "计划不再需要为 {ids} 做的工作", ids)
                    }
                    DropCause::CutShort => say!("{ids} will start again", "{ids} 将重新开始", ids),
                    DropCause::Failed => say!("{ids} will be done in the workspace", "{ids} 将改在工作区里完成", ids),
                };
                let count = usage.total_tokens();
                let cost = match usage.cost_usd {
                    Some(usd) => Text::verbatim(dollars(usd)),
                    None if count > 0 => Text::new(format_args!("{}", tokens(count)), format_args!("{count} token")),
                    None => return Some(told(Warning, what)),
                };
                told(Warning, say!("{what}; its lane cost {cost}", "{what}；这条通道花费了 {cost}", what, cost))
            }
            LaneEvent::Merged => {
                let ids = &self.state.rounds().next_back()?.requirements;
                told(Quiet, say!("the work on {ids} is merged", "{ids} 的工作已合并", ids))
            }
            LaneEvent::Conflicted(conflict) => {
                let text = say!(
                    "the work conflicts in {paths}, so an executor is given its patch",
                    "这项工作在 {paths} 有冲突，补丁已交给执行者",
                    paths = conflict.paths
                );
                Moment { output: if self.is_brief { "" } else { &conflict.diff }, ..told(Warning, text) }
            }
            LaneEvent::Parted => told(
                Plain,
                say!("the work of each lane is kept, for a round of its own", "各通道的工作已保留，之后各用一轮合并"),
            ),
            LaneEvent::Closed { reason } => {
                told(Warning, say!("steps run one at a time: {reason}", "步骤改为逐个执行：{reason}"))
            }
            LaneEvent::Finished { .. } | LaneEvent::CalledOff { .. } | LaneEvent::Taken { .. } => return None,
        })
    }
}

pub(super) fn name(lane: u32) -> Text {
    say!("lane {lane}", "通道 {lane}")
}
