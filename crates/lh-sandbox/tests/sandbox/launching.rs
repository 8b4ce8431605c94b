//! Arguments, environment, input, output and the errors of a start.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use lh_core::agent::Stream;
use lh_sandbox::{ErrorKind, Event, Exit, Launch};
use tokio::io::AsyncWriteExt;

use crate::rig::{LEVELS, Site, finish, run, until, working};

#[tokio::test]
async fn arguments_environment_and_folder_arrive_as_given() {
    for level in LEVELS {
        let mut site = Site::new().level(level);
        site.settings.env.extend([("KEPT", "1"), ("GONE", "2"), ("PWD", "/")].map(|(k, v)| (k.into(), v.into())));
        let script = r#"echo "$0|$KEPT|${GONE-unset}|$NEW|${CARGO-unset}"; pwd; echo oops >&2; exit 7"#;
        let launch = Launch::new("sh").args(["-c", script, "a 'b' $c"]).env("NEW", "é=1").env_remove("GONE");
        let ran = run(&site.sandbox(), launch).await;
        let stdout = format!("a 'b' $c|1|unset|é=1|unset\n{}\n", site.settings.workdir);
        assert_eq!((ran.exit, ran.stdout, &*ran.stderr), (Exit::Code(7), stdout, "oops\n"));
    }
}

#[tokio::test]
async fn a_large_input_flows_while_the_output_is_read() {
    let (site, text) = (Site::new(), "漢字 and a line\n".repeat(130_000));
    assert!(text.len() > 2 << 20);
    assert!(run(&site.sandbox(), Launch::new("cat").stdin(text.clone())).await.ok().stdout == text);
    run(&site.sandbox(), working("exit 0").stdin(text)).await.ok();
    assert_eq!(run(&site.sandbox(), Launch::new("cat")).await.ok().stdout, "");
}

#[tokio::test]
async fn an_open_input_carries_a_conversation() {
    let site = Site::new();
    let mut process = site.sandbox().spawn(Launch::new("cat").open_stdin()).unwrap();
    let mut stdin = process.take_stdin().unwrap();
    for line in ["ping\n", "pong\n"] {
        // A wait that is given up loses nothing.
        assert!(tokio::time::timeout(Duration::from_millis(5), process.next()).await.is_err());
        stdin.write_all(line.as_bytes()).await.unwrap();
        assert_eq!(process.next().await, Event::Output(Stream::Stdout, line.into()));
    }
    drop(stdin);
    assert_eq!(process.next().await, Event::Exited(Exit::Code(0)));
    assert_eq!(process.next().await, Event::Exited(Exit::Code(0)));
}

#[tokio::test]
async fn merged_outputs_keep_their_order() {
    let site = Site::new();
    let launch = working("echo 1; echo 2 >&2; echo 3; echo 4 >&2").merge_stderr();
    let ran = run(&site.sandbox(), launch).await;
    assert_eq!((&*ran.stdout, &*ran.stderr), ("1\n2\n3\n4\n", ""));
}

#[tokio::test]
async fn a_slow_reader_gets_all_that_was_written_before_the_exit() {
    let site = Site::new();
    let mut process = site.sandbox().spawn(working("echo out; echo err >&2")).unwrap();
    let tree = process.tree();
    until("the exit", || !tree.is_alive()).await;
    assert!(matches!(process.next().await, Event::Output(..)));
    tokio::time::sleep(Duration::from_millis(150)).await;
    assert!(matches!(process.next().await, Event::Output(..)));
    assert_eq!(process.next().await, Event::Exited(Exit::Code(0)));
}

#[tokio::test]
async fn signals_start_with_their_default_actions() {
    let site = Site::new();
    let ran = run(&site.sandbox(), working("kill -s PIPE $$; echo ignored")).await;
    assert_eq!(ran.exit, Exit::Signal(libc::SIGPIPE));
}

#[tokio::test]
async fn a_program_that_cannot_start_says_why() {
    let mut site = Site::new();
    let path = format!("{}:/usr/bin:/bin", site.path("../bin"));
    site.settings.env.insert("PATH".into(), path.into());
    site.write("../bin/plain", "#!/bin/sh\n");
    site.write("../bin/true", "shadows nothing, since it cannot run");
    // Written by another process: a fork in a parallel test could hold this one's files open.
    site.arrange(r"printf '#!/bin/sh\r\n' > crlf; printf 'echo hi\n' > bare; chmod +x crlf bare");
    let sandbox = site.sandbox();

    for (launch, kind, words) in [
        (Launch::new("no-such-agent"), ErrorKind::NotFound, "\"no-such-agent\": it was not found on PATH"),
        (Launch::new("./no/such"), ErrorKind::NotFound, "it was not found"),
        (Launch::new("./crlf"), ErrorKind::NotFound, "its interpreter was not found"),
        (Launch::new("plain"), ErrorKind::NotExecutable, "it is not executable"),
        (Launch::new("/"), ErrorKind::NotExecutable, "it is not executable"),
        (Launch::new("./bare"), ErrorKind::NotExecutable, "not a program for this machine"),
        (Launch::new("true").arg("a\0b"), ErrorKind::Io, "NUL byte"),
        (Launch::new("true").arg("x".repeat(8 << 20)), ErrorKind::Io, "too long"),
    ] {
        let error = sandbox.spawn(launch).unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert!(error.to_string().contains(words) && error.hint().is_some(), "{error}");
    }
    assert_eq!(sandbox.find_program("plain"), None);
    assert!(sandbox.find_program("true").unwrap().parent().unwrap() != site.path("../bin"));
}

#[tokio::test]
async fn a_private_temp_folder_reaches_its_launch_and_is_then_removed() {
    for level in LEVELS {
        let site = Site::new().level(level);
        let sandbox = site.sandbox();
        let temp = sandbox.temp_dir().unwrap();
        let path = temp.path().to_owned();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        std::fs::write(path.join("schema"), "{}").unwrap();

        let script = r#"cd "$DIR"; cp schema answer; mkdir -p a/b; chmod 0 a"#;
        let launch = crate::rig::frozen(script).env("DIR", &path).writable(&path);
        finish(&mut sandbox.spawn(launch).unwrap()).await.ok();
        assert_eq!(std::fs::read_to_string(path.join("answer")).unwrap(), "{}");
        drop(temp);
        until("it is removed", || !path.exists()).await;
        drop(sandbox);
        assert_eq!(site.scratch_entries(), [""; 0]);
    }
}

#[tokio::test]
async fn git_waits_for_no_editor_pager_or_password() {
    let mut site = Site::new();
    for name in ["EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "PAGER", "GIT_ASKPASS", "SSH_ASKPASS"] {
        site.settings.env.insert(name.into(), "/bin/echo".into());
    }
    site.settings.env.insert("GPG_TTY".into(), "/dev/pts/0".into());
    let script = r#"git() { command git -c core.editor=person -c core.pager=person -c credential.helper= "$@"; }
        git var GIT_EDITOR; git var GIT_PAGER; echo "$EDITOR $PAGER $GPG_TTY"
        printf 'protocol=https\nhost=example.com\n' | git credential fill > /dev/null || echo unasked"#;
    let said = async |site: &Site| finish(&mut site.sandbox().spawn(Launch::shell(script)).unwrap()).await.stdout;
    assert_eq!(said(&site).await, "true\ncat\ntrue cat \nunasked\n");
    site.settings.env.insert("CI".into(), "true".into());
    assert_eq!(said(&site).await, "true\ncat\ntrue cat \n");
}
