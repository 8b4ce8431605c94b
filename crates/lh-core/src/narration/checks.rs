//! What the checks showed.

use super::amounts::counted;
use super::guard::{excuse, guards_nothing};
use super::{Kind, Moment, Scene, Text, Tone, check_summary};
use crate::CheckId;
use crate::check::{Status, TestStatus};
use crate::journal::Event;
use crate::ledger::{CheckOwner, CheckState, GUARD, Reading};
use crate::say;
use crate::text::list;

impl<'a> Scene<'a, '_> {
    /// The checks of the entry in brief: the green ones together, and each other one with its reason.
    pub(super) fn readings(&self) -> Vec<Moment<'a>> {
        let mut green = Vec::new();
        let mut groups: Vec<(Vec<&CheckState>, &str)> = Vec::new();
        for event in &self.entry.events {
            let Event::Checked { check, status, excerpt, .. } = event else { continue };
            let Some(check) = self.state.checks.get(check) else { continue };
            if *status == Status::Pass {
                green.push(check);
            } else if *status == Status::Fail && self.before.red.contains(&check.id) {
                // A failure is run twice before it counts. It was told the first time.
            } else if let Some((group, _)) = groups.iter_mut().find(|(group, _)| group[0].key == check.key) {
                // Checks with the same command ran once, and are told once.
                group.push(check);
            } else {
                groups.push((vec![check], excerpt));
            }
        }
        [(green, "")].iter().chain(&groups).filter_map(|(group, excerpt)| self.reading(group, excerpt)).collect()
    }

    /// One check, for the record.
    pub(super) fn checked(&self, id: &CheckId, excerpt: &'a str) -> Option<Moment<'a>> {
        let check = self.state.checks.get(id)?;
        let reading = check.latest()?;
        let skipped = reading.tests().map(|tests| tests.counts.skipped).filter(|skipped| *skipped > 0);
        let skipped = skipped.map(|n| say!("{n} skipped", "{n} 个跳过"));
        let label = match reading.status {
            Status::Pass => say!("check passed", "检查通过"),
            Status::Fail => say!("check failed", "检查失败"),
            Status::Unknown => say!("check gave no result", "检查没有结果"),
        };
        let summary = (reading.status == Status::Pass).then(|| check_summary(&reading.evidence.summary));
        let aside = Text::joined(summary.into_iter().chain(skipped).chain([say!(
            "in {took}",
            "用时 {took}",
            took = reading.duration
        )]));
        Some(Moment { label, aside, output: excerpt, ..self.reading(&[check], excerpt)? })
    }

    /// Checks that are all green, or that all ran the same thing.
    fn reading(&self, group: &[&CheckState], excerpt: &'a str) -> Option<Moment<'a>> {
        let (reading, when) = (group.first()?.latest()?, self.occasion());
        let is_expected = !when.is_empty();
        if reading.status == Status::Pass {
            let names = Vec::from_iter(group.iter().map(|check| named(check)));
            let (en, zh) = (list(names.iter().map(Text::en)) + when.en(), list(names.iter().map(Text::zh)) + when.zh());
            let tone = if is_expected { Tone::Quiet } else { Tone::Good };
            return Some(Kind::Green.told(tone, say!("green", "通过"), say!("{en}", "{zh}")));
        }
        let (ids, why, red) = (list(group.iter().map(|check| &check.id)), reason(reading), say!("red", "失败"));
        let text = say!("{ids}{when}: {why}", "{ids}{when}：{why}", when, why);
        let excuse = group.iter().map(|check| excuse(self.state, check)).collect::<Option<Vec<_>>>();
        let excuse = excuse.and_then(|all| all.into_iter().next());
        Some(if let Some(excuse) = excuse.clone().filter(|_| is_expected && guards_nothing(self.state, group[0])) {
            let text = say!("{excuse}: {why}", "{excuse}：{why}", excuse, why);
            let text = if self.is_brief && ids == GUARD { text } else { say!("{ids} {text}", "{ids} {text}", text) };
            failures(Kind::Red.told(Tone::Warning, say!("guard", "守护"), text), reading, None, excerpt)
        } else if reading.status == Status::Unknown {
            Moment { output: excerpt, ..Kind::Red.told(Tone::Warning, say!("unknown", "无结果"), text) }
        } else if is_expected {
            Kind::Red.told(Tone::Quiet, red, text)
        } else if let Some(excuse) = excuse {
            Kind::Red.told(Tone::Quiet, red, say!("{text}; it {excuse}", "{text}，{excuse}", text, excuse))
        } else {
            let before = group[0].origin.as_deref().filter(|_| group[0].owner == CheckOwner::Guard);
            failures(Kind::Red.told(Tone::Bad, red, text), reading, before, excerpt)
        })
    }

    /// Names the occasions on which a red check is no bad news, since the work is still to do.
    fn occasion(&self) -> Text {
        let is_early = match self.state.rounds().next_back() {
            Some(round) => round.outcome.is_none() && round.candidate.is_none(),
            None => self.state.requirements().next().is_none(),
        };
        match is_early {
            _ if self.before.rolled_back => say!(" after the rollback", "（回滚之后）"),
            true => say!(" before the work", "（开工之前）"),
            false => Text::default(),
        }
    }
}

fn named(check: &CheckState) -> Text {
    let id = &check.id;
    match check.latest_tests() {
        Some(tests) => say!("{id} ({n})", "{id}（{n}）", n = counted(tests.counts.passed, "test", "个测试")),
        None => Text::verbatim(id),
    }
}

fn reason(reading: &Reading) -> Text {
    match reading.tests().map(|tests| (tests.counts.failed, tests.counts.ran())) {
        Some((failed @ 1.., ran)) => {
            say!("{failed} of {ran} failed", "{ran}中有 {failed} 个失败", ran = counted(ran, "test", "个测试"))
        }
        _ => check_summary(&reading.evidence.summary),
    }
}

/// Adds the tests that failed and had not `before`, where the runner names them, and otherwise the output.
fn failures<'a>(moment: Moment<'a>, reading: &Reading, before: Option<&Reading>, output: &'a str) -> Moment<'a> {
    let was = |name: &String| before.and_then(Reading::tests).and_then(|tests| tests.named.get(name)).copied();
    let named = reading.tests().into_iter().flat_map(|tests| &tests.named);
    let named = named.filter(|(name, _)| was(name) != Some(TestStatus::Failed));
    match list(named.filter(|(_, status)| **status == TestStatus::Failed).map(|(name, _)| name)) {
        names if names.is_empty() => Moment { output, ..moment },
        names => moment.quoting(names),
    }
}
