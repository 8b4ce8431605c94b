//! `run`: start a run, or show the settings that it would have.

use lh_core::RunId;
use lh_project::{Host, Project};
use serde_json::Value;

use crate::error::{Error, Exit, Result};
use crate::flags::Flags;
use crate::place::Place;
use crate::terminal::{Follow, Terminal};
use crate::{console, detach, output, text};

const AFTER_HELP: &str = "\
One role:
  --ROLE-agent, --ROLE-model, --ROLE-reasoning-effort, --ROLE-fallback, --ROLE-escalate and
  --ROLE-timeout set one role, where ROLE is manager, executor, cli-executor, gui-executor,
  auditor, cli-auditor, gui-auditor or final-response.

Each setting is also a key in .lh-harness/config.toml, and each switch has a --no- form.
A TIME is 90, 30m or 2h. `none` lifts an optional limit.

--dry-run exits 2 if a run would be refused for its settings. The last line of --json has `run`,
`status`, `exit_code` and `final_response`.

Examples:
  lh-harness run --task @task.md --check 'cargo test' --protect 'tests/**'
  lh-harness run --task 'Port the parser' --agent claude_code --auditor-agent codex --max-time 8h
  lh-harness run --quick --task 'Fix the typo in the login page'
  lh-harness run --plan TODO.md --detach
  lh-harness run --dry-run";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// The goal: a text, @FILE, or - for stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, required_unless_present_any = ["dry_run", "like", "plan"])]
    task: Option<String>,
    /// A name for the run [default: the date and time]
    #[arg(long, value_name = "ID")]
    run_id: Option<RunId>,
    /// Start afresh with the goal, the messages and the saved settings of an earlier run
    #[arg(long, value_name = "RUN")]
    like: Option<RunId>,
    /// Show each setting and where it comes from, and start nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    follow: Follow,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    flags: Flags,
}

pub(crate) async fn perform(args: Args, host: &Host) -> Result<Exit> {
    let (terminal, project) = Terminal::open(host, args.follow, &args.place, args.flags);
    let (project, earlier_goal) = match &args.like {
        Some(id) => project.like(id).map(|(project, goal)| (project, Some(goal)))?,
        None => (project, None),
    };
    let goal = match &args.task {
        Some(task) if names_a_file(task, host) => {
            return Err(Error::refused(format!("the task is only the name of a file, {task}"))
                .with_hint(format!("to read the task from it, write --task @{task}")));
        }
        Some(task) => Some(text::of_argument(host, "--task", task)?),
        None => earlier_goal,
    };
    super::trust::ask(host, || project.missing_consent())?;
    if args.dry_run {
        return dry_run(&project, args.follow.json);
    }
    if args.follow.hands_over() {
        return detach::again(host, &project, args.task.and(goal).map(|goal| ("task", goal)), args.follow.json).await;
    }
    let project = args.run_id.into_iter().fold(project, Project::run_id);
    terminal.close(project.start(goal.unwrap_or_default()).await).await
}

fn names_a_file(task: &str, host: &Host) -> bool {
    task != "-" && !task.starts_with('@') && host.path(task).is_file()
}

fn dry_run(project: &Project, json: bool) -> Result<Exit> {
    let preview = project.preview()?;
    if json {
        output::json(&preview.settings)?;
    } else {
        for row in preview.settings {
            let value = if row.value == Value::Null { "-".into() } else { row.value.to_string() };
            output::line(format!("{:<32} {value:<24} {}", row.key, row.origin))?;
        }
    }
    console::paint_notices(&preview.notices).lines().for_each(output::note);
    preview.limitation.into_iter().for_each(|limitation| output::warning(limitation, None));
    preview.refusal.map_or(Ok(Exit::Success), Err)
}
