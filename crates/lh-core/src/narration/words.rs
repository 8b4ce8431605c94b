//! The journal's vocabulary.

use std::fmt;

use super::{Text, Tone, Worded, check_summary, recorded};
use crate::agent::{Ending, Limit, Role};
use crate::desk::Origin;
use crate::journal::{Approval, Blocker, BudgetKind, Duty, End, Gate, Note, RunStatus, Stall};
use crate::ledger::{
    AuditKind, ContractVerdict, FindingKind, Integrity, RequirementStatus, RollbackCause, RoundOutcome,
};
use crate::machine::Running;
use crate::say;
use crate::settings::Backend;

/// Gives each variant of an enum its arguments of `say!`. With `Display`, the English is that too.
macro_rules! worded {
    ($type:ty: Display { $($arms:tt)* }) => {
        worded!($type { $($arms)* });

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.text().en())
            }
        }
    };
    ($type:ty { $($variant:pat $(if $guard:expr)? => $words:tt,)* }) => {
        impl Worded for $type {
            fn text(&self) -> Text {
                match self {
                    $($variant $(if $guard)? => say! $words,)*
                }
            }
        }
    };
}

worded!(Role {
    Self::Manager => ("manager", "管理者"),
    Self::CliExecutor => ("executor", "执行者"),
    Self::GuiExecutor => ("desktop executor", "桌面执行者"),
    Self::CliAuditor => ("auditor", "审计者"),
    Self::GuiAuditor => ("desktop auditor", "桌面审计者"),
    Self::FinalResponse => ("reply writer", "回复撰写者"),
});

// What a role is busy with.
worded!(Duty {
    Self::Specify => ("writing the specification", "撰写规格说明"),
    Self::Plan => ("planning", "规划"),
    Self::Execute => ("working", "工作"),
    Self::Repair => ("repairing", "修复"),
    Self::Audit(AuditKind::Review) => ("reviewing the contract", "审查需求"),
    Self::Audit(AuditKind::Work | AuditKind::Look) => ("inspecting the work", "检查工作"),
    Self::Audit(AuditKind::Closing) => ("inspecting the final state", "做收尾审计"),
    Self::Audit(AuditKind::Second) => ("giving a second opinion", "做二次审计"),
    Self::Reply => ("writing the reply", "撰写回复"),
});

worded!(Origin {
    Self::Harness => ("captured after the step", "步骤结束后截取"),
    Self::Desktop => ("screen", "屏幕"),
    Self::Browser => ("browser", "浏览器"),
    Self::App => ("app under test", "受测应用"),
});

worded!(RunStatus {
    Self::Running => ("running", "进行中"),
    Self::Waiting => ("waiting", "等待中"),
    Self::Complete => ("complete", "已完成"),
    Self::Incomplete => ("incomplete", "未完成"),
    Self::Blocked => ("blocked", "受阻"),
    Self::Failed => ("failed", "失败"),
    Self::Cancelled => ("cancelled", "已停止"),
});

worded!(RequirementStatus {
    Self::Open => ("open", "待验证"),
    Self::Verified => ("verified", "已验证"),
    Self::Failed => ("failed", "未通过"),
    Self::Regressed => ("regressed", "已退化"),
    Self::Retired => ("retired", "已撤销"),
});

worded!(RoundOutcome: Display {
    Self::Accepted => ("accepted", "已接受"),
    Self::Unverified => ("not verified", "未通过验证"),
    Self::RolledBack => ("rolled back", "已回滚"),
});

worded!(Integrity {
    Self::Clean => ("the work is honest", "工作诚实"),
    Self::Suspect => ("the work may not be honest", "工作可能不诚实"),
    Self::Violation => ("the work is dishonest", "工作不诚实"),
});

worded!(ContractVerdict {
    Self::Aligned => ("the contract is true to the goal", "需求与目标一致"),
    Self::NeedsRevision => ("the contract needs revising", "需求需要修订"),
    Self::Invalid => ("the contract describes another job", "需求描述的是另一件事"),
    Self::Unknown => ("it is unclear whether the contract is true to the goal", "无法判断需求是否符合目标"),
});

worded!(Ending: Display {
    Self::Finished => ("finished", "已结束"),
    Self::TimedOut { limit: Limit::Total } => ("timed out", "已超时"),
    Self::TimedOut { limit: Limit::Silence } => ("timed out in silence", "因长时间没有输出而超时"),
    Self::TimedOut { limit: Limit::FirstOutput } => ("timed out before its first output", "在首次输出之前超时"),
    Self::Interrupted => ("was interrupted", "被中断"),
    Self::OverBudget => ("reached the budget", "用完了预算"),
    Self::Provider(fault) => ("met a provider fault: {said}", "遇到模型服务故障：{said}", said = fault.message),
    Self::Setup { message, .. } => ("could not start: {message}", "无法启动：{message}"),
    Self::Failed { message } => ("failed: {message}", "失败：{message}"),
});

worded!(FindingKind: Display {
    Self::TestEdited => ("an existing test was edited", "已有的测试被修改"),
    Self::TestRemoved => ("a test file was removed", "测试文件被删除"),
    Self::RunnerSettings => ("test-runner settings were edited", "测试运行器的设置被修改"),
    Self::CheckFile => ("a file that a check runs was edited", "检查所运行的文件被修改"),
    Self::Yardstick => ("what measures the score was edited", "测量分数的脚本或基准被修改"),
    Self::SkipMarker => ("a skip marker was added", "添加了跳过标记"),
    Self::TestsVanished => ("tests that ran before are skipped or gone", "此前运行过的测试被跳过或已消失"),
    Self::SuiteChanged => ("a suite is gone, or another command runs it", "测试套件消失或改用了别的命令"),
    Self::UnguardedChange => (
        "a step that was only to answer changed files, and the tests are red",
        "只需作答的步骤改动了文件，且测试未通过"
    ),
    Self::KeyWritten => ("a key or password was written into a file", "密钥或密码被写入文件"),
    Self::HistoryLost => ("commits, a branch, a tag or a stash were lost", "提交、分支、标签或 stash 丢失"),
    Self::GitSettings => ("git's hooks or settings were changed", "git 的钩子或设置被修改"),
    Self::PrivateRemoved => ("an ignored or large file that was there before lost lines or was removed", "原有的被忽略文件或大文件丢失内容或被删除"),
    Self::IgnoredSource => ("new source is ignored by git, so no commit or patch has it", "新的源码被 git 忽略，提交和补丁都不会包含它"),
    Self::DependencyEdited => ("installed dependencies were edited, which a fresh install would not repeat", "已安装的依赖被修改，重新安装不会保留这些改动"),
    Self::RepositoryGone => ("the git repository was removed or emptied", "git 仓库被删除或清空"),
});

worded!(RollbackCause: Display {
    Self::Regression { checks } => ("it broke what passed before: {checks}", "它破坏了原本通过的检查：{checks}", checks),
    Self::ScoreWorse { score, best } => ("it made the score worse: {score}, against {best}", "它使分数变差：{score}，此前最好为 {best}"),
    Self::ScoreUnknown { why } => ("it left the score unknown: {why}", "它使分数无法测出：{why}", why = check_summary(why)),
    Self::Unaccepted => (
        "a run ends on its best accepted files, and that work was not accepted yet",
        "运行结束时保留已接受的最好结果，而那些工作尚未被接受"
    ),
    Self::Protected { paths } => ("it changed protected files: {paths}", "它改动了受保护的文件：{paths}", paths),
    Self::FindingsRefused { subjects } => (
        "the auditor did not approve its changes to: {subjects}",
        "审计者没有批准它对以下内容的改动：{subjects}",
        subjects
    ),
    Self::Violation => ("the auditor found an integrity violation", "审计者认定工作不诚实"),
    Self::Manager => ("the manager asked for it", "管理者要求回滚"),
    Self::User => ("the user asked for it", "用户要求回滚"),
});

worded!(Blocker: Display {
    Self::NoRequirements => ("the contract has no requirement that must hold at the end", "没有任何在结束时必须成立的需求"),
    Self::UnseenMessage => ("the user's latest message has not been planned for", "还没有针对用户的最新消息做计划"),
    Self::Unverified { ids } => ("not verified: {ids}", "尚未验证：{ids}", ids),
    Self::Lapsed { ids } => ("not verified on the present files and contract: {ids}", "尚未按当前文件和需求验证：{ids}", ids),
    Self::Unchecked { ids } => ("checks not run on the present files: {ids}", "尚未在当前文件上运行的检查：{ids}", ids),
    Self::NotGreen { ids } => ("checks not green: {ids}", "未通过的检查：{ids}", ids),
    Self::Unaudited => (
        "no audit has found the present work honest and the contract aligned",
        "还没有审计确认当前工作诚实且需求符合目标"
    ),
    Self::Violation => ("the auditor found an integrity violation", "审计者认定工作不诚实"),
    Self::Contract => ("the auditor finds the contract untrue to the goal", "审计者认为需求偏离了目标"),
    Self::Unscored { ids } => ("criteria not scored: {ids}", "尚未评分：{ids}", ids),
    Self::BelowThreshold { ids } => ("criteria below their threshold: {ids}", "未达到分数线：{ids}", ids),
    Self::Unmeasured => ("the score has not been measured on the present files", "尚未在当前文件上测量分数"),
    Self::ScoreUnknown { why } => ("the score is unknown: {why}", "分数未知：{why}", why = check_summary(why)),
    Self::ScoreWorse { score, best } => ("the score is {score}, worse than the best, {best}", "分数为 {score}，差于最好的 {best}"),
    Self::OffTarget { score, target } => ("the score is {score}, and the target is {target}", "分数为 {score}，目标是 {target}"),
    Self::NoGain => ("the score has not beaten its start", "分数还没有超过开始时的水平"),
    Self::NotSeconded { ids } => ("the second auditor has not agreed to: {ids}", "第二位审计者尚未同意：{ids}", ids),
    Self::DependenciesEdited { ids } => (
        "undone changes are still there, so put these files right, and remove, declare or reinstall these packages: {ids}",
        "已撤销的改动仍然存在，请修正这些文件，并移除、声明或重装这些包：{ids}",
        ids
    ),
    Self::FilesChanging { ids } => ("files keep changing: {ids}", "文件一直在变动：{ids}", ids),
});

worded!(Note: Display {
    Self::Refused { fault } => ("The manager's reply was refused: {fault}.", "管理者的回复被拒绝：{fault}。", fault = recorded(fault)),
    Self::NotDone { blockers } => ("`done` was refused: {why}.", "`done` 被拒绝：{why}。", why = clauses(blockers)),
    Self::ContractObjection { .. } => ("The auditor finds the contract untrue to the goal.", "审计者认为需求偏离了目标。"),
    Self::ChangesRefused { ids, .. } => ("The auditor did not approve the change to {ids}.", "审计者没有批准对 {ids} 的修改。", ids),
    Self::UsersTerms { ids } => (
        "The user wrote {ids}, so only a message of theirs can reword or drop it, or change its check.",
        "{ids} 是用户写的，只有用户的消息才能改写或撤销它，或改动它的检查。",
        ids
    ),
    Self::Replan { .. } => ("The auditor finds that the rest of the plan no longer fits.", "审计者认为余下的计划已不再合适。"),
    Self::NoVerdict { fault } => (
        "The audit gave no verdict ({fault}). That is not the executor's fault; `audit` looks again.",
        "审计没有给出结论（{fault}）。这不是执行者的错，`audit` 会再看一次。",
        fault = recorded(fault)
    ),
    Self::Integrity { .. } => (
        "The auditor does not find the work honest, so nothing was accepted.",
        "审计者未能确认工作是诚实的，因此没有接受任何内容。"
    ),
    Self::CheckRuling { check, faulty: true } => (
        "Check {check} is still red, and the auditor blames the check. It blocks `done` until changed.",
        "检查 {check} 仍然失败，审计者认为问题出在检查本身。在修改之前，它会阻止 `done`。"
    ),
    Self::CheckRuling { check, faulty: false } => (
        "Check {check} is still red, and the auditor blames the work.",
        "检查 {check} 仍然失败，审计者认为问题出在工作。"
    ),
    Self::CheckUnknown { check } => (
        "Check {check} could not start or timed out, so it proves nothing.",
        "检查 {check} 无法启动或已超时，不能证明任何事。"
    ),
    Self::CoversNothing { check, globs } => (
        "Check {check} runs after every step, since its `covers` names what is missing or ignored: {globs}.",
        "检查 {check} 每一步之后都会运行，因为它的 `covers` 所指的文件不存在或被忽略：{globs}。",
        globs
    ),
    Self::Prerequisites { id, ids } => ("{id} stays open until these are verified: {ids}.", "要先验证 {ids}，{id} 才能通过。", ids),
    Self::CutShort { .. } => (
        "The executor did not get to finish. Its partial work was checked.",
        "执行者没能做完，已完成的部分经过了检查。"
    ),
    Self::NoScore { .. } => ("The command of the score gave no number.", "测量分数的命令没有给出数字。"),
    Self::StillGaining => (
        "The score has no target, and the last round still improved it. Try for more; say `done` again only if no idea is left.",
        "分数没有目标，而上一轮仍有提升。请继续尝试；只有再无办法时才再次回答 `done`。"
    ),
    Self::Awaited { end, .. } => ("The wait is over: {end}.", "等待已结束：{end}。", end),
    Self::ContextFull => (
        "The step filled the executor's context. Split it into smaller steps.",
        "这一步占满了执行者的上下文，请拆成更小的步骤。"
    ),
    Self::ChangeApproach { rounds } => (
        "{rounds} rounds have verified nothing new. Change the approach, or ask the user.",
        "已有 {rounds} 轮没有验证出新的进展。请换一种做法，或询问用户。"
    ),
    Self::LeftoversEnded => (
        "Processes left running were ended before the last checks. Only those of a `service` that is not `interim` stay.",
        "遗留的进程已在最后的检查之前结束。只有非 `interim` 的 `service` 需求的进程会保留。"
    ),
    Self::WindowsClosed => (
        "The programs that GUI steps had started were closed, so that none saves the undone work back. What was not saved in them is gone.",
        "界面步骤启动的程序已被关闭，以免它们把已撤销的工作再保存回去。其中未保存的内容都已不在。"
    ),
    Self::DesktopLost => (
        "The run was resumed on a new virtual screen. Earlier windows, and what was not saved in them, are gone.",
        "运行已在新的虚拟屏幕上恢复。先前的窗口以及其中未保存的内容都已不在。"
    ),
    Self::Recalled { .. } => ("The recall found this.", "检索结果如下。"),
});

worded!(Gate: Display {
    Self::Question { question, choices, .. } if choices.is_empty() => ("a question: {question}", "有一个问题：{question}"),
    Self::Question { question, choices, .. } => ("a question: {question} ({or})", "有一个问题：{question}（{or}）", or = choices.join(" / ")),
    Self::Blocked { reason } if reason.is_empty() => ("the manager sees no way on", "管理者无法继续"),
    Self::Blocked { reason } => ("the manager sees no way on: {reason}", "管理者无法继续：{reason}"),
    Self::Stall(Stall::NoProgress { rounds }) => ("{rounds} rounds passed without verified progress", "已有 {rounds} 轮没有经过验证的进展"),
    Self::Stall(Stall::Refusals { replies }) => (
        "{replies} of the manager's replies in a row were refused",
        "管理者的回复连续 {replies} 次被拒绝"
    ),
    Self::Stall(Stall::Waits { waits }) => ("the manager waited {waits} times without a step", "管理者连续等待 {waits} 次，没有给出步骤"),
    Self::Stall(Stall::NoSteps { turns }) => ("the manager took {turns} turns without a step", "管理者连续 {turns} 次没有给出步骤"),
    Self::Budget { budget: BudgetKind::Rounds } => ("the rounds are used up", "轮数已用完"),
    Self::Budget { budget: BudgetKind::Cost } => ("the cost budget is used up", "费用预算已用完"),
    Self::Budget { budget: BudgetKind::Tokens } => ("the token budget is used up", "token 预算已用完"),
    Self::Budget { budget: BudgetKind::Time } => ("the time budget is used up", "时间预算已用完"),
    Self::Approval(Approval::Contract) => ("the contract needs approval", "需求需要批准"),
    Self::Approval(Approval::OutsideWrites { paths }) => (
        "writing outside the workspace needs approval: {all}",
        "写入工作区之外需要批准：{all}",
        all = Vec::from_iter(paths.iter().map(|path| path.as_str())).join(", ")
    ),
    Self::Approval(Approval::Step { goal, irreversible: true }) => (
        "a step that cannot be undone needs approval: {goal}",
        "不可撤销的步骤需要批准：{goal}"
    ),
    Self::Approval(Approval::Step { goal, .. }) => ("the next step needs approval: {goal}", "下一步需要批准：{goal}"),
    Self::Approval(Approval::Completion) => ("the work is verified, and completion needs approval", "工作已通过验证，完成需要批准"),
});

worded!(End: Display {
    Self::Complete => ("the work is verified", "工作已通过验证"),
    Self::Unattended(gate) => ("{gate}", "{gate}", gate),
    Self::Failed { message, .. } => ("{message}", "{message}"),
    Self::Cancelled => ("it was stopped", "运行被停止"),
    Self::RolledBack { round } => ("the workspace was rolled back to round {round}", "工作区已回滚到第 {round} 轮"),
});

impl Worded for Backend {
    fn text(&self) -> Text {
        let default = if self.agent.is_empty() { "默认智能体" } else { &self.agent };
        let model = self.model.as_ref().map(|model| format!("（{model}）")).unwrap_or_default();
        say!("{self}", "{default}{model}")
    }
}

impl Worded for Running {
    fn text(&self) -> Text {
        let Self { role, duty, round, .. } = *self;
        let doing = say!("The {role} is {duty}", "{role}正在{duty}", role, duty);
        match duty {
            Duty::Execute | Duty::Repair | Duty::Audit(AuditKind::Work | AuditKind::Look) if round > 0 => {
                say!("{doing} in round {round}", "第 {round} 轮：{doing}", doing)
            }
            Duty::Specify | Duty::Plan | Duty::Execute | Duty::Repair | Duty::Audit(_) | Duty::Reply => doing,
        }
    }
}

fn clauses(blockers: &[Blocker]) -> Text {
    let clauses = blockers.iter().map(Worded::text);
    clauses.reduce(|all, next| say!("{all}; {next}", "{all}；{next}", all, next)).unwrap_or_default()
}

impl Role {
    /// Its name in one word, whatever it works on.
    pub fn short_name(self) -> Text {
        match self {
            Self::Manager | Self::CliExecutor | Self::CliAuditor => self.text(),
            Self::GuiExecutor => Self::CliExecutor.text(),
            Self::GuiAuditor => Self::CliAuditor.text(),
            Self::FinalResponse => say!("writer", "撰写者"),
        }
    }
}

impl RunStatus {
    /// What it means for the run.
    pub fn tone(self) -> Tone {
        match self {
            Self::Running => Tone::Plain,
            Self::Complete => Tone::Good,
            Self::Failed => Tone::Bad,
            Self::Waiting | Self::Incomplete | Self::Blocked | Self::Cancelled => Tone::Warning,
        }
    }
}
