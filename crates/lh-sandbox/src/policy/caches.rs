//! Where package managers keep their downloads.
//!
//! Folders of executables and of configuration are left out, since what is written there runs later
//! with no sandbox.

use std::fs;
use std::path::{Path, PathBuf};

use super::environments;
use super::folders::Folders;
use crate::program;

#[derive(Debug, Clone)]
pub(super) struct Cache {
    pub(super) path: PathBuf,
    is_file: bool,
    /// A confined tool cannot make its own cache. Only those of installed tools are made for it.
    is_wanted: bool,
}

impl Cache {
    /// A cache that cannot be made stays unwritable, and the tool that needs it says so.
    pub(super) fn make_if_wanted(&self) {
        if !self.is_wanted || self.path.exists() {
            return;
        }
        let folder = if self.is_file { self.path.parent() } else { Some(self.path.as_path()) };
        if folder.is_some_and(|folder| fs::create_dir_all(folder).is_ok()) && self.is_file {
            let _ = fs::File::create_new(&self.path);
        }
    }
}

pub(super) fn of(at: Folders<'_>, root: &Path) -> Vec<Cache> {
    let (set, own) = (|name| at.set(name), |name| at.own(name));
    let under = |base: &Option<PathBuf>, name| base.as_ref().map(|base| base.join(name));
    let is_mac = cfg!(target_os = "macos");

    let cargo = set("CARGO_HOME").or_else(|| own(".cargo"));
    let gradle = set("GRADLE_USER_HOME").or_else(|| own(".gradle"));
    let pnpm = at.pnpm();
    let bun = set("BUN_INSTALL").or_else(|| own(".bun"));
    let go = program::var(at.env, "GOPATH")
        .and_then(|paths| std::env::split_paths(paths).find(|path| path.is_absolute()))
        .or_else(|| own("go"));
    let npm = set("npm_config_cache").or_else(|| set("NPM_CONFIG_CACHE")).or_else(|| own(".npm"));
    // Each of these is used only if it is there, so making it would move the tool's cache.
    let composer = set("COMPOSER_HOME").or_else(|| own(".composer")).filter(|home| home.is_dir());
    let ccache = own(".ccache").filter(|cache| cache.is_dir());

    let mut caches = Vec::new();
    let mut add = |is_wanted, paths: &[Option<PathBuf>], is_file| {
        let paths = paths.iter().flatten().map(|path| super::resolve(path));
        // A variable that names the home folder must not open all of it.
        let paths = paths.filter(|path| !at.home.is_some_and(|home| home.starts_with(path)));
        caches.extend(paths.map(|path| Cache { path, is_file, is_wanted }));
    };
    let mut folders = |tools: &[&str], paths: &[Option<PathBuf>]| add(tools.is_empty() || at.has(tools), paths, false);

    folders(&[], &[at.cache("")]);
    if is_mac {
        folders(&[], &[own("Library/Caches")]);
        folders(&["xcodebuild"], &[own("Library/Developer/Xcode/DerivedData")]);
        folders(&["pdm"], &[own("Library/Logs/pdm")]);
    }
    folders(&[], &MOVED_BY_VARIABLE.map(set));
    folders(&["cargo"], &["registry", "git"].map(|name| under(&cargo, name)));
    folders(&["npm"], &[npm]);
    folders(&["pnpm"], &[under(&pnpm, "store"), under(&pnpm, ".tools"), at.state("pnpm")]);
    folders(&["yarn"], &[own(".yarn/berry")]);
    folders(&["bun"], &[under(&bun, "install/cache")]);
    folders(&["go"], &[under(&go, "pkg")]);
    folders(&["mvn", "./mvnw"], &[own(".m2/repository"), own(".m2/wrapper")]);
    folders(&["gradle", "./gradlew"], &GRADLE.map(|name| under(&gradle, name)));
    folders(&["gradle", "./gradlew"], &[at.native_data("kotlin/daemon")]);
    folders(&["dotnet"], &[own(".nuget/packages"), at.data("NuGet")]);
    folders(&["bundle"], &[own(".bundle/cache")]);
    folders(&["composer"], &[under(&composer, "cache")]);
    folders(&["ccache"], &[ccache, at.runtime("ccache-tmp")]);
    folders(&["just"], &[at.runtime("just")]);
    folders(&["fnm"], &[at.runtime("fnm_multishells"), at.state("fnm_multishells")]);
    folders(&["mise"], &[at.state("mise/tracked-configs")]);
    folders(&["pdm"], &[at.state("pdm/log")]);
    // Corepack fetches the package manager that a project names.
    if at.has(&["corepack"]) {
        add(at.workdir.join("pnpm-lock.yaml").exists(), &[under(&pnpm, "store")], false);
        add(at.workdir.join("yarn.lock").exists(), &[own(".yarn/berry")], false);
    }
    add(at.has(&["cargo"]), &CARGO_LOCKS.map(|name| under(&cargo, name)), true);
    let environments = [environments::of_pipenv(at, root), environments::of_pdm(at, root)].concat();
    add(false, &Vec::from_iter(environments.into_iter().map(Some)), false);
    caches
}

const CARGO_LOCKS: [&str; 2] = [".package-cache", ".package-cache-mutate"];
const GRADLE: [&str; 7] = [".tmp", "caches", "daemon", "native", "notifications", "workers", "wrapper"];

/// Each names a cache, or a shared build folder, that is otherwise in one of the places above.
const MOVED_BY_VARIABLE: [&str; 25] = [
    "BUN_INSTALL_CACHE_DIR",
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_TARGET_DIR",
    "CCACHE_DIR",
    "COMPOSER_CACHE_DIR",
    "COREPACK_HOME",
    "CYPRESS_CACHE_FOLDER",
    "DENO_DIR",
    "GOCACHE",
    "GOMODCACHE",
    "HATCH_CACHE_DIR",
    "MISE_CACHE_DIR",
    "NUGET_HTTP_CACHE_PATH",
    "NUGET_PACKAGES",
    "PDM_CACHE_DIR",
    "PIPENV_CACHE_DIR",
    "PIP_CACHE_DIR",
    "PLAYWRIGHT_BROWSERS_PATH",
    "POETRY_CACHE_DIR",
    "PRE_COMMIT_HOME",
    "PYTHONPYCACHEPREFIX",
    "SCCACHE_DIR",
    "UV_CACHE_DIR",
    "YARN_CACHE_FOLDER",
];
