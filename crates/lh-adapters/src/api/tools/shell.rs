//! The `shell` and `search` tools.

use std::time::Duration;

use lh_core::text::HeadAndTail;
use serde::Deserialize;
use serde_json::json;

use super::{Attempt, Spec, Workshop};
use crate::api::history::Observation;

const DEFAULT_SECONDS: f64 = 600.0;
/// Of a larger output, even the spilled file has only the two ends.
const OUTPUT_BYTES: usize = 8 << 20;
/// A longer command would not fit in an argument list.
const ARGUMENT_BYTES: usize = 100_000;
const RUN_INPUT: &str = r#"eval "$(cat)" </dev/null"#;

/// Folders that hold nothing that a person wrote.
const UNSEARCHED: [&str; 7] = [".git", ".lh-harness", ".venv", "__pycache__", "node_modules", "target", "venv"];

pub(super) fn shell_spec() -> Spec {
    Spec::new(
        "shell",
        "Runs a command in a new shell, in the workspace, with no input. A process that is \
         started with & goes on running; send its output to a file.",
        &["command"],
        json!({
            "command": {"type": "string"},
            "timeout": {"type": "number", "description": "In seconds. The default is 600."},
        }),
    )
}

pub(super) fn search_spec() -> Spec {
    Spec::new(
        "search",
        "Finds lines that match an extended regular expression. With no pattern, it lists files.",
        &[],
        json!({
            "pattern": {"type": "string"},
            "path": {"type": "string", "description": "The default is the workspace."},
            "glob": {"type": "string", "description": "For file names, such as *.rs"},
        }),
    )
}

#[derive(Deserialize)]
pub(super) struct Run {
    command: String,
    timeout: Option<f64>,
}

pub(super) async fn run(Run { command, timeout }: Run, workshop: &mut Workshop<'_>) -> Attempt {
    let seconds = timeout.filter(|seconds| *seconds > 0.0).unwrap_or(DEFAULT_SECONDS);
    let limit = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    let launch = workshop.launch(super::posix::shell(workshop.sandbox, &["bash", "sh"])).merge_stderr().arg("-c");
    // On Windows the shell would take its own command line apart by other rules than it was quoted with.
    let fits = command.len() < ARGUMENT_BYTES && !cfg!(windows);
    let launch = if fits { launch.arg(command) } else { launch.arg(RUN_INPUT).stdin(command) };

    let mut output = HeadAndTail::new(OUTPUT_BYTES);
    let exit = workshop.run(launch, limit, |_, bytes| {
        output.push(bytes);
        true
    });
    let ending = match exit.await? {
        Some(exit) if exit.success() => return Ok(Observation::new(output.text())),
        Some(exit) => exit.to_string(),
        None => format!("ended after its timeout of {seconds} s"),
    };
    Err(format!("{}\n[{ending}]", output.text().trim_end()).trim_start_matches('\n').to_owned())
}

#[derive(Deserialize)]
pub(super) struct Search {
    pattern: Option<String>,
    path: Option<String>,
    glob: Option<String>,
}

pub(super) async fn search(search: Search, workshop: &mut Workshop<'_>) -> Attempt {
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let path = given(search.path).unwrap_or_else(|| ".".into());
    let path = if path.starts_with(['-', '!', '(']) { format!("./{path}") } else { path };
    let glob = given(search.glob).unwrap_or_else(|| "*".into());
    let glob = match glob.replace("**/", "") {
        nested if nested.contains('/') => ["-path".into(), format!("*/{}", nested.trim_start_matches("./"))],
        name => ["-name".into(), name],
    };
    let skipped = UNSEARCHED.map(|name| format!("-name {name}")).join(" -o ");
    let files = format!(r#"find -H "$1" ! -path "$1" -type d \( {skipped} \) -prune -o -type f "$2" "$3""#);
    let pattern = given(search.pattern);
    // `find` fails when `grep` matches nothing, so the path and the pattern are tried apart.
    let script = match pattern {
        None => format!(r#"ls -d "$1" >/dev/null && {files} -print | sort"#),
        Some(_) => format!(
            r#"ls -d "$1" >/dev/null || exit; grep -E -e "$4" /dev/null; [ $? = 1 ] || exit 2
               {files} -exec grep -nIE -e "$4" /dev/null {{}} + || true"#
        ),
    };
    let arguments = [&path, &glob[0], &glob[1], pattern.as_deref().unwrap_or_default()];
    let found = workshop.helper(&script, &arguments, Vec::new(), OUTPUT_BYTES).await?;
    let found = String::from_utf8_lossy(&found);
    Ok(Observation::new(if found.is_empty() { "Nothing matches." } else { &found }))
}
