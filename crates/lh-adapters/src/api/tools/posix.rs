//! Finding the POSIX shell that the tools run in.

use std::path::{Path, PathBuf};

use lh_sandbox::Sandbox;

/// The first of these shells that is installed.
pub(crate) fn shell(sandbox: &Sandbox, names: &[&str]) -> PathBuf {
    // Git for Windows keeps its shells off the `PATH`, and the `bash` that is on it starts WSL.
    let git = cfg!(windows).then(|| sandbox.find_program("git")).flatten();
    let of_git = git.and_then(|git| beside_git(&git));
    of_git.or_else(|| names.iter().find_map(|name| sandbox.find_program(name))).unwrap_or_else(|| "/bin/sh".into())
}

/// This one puts Git's `cat`, `find` and the rest on the `PATH`. Git is in `cmd`, `bin` or `mingw64/bin`.
fn beside_git(git: &Path) -> Option<PathBuf> {
    git.ancestors().skip(2).take(2).map(|top| top.join("bin").join("bash.exe")).find(|bash| bash.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shell_of_git_for_windows_is_found_from_each_of_its_folders() {
        let top = tempfile::tempdir().unwrap();
        let bash = top.path().join("bin/bash.exe");
        std::fs::create_dir(bash.parent().unwrap()).and_then(|()| std::fs::write(&bash, "")).unwrap();
        for git in ["cmd/git.exe", "bin/git.exe", "mingw64/bin/git.exe"] {
            assert_eq!(beside_git(&top.path().join(git)).as_ref(), Some(&bash), "{git}");
        }
    }
}
