//! A launch as plain values.

use std::io;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use lh_sandbox::Launch;

use super::Request;
use crate::Error;

/// How to run one episode. Arguments are public to every user of the machine, so secrets go in
/// `env` or `files`.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) args: Vec<String>,
    pub(super) env: Vec<(String, String)>,
    pub(super) input: String,
    /// Files to write in the request's private folder.
    pub(super) files: Vec<(Utf8PathBuf, String)>,
    /// Links to some of those files, from where the CLI looks for them. They last for the episode.
    pub(super) links: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    /// Folders of the CLI's own state, which are made if they are missing.
    pub(super) state_folders: Vec<Utf8PathBuf>,
    /// Further state, which is writable if it exists.
    pub(super) state_files: Vec<Utf8PathBuf>,
    /// The user's settings among that state, which no episode should change for the next.
    pub(super) settings: Vec<Utf8PathBuf>,
}

impl Plan {
    /// A plan that gives the prompt, or a part of it, on the standard input.
    pub(super) fn with_input(prompt: &str) -> Self {
        // Most CLIs would take such a prompt for one of their own commands.
        let lead = if prompt.trim_start().starts_with('/') { "Instructions:\n" } else { "" };
        Self { input: format!("{lead}{prompt}"), ..Self::default() }
    }

    /// Adds the CLI's main folder of state, in which the user's settings have these names.
    pub(super) fn state(&mut self, folder: Option<&Utf8Path>, settings: &[&str]) {
        self.state_folders.extend(folder.map(Utf8Path::to_owned));
        self.settings.extend(settings.iter().filter_map(|name| Some(folder?.join(name))));
    }

    /// Lets the CLI save its login on macOS. A keychain is replaced by a file made beside it, so their
    /// folder must be writable. The folders in it, which hold the user's iCloud passwords, need not be.
    pub(super) fn keychains(&mut self, folder: Option<&Utf8Path>) {
        self.state_files.extend(folder.map(Utf8Path::to_owned));
        let entries = folder.into_iter().flat_map(Utf8Path::read_dir_utf8).flatten().flatten();
        self.settings.extend(entries.map(|entry| entry.into_path()).filter(|path| path.is_dir()));
    }

    pub(super) fn args<const N: usize>(&mut self, args: [&str; N]) {
        self.args.extend(args.map(str::to_owned));
    }

    /// Adds `--name=value`, in which no value can pass for another option.
    pub(super) fn option(&mut self, name: &str, value: Option<impl AsRef<str>>) {
        self.args.extend(value.map(|value| format!("{name}={}", value.as_ref())));
    }

    pub(super) fn set(&mut self, name: &str, value: impl ToString) {
        self.env.push((name.to_owned(), value.to_string()));
    }

    /// Adds a private file, and gives its path.
    pub(super) fn file(&mut self, request: &Request<'_>, name: &str, text: impl ToString) -> String {
        let path = request.files.join(name);
        self.files.push((path.clone(), text.to_string()));
        path.into_string()
    }

    /// Writes the files and links, and gives the launch.
    pub(super) fn prepare(self, binary: PathBuf, request: &Request<'_>) -> Result<(Launch, Vec<Link>), Error> {
        for (path, text) in &self.files {
            create(path, || std::fs::write(path, text))?;
        }
        let mut links = Vec::new();
        for (path, target) in self.links {
            create(&path, || link(target, &path))?;
            links.push(Link(path));
        }
        let mut launch = Launch::new(binary).args(self.args).stdin(self.input);
        launch = self.state_folders.into_iter().fold(launch, Launch::writable_folder);
        launch = self.state_files.into_iter().fold(launch, Launch::writable);
        launch = self.settings.into_iter().fold(launch, Launch::read_only);
        launch = self.env.into_iter().fold(launch, |launch, (name, value)| launch.env(name, value));
        Ok((launch.writable(request.files), links))
    }
}

/// A link that is removed when this is dropped.
pub(super) struct Link(Utf8PathBuf);

impl Drop for Link {
    fn drop(&mut self) {
        // One that stays behind points nowhere, and nothing loads it.
        let _ = std::fs::remove_file(&self.0);
    }
}

/// Makes the folder of `path`, and has `write` make the file.
pub(crate) fn create(path: &Utf8Path, write: impl FnOnce() -> io::Result<()>) -> Result<(), Error> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| write()).map_err(|error| {
        let hint = "check that its folder is writable, and that the disk has room";
        Error::new(format!("cannot write {path}: {error}"), hint)
    })
}

#[cfg(unix)]
fn link(target: Utf8PathBuf, path: &Utf8Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// A symbolic link needs a privilege here.
#[cfg(not(unix))]
fn link(target: Utf8PathBuf, path: &Utf8Path) -> io::Result<()> {
    std::fs::copy(target, path).map(drop)
}
