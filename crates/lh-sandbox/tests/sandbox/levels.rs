//! Whatever level this machine allows, what is reported is true and work goes on.

use lh_core::agent::Access;
use lh_sandbox::{Confine, Freeze, Level, Sandbox};

use crate::rig::{LEVELS, Site, frozen, run, working};

/// Compares the report with what launches can really do to the workspace and the records.
pub(crate) async fn assert_report_is_true(site: &Site) {
    site.write("file", "real");
    let sandbox = site.sandbox();
    let isolation = sandbox.isolation();

    let ran = run(&sandbox, frozen("printf changed > file")).await.ok();
    assert_eq!(std::fs::read(ran.view.resolve("file").unwrap()).unwrap(), b"changed");
    assert_eq!(ran.view.resolve("absent"), None);
    if isolation.freeze != Freeze::None {
        assert_eq!((site.read("file"), ran.touched().await), ("real".into(), vec!["file".into()]));
    } else {
        assert_eq!((site.read("file"), ran.touched().await), ("changed".into(), vec![]));
        assert!(!isolation.fallbacks.is_empty(), "a fallback has a reason");
    }

    let peek = run(&sandbox, working("cat ../runs/r/transcript ../token")).await;
    assert_eq!(isolation.records_hidden, !peek.stdout.contains("secret"), "{isolation:?}");
    run(&sandbox, working(r#"mkdir a b; touch a/f "$TMPDIR/t"; mv a/f b; echo > /dev/null"#)).await.ok();
    assert!(site.path("b/f").exists());
}

#[tokio::test]
async fn the_report_is_true_for_a_workspace_in_the_temp_folder() {
    for level in LEVELS {
        assert_report_is_true(&Site::new().level(level)).await;
    }
    let mut site = Site::new().level(Level::None);
    site.settings.checkout = false;
    assert_report_is_true(&site).await;
}

#[test]
fn the_settings_cap_the_level() {
    let rules = Site::new().level(Level::Rules).sandbox().isolation().clone();
    assert!(rules.freeze == Freeze::Checkout && rules.confine != Confine::MountNamespace);
    let none = Site::new().level(Level::None).sandbox().isolation().clone();
    assert_eq!((none.freeze, none.confine, none.offline), (Freeze::Checkout, Confine::None, false));

    let mut site = Site::new();
    site.settings.overlay = false;
    assert_eq!(site.sandbox().isolation().freeze, Freeze::Checkout);
    site.settings.checkout = false;
    assert_eq!(site.sandbox().isolation().freeze, Freeze::None);
}

#[tokio::test]
async fn an_executor_that_wrecks_the_harnesss_folders_fails_no_later_launch() {
    for (level, confined) in LEVELS.into_iter().zip([true; 3]).chain([(Level::Full, false)]) {
        let mut site = Site::new().level(level);
        site.write("sub/file", "");
        site.settings.workdir = site.path("sub");
        site.settings.hidden.push(site.path("records"));
        let sandbox = site.sandbox();
        let mut access = Access::working();
        access.confined = confined;

        let wreck = "set +e; cd ..; rm -rf .lh-harness sub ../runs ../scratch*; ln -s /usr records; exit 0";
        run(&sandbox, working(wreck).access(access)).await.ok();
        run(&sandbox, frozen("ls /usr/bin")).await.ok();
        run(&sandbox, working("touch made")).await.ok();
        assert!(site.path("sub/made").exists() && sandbox.temp_dir().is_ok());
    }
}

#[tokio::test]
async fn records_kept_in_the_workspace_itself_do_not_hide_it() {
    let mut site = Site::new();
    site.settings.hidden.push(site.settings.root.clone());
    let sandbox = site.sandbox();
    run(&sandbox, working("touch made")).await.ok();
    assert!(site.path("made").exists() && !sandbox.isolation().records_hidden);
    assert!(sandbox.isolation().fallbacks.last().unwrap().contains("is not shielded"));
}

#[test]
fn a_missing_workspace_is_named_and_not_made() {
    let site = Site::new();
    let mut settings = site.settings.clone();
    settings.workdir = site.path("mistyped");
    assert!(Sandbox::new(settings).unwrap_err().to_string().contains("mistyped"));
    assert!(!site.path("mistyped").exists());
}
