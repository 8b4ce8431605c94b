//! Generates the reference parts of the manual, and holds the committed pages to them.

mod settings;

use camino::Utf8Path;
use clap::{Arg, Command};

use crate::cli::help;

const REGENERATE: &str = "UPDATE_DOCS=1 cargo test --bin lh-harness reference";
const END: &str = "<!-- end -->\n";

#[test]
fn the_command_reference_is_current() {
    let top = help::command();
    let mut commands = String::new();
    for (heading, members) in help::groups(&top) {
        commands += &format!("\n## {heading}\n");
        commands.extend(members.into_iter().map(|command| section(command, "")));
    }
    hold("cli.md", [("Commands", commands + "\n")]);
}

#[test]
fn the_settings_reference_is_current() {
    hold("configuration.md", settings::tables());
}

/// Each part of a page stands between `<!-- generated: NAME -->` and `<!-- end -->`.
fn hold(name: &str, parts: impl IntoIterator<Item = (&'static str, String)>) {
    let path = Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name);
    let committed = std::fs::read_to_string(&path).unwrap();
    let page = parts.into_iter().fold(committed.clone(), |page, (part, text)| {
        let start = format!("<!-- generated: {part} -->\n");
        let around = page.split_once(&start).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
        let (before, after) = around.unwrap_or_else(|| panic!("docs/{name} needs these lines:\n{start}{END}"));
        [before, &start, &text, END, after].concat()
    });
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, page).unwrap();
    } else {
        assert!(page == committed, "docs/{name} is out of date. This rewrites it:\n  {REGENERATE}");
    }
}

/// A command, and then those below it. `above` holds the words that lead to it.
fn section(command: &Command, above: &str) -> String {
    let name = format!("{above}{}", command.get_name());
    let mut paragraphs = vec![format!("### {name}"), sentence(command.get_about())];
    paragraphs.extend(command.get_visible_aliases().map(|alias| format!("`{alias}` is another name for it.")));

    let takes_settings = command.get_arguments().any(|arg| arg.get_long() == Some("set"));
    let is_setting = |arg: &Arg| takes_settings && arg.get_long().is_some_and(settings::is_setting);
    let own = command.get_arguments().filter(|arg| !arg.is_hide_set() && !is_setting(arg));
    let rows = Vec::from_iter(own.map(|arg| [usage(arg), meaning(arg)]));
    if !rows.is_empty() {
        paragraphs.push(table(["Argument", "Meaning"], rows).trim_end().to_owned());
    }
    paragraphs.extend(takes_settings.then(|| "It also takes every [setting](configuration.md) as a flag.".into()));
    paragraphs.extend(command.get_after_help().map(|more| format!("```text\n{more}\n```")));

    let inner = command.get_subcommands().filter(|inner| !inner.is_hide_set());
    let inner: String = inner.map(|inner| section(inner, &format!("{name} "))).collect();
    format!("\n{}\n{inner}", paragraphs.join("\n\n"))
}

fn usage(arg: &Arg) -> String {
    let short = arg.get_short().map(|short| format!("-{short},"));
    let long = arg.get_long().map(|long| format!("--{long}"));
    let placeholder = arg.get_value_names().and_then(<[_]>::first).map_or(arg.get_id().as_str(), |name| name);
    let value = arg.get_action().takes_values().then(|| placeholder.to_uppercase());
    format!("`{}`", Vec::from_iter([short, long, value].into_iter().flatten()).join(" "))
}

fn meaning(arg: &Arg) -> String {
    let mut meaning = sentence(arg.get_help());
    if arg.get_action().takes_values() {
        let choices = arg.get_possible_values();
        let choices = choices.iter().map(|choice| format!("`{}`", choice.get_name()));
        let defaults = arg.get_default_values().iter().map(|value| format!("`{}`", value.display()));
        for (label, values) in [("One of", Vec::from_iter(choices)), ("The default is", Vec::from_iter(defaults))] {
            meaning.extend((!values.is_empty()).then(|| format!(" {label} {}.", values.join(", "))));
        }
    }
    meaning
}

fn sentence(help: Option<&clap::builder::StyledStr>) -> String {
    help.map(|help| format!("{help}.")).unwrap_or_default()
}

fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| format!("| {} |\n", cells.map(|cell| cell.replace('|', r"\|")).join(" | "));
    let head = [line(head.map(String::from)), "|---".repeat(N) + "|\n"];
    head.into_iter().chain(rows.into_iter().map(line)).collect()
}
