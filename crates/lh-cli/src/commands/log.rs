//! `log`: a run's story, in the words that its console used.

use lh_core::journal::Entry;
use lh_core::machine::RunState;
use lh_core::narration::death;
use lh_project::Host;

use crate::console::{Address, Line, Logbook, Narrator, Painter, lines, summary};
use crate::error::{Exit, Result};
use crate::output;
use crate::place::WhichRun;

const AFTER_HELP: &str = "\
Examples:
  lh-harness log --follow
  lh-harness log 20270301-093000-a1b2 --json";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
    /// Go on printing for as long as the run is live
    #[arg(long, short)]
    follow: bool,
    /// Print each entry of the journal as one line of JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let run = args.run.open(host)?;
    // The journal was masked as it was written, but more may be known now.
    let (address, secrets, run) = (Address::of(&run), run.secrets(), run.records());
    let (mut state, mut narrator) = (RunState::default(), Narrator::new(address.clone()));
    let (mut logbook, painter) = (Logbook::new(address.clone()), Painter::for_stdout());
    let mut print = |at, lines: &[Line]| output::painted(&secrets.mask(&logbook.paint(painter, at, lines)));
    let mut read = |state: &mut RunState, entry: &Entry| {
        state.apply(entry);
        match args.json {
            true => output::json_text(secrets.mask(&serde_json::to_string(entry)?).into()),
            false => print(state.updated_at(), &narrator.tell(entry, state)),
        }
    };
    let mut was_live = run.holder()?.is_some();
    for entry in run.entries()? {
        read(&mut state, &entry?)?;
    }
    if args.follow {
        let mut follower = run.follow(state.seq())?;
        while let Some(entry) = follower.next().await? {
            read(&mut state, &entry)?;
        }
        was_live = false;
    }

    let is_unfinished = state.end().is_none();
    if is_unfinished && (was_live || run.holder()?.is_some()) {
        return Ok(Exit::Success);
    }
    if !args.json {
        let death = if is_unfinished { lines(&death(), &state) } else { vec![] };
        print(state.updated_at(), &[death, summary::closing(&state, &address)].concat())?;
    } else if is_unfinished {
        output::warning(format!("run {} is dead: its journal stops here", run.id()), None);
    }
    Ok(Exit::Success)
}
