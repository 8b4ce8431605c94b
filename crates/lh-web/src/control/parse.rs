//! From the bodies of requests to what a launcher is given.

use std::time::Duration;

use camino::Utf8Path;
use lh_core::agent::Role;
use lh_core::say;
use serde_json::Value;

use crate::access::workspace_under;
use crate::error::{Error, ErrorKind, Result};
use crate::view::{self, BackendChoice, BudgetChange, Resolution};
use crate::{Limits, NewRun, Player};

pub(super) fn new_run(request: view::NewRun, root: &Utf8Path) -> Result<NewRun> {
    let roles = request.roles.into_iter().flatten();
    let roles = roles.map(|(name, choice)| Ok((role(&name)?, player(choice.unwrap_or_default())?)));
    let language = word(request.prompt_language, "prompt_language")?;
    if let Some(other) = language.as_deref().filter(|code| !["en", "zh"].contains(code)) {
        return Err(Error::invalid(format!("prompt_language is en or zh, not {other:?}")));
    }
    let id = word(request.run_id, "run_id")?.map(|id| id.parse().map_err(Error::invalid));
    let plan = word(request.plan, "plan")?;
    let task =
        if plan.is_some() { optional(request.task).unwrap_or_default() } else { required(request.task, "task")? };
    let workspace = workspace_under(root, &word(request.workspace, "workspace")?.unwrap_or_default())?;
    Ok(NewRun {
        task,
        plan: plan.map(|file| workspace.join(file)),
        quick: request.quick.unwrap_or(false),
        workspace,
        id: id.transpose()?,
        player: player(request.backend)?,
        roles: roles.collect::<Result<_>>()?,
        checks: words(request.checks, "checks")?,
        protect: words(request.protect, "protect")?,
        limits: limits(&request.budget)?,
        language,
        approve_contract: request.approve_contract.unwrap_or(false),
    })
}

pub(super) fn limits(change: &BudgetChange) -> Result<Limits> {
    Ok(Limits {
        rounds: positive(change.max_rounds, "max_rounds")?,
        cost_usd: positive(change.max_cost_usd, "max_cost_usd")?,
        tokens: positive(change.max_tokens, "max_tokens")?,
        time: positive(change.max_time, "max_time")?.map(Duration::from_millis),
    })
}

/// Saying nothing approves, so a "no" in a field that is not read must never count as nothing.
pub(super) fn require_plain_meaning(how: &Resolution) -> Result<()> {
    let is_decided = how.action.is_some() || optional(how.user_input.clone()).is_some();
    let is_unread = |(field, value): &(&String, &Value)| match field.as_str() {
        _ if value.is_null() => false,
        // The Python tool's remarks on a decision, which are not one.
        "reason" | "note" => !is_decided && *value != "",
        "expected_revision" => false,
        _ => true,
    };
    how.other.iter().find(is_unread).map_or(Ok(()), |(field, _)| {
        Err(Error::invalid(format!("{field:?} does not answer a gate, so nothing was done"))
            .with_hint("send {} to approve, user_input to answer or object, or the action stop"))
    })
}

pub(super) fn positive<T: Default + PartialOrd>(value: Option<T>, field: &str) -> Result<Option<T>> {
    match value {
        Some(value) if value <= T::default() => {
            Err(ErrorKind::Invalid.said(say!("{field} must be above zero", "{field} 必须大于零")))
        }
        value => Ok(value),
    }
}

/// The user's words, as they are, unless there are none.
pub(super) fn optional(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

pub(super) fn required(text: Option<String>, field: &str) -> Result<String> {
    optional(text).ok_or_else(|| {
        ErrorKind::Invalid
            .said(say!("{field} is missing or empty", "{field} 缺失或为空"))
            .cured_by(say!("say what should be done", "请说明要做什么"))
    })
}

fn role(name: &str) -> Result<String> {
    let known = || ["executor", "auditor"].into_iter().chain(Role::all().map(Role::as_str));
    known().find(|known| *known == name).map(str::to_owned).ok_or_else(|| {
        let hint = format!("the roles are {}", known().collect::<Vec<_>>().join(", "));
        Error::invalid(format!("there is no role {name:?}")).with_hint(hint)
    })
}

fn player(choice: BackendChoice) -> Result<Player> {
    Ok(Player {
        agent: word(choice.agent, "agent")?,
        model: word(choice.model, "model")?,
        effort: word(choice.reasoning_effort, "reasoning_effort")?,
    })
}

/// Text that can be one argument of a program.
fn word(text: Option<String>, field: &str) -> Result<Option<String>> {
    const MOST_BYTES: usize = 16 << 10;
    match optional(text) {
        Some(text) if text.contains('\0') || text.len() > MOST_BYTES => Err(ErrorKind::Invalid
            .said(say!("{field} holds a NUL character, or is over 16 KiB", "{field} 含有 NUL 字符，或超过 16 KiB"))),
        text => Ok(text.map(|text| text.trim().to_owned())),
    }
}

/// A form's blank lines are left out.
fn words(texts: Option<Vec<String>>, field: &str) -> Result<Vec<String>> {
    texts.into_iter().flatten().filter_map(|text| word(Some(text), field).transpose()).collect()
}
