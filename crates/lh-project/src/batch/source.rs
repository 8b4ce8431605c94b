//! A task's workspace, given as a repository and a revision for a worker to clone.

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::RunId;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::host::Host;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Source {
    pub(crate) url: String,
    /// Without one, the default branch.
    pub(crate) revision: Option<String>,
}

impl Source {
    /// Takes `git` and `revision` out of a task's keys. A repository's path starts at `dir`.
    pub(super) fn take(keys: &mut Map<String, Value>, host: &Host, dir: &Utf8Path) -> Result<Option<Self>> {
        let mut text = |name: &str| match keys.shift_remove(name) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) if text.trim_start().starts_with('-') => {
                Err(Error::refused(format!("`{name}` cannot begin with a dash")))
            }
            Some(Value::String(text)) => Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
            Some(_) => Err(Error::refused(format!("`{name}` takes a text in quotes"))),
        };
        let (url, revision) = match (text("git")?, text("revision")?) {
            (Some(url), revision) => (url, revision),
            (None, None) => return Ok(None),
            (None, Some(_)) => return Err(Error::refused("`revision` needs `git`, the repository that has it")),
        };
        if keys.get("workspace").is_some_and(|workspace| !workspace.is_null()) {
            return Err(Error::refused("`git` and `workspace` are both given").with_hint("remove one"));
        }
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let user = rest.split('/').next().and_then(|authority| Some(authority.rsplit_once('@')?.0));
        if user.is_some_and(|user| user.contains(':') || scheme.starts_with("http")) {
            return Err(Error::refused("the `git` URL holds a login, which would be saved with the run")
                .with_hint("give git a credential helper or an SSH key on the workers"));
        }
        // To git, a colon before any slash marks a host.
        let is_path = !url.split('/').next().is_some_and(|first| first.contains(':'));
        let url = if is_path { host.path_from(dir, url).into_string() } else { url };
        Ok(Some(Self { url, revision }))
    }

    /// Where it is cloned: beside the runs root, which agents cannot read. An edited source gets a new folder.
    pub(super) fn folder(&self, runs_root: &Utf8Path, id: &RunId) -> Utf8PathBuf {
        // FNV-1a, since the standard hasher may change between versions.
        let bytes = self.url.bytes().chain([0]).chain(self.revision.iter().flat_map(|revision| revision.bytes()));
        let hash = bytes.fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        format!("{runs_root}.workspaces/{id}-{hash:08x}").into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn url(keys: Value) -> Result<String, String> {
        let host = Host::new([("LH_HARNESS_STATE_ROOT".into(), "/state".into())], "/", None).unwrap();
        let source = Source::take(&mut keys.as_object().unwrap().clone(), &host, "/tasks".into());
        source.map(|source| source.unwrap().url).map_err(|error| error.to_string())
    }

    #[test]
    fn a_url_stays_as_it_is_and_a_path_starts_at_the_file() {
        for given in ["https://example.com/a@b.git", "git@example.com:a/b.git", "ssh://git@example.com/b", "/srv/b"] {
            assert_eq!(url(json!({"git": given})).unwrap(), given);
        }
        assert_eq!(url(json!({"git": " repos/b ", "revision": ""})).unwrap(), "/tasks/repos/b");
    }

    #[test]
    fn a_source_that_is_unclear_or_holds_a_secret_is_refused() {
        for (keys, reason) in [
            (json!({"git": "https://token@example.com/b"}), "holds a login"),
            (json!({"git": "b", "revision": "--all"}), "dash"),
            (json!({"git": "b", "revision": 1234567}), "in quotes"),
            (json!({"git": "b", "workspace": "c"}), "both"),
            (json!({"revision": "main"}), "needs `git`"),
        ] {
            assert!(url(keys).unwrap_err().contains(reason), "{reason}");
        }
    }
}
