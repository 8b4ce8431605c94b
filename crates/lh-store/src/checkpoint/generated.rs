//! Folders that tools fill, which are left out even if no rule ignores them.

use std::io::Read;
use std::path::Path;

use lh_core::workspace::Class;

use crate::os;

/// Names that only tools use.
const NAMES: [&str; 16] = [
    ".dart_tool",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".terraform",
    ".tox",
    ".turbo",
    "__pycache__",
    "node_modules",
];
/// Ordinary names, and the file beside them that makes them a tool's output.
const OUTPUTS: [(&str, &str); 6] = [
    ("target", "Cargo.toml"),
    ("target", "pom.xml"),
    ("build", "build.gradle"),
    ("build", "build.gradle.kts"),
    ("_build", "mix.exs"),
    (".build", "Package.swift"),
];
const CACHE_TAG: &str = "CACHEDIR.TAG";
/// How a real tag begins (see bford.info/cachedir).
const CACHE_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";
/// Names that mark the folder they are in: a virtualenv, a conda environment and any cache.
const MARKERS: [&str; 3] = ["pyvenv.cfg", "conda-meta", CACHE_TAG];

/// Whether the folder `name` is generated, given which names stand beside it.
pub(super) fn is_named(name: &[u8], is_beside: impl Fn(&str) -> bool) -> bool {
    NAMES.iter().any(|known| known.as_bytes() == name)
        || OUTPUTS.iter().any(|(output, manifest)| output.as_bytes() == name && is_beside(manifest))
}

/// Whether `folder` is generated, given which names are in it.
pub(super) fn is_marked(folder: &Path, has: impl Fn(&str) -> bool) -> bool {
    let is_signed = || {
        let mut start = [0; CACHE_SIGNATURE.len()];
        let tag = os::open_unfollowed(&folder.join(CACHE_TAG));
        tag.and_then(|mut tag| tag.read_exact(&mut start)).is_ok() && start == *CACHE_SIGNATURE
    };
    MARKERS.iter().any(|&marker| has(marker) && (marker != CACHE_TAG || is_signed()))
}

/// The class of `folder`, if it is generated.
pub fn class_of(folder: &Path) -> Option<Class> {
    let name = os::name_bytes(folder.file_name()?.into());
    let has = |name: &str| folder.join(name).exists();
    if name == b"node_modules" || has("pyvenv.cfg") || has("conda-meta") {
        return Some(Class::Dependencies);
    }
    let is_generated = is_named(&name, |name| folder.with_file_name(name).exists()) || is_marked(folder, has);
    is_generated.then_some(Class::Output)
}

/// Whether a file of this name decides what else is left out.
pub(super) fn is_rule_file(name: &[u8]) -> bool {
    name == b".gitignore" || MARKERS.iter().any(|marker| marker.as_bytes() == name)
}

/// Files that a file manager drops in any folder that the user looks at.
pub(super) fn is_litter(name: &[u8]) -> bool {
    matches!(name, b".DS_Store" | b"Thumbs.db")
}
