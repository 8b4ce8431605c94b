//! A world with scripts for every role, and ways to ask what happened in it.

use std::future::Future;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use lh_core::agent::{Ending, Role};
use lh_core::check::{Check, ProbeResult, Status};
use lh_core::journal::{End, Entry, Event, Gate, Note};
use lh_core::ledger::{Finding, Requirement, RequirementStatus, Rollback, RollbackCause, RoundOutcome};
use lh_core::machine::{RollbackTarget, RunState};
use lh_core::ports::Observer;
use lh_core::settings::{ContractReview, Environment, Settings};
use lh_core::testing::MemoryDesk;
use lh_core::testing::{Act, World};
use lh_core::{Harness, HarnessBuilder, RunError, RunId, Secrets, async_trait};

use super::{CODE, Line, approve, done, make, plan, quiet_suite, suite, suites};

pub(crate) const GOAL: &str = "Create the files, and never touch zebra.cfg.";

/// Unless a test says otherwise, the manager plans R1 and says done, the executor's nth call creates
/// the file Rn, the auditor approves, and the contract is not reviewed.
pub(crate) struct Rig {
    world: World,
    pub(crate) desk: MemoryDesk,
    pub(crate) goal: String,
    pub(crate) settings: Settings,
    pub(crate) environment: Environment,
    pub(crate) secrets: Secrets,
    /// Whether a gate waits for a person.
    pub(crate) attended: bool,
    observers: Vec<Arc<dyn Observer>>,
}

impl Deref for Rig {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        crate::released::offer(&self.store);
        if !std::thread::panicking() {
            crate::narration::assert_round_reasons_have_chinese(&self.store.entries());
        }
    }
}

impl Rig {
    pub(crate) fn new() -> Self {
        let mut rig = Self {
            world: World::default(),
            desk: MemoryDesk::default(),
            goal: GOAL.into(),
            settings: Settings::default(),
            environment: Environment::default(),
            secrets: Secrets::default(),
            attended: false,
            observers: Vec::new(),
        };
        rig.settings.contract_review = ContractReview::Never;
        rig.prober.define("suite", suite);
        rig.prober.define("quiet suite", quiet_suite);
        rig.manager([plan("R1"), done()]);
        rig.agent.play(Role::CliExecutor, |call, _| make(&format!("R{call}")));
        rig.auditor([approve()]);
        rig.agent.script(Role::FinalResponse, [Act::say("The work is finished.")]);
        rig
    }

    /// A project whose suite has these results, and is its guard.
    pub(crate) fn guarded(results: &str) -> Self {
        let mut rig = Self::new();
        rig.files.write(CODE, results);
        rig.settings.guard = Some(Check::command("suite"));
        rig
    }

    pub(crate) fn check(&mut self, command: &str) {
        self.settings.checks.push(Check::command(command));
    }

    pub(crate) fn protect(&mut self, glob: &str) {
        self.settings.protect = vec![glob.to_owned()].try_into().unwrap();
    }

    pub(crate) fn manager(&self, lines: impl IntoIterator<Item = impl Line>) {
        self.agent.script(Role::Manager, lines.into_iter().map(Line::act));
    }

    pub(crate) fn executor(&self, lines: impl IntoIterator<Item = impl Line>) {
        self.agent.script(Role::CliExecutor, lines.into_iter().map(Line::act));
    }

    pub(crate) fn auditor(&self, lines: impl IntoIterator<Item = impl Line>) {
        self.agent.script(Role::CliAuditor, lines.into_iter().map(Line::act));
    }

    /// Shows each entry to `watch`, as soon as it is in the journal.
    pub(crate) fn watch(&mut self, watch: impl Fn(&Entry, &RunState) + Send + Sync + 'static) {
        self.observers.push(Arc::new(Watch(watch)));
    }

    /// Lets lanes work after every entry. The ports in memory never wait, so they would get no turn.
    pub(crate) fn take_turns(&mut self) {
        self.observers.push(Arc::new(Turns));
    }

    /// Does something to the world as soon as the first such event is in the journal.
    pub(crate) fn once(
        &mut self,
        when: impl Fn(&Event) -> bool + Send + Sync + 'static,
        then: impl Fn(&World) + Send + Sync + 'static,
    ) {
        let (world, fired) = (self.world.clone(), AtomicBool::new(false));
        self.watch(move |entry, _| {
            if entry.events.iter().any(&when) && !fired.swap(true, Ordering::Relaxed) {
                then(&world);
            }
        });
    }

    /// Does something to the world as soon as entry `seq` is in the journal.
    pub(crate) fn after_entry(&mut self, seq: u64, then: impl Fn(&World) + Send + Sync + 'static) {
        let world = self.world.clone();
        self.watch(move |entry, _| {
            if entry.seq == seq {
                then(&world);
            }
        });
    }

    /// Defines a command that gives these results in order, and repeats the last.
    pub(crate) fn sequence(&self, command: &str, results: &'static [Status]) {
        let runs = AtomicUsize::new(0);
        self.prober.define(command, move |_| {
            let run = runs.fetch_add(1, Ordering::Relaxed).min(results.len() - 1);
            ProbeResult::new(results[run], "as scripted")
        });
    }

    /// Kills the harness as soon as the first such event is in the journal.
    pub(crate) fn crash_on(&mut self, when: impl Fn(&Event) -> bool + Send + Sync + 'static) {
        self.once(when, |world| world.store.crash_before(world.store.entries().len() as u64 + 1));
    }

    pub(crate) fn build(&self) -> Harness {
        self.builder().build()
    }

    pub(crate) fn builder(&self) -> HarnessBuilder {
        let (attended, files) = (self.attended, self.files.clone());
        let builder = self
            .harness()
            .desk(Arc::new(self.desk.clone()))
            .named_agent("other", Arc::new(self.agent.clone()))
            .environment(self.environment.clone())
            .secrets(self.secrets.clone())
            .suites(move || suites(&files))
            .attended(move || attended);
        self.observers.iter().cloned().fold(builder, |builder, each| builder.observer(each))
    }

    pub(crate) fn try_run(&self) -> Result<RunState, RunError> {
        block_on(self.build().start(RunId::default(), &self.goal, self.settings.clone()))
    }

    pub(crate) fn run(&self) -> RunState {
        self.try_run().unwrap()
    }

    /// Runs until the crash that the test has arranged.
    pub(crate) fn run_to_crash(&self) {
        assert!(matches!(self.try_run(), Err(RunError::Store(_))), "the run did not crash");
        self.agent.lose_processes();
    }

    /// Resumes with the saved settings.
    pub(crate) fn resume(&self) -> RunState {
        block_on(self.build().resume(None)).unwrap()
    }

    /// Resumes with the rig's settings as they now are.
    pub(crate) fn resume_with_settings(&self) -> RunState {
        block_on(self.build().resume(Some(self.settings.clone()))).unwrap()
    }

    pub(crate) fn roll_back(&self, target: RollbackTarget) -> Result<RunState, RunError> {
        block_on(self.build().roll_back(target))
    }

    pub(crate) fn calls(&self, role: Role) -> usize {
        self.agent.episodes(role).len()
    }

    pub(crate) fn prompts(&self, role: Role) -> Vec<String> {
        self.agent.episodes(role).into_iter().map(|episode| episode.prompt).collect()
    }

    /// The prompt of a role's nth call, from 1.
    pub(crate) fn prompt(&self, role: Role, call: usize) -> String {
        self.prompts(role).remove(call - 1)
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.files.read(path).is_some()
    }

    /// How often a command ran as a check.
    pub(crate) fn probes(&self, command: &str) -> usize {
        let requests = self.prober.requests();
        requests.iter().filter(|request| request.check.shell_command() == Some(command)).count()
    }

    /// What `pick` takes from each event of the journal.
    pub(crate) fn events<T>(&self, pick: impl FnMut(Event) -> Option<T>) -> Vec<T> {
        self.store.entries().into_iter().flat_map(|entry| entry.events).filter_map(pick).collect()
    }

    /// What each episode was launched for, in order.
    pub(crate) fn duties(&self) -> Vec<&'static str> {
        self.events(|event| match event {
            Event::EpisodeStarted { duty, .. } => Some(duty.as_str()),
            _ => None,
        })
    }

    /// The name of the agent that played each of a role's episodes.
    pub(crate) fn agents_of(&self, wanted: Role) -> Vec<String> {
        self.events(|event| match event {
            Event::EpisodeStarted { role, backend, .. } if role == wanted => Some(backend.agent),
            _ => None,
        })
    }

    pub(crate) fn endings(&self) -> Vec<Ending> {
        self.events(|event| match event {
            Event::EpisodeEnded { ending, .. } => Some(ending),
            _ => None,
        })
    }

    pub(crate) fn notes(&self) -> Vec<Note> {
        self.events(|event| if let Event::Noted(note) = event { Some(note) } else { None })
    }

    pub(crate) fn findings(&self) -> Vec<Finding> {
        self.events(|event| if let Event::FindingRaised(it) = event { Some(it) } else { None })
    }

    pub(crate) fn rollbacks(&self) -> Vec<Rollback> {
        self.events(|event| if let Event::RolledBack(it) = event { Some(it) } else { None })
    }

    pub(crate) fn rollback_causes(&self) -> Vec<RollbackCause> {
        self.rollbacks().into_iter().map(|rollback| rollback.cause).collect()
    }
}

/// An observer made of a function.
struct Watch<F>(F);

#[async_trait]
impl<F: Fn(&Entry, &RunState) + Send + Sync> Observer for Watch<F> {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        (self.0)(entry, state);
    }
}

struct Turns;

#[async_trait]
impl Observer for Turns {
    async fn entry(&self, _: &Entry, _: &RunState) {
        tokio::task::yield_now().await;
    }
}

/// Matches the launch of an episode for this duty.
pub(crate) fn launch_of(wanted: &'static str) -> impl Fn(&Event) -> bool + Send + Sync {
    move |event| matches!(event, Event::EpisodeStarted { duty, .. } if duty.as_str() == wanted)
}

pub(crate) fn round_ended(event: &Event) -> bool {
    matches!(event, Event::RoundEnded { .. })
}

pub(crate) fn waiting(event: &Event) -> bool {
    matches!(event, Event::WaitStarted(_))
}

pub(crate) fn gate_opened(event: &Event) -> bool {
    matches!(event, Event::GateOpened(_))
}

/// What a script saw.
#[derive(Clone, Default)]
pub(crate) struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Log<T> {
    pub(crate) fn push(&self, item: T) {
        self.0.lock().unwrap().push(item);
    }

    pub(crate) fn all(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(future)
}

/// Short questions to a run.
pub(crate) trait Ask {
    fn requirement(&self, id: &str) -> &Requirement;
    fn outcomes(&self) -> Vec<RoundOutcome>;
    /// The gate at which the run was left.
    fn left_at(&self) -> Gate;
    fn is_complete(&self) -> bool;
    fn open_issues(&self) -> Vec<&str>;

    fn status_of(&self, id: &str) -> RequirementStatus {
        self.requirement(id).status()
    }
}

impl Ask for RunState {
    fn requirement(&self, id: &str) -> &Requirement {
        self.requirements().find(|requirement| requirement.id.as_str() == id).unwrap()
    }

    fn outcomes(&self) -> Vec<RoundOutcome> {
        self.rounds().filter_map(|round| round.outcome).collect()
    }

    #[track_caller]
    fn left_at(&self) -> Gate {
        match self.end() {
            Some(End::Unattended(gate)) => gate.clone(),
            other => panic!("the run ended at no gate: {other:?}"),
        }
    }

    fn is_complete(&self) -> bool {
        self.end() == Some(&End::Complete)
    }

    fn open_issues(&self) -> Vec<&str> {
        self.issues().filter(|issue| issue.is_open()).map(|issue| issue.id.as_str()).collect()
    }
}

#[track_caller]
pub(crate) fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in:\n{text}");
}

#[track_caller]
pub(crate) fn assert_omits(text: &str, words: &str) {
    assert!(!text.contains(words), "{words:?} is in:\n{text}");
}
