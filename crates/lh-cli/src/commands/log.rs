//! `log`: a run's story, in the words that its console used.

use std::io::Write;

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
    let (address, run) = (Address::of(&run), run.records());
    let mut reader = Reader::new(&address, args.json);
    let mut was_live = run.holder()?.is_some();
    for entry in run.entries()? {
        reader.read(&entry?)?;
    }
    if args.follow {
        let mut follower = run.follow(reader.state.seq())?;
        while let Some(entry) = follower.next().await? {
            reader.read(&entry)?;
        }
        was_live = false;
    }

    let is_unfinished = reader.state.end().is_none();
    if is_unfinished && (was_live || run.holder()?.is_some()) {
        return Ok(Exit::Success);
    }
    if !args.json {
        let death = if is_unfinished { lines(&death(), &reader.state) } else { vec![] };
        reader.print(&[death, summary::closing(&reader.state, &address)].concat())?;
    } else if is_unfinished {
        output::warning(format!("run {} is dead: its journal stops here", run.id()), None);
    }
    Ok(Exit::Success)
}

struct Reader {
    state: RunState,
    narrator: Narrator,
    logbook: Logbook,
    painter: Painter,
    json: bool,
}

impl Reader {
    fn new(address: &Address, json: bool) -> Self {
        Self {
            state: RunState::default(),
            narrator: Narrator::new(address.clone()),
            logbook: Logbook::new(address.clone()),
            painter: Painter::for_stdout(),
            json,
        }
    }

    fn read(&mut self, entry: &Entry) -> std::io::Result<()> {
        self.state.apply(entry);
        if self.json {
            return output::json(entry);
        }
        let lines = self.narrator.tell(entry, &self.state);
        self.print(&lines)
    }

    fn print(&mut self, lines: &[Line]) -> std::io::Result<()> {
        let rows = self.logbook.paint(self.painter, self.state.updated_at(), lines);
        anstream::stdout().write_all(rows.as_bytes())
    }
}
