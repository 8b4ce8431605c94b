// Real work in the current folder, with your config and your agent, as `lh-harness run` would do it.

use lh_project::{Host, Project};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let goal = std::env::var("GOAL").map_err(|_| "say what should be done in the variable GOAL")?;
    let host = Host::new(std::env::vars_os(), std::env::current_dir()?, std::env::home_dir())?;

    let run = Project::open(".", host)?.check("cargo test").protect("tests/**").start(goal).await?;

    println!("{}: {}", run.status().as_str(), run.final_response().unwrap_or_default());
    Ok(())
}
