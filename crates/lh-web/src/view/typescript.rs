//! Keeps the page's types the same as the server's.

use std::collections::BTreeMap;
use std::path::Path;

use lh_core::{check, journal, ledger};
use serde::de::DeserializeOwned;
use ts_rs::{Config, TS, TypeVisitor};

use super::*;

const HEADER: &str = "// Generated from crates/lh-web/src/view. To update: UPDATE_TYPES=1 cargo test -p lh-web --lib\n";

/// The declarations of some types and of all that they mention, by name.
struct Declarations {
    config: Config,
    found: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_none() || self.found.contains_key(&T::ident(&self.config)) {
            return;
        }
        let text = format!("\n{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
        self.found.insert(T::ident(&self.config), text);
        T::visit_dependencies(self);
    }
}

/// One of the core's enums, whose variants serde lists when it refuses another.
fn union<T: DeserializeOwned>(name: &str) -> (String, String) {
    let refusal = serde_json::from_value::<T>("?".into()).err().unwrap().to_string();
    let variants = Vec::from_iter(refusal.split('`').skip(3).step_by(2).map(|variant| format!("{variant:?}")));
    (name.into(), format!("\nexport type {name} = {};\n", variants.join(" | ")))
}

#[test]
fn the_pages_types_are_up_to_date() {
    let config = Config::new().with_large_int("number");
    let found = BTreeMap::from([
        union::<ledger::RequirementStatus>("Standing"),
        union::<ledger::Basis>("Basis"),
        union::<ledger::RoundOutcome>("Outcome"),
        union::<check::Status>("Verdict"),
        union::<journal::BudgetKind>("BudgetKind"),
    ]);
    let mut declarations = Declarations { config, found };
    macro_rules! declare {
        ($($root:ty),*) => { $(declarations.visit::<$root>();)* };
    }
    declare!(Meta, RunList, Update, Accepted, RollbackPreview, crate::Export);
    declare!(RoundDetail, EpisodeDetail, Diff, Evidence, Issue, GridRow, Series);
    declare!(Outlook, Consent, Handover, NewBranch);
    declare!(NewRun, BudgetChange, Instructions, Resolution, Resume, RollBack);

    let wanted = HEADER.to_owned() + &declarations.found.into_values().collect::<String>();
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("app/src/api/generated.ts");
    if std::env::var_os("UPDATE_TYPES").is_some() {
        std::fs::write(&file, &wanted).unwrap();
    }
    let found = std::fs::read_to_string(&file).unwrap().replace("\r\n", "\n");
    assert!(found == wanted, "{} is out of date; its first line says how to update it", file.display());
}
