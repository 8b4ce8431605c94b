//! Questions that nobody answers.

use std::time::Duration;

use lh_core::machine::{RunState, Services};
use lh_core::settings::{ContractReview, Language};

use crate::support::*;

const TEAL: &str = "Use teal.";

fn ask(question: &str) -> Value {
    json!({"next": "ask", "question": question, "assumption": TEAL})
}

fn assumed(run: &RunState) -> Vec<&str> {
    run.assumptions().iter().map(|assumption| assumption.question.as_str()).collect()
}

#[test]
fn with_nobody_there_the_run_goes_on_and_every_role_and_the_reply_know() {
    for language in [Language::English, Language::Chinese] {
        let mut rig = Rig::new();
        (rig.settings.language, rig.settings.contract_review) = (language, ContractReview::First);
        rig.manager([ask("Which colour?"), plan("R1"), done()]);
        let run = rig.run();

        assert!(run.is_complete());
        assert_omits(&rig.prompt(Manager, 1), TEAL);
        for (role, call) in [(Manager, 2), (CliAuditor, 1), (CliExecutor, 1), (CliAuditor, 2), (FinalResponse, 1)] {
            assert_says(&rig.prompt(role, call), "1. Which colour?");
            assert_says(&rig.prompt(role, call), TEAL);
        }
        assert_says(&run.final_response().unwrap(), TEAL);
        assert_eq!(json!(run.review(&Services::default()))[0]["assumption"], TEAL);
        assert_eq!(run.spending().counters.human_interventions, 0);
    }
}

#[test]
fn a_person_who_may_be_there_is_waited_for_but_not_all_night() {
    for answers in [true, false] {
        let mut rig = Rig::new();
        (rig.attended, rig.settings.assume_after) = (true, Duration::from_secs(90));
        rig.manager([ask("Which colour?"), plan("R1"), done()]);
        if answers {
            rig.once(gate_opened, |world| world.inbox.post(message("Red.")));
        }
        let run = rig.run();

        assert!(run.is_complete());
        assert_eq!(rig.prompt(CliExecutor, 1).contains(TEAL), !answers);
        assert_eq!(run.updated_at().since(run.started_at()) >= Duration::from_secs(90), !answers);
        assert!(run.spending().elapsed < Duration::from_secs(90));
    }
}

#[test]
fn a_setting_turns_it_off_and_a_resume_can_turn_it_on() {
    let mut rig = Rig::new();
    rig.settings.assume = false;
    rig.manager([ask("Which colour?"), plan("R1"), done()]);
    assert_eq!(rig.run().left_at().code(), "question");
    assert_omits(&format!("{:?}", rig.agent.episodes(Manager)[0].schema), "assumption");
    assert_omits(&rig.prompt(Manager, 1), "assumption");

    rig.settings.assume = true;
    assert!(rig.resume_with_settings().is_complete());
}

#[test]
fn no_assumption_approves_anything() {
    let rig = Rig::new();
    let may_i = json!({"next": "ask", "question": "May I publish?", "assumption": "Yes"});
    rig.manager([may_i, plan("R1").step("irreversible", true).with("assumption", "Approved.")]);
    assert_eq!((rig.run().left_at().code(), rig.calls(CliExecutor)), ("approval", 0));
}

#[test]
fn a_question_stops_the_run_if_it_has_no_assumption_or_comes_again() {
    for assumption in [Value::Null, json!(" "), json!("None")] {
        let rig = Rig::new();
        rig.manager([ask("Which?").with("assumption", assumption)]);
        assert_eq!((rig.run().left_at().code(), rig.calls(Manager)), ("question", 1));
    }
    let rig = Rig::new();
    rig.manager([ask("Which?")]);
    assert_eq!((rig.run().left_at().code(), rig.calls(Manager)), ("question", 2));
}

#[test]
fn a_later_answer_replaces_its_assumption_and_another_message_does_not() {
    for (answered, left) in [
        (json!([1]), vec!["Which font?"]),
        (json!([]), vec!["Which colour?", "Which font?"]),
        (Value::Null, vec!["Which colour?"]),
    ] {
        let rig = Rig::new();
        let follow_up = plan("R2").with("answered", answered.clone());
        rig.manager([ask("Which colour?"), ask("Which font?"), plan("R1"), done(), follow_up, done()]);
        assert!(rig.run().is_complete());
        rig.inbox.post(message("Make it red."));
        let run = rig.resume();

        assert!(run.is_complete());
        assert_eq!(assumed(&run), left);
        let asks = |call| rig.prompt(Manager, call).contains("`answered`");
        assert_eq!([asks(4), asks(5), asks(6)], [false, true, false]);
        let is_answer = rig.prompt(CliExecutor, 2).contains("in answer to \"Which colour?\"");
        assert_eq!(is_answer, answered == json!([1]));
        assert_eq!(run.final_response().unwrap().contains("Which colour?"), !is_answer);
    }
}
