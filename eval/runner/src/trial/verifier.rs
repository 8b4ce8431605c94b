//! Running a task's hidden tests, once the arm has stopped.

use camino::Utf8Path;
use lh_core::PortError;
use lh_core::agent::Access;
use lh_sandbox::{Launch, Sandbox, Settings};

use crate::Result;
use crate::files::{self, At};
use crate::task::Task;

const OUTPUT_BYTES: usize = 1 << 20;

/// Whether the work earns the whole reward. The tests are run where they lie, so the agent's
/// services still cannot see them. `logs` takes their output.
pub(super) async fn run(task: &Task, mut settings: Settings, logs: &Utf8Path) -> Result<bool> {
    files::empty(logs)?;
    // The tests run the agent's code, and their output is kept.
    settings.env.retain(|name, _| !name.to_str().is_some_and(lh_core::Secrets::is_secret_name));
    settings.read_only = vec![task.folder.clone()];
    let launch = Launch::new("bash").arg(&task.tests).env("LOGS_DIR", logs).merge_stderr();
    let sandbox = Sandbox::new(settings)?;
    let mut process = sandbox.spawn(launch.access(Access::working()).writable_folder(logs))?;

    let mut output = Vec::new();
    let exited = tokio::time::timeout(
        task.test_time,
        process.wait(|_, bytes| {
            output.extend(bytes.iter().take(OUTPUT_BYTES.saturating_sub(output.len())));
        }),
    );
    let is_late = exited.await.is_err();
    process.tree().kill().await?;
    files::write(&logs.join("output.txt"), &String::from_utf8_lossy(&output))?;
    // Work that makes the tests hang has failed them. Voiding it would let it try until it passes.
    if is_late {
        return Ok(false);
    }

    let file = logs.join("reward.txt");
    let reward = files::read_text(&file).at("read the verifier's reward in", &file)?;
    let reward = reward.trim().parse::<f64>().ok().filter(|reward| reward.is_finite());
    reward.map(|reward| reward >= 1.0).ok_or_else(|| PortError::new(format!("{file} holds no number")))
}
