//! The project's `.lh-harness` folder: its config file and its prompt templates.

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

/// The harness's folder in a project.
pub(crate) const FOLDER: &str = ".lh-harness";
/// The folder in it that holds prompt templates.
pub(crate) const PROMPTS: &str = "prompts";
/// Settings that are tables beside `[run]`. They may also be written inside it.
pub(super) const TOP_LEVEL: [&str; 3] = ["rubric", "prices", "mcp"];

pub(crate) fn path_in(project: &Utf8Path) -> Utf8PathBuf {
    project.join(FOLDER).join("config.toml")
}

/// A config file that is valid TOML.
pub(crate) struct File {
    /// The folder that holds `.lh-harness`.
    project: Utf8PathBuf,
    content: Raw,
}

impl File {
    /// The config of the workspace that was named, or else that of the current folder.
    pub(crate) fn find(host: &Host, workspace: Option<&Utf8Path>) -> Result<Option<Self>> {
        let mut projects = workspace.map(|dir| host.path(dir)).into_iter().chain([host.current_dir.clone()]);
        let Some(project) = projects.find(|project| path_in(project).symlink_metadata().is_ok()) else {
            return Ok(None);
        };
        let path = path_in(&project);
        let file = path.strip_prefix(&host.current_dir).unwrap_or(&path).as_str().into();
        Self::parse(&text::read(&path, text::CONFIG_LIMIT)?, file, project).map(Some)
    }

    pub(super) fn parse(text: &str, file: Arc<str>, project: Utf8PathBuf) -> Result<Self> {
        let content = Raw::from_toml(text, |line| Origin::Line { file: file.clone(), line })?;
        Ok(Self { project, content })
    }

    /// One path of `[run]`, whatever else is wrong with the file.
    pub(crate) fn path(&self, key: &str, host: &Host) -> Option<Utf8PathBuf> {
        fn get<'a>(table: &'a Raw, key: &str) -> Option<&'a Raw> {
            table.entries().ok()?.iter().find(|(name, _)| same_name(name, key)).map(|(_, raw)| raw)
        }
        Some(host.path_from(&self.project, get(get(&self.content, "run")?, key)?.exact_text().ok()?))
    }

    pub(super) fn apply(&self, config: &mut Config, host: &Host) -> Result<()> {
        for (name, raw) in self.content.entries()? {
            let is_run_key = |key: &str| key.split('.').next().is_some_and(|key| same_name(key, name));
            if KEYS.iter().any(|key| is_run_key(&key.name) && !TOP_LEVEL.contains(&&*key.name)) {
                let hint = format!("put it below a line that says [run], or write [run.{name}]");
                return Err(raw.fault(format!("`{name}` is outside [run]")).with_hint(hint));
            }
        }
        let base = Base { host, dir: &self.project };
        let sections = [&["run"][..], &TOP_LEVEL].concat();
        for (name, raw) in self.content.table(&sections)?.entries {
            match name {
                "run" => config.set_below("", raw, base)?,
                _ => config.set(name, raw, base)?,
            }
        }
        config.setup.cast.pin();
        config.file = Some(path_in(&self.project));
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
