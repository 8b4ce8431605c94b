//! The secrets of a project, beside those of the environment and the settings.

mod dotenv;
mod env_files;

use lh_core::settings::Settings;
use lh_core::{FoundSecret, SecretSource, Secrets};
use lh_store::{Root, Run};
use parking_lot::Mutex;

use self::env_files::EnvFiles;
use crate::config::{Config, Setting};
use crate::error::{Error, Result};

/// A shorter known value may stand in a setting by chance, as a test database's password does in its name.
const UNMISTAKABLE: usize = 16;

struct Source {
    files: Mutex<EnvFiles>,
    run: Option<Run>,
}

impl SecretSource for Source {
    fn look(&self) -> Vec<String> {
        self.run.iter().flat_map(Run::keys_in_work).chain(self.files.lock().look()).collect()
    }

    fn glance(&self) -> Vec<String> {
        self.files.lock().glance()
    }
}

/// `known`, and the secrets that the `.env` files of `root` hold now.
pub(crate) fn of_project(known: &Secrets, root: &Root) -> Secrets {
    let secrets = known.with_source(Source { files: EnvFiles::of(root, root.workspace()).into(), run: None });
    secrets.refresh();
    secrets
}

/// `known`, and from its first refresh on, the secrets of the run's `.env` files and the keys in its work.
pub(crate) fn of_run(known: &Secrets, run: &Run) -> Secrets {
    known.with_source(Source { files: EnvFiles::of(run.root(), run.workspace()).into(), run: Some(run.clone()) })
}

/// Settings go into the journal as they are. Those that a run has saved already are let be, so that it can go on.
pub(crate) fn refuse_typed(config: &Config, secrets: &Secrets) -> Result<()> {
    let holds_one = |row: &Setting| {
        let text = row.value.to_string();
        let is_sure = |found: &FoundSecret| !found.is_known || found.range.len() >= UNMISTAKABLE;
        if row.key == "check" { is_in_check(&text, secrets) } else { secrets.find(text.as_bytes()).iter().any(is_sure) }
    };
    let mut given = config.explain().into_iter().filter(|row| !matches!(&*row.origin, "default" | "detected"));
    given.find(holds_one).map_or(Ok(()), |row| Err(typed_in(&format!("`{}`", row.key))))
}

/// Masks the words of a plan, as a goal's are, and refuses a secret in one of its checks.
pub(crate) fn clean_plan(settings: &mut Settings, secrets: &Secrets) -> Result<()> {
    secrets.scrub(&mut settings.plan_notes);
    for (item, number) in settings.plan.iter_mut().zip(1..) {
        secrets.scrub(&mut item.text);
        if item.check.as_ref().is_some_and(|check| is_in_check(&check.to_string(), secrets)) {
            return Err(typed_in(&format!("the check of item {number} of the plan")));
        }
    }
    Ok(())
}

fn is_in_check(check: &str, secrets: &Secrets) -> bool {
    !(secrets.find(check.as_bytes()).is_empty() && Secrets::assigned_in(check).is_empty())
}

fn typed_in(place: &str) -> Error {
    Error::refused(format!("{place} holds a secret, which would be saved with the run")).with_hint(
        "put it in a variable and name that instead, in single quotes so that your shell leaves it alone; \
         for a value that is no secret, use plain words such as not-a-real-key",
    )
}
