//! Letting ssh read the config files that root owns.
//!
//! It refuses one that belongs to neither root nor the user, and a user namespace shows root's files
//! as nobody's. So each is covered with a copy that is the user's.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::policy::Places;
use crate::scratch::Scratch;
use crate::{Settings, TempDir, program};

const SYSTEM: [&str; 2] = ["/etc/ssh/ssh_config", "/usr/etc/ssh/ssh_config"];
/// A config that is named with `-F` is not known beforehand, so this copies what that includes.
const WRAPPER: &str = include_str!("ssh.sh");

#[derive(Debug)]
pub(super) struct Ssh {
    folder: TempDir,
    /// Each copy, and the file that it covers.
    copies: Vec<(PathBuf, PathBuf)>,
}

impl Ssh {
    /// `None` if ssh is not installed, or the copies cannot be written.
    pub(super) fn new(settings: &Settings, scratch: &Arc<Scratch>) -> Option<Self> {
        let real = program::find("ssh".as_ref(), &settings.env, settings.workdir.as_ref())?;
        let mut ssh = Self { folder: scratch.temp_dir("ssh-").ok()?, copies: Vec::new() };
        ssh.wrap(shlex::try_quote(real.to_str()?).ok()?.as_ref()).ok()?;
        for (number, file) in configs(settings.home.as_ref().map(|home| home.as_std_path())).into_iter().enumerate() {
            // What ssh would refuse outside the sandbox, it must refuse inside.
            let is_roots = file.metadata().is_ok_and(|meta| meta.uid() == 0 && meta.mode() & 0o022 == 0);
            let copy = ssh.folder.path().as_std_path().join(number.to_string());
            if is_roots && fs::copy(&file, &copy).is_ok() {
                ssh.copies.push((copy, file));
            }
        }
        Some(ssh)
    }

    /// The folder that holds the wrapper.
    pub(super) fn programs(&self) -> PathBuf {
        let folder = self.folder.path();
        folder.canonicalize().unwrap_or_else(|_| folder.into()).join("bin")
    }

    /// What is to be mounted, and where. Files of the workspace and hidden ones stay as they are.
    pub(super) fn covers(&self, places: &Places) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        let is_free = |file: &Path| !places.hidden.iter().chain([&places.root]).any(|above| file.starts_with(above));
        self.copies.iter().filter(move |(_, file)| is_free(file)).cloned().chain([(self.programs(), self.programs())])
    }

    fn wrap(&self, real: &str) -> io::Result<()> {
        let wrapper = self.programs().join("ssh");
        fs::create_dir(self.programs())?;
        fs::write(&wrapper, WRAPPER.replacen("real=ssh", &format!("real={real}"), 1))?;
        fs::set_permissions(wrapper, PermissionsExt::from_mode(0o700))
    }
}

/// The files that ssh reads by default, and all that they include, with their links resolved.
fn configs(home: Option<&Path>) -> BTreeSet<PathBuf> {
    let tops = SYSTEM.map(PathBuf::from).into_iter().chain(home.map(|home| home.join(".ssh/config")));
    let mut found = BTreeSet::new();
    for top in tops {
        let (base, mut pending) = (top.with_file_name(""), vec![top]);
        while let Some(file) = pending.pop() {
            let Some(file) = file.canonicalize().ok().filter(|file| file.is_file() && found.insert(file.clone()))
            else {
                continue;
            };
            for pattern in includes(&String::from_utf8_lossy(&fs::read(file).unwrap_or_default())) {
                let in_home = pattern.strip_prefix("~/").zip(home).map(|(rest, home)| home.join(rest));
                pending.extend(matches(&in_home.unwrap_or_else(|| base.join(pattern))));
            }
        }
    }
    found
}

fn includes(config: &str) -> Vec<String> {
    let is_gap = |letter: char| letter.is_whitespace() || letter == '=';
    let lines = config.lines().filter_map(|line| line.trim().split_once(is_gap));
    let lists = lines.filter(|(keyword, _)| keyword.eq_ignore_ascii_case("include"));
    lists.filter_map(|(_, list)| shlex::split(list.trim_start_matches(is_gap))).flatten().collect()
}

fn matches(pattern: &Path) -> Vec<PathBuf> {
    pattern.iter().fold(vec![PathBuf::new()], |folders, part| {
        let glob = part.to_str().filter(|part| part.contains(['*', '?', '[']));
        let Some(glob) = glob.and_then(|glob| globset::Glob::new(glob).ok()).map(|glob| glob.compile_matcher()) else {
            return folders.iter().map(|folder| folder.join(part)).collect();
        };
        let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
        entries.filter(|entry| glob.is_match(entry.file_name())).map(|entry| entry.path()).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_are_read_in_each_of_their_spellings() {
        let config = "# Include no\r\n  include = a \"b c\" # note\r\nHost include\n\tINCLUDE\t/d/*.conf\nIncludes e";
        assert_eq!(includes(config), ["a", "b c", "/d/*.conf"]);
    }
}
