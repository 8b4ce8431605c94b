//! The manager's edits to the contract. Those that could weaken it wait for the auditor.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::{Decision, ports};
use crate::RequirementId;
use crate::journal::{Event, Note};
use crate::ledger::{Checks, Contract, Terms};
use crate::reply::Edit;
use crate::text::list;

const ID_BYTES: usize = 64;
const TERMS_BYTES: usize = 8_000;
/// The auditor must see every proposal whole, in one prompt.
const PROPOSALS_BYTES: usize = 16_000;

impl Decision {
    /// Applies or proposes every edit, or none if one is invalid.
    pub(super) fn amend_contract(&mut self, edits: Vec<Edit>) -> Result<(), String> {
        let contract = &self.state.contract;
        let mut edited = merge(contract, edits)?;
        let overruled =
            if self.state.turn.new_messages == 0 { keep_users_terms(contract, &mut edited) } else { Vec::new() };
        let unedited = contract.iter().filter(|known| !edited.contains_key(&known.id));
        let all = unedited.map(|known| (&known.id, &known.terms)).chain(&edited);
        if let Some(fault) = ports::clash(all, &self.state.settings.checks).filter(|_| !edited.is_empty()) {
            return Err(fault);
        }
        if let Some(cycle) = cycle(contract, &edited) {
            return Err(format!("`depends_on` runs in a circle through {}", list(cycle)));
        }

        let adds_app = |(id, terms): &(&RequirementId, &Terms)| {
            terms.app.is_some() && contract.get(id).is_none_or(|known| known.terms.app.is_none())
        };
        if let Some((id, _)) = edited.iter().find(adds_app).filter(|_| !self.state.environment.browser) {
            return Err(format!("{id} cannot have an `app`, because this run has no browser; give it a `check`"));
        }

        let is_bound = |id: &RequirementId| {
            self.state.checks.get(&id.into()).is_some() || contract.given.get(id).is_some_and(|it| it.check.is_some())
        };
        let mut proposals = contract.proposals.clone();
        let mut events = Vec::new();
        for (id, terms) in edited {
            match contract.get(&id).map(|known| &known.terms) {
                Some(old) if *old == terms => {}
                Some(old) if needs_approval(old, &terms, is_bound(&id)) => {
                    proposals.insert(id.clone(), terms.clone());
                    events.push(Event::ChangeProposed { id, terms });
                }
                _ => events.push(Event::RequirementSet { id, terms }),
            }
        }
        let both_sides = |(id, terms): (_, &Terms)| size(terms) + contract.get(id).map_or(0, |old| size(&old.terms));
        if proposals.iter().map(both_sides).sum::<usize>() > PROPOSALS_BYTES {
            return Err("too many requirements are reworded at once; spread the changes over several turns".into());
        }
        events.into_iter().for_each(|event| self.emit(event));
        if !overruled.is_empty() {
            self.note(Note::UsersTerms { ids: overruled });
        }
        Ok(())
    }
}

/// Puts back what the user wrote, and says where it had to. The manager may still add a check or a flag.
fn keep_users_terms(contract: &Contract, edited: &mut IndexMap<RequirementId, Terms>) -> Vec<RequirementId> {
    let mut overruled = Vec::new();
    for (id, new) in edited {
        let Some((given, old)) = contract.given.get(id).zip(contract.get(id).map(|known| &known.terms)) else {
            continue;
        };
        let check = if given.check.is_some() { &old.check } else { &new.check }.clone();
        let kept = Terms { text: old.text.clone(), check, interim: old.interim, retired: old.retired, ..new.clone() };
        if kept != *new {
            overruled.push(id.clone());
            *new = kept;
        }
    }
    overruled
}

/// About how many bytes the terms take in a prompt.
pub(super) fn size(terms: &Terms) -> usize {
    const FRAME: usize = 90;
    let check = terms.check.as_ref().map_or(0, |check| check.to_string().len());
    FRAME + terms.text.len() + check + terms.app.as_ref().map_or(0, |app| app.command.len())
}

fn needs_approval(old: &Terms, new: &Terms, check_is_bound: bool) -> bool {
    old.text != new.text
        || (check_is_bound && old.check != new.check)
        || (old.app.is_some() && old.app != new.app)
        || (new.retired && !old.retired)
        || (new.interim && !old.interim)
        || (old.service && !new.service)
        || new.answer != old.answer
}

/// The terms that each edited requirement would have.
fn merge(contract: &Contract, edits: Vec<Edit>) -> Result<IndexMap<RequirementId, Terms>, String> {
    let mut edited = IndexMap::<RequirementId, Terms>::new();
    let exact = |edited: &IndexMap<RequirementId, Terms>, id: &str| {
        let known = contract.find(id).map(|known| known.id.clone());
        known.or_else(|| edited.keys().find(|known| known.as_str().eq_ignore_ascii_case(id)).cloned())
    };
    for edit in edits {
        let id = exact(&edited, &edit.id).map_or_else(|| new_id(&edit.id), Ok)?;
        let old = edited.get(&id).or_else(|| contract.get(&id).map(|known| &known.terms));
        let terms = edit.applied_to(old.cloned().unwrap_or_default());
        if terms.text.is_empty() {
            return Err(format!("the new requirement {id} needs a `text`"));
        }
        crate::secrets::refuse_typed(&id, old, &terms)?;
        if size(&terms) > TERMS_BYTES {
            return Err(format!("{id} is longer than {TERMS_BYTES} bytes with its check; split it"));
        }
        edited.insert(id, terms);
    }
    for index in 0..edited.len() {
        let resolve = |id: &RequirementId| {
            exact(&edited, id.as_str()).ok_or_else(|| format!("`depends_on` names {id}, which is not a requirement"))
        };
        edited[index].depends_on = edited[index].depends_on.iter().map(resolve).collect::<Result<_, _>>()?;
    }
    Ok(edited)
}

fn new_id(id: &str) -> Result<RequirementId, String> {
    let is_plain = id.chars().all(|c| c.is_alphanumeric() || "-_.:/ ".contains(c));
    if id.is_empty() || id.len() > ID_BYTES || !is_plain {
        Err(format!("{id:?} cannot be an id; use a short one such as R1"))
    } else if Checks::is_reserved(id) || id.to_ascii_lowercase().starts_with("finding-") {
        Err(format!("the id {id} is the harness's own; use one such as R1"))
    } else {
        Ok(id.into())
    }
}

/// Requirements that would wait for each other, found by walking down from each edited one.
fn cycle<'a>(contract: &'a Contract, edited: &'a IndexMap<RequirementId, Terms>) -> Option<Vec<&'a RequirementId>> {
    let needs = |id: &RequirementId| {
        let terms = edited.get(id).or_else(|| contract.get(id).map(|known| &known.terms));
        terms.map_or(&[][..], |terms| &terms.depends_on).iter()
    };
    let mut cleared = BTreeSet::new();
    for start in edited.keys() {
        let mut path = IndexMap::from([(start, needs(start))]);
        while let Some((&id, rest)) = path.last_mut() {
            match rest.next() {
                None => {
                    cleared.insert(id);
                    path.pop();
                }
                Some(next) if cleared.contains(next) => {}
                Some(next) => match path.get_index_of(next) {
                    Some(first) => return Some(path.keys().skip(first).copied().collect()),
                    None => drop(path.insert(next, needs(next))),
                },
            }
        }
    }
    None
}
