//! What the schemas of the replies let a model write.

use std::collections::BTreeSet;

use lh_core::agent::Role;
use lh_core::check::Check;
use lh_core::settings::{ContractReview, Criterion, Language};
use serde_json::Value;

use crate::support::*;

const IDS: &str = "/properties/verdicts/items/properties/requirement/enum";

fn schemas(rig: &Rig, role: Role) -> Vec<Value> {
    rig.agent.episodes(role).into_iter().filter_map(|episode| episode.schema).collect()
}

fn objects(value: &Value) -> Vec<&Value> {
    let inner = value.as_object().into_iter().flat_map(|object| object.values());
    let inner = inner.chain(value.as_array().into_iter().flatten()).flat_map(objects);
    value.get("required").map(|_| value).into_iter().chain(inner).collect()
}

fn three_steps() -> Rig {
    let mut rig = Rig::new();
    rig.settings.contract_review = ContractReview::First;
    rig.manager([plan("R1"), plan("R2"), plan("R3"), done()]);
    rig
}

#[test]
fn the_manager_is_offered_only_open_routes_and_must_write_a_contract_first() {
    let mut rig = Rig::new();
    rig.environment.desktop = false;
    rig.manager([plan("R1"), step(&["R1"]), done()]);
    rig.auditor([fail("R1"), approve()]);
    assert!(rig.run().is_complete());

    let seen = schemas(&rig, Manager);
    let routes = Value::from_iter(seen.iter().map(|schema| schema["properties"]["next"]["enum"].clone()));
    let expected = json!([
        ["cli", "wait", "ask", "blocked"],
        ["cli", "audit", "recall", "rollback", "wait", "ask", "blocked"],
        ["cli", "recall", "rollback", "wait", "ask", "done", "blocked"],
    ]);
    assert_eq!(routes, expected);
    assert_says(&rig.prompt(Manager, 3), "All requirements are verified");
    assert_omits(&(rig.prompt(Manager, 1) + &rig.prompt(Manager, 2)), "All requirements are verified");
    assert_eq!(
        seen[0]["required"],
        json!(["summary", "requirements", "next", "steps", "then", "assumption", "until", "timeout"])
    );
    assert_eq!(seen[0]["properties"]["requirements"]["items"]["required"], json!(["id", "text"]));
    assert_eq!(seen[2]["required"], json!(["summary", "next", "assumption", "until", "timeout"]));
}

#[test]
fn an_auditor_can_write_only_the_ids_that_it_is_asked_about() {
    let rig = three_steps();
    rig.run();
    let asked = Value::from_iter(schemas(&rig, CliAuditor).iter().map(|schema| schema.pointer(IDS).cloned()));
    assert_eq!(asked, json!([null, ["R1"], ["R2"], ["R3"], ["R1", "R2"]]));
}

#[test]
fn an_auditor_must_rule_on_what_awaits_its_approval() {
    let rig = Rig::new();
    rig.manager([plan("R1").terms("check", "false"), give_up()]);
    rig.run();
    let schema = &schemas(&rig, CliAuditor)[0];
    assert_eq!(schema["properties"]["approved_changes"]["items"]["enum"], json!(["R1"]));
    assert!(schema["required"].as_array().unwrap().contains(&json!("approved_changes")));
}

#[test]
fn an_auditor_can_still_fail_a_requirement_that_it_was_not_asked_about() {
    let rig = Rig::new();
    rig.manager([plan("R1"), plan("R2"), give_up()]);
    let regressed = json!([{"requirement": "R1", "evidence": "it is empty now"}]);
    rig.auditor([approve(), verdicts(&[("R2", "pass")]).with("regressed", regressed)]);
    assert_eq!(rig.run().status_of("R1"), Regressed);
    let offered = schemas(&rig, CliAuditor).into_iter().map(|schema| schema["properties"].get("regressed").is_some());
    assert_eq!(Vec::from_iter(offered), [false, true]);
}

#[test]
fn a_run_has_few_schemas_for_a_provider_to_cache_by() {
    let rig = three_steps();
    rig.run();
    let distinct = |role| {
        let episodes = rig.agent.episodes(role);
        BTreeSet::from_iter(episodes.iter().map(|episode| episode.cacheable_schema().unwrap().to_string())).len()
    };
    assert_eq!([distinct(Manager), distinct(CliAuditor)], [2, 1]);
}

#[test]
fn schemas_keep_within_anthropics_limits_and_nothing_asks_for_reasoning() {
    for language in [Language::English, Language::Chinese] {
        let mut rig = three_steps();
        (rig.environment.desktop, rig.environment.browser, rig.settings.language) = (true, true, language);
        rig.settings.rubric.push(Criterion::new("Polish", "It looks finished", 0.0));
        rig.run();
        for episode in [Manager, CliAuditor].into_iter().flat_map(|role| rig.agent.episodes(role)) {
            for schema in [episode.schema.as_ref().unwrap(), episode.cacheable_schema().unwrap()] {
                let size =
                    |value: &Value| value.as_object().map_or_else(|| value.as_array().unwrap().len(), |o| o.len());
                let optional = objects(schema).into_iter().map(|it| size(&it["properties"]) - size(&it["required"]));
                assert!(optional.sum::<usize>() <= 24, "{schema}");
                assert!(schema.to_string().matches("anyOf").count() <= 16);
                for word in ["reasoning", "Reason ", "推理"] {
                    assert_omits(&format!("{schema}{}", episode.prompt), word);
                }
            }
        }
    }
}

#[test]
fn a_probe_can_be_written_within_a_string_and_a_shell_group_stays_a_command() {
    let probe = json!({"kind": "file", "path": "R1", "covers": ["R1"]});
    let group = r#"{ "$PYTHON" -m pytest; }"#;
    for (written, meant) in [(probe.to_string(), probe), (group.into(), json!(group))] {
        let rig = Rig::new();
        rig.manager([plan("R1").terms("check", written), give_up()]);
        assert_eq!(rig.run().requirement("R1").terms.check, Some(serde_json::from_value::<Check>(meant).unwrap()));
    }

    let rig = Rig::new();
    rig.manager([plan("R1").terms("check", r#"{"kind": "file", "path": "R1""#), give_up()]);
    assert_eq!(rig.run().rounds_run(), 0);
    assert_says(&rig.prompt(Manager, 2), "`requirements[0].check` is not a check");
}
