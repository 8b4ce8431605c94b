//! Installing a plugin from npm, into a folder of its own.

use std::fs;
use std::io::Read;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use lh_adapters::Backend;
use lh_core::Cancel;
use lh_sandbox::Launch;
use serde_json::Value;

use super::catalog::Package;
use super::installer::Order;
use super::shelf::{Program, Record, Shelf, unwritable};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Host;
use crate::{text, workshop};

const LARGEST_MANIFEST: u64 = 4 << 20;
/// With --install-links a local folder is copied, so that the plugin does not change with it.
const NPM_INSTALL: &[&str] =
    &["install", "--global=false", "--save-prod", "--install-links", "--no-audit", "--no-fund", "--no-update-notifier"];

/// If any step fails, an earlier version stays as it was, and nothing new is left.
pub(super) async fn install(
    host: &Host,
    order: &Order,
    package: &Package,
    agents: Vec<Backend>,
    cancel: &Cancel,
    tell: impl Fn(String),
) -> Result<()> {
    let (plugin, from) = (order.plugin, order.from.as_deref());
    let spec = from.map_or(Ok(package.spec.into()), |from| spec_of(host, from))?;
    let shelf = Shelf::of(host)?;
    let mut stage = shelf.stage(plugin)?;
    let (sandbox, draft) = (workshop::open(host, &stage.dir)?, stage.draft());
    let find = |name| {
        let found = sandbox.find_program(name).and_then(|path| Utf8PathBuf::try_from(path).ok());
        found.ok_or_else(|| Error::refused(format!("`{name}` is not on PATH")).with_hint("install Node.js 20 or later"))
    };
    let (npm, node) = (find("npm")?, find("node")?);

    tell(format!("installing {spec} with npm"));
    let prepared = fs::create_dir(&draft).and_then(|()| fs::write(draft.join("package.json"), r#"{"private": true}"#));
    prepared.map_err(|cause| unwritable(&draft, &cause))?;
    let launch = Launch::new(npm).args(NPM_INSTALL).arg("--prefix").arg(&draft);
    let launch = launch.arg("--cache").arg(stage.dir.join("cache")).arg("--").arg(&spec);
    // npm leaves hundreds of compiled files in the temp folder.
    let launch = ["TMPDIR", "TEMP", "TMP"].iter().fold(launch, |launch, name| launch.env(name, &stage.dir));
    let hint = "check your network and npm's registry, or name a copy of the package with --from";
    workshop::run(&sandbox, "npm", launch, cancel).await.map_err(|error| hinted(error, hint))?;

    let (version, program) = inspect(&draft, package).ok_or_else(|| {
        Error::failed(format!("{spec} has no program `{}`", package.bin))
            .with_hint("check the `bin` of its package.json")
    })?;
    let record = Record { version, agents, node: is_for_node(&draft.join(&program)).then_some(node), program };
    stage.swap(&record)?;
    // macOS ties a permission to the program's path, so this cannot be done in the draft.
    for args in package.activation() {
        let program = record.command(&shelf.folder(plugin), args);
        if let Some(attach) = order.activate {
            tell(format!("activating it with `{} {}`", package.bin, args.join(" ")));
            let hint = "install it from a desktop session, or pass --no-activate";
            run_for_user(host, &stage.dir, program, attach, cancel).await.map_err(|error| hinted(error, hint))?;
        } else {
            let words = [&program.command].into_iter().chain(&program.args).map(String::as_str);
            tell(format!("before its first use, run: {}", shlex::try_join(words).map_err(Error::failed)?));
        }
    }
    stage.commit();
    Ok(())
}

fn hinted(error: Error, hint: &str) -> Error {
    if error.kind() == ErrorKind::Cancelled || error.hint().is_some() { error } else { error.with_hint(hint) }
}

/// npm runs elsewhere, and would take `dir/name` for a repository on GitHub.
fn spec_of(host: &Host, from: &str) -> Result<String> {
    let path = host.path(from);
    let is_a_path = from.starts_with(['.', '~']) || Utf8Path::new(from).is_absolute();
    match path.exists() {
        true => Ok(path.into_string()),
        false if is_a_path => Err(Error::refused(format!("--from: {path} does not exist"))
            .with_hint("name a package's folder, its tarball, or an npm spec such as name@1.2.3")),
        false => Ok(from.into()),
    }
}

/// The version and the program of the one package that was installed in `prefix`.
fn inspect(prefix: &Utf8Path, package: &Package) -> Option<(Option<String>, Utf8PathBuf)> {
    let manifest = |dir: &Utf8Path| {
        serde_json::from_str::<Value>(&text::read(&dir.join("package.json"), LARGEST_MANIFEST).ok()?).ok()
    };
    let home = Utf8Path::new("node_modules").join(manifest(prefix)?["dependencies"].as_object()?.keys().next()?);
    let manifest = manifest(&prefix.join(&home))?;
    let bin = match &manifest["bin"] {
        Value::Object(bins) if bins.len() == 1 => bins.values().next()?,
        Value::Object(bins) => bins.get(package.bin)?,
        only => only,
    };
    let program: Utf8PathBuf = home.join(bin.as_str()?).components().collect();
    prefix.join(&program).is_file().then(|| (manifest["version"].as_str().map(From::from), program))
}

/// Such a file is given to Node.js directly: Windows knows no `#!`, and agents cannot start npm's `.cmd` files.
fn is_for_node(program: &Utf8Path) -> bool {
    let mut start = Vec::new();
    drop(fs::File::open(program).and_then(|file| file.take(200).read_to_end(&mut start)));
    let names_node = |line: &str| line.starts_with("#!") && line.contains("node");
    matches!(program.extension(), Some("js" | "mjs" | "cjs"))
        || String::from_utf8_lossy(&start).lines().take(1).any(names_node)
}

/// It gets the terminal, since it may ask something, and a window that it opens may outlive it.
async fn run_for_user(
    host: &Host,
    dir: &Utf8Path,
    program: Program,
    attach: fn(&mut Command),
    cancel: &Cancel,
) -> Result<()> {
    let mut command = Command::new(&program.command);
    attach(command.args(&program.args).env_clear().envs(&host.env).current_dir(dir));
    let failed = |how: &dyn std::fmt::Display| Error::failed(format!("the activation failed ({how})"));
    let mut child = command.spawn().map_err(|cause| failed(&cause))?;
    loop {
        if let Some(status) = child.try_wait().map_err(|cause| failed(&cause))? {
            return if status.success() { Ok(()) } else { Err(failed(&status)) };
        }
        if tokio::time::timeout(std::time::Duration::from_millis(20), cancel.requested()).await.is_ok() {
            drop(child.kill().and_then(|()| child.wait()));
            return Err(workshop::interrupted());
        }
    }
}
