//! Finding a program on a `PATH`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub(crate) type Env = BTreeMap<OsString, OsString>;

/// A variable that is set and not empty.
pub(crate) fn var<'a>(env: &'a Env, name: &str) -> Option<&'a OsStr> {
    let (_, value) = env.iter().find(|(key, _)| same_name(key, name.as_ref()))?;
    Some(value.as_os_str()).filter(|value| !value.is_empty())
}

/// Sets a variable, or with `None` removes it.
pub(crate) fn set(env: &mut Env, name: &OsStr, value: Option<&OsStr>) {
    env.retain(|key, _| !same_name(key, name));
    env.extend(value.map(|value| (name.to_owned(), value.to_owned())));
}

/// Windows ignores the case of a variable's name.
pub(crate) fn same_name(a: &OsStr, b: &OsStr) -> bool {
    if cfg!(windows) { a.eq_ignore_ascii_case(b) } else { a == b }
}

/// Whether `name` is to be looked up on the `PATH`.
pub(crate) fn is_bare(name: &OsStr) -> bool {
    Path::new(name).file_name() == Some(name)
}

/// The first executable file that `name` can mean.
pub(crate) fn find(name: &OsStr, env: &Env, workdir: &Path) -> Option<PathBuf> {
    candidates(name, env, workdir).find(|path| is_executable(path))
}

/// The places where `name` is looked for, in order.
pub(crate) fn candidates(name: &OsStr, env: &Env, workdir: &Path) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<PathBuf> = if is_bare(name) {
        var(env, "PATH").into_iter().flat_map(std::env::split_paths).collect()
    } else {
        vec![PathBuf::new()]
    };
    let names = spellings(name, env);
    folders
        .into_iter()
        .flat_map(move |folder| names.iter().map(|name| workdir.join(&folder).join(name)).collect::<Vec<_>>())
}

/// On Windows the name alone comes last, since npm puts a POSIX script beside each `.cmd`.
fn spellings(name: &OsStr, env: &Env) -> Vec<OsString> {
    let endings = match var(env, "PATHEXT").and_then(OsStr::to_str) {
        _ if !cfg!(windows) => "",
        Some(endings) => endings,
        None => ".COM;.EXE;.BAT;.CMD",
    };
    let endings = endings.split(';').filter(|ending| !ending.is_empty()).chain([""]);
    endings.map(|ending| [name, ending.as_ref()].join(OsStr::new(""))).collect()
}

fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    let has_mode = |meta: &std::fs::Metadata| std::os::unix::fs::MetadataExt::mode(meta) & 0o111 != 0;
    #[cfg(not(unix))]
    let has_mode = |_: &std::fs::Metadata| true;
    path.metadata().is_ok_and(|meta| meta.is_file() && has_mode(&meta))
}
