//! Private folders for the tools that must write beside executables or settings of the user's.
//!
//! A confined launch points each such tool, by the tool's own variable, at a folder that only
//! sandboxes use. A tool whose real folder the launch may write keeps that one.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::environments;
use super::folders::Folders;

#[derive(Debug, Clone)]
pub(super) struct StandIn {
    /// The folder that the tool would write.
    pub(super) real: PathBuf,
    folder: PathBuf,
    variables: Vec<(&'static str, PathBuf)>,
    /// What the tool must still find of the user's.
    links: Links,
    /// A file that the tool would fail to make.
    blank: Option<PathBuf>,
}

#[derive(Debug, Clone)]
enum Links {
    These(Vec<(&'static str, PathBuf)>),
    /// Every entry of the real folder, but for hidden ones such as its lock.
    All,
}

pub(super) fn of(folders: Folders<'_>, root: &Path) -> Vec<StandIn> {
    let Some(base) = folders.cache("lh-harness/tools").map(|base| super::resolve(&base)) else { return Vec::new() };
    let new = |tools: &[&str], variable, default: Option<PathBuf>| {
        let real = super::resolve(&folders.set(variable).or(default).filter(|_| folders.has(tools))?);
        let folder = base.join(tools[0]);
        let variables = vec![(variable, folder.clone())];
        Some(StandIn { real, folder, variables, links: Links::These(Vec::new()), blank: None })
    };

    let uv = new(&["uv", "uvx"], "UV_TOOL_DIR", folders.data("uv/tools")).map(|uv| StandIn { links: Links::All, ..uv });
    let pipx = new(&["pipx"], "PIPX_HOME", folders.native_data("pipx")).map(|mut pipx| {
        // Even `pipx run` makes these.
        let more = [("PIPX_BIN_DIR", "bin"), ("PIPX_MAN_DIR", "man"), ("PIPX_COMPLETION_DIR", "completions")];
        pipx.variables.extend(more.map(|(variable, name)| (variable, pipx.folder.join(name))));
        pipx
    });
    let pipenv = new(&["pipenv"], "WORKON_HOME", environments::pipenv_store(folders))
        .filter(|_| environments::of_pipenv(folders, root).is_empty());
    let hatch = new(&["hatch"], "HATCH_DATA_DIR", folders.native_data("hatch")).map(|mut hatch| {
        let config = folders.set("HATCH_CONFIG").or_else(|| folders.native_config("hatch/config.toml"));
        hatch.blank = config.is_none_or(|file| !file.exists()).then(|| hatch.folder.join("config.toml"));
        hatch.variables.extend(hatch.blank.clone().map(|file| ("HATCH_CONFIG", file)));
        hatch
    });
    let dotnet = new(&["dotnet"], "DOTNET_CLI_HOME", folders.own("")).map(|mut dotnet| {
        // NuGet's folders move with that variable.
        let packages = folders.set("NUGET_PACKAGES").unwrap_or_else(|| dotnet.real.join(".nuget/packages"));
        dotnet.variables.push(("NUGET_PACKAGES", packages));
        let shared = [".nuget/NuGet", ".nuget/plugins", ".dotnet/toolResolverCache"];
        dotnet.links = Links::These(shared.map(|name| (name, dotnet.real.join(name))).into());
        StandIn { real: dotnet.real.join(".dotnet"), ..dotnet }
    });
    [uv, pipx, pipenv, hatch, dotnet, pnpm(folders, root)].into_iter().flatten().collect()
}

/// It tries whether it can link files into its home, beside its executables. If not, it starts a store at
/// the top of the workspace, and refuses what was installed from the usual one. So that is named to it.
fn pnpm(folders: Folders<'_>, root: &Path) -> Option<StandIn> {
    const VARIABLES: [&str; 2] = ["npm_config_store_dir", "pnpm_config_store_dir"];
    let home = folders.pnpm().filter(|_| folders.has(&["pnpm", "corepack"]))?;
    let store = home.join("store");
    let below = |folder: PathBuf| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file()));
        inner.map(|entry| entry.path()).filter(|folder| !folder.ends_with("node_modules"))
    };
    let further = below(root.into()).take(100).flat_map(|folder| below(folder).take(100));
    let mut projects = below(root.into()).chain(further).chain([folders.workdir.into(), root.into()]);
    // npm warns of a variable that it does not know.
    let may_become_one = || folders.has(&["pnpm"]) && !root.join("package-lock.json").exists();
    let project = projects.find(|folder| folder.join("pnpm-lock.yaml").exists());
    let project = project.or_else(|| may_become_one().then(|| root.into()))?;

    let installed = fs::read_to_string(project.join("node_modules/.modules.yaml")).ok();
    let has_another = VARIABLES.iter().any(|variable| folders.set(variable).is_some())
        || installed.zip(store.to_str()).is_some_and(|(installed, store)| !installed.contains(store));
    (!has_another).then(|| StandIn {
        real: super::resolve(&home),
        folder: super::resolve(&store),
        variables: VARIABLES.map(|variable| (variable, store.clone())).into(),
        links: Links::These(Vec::new()),
        blank: None,
    })
}

impl StandIn {
    /// Makes the folder, and gives the variables that lead there. If it cannot be made there are none,
    /// and the tool says which write was denied.
    pub(super) fn prepare(&self) -> Vec<(OsString, OsString)> {
        if !make_folder(&self.folder) {
            return Vec::new();
        }
        if let Some(file) = &self.blank {
            let _ = fs::File::create_new(file);
        }
        match &self.links {
            Links::These(links) => links.iter().for_each(|(name, real)| link(&self.folder.join(name), real)),
            Links::All => {
                let entries = [&self.real, &self.folder].into_iter().flat_map(fs::read_dir).flatten().flatten();
                for name in entries.map(|entry| entry.file_name()).filter(|it| !it.as_encoded_bytes().starts_with(b"."))
                {
                    link(&self.folder.join(&name), &self.real.join(&name));
                }
            }
        }
        self.variables.iter().map(|(name, path)| (name.into(), path.into())).collect()
    }
}

/// Agents can write here, and the harness must not follow a link of theirs.
fn make_folder(folder: &Path) -> bool {
    super::is_direct(folder) || (super::resolve(folder) == folder && fs::create_dir_all(folder).is_ok())
}

/// Keeps a link to `real` for as long as that exists.
fn link(at: &Path, real: &Path) {
    if !at.parent().is_some_and(make_folder) {
        return;
    }
    if real.exists() {
        #[cfg(unix)]
        let _ = std::os::unix::fs::symlink(real, at);
    } else if at.read_link().is_ok_and(|target| target == real) {
        let _ = fs::remove_file(at);
    }
}
