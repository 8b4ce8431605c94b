//! Tools that write in the home folder, or that mind who owns a file, work inside the sandbox.

use std::os::unix::fs::PermissionsExt;

use lh_core::agent::Access;
use lh_sandbox::Level;

use crate::rig::{Site, frozen, run, working};
use crate::users::{as_each_user, is_root};

const BOTH: [Level; 2] = [Level::Full, Level::Rules];

/// Puts programs of these names on the `PATH`. The sandbox only looks whether they are there.
fn install(site: &mut Site, names: &str) {
    site.arrange(&format!("mkdir ../bin; for name in {names}; do ln -s /bin/true ../bin/$name; done"));
    site.settings.env.insert("PATH".into(), format!("{}:/usr/bin:/bin", site.path("../bin")).into());
}

#[tokio::test]
#[ignore = "needs namespaces and Landlock"]
async fn a_tool_gets_a_private_folder_unless_its_own_is_allowed() {
    as_each_user(async |ground| {
        for level in BOTH {
            let mut site = ground.site(level);
            install(&mut site, "uvx pipx pipenv hatch dotnet pnpm");
            site.write("web/pnpm-lock.yaml", "");
            site.write("../home/.local/share/uv/tools/ruff/receipt", "installed ");
            site.write("../home/.nuget/NuGet/NuGet.Config", "feeds");
            let sandbox = site.sandbox();
            let script = r#"for folder in "$UV_TOOL_DIR" "$PIPX_HOME" "$WORKON_HOME" "$HATCH_DATA_DIR" "$DOTNET_CLI_HOME" \
                    "$npm_config_store_dir"
                do mktemp "$folder/.XXXXXX" >&2; done; test -f "$HATCH_CONFIG"
                cat "$UV_TOOL_DIR/ruff/receipt" "$DOTNET_CLI_HOME/.nuget/NuGet/NuGet.Config"
                ! (echo >> "$UV_TOOL_DIR/ruff/receipt")"#;
            for launch in [working, frozen] {
                assert_eq!(run(&sandbox, launch(script)).await.ok().stdout, "installed feeds");
            }

            let mut access = Access::working();
            access.allow_write = vec!["~/.local/share/uv".into()];
            run(&sandbox, working(r#"test -z "$UV_TOOL_DIR" -a -n "$PIPX_HOME""#).access(access)).await.ok();

            // The harness makes nothing where a link of an agent's leads.
            run(&sandbox, working(r#"rm -r "$UV_TOOL_DIR"; ln -s ~ "$UV_TOOL_DIR""#)).await.ok();
            run(&sandbox, working("test ! -e ~/ruff")).await.ok();
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces and Landlock"]
async fn the_projects_own_environments_are_writable_and_those_of_others_are_not() {
    as_each_user(async |ground| {
        for level in BOTH {
            let mut site = ground.site(level);
            install(&mut site, "pipenv pdm");
            site.arrange(
                r#"here=$PWD; pdm="pdm/venvs/${PWD##*/}-hash-3.11"; mkdir -p ~/.local/share; cd ~/.local/share
                mkdir -p virtualenvs/ours virtualenvs/theirs "$pdm" pdm/venvs/theirs-hash-3.11
                echo "$here" > virtualenvs/ours/.project; echo ~ > virtualenvs/theirs/.project
                echo "$PWD/$pdm/bin/python" > "$here/.pdm-python""#,
            );
            let script = r#"test -z "$WORKON_HOME"; cd ~/.local/share
                for env in virtualenvs/* pdm/venvs/*; do ! mktemp "$env/XXXXXX" >&2 || echo "${env##*/}"; done"#;
            let name = site.settings.root.file_name().unwrap().to_owned();
            assert_eq!(run(&site.sandbox(), working(script)).await.ok().stdout, format!("ours\n{name}-hash-3.11\n"));

            site.arrange("echo ~/.local/share/pdm/venvs/theirs-hash-3.11/bin/python > .pdm-python");
            assert_eq!(run(&site.sandbox(), working(script)).await.ok().stdout, "ours\n");
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces, Landlock, git, gpg and ssh"]
async fn commits_are_signed_and_the_keys_stay_out_of_reach() {
    let commit = "git -c user.name=t -c user.email=t@example.com -c gpg.format=$FORMAT -c user.signingkey=$KEY \
        commit -qS --allow-empty -m signed; git cat-file commit HEAD | grep -o 'BEGIN [A-Z]*'";
    as_each_user(async |ground| {
        for level in BOTH {
            let site = ground.site(level);
            site.arrange(
                "git init -q; ssh-keygen -q -N '' -t ed25519 -f ~/key; \
                gpg -q --batch --passphrase '' --quick-gen-key t@example.com ed25519; gpgconf --kill all",
            );
            let (sandbox, keys) = (site.sandbox(), site.arrange("ls -lR --full-time ~/.gnupg/p*"));
            let with_gpg = format!(
                r#"FORMAT=openpgp KEY=t@example.com; {commit}; git verify-commit HEAD
                ! rm "$GNUPGHOME"/private-keys-v1.d/*; ! touch ~/.gnupg/gpg.conf"#
            );
            for launch in [working, frozen] {
                assert_eq!(run(&sandbox, launch(&with_gpg)).await.ok().stdout, "BEGIN PGP\n");
                let with_ssh = format!("FORMAT=ssh KEY=~/key; {commit}");
                assert_eq!(run(&sandbox, launch(&with_ssh)).await.ok().stdout, "BEGIN SSH\n");
            }
            assert_eq!(site.arrange("ls -lR --full-time ~/.gnupg/p*"), keys);

            site.arrange("gpgconf --launch gpg-agent");
            let script = format!(
                r#"test -z "$GNUPGHOME"; FORMAT=openpgp KEY=t@example.com; {commit}; git verify-commit HEAD
                ! HOME=$TMPDIR git verify-commit HEAD"#
            );
            let by_the_users_agent = run(&sandbox, working(&script)).await;
            site.arrange("gpgconf --kill all");
            assert_eq!(by_the_users_agent.ok().stdout, "BEGIN PGP\n");
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs root, namespaces and ssh"]
async fn ssh_reads_the_configs_that_root_owns() {
    const FOLDER: &str = "/var/lib/.lh-test-ssh";
    let made = is_root().then(|| {
        std::fs::create_dir_all(FOLDER).unwrap();
        for (name, mode) in [("a.conf", 0o644), ("b.conf", 0o644), ("other", 0o644), ("open", 0o666)] {
            let text = if name == "a.conf" { &format!("Include {FOLDER}/b*\n") } else { "ServerAliveInterval 31\n" };
            std::fs::write(format!("{FOLDER}/{name}"), text).unwrap();
            std::fs::set_permissions(format!("{FOLDER}/{name}"), PermissionsExt::from_mode(mode)).unwrap();
        }
    });
    as_each_user(async |ground| {
        let mut site = ground.site(Level::Full);
        // A folder on the `PATH` cannot have a colon in its name.
        site.settings.scratch = site.path("../scratch");
        site.write("../home/.ssh/config", &format!("Include {FOLDER}/a.c?nf\n"));
        site.write("own", &format!("Host *\n  Include {FOLDER}/other"));
        site.write("bad", &format!("Include {FOLDER}/open\n"));
        // Git, scp and rsync may all run it by its full path.
        let script = "{ /usr/bin/ssh -G -F ~/.ssh/config host; ssh -G -F own host; ssh -Fown -G host -- ls -F; } \
            | grep aliveinterval; ! ssh -G -F bad host";
        for launch in [working, frozen] {
            assert_eq!(run(&site.sandbox(), launch(script)).await.ok().stdout, "serveraliveinterval 31\n".repeat(3));
        }
    })
    .await;
    made.inspect(|()| std::fs::remove_dir_all(FOLDER).unwrap());
}

#[tokio::test]
#[ignore = "needs namespaces"]
async fn output_moves_to_one_later_overlay() {
    as_each_user(async |ground| {
        let site = ground.site(Level::Full);
        site.write("app/source", "real");
        let sandbox = site.sandbox();
        let built = run(&sandbox, frozen("mkdir app/out; echo built | tee app/out/lib app/source")).await.ok();
        let output = built.view.output(|path, _| path.ends_with("out"));
        drop(built);

        let launch = frozen("cat app/out/lib app/source || true; mv app/out moved || true").warm(output);
        let [first, second] = [run(&sandbox, launch.clone()).await, run(&sandbox, launch).await];
        assert_eq!((first.view.is_warm(), &*first.stdout), (true, "built\nreal"));
        assert_eq!((second.view.is_warm(), &*second.stdout), (false, "real"));
    })
    .await;
}
