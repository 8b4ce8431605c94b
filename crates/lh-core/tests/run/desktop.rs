//! GUI steps and web apps: who gets the desk, and which pictures count.

use lh_core::agent::Role::{self, CliAuditor, CliExecutor, GuiAuditor, GuiExecutor, Manager};
use lh_core::desk::{Origin, Screen};
use lh_core::journal::{Event, Note};
use lh_core::ledger::RequirementStatus;
use lh_core::machine::RunState;
use lh_core::ports::Store;
use lh_core::settings::{ContractReview, Language, Sandbox};
use lh_core::testing::MemoryDesk;
use serde_json::{Value, json};

use crate::support::*;

/// One GUI step, whose executor leaves "saved" on the screen. Both roles take a picture.
fn on_screen(screen: Screen) -> Rig {
    let mut rig = Rig::new();
    (rig.environment.desktop, rig.environment.screen) = (true, screen);
    rig.manager([plan("R1").with("next", "gui"), done()]);
    let desk = rig.desk.clone();
    rig.agent.play(GuiExecutor, move |_, _| {
        desk.show("typing");
        desk.take(Origin::Desktop);
        desk.show("saved");
        claim()
    });
    photographing(&rig, GuiAuditor, Origin::Desktop);
    rig
}

fn photographing(rig: &Rig, auditor: Role, origin: Origin) {
    let desk = rig.desk.clone();
    rig.agent.play(auditor, move |_, _| {
        desk.take(origin);
        approve().act()
    });
}

fn web_app() -> Value {
    plan("R1").terms("app", json!({"command": "npm start"}))
}

fn with_browser() -> Rig {
    let mut rig = Rig::new();
    rig.environment.browser = true;
    rig.manager([web_app(), done(), give_up()]);
    rig
}

fn takers(run: &RunState) -> Vec<(Role, Origin)> {
    run.screenshots().map(|shot| (shot.role, shot.source)).collect()
}

#[test]
fn every_picture_is_evidence_and_the_harnesss_own_reaches_the_auditor() {
    let rig = on_screen(Screen::Shared);
    let run = rig.run();
    assert!(run.is_complete() && !rig.desk.is_occupied());
    assert_eq!(
        takers(&run),
        [(GuiExecutor, Origin::Desktop), (GuiExecutor, Origin::Harness), (GuiAuditor, Origin::Desktop)]
    );
    let stored = run.screenshots().map(|shot| block_on(rig.store.blob(&shot.blob)).unwrap().split_off(4));
    assert_eq!(stored.collect::<Vec<_>>(), [&b"typing"[..], b"saved", b"saved"]);

    let auditor = rig.agent.episodes(GuiAuditor).remove(0);
    assert_eq!(rig.desk.shown(), [(auditor.id, MemoryDesk::picture(Origin::Harness, "saved").unwrap())]);
    assert_says(&auditor.prompt, "captured the screen when the step of round 1 ended");

    let capture = run.screenshots().nth(1).unwrap();
    assert_eq!(capture.file_name(), "0002-gui_executor-harness.png");
    assert_eq!(
        json!(run.report())["screenshots"][1],
        json!({
            "number": 2, "round": 1, "episode": 2, "role": "gui_executor", "source": "harness",
            "at": capture.at, "blob": capture.blob, "format": "png",
        })
    );
}

#[test]
fn only_gui_roles_and_the_auditor_of_an_app_get_the_desk() {
    let mut rig = on_screen(Screen::Shared);
    (rig.environment.browser, rig.settings.contract_review) = (true, ContractReview::Always);
    rig.manager([plan("R2"), web_app(), plan("R3").with("next", "gui"), give_up()]);
    photographing(&rig, CliAuditor, Origin::App);
    rig.run();
    let equipped = |role| Vec::from_iter(rig.agent.episodes(role).iter().map(|episode| episode.servers.len()));
    assert_eq!([Manager, CliExecutor, GuiExecutor].map(equipped), [vec![0; 4], vec![0; 2], vec![1]]);
    assert_eq!(equipped(CliAuditor), [0, 0, 0, 1, 0], "reviews and plain audits need none");
    assert_eq!(equipped(GuiAuditor), [1]);
}

#[test]
fn a_capture_is_not_shown_after_a_later_step() {
    let rig = on_screen(Screen::Shared);
    rig.manager([plan("R1").with("next", "gui"), plan("R2"), done()]);
    assert!(rig.run().is_complete());
    assert_omits(&rig.prompt(GuiAuditor, 2), "step_screenshot");
    assert_eq!(rig.desk.shown().len(), 1);
}

#[test]
fn a_failed_capture_is_recorded_and_the_audit_goes_on() {
    let rig = on_screen(Screen::Shared);
    rig.desk.go_dark("the screen is locked");
    assert!(rig.run().is_complete());
    let reasons = rig.events(|event| if let Event::CaptureFailed { reason, .. } = event { Some(reason) } else { None });
    assert_eq!(reasons, ["the screen is locked"]);
    assert_omits(&rig.prompt(GuiAuditor, 1), "step_screenshot");
}

#[test]
fn a_desktop_elsewhere_is_not_captured() {
    let rig = on_screen(Screen::None);
    assert!(rig.run().screenshots().all(|shot| shot.source != Origin::Harness));
}

#[test]
fn with_no_display_the_manager_is_told_and_a_gui_step_is_refused() {
    let rig = Rig::new();
    rig.manager([plan("R1").with("next", "gui"), give_up()]);
    assert_eq!(rig.run().rounds_run(), 0);
    assert_says(&rig.prompt(Manager, 1), "This run has no display, so the `gui` route is closed.");
    assert_says(&rig.prompt(Manager, 2), "refused: the `gui` route is closed, because this run has no display");
}

#[test]
fn a_picture_outlives_a_crash_and_a_lost_virtual_screen_is_told() {
    for (screen, is_lost) in [(Screen::Virtual, true), (Screen::Shared, false)] {
        let mut rig = on_screen(screen);
        rig.crash_on(|event| matches!(event, Event::Pictured(_)));
        rig.run_to_crash();
        let run = rig.resume();
        assert_eq!(takers(&run), [(GuiExecutor, Origin::Desktop), (GuiAuditor, Origin::Desktop)]);
        assert_eq!(rig.notes().contains(&Note::DesktopLost), is_lost);
        assert_eq!(rig.prompt(GuiAuditor, 1).contains("The harness has closed the windows"), is_lost);
        assert_eq!(rig.prompt(Manager, 2).contains("resumed on a new virtual screen"), is_lost);
    }
}

#[test]
fn a_verdict_on_a_lost_desktop_lapses() {
    for (screen, audits) in [(Screen::Virtual, 2), (Screen::Shared, 1)] {
        let mut rig = on_screen(screen);
        rig.crash_on(round_ended);
        rig.run_to_crash();
        assert!(rig.resume().is_complete());
        assert_eq!(rig.calls(GuiAuditor), audits);
    }
}

#[test]
fn an_app_passes_only_with_a_picture_of_it() {
    for (origin, passes) in [(Origin::App, true), (Origin::Browser, false), (Origin::Desktop, false)] {
        let rig = with_browser();
        photographing(&rig, CliAuditor, origin);
        let run = rig.run();
        assert_eq!(run.is_complete(), passes);
        assert_says(&rig.prompt(CliAuditor, 1), "Try R1 in the browser");
        if !passes {
            assert_eq!(run.status_of("R1"), RequirementStatus::Open);
            assert_says(&rig.prompt(CliAuditor, 2), "it passed R1 with no screenshot of the app");
        }
    }
}

#[test]
fn an_earlier_audits_picture_does_not_pass_an_app() {
    let rig = with_browser();
    rig.manager([web_app(), look(), give_up()]);
    let desk = rig.desk.clone();
    rig.agent.play(CliAuditor, move |call, _| {
        if call > 1 {
            return approve().act();
        }
        desk.take(Origin::App);
        fail("R1").act()
    });
    assert_eq!(rig.run().status_of("R1"), RequirementStatus::Failed);
}

#[test]
fn an_app_that_does_not_start_can_be_failed_with_no_picture() {
    let rig = with_browser();
    rig.auditor([fail("R1")]);
    assert_eq!((rig.run().status_of("R1"), rig.calls(CliAuditor)), (RequirementStatus::Failed, 1));
}

#[test]
fn the_manager_cannot_swap_an_app_alone() {
    let rig = with_browser();
    rig.manager([web_app(), step(&["R1"]).editing(json!({"id": "R1", "app": "serve mock-up"})), give_up()]);
    rig.auditor([fail("R1")]);
    assert_eq!(rig.run().requirement("R1").terms.app.as_ref().unwrap().command, "npm start");
    assert!(rig.notes().iter().any(|note| matches!(note, Note::ChangesRefused { .. })));
}

#[test]
fn apps_are_taught_and_taken_only_with_a_browser() {
    for (language, browser) in [Language::English, Language::Chinese].into_iter().flat_map(|l| [(l, true), (l, false)])
    {
        let mut rig = with_browser();
        (rig.settings.language, rig.environment.browser) = (language, browser);
        let run = rig.run();
        let manager = rig.agent.episodes(Manager).remove(0);
        let is_in_schema = manager.schema.unwrap().pointer("/properties/requirements/items/properties/app").is_some();
        assert_eq!([manager.prompt.contains("$PORT"), is_in_schema, run.rounds_run() == 1], [browser; 3]);
        assert_eq!(rig.prompt(Manager, 2).contains("this run has no browser"), !browser);
    }
}

#[test]
fn the_chinese_prompts_name_the_same_tools() {
    let mut rig = on_screen(Screen::Virtual);
    (rig.settings.language, rig.environment.browser) = (Language::Chinese, true);
    rig.manager([web_app().with("next", "gui"), done()]);
    photographing(&rig, GuiAuditor, Origin::App);
    assert!(rig.run().is_complete());
    assert_says(&rig.prompt(GuiExecutor, 1), "`browser`");
    for tool in ["step_screenshot", "start_app", "browser_take_screenshot"] {
        assert_says(&rig.prompt(GuiAuditor, 1), tool);
    }
}

fn gui(id: &str) -> Value {
    plan(id).with("next", "gui")
}

#[test]
fn a_rollback_of_work_on_the_screen_closes_every_window_and_any_other_leaves_them() {
    for (second, closes) in [(gui("R2"), true), (plan("R2"), false)] {
        let mut rig = on_screen(Screen::Shared);
        rig.protect("locked");
        rig.manager([gui("R1"), second, gui("R3"), give_up()]);
        let (agent, open) = (rig.agent.clone(), Log::default());
        let seen = open.clone();
        rig.executor([make("locked")]);
        rig.agent.play(GuiExecutor, move |_, episode| {
            seen.push(agent.running().len());
            match episode.round {
                1 => make("book").leave_running(),
                2 => make("locked"),
                _ => claim(),
            }
        });
        rig.run();
        assert_eq!(rig.rollbacks().len(), 1);
        assert_eq!(open.all().last(), Some(&usize::from(!closes)));
        assert_eq!(rig.prompt(Manager, 3).contains("were closed, so that none saves"), closes);
        assert_eq!(rig.prompts(GuiExecutor).last().unwrap().contains("not saved in them, are gone"), closes);
    }
}

#[test]
fn a_window_outlasts_the_run_on_the_users_screen_or_if_any_step_is_to_leave_it_open() {
    for (screen, asked, stays) in
        [(Screen::Shared, false, true), (Screen::Virtual, false, false), (Screen::Virtual, true, true)]
    {
        let rig = on_screen(screen);
        rig.manager([gui("R1"), gui("R2").terms("service", asked), done()]);
        rig.agent.script(GuiExecutor, [claim().leave_running(), claim()]);
        assert!(rig.run().is_complete());
        rig.agent.lose_processes();
        assert_eq!(rig.agent.running().len(), usize::from(stays), "{screen:?} {asked}");
    }
}

#[test]
fn what_an_open_program_saves_during_an_audit_voids_it_and_the_users_own_edit_does_not() {
    for (path, is_void) in [("report.xlsx", true), ("out/report.pdf", true), ("notes.md", false), ("report.py", false)]
    {
        let rig = on_screen(Screen::Virtual);
        rig.agent.use_overlay();
        rig.agent.script(GuiExecutor, [make("report.xlsx").leave_running()]);
        let files = rig.files.clone();
        rig.agent.play(GuiAuditor, move |call, _| {
            if call == 1 {
                files.write(path, "meanwhile");
            }
            approve().act()
        });
        assert!(rig.run().is_complete());
        assert_eq!(rig.files.read(path).is_some_and(|text| text == "meanwhile"), !is_void, "{path}");
        assert_eq!(rig.prompt(GuiAuditor, 2).contains("which voids an audit"), is_void, "{path}");
    }
}

#[test]
fn the_manager_is_told_what_holds_for_gui_steps() {
    for (sandbox, writes_anywhere) in [(None, true), (Some(Sandbox::Workspace), false)] {
        let mut rig = on_screen(Screen::Virtual);
        rig.settings.sandbox = sandbox;
        rig.run();
        let prompt = rig.prompt(Manager, 1);
        assert_says(&prompt, "All others of `cli` steps end");
        assert_says(&prompt, "Its programs stay open for later steps");
        assert_eq!(prompt.contains("`gui` executors can write anywhere"), writes_anywhere);
        assert_eq!(prompt.contains("Executors can write only in the workspace"), !writes_anywhere);
    }
}
