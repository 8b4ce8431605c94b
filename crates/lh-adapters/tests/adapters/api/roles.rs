//! What each role sends, and what it gets back.

use lh_adapters::{ApiKey, Backend, Options};
use lh_core::EpisodeId;
use lh_core::agent::{Activity, Conversation, Ending, Role};
use lh_mock_model::{Fault, MockModel, Reply, Wire};
use serde_json::{Value, json};

use super::{KEY, WIRES, agent, episode, file, machine, machine_with, play};
use crate::story::Run;

fn schema() -> Value {
    json!({"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]})
}

#[tokio::test]
async fn a_manager_is_one_small_call() {
    for wire in WIRES {
        let mut episode = episode(Role::Manager);
        (episode.schema, episode.effort) = (Some(schema()), Some("low".into()));
        let (run, requests) = play(&machine(), wire, &episode, [Reply::answer(json!({"ok": true}))]).await;

        assert_eq!((run.outcome.ending, &*run.outcome.reply), (Ending::Finished, r#"{"ok":true}"#));
        let [request] = &requests[..] else { panic!("{requests:?}") };
        assert_eq!((request.wire, request.key(), &*request.model), (wire, Some(KEY), "some-model"));
        assert_eq!((&*request.prompt(), request.effort.as_deref()), ("Do the step.", Some("low")));
        assert_eq!(request.schema.as_ref().unwrap()["properties"], schema()["properties"]);
        assert!(request.streamed && request.tools.is_empty() && request.size < 700);
        assert!(!request.body.to_string().contains("cache_control"));
    }
}

#[tokio::test]
async fn an_executor_works_and_its_tokens_are_counted_as_it_goes() {
    for wire in WIRES {
        let host = machine();
        let replies = [
            Reply::text("Two at once.").and(Reply::write("a/b.txt", "漢\n")).and(Reply::shell("cat a/b.txt")),
            Reply::text("Done."),
        ];
        let (run, _) = play(&host, wire, &episode(Role::CliExecutor), replies).await;

        let story = [
            "say Two at once.",
            "write a/b.txt",
            "gave Wrote 4 bytes to a/b.txt.",
            "shell cat a/b.txt",
            "gave 漢",
            "say Done.",
        ];
        assert_eq!(run.story(), story);
        assert_eq!((&*run.outcome.reply, file(&host, "a/b.txt").as_deref()), ("Done.", Some("漢\n")));
        let usage = run.outcome.usage;
        assert_eq!((usage.input_tokens, usage.cached_input_tokens, usage.output_tokens), (2000, 1200, 100));
        assert_eq!(usage.cache_write_tokens, if wire == Wire::Messages { 200 } else { 0 });
        let said = run.record.activities().iter().position(|a| matches!(a, Activity::Text { .. })).unwrap();
        assert!(matches!(run.record.activities()[said - 1], Activity::Usage(u) if u.total_tokens() == 1050));
    }
}

#[tokio::test]
async fn each_request_starts_with_the_last_so_that_it_is_cached() {
    for wire in WIRES {
        let think = |text| Reply::thinking(text).and(Reply::shell(format!("echo {text}")));
        let replies = [think("one"), think("two"), Reply::text("Done.")];
        let (_, requests) = play(&machine(), wire, &episode(Role::CliExecutor), replies).await;

        let list = if wire == Wire::Responses { "input" } else { "messages" };
        let mark = r#","cache_control":{"type":"ephemeral"}"#;
        let [second, third] = [1, 2].map(|n| requests[n].body[list].to_string().replace(mark, ""));
        assert!(third.starts_with(second.trim_end_matches(']')));
        let marks = requests[2].body.to_string().matches(mark).count();
        let (expected_marks, reasoning) = match wire {
            Wire::Messages => (3, r#"{"type":"thinking","thinking":"one","signature":"signed-"#),
            Wire::Responses => (0, r#""text":"one"}],"encrypted_content":"sealed""#),
            _ => (0, r#""reasoning_content":"one""#),
        };
        assert_eq!((marks, third.contains(reasoning)), (expected_marks, true), "{third}");
    }
}

#[tokio::test]
async fn a_prompt_of_300_kb_arrives_whole() {
    for wire in WIRES {
        let mut episode = episode(Role::FinalResponse);
        episode.prompt = "\"漢字\" \\ $(x)\r\n".repeat(20_000);
        let (run, requests) = play(&machine(), wire, &episode, [Reply::text("Read.")]).await;
        assert!(episode.prompt.len() > 300_000 && requests[0].prompt() == episode.prompt);
        assert_eq!(run.outcome.reply, "Read.");
    }
}

#[tokio::test]
async fn a_schema_never_keeps_an_auditor_from_its_tools() {
    let mut episode = episode(Role::CliAuditor);
    episode.schema = Some(schema());
    let answer = || Reply::answer(json!({"ok": false}));
    let offers = |requests: Vec<lh_mock_model::Request>| -> Vec<_> {
        requests.iter().map(|r| (!r.tools.is_empty(), r.schema.is_some())).collect()
    };

    let (_, requests) = play(&machine(), Wire::Messages, &episode, [Reply::shell("ls"), answer()]).await;
    assert_eq!(offers(requests), [(true, true); 2]);
    let (_, requests) = play(&machine(), Wire::Chat, &episode, [Reply::shell("ls"), answer()]).await;
    assert_eq!(offers(requests), [(true, false); 2]);
    for wrong in ["It is {bad}.", r#"{"ok": "no"}"#, r#"{"name": "shell"}"#] {
        let (run, requests) = play(&machine(), Wire::Chat, &episode, [Reply::text(wrong), answer()]).await;
        assert_eq!(offers(requests), [(true, false), (false, true)]);
        assert_eq!(run.outcome.reply, r#"{"ok":false}"#);
    }
    for (cut_off, then) in
        [(r#"{"ok": true} {"ok": true} {"o"#, (false, true)), ("First I will look at {", (true, false))]
    {
        let (_, requests) = play(&machine(), Wire::Chat, &episode, [Reply::text(cut_off).truncated(), answer()]).await;
        assert_eq!(offers(requests), [(true, false), then]);
    }
}

#[tokio::test]
async fn what_a_server_refuses_is_left_out_for_that_role_with_a_warning() {
    for wire in WIRES {
        let model = MockModel::start(|request| {
            let refuse = |words| Fault::Http { status: 400, body: json!({"error": {"message": words}}).to_string() };
            if request.effort.is_some() {
                refuse("This model does not support the effort parameter.").into()
            } else if request.schema.is_some() {
                refuse("Bad request.").into()
            } else if request.body["max_tokens"].as_u64() > Some(8192) {
                refuse("max_tokens: must be at most 8192").into()
            } else {
                Reply::answer(json!({"ok": true}))
            }
        });
        let (host, mut episode) = (machine(), episode(Role::Manager));
        (episode.schema, episode.effort) = (Some(schema()), Some("high".into()));
        let agent = agent(&host, &model, wire);

        let first = Run::of(&*agent, &episode).await;
        assert_eq!(first.outcome.ending, Ending::Finished);
        assert!(
            matches!(&first.record.activities()[0], Activity::Retry { reason, .. } if reason.contains("without the reasoning effort"))
        );
        let second = Run::of(&*agent, &episode).await;
        assert_eq!(second.story(), [r#"say {"ok":true}"#]);
        let warnings = [
            "runs without the reasoning effort, after HTTP 400: This model does not support the effort parameter.",
            "runs without the reply's schema, after HTTP 400: Bad request.",
        ];
        assert_eq!([first.outcome.warnings, second.outcome.warnings], [warnings; 2]);

        let asked = model.requests().len();
        episode.role = Role::FinalResponse;
        Run::of(&*agent, &episode).await;
        assert!(model.requests()[asked].effort.is_some() && model.requests()[asked].schema.is_some());
    }
}

#[tokio::test]
async fn a_repair_continues_the_conversation_or_else_starts_afresh() {
    for wire in WIRES {
        let model = MockModel::start(|request| match request.step() {
            0 => Reply::shell("echo tried"),
            _ => Reply::text("Done."),
        });
        let (host, mut episode) = (machine(), episode(Role::CliExecutor));
        let first_agent = agent(&host, &model, wire);
        episode.conversation = Conversation::Open;
        let first = Run::of(&*first_agent, &episode).await.outcome;

        (episode.id, episode.prompt) = (EpisodeId(2), "The check is red.".into());
        episode.conversation = Conversation::continuing(first.conversation.unwrap(), first.usage);
        let repair = Run::of(&*first_agent, &episode).await.outcome;
        assert_eq!(model.requests()[2].user, ["Do the step.", "The check is red."]);
        assert_eq!((model.requests()[2].last_result(), repair.usage), ("tried\n", first.usage));

        let restarted = Run::of(&*agent(&host, &model, wire), &episode).await.outcome;
        assert_eq!(model.requests()[4].user, ["The check is red."]);
        assert_eq!(restarted.ending, Ending::Finished);
    }
}

#[tokio::test]
async fn only_an_executor_gets_the_projects_instructions() {
    let host = machine();
    host.write("workspace/AGENTS.md", "\u{feff}Use tabs.\r\n");
    host.write("workspace/.claude/skills/ship/SKILL.md", "---\ndescription: Cuts a release\n---\n");
    for role in Role::all() {
        let (_, requests) = play(&host, Wire::Chat, &episode(role), [Reply::text("Done.")]).await;
        let told = ["\nUse tabs.\n", "ship/SKILL.md description: Cuts a release"]
            .map(|text| requests[0].system.contains(text));
        assert_eq!(told, [role.is_executor(); 2], "{role}");
    }
}

#[tokio::test]
async fn a_local_server_needs_no_key_and_no_model_name() {
    let model = MockModel::sequence([Reply::text("Hello.")]);
    let host = machine_with(&[("OPENAI_BASE_URL", &model.url())]);
    let backend = Backend::detect(&host.sandbox()).unwrap();
    let mut episode = episode(Role::FinalResponse);
    episode.model = None;

    let run = Run::of(&*backend.agent(&Options::default(), &host.sandbox()).unwrap(), &episode).await;
    let request = &model.requests()[0];
    assert_eq!((&*run.outcome.reply, &*request.model, request.key()), ("Hello.", "mock-model", None));
}

#[test]
fn the_check_names_the_key_or_its_absence() {
    let keyed = machine_with(&[("ANTHROPIC_API_KEY", KEY)]);
    let login = Backend::Api.check(&Options::default(), &keyed.sandbox()).login.unwrap();
    assert!(login.starts_with("the key in ANTHROPIC_API_KEY") && !login.contains(KEY));

    let diagnosis = Backend::Api.check(&Options::default(), &machine().sandbox());
    assert!(!diagnosis.is_ready());
    assert!(diagnosis.findings[0].hint.as_ref().unwrap().contains("--base-url"));
}

#[test]
fn the_check_follows_each_model_to_its_server() {
    let (host, mut options) = (machine(), Options::default());
    (options.api_key, options.models) = (Some(ApiKey::new(KEY)), vec![Some("gpt-6".into()), None]);
    let diagnosis = Backend::Api.check(&options, &host.sandbox());
    assert!(!diagnosis.is_ready() && diagnosis.findings[0].message.contains("which provider"));

    (options.base_url, options.models) = (Some("http://localhost:1".into()), vec![Some("claude-x".into())]);
    let login = Backend::Api.check(&options, &host.sandbox()).login.unwrap();
    assert_eq!(login, "the key in --api-key, at http://localhost:1/v1/messages");
}
