//! One folder of a project, and what its manifests say.

use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::Cancel;
use lh_sandbox::Sandbox;
use serde_json::Value;

use crate::content;

const LARGEST_MANIFEST: u64 = 1 << 20;

#[derive(Debug, Clone)]
pub(super) struct Folder<'a> {
    pub(super) sandbox: &'a Sandbox,
    /// From the working folder, with `/` between the parts. It is empty for the working folder itself.
    pub(super) path: String,
}

impl<'a> Folder<'a> {
    pub(super) fn top(sandbox: &'a Sandbox) -> Self {
        Self { sandbox, path: String::new() }
    }

    /// The folder that `cd path` leads to.
    pub(super) fn join(&self, path: &str) -> Self {
        let mut parts = Vec::new();
        for part in self.path.split('/').chain(path.split(['/', '\\'])) {
            match part {
                "" | "." => {}
                ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
                _ => parts.push(part),
            }
        }
        Self { sandbox: self.sandbox, path: parts.join("/") }
    }

    /// Itself, and then each folder around it up to the working folder.
    pub(super) fn and_outer(&self) -> impl Iterator<Item = Self> + use<'a> {
        std::iter::successors(Some(self.clone()), |folder| {
            let outer = Utf8Path::new(&folder.path).parent()?;
            Some(Self { sandbox: folder.sandbox, path: outer.to_string() })
        })
    }

    pub(super) fn outer(&self) -> impl Iterator<Item = Self> + use<'a> {
        self.and_outer().skip(1)
    }

    /// `path`, which starts at the working folder, as seen from here, if it lies inside.
    pub(super) fn inner<'p>(&self, path: &'p str) -> Option<&'p str> {
        if self.path.is_empty() { Some(path) } else { path.strip_prefix(&self.path)?.strip_prefix('/') }
    }

    pub(super) fn real(&self, name: &str) -> Utf8PathBuf {
        self.sandbox.workdir().join(&self.path).join(name)
    }

    /// Whether it has any of these files, whose names are parted by spaces.
    pub(super) fn has(&self, names: &str) -> bool {
        names.split(' ').any(|name| self.real(name).is_file())
    }

    pub(super) fn read(&self, name: &str) -> Option<String> {
        let mut bytes = Vec::new();
        let file = content::text(self.real(name).as_std_path(), &Cancel::default()).ok()?;
        file.take(LARGEST_MANIFEST).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub(super) fn json(&self, name: &str) -> Value {
        self.read(name).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    /// Whether any of these files holds `text`.
    pub(super) fn mentions(&self, names: &str, text: &str) -> bool {
        names.split(' ').filter_map(|name| self.read(name)).any(|content| content.contains(text))
    }

    /// The lines of one section of a TOML file.
    pub(super) fn section(&self, name: &str, header: &str) -> Option<String> {
        let text = self.read(name)?;
        let mut lines = text.lines().map(str::trim).skip_while(|line| !line.starts_with(header));
        lines.next()?;
        let lines = lines.take_while(|line| !line.starts_with('[')).filter(|line| !line.starts_with('#'));
        Some(lines.map(|line| format!("\n{line}")).collect())
    }

    pub(super) fn has_tool(&self, name: &str) -> bool {
        self.sandbox.find_program(name).is_some()
    }

    /// `command`, made to run here when it starts in the working folder.
    pub(super) fn run(&self, command: &str) -> String {
        match &self.path {
            path if path.is_empty() => command.to_owned(),
            path if path.starts_with('-') => format!("cd {} && {command}", quoted(&format!("./{path}"))),
            path => format!("cd {} && {command}", quoted(&path.replace('/', std::path::MAIN_SEPARATOR_STR))),
        }
    }
}

/// `text` as one word for the shell that runs checks.
pub(super) fn quoted(text: &str) -> String {
    if text.chars().all(|c| c.is_alphanumeric() || "_-./=@+".contains(c)) {
        text.to_owned()
    } else if cfg!(windows) {
        format!("\"{text}\"")
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
