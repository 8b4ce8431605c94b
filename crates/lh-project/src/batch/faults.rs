//! Everything that is wrong with a batch, gathered so that one edit can mend it all.

use crate::config::Origin;
use crate::error::{Error, Result};
use lh_core::narration::count;

const SHOWN: usize = 20;

#[derive(Debug, Default)]
pub(crate) struct Faults(Vec<Fault>);

#[derive(Debug)]
struct Fault {
    origin: Origin,
    message: String,
    hint: Option<String>,
    /// Further lines with the same fault, such as an agent that is not installed.
    repeats: usize,
}

impl Faults {
    /// The value, or else nothing, with the fault noted against the line `origin`.
    pub(crate) fn keep<T>(&mut self, origin: &Origin, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.add(origin, &error)).ok()
    }

    fn add(&mut self, origin: &Origin, error: &Error) {
        let whole = error.to_string();
        let message = whole.strip_prefix(&format!("{origin}: ")).unwrap_or(&whole).to_owned();
        match self.0.iter_mut().take(SHOWN).find(|fault| fault.message == message) {
            Some(fault) => fault.repeats += 1,
            None => {
                let (origin, hint) = (origin.clone(), error.hint().map(str::to_owned));
                self.0.push(Fault { origin, message, hint, repeats: 0 });
            }
        }
    }

    /// Fails if there are any faults, with the first of them in the order of their lines.
    pub(crate) fn refuse(mut self) -> Result<()> {
        self.0.sort_by_key(|fault| if let Origin::Line { line, .. } = fault.origin { line } else { 0 });
        let shown = self.0.iter().take(SHOWN).map(|Fault { origin, message, hint, repeats }| {
            let more = if *repeats > 0 { format!(" and {}", count(*repeats, "other line")) } else { String::new() };
            Error::refused(format!("{origin}{more}: {message}")).with_hint_if(hint.as_deref())
        });
        match self.0.iter().map(|fault| 1 + fault.repeats).sum() {
            0_usize => Ok(()),
            faults => Err(Error::refused(format!("the batch has {}, so nothing was started", count(faults, "fault")))
                .with_faults(shown.collect())),
        }
    }

    #[cfg(test)]
    pub(super) fn messages(&self) -> Vec<String> {
        let told = |it: &Fault| format!("{}: {} ({})", it.origin, it.message, it.hint.as_deref().unwrap_or_default());
        self.0.iter().map(told).collect()
    }
}
