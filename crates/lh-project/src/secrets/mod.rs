//! The secrets of a project, beside those of the environment and the settings.

mod dotenv;
mod env_files;

use lh_core::{SecretSource, Secrets};
use lh_store::{Root, Run};
use parking_lot::Mutex;

use self::env_files::EnvFiles;
use crate::config::Config;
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
    for row in config.explain().into_iter().filter(|row| !matches!(&*row.origin, "default" | "detected")) {
        let (text, is_check) = (row.value.to_string(), row.key == "check");
        let found = secrets.find(text.as_bytes());
        let holds_one = found.iter().any(|found| is_check || !found.is_known || found.range.len() >= UNMISTAKABLE);
        if holds_one || (is_check && !Secrets::assigned_in(&text).is_empty()) {
            return Err(Error::refused(format!("`{}` holds a secret, which would be saved with the run", row.key))
                .with_hint(
                    "put it in a variable and name that instead, in single quotes so that your shell leaves it \
                     alone; for a value that is no secret, use plain words such as not-a-real-key",
                ));
        }
    }
    Ok(())
}
