//! What a check looks at, as the user's config and the manager write it.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::workspace::Globs;

/// A read-only test of the real environment.
///
/// It is written as a shell command, or as a table whose `kind` names a [`Probe`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Check {
    /// What to look at.
    pub probe: Probe,
    /// A program to start first, and to end afterwards.
    pub service: Option<Service>,
    /// Cuts its commands off from the network.
    pub offline: bool,
    /// A fixed time limit in seconds, in place of one that scales with its baseline.
    pub timeout: Option<u64>,
    /// The files that its result depends on. Once it is green, it runs again only when one of them
    /// changes, and before completion. With none, it runs after every step.
    pub covers: Globs,
}

/// The table form of a [`Check`].
#[derive(Serialize, Deserialize)]
#[serde(remote = "Check")]
struct Table {
    #[serde(flatten)]
    probe: Probe,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    service: Option<Service>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    offline: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    timeout: Option<u64>,
    #[serde(default, skip_serializing_if = "Globs::is_empty")]
    covers: Globs,
}

impl Check {
    /// A shell command that must exit 0.
    pub fn command(command: impl Into<String>) -> Self {
        Probe::Command { command: command.into() }.into()
    }

    /// A probe that the embedding program has registered as `name`.
    pub fn custom(name: impl Into<String>, args: Value) -> Self {
        Probe::Custom { name: name.into(), args }.into()
    }

    /// The shell command that decides the result, if there is one.
    pub fn shell_command(&self) -> Option<&str> {
        match &self.probe {
            Probe::Command { command } | Probe::TestReport { command: Some(command), .. } => Some(command),
            _ => None,
        }
    }

    /// Every shell command that it runs, that of its service too.
    pub fn shell_commands(&self) -> impl Iterator<Item = &str> {
        self.shell_command().into_iter().chain(self.service.as_ref().map(|service| service.command.as_str()))
    }

    /// Whether it is a command that names nothing which another check could use too, such as a port or an outside folder.
    pub(crate) fn keeps_to_itself(&self) -> bool {
        const SHARED: &str = "port ports localhost docker podman curl wget nc psql mysql tmp tmpdir temp home";
        let Some(command) = self.shell_command().filter(|_| self.service.is_none()) else { return false };
        let command = command.to_lowercase().replace("/dev/null", "");
        let is_outside = |word: &str| word.starts_with(['/', '~']) || word.starts_with("..");
        let is_address = |word: &str| word.contains("://") || word.contains("127.0.0.1");
        !command.split(|c: char| !c.is_alphanumeric()).any(|word| crate::shell::is_in(SHARED, word))
            && !command.split([' ', '=', '>', '<', '"', '\'']).any(|word| is_outside(word) || is_address(word))
    }

    fn as_plain_command(&self) -> Option<&str> {
        match self {
            Self { probe: Probe::Command { command }, service: None, offline: false, timeout: None, covers }
                if covers.is_empty() =>
            {
                Some(command)
            }
            _ => None,
        }
    }
}

impl From<Probe> for Check {
    fn from(probe: Probe) -> Self {
        Self { probe, service: None, offline: false, timeout: None, covers: Globs::default() }
    }
}

impl fmt::Display for Check {
    /// Writes the check as it would be given: a command, or else a JSON object.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_plain_command() {
            Some(command) => f.write_str(command),
            None => f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?),
        }
    }
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.as_plain_command() {
            Some(command) => serializer.serialize_str(command),
            None => Table::serialize(self, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Check {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(command) => Ok(Self::command(command)),
            table if is_deeper(&table, DEEPEST) => {
                Err(serde::de::Error::custom(format!("a check nests more than {DEEPEST} levels deep")))
            }
            Value::Object(mut table) => {
                if table.contains_key("command") {
                    table.entry("kind").or_insert("command".into());
                }
                Table::deserialize(Value::Object(table)).map_err(serde::de::Error::custom)
            }
            _ => Err(serde::de::Error::custom("a check is a shell command, or a table with a `kind`")),
        }
    }
}

/// Well within what can be read back once a journal entry is wrapped around it.
const DEEPEST: usize = 64;

fn is_deeper(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(|item| is_deeper(item, levels - 1)),
        Value::Object(fields) => levels == 0 || fields.values().any(|field| is_deeper(field, levels - 1)),
        _ => false,
    }
}

/// The kinds of check. Paths are relative to the workspace.
///
/// [`Check::command`] and [`Check::custom`] make two of them. Any is read from the table of the config file:
///
/// ```
/// let table = serde_json::json!({"kind": "http", "url": "http://localhost:3000", "contains": "Welcome"});
/// let check: lh_core::check::Check = serde_json::from_value(table)?;
/// # Ok::<_, serde_json::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Probe {
    /// A shell command exits 0.
    #[non_exhaustive]
    Command {
        /// The command.
        command: String,
    },
    /// A file exists and has the given content, or is absent.
    #[non_exhaustive]
    File {
        /// The file.
        path: String,
        /// It must not exist.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        absent: bool,
        /// Text that it must hold.
        #[serde(skip_serializing_if = "Option::is_none")]
        contains: Option<String>,
        /// Its SHA-256, in hex.
        #[serde(skip_serializing_if = "Option::is_none")]
        sha256: Option<String>,
    },
    /// A JSON file holds a value.
    #[non_exhaustive]
    Json {
        /// The file.
        path: String,
        /// A JSON Pointer, such as `/server/port`.
        pointer: String,
        /// What must be there. Without it, or with null, any value passes.
        #[serde(skip_serializing_if = "Option::is_none")]
        equals: Option<Value>,
    },
    /// A GET request is answered.
    #[non_exhaustive]
    Http {
        /// The address.
        url: String,
        /// The status. Without it, any from 200 to 299 passes.
        #[serde(skip_serializing_if = "Option::is_none")]
        status: Option<u16>,
        /// Text that the body must hold.
        #[serde(skip_serializing_if = "Option::is_none")]
        contains: Option<String>,
    },
    /// A TCP port on this machine accepts connections.
    #[non_exhaustive]
    Port {
        /// The port.
        port: u16,
    },
    /// A read-only query of a SQLite database gives a value.
    #[non_exhaustive]
    Sqlite {
        /// The database file.
        path: String,
        /// One statement that only reads.
        query: String,
        /// The first column of the first row. Without it, any row passes.
        #[serde(skip_serializing_if = "Option::is_none")]
        equals: Option<Value>,
    },
    /// A JUnit XML report shows tests, and no failure.
    #[non_exhaustive]
    TestReport {
        /// The report, or a folder of reports.
        path: String,
        /// A command that must write the report afresh.
        #[serde(skip_serializing_if = "Option::is_none")]
        command: Option<String>,
    },
    /// A probe that an embedding program has registered.
    #[non_exhaustive]
    Custom {
        /// The name that it was registered under.
        name: String,
        /// Its arguments.
        #[serde(default, skip_serializing_if = "Value::is_null")]
        args: Value,
    },
}

/// A program that a check needs, such as the web app under test.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Service {
    /// The shell command that starts it.
    pub command: String,
    /// It is ready once this port of this machine accepts connections.
    pub port: u16,
}

impl Service {
    /// A service that is ready once it listens on `port`.
    pub fn new(command: impl Into<String>, port: u16) -> Self {
        Self { command: command.into(), port }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_check_is_stored_as_it_is_written() {
        let service = json!({"command": "npm start", "port": 3000});
        for written in [
            json!("cargo test"),
            json!({"kind": "command", "command": "make", "offline": true, "timeout": 5}),
            json!({"kind": "file", "path": "a", "absent": true}),
            json!({"kind": "http", "url": "http://localhost:3000", "status": 404, "service": service}),
        ] {
            let check: Check = serde_json::from_value(written.clone()).unwrap();
            assert_eq!(serde_json::to_value(check).unwrap(), written);
        }
    }

    #[test]
    fn a_check_too_deep_for_the_journal_is_refused() {
        let check = |levels| {
            let equals = (1..levels).fold(json!(1), |inner, _| json!([inner]));
            serde_json::from_value::<Check>(json!({"kind": "json", "path": "a", "pointer": "", "equals": equals}))
        };
        assert!(check(64).is_ok());
        assert_eq!(check(65).unwrap_err().to_string(), "a check nests more than 64 levels deep");
    }

    #[test]
    fn a_table_with_only_a_command_needs_no_kind() {
        assert_eq!(serde_json::from_value::<Check>(json!({"command": "make"})).unwrap(), Check::command("make"));
    }
}
