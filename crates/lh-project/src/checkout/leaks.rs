//! Ways by which checks would test the user's folder in place of a checkout, where no mechanism seals that off.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use lh_sandbox::Sandbox;
use lh_store::Checkout;

use crate::config::Config;
use crate::error::{Error, Result};

/// A larger file is no script or setting.
const LARGEST_READ: u64 = 1 << 20;
/// No check takes its paths from these.
const PROSE: [&str; 9] = ["adoc", "csv", "html", "ipynb", "jsonl", "log", "map", "md", "rst"];
/// With these, Python does not load the module that turns an editable install to the checkout.
const OWN_IMPORTS: [&str; 3] = ["PYTHONPATH=", " -I ", " -E "];

/// Refuses what the turning of paths does not reach.
pub(super) fn refuse_any(sandbox: &Sandbox, config: &Config, checkout: &Checkout) -> Result<()> {
    let mut commands = config.shell_commands();
    if commands.any(|command| OWN_IMPORTS.iter().any(|own| command.contains(own))) {
        refuse_editable(sandbox, checkout)?;
    }
    let mut files = checkout.files().map(|path| checkout.root().dir().join(&*path.to_string_lossy()));
    let is_prose = |file: &Utf8Path| {
        file.extension().is_some_and(|kind| PROSE.contains(&kind)) || file.as_str().ends_with("Dockerfile")
    };
    match files.find(|file| !is_prose(file) && names_the_work(file, checkout)) {
        Some(file) => Err(leak(file.strip_prefix(checkout.root().dir()).unwrap_or(&file), checkout).with_hint(
            "make that path relative, or leave out --worktree; `doctor` says why the sandbox is weaker here",
        )),
        None => Ok(()),
    }
}

/// Refuses a Python environment on the `PATH` that has the user's folder installed as editable.
pub(super) fn refuse_editable(sandbox: &Sandbox, checkout: &Checkout) -> Result<()> {
    let list = |folder: Utf8PathBuf| folder.read_dir_utf8().into_iter().flatten().flatten().map(|it| it.into_path());
    let pythons = ["python", "python3"].into_iter().filter_map(|name| sandbox.find_program(name));
    let prefixes =
        pythons.filter_map(|it| Utf8PathBuf::try_from(sandbox.own_path(it).parent()?.parent()?.to_owned()).ok());
    let versions = prefixes.flat_map(|prefix| list(prefix.join("lib")));
    let mut files = versions.flat_map(|version| list(version.join("site-packages")));
    let is_editable = |file: &Utf8Path| {
        matches!(file.extension(), Some("pth" | "egg-link"))
            || file.file_name().is_some_and(|it| it.starts_with("__editable__"))
    };
    match files.find(|file| is_editable(file) && names_the_work(file, checkout)) {
        Some(file) => {
            Err(leak(&file, checkout).with_hint("give this command with that Python environment off your PATH"))
        }
        None => Ok(()),
    }
}

fn leak(file: &Utf8Path, checkout: &Checkout) -> Error {
    let real = checkout.source().dir();
    Error::refused(format!("checks could test {real} in place of its checkout, since {file} names that folder"))
}

/// Whether `file` names the user's root, or work in it. Ignored data is the same on both sides.
fn names_the_work(file: &Utf8Path, checkout: &Checkout) -> bool {
    let is_small = file.symlink_metadata().is_ok_and(|meta| meta.is_file() && meta.len() <= LARGEST_READ);
    let Some(text) = is_small.then(|| fs::read_to_string(file).ok()).flatten() else { return false };
    let (real, is_in_name) = (checkout.source().dir(), |c: char| c.is_alphanumeric() || "._-".contains(c));
    text.match_indices(real.as_str()).any(|(at, found)| {
        let (before, rest) = (&text[..at], &text[at + found.len()..]);
        let first = rest.strip_prefix('/').and_then(|rest| rest.split(|c| !is_in_name(c)).next()).unwrap_or_default();
        let is_work = || checkout.files().any(|path| path.to_string_lossy().split('/').next() == Some(first));
        // A root such as `/app` is as often a route, or a folder in a container.
        let is_root = first.is_empty() && real.iter().count() > 2;
        !before.ends_with(is_in_name) && !rest.starts_with(is_in_name) && (is_root || is_work())
    })
}
