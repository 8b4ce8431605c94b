//! What each control does to a run.

mod parse;
mod receipts;
mod rollback;
mod start;

use lh_core::RunId;
use lh_core::journal::{BudgetKind, Gate};
use lh_core::machine::is_agreement;
use lh_core::ports::Command;
use lh_core::say;

pub(crate) use receipts::{Identity, Receipts};
pub(crate) use rollback::{preview, roll_back};
pub(crate) use start::{consent, outlook, start};

use crate::access::is_inside;
use crate::error::{Error, ErrorKind, Result};
use crate::open_runs::{OpenRun, Reading};
use crate::present;
use crate::view::{BudgetChange, Instructions, Resolution, Resume};
use crate::{Host, Launcher, Limits, Resumption};

pub(crate) fn instruct(run: &OpenRun, request: Instructions) -> Result<()> {
    let text = parse::required(request.instructions, "instructions")?;
    let reading = run.read()?;
    require_live(&reading)?;
    let state = &reading.state;
    if matches!(state.gate(), Some(Gate::Approval(_))) && is_agreement(&text) && !state.is_approved_by(&text) {
        return Err(ErrorKind::Conflict
            .said(say!(
                "the run waits for an approval, which these words do not name",
                "运行正在等待批准，而这句话没有指明批准什么"
            ))
            .cured_by(say!("answer its gate", "请直接答复该请求")));
    }
    run.records.send(&Command::message(text))
}

pub(crate) fn set_budget(run: &OpenRun, request: &BudgetChange) -> Result<()> {
    let limits = parse::limits(request)?;
    if limits == Limits::default() {
        return Err(no_budget());
    }
    let reading = run.read()?;
    require_live(&reading)?;
    run.records.send(&budget_command(&reading, &limits))
}

pub(crate) fn stop(run: &OpenRun, force: bool) -> Result<()> {
    require_live(&run.read()?)?;
    run.records.send(&if force { Command::force_stop() } else { Command::stop() })?;
    run.stop_asked.lock().get_or_insert_with(crate::now);
    Ok(())
}

pub(crate) fn abort(host: &dyn Host, run: &OpenRun) -> Result<()> {
    stop(run, true)?;
    host.launcher().map_or(Ok(()), |launcher| launcher.abort(&run.id))
}

/// Answers the gate of a live run through its inbox, and that of any other by resuming it.
pub(crate) fn resolve(host: &dyn Host, run: &OpenRun, gate: &str, how: Resolution) -> Result<()> {
    let _steering = run.steering.lock();
    let reading = run.read()?;
    let is_meant = present::gate_id(&reading).is_some_and(|open| open == gate);
    let answers = |command: &Command| match command {
        Command::SetBudget { .. } => matches!(reading.state.gate(), Some(Gate::Budget { .. })),
        _ => true,
    };
    let is_answered = reading.live && reading.waiting.iter().any(answers);
    let Some(gate) = reading.state.gate().filter(|_| is_meant && !is_answered) else {
        return Err(ErrorKind::Conflict
            .said(say!("that gate has been answered, or never was open", "这个请求已经答复过，或从未提出"))
            .cured_by(say!("look at the run again", "请重新查看该运行")));
    };
    match how.action.as_deref().map_or("continue", str::trim) {
        "continue" => {}
        "object" => parse::require_objection(how.user_input.as_deref())?,
        "stop" => {
            drop(reading);
            return stop(run, false);
        }
        other => return Err(Error::invalid(format!("action is continue, object or stop, not {other:?}"))),
    }
    parse::require_plain_meaning(&how)?;
    // To go on at this very gate with no number is to ask for as many rounds again.
    let is_out = matches!(gate, Gate::Budget { budget: BudgetKind::Rounds, .. });
    let extra_rounds = how.extra_rounds.or(is_out.then_some(reading.first_max_rounds));
    let limits = limits_to_go_on(&reading, &how.budget, extra_rounds)?;
    let is_approval = matches!(gate, Gate::Approval(_));
    // As a message, a plain yes would not say which gate it is for.
    let message = parse::optional(how.user_input).filter(|text| !(is_approval && is_agreement(text)));
    let sets_budget = limits != Limits::default();
    let approves = match gate {
        Gate::Question { .. } if message.is_none() => {
            return Err(Error::invalid("the run asks a question").with_hint("answer in user_input"));
        }
        Gate::Budget { .. } if !sets_budget => return Err(no_budget()),
        Gate::Budget { .. } => false,
        _ => message.is_none(),
    };
    let approves = reading.state.gate_number().filter(|_| approves);
    if !reading.live {
        drop(reading);
        let how = Resumption { message, approves: approves.filter(|_| is_approval), limits, ..Resumption::default() };
        return launcher_for(host, run)?.resume(&run.id, &how);
    }
    let budget = sets_budget.then(|| budget_command(&reading, &limits));
    let answer = message.map(Command::message);
    let mut commands = [budget, answer.or(approves.map(Command::approve))];
    // Whatever opens the gate goes last, so that the run has the rest by then.
    if matches!(gate, Gate::Budget { .. }) {
        commands.reverse();
    }
    commands.iter().flatten().try_for_each(|command| run.records.send(command))
}

/// Gives the run that goes on: this one, or for a retry, a new one.
pub(crate) fn resume(host: &dyn Host, run: &OpenRun, request: Resume) -> Result<RunId> {
    let launcher = launcher_for(host, run)?;
    let _steering = run.steering.lock();
    let reading = run.read()?;
    require_stopped(&reading)?;
    let (message, settings) = (parse::optional(request.message), parse::settings(request.settings)?);
    match request.mode.as_deref().map_or("continue", str::trim) {
        "continue" | "" => {
            let limits = limits_to_go_on(&reading, &request.budget, request.extra_rounds)?;
            drop(reading);
            launcher.resume(&run.id, &Resumption { message, approves: None, limits, settings }).map(|()| run.id.clone())
        }
        "retry" if message.is_some() || !settings.is_empty() => {
            Err(Error::invalid("a retry takes no message or settings").with_hint("start a new run as it should be"))
        }
        "retry" => {
            drop(reading);
            let mut limits = parse::limits(&request.budget)?;
            limits.rounds = limits.rounds.or(parse::positive(request.extra_rounds, "extra_rounds")?);
            launcher.restart(&run.id, &limits)
        }
        other => Err(Error::invalid(format!("mode is continue or retry, not {other:?}"))),
    }
}

pub(crate) fn make_branch(host: &dyn Host, run: &OpenRun, body: &crate::view::NewBranch) -> Result<()> {
    let _steering = run.steering.lock();
    require_stopped(&run.read()?)?;
    let launcher = launcher_for(host, run)?;
    let omitted = run.holding(|| launcher.make_branch(&run.id, body.name.trim(), body.with_mine == Some(true)))?;
    *run.omitted.lock() = omitted;
    Ok(())
}

/// The `extra` rounds count from those already run.
fn limits_to_go_on(run: &Reading, change: &BudgetChange, extra: Option<u32>) -> Result<Limits> {
    let (mut limits, extra) = (parse::limits(change)?, parse::positive(extra, "extra_rounds")?);
    limits.rounds = limits.rounds.or(extra.map(|more| more.saturating_add(run.state.rounds_run())));
    Ok(limits)
}

/// Builds on a budget that is still in the inbox, so that a second change does not undo the first.
fn budget_command(run: &Reading, limits: &Limits) -> Command {
    let waiting = run.waiting.iter().rev().find_map(|command| match command {
        Command::SetBudget { budget, .. } => Some(*budget),
        _ => None,
    });
    Command::set_budget(limits.applied_to(waiting.unwrap_or(run.state.settings().budget)))
}

fn no_budget() -> Error {
    ErrorKind::Invalid.said(say!("no new budget was given", "没有给出新的预算")).cured_by(say!(
        "give max_rounds, max_cost_usd, max_tokens or max_time",
        "请给出 max_rounds、max_cost_usd、max_tokens 或 max_time"
    ))
}

fn require_live(run: &Reading) -> Result<()> {
    let id = &run.run.id;
    let ended = || ErrorKind::Conflict.said(say!("run {id} is not running", "运行 {id} 不在进行中"));
    if run.live { Ok(()) } else { Err(ended().cured_by(say!("resume it", "请先恢复它"))) }
}

fn require_stopped(run: &Reading) -> Result<()> {
    let id = &run.run.id;
    let busy = || ErrorKind::Conflict.said(say!("run {id} is still running", "运行 {id} 仍在进行中"));
    if run.live { Err(busy().cured_by(say!("stop it first", "请先停止它"))) } else { Ok(()) }
}

fn launcher(host: &dyn Host) -> Result<&dyn Launcher> {
    host.launcher()
        .ok_or_else(|| ErrorKind::Conflict.said(say!("this workbench cannot start processes", "此工作台不能启动进程")))
}

fn launcher_for<'a>(host: &'a dyn Host, run: &OpenRun) -> Result<&'a dyn Launcher> {
    let launcher = launcher(host)?;
    let (root, workspace) = (launcher.workspace_root(), run.records.workspace());
    if is_inside(root, workspace) && !run.records.has_lost_workspace() {
        return Ok(launcher);
    }
    Err(ErrorKind::Conflict
        .said(say!(
            "the run's workspace {workspace} is gone, or not under {root}",
            "该运行的工作区 {workspace} 已不存在，或不在 {root} 之下"
        ))
        .cured_by(say!(
            "start the workbench with a --workspace-root that holds it",
            "请用包含它的 --workspace-root 启动工作台"
        )))
}
