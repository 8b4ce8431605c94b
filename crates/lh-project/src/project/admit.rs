//! What another agent may ask for, when it hands a goal over.

use std::collections::BTreeMap;

use super::Project;
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::{session, units};

impl Project {
    /// Refuses a run that only the user may start: one that could not be undone, or whose `given` settings would raise
    /// their budgets or replace their score. Those are keys of a config, each with the texts that its flag would take.
    pub fn admit(&self, given: &BTreeMap<String, Vec<String>>) -> Result<()> {
        let mut config = self.config()?;
        config.place_protection(&config.place.root(&self.host)?)?;
        // A client may start its servers in the home folder, or in the root.
        if let Some(limitation) = session::check_files(&self.host, &config)?.limitation() {
            return Err(Error::refused(format!("a run here could not be undone: {limitation}"))
                .with_hint("the user can start it with `lh-harness run`, or give `mcp serve` another --workspace"));
        }
        let usual = config.explain();
        keep_to_budgets(given, &usual)?;
        keep_the_score(given, &usual)
    }
}

/// A budget that the user has set may be lowered, and not raised.
fn keep_to_budgets(given: &BTreeMap<String, Vec<String>>, usual: &[Setting]) -> Result<()> {
    for Setting { key, value, origin, .. } in usual.iter().filter(|it| it.key.starts_with("max_")) {
        let amount = |text: &str| match key.as_str() {
            "max_time" => units::duration(text).map(|time| time.as_secs_f64()),
            "max_cost" => units::cost(text),
            _ => units::count(text).map(|count| count as f64),
        };
        let Ok(most) = amount(&value.as_str().map_or_else(|| value.to_string(), str::to_owned)) else { continue };
        let wanted = given.get(key).into_iter().flatten().map(|text| amount(text));
        let wanted = wanted.collect::<std::result::Result<Vec<_>, _>>();
        let wanted = wanted.map_err(|fault| Error::refused(fault).at(format_args!("`{key}`")))?;
        if origin != "default" && wanted.iter().any(|wanted| *wanted > most) {
            return Err(Error::refused(format!("the user has limited `{key}` to {value}, in {origin}"))
                .with_hint("leave it out, or give less"));
        }
    }
    Ok(())
}

/// Another command or target would be another test than the user's.
fn keep_the_score(given: &BTreeMap<String, Vec<String>>, usual: &[Setting]) -> Result<()> {
    let is_of_score = |key: &str| ["minimize", "maximize", "target"].contains(&key);
    match usual.iter().find(|it| is_of_score(&it.key) && !it.value.is_null()) {
        Some(Setting { key, origin, .. }) if given.keys().any(|key| is_of_score(key)) => {
            Err(Error::refused(format!("the user has set `{key}`, in {origin}"))
                .with_hint("leave out minimize, maximize and target"))
        }
        _ => Ok(()),
    }
}
