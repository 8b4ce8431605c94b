//! `--protect` globs start at the working folder, and snapshots at the repository's top level.

use camino::Utf8Path;
use lh_core::workspace::Globs;

use crate::error::{Error, Result};

/// `globs` as seen from `top`, which is `workspace` or a folder above it.
pub(super) fn rebase(globs: &[String], top: &Utf8Path, workspace: &Utf8Path) -> Result<Globs> {
    let rebased = globs.iter().map(|glob| {
        rebase_one(glob, top, workspace).ok_or_else(|| {
            Error::refused(format!("cannot protect {glob:?}: it is outside {top}"))
                .with_hint("name files in the project, such as 'tests/**'")
        })
    });
    Globs::try_from(rebased.collect::<Result<Vec<_>>>()?).map_err(|fault| Error::refused(fault).at("cannot protect"))
}

fn rebase_one(glob: &str, top: &Utf8Path, workspace: &Utf8Path) -> Option<String> {
    let glob = if cfg!(windows) { glob.replace('\\', "/") } else { glob.to_owned() };
    let path = Utf8Path::new(&glob);
    if let Ok(inside) = path.strip_prefix(top) {
        return Some(format!("./{}", inside.iter().collect::<Vec<_>>().join("/")));
    }
    // As in `.gitignore`, a leading slash is the working folder, unless it plainly is not.
    let names_elsewhere = |first: &str| Utf8Path::new("/").join(first).exists() && !workspace.join(first).exists();
    if glob.strip_prefix('/').and_then(|rest| rest.split('/').next()).is_some_and(names_elsewhere) {
        return None;
    }
    let mut folders: Vec<_> = workspace.strip_prefix(top).ok()?.iter().map(escape).collect();
    if folders.is_empty() && !glob.starts_with("..") {
        return Some(glob);
    }
    let is_anchored = glob.trim_end_matches('/').contains('/') || path == "..";
    folders.extend((!is_anchored).then(|| "**".to_owned()));
    for part in glob.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(folders.pop()?),
            name => folders.push(name.to_owned()),
        }
    }
    Some(format!("./{}", folders.join("/")))
}

/// A glob that matches only this name.
pub(super) fn escape(folder: &str) -> String {
    let escaped = |c: char| if "*?[]{}\\".contains(c) { format!("[{c}]") } else { c.to_string() };
    folder.chars().map(escaped).collect()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    fn covers(glob: &str, path: &str) -> bool {
        let protection = rebase(&[glob.into()], "/repo".into(), "/repo/app[1]".into()).unwrap();
        protection.covers(&path.into())
    }

    #[test]
    fn a_glob_starts_at_the_working_folder() {
        for glob in ["tests", "tests/**", "./tests", "/tests", "*.sh"] {
            assert!(covers(glob, "app[1]/tests/a.sh"), "{glob}");
            assert!(!covers(glob, "tests/a.sh") && !covers(glob, "app1/tests/a.sh"), "{glob}");
        }
    }

    #[test]
    fn a_glob_may_name_the_rest_of_the_repository() {
        for glob in ["../ci", "/repo/ci/**"] {
            assert!(covers(glob, "ci/run") && !covers(glob, "app[1]/ci/run"), "{glob}");
        }
    }

    #[test]
    fn the_top_folder_itself_can_be_protected() {
        for glob in ["..", "/repo"] {
            assert!(covers(glob, "ci/run") && covers(glob, "app[1]/a.sh"), "{glob}");
        }
    }

    #[test]
    fn a_glob_outside_the_repository_is_refused() {
        for glob in ["../../other", "/etc/hosts"] {
            let error = rebase(&[glob.into()], "/repo".into(), "/repo/app".into()).unwrap_err();
            assert!(error.to_string().ends_with("is outside /repo"), "{error}");
        }
    }
}
