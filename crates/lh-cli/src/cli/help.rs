//! The command line as people meet it: commands in groups, and names in any spelling.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};

use super::Cli;

/// What `--version` prints.
pub(crate) const VERSION: &str = concat!("lh-harness ", env!("CARGO_PKG_VERSION"), "\n");

/// A command that is in none of these is listed last.
const GROUPS: [(&str, &[&str]); 4] = [
    ("Work", &["run", "resume", "wait", "send", "stop", "rollback", "merge", "batch", "worker"]),
    ("Inspect", &["list", "status", "log", "diff", "verify", "export", "web"]),
    ("Set up", &["demo", "init", "trust", "doctor", "skill", "plugin", "completions", "check-update"]),
    ("Other", &[]),
];

/// The whole command line.
pub(crate) fn command() -> Command {
    let command = lenient(Cli::command());
    // clap has headings for flags, but not for commands.
    let heading = command.get_styles().get_header();
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}{heading}Options:{heading:#}\n{{options}}{{after-help}}",
        listing(&command)
    );
    command.help_template(template)
}

/// The visible commands, under their headings and in the order of the help.
pub(crate) fn groups(top: &Command) -> impl Iterator<Item = (&'static str, Vec<&Command>)> {
    let visible = move || top.get_subcommands().filter(|command| !command.is_hide_set());
    let is_grouped = |command: &&Command| GROUPS.iter().any(|(_, names)| names.contains(&command.get_name()));
    let members = move |names: &[&str]| match names {
        [] => visible().filter(|command| !is_grouped(command)).collect(),
        _ => Vec::from_iter(names.iter().filter_map(|name| visible().find(|command| command.get_name() == *name))),
    };
    GROUPS.into_iter().map(move |(heading, names)| (heading, members(names))).filter(|(_, members)| !members.is_empty())
}

fn listing(top: &Command) -> String {
    let names = |command: &Command| {
        Vec::from_iter([command.get_name()].into_iter().chain(command.get_visible_aliases())).join(", ")
    };
    let width = top.get_subcommands().map(|command| names(command).len()).max().unwrap_or(0);
    let (heading_style, name_style) = (top.get_styles().get_header(), top.get_styles().get_literal());
    let mut listing = String::new();
    for (heading, commands) in groups(top) {
        let _ = writeln!(listing, "{heading_style}{heading}:{heading_style:#}");
        for command in commands {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(listing, "  {name_style}{:width$}{name_style:#}  {about}", names(command));
        }
        listing.push('\n');
    }
    listing
}

/// Takes `_` for `-` in the name of every command and flag, and each choice in any letter case.
fn lenient(command: Command) -> Command {
    let underscored = |name: &str| name.contains('-').then(|| name.replace('-', "_"));
    let lenient_arg = |arg: Arg| {
        let (alias, has_choices) = (arg.get_long().and_then(underscored), arg.get_action().takes_values());
        arg.aliases(alias).ignore_case(has_choices)
    };
    command.mut_args(lenient_arg).mut_subcommands(|inner| {
        let alias = underscored(inner.get_name());
        lenient(inner.aliases(alias))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The command lines among the examples of `command` and of those below it.
    fn examples(command: &Command) -> Vec<String> {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let own = help.lines().filter(|line| line.starts_with("  lh-harness ")).map(|line| {
            // A remark, a pipe or a redirection may follow.
            ["  ", " | ", " > ", " #"].iter().fold(line.trim(), |line, end| line.split(end).next().unwrap()).to_owned()
        });
        own.chain(command.get_subcommands().flat_map(examples)).collect()
    }

    #[test]
    fn every_command_has_an_example_and_each_example_parses() {
        let top = command();
        for command in top.get_subcommands().filter(|command| !command.is_hide_set()) {
            assert!(!examples(command).is_empty(), "`{}` has no example in its after_help", command.get_name());
        }
        for example in examples(&top) {
            if let Err(error) = top.clone().try_get_matches_from(shlex::split(&example).unwrap()) {
                panic!("{example}\n{error}");
            }
        }
    }

    #[test]
    fn the_help_lists_each_command_once_under_a_heading() {
        let help = command().render_help().to_string();
        assert!(help.contains("\n\nWork:\n  run ") && help.contains("\n\nInspect:\n  list "), "{help}");
        for command in command().get_subcommands().filter(|command| !command.is_hide_set()) {
            let names_it = |line: &&str| line.trim_start().split([' ', ',']).next() == Some(command.get_name());
            assert_eq!(help.lines().filter(names_it).count(), 1, "{}", command.get_name());
        }
    }

    #[test]
    fn the_version_is_the_same_by_either_way() {
        assert_eq!(command().render_version(), VERSION);
    }

    #[test]
    fn names_are_taken_in_other_spellings() {
        for line in ["check_update", "run --dry_run --max_rounds 3 --runs_root a", "export --format JUnit"] {
            command().try_get_matches_from(["lh-harness"].into_iter().chain(line.split(' '))).unwrap();
        }
    }
}
