//! The overlay.

use std::fs;

use lh_core::agent::Access;
use lh_sandbox::{Confine, Freeze, Level};

use crate::levels::assert_report_is_true;
use crate::rig::{Site, finish, frozen, run, until, working};
use crate::users::{NOBODY, as_each_user, as_this_user, is_root};

const TREE: &str = "mkdir -p dir/sub empty; echo 1 > a; echo 2 > b; echo 3 > dir/c; \
    echo 4 > dir/sub/d; ln -s a link; echo 5 > \"$(printf 'odd\\377')\"";

#[tokio::test]
#[ignore = "needs namespaces"]
async fn touched_lists_real_changes_to_existing_paths_and_nothing_else() {
    let whole_folder = ["dir", "dir/c", "dir/sub", "dir/sub/d"];
    let cases: [(&str, &[&str]); 17] = [
        ("cat a; mkdir -p new/x; echo n > new/x/f; echo n > dir/sub/new", &[]),
        ("touch a dir dir/sub/d; : >> b; ln a hard", &[]),
        ("echo 9 > a; echo 1 > a; rm b; echo 2 > b; ln -sf a link", &[]),
        ("mv dir away; mv away dir", &[]),
        ("cp -p a t; echo 9 > a; touch -r t a", &["a"]),
        ("echo more >> dir/sub/d; : > b", &["b", "dir/sub/d"]),
        ("chmod +x a; chmod 700 empty", &["a", "empty"]),
        ("rm a odd*; rmdir empty", &["a", "empty", "odd\\xff"]),
        ("mv a b", &["a", "b"]),
        ("ln -sf b link; rm a; mkdir a; rm b; mkfifo b", &["a", "b", "link"]),
        ("rm -r dir", &whole_folder),
        ("mv dir away", &whole_folder),
        ("mv dir away; ln -s away dir", &whole_folder),
        ("rm -r dir; mkdir dir; echo 3 > dir/c", &["dir/sub", "dir/sub/d"]),
        ("rm -r dir; mkdir -p dir/sub; echo 3 > dir/c", &["dir/sub/d"]),
        ("mv dir away; mv empty dir", &["dir/c", "dir/sub", "dir/sub/d", "empty"]),
        ("echo 9 > dir/sub/d; chmod 0 dir/sub", &["dir/sub", "dir/sub/d"]),
    ];
    as_each_user(async |ground| {
        let site = ground.site(Level::Full);
        site.arrange(TREE);
        let listing = || site.arrange("ls -lRb --full-time; cat a b dir/c dir/sub/d");
        let (before, sandbox) = (listing(), site.sandbox());
        for (script, expected) in cases {
            assert_eq!(run(&sandbox, frozen(script)).await.ok().touched().await, expected, "{script}");
            assert_eq!(listing(), before, "{script}");
        }
        until("the overlays to go", || !site.scratch_entries().concat().contains("overlay-")).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn launches_share_a_view_and_the_harness_reads_through_it() {
    as_each_user(async |ground| {
        let site = ground.site(Level::Full);
        site.arrange(TREE);
        let sandbox = site.sandbox();
        let script = r#"echo first > report; rm b; mv dir/sub moved; mv dir/c dir/e; ln -s "$PWD/report" abs"#;
        let view = run(&sandbox, frozen(script)).await.ok().view;
        // Its own access is ignored.
        run(&sandbox, working("echo second >> report").within(&view)).await.ok();
        run(&sandbox, frozen("test ! -e report; test -e b")).await.ok();

        let read = |path: &str| view.resolve(path).map(|real| fs::read_to_string(real).unwrap());
        for (path, content) in [
            ("report", Some("first\nsecond\n")),
            ("abs", Some("first\nsecond\n")),
            ("dir/../link", Some("1\n")),
            ("moved/d", Some("4\n")),
            ("dir/e", Some("3\n")),
            ("b", None),
            ("dir/sub/d", None),
            ("../runs/r/transcript", None),
        ] {
            assert_eq!(read(path).as_deref(), content, "{path}");
        }
        assert!(view.resolve("../token").is_none() && !site.path("report").exists());
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn no_route_leads_around_the_overlay() {
    as_each_user(async |ground| {
        let site = ground.site(Level::Full);
        site.write("out/file", "real");
        let sandbox = site.sandbox();
        let mut executor = sandbox.spawn(working("sleep 200 & echo $! > pid")).unwrap();
        finish(&mut executor).await.ok();

        let mut access = Access::frozen();
        access.allow_write = vec![site.path("out"), site.path("absent"), site.base.clone()];
        let script = r#"set +e; umount -l "$PWD"; mv "$PWD" ../moved; echo a > "$PWD/out/file"
            echo b > /proc/$(cat pid)/cwd/out/file; echo c > "/proc/$PPID/root$PWD/out/file"
            echo d > "/proc/$HARNESS/root$PWD/out/file"; exit 0"#;
        let launch = frozen(script).access(access).writable(site.path("out"));
        run(&sandbox, launch.env("HARNESS", std::process::id().to_string())).await.ok();
        assert_eq!(site.read("out/file"), "real");
        assert!(!site.path("absent").exists());

        // Executors do see into each other, as `lsof` and `fuser` must.
        run(&sandbox, working("readlink /proc/$(cat pid)/fd/1")).await.ok();
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn the_overlay_covers_a_larger_root_also_in_the_temp_folder_and_unconfined() {
    as_each_user(async |ground| {
        assert_report_is_true(&Site::within("/tmp")).await;
        for mut site in [ground.site(Level::Full), Site::within("/tmp")] {
            site.write("top", "real");
            site.write("app/file", "real");
            site.settings.workdir = site.path("app");
            let mut access = Access::frozen();
            access.confined = false;
            let launch = frozen("echo x | tee file ../top ../../outside").access(access);
            assert_eq!(run(&site.sandbox(), launch).await.ok().touched().await, ["app/file", "top"]);
            assert_eq!([site.read("top"), site.read("../outside")], ["real", "x\n"]);
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn a_scratch_folder_within_the_workspace_works() {
    as_each_user(async |ground| {
        let mut site = ground.site(Level::Full);
        site.settings.scratch = site.path(".lh-harness/scratch");
        assert_report_is_true(&site).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn a_mount_within_the_workspace_rules_out_the_overlay() {
    as_each_user(async |ground| {
        let mut site = ground.site(Level::Full);
        (site.settings.root, site.settings.workdir) = ("/dev".into(), "/dev".into());
        let found = site.sandbox().isolation().clone();
        assert_eq!((found.freeze, found.confine), (Freeze::Checkout, Confine::MountNamespace));
        assert!(found.fallbacks[0].contains("what is mounted at \"/dev/"), "{found:?}");
    })
    .await;
}

#[tokio::test]
#[ignore = "needs root"]
async fn root_works_in_another_users_workspace_and_can_rename_frozen_folders() {
    assert!(is_root());
    as_this_user(async |ground| {
        let site = ground.site(Level::Full);
        site.arrange(&format!("{TREE}; chown -R {NOBODY} .; chmod 700 . dir"));
        let script = "echo x > dir/c; chmod 600 a; chown 1 b; stat -c %u .; \
            i=$(stat -c %i dir/sub); mv dir/sub moved; test $i = $(stat -c %i moved)";
        for launch in [frozen(script), working(script)] {
            assert_eq!(run(&site.sandbox(), launch).await.ok().stdout, format!("{NOBODY}\n"));
        }
    })
    .await;
}
