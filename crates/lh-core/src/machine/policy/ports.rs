//! A service that is kept running holds its port, so no check or app could start a server there.

use std::num::NonZeroU16;

use crate::RequirementId;
use crate::check::{Check, Probe};
use crate::ledger::Terms;

/// Why these terms and the user's checks cannot all be tested, if they share such a port.
pub(super) fn clash<'a>(
    terms: impl Iterator<Item = (&'a RequirementId, &'a Terms)> + Clone,
    users: &'a [Check],
) -> Option<String> {
    let live = terms.filter(|(_, terms)| !terms.retired);
    let checks = live.clone().filter_map(|(_, terms)| terms.check.as_ref()).chain(users);
    let apps = live.clone().filter_map(|(_, terms)| terms.app.as_ref()?.port);
    let mut started = checks.filter_map(|check| Some(check.service.as_ref()?.port)).chain(apps.map(NonZeroU16::get));
    started.find_map(|port| {
        let (id, _) = live.clone().find(|(_, terms)| terms.service && names(terms, port))?;
        Some(format!(
            "{id} keeps a service running on port {port}, so no check's `service` or `app` could start there; \
             give those another port, or let the check of {id} use the running service"
        ))
    })
}

/// Whether a requirement's check or words say that its service listens on `port`.
fn names(terms: &Terms, port: u16) -> bool {
    let is_probed = |check: &Check| matches!(check.probe, Probe::Port { port: probed } if probed == port);
    let uses_it = terms.check.as_ref().filter(|check| check.service.is_none());
    let words = format!("{} {}", terms.text, uses_it.map(Check::to_string).unwrap_or_default()).to_lowercase();
    let is_written = [":", "port ", "端口 ", "端口"].into_iter().any(|before| {
        let mut after = words.split(before).skip(1);
        after.any(|rest| rest.split(|c: char| !c.is_ascii_digit()).next() == Some(&port.to_string()))
    });
    is_written || uses_it.is_some_and(is_probed)
}
