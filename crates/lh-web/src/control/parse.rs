//! From the bodies of requests to what a launcher is given.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::agent::Role;
use lh_core::machine::is_agreement;
use lh_core::say;
use serde_json::{Value, json};

use crate::access::workspace_under;
use crate::error::{Error, ErrorKind, Result};
use crate::view::{self, BackendChoice, BudgetChange, Resolution, Settings};
use crate::{Choices, Limits, NewRun};

/// Its task may still be empty.
pub(super) fn new_run(request: view::NewRun, root: &Utf8Path) -> Result<NewRun> {
    if let Some(other) = optional(request.prompt_language.clone()).filter(|code| !["en", "zh"].contains(&code.trim())) {
        return Err(Error::invalid(format!("prompt_language is en or zh, not {other:?}")));
    }
    // The request's own fields are short for these keys.
    let named = [
        ("plan", json!(request.plan)),
        ("quick", json!(request.quick)),
        ("check", json!(request.checks)),
        ("protect", json!(request.protect)),
        ("prompt_language", json!(request.prompt_language)),
        ("approve_contract", json!(request.approve_contract)),
    ];
    let mut given = Settings(named.into_iter().map(|(key, value)| (key.to_owned(), value)).collect());
    given.0.extend(player("", request.backend));
    for (name, choice) in request.roles.into_iter().flatten() {
        given.0.extend(player(&format!("roles.{}.", role(&name)?), choice.unwrap_or_default()));
    }
    given.0.extend(request.settings.unwrap_or_default().0);

    let (mut settings, workspace) = (settings(Some(given))?, workspace(request.workspace, root)?);
    settings.get_mut("plan").into_iter().flatten().for_each(|file| *file = workspace.join(&*file).into_string());
    let id = word(request.run_id, "run_id")?.map(|id| id.parse().map_err(Error::invalid)).transpose()?;
    let task = optional(request.task).unwrap_or_default();
    Ok(NewRun { task, workspace, id, settings, limits: limits(&request.budget)? })
}

pub(super) fn workspace(given: Option<String>, root: &Utf8Path) -> Result<Utf8PathBuf> {
    workspace_under(root, &word(given, "workspace")?.unwrap_or_default())
}

/// What is null or blank is left out, as are a form's blank lines.
pub(super) fn settings(given: Option<Settings>) -> Result<Choices> {
    let mut choices = Choices::new();
    for (key, value) in given.unwrap_or_default().0 {
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        for item in items.iter().filter(|item| !item.is_null()) {
            let text = item.as_str().map_or_else(|| item.to_string(), str::to_owned);
            if let Some(text) = word(Some(text), &key)? {
                choices.entry(key.clone()).or_default().push(text);
            }
        }
    }
    Ok(choices)
}

/// To the run, words of agreement are an approval, whichever button sent them.
pub(super) fn require_objection(text: Option<&str>) -> Result<()> {
    match text.filter(|text| !text.trim().is_empty() && !is_agreement(text)) {
        Some(_) => Ok(()),
        None => Err(ErrorKind::Invalid
            .said(say!("these words object to nothing, so nothing was done", "这句话没有提出异议，因此未作任何处理"))
            .cured_by(say!("say what should change, or clear them and approve", "请说明需要修改什么，或清空后批准"))),
    }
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

fn player(prefix: &str, choice: BackendChoice) -> [(String, Value); 3] {
    let parts = [("agent", choice.agent), ("model", choice.model), ("reasoning_effort", choice.reasoning_effort)];
    parts.map(|(setting, value)| (format!("{prefix}{setting}"), json!(value)))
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
