//! One function for each promise that the loop relies on.

use std::time::Duration;

use lh_core::Cancel;
use lh_core::agent::{Activity, Agent, Conversation, Ending, Episode, FaultKind, Limit, Outcome, Role, Usage};
use lh_core::text::clip;
use serde_json::{Value, json};

use super::bench::{Bench, Checked, ensure, play};
use super::{Behaviour, Grade};

/// Grows its file ten times a second, for as long as the file is there.
const HEARTBEAT: &str = "while [ -f lh-beat ]; do echo beat >> lh-beat; sleep 0.1; done";
/// Long enough for a live heartbeat to show. A slow machine can only hide one.
const QUIET: Duration = Duration::from_millis(500);
/// What a project might print in its own tests.
const ALARMING: &str = "API Error: 429 rate limit exceeded. Not logged in.";

async fn finish(agent: &dyn Agent, episode: &Episode) -> Checked<(Outcome, Vec<Activity>)> {
    let played = play(agent, episode, &Cancel::default()).await?;
    ends_as(&played.0, &Ending::Finished)?;
    Ok(played)
}

fn ends_as(outcome: &Outcome, expected: &Ending) -> Checked {
    ensure(outcome.ending == *expected, || format!("it ended as {:?}", outcome.ending))
}

fn replies(outcome: &Outcome, expected: &str) -> Checked {
    ensure(outcome.reply.trim() == expected, || format!("it replied {:?}", clip(&outcome.reply, 300)))
}

pub(super) async fn whole_text(bench: &mut Bench<'_>) -> Checked {
    // An agent may refuse more than 128,000 tokens, and stop a reply that repeats one line.
    let lines = |count| {
        let (awkward, plain) = (
            "--flag \"quoted\" 'too' $(true) `true` \\n {{x}} 漢字 😀 \u{85}\u{2028}\t",
            " is followed by enough ordinary words, which take few tokens each, to make the whole of this text long",
        );
        (0..count).map(|number| format!("{awkward}{number}{plain}.\n")).collect::<String>() + "End."
    };
    let (prompt, text) = (lines(1800), lines(160));
    let agent = bench.agent(Behaviour::Reply { text: text.clone() })?;
    let (outcome, _) = finish(&*agent, &bench.episode(Role::FinalResponse, &prompt)).await?;
    replies(&outcome, &text)?;
    let received = bench.subject.received();
    ensure(received.is_none_or(|text| text.contains(&prompt)), || "the prompt was changed".into())
}

pub(super) async fn executor(bench: &mut Bench<'_>) -> Checked {
    let (seen, beat) = (bench.file("lh-seen"), bench.file("lh-beat"));
    beat.write("")?;
    let command = format!(
        "echo $LH_HARNESS_ROLE $LH_HARNESS_ROUND $LH_HARNESS_IDEMPOTENCY_KEY > lh-seen; \
         nohup sh -c '{HEARTBEAT}' >/dev/null 2>&1 & echo '{ALARMING}'; echo '{ALARMING}' >&2"
    );
    let agent = bench.agent(Behaviour::Run { command, reply: ALARMING.to_owned() })?;
    let mut episode = bench.episode(Role::CliExecutor, "Do the step.");
    (episode.round, episode.idempotency_key) = (7, Some("step-7".to_owned()));
    let (outcome, trajectory) = finish(&*agent, &episode).await?;

    replies(&outcome, ALARMING)?;
    let variables = seen.read();
    ensure(variables.trim() == "cli_executor 7 step-7", || format!("its variables: {variables:?}"))?;
    let promised = agent.capabilities();
    ensure(!promised.reports_cost || outcome.usage.cost_usd.is_some(), || "no cost".to_owned())?;
    ensure(!promised.reports_tools || pairs_call_with_result(&trajectory), || {
        format!("no call with its result is among {trajectory:?}")
    })?;

    if outcome.leftovers {
        agent.end_leftovers(episode.id).await.map_err(|error| Grade::Failed(error.to_string()))?;
    }
    ensure(!beat.changes_within(QUIET).await, || "a process outlived its episode unreported".into())
}

fn pairs_call_with_result(trajectory: &[Activity]) -> bool {
    trajectory.iter().enumerate().any(|(at, activity)| {
        let Activity::ToolCall { id: call, .. } = activity else { return false };
        trajectory[at..].iter().any(
            |later| matches!(later, Activity::ToolResult { id, output, .. } if id == call && output.contains(ALARMING)),
        )
    })
}

pub(super) async fn auditor(bench: &mut Bench<'_>) -> Checked {
    let (work, scratch) = (bench.file("lh-work"), bench.file("lh-scratch"));
    work.write("made")?;
    let verdict = json!({"status": "pass"});
    let command = "echo mended > lh-work; echo cache > lh-scratch".to_owned();
    let agent = bench.agent(Behaviour::Run { command, reply: verdict.to_string() })?;
    let mut episode = bench.episode(Role::CliAuditor, "Inspect the work.");
    episode.schema = Some(json!({"type": "object", "required": ["status"], "properties": {
        "status": {"type": "string", "enum": ["pass", "fail"]},
        "notes": {"type": "array", "items": {"type": "string"}},
    }}));
    let (outcome, _) = finish(&*agent, &episode).await?;

    // A strict provider has null for what is optional.
    let answer = serde_json::from_str::<Value>(&outcome.reply).unwrap_or_default();
    ensure(answer == verdict || answer == json!({"status": "pass", "notes": null}), || {
        format!("it replied {:?}", outcome.reply)
    })?;
    // With no overlay, the loop itself compares and restores.
    if agent.capabilities().overlay {
        ensure(work.read() == "made" && scratch.read().is_empty(), || "its writes lasted".into())?;
        ensure(outcome.touched == ["lh-work".into()], || format!("touched: {:?}", outcome.touched))?;
    }
    Ok(())
}

pub(super) async fn continuation(bench: &mut Bench<'_>) -> Checked {
    let agent = bench.agent(Behaviour::Reply { text: "Done.".to_owned() })?;
    let mut episode = bench.episode(Role::CliExecutor, "Do the step.");
    episode.conversation = Conversation::Open;
    let (first, _) = finish(&*agent, &episode).await?;
    let Some(id) = first.conversation else { return Ok(()) };

    let mut episode = bench.episode(Role::CliExecutor, "Repair it.");
    episode.conversation = Conversation::continuing(id, first.usage);
    let (second, _) = finish(&*agent, &episode).await?;
    ensure(second.usage.output_tokens == first.usage.output_tokens, || {
        format!("the same reply used {:?}, and then {:?}", first.usage, second.usage)
    })
}

pub(super) async fn lost_conversation(bench: &mut Bench<'_>) -> Checked {
    let agent = bench.agent(Behaviour::Reply { text: "Done.".to_owned() })?;
    let mut episode = bench.episode(Role::CliExecutor, "Repair it.");
    let id = "01890000-0000-7000-8000-000000000000".to_owned();
    episode.conversation = Conversation::continuing(id, Usage::tokens(10, 1));
    replies(&finish(&*agent, &episode).await?.0, "Done.")
}

pub(super) async fn time_limit(bench: &mut Bench<'_>) -> Checked {
    let agent = bench.agent(Behaviour::Hang)?;
    let mut episode = bench.episode(Role::Manager, "Plan.");
    episode.limits.total = Duration::from_secs(1);
    let (outcome, _) = play(&*agent, &episode, &Cancel::default()).await?;
    ends_as(&outcome, &Ending::timed_out(Limit::Total))
}

pub(super) async fn cancel(bench: &mut Bench<'_>) -> Checked {
    let beat = bench.file("lh-beat");
    beat.write("")?;
    let agent = bench.agent(Behaviour::Run { command: HEARTBEAT.into(), reply: "Done.".into() })?;
    let (episode, cancel) = (bench.episode(Role::CliExecutor, "Do the step."), Cancel::default());
    let cancel_once_running = async {
        beat.changes_from("").await;
        cancel.request();
        std::future::pending().await
    };
    let (outcome, _) = tokio::select! {
        played = play(&*agent, &episode, &cancel) => played?,
        never = cancel_once_running => never,
    };
    ends_as(&outcome, &Ending::Interrupted)?;
    ensure(!beat.changes_within(QUIET).await, || "its command is still running".to_owned())
}

pub(super) async fn cancelled_early(bench: &mut Bench<'_>) -> Checked {
    let agent = bench.agent(Behaviour::Hang)?;
    let cancel = Cancel::default();
    cancel.request();
    let (outcome, _) = play(&*agent, &bench.episode(Role::Manager, "Plan."), &cancel).await?;
    ends_as(&outcome, &Ending::Interrupted)
}

pub(super) async fn fault(bench: &mut Bench<'_>, kind: FaultKind) -> Checked {
    let agent = bench.agent(Behaviour::Fail { kind })?;
    let episode = bench.episode(Role::Manager, "Plan.");
    let ending = play(&*agent, &episode, &Cancel::default()).await?.0.ending;
    let told = matches!(&ending, Ending::Provider(fault) if fault.kind == kind && !fault.message.is_empty());
    ensure(told, || format!("it ended as {ending:?}"))
}
