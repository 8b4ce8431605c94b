//! Where a launch can write and what it can read, under mounts and under Landlock.

use lh_core::agent::Access;
use lh_sandbox::{Launch, Level, Sandbox};

use crate::levels::assert_report_is_true;
use crate::rig::{Site, finish, frozen, run, working};
use crate::users::{as_each_user, is_root};

const BOTH: [Level; 2] = [Level::Full, Level::Rules];

/// Those of `paths` that `launch` can append to. `~` is the home folder.
async fn writable<'a>(sandbox: &Sandbox, launch: impl Fn(&str) -> Launch, paths: &[&'a str]) -> Vec<&'a str> {
    let mut written = Vec::new();
    for &path in paths {
        if run(sandbox, launch(&format!("echo x >> {path}"))).await.exit.success() {
            written.push(path);
        }
    }
    written
}

#[tokio::test]
#[ignore = "needs namespaces and Landlock"]
async fn writes_go_only_to_the_workspace_temp_folders_and_caches() {
    let allowed = [
        "file",
        "$TMPDIR/file",
        "/dev/null",
        "~/.cache/file",
        "~/.cargo/registry/file",
        "~/.cargo/.package-cache",
        "../moved-pip/file",
    ];
    let denied = [
        "../outside",
        "~/.bashrc",
        "~/.cargo/bin/cargo",
        "~/.cargo/config.toml",
        "../runs/r/transcript",
        "../runs/new",
        "../token",
        "way-out/new",
    ];
    as_each_user(async |ground| {
        for level in BOTH {
            let mut site = ground.site(level);
            site.arrange(
                "mkdir -p ~/.cargo/bin; touch ../outside ~/.bashrc ~/.cargo/bin/cargo; chmod +x ~/.cargo/bin/*; ln -s ~ way-out",
            );
            site.settings.env.insert("PIP_CACHE_DIR".into(), site.path("../moved-pip").into());
            site.settings.env.insert("UV_CACHE_DIR".into(), site.path("../home").into());
            let path = format!("{}:/usr/bin:/bin", site.path("../home/.cargo/bin"));
            site.settings.env.insert("PATH".into(), path.into());
            let sandbox = site.sandbox();
            for launch in [working, frozen] {
                assert_eq!(writable(&sandbox, launch, &[&allowed[..], &denied].concat()).await, allowed);
                let temp = "for d in /tmp /var/tmp /dev/shm; do rm $(mktemp -p $d); done";
                run(&sandbox, launch(temp)).await.ok();
                assert!(!run(&sandbox, launch("rm ~/.bashrc")).await.exit.success());
            }
            assert!(sandbox.isolation().records_hidden);
            assert_report_is_true(&site).await;
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces and Landlock"]
async fn allowed_folders_and_backend_state_are_writable_for_that_launch_only() {
    as_each_user(async |ground| {
        for level in BOTH {
            let site = ground.site(level);
            site.write("../home/.agent.json", "");
            let sandbox = site.sandbox();
            let mut access = Access::frozen();
            access.allow_write = vec!["~/new/deep".into(), site.path("../runs/r")];
            let launch = |script: &str| {
                let launch = working(script).access(access.clone()).writable("~/.agent.json");
                launch.writable("~/.absent").writable_folder("~/.agent")
            };
            let paths = ["~/new/deep/f", "~/.agent.json", "~/.agent/f", "~/new/f", "~/.absent", "../runs/r/f"];
            assert_eq!(writable(&sandbox, launch, &paths).await, paths[..3]);
            assert_eq!(writable(&sandbox, working, &paths).await, [""; 0]);

            let temp = sandbox.temp_dir().unwrap();
            std::fs::write(temp.path().join("key"), "secret").unwrap();
            let peek = working(r#"cat "$DIR/key""#).env("DIR", temp.path());
            assert_eq!(run(&sandbox, peek.clone()).await.stdout, "");
            assert_eq!(run(&sandbox, peek.writable(temp.path())).await.stdout, "secret");
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces and Landlock"]
async fn an_allowed_folder_that_becomes_a_link_opens_nothing() {
    as_each_user(async |ground| {
        for level in BOTH {
            let site = ground.site(level);
            let (sandbox, mut access) = (site.sandbox(), Access::working());
            access.allow_write = vec![site.path("../tmp/out")];
            let launch = |script: &str| working(script).access(access.clone());
            run(&sandbox, launch("rmdir $TMPDIR/out; ln -s ~ $TMPDIR/out")).await.ok();
            assert_eq!(writable(&sandbox, launch, &["~/.bashrc", "file"]).await, ["file"]);
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces and Landlock"]
async fn records_behind_a_link_are_hidden_once_they_exist() {
    as_each_user(async |ground| {
        for level in BOTH {
            let mut site = ground.site(level);
            site.arrange("ln -s ../../state/runs .lh-harness/runs; ln -s loop loop");
            site.settings.hidden = vec![site.path(".lh-harness/runs"), site.path("loop")];
            let sandbox = site.sandbox();
            site.write("../state/runs/r", "secret");
            let peek = working("! cat .lh-harness/runs/r ../state/runs/r");
            assert_eq!(run(&sandbox, peek).await.ok().stdout, "");
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn mounts_shield_paths_within_writable_folders() {
    as_each_user(async |ground| {
        for mut site in [ground.site(Level::Full), Site::within("/tmp")] {
            site.write("data/big.bin", "big");
            site.write("../home/.agent/settings", "user's");
            site.settings.read_only.push(site.path("data/big.bin"));
            let script = r#"set +e; mount -o remount,rw,bind .lh-harness; umount -l .lh-harness ../runs
                rm -rf .lh-harness ../runs ../token; echo x | tee data/big.bin ~/.agent/settings >&2
                mv data elsewhere; mv "${PWD%/*}" "${PWD%/*}-moved"; cat ../runs/r/transcript ../token
                touch new; ln new data/new"#;
            let launch = working(script).writable_folder("~/.agent").read_only("~/.agent/settings");
            assert_eq!(run(&site.sandbox(), launch).await.ok().stdout, "");
            let paths = [".lh-harness/config.toml", "data/big.bin", "../home/.agent/settings", "../token"];
            assert_eq!(paths.map(|path| site.read(path)), ["config", "big", "user's", "secret"]);
            assert_eq!(site.read("../runs/r/transcript"), "secret");
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn only_the_user_can_make_a_read_only_name() {
    as_each_user(async |ground| {
        for site in [ground.site(Level::Full), Site::within("/tmp")] {
            site.arrange("mkdir ~/.agent ~/dots; echo dot > ~/dots/linked; ln -s ../dots/linked ~/.agent/linked");
            let names = ["new", "mine", "gone", "linked", "hooks/", "skills/"].map(|name| format!("~/.agent/{name}"));
            let agent = |script: &str| names.iter().fold(working(script).writable_folder("~/.agent"), Launch::read_only);
            let plant = r#"cd ~/.agent; set +e; test -e new && echo "it seems to exist"
                rm -rf new linked hooks .lh-*; mv ~/.agent ~/moved; mkdir -p hooks; echo x | tee new linked hooks/x skills/x >&2
                for name in new mine linked; do echo x > draft; mv -f draft $name; done; echo kept > state"#;
            let sandbox = site.sandbox();
            let first = run(&sandbox, agent(plant)).await.ok();
            // That of another run, which outlasts the first.
            let other = site.sandbox();
            let second = run(&other, agent("true")).await.ok();
            site.arrange("cd ~/.agent; echo mine > mine; mkdir -p skills/a; echo skill > skills/a/text");
            assert_eq!(first.stdout, "");
            drop((first, sandbox));
            assert_eq!(run(&other, working(plant).within(&second.view)).await.ok().stdout, "");
            site.arrange("cd ~/.agent; echo regretted > gone; rm gone");
            assert_eq!(run(&other, agent(&format!("{plant}; cat gone; true"))).await.ok().stdout, "");
            site.arrange("rm ~/.agent/.lh-*/gone.removed-*");
            drop((second, other));

            let listed = || site.arrange("cd ~/.agent; find . -mindepth 1 -printf '%P:%y\\n' | sort | xargs");
            let expected = "draft:f linked:l mine:f skills/a/text:f skills/a:d skills:d state:f\n";
            assert_eq!(listed(), expected);
            run(&site.sandbox(), agent(plant)).await.ok();
            assert_eq!(listed(), expected);
            assert_eq!(site.arrange("cd ~/.agent; cat mine linked skills/a/text state"), "mine\ndot\nskill\nkept\n");
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces and Landlock"]
async fn a_workspace_among_the_records_stays_open_and_they_stay_hidden() {
    as_each_user(async |ground| {
        for level in BOTH {
            let mut site = ground.site(level);
            site.write("../runs/r/checkout/file", "work");
            site.settings.root = site.path("../runs/r/checkout");
            site.settings.workdir = site.settings.root.clone();
            for launch in [working, frozen] {
                let script = "touch new; cat file; cat ../transcript || ! (echo >> ../transcript)";
                assert_eq!(run(&site.sandbox(), launch(script)).await.ok().stdout, "work");
            }
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces and Landlock"]
async fn a_confined_launch_cannot_signal_the_harness_or_read_its_environment() {
    as_each_user(async |ground| {
        for level in BOTH {
            let site = ground.site(level);
            let script = "kill -s KILL $PPID || echo spared; kill -s WINCH $HARNESS || echo spared; \
                cat /proc/$HARNESS/environ /proc/$PPID/environ || echo closed";
            let launch = working(script).env("HARNESS", std::process::id().to_string());
            assert_eq!(run(&site.sandbox(), launch).await.ok().stdout, "spared\nspared\nclosed\n");
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces and Landlock"]
async fn an_unconfined_executor_has_all_that_the_user_has() {
    as_each_user(async |ground| {
        let script = "touch ../outside; grep -E '^(Cap|NoNewPrivs|Seccomp)' /proc/self/status; \
            readlink /proc/self/ns/mnt /proc/self/ns/user";
        for level in BOTH {
            let (site, mut access) = (ground.site(level), Access::working());
            access.confined = false;
            let ran = run(&site.sandbox(), working(script).access(access)).await.ok();
            assert_eq!(ran.stdout, site.arrange(script));
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces and Landlock"]
async fn a_confined_program_has_no_capability_that_undoes_the_sandbox() {
    use rustix::thread::CapabilitySet as Set;
    as_each_user(async |ground| {
        for level in BOTH {
            let site = ground.site(level);
            let ran = run(&site.sandbox(), working("grep CapPrm /proc/self/status | cut -f2")).await;
            let held = Set::from_bits_retain(u64::from_str_radix(ran.stdout.trim(), 16).unwrap());
            assert!(!held.intersects(Set::SYS_ADMIN | Set::SYS_PTRACE | Set::DAC_READ_SEARCH | Set::MKNOD));
            assert_eq!(held.contains(Set::DAC_OVERRIDE), is_root());
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces and python3"]
async fn an_offline_view_has_a_loopback_of_its_own() {
    let connect =
        |port: &str| format!(r#"python3 -c "import socket; socket.create_connection(('127.0.0.1', {port}))""#);
    let serve = "python3 -c \"import socket; s = socket.create_server(('127.0.0.1', 8000)); \
        print(flush=True); s.accept()\"";
    as_each_user(async |ground| {
        let site = ground.site(Level::Full);
        let sandbox = site.sandbox();
        assert!(sandbox.isolation().offline);
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let outside = frozen(&connect(&listener.local_addr().unwrap().port().to_string()));
        run(&sandbox, outside.clone()).await.ok();
        assert!(run(&sandbox, outside.offline(true)).await.stderr.contains("refused"));

        let mut service = sandbox.spawn(frozen(serve).offline(true)).unwrap();
        service.next().await;
        run(&sandbox, frozen(&connect("8000")).within(&service.view())).await.ok();
        finish(&mut service).await.ok();
    })
    .await;
}
