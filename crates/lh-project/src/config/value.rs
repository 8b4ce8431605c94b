//! The types that a setting can have, and how each is read, shown and described.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use lh_adapters::Backend;
use lh_core::settings::{ContractReview, Language, Sandbox};
use lh_sandbox::Level;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::DisplayChoice;
use super::raw::{Data, Raw, choose, same_name};
use crate::error::{Error, Result};
use crate::host::Host;
use crate::units;

/// Where a relative path starts: the current folder for a flag, the project's for its config file.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Base<'a> {
    pub(crate) host: &'a Host,
    pub(crate) dir: &'a Utf8Path,
}

/// The kind of flag that a type needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// It takes one value.
    One,
    /// It is on or off.
    Switch,
    /// It repeats.
    Many,
}

pub(super) trait Value: Serialize + Sized {
    const SHAPE: Shape = Shape::One;
    /// Whether the word `none` can stand for "not set", since it is no value of this type.
    const CAN_BE_NONE: bool = false;

    fn read(raw: &Raw, base: Base<'_>) -> Result<Self>;

    /// The value as it would be written in the config file.
    fn show(&self) -> Json {
        json!(self)
    }

    fn schema() -> Json {
        json!({"type": "string"})
    }

    fn update(&mut self, new: Self) {
        *self = new;
    }

    /// As `update`, but a list keeps what it has.
    fn add(&mut self, new: Self) {
        self.update(new);
    }
}

impl<T: Value> Value for Option<T> {
    fn read(raw: &Raw, base: Base<'_>) -> Result<Self> {
        let is_none = T::CAN_BE_NONE && raw.text().is_ok_and(|text| same_name(&text, "none"));
        if is_none { Ok(None) } else { T::read(raw, base).map(Some) }
    }

    fn show(&self) -> Json {
        self.as_ref().map_or(Json::Null, T::show)
    }

    fn schema() -> Json {
        T::schema()
    }
}

impl<T: Value> Value for Vec<T> {
    const SHAPE: Shape = Shape::Many;

    fn read(raw: &Raw, base: Base<'_>) -> Result<Self> {
        raw.items().iter().map(|item| T::read(item, base)).collect()
    }

    fn show(&self) -> Json {
        self.iter().map(T::show).collect()
    }

    fn schema() -> Json {
        json!({"anyOf": [{"type": "array", "items": T::schema()}, T::schema()]})
    }

    fn add(&mut self, mut new: Self) {
        new.retain(|item| self.iter().all(|known| known.show() != item.show()));
        self.append(&mut new);
    }
}

/// Tables by name. A later source replaces only the names that it gives.
impl<T: Value> Value for BTreeMap<String, T> {
    fn read(raw: &Raw, base: Base<'_>) -> Result<Self> {
        raw.entries()?.iter().map(|(name, raw)| Ok((name.clone(), T::read(raw, base)?))).collect()
    }

    fn show(&self) -> Json {
        self.iter().map(|(name, value)| (name.clone(), value.show())).collect()
    }

    fn schema() -> Json {
        json!({"type": "object", "additionalProperties": T::schema()})
    }

    fn update(&mut self, new: Self) {
        self.extend(new);
    }
}

impl Value for bool {
    const SHAPE: Shape = Shape::Switch;

    fn read(raw: &Raw, _: Base<'_>) -> Result<Self> {
        match raw.text()?.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            other => Err(raw.fault(format!("{other:?} is neither true nor false"))),
        }
    }

    fn schema() -> Json {
        json!({"type": "boolean"})
    }
}

impl Value for String {
    fn read(raw: &Raw, _: Base<'_>) -> Result<Self> {
        raw.text()
    }
}

impl Value for Utf8PathBuf {
    fn read(raw: &Raw, base: Base<'_>) -> Result<Self> {
        raw.text()?;
        Ok(base.host.path_from(base.dir, raw.exact_text()?))
    }
}

/// Every fractional setting is an amount of dollars, or a score.
impl Value for f64 {
    const CAN_BE_NONE: bool = true;

    fn read(raw: &Raw, _: Base<'_>) -> Result<Self> {
        raw.parse(units::cost)
    }

    fn schema() -> Json {
        json!({"type": ["number", "string"], "minimum": 0})
    }
}

impl Value for Duration {
    const CAN_BE_NONE: bool = true;

    fn read(raw: &Raw, _: Base<'_>) -> Result<Self> {
        Some(raw.parse(units::duration)?).filter(|duration| !duration.is_zero()).ok_or_else(|| {
            raw.fault("a duration must be more than zero").with_hint("where a limit is optional, `none` turns it off")
        })
    }

    fn show(&self) -> Json {
        units::show_duration(*self).into()
    }

    fn schema() -> Json {
        json!({"type": ["number", "string"], "exclusiveMinimum": 0})
    }
}

macro_rules! counts {
    ($($integer:ty),*) => {$(
        impl Value for $integer {
            const CAN_BE_NONE: bool = true;

            fn read(raw: &Raw, _: Base<'_>) -> Result<Self> {
                let count = raw.parse(units::count)?;
                let too_large = |_| raw.fault(format!("{count} is more than {}", Self::MAX));
                Self::try_from(count).map_err(too_large)
            }

            fn schema() -> Json {
                json!({"type": ["integer", "string"], "minimum": 0})
            }
        }
    )*};
}

counts!(u16, u32, u64);

macro_rules! words {
    ($($choice:ty { $($word:literal => $variant:ident),* })*) => {$(
        impl Value for $choice {
            fn read(raw: &Raw, _: Base<'_>) -> Result<Self> {
                match choose("value", &raw.text()?, &[$($word),*]).map_err(|e| e.at(&raw.origin))? {
                    $($word => Ok(Self::$variant),)*
                    other => Err(raw.fault(format!("unknown value `{other}`"))),
                }
            }

            fn schema() -> Json {
                json!({"enum": [$($word),*]})
            }
        }
    )*};
}

words! {
    ContractReview { "first" => First, "always" => Always, "never" => Never }
    DisplayChoice { "auto" => Auto, "virtual" => Virtual, "none" => None }
    Language { "en" => English, "zh" => Chinese }
    Level { "full" => Full, "rules" => Rules, "none" => None }
    Machine { "local" => Local }
    Sandbox { "workspace" => Workspace, "none" => None }
}

/// Where agents run. The Python tool has this setting, with this one value.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Machine {
    #[default]
    Local,
}

impl Value for Backend {
    fn read(raw: &Raw, _: Base<'_>) -> Result<Self> {
        raw.text()?.parse().map_err(|error| Error::from(error).at(&raw.origin))
    }

    fn schema() -> Json {
        json!({"enum": Self::ALL})
    }
}

/// A program and its arguments: a list, or one text that is split as a shell would.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Words(pub(crate) Vec<String>);

impl Value for Words {
    fn read(raw: &Raw, base: Base<'_>) -> Result<Self> {
        let mut words = match &raw.data {
            Data::List(items) => items.iter().map(Raw::exact_text).collect::<Result<_>>()?,
            _ => {
                // On Windows a backslash parts folders, and escapes nothing.
                let text = raw.text()?;
                let text = if cfg!(windows) { text.replace('\\', r"\\") } else { text };
                shlex::split(&text).ok_or_else(|| raw.fault("a quote is not closed"))?
            }
        };
        if let Some(program) = words.first_mut().filter(|program| program.starts_with("~/")) {
            *program = base.host.path(&*program).into();
        }
        Ok(Self(words))
    }

    fn schema() -> Json {
        json!({"type": ["string", "array"], "items": {"type": "string"}})
    }
}

/// The schema of a table with exactly these keys.
pub(super) fn table_schema<'a>(keys: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    json!({"type": "object", "properties": Json::from_iter(keys), "additionalProperties": false})
}
