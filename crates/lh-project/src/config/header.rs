//! The `header` setting, whose values are secrets.

use lh_adapters::Header;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::raw::Raw;
use super::tables::expand;
use super::value::{Base, Value};
use crate::error::{Error, Result};
use crate::host::Host;

/// One header. Its value is saved with the run only if it names a `${VARIABLE}`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct HeaderSetting {
    /// `Name: value` with the variable, or else the name alone.
    saved: String,
    #[serde(skip)]
    given: Option<Header>,
}

/// As it is saved, so that a run's settings equal those that it began with.
impl PartialEq for HeaderSetting {
    fn eq(&self, other: &Self) -> bool {
        self.saved == other.saved
    }
}

impl HeaderSetting {
    pub(crate) fn names_a_variable(&self) -> bool {
        self.saved.contains("${")
    }

    pub(crate) fn header(&self, host: &Host) -> Result<Header> {
        if self.names_a_variable() {
            return Ok(expand(&self.saved, host)?.parse()?);
        }
        self.given.clone().ok_or_else(|| {
            Error::refused(format!("the run had the header `{}`, whose value is never saved", self.saved))
                .with_hint("give it again with --header, or go without it with --set 'header=[]'")
        })
    }
}

impl Value for HeaderSetting {
    fn read(raw: &Raw, _: Base<'_>) -> Result<Self> {
        let text = raw.text()?;
        let header: Header = text.parse().map_err(|error| Error::from(error).at(&raw.origin))?;
        let names_a_variable = text.split_once("${").is_some_and(|(_, rest)| rest.contains('}'));
        Ok(Self { saved: if names_a_variable { text } else { header.name().into() }, given: Some(header) })
    }

    fn show(&self) -> Json {
        if self.names_a_variable() { self.saved.clone() } else { format!("{}: [secret]", self.saved) }.into()
    }
}
