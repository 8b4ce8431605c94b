//! A scratch machine, and a recorder that keeps everything.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::Cancel;
use lh_core::agent::{Activity, Agent, Ending, Episode, Fault, Outcome, Recorder, Stream};
use lh_mock_model::Scratch;
use lh_sandbox::{Level, Sandbox, Settings};
use tempfile::TempDir;

/// A home, a workspace and an environment that hold nothing of the developer's.
pub(crate) struct Machine {
    pub(crate) scratch: Scratch,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) grace: Duration,
    pub(crate) level: Level,
    home: Option<TempDir>,
}

impl Machine {
    pub(crate) fn with(scratch: Scratch) -> Self {
        Self { env: scratch.env(), scratch, grace: Duration::from_millis(500), level: Level::Full, home: None }
    }

    /// Moves the home to where a confined process cannot write, unlike the temp folder.
    pub(crate) fn with_real_home(mut self) -> Self {
        self.home = Some(TempDir::new_in(homes()).unwrap());
        self.set("HOME", self.path("home"));
        self
    }

    pub(crate) fn set(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.to_owned(), value.to_string());
    }

    pub(crate) fn sandbox(&self) -> Sandbox {
        let scratch = self.scratch.root().join("sandbox");
        let mut settings = Settings::new(self.scratch.workspace(), scratch, self.env.clone());
        (settings.home, settings.grace) = (Some(self.path("home")), self.grace);
        settings.level = self.level;
        Sandbox::new(settings).unwrap()
    }

    /// `path` starts with `home/`, `workspace/`, `tmp/` or `bin/`.
    pub(crate) fn path(&self, path: impl AsRef<Utf8Path>) -> Utf8PathBuf {
        match (&self.home, path.as_ref().strip_prefix("home")) {
            (Some(home), Ok(rest)) => Utf8Path::from_path(home.path()).unwrap().iter().chain(rest).collect(),
            _ => self.scratch.root().join(path),
        }
    }

    pub(crate) fn write(&self, path: impl AsRef<Utf8Path>, text: impl ToString) -> Utf8PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text.to_string()).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        path
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }
}

/// A folder in which any user can make a home. Call it first as the user who owns the checkout.
pub(crate) fn homes() -> Utf8PathBuf {
    let folder = Utf8Path::new(env!("CARGO_TARGET_TMPDIR")).join("homes");
    fs::create_dir_all(&folder).unwrap();
    // Another user may not do this, and need not.
    let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o1777));
    folder
}

#[derive(Debug, Default)]
pub(crate) struct Record {
    activities: Mutex<Vec<Activity>>,
    raw: Mutex<Vec<u8>>,
}

impl Record {
    pub(crate) fn activities(&self) -> Vec<Activity> {
        self.activities.lock().unwrap().clone()
    }

    pub(crate) fn raw(&self) -> String {
        String::from_utf8_lossy(&self.raw.lock().unwrap()).into_owned()
    }

    /// Resolves once the backend has reported such an activity.
    pub(crate) async fn sees(&self, wanted: impl Fn(&Activity) -> bool) {
        until(|| self.activities().iter().any(&wanted)).await;
    }
}

impl Recorder for Record {
    fn activity(&self, activity: Activity) {
        self.activities.lock().unwrap().push(activity);
    }

    fn raw(&self, _stream: Stream, bytes: &[u8]) {
        self.raw.lock().unwrap().extend_from_slice(bytes);
    }
}

pub(crate) async fn play(agent: &dyn Agent, episode: &Episode) -> (Outcome, Record) {
    let record = Record::default();
    (agent.run(episode, &record, &Cancel::default()).await, record)
}

/// Plays an episode that must finish.
pub(crate) async fn finish(agent: &dyn Agent, episode: &Episode) -> (Outcome, Record) {
    let (outcome, record) = play(agent, episode).await;
    assert_eq!(outcome.ending, Ending::Finished, "as {}: {}", episode.role, record.raw());
    (outcome, record)
}

#[track_caller]
pub(crate) fn fault(outcome: &Outcome) -> &Fault {
    match &outcome.ending {
        Ending::Provider(fault) => fault,
        other => panic!("not a provider fault: {other:?}"),
    }
}

pub(crate) async fn until(condition: impl Fn() -> bool) {
    let waiting = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), waiting).await.expect("waited in vain");
}
