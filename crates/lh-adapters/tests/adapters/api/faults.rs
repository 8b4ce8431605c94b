//! Provider faults, time limits and cancellation.

use std::time::Duration;

use lh_adapters::Backend;
use lh_core::Timestamp;
use lh_core::agent::{Conversation, Ending, FaultKind, Limit, Role};
use lh_mock_model::{Fault, MockModel, Reply, Wire};
use serde_json::json;

use super::{WIRES, agent, episode, file, machine, options, play};
use crate::story::Run;

fn http(status: u16, body: impl ToString) -> Reply {
    Fault::Http { status, body: body.to_string() }.into()
}

#[tokio::test]
async fn each_fault_is_typed_after_one_request() {
    let faults = [
        (Fault::Unauthorized, FaultKind::Login),
        (Fault::RateLimit { retry_after: None }, FaultKind::Passing),
        (Fault::UsageLimit { resets_in: 7200 }, FaultKind::UsageLimit),
        (Fault::Quota, FaultKind::Credit),
        (Fault::ServerError, FaultKind::Passing),
        (Fault::Overloaded, FaultKind::Passing),
        (Fault::ContextFull, FaultKind::ContextFull),
        (Fault::UnknownModel, FaultKind::UnknownModel),
        (Fault::CutStream, FaultKind::Passing),
        (Fault::EarlyEnd, FaultKind::Passing),
        (Fault::ErrorEvent, FaultKind::Passing),
    ];
    let host = machine();
    for wire in WIRES {
        for (fault, kind) in &faults {
            let (run, requests) = play(&host, wire, &episode(Role::Manager), [fault.clone().into()]).await;
            assert_eq!((run.fault().kind, requests.len()), (*kind, 1), "{wire:?} {fault:?}");
            assert_eq!(run.fault().retry_at.is_some(), *kind == FaultKind::UsageLimit);
            assert_eq!(run.outcome.reply, "");
        }
    }
}

#[tokio::test]
async fn a_long_wait_is_left_to_the_harness() {
    for wire in WIRES {
        let limited = Fault::RateLimit { retry_after: Some(3600) };
        let model = MockModel::sequence([Reply::shell("true"), limited.into()]);
        let (host, mut options) = (machine(), options(&model, wire));
        options.clock = lh_adapters::Clock::stopped(Timestamp::from_unix_millis(0));
        let agent = Backend::Api.agent(&options, &host.sandbox()).unwrap();

        let run = Run::of(&*agent, &episode(Role::CliExecutor)).await;
        assert_eq!(run.fault().retry_at, Some(Timestamp::from_unix_millis(3_600_000)));
        assert_eq!(run.outcome.usage.total_tokens(), 1050);
    }
}

#[tokio::test]
async fn a_short_fault_does_not_lose_the_work_so_far() {
    let busy = || Reply::fault(Fault::RateLimit { retry_after: Some(0) });
    let replies = [Reply::shell("echo once"), Fault::CutStream.into(), busy(), Reply::text("Done.")];
    let (run, _) = play(&machine(), Wire::Messages, &episode(Role::CliExecutor), replies).await;
    assert_eq!(run.story(), ["shell echo once", "gave once", "retry", "retry", "say Done."]);
    assert_eq!(run.outcome.usage.input_tokens, 3000, "the cut reply is charged too");

    let replies = [Reply::shell("true"), busy()];
    let (run, requests) = play(&machine(), Wire::Chat, &episode(Role::CliExecutor), replies).await;
    assert_eq!((run.fault().kind, requests.len()), (FaultKind::Passing, 7));
}

#[tokio::test]
async fn what_a_tool_prints_is_never_a_provider_fault() {
    let words = "429 rate limit exceeded: invalid api key";
    let replies = [Reply::shell(format!("echo {words}; exit 1")), Reply::text(words)];
    let (run, _) = play(&machine(), Wire::Chat, &episode(Role::CliExecutor), replies).await;
    assert_eq!(run.outcome.ending, Ending::Finished);
}

#[tokio::test]
async fn an_address_with_no_model_behind_it_is_a_setup_fault() {
    for (reply, words) in [
        (http(404, "page not found"), "/v1/chat/completions: HTTP 404: page not found"),
        (http(200, "<html>Welcome</html>"), "the answer is not from a model: <html>"),
        (http(307, "").header("location", "/v2/chat/completions"), "HTTP 307"),
    ] {
        let (run, requests) = play(&machine(), Wire::Chat, &episode(Role::Manager), [reply]).await;
        assert!(matches!(run.outcome.ending, Ending::Setup { hint: Some(_), .. }) && requests.len() == 1);
        run.assert_ended(words);
    }
}

#[tokio::test]
async fn a_reply_that_is_not_streamed_is_read_and_its_cost_is_kept_to() {
    let call = json!({"function": {"name": "shell", "arguments": {"command": "true"}}});
    let choice = json!({"message": {"content": null, "tool_calls": [call]}, "finish_reason": "stop"});
    let body = json!({"choices": [choice], "usage": {"prompt_tokens": 7, "cost": 0.75}});
    let mut capped = episode(Role::CliExecutor);
    capped.max_cost_usd = Some(1.0);
    let (run, requests) = play(&machine(), Wire::Chat, &capped, [http(200, body)]).await;
    assert_eq!((run.outcome.ending, run.outcome.usage.cost_usd), (Ending::OverBudget, Some(1.5)));
    assert!(!requests[1].calls[0].id.is_empty());
}

#[tokio::test]
async fn a_refused_turn_is_charged_but_neither_run_nor_asked_for_again() {
    for wire in WIRES {
        let (host, replies) = (machine(), [Reply::shell("true"), Reply::shell("touch ran").refused("cyber")]);
        let (run, requests) = play(&host, wire, &episode(Role::CliExecutor), replies).await;
        assert_eq!((run.fault().kind, requests.len(), file(&host, "ran")), (FaultKind::Refusal, 2, None));
        run.assert_ended(if wire == Wire::Messages { "refused (cyber): Declined." } else { "(content_filter)" });
        assert_eq!(run.outcome.usage.input_tokens, 2000);
    }
}

#[tokio::test]
async fn a_turn_that_never_matched_its_schema_is_thrown_away() {
    let replies = [Reply::shell("true"), Reply::shell("touch ran").off_schema(), Reply::text("Done.")];
    let (run, requests) = play(&machine(), Wire::Messages, &episode(Role::CliAuditor), replies).await;
    assert_eq!(run.story(), ["shell true", "gave (no output)", "retry", "say Done."]);
    assert_eq!(requests[1].body, requests[2].body);
}

#[tokio::test]
async fn an_empty_or_cut_off_answer_gets_one_more_try() {
    for wire in WIRES {
        for (bad, words) in [(Reply::text(" "), "empty"), (Reply::text("Half a").truncated(), "cut off")] {
            let episode = episode(Role::Manager);
            let (run, requests) = play(&machine(), wire, &episode, [bad.clone(), Reply::text("Whole.")]).await;
            assert_eq!((run.outcome.ending, &*run.outcome.reply), (Ending::Finished, "Whole."));
            assert!(requests[1].mentions(words));

            let (run, requests) = play(&machine(), wire, &episode, [bad]).await;
            assert!(matches!(run.outcome.ending, Ending::Failed { .. }) && requests.len() == 2);
        }
    }
}

#[tokio::test]
async fn each_time_limit_ends_its_own_kind_of_wait() {
    let short = Duration::from_millis(300);
    for wire in WIRES {
        for (reply, limit) in [
            (Fault::Hang.into(), Limit::FirstOutput),
            (Fault::Stall.into(), Limit::Silence),
            (Reply::shell("sleep 600"), Limit::Total),
        ] {
            let mut episode = episode(Role::CliExecutor);
            match limit {
                Limit::FirstOutput => episode.limits.first_output = Some(short),
                Limit::Silence => episode.limits.silence = Some(short),
                _ => episode.limits.total = short,
            }
            let (run, _) = play(&machine(), wire, &episode, [reply]).await;
            assert_eq!((run.outcome.ending, run.outcome.leftovers), (Ending::timed_out(limit), false));
        }
    }
}

#[tokio::test]
async fn a_running_tool_is_no_silence() {
    let mut episode = episode(Role::CliExecutor);
    episode.limits.silence = Some(Duration::from_secs(4));
    let (run, _) = play(&machine(), Wire::Chat, &episode, [Reply::shell("sleep 5"), Reply::text("Done.")]).await;
    assert_eq!(run.outcome.ending, Ending::Finished);
}

#[tokio::test]
async fn a_cancelled_episode_ends_its_tools_and_can_be_continued() {
    let calls = Reply::shell("sleep 600").and(Reply::shell("touch late"));
    let model = MockModel::sequence([calls, Reply::text("Done.")]);
    let (host, mut episode) = (machine(), episode(Role::CliExecutor));
    let agent = agent(&host, &model, Wire::Messages);
    episode.conversation = Conversation::Open;
    let first = Run::until_a_call(&*agent, &episode).await.outcome;
    assert_eq!((first.ending, first.leftovers, file(&host, "late")), (Ending::Interrupted, false, None));
    assert_eq!(first.usage.total_tokens(), 1050);

    episode.conversation = Conversation::continuing(first.conversation.unwrap(), first.usage);
    Run::of(&*agent, &episode).await;
    let calls = model.requests().remove(1).calls;
    assert!(calls.len() == 2 && calls.iter().all(|c| c.result.as_ref().unwrap().contains("interrupted")));
}
