//! The entry point.

mod freezing;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::Cancel;
use lh_core::agent::Access;
use tokio::io::AsyncWriteExt;

use crate::checkout::{Checkout, Redirect};
use crate::command::Command;
use crate::launch::{Input, Rights};
use crate::policy::{Places, Rule, StandIns};
use crate::scratch::Scratch;
use crate::tree::Life;
use crate::{Confine, Error, Isolation, Launch, Process, Settings, Stdin, TempDir, Tree, View, os, program};

/// Starts processes in one workspace. Clones are cheap.
#[derive(Debug, Clone)]
pub struct Sandbox(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    settings: Settings,
    places: Places,
    checkout: Option<Arc<Checkout>>,
    scratch: Arc<Scratch>,
    mechanism: Arc<os::Mechanism>,
    isolation: Isolation,
    /// For a working checkout, the real folder's sandbox and the way from there.
    origin: Option<(Sandbox, Move)>,
}

/// How the launches of a working checkout differ from those of the real folder.
#[derive(Clone, derive_more::Debug)]
pub(crate) struct Move {
    pub(crate) root: PathBuf,
    pub(crate) redirect: Redirect,
    #[debug(skip)]
    pub(crate) env: program::Env,
    pub(crate) writable: Vec<PathBuf>,
}

impl Sandbox {
    /// Finds out what works for this workspace, by trying it. It needs no async runtime.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let scratch = Scratch::new(&settings.scratch)?;
        let places = Places::new(&settings, scratch.path().as_ref())?;
        let (mechanism, mut isolation) = os::Mechanism::detect(&settings, &places, &scratch);
        for path in places.unshielded() {
            isolation.fallbacks.push(format!("{path:?} is not shielded, since agents need what is in it."));
        }
        isolation.records_hidden &= places.hides_all();
        let checkout = freezing::checkout(&settings, &places, &scratch, &mut isolation);
        let mechanism = mechanism.into();
        Ok(Self(Arc::new(Shared { settings, places, checkout, scratch, mechanism, isolation, origin: None })))
    }

    /// The same for a working checkout. The error says why there can be none.
    pub(crate) fn moved(&self, how: Move) -> Result<Self, String> {
        let Shared { settings, places, checkout, scratch, mechanism, isolation, .. } = &*self.0;
        let (Move { root, redirect, env, writable }, origin) = (how.clone(), Some((self.clone(), how)));
        let (is_mounted, mut settings) = (isolation.confine == Confine::MountNamespace, settings.clone());
        let places = places.moved(&root, redirect, writable);
        let text = |path: &PathBuf| Utf8PathBuf::try_from(path.clone()).map_err(|error| error.to_string());
        (settings.root, settings.workdir) = (text(&places.root)?, text(&places.workdir)?);
        let checkout = checkout.as_ref().map(|_| Checkout::new(&settings, &places, scratch, is_mounted)).transpose()?;
        settings.env.extend(env);
        let (scratch, mechanism, isolation) = (scratch.clone(), mechanism.clone(), isolation.clone());
        Ok(Self(Arc::new(Shared { settings, places, checkout, scratch, mechanism, isolation, origin })))
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn places(&self) -> &Places {
        &self.0.places
    }

    /// Whether a launch with these rights is kept from writing `folder`, which a checkout stands for.
    pub(crate) fn closes(&self, folder: &Path, rights: &Rights) -> bool {
        match self.0.isolation.confine {
            Confine::MountNamespace => true,
            Confine::Seatbelt => rights.access.confined,
            Confine::Landlock => {
                let policy = self.0.places.policy(rights, true);
                policy.base != Rule::Writable && !policy.paths(Rule::Writable).any(|above| folder.starts_with(above))
            }
            Confine::None => false,
        }
    }

    /// What `path` means to its launches. In a working checkout, a path in the real folder means the checkout's.
    pub fn own_path(&self, path: PathBuf) -> PathBuf {
        self.0.places.redirects.iter().fold(path, |path, redirect| redirect.relocation.path(&path))
    }

    /// The isolation that launches really get.
    pub fn isolation(&self) -> &Isolation {
        &self.0.isolation
    }

    /// The base environment.
    pub fn env(&self) -> &BTreeMap<OsString, OsString> {
        &self.0.settings.env
    }

    /// A variable of the base environment, if it is set to non-empty text.
    pub fn var(&self, name: &str) -> Option<&str> {
        program::var(self.env(), name)?.to_str()
    }

    /// The user's home folder.
    pub fn home(&self) -> Option<&Utf8Path> {
        self.0.settings.home.as_deref()
    }

    /// The working folder of every launch that names no other.
    pub fn workdir(&self) -> &Utf8Path {
        &self.0.settings.workdir
    }

    /// The folder that executors may write and that the overlay covers.
    pub fn root(&self) -> &Utf8Path {
        &self.0.settings.root
    }

    /// The hidden paths of the settings, which code that reads on an agent's behalf must refuse.
    pub fn hidden(&self) -> &[Utf8PathBuf] {
        &self.0.settings.hidden
    }

    /// The executable that `name` means on the base environment's `PATH`, or as a path.
    pub fn find_program(&self, name: impl AsRef<OsStr>) -> Option<PathBuf> {
        program::find(name.as_ref(), self.env(), self.workdir().as_ref())
    }

    /// The words in which a launch with this access is refused a write to `path`, if the sandbox is all that forbids it.
    pub fn refusal_to_write(&self, path: impl AsRef<Path>, access: &Access) -> Option<&'static str> {
        let words = match self.0.isolation.confine {
            Confine::MountNamespace => "read-only file system",
            Confine::Landlock => "permission denied",
            Confine::Seatbelt => "operation not permitted",
            Confine::None => return None,
        };
        let rights = Launch::new("").access(access.clone()).rights;
        self.0.places.alone_forbids(path.as_ref(), &rights).then_some(words)
    }

    /// A new private folder for the files of one launch, such as a schema or an MCP config.
    ///
    /// Give it to the launch with [`Launch::writable`]: other confined launches may not see it.
    pub fn temp_dir(&self) -> Result<TempDir, Error> {
        self.0.scratch.temp_dir("temp-")
    }

    /// Starts a process, and returns once its program is running. It blocks while a checkout is brought up to date,
    /// unless [`Sandbox::prepare`] has done that.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime that has I/O and time enabled.
    pub fn spawn(&self, launch: Launch) -> Result<Process, Error> {
        let workdir = self.0.places.ensure_workdir()?;
        let mut command = Command::new(&launch, &self.0.settings, workdir)?;
        let view = match launch.within {
            Some(view) => view,
            None => self.equip(self.view(launch.rights.clone(), launch.purpose, &Cancel::default())?, &launch.rights),
        };
        Redirect::in_order(&self.0.places.redirects).for_each(|redirect| redirect.turn(&mut command));
        view.relocation().inspect(|relocation| relocation.turn(&mut command));
        command.adapt_to(&view, &launch.env);
        let life = Life::new(view.clone());
        let child = os::spawn(command, &view.enclosure, self.0.settings.grace, &life)?;
        let tree = Tree::new(child.control, life, self.0.settings.grace);

        let mut stdin = Stdin(child.stdin);
        let stdin = match launch.input {
            Input::Open => Some(stdin),
            Input::Bytes(bytes) if bytes.is_empty() => None,
            Input::Bytes(mut bytes) => {
                if let Ok(Cow::Owned(text)) = str::from_utf8(&bytes).map(|text| self.told(view.relocation(), text)) {
                    bytes = text.into();
                }
                // A program is free not to read its input, so a failed write is no fault.
                tokio::spawn(async move { stdin.write_all(&bytes).await.and(stdin.flush().await) });
                None
            }
        };
        Ok(Process::new(stdin, child.stdout, child.stderr, tree, view))
    }

    fn is_confined(&self, rights: &Rights) -> bool {
        rights.access.confined && self.0.isolation.confine != Confine::None
    }

    fn equip(&self, mut view: View, rights: &Rights) -> View {
        if self.is_confined(rights) {
            view.stand_ins = Arc::new(self.0.places.stand_ins(rights, self.env()).with_profiles());
        } else if rights.access.frozen {
            view.stand_ins = Arc::new(StandIns::default().with_profiles());
        }
        view
    }

    fn enclose(&self, rights: &Rights) -> Result<os::Enclosure, Error> {
        self.0.places.make_folders(rights)?;
        if self.is_confined(rights) {
            self.0.places.make_caches();
        }
        self.0.mechanism.enclose(&self.0.places, rights, &self.0.scratch)
    }
}
