//! Printing a batch's summary, and saving it to files.

use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};
use lh_project::Host;
use lh_project::batch::Summary;

use super::table;
use crate::console::Painter;
use crate::error::{Error, Result};
use crate::output;

/// Where a summary goes.
#[derive(Debug, clap::Args)]
pub(crate) struct Output {
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    /// Print the summary as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Also write the summary to a .json or .csv file (repeats)
    #[arg(long = "summary", value_name = "FILE")]
    files: Vec<Utf8PathBuf>,
}

impl Output {
    /// Refuses a file that could not be written at the end, or that is the batch file itself.
    pub(crate) fn check(&self, host: &Host, batch_file: &Utf8Path) -> Result<()> {
        let real = |path: &Utf8Path| host.path(path).canonicalize_utf8().ok();
        for file in &self.files {
            let (whole, refuse) = (host.path(file), |why| Err(Error::refused(format!("--summary {file} {why}"))));
            if !has_extension(file, "json") && !has_extension(file, "csv") {
                return refuse("must end in .json or .csv");
            } else if whole.is_dir() || !whole.parent().is_some_and(Utf8Path::is_dir) {
                return refuse("must name a file in a folder that exists");
            } else if real(file).is_some() && real(file) == real(batch_file) {
                return refuse("would overwrite the batch file");
            }
        }
        Ok(())
    }

    /// Writes it everywhere that it can, even if one place fails.
    pub(crate) fn write(&self, host: &Host, summary: &Summary) -> Result<()> {
        let saved = Vec::from_iter(self.files.iter().map(|file| save(&host.path(file), summary)));
        let printed = match (self.json, self.csv) {
            (true, _) => output::json(&summary.to_json()),
            (_, true) => output::data(summary.to_csv().as_bytes()),
            _ => anstream::stdout().write_all(table::of(summary, Painter::for_stdout()).as_bytes()),
        };
        saved.into_iter().collect::<Result<()>>()?;
        // The exit code tells how the batch went, whether or not anyone reads on.
        printed.or_else(|cause| if cause.kind() == std::io::ErrorKind::BrokenPipe { Ok(()) } else { Err(cause.into()) })
    }
}

fn has_extension(file: &Utf8Path, extension: &str) -> bool {
    file.extension().is_some_and(|end| end.eq_ignore_ascii_case(extension))
}

fn save(file: &Utf8Path, summary: &Summary) -> Result<()> {
    let text = match has_extension(file, "csv").then(|| summary.to_csv()) {
        // Without the mark, Excel reads the file in the machine's legacy code page.
        Some(csv) if !csv.is_ascii() => format!("\u{feff}{csv}"),
        Some(csv) => csv,
        None => format!("{:#}\n", summary.to_json()),
    };
    // The file may lie in a workspace, where an agent could have made it a link to any other.
    let unlinked = if file.is_symlink() { std::fs::remove_file(file) } else { Ok(()) };
    unlinked.and_then(|()| std::fs::write(file, text)).map_err(|cause| {
        Error::failed(format!("cannot write {file}: {cause}"))
            .with_hint("the same command with --dry-run writes the summary again, and runs nothing")
    })
}
