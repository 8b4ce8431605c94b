//! Tasks in Harbor's format, as far as they run on a plain host.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::PortError;
use lh_core::score::{Direction, Objective};
use serde::Deserialize;

use crate::Result;
use crate::files::{self, At};

const MANIFEST: &str = "task.toml";
const USUAL_SECONDS: f64 = 600.0;
const YEAR_SECONDS: f64 = 365.0 * 86_400.0;

#[derive(Debug)]
pub(crate) struct Task {
    pub(crate) name: String,
    pub(crate) folder: Utf8PathBuf,
    /// The files that the agent starts from.
    pub(crate) workspace: Utf8PathBuf,
    /// One, unless the specification grows in stages.
    pub(crate) steps: Vec<Step>,
    /// The number to improve, for the arms that run checks.
    pub(crate) objective: Option<Objective>,
    /// The hidden tests, which are those of the last step.
    pub(crate) tests: Utf8PathBuf,
    pub(crate) test_time: Duration,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) instruction: String,
    pub(crate) time: Duration,
}

/// The part of `task.toml` that is read here, at its top or in a step.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Manifest {
    name: String,
    metadata: Metadata,
    agent: Timeout,
    verifier: Timeout,
    steps: Vec<Manifest>,
}

#[derive(Debug, Default, Deserialize)]
struct Metadata {
    minimize: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
struct Timeout {
    timeout_sec: Option<f64>,
}

impl Task {
    /// The tasks in `root`: those that are named, or else all.
    pub(crate) fn load_all(root: &Utf8Path, names: &[String]) -> Result<Vec<Self>> {
        let hint = "name the folder that holds the task folders with --tasks";
        let mut folders = files::list(root).map_err(|error| error.with_hint(hint))?;
        folders.retain(|folder| folder.join(MANIFEST).exists());
        let known: Vec<_> = folders.iter().filter_map(|folder| folder.file_name()).collect();
        if known.is_empty() {
            return Err(PortError::new(format!("no folder in {root} has a {MANIFEST}")).with_hint(hint));
        }
        if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
            let hint = format!("the tasks are {}", known.join(", "));
            return Err(PortError::new(format!("there is no task {name:?} in {root}")).with_hint(hint));
        }
        let wanted = known.into_iter().filter(|name| names.is_empty() || names.iter().any(|named| named == name));
        wanted.map(|name| Self::load(name, &root.join(name))).collect()
    }

    fn load(name: &str, folder: &Utf8Path) -> Result<Self> {
        let folder = folder.canonicalize_utf8().at("open", folder)?;
        let file = folder.join(MANIFEST);
        let top: Manifest = toml::from_str(&files::read_text(&file).at("read", &file)?).at("read", &file)?;
        let time = |own: Timeout, general: Timeout| {
            let seconds = own.timeout_sec.or(general.timeout_sec).unwrap_or(USUAL_SECONDS);
            let is_sound = seconds > 0.0 && seconds <= YEAR_SECONDS;
            let time = is_sound.then(|| Duration::from_secs_f64(seconds));
            time.ok_or("`timeout_sec` must be above 0, and at most a year").at("use", &file)
        };
        let mut parts: Vec<_> = top.steps.iter().map(|step| (folder.join("steps").join(&step.name), step)).collect();
        let (last_folder, last) = parts.pop().unwrap_or((folder.clone(), &top));
        let step = |(folder, part): (Utf8PathBuf, &Manifest)| {
            let file = folder.join("instruction.md");
            let instruction = files::read_text(&file).at("read", &file)?.trim().to_owned();
            let instruction =
                Some(instruction).filter(|text| !text.is_empty()).ok_or("it is empty").at("use", &file)?;
            Ok(Step { instruction, time: time(part.agent, top.agent)? })
        };
        Ok(Self {
            name: name.into(),
            steps: parts.into_iter().chain([(last_folder.clone(), last)]).map(step).collect::<Result<_>>()?,
            objective: top.metadata.minimize.as_ref().map(|command| Objective::new(Direction::Minimize, command)),
            workspace: existing(folder.join("environment/app"))?,
            tests: existing(last_folder.join("tests/test.sh"))?,
            test_time: time(last.verifier, top.verifier)?,
            folder,
        })
    }

    /// The folders in which an agent could find the tests or the solution: the task's own, and the
    /// history of each repository around it.
    pub(crate) fn secret_folders(&self) -> impl Iterator<Item = Utf8PathBuf> {
        let histories = self.folder.ancestors().flat_map(|above| history(&above.join(".git")));
        histories.chain([self.folder.clone()])
    }
}

/// The folder that holds a repository's objects. In a worktree or submodule, `.git` only names it.
fn history(git: &Utf8Path) -> Option<Utf8PathBuf> {
    let named_in = |file: &Utf8Path| {
        let text = std::fs::read_to_string(file).ok()?;
        Some(file.parent()?.join(text.trim_start_matches("gitdir:").trim()))
    };
    let own = named_in(git).unwrap_or_else(|| git.into());
    named_in(&own.join("commondir")).unwrap_or(own).canonicalize_utf8().ok()
}

fn existing(path: Utf8PathBuf) -> Result<Utf8PathBuf> {
    if path.exists() {
        return Ok(path);
    }
    let hint = "a task needs its files in environment/app, and its verifier in tests/test.sh";
    Err(PortError::new(format!("{path} is missing")).with_hint(hint))
}
