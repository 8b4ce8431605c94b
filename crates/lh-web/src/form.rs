//! The form for a new run, as a launcher describes it. The page knows no setting but the few on its first screen.

use lh_core::narration::Text;
use serde::Serialize;

use crate::Error;

/// What can be set, and what a run would start with.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Form {
    /// In the order in which they are shown.
    pub fields: Vec<Field>,
    /// The settings that would be in force. There are none if they cannot be worked out.
    pub applied: Vec<Applied>,
    /// What the user would be warned of.
    pub warnings: Vec<String>,
    /// Why the run would not start.
    pub refusal: Option<Error>,
    /// What the workspace's config needs the user to agree to first.
    pub consent: Option<ConsentRequest>,
}

/// One setting.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Field {
    /// Its name in a config file, and in a request.
    pub key: String,
    /// The heading under which it stands.
    #[cfg_attr(test, ts(type = "Text"))]
    pub group: Text,
    /// What it means.
    #[cfg_attr(test, ts(type = "Text"))]
    pub help: Text,
    /// What it takes.
    pub kind: FieldKind,
    /// The words that it takes, if it takes no others.
    pub choices: Vec<String>,
    /// What stands for its value, such as `TIME`.
    pub placeholder: String,
}

/// What a [`Field`] takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FieldKind {
    /// One value.
    #[default]
    One,
    /// On or off.
    Switch,
    /// Any number of values.
    Many,
    /// Nothing: only a config file sets it.
    Fixed,
}

/// A setting that would be in force.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Applied {
    /// Its name in a config file.
    pub key: String,
    /// Its value, or those of a list. They must hold no secret.
    pub values: Vec<String>,
    /// `default`, `detected`, a flag with its dashes for what the request gave, a variable, or the line of a file.
    pub origin: String,
}

/// The settings of a config that came with the repository, and could do harm.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct ConsentRequest {
    /// The config.
    pub file: String,
    /// Each setting, with what it can do.
    pub demands: Vec<String>,
    /// Stands for all of them, so that a consent is given only for what was shown.
    pub digest: String,
}
