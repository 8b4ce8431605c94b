//! Real tools get their work done inside the sandbox.

use lh_sandbox::Level;

use crate::rig::{Site, frozen, run, working};
use crate::users::as_each_user;

pub(crate) fn set(site: &mut Site, name: &str, value: impl Into<String>) {
    site.settings.env.insert(name.into(), value.into().into());
}

#[tokio::test]
#[ignore = "needs namespaces and cargo"]
async fn cargo_test_is_warm_and_can_rebuild_in_the_overlay() {
    as_each_user(async |ground| {
        let mut site = ground.site(Level::Full);
        // Cargo itself refuses a colon in the path of its build folder.
        site.settings.root = site.path("../ação 项目, a & $co");
        site.settings.workdir = site.settings.root.clone();
        set(&mut site, "PATH", format!("{}/bin:/usr/bin:/bin", ground.toolchain()));
        site.write("Cargo.toml", "[package]\nname = 'small'\nedition = '2024'\n[workspace]\n");
        site.write("src/lib.rs", "#[test]\nfn adds() { assert_eq!(1 + 1, 2) }\n");
        let sandbox = site.sandbox();
        let test = "cargo test --offline --lib 2>&1";
        let cold = run(&sandbox, working(test)).await.ok().stdout;
        assert!(cold.contains("Compiling") && !cold.contains("warning"), "{cold}");

        let warm = run(&sandbox, frozen(test)).await.ok();
        assert!(warm.stdout.contains("1 passed") && !warm.stdout.contains("Compiling"), "{}", warm.stdout);
        assert!(warm.touched().await.iter().all(|path| path.starts_with("target/")));

        // Incremental compilation links to the files of its last session, and renames folders.
        site.write("src/lib.rs", "#[test]\nfn adds() { assert_eq!(1 + 1, 2) }\n#[test]\nfn more() {}\n");
        let before = site.arrange("ls -lR --full-time");
        let rebuilt = run(&sandbox, frozen(test)).await.ok();
        assert!(rebuilt.stdout.contains("2 passed") && !rebuilt.stdout.contains("warning"), "{}", rebuilt.stdout);
        assert!(rebuilt.touched().await.iter().all(|path| path.starts_with("target/")));
        assert_eq!(site.arrange("ls -lR --full-time"), before);
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces, and pytest for /usr/bin/python3"]
async fn pytest_writes_its_caches_to_the_overlay_and_reads_warm_ones() {
    as_each_user(async |ground| {
        let site = ground.site(Level::Full);
        site.write("test_it.py", "def test_good(tmp_path): (tmp_path / 'f').touch()\ndef test_bad(): assert 0\n");
        let sandbox = site.sandbox();
        let test = "python3 -m pytest -q --last-failed";

        let cold = run(&sandbox, frozen(test)).await;
        assert!(cold.stdout.contains("1 failed, 1 passed in"), "{cold:?}");
        assert!(cold.view.resolve(".pytest_cache").is_some() && cold.touched().await.is_empty());
        assert_eq!(site.arrange("ls -A"), ".lh-harness\ntest_it.py\n");

        run(&sandbox, working(test)).await;
        let warm = run(&sandbox, frozen(test)).await;
        assert!(warm.stdout.contains("\n1 failed in"), "{warm:?}");
    })
    .await;
}

const GIT: &str = "export GIT_AUTHOR_NAME=t GIT_COMMITTER_NAME=t EMAIL=t@example.com";

#[tokio::test]
#[ignore = "needs namespaces, Landlock and git"]
async fn an_executor_commits_in_a_worktree_and_an_auditor_cannot() {
    as_each_user(async |ground| {
        for level in [Level::Full, Level::Rules] {
            let mut site = ground.site(level);
            site.arrange(&format!(
                "{GIT}; git init -q; git commit -q --allow-empty -m first; git worktree add -q ../tree"
            ));
            let main = std::mem::replace(&mut site.settings.root, site.base.join("tree"));
            site.settings.workdir = site.settings.root.clone();
            set(&mut site, "MAIN", main);
            let sandbox = site.sandbox();

            let work = format!(r#"{GIT}; touch f; git add f; git commit -qm second; ! touch "$MAIN/f""#);
            run(&sandbox, working(&work)).await.ok();
            let audit = format!("{GIT}; git status; git diff HEAD~; git commit -q --allow-empty -m third || :");
            run(&sandbox, frozen(&audit)).await.ok();
            assert_eq!(site.arrange("git log --format=%s"), "second\nfirst\n");

            // A pointer to any other folder opens nothing for the next run.
            run(&sandbox, working("echo gitdir: $HOME > .git")).await.ok();
            run(&site.sandbox(), working("! touch ~/f")).await.ok();
        }
    })
    .await;
}
