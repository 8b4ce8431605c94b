//! The reports that a command's runners write, which name more tests than their console text.

use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime};

use lh_core::Cancel;
use lh_sandbox::{Launch, Sandbox, TempDir};

use crate::content::{self, blocking};
use crate::files::Files;
use crate::probes::report::{self, Stamps};
use crate::project::{Step, build_folders};
use crate::readers::{Tally, junit, rspec, trx};

/// The runners that write JUnit reports unasked, and where in each module they do.
const USUAL_PLACES: [(&str, &str); 3] =
    [("maven", "target/surefire-reports"), ("maven", "target/failsafe-reports"), ("gradle", "build/test-results")];
const LARGEST_REPORT: u64 = 256 << 20;
/// How far the times of files may lag behind the clock.
const CLOCK_LAG: Duration = Duration::from_millis(50);

/// Where the reports of one command are expected.
#[derive(Debug, Default)]
pub(crate) struct Reports {
    /// Folders of the workspace, with what they held before.
    usual: Vec<(String, Stamps)>,
    /// An older report may be an earlier check's, which is kept warm outside the workspace.
    started: Option<SystemTime>,
    is_gradle: bool,
    /// The folder that the runner was asked to write to.
    asked: Option<TempDir>,
}

impl Reports {
    /// Notes the reports that are there already.
    pub(crate) fn expect(steps: &[Step], files: &Files) -> Self {
        let mut reports = Self { started: SystemTime::now().checked_sub(CLOCK_LAG), ..Self::default() };
        for (runner, place) in USUAL_PLACES {
            if steps.iter().any(|step| step.runner() == Some(runner)) {
                reports.is_gradle |= runner == "gradle";
                let places = build_folders(&files.sandbox).into_iter().map(|module| module.join(place).into_string());
                reports
                    .usual
                    .extend(places.filter_map(|place| Some((place.clone(), report::stamps(files, &place).ok()?))));
            }
        }
        reports
    }

    /// Asks the runner for a report, if it is all that the command runs. Another program might read what it prints.
    ///
    /// It does so by variables, which leaves the command as anyone would type it.
    pub(crate) fn ask(&mut self, only: Option<&Step>, sandbox: &Sandbox, launch: Launch) -> Launch {
        let has_format =
            |step: &&Step| step.words.iter().any(|word| word.starts_with("-f") || word.starts_with("--format"));
        let runner = only.filter(|step| !has_format(step)).and_then(Step::runner);
        self.asked =
            runner.filter(|runner| matches!(*runner, "dotnet" | "rspec")).and_then(|_| sandbox.temp_dir().ok());
        let Some(folder) = self.asked.as_ref().map(TempDir::path) else { return launch };
        let launch = launch.writable(folder);
        if runner == Some("dotnet") {
            return launch.env("VSTestLogger", "trx").env("VSTestResultsDirectory", folder);
        }
        let own = sandbox.var("SPEC_OPTS").unwrap_or_default();
        let file = folder.join("rspec.json").to_string().replace('\'', r"'\''");
        launch.env("SPEC_OPTS", format!("{own} --format progress --format json --out '{file}'"))
    }

    /// The tests in the reports that the command wrote. A report that is missing or damaged gives none.
    pub(crate) async fn read(self, files: &Files, has_succeeded: bool) -> Tally {
        let mut found = Vec::new();
        for (place, earlier) in &self.usual {
            for (name, report) in report::reports(files, place).unwrap_or_default() {
                let stamp = report::stamp(&report);
                let is_fresh = stamp >= self.started && earlier.get(&name) != Some(&stamp);
                found.push((report.real, is_fresh));
            }
        }
        let asked = self.asked.iter().filter_map(|folder| folder.path().read_dir().ok()).flatten().flatten();
        // A link could lead to a file that checks may not read.
        found.extend(
            asked.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())).map(|file| (file.path(), true)),
        );
        if found.is_empty() {
            return Tally::default();
        }
        // Gradle skips tests that passed and whose inputs are unchanged, and its retries are namesakes.
        let gradle_passed = self.is_gradle && has_succeeded;
        let read = blocking(move |stop| {
            let mut all = Tally::default();
            for (file, is_fresh) in found.into_iter().filter(|(_, is_fresh)| *is_fresh || gradle_passed) {
                let Some(mut tally) = read_one(&file, stop) else { continue };
                if gradle_passed {
                    tally.settle_retries();
                }
                if is_fresh || !tally.has_failures() {
                    all.merge(tally);
                }
            }
            all
        });
        read.await.unwrap_or_default()
    }
}

fn read_one(file: &Path, stop: &Cancel) -> Option<Tally> {
    let (text, mut tally) = (content::text(file, stop).ok()?.take(LARGEST_REPORT), Tally::default());
    match file.extension()?.to_str()? {
        "json" => rspec::read(text, &mut tally)?,
        "trx" => trx::read(text, &mut tally)?,
        _ => junit::read(text, &mut tally).ok()?,
    }
    Some(tally)
}
