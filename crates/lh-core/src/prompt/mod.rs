//! Prompts, as pure and bounded functions of a run's state.
//!
//! Each is a [minijinja] template with its fixed part first, so that providers can cache it.
//! `{{ seam }}` ends the role's rules, and then what stays the same throughout a run.
//! A user replaces one through [`Settings::templates`], under a name in [`TEMPLATES`].
//!
//! [minijinja]: https://docs.rs/minijinja

mod context;
mod room;
mod sections;

use std::sync::LazyLock;

use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde_json::{Value, json};

use self::room::Room;
use crate::journal::End;
use crate::ledger::AuditKind;
use crate::machine::{Assignment, RunState};
use crate::settings::{Language, Settings};
use crate::text::list;
use crate::workspace::Originals;

/// The most that a prompt holds, in bytes, beside the user's own words and an answer under audit.
pub const BUDGET: usize = 31_000;

/// The names of the templates. `parts` holds the macros that the others share, and `summary` is the
/// reply of a run that has no written one.
pub const TEMPLATES: &[&str] = &["manager", "executor", "reviewer", "auditor", "reply", "summary", "parts"];

/// The label of a fenced block that holds data rather than instructions.
pub(crate) const DATA_LABEL: &str = "data";

/// What `{{ seam }}` writes. No prompt keeps it.
const CACHE_BREAK: &str = "\u{fdd0}";

macro_rules! sources {
    ($language:literal) => {
        [
            include_str!(concat!("templates/", $language, "/manager.md")),
            include_str!(concat!("templates/", $language, "/executor.md")),
            include_str!(concat!("templates/", $language, "/reviewer.md")),
            include_str!(concat!("templates/", $language, "/auditor.md")),
            include_str!(concat!("templates/", $language, "/reply.md")),
            include_str!(concat!("templates/", $language, "/summary.md")),
            include_str!(concat!("templates/", $language, "/parts.md")),
        ]
    };
}

/// The text of a built-in template, to start a replacement from.
pub fn builtin(language: Language, name: &str) -> Option<&'static str> {
    let sources = match language {
        Language::English => sources!("en"),
        Language::Chinese => sources!("zh"),
    };
    TEMPLATES.iter().position(|known| *known == name).map(|index| sources[index])
}

/// The prompt, and its parts before the first and the second cache break.
pub(crate) fn render(state: &RunState, assignment: &Assignment) -> (String, [String; 2]) {
    render_given(state, assignment, None)
}

/// The same for an auditor who has been given the earlier versions of binary files.
pub(crate) fn render_given(
    state: &RunState,
    assignment: &Assignment,
    originals: Option<&Originals>,
) -> (String, [String; 2]) {
    let (name, exempt) = match assignment {
        Assignment::Specify | Assignment::Plan => ("manager", 0),
        Assignment::Execute(_) => ("executor", 0),
        Assignment::Audit(audit) if audit.kind == AuditKind::Review => ("reviewer", 0),
        Assignment::Audit(audit) => {
            let answers = context::answers(state.contract.each(&audit.asked).map(|asked| &asked.draft_answer));
            ("auditor", answers.iter().map(|answer| answer.len()).sum())
        }
        Assignment::Reply => ("reply", 0),
    };
    let messages: usize = state.amendments().iter().map(|said| said.text.len()).sum();
    let assumed: usize = state.assumptions().iter().map(|it| it.question.len() + it.text.len()).sum();
    let users_words = state.goal().len() + state.settings().plan_notes.len() + messages + assumed;
    let templates = Templates::of(state.settings());
    let mut parts = Vec::new();
    for room in Room::SHRINKING {
        let mut context = context::of(state, assignment, room);
        if let Some(Originals { folder, paths, .. }) = originals {
            context["originals"] = json!({"folder": folder, "paths": room.line(&list(paths), 600)});
        }
        parts = templates.render_parts(name, context);
        if parts.iter().map(String::len).sum::<usize>() <= BUDGET + users_words + exempt {
            break;
        }
    }
    let prompt = parts.concat();
    parts.pop();
    let mut parts = parts.into_iter();
    (prompt, [parts.next(), parts.next()].map(Option::unwrap_or_default))
}

impl RunState {
    /// What to tell the user, once the run has ended. Only a complete run's reply is a model's work.
    pub fn final_response(&self) -> Option<String> {
        let end = self.end()?;
        let verified = self.requirements().filter(|requirement| requirement.is_verified());
        let mut parts: Vec<String> =
            context::answers(verified.map(|r| &r.answer)).into_iter().map(From::from).collect();
        match self.written_reply().filter(|text| *end == End::Complete && !text.is_empty()) {
            Some(text) => parts.push(text.into()),
            None if *end == End::Complete && self.contract.is_question() => {}
            None => parts.push(Templates::of(self.settings()).render("summary", &context::summary(self, end))),
        }
        let score = crate::narration::standing_of_score(self).map(|it| crate::say!("Score: {it}.", "分数：{it}。", it));
        let assumed = self.assumptions().iter().map(|it| crate::say!("Assumed: {it}", "假设：{it}", it = it.told()));
        parts.extend(score.into_iter().chain(assumed).map(|text| text.in_language(self.settings().language).into()));
        Some(Vec::from_iter(parts.iter().map(|part| part.trim_end())).join("\n\n"))
    }
}

/// Whether the user's templates can be used. They are tried on an empty run, to catch misspelt names.
pub(crate) fn validate(settings: &Settings) -> Result<(), String> {
    if let Some(name) = settings.templates.keys().find(|name| !TEMPLATES.contains(&name.as_str())) {
        return Err(format!("there is no prompt template named {name:?}; the names are {}", TEMPLATES.join(", ")));
    }
    let Some(custom) = custom(settings).transpose().map_err(describe)? else { return Ok(()) };
    for (name, context) in context::samples() {
        let text = render_with(&custom, name, &context).map_err(describe)?;
        if name != "summary" && !text.contains(context::SAMPLE_GOAL) {
            return Err(format!("the prompt template {name:?} leaves out the goal; add {{{{ goal }}}} to it"));
        }
    }
    Ok(())
}

fn describe(error: minijinja::Error) -> String {
    format!("a prompt template cannot be used: {error}")
}

struct Templates<'a> {
    builtin: &'static Environment<'static>,
    custom: Option<Environment<'a>>,
}

impl<'a> Templates<'a> {
    fn of(settings: &'a Settings) -> Self {
        Self { builtin: builtins(settings.language), custom: custom(settings).and_then(Result::ok) }
    }

    /// Text that holds a cache break itself must stay whole, and must not decide what counts as rules.
    fn render_parts(&self, name: &str, mut context: Value) -> Vec<String> {
        if holds_cache_break(&context) {
            return vec![self.render(name, &context)];
        }
        context["seam"] = CACHE_BREAK.into();
        self.render(name, &context).split(CACHE_BREAK).map(From::from).collect()
    }

    /// A user's template that fails on this state gives way to the built-in one, so the run goes on.
    fn render(&self, name: &str, context: &Value) -> String {
        let custom = self.custom.as_ref().and_then(|custom| render_with(custom, name, context).ok());
        custom.unwrap_or_else(|| {
            let rendered = render_with(self.builtin, name, context);
            debug_assert!(rendered.is_ok(), "{rendered:?}");
            rendered.unwrap_or_else(|error| format!("{error}\n{context:#}"))
        })
    }
}

fn holds_cache_break(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(CACHE_BREAK),
        Value::Array(items) => items.iter().any(holds_cache_break),
        Value::Object(fields) => fields.values().any(holds_cache_break),
        _ => false,
    }
}

fn render_with(templates: &Environment<'_>, name: &str, context: &Value) -> Result<String, minijinja::Error> {
    let text = templates.get_template(name)?.render(minijinja::value::Serde(context))?;
    Ok(format!("{}\n", text.trim()))
}

fn custom(settings: &Settings) -> Option<Result<Environment<'_>, minijinja::Error>> {
    (!settings.templates.is_empty()).then(|| {
        let mut templates = builtins(settings.language).clone();
        for (name, source) in &settings.templates {
            templates.add_template(name, source)?;
        }
        Ok(templates)
    })
}

fn builtins(language: Language) -> &'static Environment<'static> {
    static ENGLISH: LazyLock<Environment<'static>> = LazyLock::new(|| compile(Language::English));
    static CHINESE: LazyLock<Environment<'static>> = LazyLock::new(|| compile(Language::Chinese));
    match language {
        Language::English => &ENGLISH,
        Language::Chinese => &CHINESE,
    }
}

fn compile(language: Language) -> Environment<'static> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_auto_escape_callback(|_| AutoEscape::None);
    let syntax = minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    templates.set_syntax(syntax.unwrap_or_default());
    templates.add_filter("data", data);
    for &name in TEMPLATES {
        let added = templates.add_template(name, builtin(language, name).unwrap_or_default());
        debug_assert!(added.is_ok(), "{added:?}");
    }
    templates
}

/// Fences `text` with more backticks than it holds in a row, so that it cannot close its own block.
fn data(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{DATA_LABEL}\n{}\n{fence}", text.trim_end())
}
