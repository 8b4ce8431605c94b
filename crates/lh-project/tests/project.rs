//! The library by itself, with an agent of the program's own. The command's tests cover the rest.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use lh_core::agent::Role;
use lh_core::journal::RunStatus;
use lh_core::testing::{Act, World};
use lh_project::config::keys;
use lh_project::{Answer, ErrorKind, Host, Project, Standing};
use serde_json::{Value, json};
use tempfile::TempDir;

fn project(scratch: &TempDir) -> Project {
    let (workspace, home) = (scratch.path().join("project"), scratch.path().join("home"));
    std::fs::create_dir_all(workspace.join(".lh-harness")).unwrap();
    let host = Host::new([("PATH".into(), "/nowhere".into())], workspace, Some(home)).unwrap();
    Project::open(".", host).unwrap()
}

fn shown(project: &Project, key: &str) -> (Value, String) {
    let setting = project.preview().unwrap().settings.into_iter().find(|setting| setting.key == key).unwrap();
    (setting.value, setting.origin)
}

#[test]
fn every_key_can_be_set_by_its_name() {
    let scratch = TempDir::new().unwrap();
    for key in keys() {
        // No key takes this, so a fault of the value shows that the name was known.
        let error = project(&scratch).set(&key.name, [[json!({"a": {}})]]).preview().unwrap_err().to_string();
        assert!(error.starts_with("the program: this takes "), "{}: {error}", key.name);
    }
    let project = project(&scratch).set("roles.auditor.model", "big").set("max_time", "2h").check("a").check("b");
    assert_eq!(shown(&project, "roles.cli_auditor.model"), (json!("big"), "the program".into()));
    assert_eq!((shown(&project, "max_time").0, shown(&project, "check").0), (json!("2h"), json!(["a", "b"])));
    let error = project.set("max_round", 3).preview().unwrap_err();
    assert_eq!((error.kind(), error.hint()), (ErrorKind::Refused, Some("did you mean `max_rounds`?")));
}

#[test]
fn the_config_can_be_ignored() {
    let scratch = TempDir::new().unwrap();
    let project = project(&scratch);
    std::fs::write(scratch.path().join("project/.lh-harness/config.toml"), "[run]\nmax_rounds = 3").unwrap();
    assert_eq!(shown(&project, "max_rounds").0, 3);
    assert_eq!(shown(&project.ignore_config(), "max_rounds").1, "default");
}

#[tokio::test]
async fn a_run_with_an_agent_of_ones_own_is_started_and_resumed_on_any_task() {
    let (scratch, world) = (TempDir::new().unwrap(), World::default());
    let ask = |question| Act::say(json!({"next": "ask", "question": question}).to_string());
    world.agent.script(Role::Manager, [ask("Which one?"), ask("And then?")]);
    let project = project(&scratch).own_agent(move |_| Arc::new(world.agent.clone()));
    assert_eq!(project.start(" ").await.unwrap_err().kind(), ErrorKind::Refused);

    let starter = project.clone();
    let started = tokio::spawn(async move { starter.start("Choose.").await }).await.unwrap().unwrap();
    assert!(started.gate().unwrap().to_string().contains("Which one?"));
    let run = project.run(None).unwrap();
    assert_eq!(run.status().unwrap().standing(), Standing::Is(RunStatus::Blocked));

    let answer = Some(Answer::Message("The first.".into()));
    let resumed = tokio::spawn(async move { run.resume(answer).await }).await.unwrap().unwrap();
    assert!(resumed.gate().unwrap().to_string().contains("And then?"));
}

#[test]
fn a_config_that_git_cannot_vouch_for_needs_consent() {
    let scratch = TempDir::new().unwrap();
    let (project, workspace) = (project(&scratch), scratch.path().join("project"));
    std::fs::write(workspace.join(".lh-harness/config.toml"), "[run]\nsandbox = 'none'\n").unwrap();
    assert_eq!(project.missing_consent().unwrap(), None);
    std::fs::create_dir(workspace.join(".git")).unwrap();
    assert_eq!(project.preview().unwrap_err().kind(), ErrorKind::Refused);
    assert_eq!(project.missing_consent().unwrap().unwrap().demands[0].key, "sandbox");
    assert_eq!(shown(&project.trust().unwrap(), "sandbox").0, "none");
}
