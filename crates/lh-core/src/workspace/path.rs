//! File names as bytes, since they need not be UTF-8.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use crate::shell::is_in;

/// A relative path with `/` between its parts. It is stored as text if it is UTF-8, else as bytes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(from = "Stored")]
pub struct WorkPath(Vec<u8>);

#[derive(Deserialize)]
#[serde(untagged)]
enum Stored {
    Text(String),
    Bytes(Vec<u8>),
}

impl WorkPath {
    /// The names of package managers' lock files, parted by spaces.
    pub const LOCK_FILES: &str = "bun.lock bun.lockb Cargo.lock composer.lock deno.lock flake.lock Gemfile.lock go.sum \
        go.work.sum gradle.lockfile mix.lock npm-shrinkwrap.json package-lock.json Package.resolved \
        packages.lock.json pdm.lock Pipfile.lock pixi.lock pnpm-lock.yaml Podfile.lock poetry.lock pubspec.lock \
        pylock.toml .terraform.lock.hcl uv.lock yarn.lock";

    /// The exact name.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The name as text, for matching and display only.
    pub fn to_string_lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    /// Whether it is a file of variables, such as `.env.local` or `prod.env`, and no template for one.
    pub fn is_env_file(&self) -> bool {
        const TEMPLATES: [&str; 5] = ["dist", "example", "sample", "template", "tpl"];
        // Whole trees are asked about, and nearly every name ends here.
        if !self.as_bytes().windows(3).any(|it| it.eq_ignore_ascii_case(b"env") || it.eq_ignore_ascii_case(b"var")) {
            return false;
        }
        let path = self.to_string_lossy().to_lowercase();
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_named = [".env.", ".env-", ".env_", ".envrc", ".dev.vars"].iter().any(|start| name.starts_with(start));
        (is_named || name.ends_with(".env") || name == ".flaskenv")
            && !name.split(['.', '-', '_']).any(|part| TEMPLATES.contains(&part))
    }

    /// Whether the name is that of a program's source.
    pub fn looks_like_source(&self) -> bool {
        const TYPES: &str = "bash bats c cc cjs clj cpp cs cts cxx dart erl ex exs fs go h hpp hs java jl js jsx kt lua m \
            mjs ml mts php pl ps1 py r rb rs scala sh svelte swift ts tsx vue zig zsh";
        let path = self.to_string_lossy().to_lowercase();
        path.rsplit_once('.').is_some_and(|(_, kind)| is_in(TYPES, kind)) && !self.looks_secret()
    }

    /// Whether a package manager rewrites this file when it finds it stale, as `uv run` and `cargo test` do.
    pub(crate) fn is_lock_file(&self) -> bool {
        self.to_string_lossy().rsplit('/').next().is_some_and(|name| is_in(Self::LOCK_FILES, name))
    }

    /// Whether a tool writes this file. It goes by name alone, so that no comment can hide code from an auditor.
    pub(crate) fn is_generated(&self) -> bool {
        const ENDINGS: &str =
            ".min.js .min.css .js.map .css.map .pb.go .pb.cc .pb.h _pb2.py _pb2.pyi _pb2_grpc.py .g.dart";
        self.is_lock_file() || ENDINGS.split(' ').any(|ending| self.to_string_lossy().ends_with(ending))
    }

    /// Whether the name is one under which credentials are usually kept, such as `.env`.
    pub fn looks_secret(&self) -> bool {
        const NAMES: [&str; 7] =
            [".git-credentials", ".htpasswd", ".netrc", ".npmrc", ".pgpass", ".pypirc", "credentials"];
        const STEMS: [&str; 6] = ["id_dsa", "id_ecdsa", "id_ed25519", "id_rsa", "service-account", ".secret"];
        const ENDINGS: [&str; 8] = [".jks", ".key", ".keystore", ".p12", ".pem", ".pfx", ".tfstate", ".tfvars"];
        const DATA_STEMS: [&str; 3] = ["credentials", "secret", "secrets"];
        const DATA_TYPES: [&str; 6] = ["ini", "json", "toml", "txt", "yaml", "yml"];

        let path = self.to_string_lossy().to_lowercase();
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_template = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
        let is_secret_data = name
            .trim_start_matches('.')
            .rsplit_once('.')
            .is_some_and(|(stem, kind)| DATA_STEMS.contains(&stem) && DATA_TYPES.contains(&kind));
        !is_template
            && (NAMES.contains(&name)
                || self.is_env_file()
                || is_secret_data
                || STEMS.iter().any(|stem| name.starts_with(stem))
                || ENDINGS.iter().any(|ending| name.ends_with(ending))
                || path.split('/').any(|part| [".aws", ".gnupg", ".ssh"].contains(&part)))
    }
}

impl From<Stored> for WorkPath {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Text(text) => Self(text.into_bytes()),
            Stored::Bytes(bytes) => Self(bytes),
        }
    }
}

impl From<Vec<u8>> for WorkPath {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

impl From<&str> for WorkPath {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl Serialize for WorkPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match std::str::from_utf8(&self.0) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => self.0.serialize(serializer),
        }
    }
}

impl fmt::Display for WorkPath {
    /// Writes the name on one line, with control characters and stray bytes escaped.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            for c in chunk.valid().chars() {
                if c.is_control() { write!(f, "{}", c.escape_default())? } else { write!(f, "{c}")? }
            }
            write!(f, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}

impl fmt::Debug for WorkPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_survives_the_journal_and_shows_on_one_line() {
        for (bytes, shown) in [(&b"a/\xffb\n"[..], "a/\\xffb\\n"), ("项目/a".as_bytes(), "项目/a")] {
            let path = WorkPath::from(bytes.to_vec());
            assert_eq!(serde_json::from_str::<WorkPath>(&serde_json::to_string(&path).unwrap()).unwrap(), path);
            assert_eq!(path.to_string(), shown);
        }
    }

    #[test]
    fn secret_files_are_told_from_code_and_templates() {
        for name in [".env", "app/.env.local", "prod.env", "k/server.PEM", ".ssh/config", "config/secrets.yml"] {
            assert!(WorkPath::from(name).looks_secret(), "{name}");
        }
        for name in [".env.example", "src/secrets.rs", "environment.py", "keyboard.c"] {
            assert!(!WorkPath::from(name).looks_secret(), "{name}");
        }
    }
}
