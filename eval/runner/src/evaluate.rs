//! `lh-eval run`: the tasks, in every arm, with a real backend.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::process::ExitCode;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use camino::Utf8PathBuf;
use lh_adapters::{ApiKey, Backend, Options};
use lh_core::PortError;
use lh_core::agent::{Price, Role};
use lh_core::settings::Settings;
use lh_core::text::one_line;
use serde_json::json;

use crate::arm::Arm;
use crate::files::At;
use crate::record::{Record, Verdict};
use crate::report::{Group, Report};
use crate::results::{self, Conditions, Results};
use crate::task::Task;
use crate::trial::Bench;
use crate::{Arms, Result, files, note, pool};

/// After this many void trials in a row, the provider is taken to be down.
const VOID_STREAK: u32 = 3;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The backend that plays every role
    #[arg(long, value_name = "NAME")]
    agent: Backend,
    /// The model, or else the agent's own default
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The reasoning effort, in the agent's own words
    #[arg(long, value_name = "LEVEL")]
    reasoning_effort: Option<String>,
    /// The program for the command and acp agents, run without a shell
    #[arg(long, value_name = "'PROG ARGS'")]
    agent_command: Option<String>,
    /// The provider's address
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable that holds the provider's key, if it is not the agent's own
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,
    /// Dollars for a million tokens, for an agent that reports no cost
    #[arg(long, value_name = "INPUT,OUTPUT[,CACHED]", value_parser = price)]
    price: Option<Price>,

    /// The folder that holds the tasks
    #[arg(long, value_name = "DIR", default_value = "eval/tasks")]
    tasks: Utf8PathBuf,
    /// Run only these tasks
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    task: Vec<String>,
    #[command(flatten)]
    arms: Arms,
    /// Trials of each task in each arm
    #[arg(long, value_name = "N", default_value = "3")]
    trials: NonZeroU32,
    /// Trials at a time
    #[arg(long, value_name = "N", default_value = "2")]
    jobs: NonZeroUsize,
    /// The folder for the results. An evaluation that is there continues
    #[arg(long, value_name = "DIR", default_value = "eval-results")]
    out: Utf8PathBuf,
    /// A further folder to hide from agents, such as earlier results
    #[arg(long, value_name = "DIR")]
    hide: Vec<Utf8PathBuf>,

    /// Executor steps, or passes of a bare agent, in one run
    #[arg(long, value_name = "N", default_value_t = Settings::default().budget.max_rounds, help_heading = "Budget")]
    max_rounds: u32,
    /// Dollars for one run
    #[arg(long, value_name = "USD", help_heading = "Budget")]
    max_cost: Option<f64>,
    /// Input and output tokens for one run
    #[arg(long, value_name = "N", help_heading = "Budget")]
    max_tokens: Option<NonZeroU64>,
    /// Seconds for one run, in place of the task's own timeout
    #[arg(long, value_name = "N", help_heading = "Budget")]
    max_seconds: Option<NonZeroU32>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let (tasks, arms) = (Task::load_all(&args.tasks, &args.task)?, args.arms.chosen());
    let results = Results::open(&args.out)?;
    let bench = args.bench(&tasks, &results)?;
    let version = pool::map(&[()], NonZeroUsize::MIN, async |()| bench.preflight(results.folder()).await)?.pop();
    let conditions = args.conditions(&tasks, version.flatten())?;
    results.hold_to(&conditions)?;

    // Trial by trial, so that the arms are still matched if the evaluation is cut short.
    let (mut records, mut due) = (Vec::new(), Vec::new());
    for trial in 1..=args.trials.get() {
        for (task, &arm) in tasks.iter().flat_map(|task| arms.iter().map(move |arm| (task, arm))) {
            match results::scored_in(&results.trial_folder(&task.name, arm, trial))? {
                Some(record) => records.push(record),
                None => due.push((task, arm, trial)),
            }
        }
    }
    let planned = records.len() + due.len();
    note(format_args!("{} of {planned} trials to run, in {}", due.len(), results.folder()));
    records.extend(run_trials(&bench, &results, &due, args.jobs)?);

    let player = bench.settings.role(Role::Manager).backend;
    let title = format!("Agent: {player}. Tasks: {}. Trials of each: {}.", tasks.len(), args.trials);
    let report = Report::measured(title, json!(conditions), Group::of("", &arms, &records), planned - records.len());
    report.publish(Some(results.folder()))?;
    let scored = records.iter().filter(|record| matches!(record.verdict, Verdict::Scored { .. })).count();
    Ok(if scored == planned { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run_trials(bench: &Bench, results: &Results, due: &[(&Task, Arm, u32)], jobs: NonZeroUsize) -> Result<Vec<Record>> {
    let (done, streak) = (AtomicUsize::new(0), AtomicU32::new(0));
    let records = pool::map(due, jobs, async |&(task, arm, trial)| {
        if streak.load(Relaxed) >= VOID_STREAK {
            return Ok(None);
        }
        let (verdict, effort) = bench.run(task, arm, &results.trial_folder(&task.name, arm, trial)).await;
        let outcome = match &verdict {
            Verdict::Scored { passed: true, ended, .. } => format!("passed ({ended})"),
            Verdict::Scored { claimed: true, .. } => "failed, and claimed to be complete".into(),
            Verdict::Scored { ended, .. } => format!("failed ({ended})"),
            Verdict::Void { reason } => format!("void: {}", one_line(reason, 400)),
        };
        match verdict {
            Verdict::Scored { .. } => streak.store(0, Relaxed),
            Verdict::Void { .. } => drop(streak.fetch_add(1, Relaxed)),
        }
        let record = Record { task: task.name.clone(), arm, trial, verdict, effort };
        results.store(&record)?;
        note(format_args!("[{}/{}] {} {arm} {trial}: {outcome}", done.fetch_add(1, Relaxed) + 1, due.len(), task.name));
        Ok(Some(record))
    })?;
    if records.iter().any(Option::is_none) {
        note(format_args!("{VOID_STREAK} trials in a row were void, so the rest was not started"));
    }
    Ok(records.into_iter().flatten().collect())
}

impl Args {
    fn bench(&self, tasks: &[Task], results: &Results) -> Result<Bench> {
        let home = std::env::home_dir().and_then(|home| Utf8PathBuf::try_from(home).ok());
        let home = home.ok_or_else(|| PortError::new("there is no home folder").with_hint("set HOME"))?;
        let state_home = std::env::var("XDG_STATE_HOME").map(Utf8PathBuf::from).ok().filter(|dir| dir.is_absolute());
        let state_dir = state_home.unwrap_or_else(|| home.join(".local/state")).join("lh-eval");
        let mut hidden = Vec::from_iter(tasks.iter().flat_map(Task::secret_folders).chain([results.folder().into()]));
        for folder in self.hide.iter().chain([&self.tasks]) {
            hidden.push(folder.canonicalize_utf8().at("hide", folder)?);
        }
        Ok(Bench { backend: self.agent, options: self.options()?, settings: self.settings(), home, state_dir, hidden })
    }

    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.base_url.clone_from(&self.base_url);
        if self.base_url.as_deref().and_then(|url| url.split('/').nth(2)).is_some_and(|host| host.contains('@')) {
            let message = "the base URL holds a password, which would be saved with the results";
            return Err(PortError::new(message).with_hint("give the secret with --api-key-env"));
        }
        options.command = shlex::split(self.agent_command.as_deref().unwrap_or_default())
            .ok_or_else(|| PortError::new("--agent-command has a quote that is not closed"))?;
        if let Some(name) = &self.api_key_env {
            // The name is not repeated, since it may be the key itself.
            let unset = || PortError::new("--api-key-env names no variable that is set");
            options.api_key = Some(ApiKey::new(std::env::var(name).map_err(|_| unset())?));
        }
        Ok(options)
    }

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        for role in Role::all() {
            let backend = &mut settings.role_mut(role).backend;
            backend.agent = self.agent.to_string();
            (backend.model, backend.effort) = (self.model.clone(), self.reasoning_effort.clone());
        }
        settings.prices.extend(self.price.clone().map(|price| (self.agent.to_string(), price)));
        let budget = &mut settings.budget;
        (budget.max_rounds, budget.max_cost_usd) = (self.max_rounds, self.max_cost);
        budget.max_tokens = self.max_tokens.map(NonZeroU64::get);
        budget.max_time = self.max_seconds.map(|seconds| Duration::from_secs(seconds.get().into()));
        // A bare agent's processes outlive it, and no one is there to approve its steps.
        (settings.keep_services, settings.approvals.irreversible) = (true, false);
        settings
    }

    fn conditions(&self, tasks: &[Task], agent_version: Option<String>) -> Result<Conditions> {
        let general = [
            ("harness version", json!(env!("CARGO_PKG_VERSION"))),
            ("agent version", json!(agent_version)),
            ("--agent", json!(self.agent)),
            ("--model", json!(self.model)),
            ("--reasoning-effort", json!(self.reasoning_effort)),
            // Its arguments may hold a secret.
            ("a digest of --agent-command", json!(self.agent_command.as_ref().map(files::digest))),
            ("--base-url", json!(self.base_url)),
            ("--price", json!(self.price)),
            ("--max-rounds", json!(self.max_rounds)),
            ("--max-cost", json!(self.max_cost)),
            ("--max-tokens", json!(self.max_tokens)),
            ("--max-seconds", json!(self.max_seconds)),
        ];
        let of_task =
            |task: &Task| Ok((format!("a digest of task {}", task.name), json!(files::digest_folder(&task.folder)?)));
        general.into_iter().map(|(name, value)| Ok((name.into(), value))).chain(tasks.iter().map(of_task)).collect()
    }
}

fn price(text: &str) -> Result<Price, &'static str> {
    let amounts: Result<Vec<f64>, _> = text.split(',').map(|amount| amount.trim().parse()).collect();
    match amounts.as_deref() {
        Ok([input, output, cached @ ..]) if cached.len() <= 1 => {
            let mut price = Price::new(*input, *output);
            price.cached_input = cached.first().copied();
            Ok(price)
        }
        _ => Err("give two or three amounts, such as 1.25,10,0.125"),
    }
}
