//! The settings as flags of `run` and `resume`.

use std::collections::BTreeMap;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};
use lh_adapters::ApiKey;
use lh_project::config::{Key, Options, Shape, keys};
use serde_json::Value as Json;

use crate::error::{Error, Result};

const SET: &str = "set";
const ON_TOP: &str = "on-top";
const API_KEY: &str = "api-key";
const NO_API_KEY: &str = "no-api-key";
const WEB_TOKEN: &str = "dashboard-auth-token";

/// The settings that were given on the command line.
#[derive(Debug, Clone, Default)]
pub(crate) struct Flags {
    pub(crate) options: Options,
    pub(crate) web_token: Option<ApiKey>,
}

impl Flags {
    /// The arguments that lay these values, by their keys, on top of a run's other settings.
    pub(crate) fn spell(values: &BTreeMap<String, Vec<String>>) -> Result<Vec<String>> {
        let mut arguments = vec![format!("--{ON_TOP}")];
        for (name, values) in values {
            let key = keys().iter().find(|key| key.name == *name);
            let Some((flag, shape)) = key.and_then(|key| Some((key.flag.as_ref()?, key.shape))) else {
                return Err(Error::refused(format!("`{name}` is not the key of a setting that has a flag"))
                    .with_hint("`lh-harness run --dry-run` lists the keys"));
            };
            for value in values {
                arguments.push(match (shape, value.as_str()) {
                    (Shape::Switch, "true") => format!("--{flag}"),
                    (Shape::Switch, "false") => format!("--no-{flag}"),
                    (Shape::Switch, _) => return Err(Error::refused(format!("`{name}` is true or false"))),
                    // Joined to its flag, a value cannot be taken for another flag.
                    _ => format!("--{flag}={value}"),
                });
            }
        }
        Ok(arguments)
    }

    /// What `run` would make of these arguments.
    pub(crate) fn parse(arguments: &[String]) -> Result<Self> {
        let command = <Self as clap::Args>::augment_args(Command::new("run").no_binary_name(true));
        let matches = command.try_get_matches_from(arguments);
        matches.and_then(|matches| clap::FromArgMatches::from_arg_matches(&matches)).map_err(Error::refused)
    }
}

impl clap::Args for Flags {
    fn augment_args(command: Command) -> Command {
        let secret = |flag: &'static str| Arg::new(flag).long(flag).value_name("SECRET");
        command.args(keys().iter().flat_map(args_of)).args_override_self(true).args([
            secret(API_KEY)
                .help("The provider's key. Other users can see a flag, so prefer the agent's own variable")
                .help_heading("Agents"),
            Arg::new(NO_API_KEY)
                .long(NO_API_KEY)
                .action(ArgAction::SetTrue)
                .conflicts_with(API_KEY)
                .help("Go on with the agent's own key or login, after a run that had an --api-key")
                .help_heading("Agents"),
            secret(WEB_TOKEN)
                .help("The dashboard's bearer token [default: LH_HARNESS_WEB_TOKEN]")
                .help_heading("Dashboard"),
            Arg::new(ON_TOP)
                .long(ON_TOP)
                .action(ArgAction::SetTrue)
                .help("Add to the config's lists, and let a flag for many roles beat its keys for one of them")
                .help_heading(None),
            Arg::new(SET)
                .long(SET)
                .value_name("KEY=VALUE")
                .action(ArgAction::Append)
                .help("Any config key in TOML, such as 'prices.api={input=1,output=5}' (repeats)")
                .help_heading(None),
        ])
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

fn args_of(key: &Key) -> Vec<Arg> {
    let Some(flag) = &key.flag else { return Vec::new() };
    let named = |flag: &str| {
        Arg::new(flag.to_owned()).long(flag.to_owned()).help_heading(key.heading).hide(key.is_for_a_role())
    };
    let help = &key.help;
    let valued = || named(flag).value_name(key.placeholder).allow_negative_numbers(true);
    match (key.shape, key.default_value()) {
        (Shape::Switch, default) => {
            let switch = |flag: &str| named(flag).action(ArgAction::SetTrue);
            let (is_on, off) = (default == true, format!("no-{flag}"));
            let note = if is_on { format!(" [on, unless --{off}]") } else { String::new() };
            vec![switch(flag).help(format!("{help}{note}")).overrides_with(&off), switch(&off).hide(true)]
        }
        (Shape::Many, _) => vec![valued().help(format!("{help} (repeats)")).action(ArgAction::Append)],
        (Shape::One, Json::String(default)) => vec![valued().help(format!("{help} [default: {default}]"))],
        (Shape::One, Json::Number(default)) => vec![valued().help(format!("{help} [default: {default}]"))],
        (Shape::One, _) => vec![valued().help(help.clone())],
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        let is_given = |flag: &str| matches.value_source(flag) == Some(ValueSource::CommandLine);
        let texts = |flag: &str| matches.get_many::<String>(flag).into_iter().flatten().cloned();
        let mut options = Options::default();
        (options.assignments, options.on_top) = (texts(SET).collect(), is_given(ON_TOP));
        for (key, flag) in keys().iter().filter_map(|key| Some((key, key.flag.as_deref()?))) {
            let off = format!("no-{flag}");
            match key.shape {
                Shape::Switch if is_given(&off) => options.flag(&off, &key.name, false),
                _ if !is_given(flag) => {}
                Shape::Switch => options.flag(flag, &key.name, true),
                Shape::Many => options.flag(flag, &key.name, Json::from_iter(texts(flag))),
                Shape::One => options.flag(flag, &key.name, texts(flag).next_back()),
            }
        }
        let secret = |flag| texts(flag).map(ApiKey::new).rfind(|key| !key.expose().is_empty());
        (options.api_key, options.forgets_api_key) = (secret(API_KEY), is_given(NO_API_KEY));
        secret(WEB_TOKEN).into_iter().for_each(|token| options.secret(token));

        Ok(Self { options, web_token: secret(WEB_TOKEN) })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
