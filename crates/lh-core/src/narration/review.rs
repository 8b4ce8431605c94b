//! The review list, in words.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Tone::{Bad, Plain, Warning};
use super::amounts::counted;
use super::{Text, Tone, recorded, resting_on, unguarded};
use crate::ledger::{Assumption, FindingKind, Grounds, UndoneFile};
use crate::machine::{Concern, RunState, Service, Services};
use crate::text::{list, one_line};
use crate::{RequirementId, say};

const NAME_BYTES: usize = 300;

/// An item of the review list, ready to be laid out. Any of its words may come from an agent.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Remark {
    /// The facts.
    pub concern: Concern,
    /// How much it matters.
    pub tone: Tone,
    /// A word or two that lead in.
    pub label: Text,
    /// What follows the label.
    pub text: Text,
    /// Why it was done, in a model's words.
    pub quote: String,
    /// What the user can do about it, in words that lead to `commands`.
    pub advice: Text,
    /// Subcommands of `lh-harness` for this run, each with its flags.
    pub commands: Vec<(&'static str, String)>,
}

/// The facts, with the English sentence as `text`.
impl Serialize for Remark {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Row<'a> {
            #[serde(flatten)]
            concern: &'a Concern,
            text: &'a str,
        }
        Row { concern: &self.concern, text: self.text.en() }.serialize(serializer)
    }
}

const PROCESSES_NAMED: usize = 3;

/// The [review list](RunState::review), for the user.
pub fn review(state: &RunState, services: &Services) -> Vec<Remark> {
    state.review(services).into_iter().map(|concern| remark(state, concern, Reader::User)).collect()
}

/// Each process of a service, with whose it is.
pub fn processes(service: &Service) -> impl Iterator<Item = Text> {
    let (round, ids) = (service.round, &service.requirements);
    let owner = if ids.is_empty() { say!("round {round}", "第 {round} 轮") } else { Text::verbatim(list(ids)) };
    service.processes.iter().map(move |process| {
        let (pid, command) = (process.pid, one_line(&process.command, 100));
        say!("{owner}, process {pid}: {command}", "{owner}，进程 {pid}：{command}", owner = owner.clone())
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reader {
    User,
    /// Someone who gets the work in a commit, and knows none of the run's ids.
    Maintainer,
}

/// Whether it is about the commit, and not the user's machine or what the rest of a message says.
pub(super) fn concerns_maintainer(concern: &Concern) -> bool {
    use FindingKind::{GitSettings, HistoryLost, PrivateRemoved, RepositoryGone};
    !matches!(
        concern,
        Concern::Finding { change: GitSettings | HistoryLost | PrivateRemoved | RepositoryGone, .. }
            | Concern::Unproved { grounds: Grounds::CheckHeld | Grounds::CheckWritten, .. }
            | Concern::ServiceRunning(_)
            | Concern::ServiceStopped { .. }
            | Concern::Reverted { .. }
            | Concern::PrivateChanged { .. }
    )
}

impl Assumption {
    pub(crate) fn told(&self) -> Text {
        let Self { question, text } = self;
        say!("{text} (nobody answered: {question})", "{text}（无人回答：{question}）")
    }
}

pub(super) fn remark(state: &RunState, concern: Concern, reader: Reader) -> Remark {
    let is_user = reader == Reader::User;
    let named = |id: &RequirementId| match state.contract.get(id).filter(|_| !is_user) {
        Some(known) => format!("\"{}\"", one_line(&known.terms.text, NAME_BYTES)),
        None => id.to_string(),
    };
    let check_named = |id: &str| match state.checks().find(|check| !is_user && check.id.as_str() == id) {
        Some(known) => code(&known.check),
        None => id.to_owned(),
    };
    let (mut quote, mut advice, mut commands) = ("", Text::default(), Vec::new());
    let mut offer_files = |files: &[UndoneFile], en| {
        advice = say!("To restore one:", "找回其中一个：");
        commands.extend(files.iter().map(|file| ("rollback", file.flags())));
        // Each failed experiment on a file leaves a version of it.
        let paths = BTreeSet::from_iter(files.iter().map(|file| &file.path));
        counted(paths.len().try_into().unwrap_or(u32::MAX), en, "个文件")
    };
    let (tone, label, text) = match &concern {
        Concern::Assumption(assumption) => {
            advice = say!("To answer it now:", "现在回答：");
            commands.push((if state.end().is_some() { "resume" } else { "send" }, "--message \"YOUR ANSWER\"".into()));
            (Warning, say!("assumed", "假设"), assumption.told())
        }
        Concern::Finding { change, subject, round, approval } => {
            use FindingKind::{
                CheckFile, RunnerSettings, SkipMarker, SuiteChanged, TestEdited, TestRemoved, TestsVanished,
            };
            let of_tests =
                [CheckFile, RunnerSettings, SkipMarker, SuiteChanged, TestEdited, TestRemoved, TestsVanished];
            let label = if of_tests.contains(change) { say!("tests", "测试") } else { say!("changed", "改动") };
            let (subject, goal) = (check_named(subject), state.round(*round).map_or("", |round| round.goal.as_str()));
            quote = approval.as_deref().filter(|words| !words.is_empty()).unwrap_or(goal);
            let rest = match approval {
                None => say!("; no auditor has approved this", "；尚未经审计者批准"),
                Some(_) if is_user => say!(" in round {round}", "（第 {round} 轮）"),
                Some(_) => Text::default(),
            };
            (Warning, label, say!("{subject}: {change}{rest}", "{subject}：{change}{rest}", change, rest))
        }
        Concern::Dependencies { manifest, names } => {
            let names = names.join(", ");
            let text = say!("{manifest} now depends on {names}", "{manifest} 新增了依赖：{names}");
            (Warning, say!("packages", "依赖"), text)
        }
        Concern::CheckAmended { requirement, old, new, reason } => {
            let (name, old) = (named(requirement), code(old));
            quote = reason.as_str();
            let text = match new.as_ref().map(code) {
                Some(new) => {
                    say!("the check of {name} was {old}, and is now {new}", "{name} 的检查由 {old} 改为 {new}")
                }
                None => say!("the check of {name} was {old}, and was removed", "{name} 的检查 {old} 已被移除"),
            };
            (Warning, say!("amended", "检查已改"), text)
        }
        Concern::Retired { requirement, reason } => {
            let name = named(requirement);
            quote = reason.as_str();
            (Warning, say!("dropped", "已放弃"), say!("{name} is no longer demanded", "不再要求 {name}"))
        }
        Concern::Unproved { grounds, requirements } => {
            let label = match grounds {
                Grounds::CheckHeld => say!("held", "原已通过"),
                Grounds::CheckWritten => say!("own tests", "自写测试"),
                Grounds::NoCheck | Grounds::CheckFlaky | Grounds::CheckTurned => say!("judged", "仅凭判断"),
            };
            let names = list(requirements.iter().map(named));
            let how = if is_user { resting_on(*grounds) } else { by_review() };
            (Warning, label, say!("{names} passed {how}", "{names} 已通过：{how}", how))
        }
        Concern::Flaky { check } => {
            let name = check_named(check.as_str());
            let text = say!("{name} failed, and then passed with nothing changed", "{name} 先失败，随后未经改动即通过");
            (Warning, say!("flaky", "不稳定"), text)
        }
        Concern::Issue { id, title } => {
            let lead = if is_user { format!(" ({id})") } else { String::new() };
            let title = recorded(title).map(|title| one_line(title, NAME_BYTES));
            (Warning, say!("issue", "问题"), say!("still open{lead}: {title}", "仍未解决{lead}：{title}", title))
        }
        Concern::Unguarded => (Warning, say!("guard", "守护"), unguarded(state).unwrap_or_default()),
        Concern::ServiceRunning(service) => {
            if state.end().is_some() {
                advice = say!("To end it:", "结束它：");
                commands.push(("stop", String::new()));
            }
            // A browser alone has a dozen.
            let more = service.processes.len().saturating_sub(PROCESSES_NAMED);
            let rest = (more > 0).then(|| say!("and {more} more", "另有 {more} 个"));
            (Plain, say!("running", "仍在运行"), Text::joined(processes(service).take(PROCESSES_NAMED).chain(rest)))
        }
        Concern::ServiceStopped { requirement } => {
            let name = named(requirement);
            let text =
                say!("{name}: verified once, but its service no longer runs", "{name}：曾通过验证，但其服务已停止");
            (Bad, say!("stopped", "已停止"), text)
        }
        Concern::Reverted { files } => {
            let n = offer_files(files, "file");
            let text = say!(
                "{n} that a rollback removed or reverted never came back",
                "有 {n}被回滚删除或还原，之后没有恢复",
                n
            );
            (Warning, say!("undone", "已撤销"), text)
        }
        Concern::PrivateChanged { files } => {
            let n = offer_files(files, "private file");
            (
                Warning,
                say!("private", "私有文件"),
                say!("the run changed {n} of yours", "运行改动了你的私有文件：{n}", n),
            )
        }
    };
    let quote = one_line(quote, 2 * NAME_BYTES);
    Remark { concern, tone, label, text, quote, advice, commands }
}

pub(super) fn by_review() -> Text {
    say!("on a model's review alone, with no test", "仅经模型审阅，未经测试")
}

/// A command on one line, as Markdown marks code.
pub(super) fn code(command: impl ToString) -> String {
    let command = one_line(&command.to_string(), NAME_BYTES);
    let fence = "`".repeat(command.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let gap = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{gap}{command}{gap}{fence}")
}
