//! A server over run folders on disk. Agents, checks and workspace files are in memory.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::agent::Activity;
use lh_core::machine::RollbackTarget;
use lh_core::ports::Command;
use lh_core::settings::{Environment, Settings};
use lh_core::testing::MemoryDesk;
use lh_core::testing::World;
use lh_core::workspace::{Change, ChangedFile, Lines, Unshown, Workspace};
use lh_core::{BlobId, EpisodeId, Harness, RunId, SnapshotId, Timestamp};
use lh_store::{Root, Run, Runs};
use lh_web::{
    AgentStatus, Config, Entries, Error, Host, Launcher, Limits, NewRun, Records, RestorePlan, Resumption, Server,
    Token,
};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

use crate::client::{Client, TOKEN};

pub(crate) struct Rig {
    pub(crate) disk: Arc<Disk>,
    pub(crate) world: World,
    pub(crate) desk: MemoryDesk,
    pub(crate) environment: Environment,
    /// Holds the workspace root, the runs and the receipts.
    pub(crate) dir: Utf8PathBuf,
    _dir: TempDir,
}

impl Rig {
    pub(crate) fn new() -> Self {
        let temp = TempDir::new().unwrap();
        let dir = Utf8PathBuf::try_from(temp.path().canonicalize().unwrap()).unwrap();
        let (root, world) = (dir.join("work"), World::default());
        std::fs::create_dir(&root).unwrap();
        let runs = Runs::new(&root, &dir.join("state"), Some(&dir.join("runs"))).unwrap();
        let disk = Disk { root, runs, world: world.clone(), orders: Mutex::default() };
        Self {
            disk: disk.into(),
            world,
            desk: MemoryDesk::default(),
            environment: Environment::default(),
            dir,
            _dir: temp,
        }
    }

    pub(crate) fn serve(&self) -> Served {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut config = Config::new(Token::new(TOKEN).unwrap());
        config.receipts_dir = Some(self.dir.join("receipts"));
        let (runtime, (stop, stopped)) = (runtime(), oneshot::channel::<()>());
        let server = runtime.block_on(async { Server::start(listener, self.disk.clone(), config) });
        let server = server.unwrap();
        let (client, audience) = (Client::new(server.address()), server.audience());
        let links = [server.link(), server.one_time_link().unwrap()];
        std::thread::spawn(move || {
            runtime.block_on(async {
                drop(stopped.await);
                server.stop().await;
            })
        });
        Served { client, audience, links, _stop: stop }
    }

    /// Drives a run until it ends, with nobody at its gates.
    pub(crate) fn run(&self, id: &str, goal: &str, settings: Settings) {
        self.launch(id, goal, settings, false).join().unwrap();
    }

    /// Drives a run on a thread of its own.
    pub(crate) fn launch(&self, id: &str, goal: &str, settings: Settings, attended: bool) -> JoinHandle<()> {
        let (id, goal) = (id.parse::<RunId>().unwrap(), goal.to_owned());
        let live = self.disk.runs.start(&id, &Root::locate(&self.disk.root, None).unwrap()).unwrap();
        let World { files, prober, agent, .. } = self.world.clone();
        let (desk, environment) = (self.desk.clone(), self.environment.clone());
        std::thread::spawn(move || {
            let harness = Harness::builder(live.store(), Arc::new(files), Arc::new(prober))
                .agent(Arc::new(agent))
                .desk(Arc::new(desk))
                .environment(environment)
                .inbox(live.inbox())
                .attended(move || attended);
            runtime().block_on(harness.build().start(id, &goal, settings)).unwrap();
        })
    }

    pub(crate) fn folder(&self, id: &str) -> Run {
        self.disk.runs.open(Some(&id.parse().unwrap())).unwrap()
    }

    /// What the launcher has been told since this was last asked.
    pub(crate) fn orders(&self) -> Vec<Order> {
        std::mem::take(&mut self.disk.orders.lock().unwrap())
    }
}

/// A server, until this is dropped.
pub(crate) struct Served {
    pub(crate) client: Client,
    pub(crate) audience: lh_web::Audience,
    /// Its link, and a one-time link.
    pub(crate) links: [String; 2],
    _stop: oneshot::Sender<()>,
}

impl std::ops::Deref for Served {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

/// A host whose launcher only takes note.
pub(crate) struct Disk {
    pub(crate) root: Utf8PathBuf,
    pub(crate) runs: Runs,
    world: World,
    orders: Mutex<Vec<Order>>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Order {
    Start(Box<NewRun>),
    Resume(Resumption),
    Restart(Limits),
    RollBack(RollbackTarget),
}

impl Disk {
    fn note(&self, order: Order) -> Result<RunId, Error> {
        let mut orders = self.orders.lock().unwrap();
        orders.push(order);
        Ok(format!("new-{}", orders.len()).parse().unwrap())
    }
}

fn fault(error: lh_store::Error) -> Error {
    match error.kind() {
        lh_store::ErrorKind::NoSuchRun => Error::not_found(error),
        _ => Error::failed(error),
    }
}

impl Host for Disk {
    fn runs(&self) -> Result<Vec<RunId>, Error> {
        self.runs.ids().map_err(fault)
    }

    fn open(&self, run: &RunId) -> Result<Box<dyn Records>, Error> {
        Ok(Box::new(Folder(self.runs.open(Some(run)).map_err(fault)?, self.world.clone())))
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }
}

impl Launcher for Disk {
    fn workspace_root(&self) -> &Utf8Path {
        &self.root
    }

    fn agents(&self) -> Vec<AgentStatus> {
        let mut agent = AgentStatus::default();
        (agent.id, agent.usable) = ("scripted".into(), true);
        vec![agent]
    }

    fn start(&self, run: &NewRun) -> Result<RunId, Error> {
        if run.settings.get("agent").is_some_and(|agent| agent == &["absent"]) {
            return Err(Error::invalid("absent is not installed").with_hint("install it"));
        }
        self.note(Order::Start(run.clone().into()))
    }

    fn resume(&self, _: &RunId, how: &Resumption) -> Result<(), Error> {
        self.note(Order::Resume(how.clone())).map(drop)
    }

    fn restart(&self, _: &RunId, limits: &Limits) -> Result<RunId, Error> {
        self.note(Order::Restart(*limits))
    }

    fn plan_restore(&self, run: &RunId, to: &RollbackTarget) -> Result<RestorePlan, Error> {
        let state = self.runs.open(Some(run)).and_then(|run| run.state()).map_err(fault)?;
        let changes = self.open(run)?.changes(&state.snapshot_for(to).unwrap(), state.latest_snapshot().unwrap())?;
        let mut plan = RestorePlan::default();
        plan.removed = changes.into_iter().map(|change| change.path).collect();
        Ok(plan)
    }

    fn roll_back(&self, _: &RunId, to: &RollbackTarget) -> Result<(), Error> {
        self.note(Order::RollBack(to.clone())).map(drop)
    }
}

struct Folder(Run, World);

impl Folder {
    fn compare(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>, Error> {
        use futures_util::FutureExt;
        self.1.files.changes(from, to).now_or_never().unwrap().map_err(Error::failed)
    }
}

impl Records for Folder {
    fn created(&self) -> Timestamp {
        self.0.created()
    }

    fn workspace(&self) -> &Utf8Path {
        self.0.workspace()
    }

    fn is_live(&self) -> Result<bool, Error> {
        Ok(self.0.holder().map_err(fault)?.is_some())
    }

    fn revision(&self) -> Result<u64, Error> {
        Ok(self.0.dir().join("journal.jsonl").metadata().map_err(Error::not_found)?.len())
    }

    fn entries_after(&self, seq: u64) -> Result<Entries, Error> {
        Ok(Box::new(self.0.entries_after(seq).map_err(fault)?.map(|entry| entry.map_err(fault))))
    }

    fn blob(&self, id: &BlobId) -> Result<Vec<u8>, Error> {
        self.0.blob(id).map_err(fault)
    }

    fn trajectory(&self, episode: EpisodeId) -> Result<Vec<Activity>, Error> {
        self.0.trajectory(episode).map_err(fault)
    }

    fn changes(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<ChangedFile>, Error> {
        Ok(self.compare(from, to)?.into_iter().map(|change| ChangedFile::new(change.path, change.kind)).collect())
    }

    fn lines(&self, from: &SnapshotId, to: &SnapshotId, files: &[ChangedFile], _: u64) -> Result<Vec<Lines>, Error> {
        let wanted = self.compare(from, to)?.into_iter().filter(|it| files.iter().any(|file| file.path == it.path));
        Ok(wanted.map(|change| change.hunks.ok_or(Unshown::Binary)).collect())
    }

    fn waiting_commands(&self) -> Result<Vec<Command>, Error> {
        Ok(self.0.letters().map_err(fault)?.into_iter().map(|letter| letter.command).collect())
    }

    fn send(&self, command: &Command) -> Result<(), Error> {
        self.0.send(command).map_err(fault)
    }
}
