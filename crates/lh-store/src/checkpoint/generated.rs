//! Folders that tools fill, which are left out even if no rule ignores them.

use std::io::Read;
use std::path::Path;

use lh_core::workspace::{Class, WorkPath};

use crate::os;

/// Names that only tools use.
const NAMES: [&str; 17] = [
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
    "site-packages",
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
/// What tells a tool how to fill `build` or `dist`.
const BUILD_FILES: &[&str] = &[
    "CMakeLists.txt",
    "Cargo.toml",
    "GNUmakefile",
    "Makefile",
    "build.sh",
    "build.xml",
    "deno.json",
    "go.mod",
    "justfile",
    "makefile",
    "meson.build",
    "package.json",
    "pubspec.yaml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "tsconfig.json",
];
/// Folders that are generated if they are also ignored, each with the files of which one must stand beside it.
const IF_IGNORED: [(&str, Class, &[&str]); 21] = [
    (".angular", Class::Output, &[]),
    (".cache", Class::Output, &["package.json", "pyproject.toml", "CMakeLists.txt"]),
    (".nyc_output", Class::Output, &[]),
    (".output", Class::Output, &["package.json"]),
    (".pnpm-store", Class::Output, &[]),
    (".stack-work", Class::Output, &[]),
    (".vite", Class::Output, &[]),
    (".zig-cache", Class::Output, &[]),
    ("DerivedData", Class::Output, &[]),
    ("Pods", Class::Dependencies, &["Podfile"]),
    ("bower_components", Class::Dependencies, &[]),
    ("build", Class::Output, BUILD_FILES),
    ("coverage", Class::Output, &["package.json", "Gemfile", "pubspec.yaml"]),
    ("deps", Class::Dependencies, &["mix.exs"]),
    ("dist", Class::Output, BUILD_FILES),
    ("htmlcov", Class::Output, &[]),
    ("out", Class::Output, &["tsconfig.json", "next.config.js", "foundry.toml"]),
    ("playwright-report", Class::Output, &[]),
    ("target", Class::Output, &["Makefile", "build.sbt", "dbt_project.yml", "deps.edn", "project.clj"]),
    ("test-results", Class::Output, &["package.json"]),
    ("vendor", Class::Dependencies, &["composer.json", "Gemfile", "go.mod"]),
];
/// How the names of other ignored output end.
const OUTPUT_ENDINGS: [&str; 11] = [
    ".class",
    ".coverage",
    ".egg-info",
    ".eslintcache",
    ".gcda",
    ".gcno",
    ".o",
    ".pyc",
    ".pyo",
    ".rlib",
    ".tsbuildinfo",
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
    if matches!(&name[..], b"node_modules" | b"site-packages") || has("pyvenv.cfg") || has("conda-meta") {
        return Some(Class::Dependencies);
    }
    let is_generated = is_named(&name, |name| folder.with_file_name(name).exists()) || is_marked(folder, has);
    is_generated.then_some(Class::Output)
}

/// The class of an ignored file or folder, if it is generated.
pub(crate) fn class_of_ignored(path: &Path, is_folder: bool) -> Option<Class> {
    let name = path.file_name()?.to_string_lossy();
    let by_ending = || OUTPUT_ENDINGS.iter().any(|ending| name.ends_with(ending)) || is_litter(name.as_bytes());
    if !is_folder {
        return by_ending().then_some(Class::Output);
    }
    let is_beside = |files: &[&str]| files.is_empty() || files.iter().any(|file| path.with_file_name(file).exists());
    let listed = || IF_IGNORED.iter().find(|(known, _, files)| *known == name && is_beside(files)).map(|it| it.1);
    let is_dotnets = || {
        let siblings = path.parent().and_then(|parent| parent.read_dir().ok()).into_iter().flatten().flatten();
        siblings.map(|it| it.path()).any(|it| it.extension().is_some_and(|kind| kind == "csproj" || kind == "fsproj"))
    };
    let is_output = || match &*name {
        "bin" | "obj" => is_dotnets(),
        name => name.starts_with("cmake-build-") || name.ends_with(".egg-info"),
    };
    class_of(path).or_else(listed).or_else(|| is_output().then_some(Class::Output))
}

/// Whether a file or folder of output is a secret-looking file, or has one at most `levels` down.
/// Folders that only tools use are not searched.
pub(super) fn has_secret(path: &Path, is_folder: bool, levels: u8) -> bool {
    let name = os::name_bytes(path.file_name().unwrap_or_default().into());
    if !is_folder {
        let name = WorkPath::from(name);
        return name.looks_secret() && !name.looks_like_source();
    }
    let inner = |it: std::fs::DirEntry| has_secret(&it.path(), it.file_type().is_ok_and(|it| it.is_dir()), levels - 1);
    levels > 0 && !is_named(&name, |_| false) && path.read_dir().into_iter().flatten().flatten().any(inner)
}

/// Whether tools write `name` in this folder of dependencies as they run.
pub(super) fn is_cache_among_dependencies(folder: &[u8], name: &[u8]) -> bool {
    const CACHES: &str = ".astro .mf .nitro .tmp .temp .vite .vite-temp .vitest .vue-global-types .yarn-metadata";
    let is_known = || CACHES.split(' ').any(|it| it.as_bytes() == name) || name.ends_with(b"cache");
    let is_tools = folder.ends_with(b"node_modules") && name.starts_with(b".") && is_known();
    is_tools || is_litter(name) || matches!(name, b"__pycache__" | b".cache" | b".lock") || name.ends_with(b".pyc")
}

/// Whether a file of this name decides what else is left out.
pub(super) fn is_rule_file(name: &[u8]) -> bool {
    name == b".gitignore" || MARKERS.iter().any(|marker| marker.as_bytes() == name)
}

/// Files that a file manager drops in any folder that the user looks at.
pub(super) fn is_litter(name: &[u8]) -> bool {
    matches!(name, b".DS_Store" | b"Thumbs.db")
}
