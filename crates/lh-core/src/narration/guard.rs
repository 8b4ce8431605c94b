//! What the guard has, and what it is worth.

use super::events::COMMAND_BYTES;
use super::{Detail, Kind, Moment, Scene, Text, Tone};
use crate::journal::Blocker;
use crate::ledger::{CheckOwner, CheckState, GuardedSuite, Reading};
use crate::machine::RunState;
use crate::say;
use crate::text::{list, one_line};

impl<'a> Scene<'a, '_> {
    pub(super) fn suites(&self, suites: &[GuardedSuite]) -> Moment<'a> {
        let told = |GuardedSuite { id, suite, run_by }: &GuardedSuite| {
            let command = suite.check.to_string();
            let command = if self.is_brief { one_line(&command, COMMAND_BYTES) } else { command };
            let command = if suites.len() > 1 { format!("{id}: {command}") } else { command };
            match (run_by, &suite.missing_tool) {
                (Some(check), _) => say!("{command} ({check} runs it)", "{command}（由 {check} 运行）"),
                (None, Some(tool)) => say!("{command} ({tool} is not installed)", "{command}（未安装 {tool}）"),
                (None, None) => Text::verbatim(command),
            }
        };
        let (text, details) = match suites {
            [] => (
                say!("no tests were found; any that appear will guard", "没有找到测试；之后出现的测试会加入守护"),
                &[][..],
            ),
            [only] => (told(only), &[][..]),
            _ => (say!("{n} suites", "{n} 个测试套件", n = suites.len().to_string()), suites),
        };
        Kind::Note.told(Tone::Plain, say!("guard", "守护"), text).with(details.iter().map(told).map(Detail::new))
    }
}

/// Why a check that is not green blocks nothing, if so, in words that follow its name.
pub fn excuse(state: &RunState, check: &CheckState) -> Option<Text> {
    let names_it = |blocker: &Blocker| matches!(blocker, Blocker::NotGreen { ids } | Blocker::Unchecked { ids } if ids.contains(&check.id));
    let blocks_nothing = || !state.blockers().iter().any(names_it) && state.unmet_additions(check).is_none();
    let is_excused = || state.fails_as_before(check) || blocks_nothing();
    let reading = check.latest().filter(|_| check.owner == CheckOwner::Guard && is_excused())?;
    Some(match reading.tests() {
        _ if !check.wanted_failures().is_empty() => say!("fails as the user asked", "按用户要求失败"),
        _ if reading.has_passes() => say!("is no worse than before the run", "不比运行之前更差"),
        Some(tests) if tests.counts.ran() > 0 => {
            say!("protects nothing, since no test passes", "没有任何测试通过，起不到保护作用")
        }
        Some(_) => say!("protects nothing, since it runs no test", "没有运行任何测试，起不到保护作用"),
        None => say!(
            "protects nothing, since it is not green and names no test",
            "未通过且没有列出任何测试，起不到保护作用"
        ),
    })
}

/// Whether it is a suite with no passing test to keep passing.
pub(super) fn guards_nothing(state: &RunState, check: &CheckState) -> bool {
    check.latest().is_some_and(|reading| !reading.has_passes()) && excuse(state, check).is_some()
}

/// What the guard leaves red on request, and what it leaves unprotected, for the end of a run.
pub fn unguarded(state: &RunState) -> Option<Text> {
    let tests = list(state.checks().flat_map(CheckState::wanted_failures));
    let wanted = (!tests.is_empty()).then(|| say!("left failing, as asked: {tests}", "按要求保持失败：{tests}"));
    match (wanted, unprotected(state)) {
        (Some(wanted), Some(rest)) => Some(say!("{wanted}; {rest}", "{wanted}；{rest}", wanted, rest)),
        (wanted, rest) => wanted.or(rest),
    }
}

fn unprotected(state: &RunState) -> Option<Text> {
    if !state.is_guarding() {
        return None;
    }
    let own = state.checks().filter(|check| check.owner == CheckOwner::Guard);
    let (mut idle, working): (Vec<_>, Vec<_>) = own.partition(|check| guards_nothing(state, check));
    if !working.is_empty() || state.suites().iter().any(|suite| suite.run_by.is_some()) {
        idle.retain(|check| !check.latest().is_some_and(Reading::finds_no_test));
        let ids = list(idle.iter().map(|check| &check.id));
        (!idle.is_empty()).then(|| {
            say!("protects nothing in {ids}, where no test is seen to pass", "{ids} 中没有任何测试通过，起不到保护作用")
        })
    } else if !idle.is_empty() {
        Some(say!("no test is seen to pass, so the guard protects nothing", "没有任何测试通过，守护起不到保护作用"))
    } else {
        let none = say!("no tests were found, so nothing guards the project", "没有找到测试，项目不受任何守护");
        state.checks.guard.found.as_ref().map(|_| none)
    }
}
