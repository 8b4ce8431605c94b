//! Which values of a key could harm the user, if someone else wrote the file that gives them.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::keys::Key;
use super::links::Route;
use super::raw::Raw;
use super::value::Base;
use crate::text;
use crate::trust::Demand;

const MCP_CONFIG_LIMIT: u64 = 64 << 20;

/// The values of a key that need consent.
#[derive(Debug, Clone, Copy)]
pub(super) enum Risky {
    /// Any that is given.
    Any,
    /// All but these.
    Except(&'static [&'static str]),
    /// A switch that is on.
    On,
    /// A switch that is off.
    Off,
    /// Any folder. The consent lapses when a link makes it another.
    Folders,
    /// A folder that is not inside the project.
    Outside,
    /// Any file. The consent is for what it holds.
    Content,
}

impl Key {
    /// What giving this key `raw` asks of the user, now that its value went from `before` to `value`.
    pub(super) fn demand(&self, raw: &Raw, before: &Json, value: Json, base: Base<'_>) -> Option<Demand> {
        let (risky, effect) = self.risk?;
        let is_default = value == self.default_value();
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let paths = || items.iter().filter_map(Json::as_str).map(Utf8Path::new);
        let is_harmless = match risky {
            Risky::Any | Risky::Folders | Risky::Content => is_default,
            Risky::Except(harmless) => harmless.iter().any(|harmless| value == *harmless),
            Risky::On => value == false,
            Risky::Off => value == true,
            Risky::Outside => paths().all(|path| is_inside(path, base.dir)),
        };
        // A default can still undo what the user's own file has tightened.
        if is_harmless || (is_default && value == *before) {
            return None;
        }
        let behind = match risky {
            Risky::Folders | Risky::Outside => json!(Vec::from_iter(paths().map(real))),
            Risky::Content => json!(Vec::from_iter(paths().filter(|path| path.is_file()).map(content))),
            _ => Json::Null,
        };
        let digest = hex::encode(Sha256::digest(json!([self.name, raw.to_json(), behind]).to_string()));
        let shown = base.host.secrets().mask(&value.to_string()).into_owned();
        Some(Demand { key: self.name.clone(), value: shown, effect, digest, is_default })
    }
}

fn real(path: &Utf8Path) -> Option<Utf8PathBuf> {
    Route::of(path).map(|route| route.end)
}

fn content(file: &Utf8Path) -> Option<String> {
    text::read(file, MCP_CONFIG_LIMIT).ok()
}

fn is_inside(path: &Utf8Path, project: &Utf8Path) -> bool {
    let below = real(path).zip(real(project)).and_then(|(path, top)| Some(path.strip_prefix(top).ok()?.to_owned()));
    below.is_some_and(|below| !below.iter().any(|part| part.eq_ignore_ascii_case(".git")))
}
