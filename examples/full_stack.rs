//! The life of a run in a real folder: start it, verify it, export it and roll it back. It has
//! the sandbox, protection and records that the `lh-harness` command gives. A shell script plays the agent.

mod script;

use std::error::Error;

use lh_core::Cancel;
use lh_core::journal::RunStatus;
use lh_core::machine::RollbackTarget;
use lh_project::{Format, Host, Project};

const AGENT: &str = r#"
case $LH_HARNESS_ROLE in
    manager) if [ -f hello.txt ]; then echo "$2"; else echo "$1"; fi ;;
    cli_executor) echo hello > hello.txt && echo Written. ;;
    cli_auditor) echo "$3" ;;
    *) echo "$4" ;;
esac"#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let (workspace, home) = (scratch.path().join("project"), scratch.path().join("home"));
    std::fs::create_dir(&workspace)?;

    // Agents and checks get this environment and no other. The records are kept under `home`.
    let host = Host::new(std::env::vars_os().filter(|(name, _)| name == "PATH"), scratch.path(), Some(home))?;
    let agent = ["sh", "-c", AGENT, "agent", script::PLAN, script::DONE, script::VERDICT, script::REPLY];
    let project = Project::open("project", host)?
        .set("agent_command", agent)
        .set("max_time", "10m")
        .check("grep -q hello hello.txt")
        .on_notice(|notice| println!("{}: {notice}", notice.label()));

    let ended = project.start(script::GOAL).await?;
    println!("{}", ended.final_response().unwrap_or_default());
    assert_eq!((ended.status(), ended.checkpoints().len()), (RunStatus::Complete, 1));

    // Any process can do this later.
    let run = project.run(Some(ended.id()))?;
    assert_eq!(run.verify(&Cancel::default(), drop).await?.failed, 0);
    assert!(String::from_utf8(run.export(Format::Patch)?)?.contains("+hello"));
    run.roll_back(RollbackTarget::Round(0)).await?;
    assert!(!workspace.join("hello.txt").exists());
    Ok(())
}

#[test]
#[cfg(unix)]
fn runs() {
    main().unwrap();
}
