//! The config files, the user's and the project's, and the project's prompt templates.

use std::collections::BTreeMap;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::prompt::TEMPLATES;

use super::Config;
use super::keys::KEYS;
use super::raw::{Origin, Raw, choose, same_name};
use super::value::Base;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::text;
use crate::trust::{Consent, Demand};

/// The harness's folder in a project.
pub(crate) const FOLDER: &str = ".lh-harness";
/// The folder in it that holds prompt templates.
pub(crate) const PROMPTS: &str = "prompts";
/// Settings that are tables beside `[run]`. They may also be written inside it.
pub(super) const TOP_LEVEL: [&str; 3] = ["rubric", "prices", "mcp"];

const NAME: &str = "config.toml";

pub(crate) fn path_in(project: &Utf8Path) -> Utf8PathBuf {
    project.join(FOLDER).join(NAME)
}

/// Each place at which the user's config would be read.
pub(crate) fn user_paths(host: &Host) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    host.config_dirs().into_iter().map(|dir| dir.join(NAME))
}

/// A config file that is valid TOML.
pub(crate) struct File {
    pub(super) path: Utf8PathBuf,
    /// Where its relative paths start.
    dir: Utf8PathBuf,
    content: Raw,
}

impl File {
    /// The config of the workspace that was named, or else that of the current folder.
    pub(crate) fn find(host: &Host, workspace: Option<&Utf8Path>) -> Result<Option<Self>> {
        let mut projects = workspace.map(|dir| host.path(dir)).into_iter().chain([host.current_dir.clone()]);
        let Some(project) = projects.find(|project| path_in(project).symlink_metadata().is_ok()) else {
            return Ok(None);
        };
        Self::read(host, path_in(&project), project).map(Some)
    }

    /// The config that holds for all of the user's projects.
    pub(super) fn of_user(host: &Host) -> Result<Option<Self>> {
        let Some(dir) = host.config_dirs().into_iter().find(|dir| dir.join(NAME).symlink_metadata().is_ok()) else {
            return Ok(None);
        };
        let file = Self::read(host, dir.join(NAME), dir)?;
        match file.get("workspace") {
            Some(raw) => Err(raw
                .fault("`workspace` here would send the runs of every project to one folder")
                .with_hint("give it in a project's own config, or as --workspace")),
            None => Ok(Some(file)),
        }
    }

    fn read(host: &Host, path: Utf8PathBuf, dir: Utf8PathBuf) -> Result<Self> {
        let name = path.strip_prefix(&host.current_dir).unwrap_or(&path).as_str().into();
        let text = text::read(&path, text::CONFIG_LIMIT)?;
        Ok(Self { path, ..Self::parse(&text, name, dir)? })
    }

    pub(super) fn parse(text: &str, name: Arc<str>, dir: Utf8PathBuf) -> Result<Self> {
        let content = Raw::from_toml(text, |line| Origin::Line { file: name.clone(), line })?;
        Ok(Self { path: (*name).into(), dir, content })
    }

    /// One key of `[run]`, whatever else is wrong with the file.
    fn get(&self, key: &str) -> Option<&Raw> {
        fn get<'a>(table: &'a Raw, key: &str) -> Option<&'a Raw> {
            table.entries().ok()?.iter().find(|(name, _)| same_name(name, key)).map(|(_, raw)| raw)
        }
        get(get(&self.content, "run")?, key)
    }

    /// The folder that a key of `[run]` names.
    pub(super) fn folder(&self, key: &str, host: &Host) -> Option<Utf8PathBuf> {
        Some(host.path_from(&self.dir, self.get(key)?.exact_text().ok()?))
    }

    pub(super) fn consent(&self, host: &Host, demands: Vec<Demand>) -> Consent {
        Consent::new(host, &self.path, ("workspace", &self.dir), demands)
    }

    /// Refuses these keys of a project's file if they lack consent, whatever else is wrong with it.
    pub(super) fn require_consent<'a>(&self, host: &Host, keys: impl Iterator<Item = &'a str>) -> Result<()> {
        let mut config = Config::default();
        for (key, raw) in keys.filter_map(|key| Some((key, self.get(key)?))) {
            config.set(key, raw, Base { host, dir: &self.dir })?;
        }
        self.consent(host, config.demands).require(host)
    }

    pub(super) fn apply(&self, config: &mut Config, host: &Host) -> Result<()> {
        for (name, raw) in self.content.entries()? {
            let is_run_key = |key: &str| key.split('.').next().is_some_and(|key| same_name(key, name));
            if KEYS.iter().any(|key| is_run_key(&key.name) && !TOP_LEVEL.contains(&&*key.name)) {
                let hint = format!("put it below a line that says [run], or write [run.{name}]");
                return Err(raw.fault(format!("`{name}` is outside [run]")).with_hint(hint));
            }
        }
        let base = Base { host, dir: &self.dir };
        let sections = [&["run"][..], &TOP_LEVEL].concat();
        for (name, raw) in self.content.table(&sections)?.entries {
            match name {
                "run" => config.set_below("", raw, base)?,
                _ => config.set(name, raw, base)?,
            }
        }
        config.end_source();
        Ok(())
    }
}

/// The replacements for built-in prompts in `prompts/NAME.md` of a `.lh-harness` folder.
pub(super) fn templates(folder: &Utf8Path) -> Result<BTreeMap<String, String>> {
    let folder = folder.join(PROMPTS);
    let mut templates = BTreeMap::new();
    if !folder.is_dir() {
        return Ok(templates);
    }
    let unreadable = |cause| Error::refused(format!("cannot read {folder}: {cause}"));
    for entry in folder.read_dir_utf8().map_err(unreadable)? {
        let path = entry.map_err(unreadable)?.into_path();
        let is_markdown = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("md"));
        let Some(stem) = path.file_stem().filter(|stem| is_markdown && !stem.starts_with('.')) else {
            continue;
        };
        let name = choose("prompt template", stem, TEMPLATES).map_err(|error| error.at(&path))?;
        templates.insert(name.to_owned(), text::read(&path, text::CONFIG_LIMIT)?);
    }
    Ok(templates)
}
