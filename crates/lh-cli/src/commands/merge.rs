//! `merge`: bring the verified work of a `--worktree` run into the user's folder.

use lh_core::text::list;
use lh_project::{Host, MergeOptions};

use crate::error::{Exit, Result};
use crate::output;
use crate::place::WhichRun;

const AFTER_HELP: &str = "\
Your own edits stay. Where you and the run changed the same lines, your file stays as it is, the run's version is
put beside it as NAME.conflict, and the exit code is 3. Once all of a complete run is in, its checkout is removed.

Examples:
  lh-harness merge --dry-run
  lh-harness merge --undo";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
    /// Take the last merge out again, and keep your edits since
    #[arg(long)]
    undo: bool,
    /// Only say what would change
    #[arg(long)]
    dry_run: bool,
    /// Keep the checkout, so that the run can still be resumed and verified
    #[arg(long)]
    keep_checkout: bool,
}

pub(crate) fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let (run, mut options) = (args.run.open(host)?, MergeOptions::default());
    (options.undo, options.dry_run, options.keep_checkout) = (args.undo, args.dry_run, args.keep_checkout);
    let outcome = run.merge(options)?;
    let files = &outcome.files;

    let [wrote, removed, is] =
        if args.dry_run { ["Would write", "Would remove", "would be"] } else { ["Wrote", "Removed", "is"] };
    files.written.iter().try_for_each(|path| output::line(format!("{wrote} {path}")))?;
    files.removed.iter().try_for_each(|path| output::line(format!("{removed} {path}")))?;
    let other = if args.undo { "the version from before the merge" } else { "the run's version" };
    for (path, beside) in &files.conflicts {
        let rest =
            beside.as_ref().map_or(format!("{other} has no such file"), |file| format!("{other} {is} in {file}"));
        output::line(format!("Conflict in {path}: yours stays, and {rest}"))?;
    }
    for path in &files.left {
        output::line(format!("Left {path}: it is too large for a checkpoint, or something is in its way"))?;
    }
    let has_changes = !(files.written.is_empty() && files.removed.is_empty() && files.conflicts.is_empty());
    if !has_changes && files.left.is_empty() {
        output::line("Your folder needs no change.")?;
    }
    if outcome.is_partial {
        output::note("The run is not complete, so this is the work up to its last checkpoint.");
    }
    let folder = run.records().root().dir();
    if outcome.removed_checkout {
        output::note("The checkout is removed.");
    } else if !outcome.only_in_checkout.is_empty() {
        output::note(format!("The checkout stays, since only it has {}.", list(&outcome.only_in_checkout)));
        output::note(format!("Take what you need from it, and then delete {folder}"));
    } else if !files.left.is_empty() && folder.exists() {
        output::note(format!("The run's files are in {folder}"));
    }
    if has_changes && !args.undo && !args.dry_run {
        output::note(format!("To take it out again: {}", run.command_line().command("merge", "--undo")));
    }
    Ok(if files.conflicts.is_empty() && files.left.is_empty() { Exit::Success } else { Exit::Incomplete })
}
