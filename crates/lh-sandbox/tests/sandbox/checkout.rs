//! With no overlay, a frozen launch works in a copy that behaves like the workspace.

use std::path::Path;

use lh_core::agent::Access;
use lh_core::workspace::Class;
use lh_sandbox::{Freeze, Launch, Level, Sandbox};

use crate::rig::{LEVELS, Site, frozen, run, working};

pub(crate) const GIT: &str = "export GIT_AUTHOR_NAME=t GIT_COMMITTER_NAME=t EMAIL=t@example.com";

pub(crate) fn classify(folder: &Path) -> Option<Class> {
    match folder.file_name()?.to_str()? {
        "node_modules" | ".venv" => Some(Class::Dependencies),
        "target" | "__pycache__" => Some(Class::Output),
        _ => None,
    }
}

pub(crate) fn without_overlay(mut site: Site) -> Site {
    (site.settings.overlay, site.settings.classify) = (false, classify);
    assert_eq!(site.sandbox().isolation().freeze, Freeze::Checkout);
    site
}

fn sites() -> [Site; 3] {
    LEVELS.map(|level| without_overlay(Site::new().level(level)))
}

/// What a launch printed. Its turn is over afterwards.
pub(crate) async fn output(sandbox: &Sandbox, launch: Launch) -> String {
    let ran = run(sandbox, launch).await.ok();
    ran.touched().await;
    ran.stdout
}

pub(crate) fn check(script: &str) -> Launch {
    frozen(script).keep_output()
}

/// Names, kinds, modes, link targets, content and modification times.
pub(crate) const PICTURE: &str = r#"find . | sort | while IFS= read -r path; do
    if [ -L "$path" ]; then echo "$path -> $(readlink "$path")"
    elif [ -d "$path" ]; then echo "$path $(ls -ld "$path" | cut -c1-10)"
    else echo "$path $(ls -l "$path" | cut -c1-10) $(cksum < "$path") $(date -r "$path" +%s.%N)"; fi
done"#;

#[tokio::test]
async fn whatever_either_side_did_the_next_launch_sees_the_workspace() {
    const EDITS: [&str; 12] = [
        "echo $N >> @",
        "echo $N > @",
        "rm -rf @",
        "rm -rf @; echo $N > @",
        "rm -rf @; mkdir -p @/a",
        "rm -rf @; ln -s b @",
        "mkdir -p @",
        "chmod 700 @",
        "touch -t 200102030405 @",
        "mv @ b",
        "cp -pR @ a",
        "ln @ d/b",
    ];
    const PATHS: [&str; 8] = ["a", "b", "d", "d/a", "d/b", "d/a/a", "node_modules", "node_modules/a"];
    let mut seed = 17_u64;
    let mut edits = |count| {
        let mut random = |below: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (seed >> 33) as usize % below
        };
        let mut edit = |_| EDITS[random(12)].replace('@', PATHS[random(8)]).replace("$N", &random(10).to_string());
        format!("set +e; {}; exit 0", (0..count).map(&mut edit).collect::<Vec<_>>().join("; "))
    };
    for site in sites() {
        let sandbox = site.sandbox();
        for _ in 0..20 {
            let (theirs, mine, before) = (edits(4), edits(3), site.arrange(PICTURE));
            let seen = output(&sandbox, check(&format!("{PICTURE}; {theirs}"))).await;
            assert_eq!((&seen, &site.arrange(PICTURE)), (&before, &before), "{theirs}");
            site.arrange(&mine);
        }
    }
}

#[tokio::test]
async fn touched_lists_the_launchs_changes_and_not_the_users() {
    for site in sites() {
        site.arrange("mkdir -p d/e; for f in .env same mode mine d/e/f; do echo old > $f; done; ln -s same link");
        let sandbox = site.sandbox();
        let script = "rm -r .env d; echo old > same; chmod +x mode; ln -sf mode link; touch new; mkdir -m 0 shut";
        let ran = run(&sandbox, frozen(script)).await.ok();
        site.write("mine", "my edit");
        assert_eq!(ran.touched().await, [".env", "d", "d/e", "d/e/f", "link", "mode"]);
        assert_eq!(output(&sandbox, frozen("test ! -e shut; cat .env mine")).await, "old\nmy edit");
    }
}

#[tokio::test]
async fn only_what_changed_is_copied_again_and_nothing_is_shared() {
    for site in sites() {
        site.arrange("mkdir node_modules; echo 1 | tee large edited node_modules/a");
        // A file that has only just been written is not trusted to stay as it is.
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        let sandbox = site.sandbox();
        let mut stamps = Vec::new();
        for _ in 0..2 {
            let view = sandbox.prepare(&Access::frozen()).await.unwrap().unwrap();
            stamps.push(["large", "node_modules/a", "edited"].map(|name| {
                let meta = view.resolve(name).unwrap().metadata().unwrap();
                use std::os::unix::fs::MetadataExt;
                assert_eq!(meta.nlink(), 1);
                (meta.ino(), meta.ctime(), meta.ctime_nsec(), meta.len())
            }));
            site.write("edited", "longer");
        }
        assert!(stamps[0][..2] == stamps[1][..2] && stamps[0][2] != stamps[1][2]);
    }
}

#[tokio::test]
async fn large_dependencies_follow_installs_and_every_agents_edit() {
    let site =
        without_overlay(Site::within(if cfg!(target_os = "linux") { "/dev/shm" } else { "/tmp" }).level(Level::None));
    site.arrange("mkdir node_modules; cd node_modules; mkdir $(seq 2100) 999/lib; echo 1 > 999/lib/a");
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    let (sandbox, file) = (site.sandbox(), "node_modules/999/lib/a");
    let seen = async || output(&sandbox, check(&format!("test -d node_modules/1; cat {file}"))).await;
    output(&sandbox, check("rmdir node_modules/1")).await;
    assert_eq!([seen().await, seen().await], ["1\n"; 2]);
    output(&sandbox, frozen(&format!("echo 2 > {file}"))).await;
    assert_eq!(seen().await, "1\n");
    run(&sandbox, working(&format!("echo 3 > {file}"))).await.ok();
    assert_eq!(seen().await, "3\n");
}

#[tokio::test]
async fn output_stays_warm_only_while_it_can_be_trusted() {
    for site in sites() {
        site.arrange("mkdir target; echo mine > target/app; echo 1 > source; touch -t 200101010000 old");
        let sandbox = site.sandbox();
        let build = || check("echo built > target/app");
        let seen = async || output(&sandbox, frozen("cat target/app")).await;

        output(&sandbox, build()).await;
        assert_eq!([seen().await, seen().await], ["built\n"; 2]);
        output(&sandbox, frozen("echo forged > target/app")).await;
        assert_eq!(seen().await, "mine\n", "an auditor leaves nothing");

        output(&sandbox, check("echo 2 > source; echo built > target/app")).await;
        assert_eq!(seen().await, "mine\n", "it was built from another source");

        output(&sandbox, build()).await;
        site.arrange("mv old source");
        assert_eq!(seen().await, "mine\n", "the source does not look newer");

        output(&sandbox, build()).await;
        site.arrange("echo executor > target/app");
        assert_eq!(seen().await, "executor\n");
        site.arrange("rm -r target");
        output(&sandbox, frozen("test ! -e target")).await;
    }
}

#[tokio::test]
async fn paths_read_as_the_users_own_and_lead_to_the_copy() {
    for mut site in sites() {
        site.write("sub/file", "real");
        site.write("../common/lib", "shared");
        site.settings.workdir = site.path("sub");
        let (file, root) = (site.path("sub/file"), &site.settings.root);
        site.settings.env.insert("FILE".into(), file.as_str().into());
        std::os::unix::fs::symlink(&file, site.path("link")).unwrap();
        site.write(".env", &format!("DATABASE='{file}'"));
        let sandbox = site.sandbox();

        let script = format!(
            r#". ../.env; read -r told; printf 1 > '{file}'; printf 2 >> "$FILE"; printf 3 >> "$told"
            printf 4 >> ../link; printf 5 >> "$DATABASE"; cat file ../../common/lib; pwd -P"#
        );
        let ran = run(&sandbox, frozen(&script).stdin(format!("{file}\n"))).await.ok();
        assert_eq!(ran.stdout, format!("12345shared{root}/sub\n"));
        assert_eq!(std::fs::read(ran.view.resolve(&file).unwrap()).unwrap(), b"12345");
        assert_eq!(ran.view.resolve("../../common/lib").unwrap(), site.path("../common/lib"));
        assert_eq!((ran.touched().await, site.read("sub/file")), (vec!["sub/file".into()], "real".into()));
    }
}

#[tokio::test]
async fn git_works_and_never_writes_the_users_repository() {
    for level in LEVELS {
        for workspace in ["", "../tree", "module"] {
            let mut site = without_overlay(Site::new().level(level));
            site.arrange(&format!(
                "{GIT}; git init -q; echo 1 > f; git add f; git commit -qm first; git worktree add -q ../tree
                git -c protocol.file.allow=always submodule -q add ../tree module; git commit -qm second"
            ));
            let main = site.settings.root.clone();
            site.settings.root = site.path(workspace).canonicalize_utf8().unwrap();
            site.settings.workdir = site.settings.root.clone();
            site.write("f", "2\n");
            let look = "git status -s; git diff; git log --all --oneline; git rev-parse --show-toplevel";
            // Git renews the date of an object that it is asked to store and already has.
            let picture = format!("cd '{main}'; {PICTURE} | sed '/\\/objects\\//s/ [0-9]*\\.[0-9N]*$//'");
            let expected = site.arrange(look);
            let (sandbox, before) = (site.sandbox(), site.arrange(&picture));

            let script = format!("{look}; git diff-files --name-only >&2; {GIT}; git commit -qam third; git gc -q");
            for _ in 0..2 {
                let ran = run(&sandbox, frozen(&script)).await.ok();
                assert_eq!((&ran.stdout, &*ran.stderr, ran.touched().await), (&expected, "f\n", vec![]));
            }
            assert_eq!(site.arrange(&picture), before);
        }
    }
}

#[tokio::test]
async fn what_is_too_large_is_linked_to_and_records_are_left_out() {
    for mut site in sites() {
        site.write("data/huge", &"x".repeat(1 << 20));
        site.write("data/small", "");
        site.write("records/journal", "secret");
        site.settings.hidden.push(site.path("records"));
        site.settings.largest_checkout = 1 << 19;
        let script = "test ! -L data/small; test ! -e records/journal; echo 1 > data/small; wc -c < data/huge";
        let ran = run(&site.sandbox(), frozen(script)).await.ok();
        assert_eq!(ran.stdout.trim(), "1048576");
        // A clone costs nothing.
        assert!(
            cfg!(target_os = "macos")
                || ran.view.resolve("data/huge").unwrap().canonicalize().unwrap() == site.path("data/huge")
        );
    }
}

#[tokio::test]
async fn launches_share_a_turn_until_an_executor_starts() {
    let site = without_overlay(Site::new().level(Level::None));
    let sandbox = site.sandbox();
    let _auditor = run(&sandbox, frozen("touch notes")).await.ok();
    run(&sandbox, frozen("test -e notes")).await.ok();
    run(&sandbox, working("touch work")).await.ok();
    run(&sandbox, frozen("test ! -e notes; test -e work")).await.ok();
}
