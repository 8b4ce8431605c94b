//! The rules of each provider, as the scripted model's profiles hold them.

use std::io::{Read, Write};
use std::net::TcpListener;

use lh_adapters::{ApiKey, Backend, Header};
use lh_core::agent::{Conversation, Ending, Episode, FaultKind, Role};
use lh_mock_model::{Fault, MockModel, Profile, Reply, Wire};
use serde_json::{Value, json};

use super::{agent, episode, machine, machine_with, options, play};
use crate::story::Run;

fn auditor(model: &str) -> Episode {
    let mut episode = episode(Role::CliAuditor);
    let properties = json!({"ok": {"type": "boolean"}, "note": {"type": "string"}});
    episode.schema = Some(json!({"type": "object", "properties": properties, "required": ["ok"]}));
    (episode.model, episode.effort) = (Some(model.into()), Some("high".into()));
    episode
}

fn audit() -> [Reply; 4] {
    let thought = Reply::thinking("haha").and(Reply::shell("echo a")).and(Reply::shell("echo b"));
    [thought.clone(), Reply::thinking("").and(Reply::shell("echo c")), thought, Reply::answer(json!({"ok": true}))]
}

fn whole(body: Value) -> Reply {
    Fault::Http { status: 200, body: body.to_string() }.into()
}

fn hint(run: &Run) -> &str {
    let Ending::Setup { hint: Some(hint), .. } = &run.outcome.ending else { panic!("{:?}", run.outcome) };
    hint
}

#[tokio::test]
async fn an_audit_breaks_no_rule_of_any_provider() {
    for (profile, wire, model) in [
        (Profile::Anthropic, Wire::Messages, "claude-sonnet-5-6"),
        (Profile::OpenAi, Wire::Responses, "gpt-5.6"),
        (Profile::Gemini, Wire::Chat, "gemini-3-pro"),
        (Profile::DeepSeek, Wire::Chat, "deepseek-v4-pro"),
        (Profile::OpenRouter, Wire::Chat, "anthropic/claude-sonnet-5.5"),
        (Profile::LlamaCpp, Wire::Chat, "smollm3"),
    ] {
        let (run, requests) = play(&machine(), wire, &auditor(model), audit()).await;
        assert_eq!((&run.outcome.ending, &run.outcome.warnings), (&Ending::Finished, &vec![]), "{model}");
        assert_eq!(run.outcome.usage.cached_input_tokens, 4 * 600, "{model}");
        let last = &requests[3];
        assert_eq!((last.profile, last.effort.as_deref()), (profile, Some("high")));
        assert_eq!(last.schema.is_some(), wire != Wire::Chat, "{model}");
        assert_eq!(last.body.to_string().matches("\"haha\"").count(), 2, "{model}");
    }
}

#[tokio::test]
async fn what_only_a_400_can_tell_costs_one_request_and_not_the_effort() {
    for (name, wire) in [("gpt-5.5", Wire::Responses), ("groq-oss", Wire::Chat)] {
        let (host, model) = (machine(), MockModel::sequence(audit()));
        let run = Run::of(&*agent(&host, &model, Wire::Chat), &auditor(name)).await;
        assert_eq!((run.outcome.ending, run.outcome.warnings, model.rejections().len()), (Ending::Finished, vec![], 1));
        assert!(model.requests().iter().all(|request| request.wire == wire && request.effort.is_some()), "{name}");
    }
}

#[tokio::test]
async fn deepseek_gets_its_field_even_where_it_sent_none() {
    let call = json!({"id": "c", "function": {"name": "shell", "arguments": r#"{"command":"true"}"#}});
    let bare = whole(json!({"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}));
    let (host, model) = (machine(), MockModel::sequence([bare, Reply::answer(json!({"ok": true}))]));
    let run = Run::of(&*agent(&host, &model, Wire::Chat), &auditor("deepseek-v4-pro")).await;
    assert_eq!((run.outcome.ending, run.outcome.warnings), (Ending::Finished, vec![]));
}

#[tokio::test]
async fn fields_that_nobody_knows_yet_go_back_as_they_came() {
    let (new, arguments) = (|n: u32| json!({"novel": [n]}), r#"{"command":"true"}"#);
    let call = json!({"id": "c", "x": new(1), "function": {"name": "shell", "arguments": arguments, "y": new(2)}});
    let chat = json!({"choices": [{"message": {"z": new(3), "tool_calls": [call]}, "finish_reason": "stop"}]});
    let messages = json!({"stop_reason": "tool_use", "content": [
        {"type": "fresh", "x": new(1)},
        {"type": "text", "text": "So.", "y": new(2)},
        {"type": "tool_use", "id": "c", "name": "shell", "input": {"command": "true"}, "z": new(3)},
    ]});
    let responses = json!({"status": "completed", "output": [
        {"type": "fresh", "x": new(1)},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "So."}], "y": new(2)},
        {"type": "function_call", "call_id": "c", "name": "shell", "arguments": arguments, "z": new(3)},
    ]});
    for (wire, body) in [(Wire::Chat, chat), (Wire::Messages, messages), (Wire::Responses, responses)] {
        let (_, requests) =
            play(&machine(), wire, &episode(Role::CliExecutor), [whole(body), Reply::text("Done.")]).await;
        let sent = requests[1].body.to_string();
        assert!(
            [("x", 1), ("y", 2), ("z", 3)].iter().all(|(name, n)| sent.contains(&format!("\"{name}\":{}", new(*n)))),
            "{sent}"
        );
    }
}

#[tokio::test]
async fn after_a_fold_only_the_older_thinking_is_stripped() {
    let think = |text| Reply::thinking(text).and(Reply::shell(format!("echo {}", str::len(text))));
    let replies = [
        think("a"),
        think("bb"),
        think("older"),
        Fault::ContextFull.into(),
        think("newer"),
        Reply::answer(json!({"ok": true})),
    ];
    let (run, requests) = play(&machine(), Wire::Messages, &auditor("claude-sonnet-5-6"), replies).await;
    let last = requests[5].body.to_string();
    assert_eq!(
        (run.outcome.ending, last.contains("\"older\""), last.contains("\"newer\"")),
        (Ending::Finished, false, true)
    );
}

#[tokio::test]
async fn a_repair_under_new_instructions_loses_only_the_older_thinking() {
    let think = |text| Reply::thinking(text).and(Reply::shell("true"));
    let model = MockModel::sequence([think("older"), Reply::text("Done."), think("newer"), Reply::text("Done.")]);
    let (host, mut episode) = (machine(), episode(Role::CliExecutor));
    let agent = agent(&host, &model, Wire::Messages);
    episode.conversation = Conversation::Open;
    let first = Run::of(&*agent, &episode).await.outcome;
    host.write("workspace/AGENTS.md", "Use tabs.");
    episode.conversation = Conversation::continuing(first.conversation.unwrap(), first.usage);
    Run::of(&*agent, &episode).await;

    let last = model.requests()[3].body.to_string();
    assert_eq!((model.rejections().len(), last.contains("\"older\""), last.contains("\"newer\"")), (1, false, true));
}

#[tokio::test]
async fn a_schema_that_anthropic_would_not_take_is_never_lost_in_silence() {
    let mut episode = auditor("claude-sonnet-5-6");
    let (host, model) = (machine(), MockModel::sequence([Reply::text("{}")]));
    let agent = agent(&host, &model, Wire::Messages);
    let properties: Value = (0..25).map(|n| (format!("p{n}"), json!({"type": "string"}))).collect();
    episode.schema = Some(json!({"type": "object", "properties": properties}));
    assert!(Run::of(&*agent, &episode).await.outcome.warnings[0].contains("25 optional parameters"));

    episode.schema = Some(json!({"type": "object", "properties": {"reasoning": {"type": "string"}}}));
    let run = Run::of(&*agent, &episode).await;
    assert_eq!(run.fault().kind, FaultKind::Refusal);
    assert!(run.fault().hint.as_ref().unwrap().contains("own reasoning"));
}

#[tokio::test]
async fn on_chat_completions_each_maker_gets_the_schema_that_it_takes() {
    let rows = json!({"type": "array", "items": {"type": "string"}, "minItems": 2, "maxItems": 2});
    let schema = json!({"type": "object", "properties": {"rows": rows}});
    for (model, least, is_strict) in [
        ("anthropic/claude-sonnet-5.5", 1, false),
        ("claude-x", 1, false),
        ("gpt-5.5", 2, true),
        ("openai/gpt-5.5", 2, true),
        ("gpt-oss-20b", 2, false),
        ("smollm3", 2, false),
    ] {
        let mut episode = episode(Role::Manager);
        (episode.model, episode.schema) = (Some(model.into()), Some(schema.clone()));
        let (_, requests) = play(&machine(), Wire::Chat, &episode, [Reply::text("{}")]).await;
        let sent = &requests[0].body["response_format"]["json_schema"];
        assert_eq!(sent["schema"]["properties"]["rows"]["minItems"], least, "{model}");
        assert_eq!(
            (sent["strict"] == true, sent["schema"] == schema),
            (is_strict, least == 2 && !is_strict),
            "{model}"
        );
    }
}

#[tokio::test]
async fn a_key_and_headers_reach_only_the_main_models_provider() {
    let model = MockModel::sequence([Reply::text("{}")]);
    let [anthropic, deepseek] = ["a/v1", "d/v1"].map(|path| format!("{}/{path}", model.url()));
    let host = machine_with(&[
        ("ANTHROPIC_BASE_URL", &anthropic),
        ("DEEPSEEK_BASE_URL", &deepseek),
        ("DEEPSEEK_API_KEY", "own"),
    ]);
    let mut options = lh_adapters::Options::default();
    (options.api_key, options.models) = (Some(ApiKey::new("given")), vec![Some("claude-x".into())]);
    options.headers = vec!["X-Gate: secret".parse().unwrap()];
    let (agent, mut episode) = (Backend::Api.agent(&options, &host.sandbox()).unwrap(), episode(Role::Manager));
    for (name, key) in [("claude-x", "given"), ("claude-y", "given"), ("deepseek-v4", "own")] {
        episode.model = Some(name.into());
        Run::of(&*agent, &episode).await;
        let sent = model.requests().pop().unwrap();
        assert_eq!((sent.key(), sent.headers.contains_key("x-gate")), (Some(key), key == "given"));
    }
}

#[tokio::test]
async fn a_fault_in_a_reply_of_status_200_is_typed_after_one_request() {
    let full = json!([{"error": {"code": 400, "message": "The input token count (9) exceeds the maximum"}}]);
    let stream = |body| Reply::fault(Fault::Http { status: 200, body });
    let ended = |ours, native| whole(json!({"choices": [{"finish_reason": ours, "native_finish_reason": native}]}));
    for (reply, kind) in [
        (stream(format!("data: {full}\n\n")), FaultKind::ContextFull),
        (stream(format!("data: {{}}\n\n{full:#}")), FaultKind::ContextFull),
        (whole(full), FaultKind::ContextFull),
        (ended("refusal", ""), FaultKind::Refusal),
        (ended("stop", "refusal"), FaultKind::Refusal),
        (ended("error", "PROHIBITED_CONTENT"), FaultKind::Refusal),
    ] {
        let (run, requests) = play(&machine(), Wire::Chat, &episode(Role::Manager), [reply]).await;
        assert_eq!((run.fault().kind, requests.len()), (kind, 1));
    }
}

#[tokio::test]
async fn headers_are_sent_and_kept_secret() {
    let model = MockModel::sequence([Reply::shell("env"), Reply::text("Done.")]);
    let mut options = options(&model, Wire::Messages);
    options.api_key = Some(ApiKey::new("unscoped-key"));
    let (bare, episode) = (machine(), episode(Role::CliExecutor));
    let run = Run::of(&*Backend::Api.agent(&options, &bare.sandbox()).unwrap(), &episode).await;
    assert!(hint(&run).contains("ANTHROPIC_WORKSPACE_ID"));

    let custom = "X-One: Bearer hunter2-one\r\n\r\nX-Two: lost\r\n";
    let host = machine_with(&[
        ("ANTHROPIC_WORKSPACE_ID", "wrkspc_1"),
        ("ANTHROPIC_CUSTOM_HEADERS", custom),
        ("MINE", "hunter2:two"),
    ]);
    options.headers = vec!["x-two:hunter2:two".parse().unwrap()];
    Run::of(&*Backend::Api.agent(&options, &host.sandbox()).unwrap(), &episode).await;
    let last = model.requests().remove(1);
    let sent = ["anthropic-workspace-id", "x-one", "x-two"].map(|name| &*last.headers[name]);
    assert_eq!(sent, ["wrkspc_1", "Bearer hunter2-one", "hunter2:two"]);

    let secrets = Backend::Api.secrets(&options, &host.sandbox());
    assert!(["hunter2-one", "hunter2:two"].iter().all(|value| secrets.contains(&(*value).to_owned())));
    let errors = ["hunter2", "a b: hunter2", "a: hunter2\nb: c"].map(|bad| bad.parse::<Header>().unwrap_err());
    assert!(!format!("{options:?} {errors:?} {}", last.last_result()).contains("hunter2"));
}

#[tokio::test]
async fn a_400_is_shown_in_the_servers_words_with_its_own_cure() {
    for (body, words, cure) in [
        (json!({"error": {"type": "api_error", "message": "m does not support tools"}}), "m does not", "call tools"),
        (json!({"error": {"message": "max_tokens is too large"}}), "too large", "reply's length"),
        (json!([{"error": {"code": 400, "message": "Odd field."}}]), "HTTP 400: Odd field.", "what the server names"),
    ] {
        let reply = Fault::Http { status: 400, body: body.to_string() }.into();
        let (run, requests) = play(&machine(), Wire::Chat, &auditor("m"), [reply]).await;
        run.assert_ended(words);
        assert!(hint(&run).contains(cure) && requests.len() == 1, "{}", hint(&run));
    }
}

#[tokio::test]
async fn a_socks_proxy_is_spoken_to_and_an_unknown_kind_is_refused() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = proxy.local_addr().unwrap();
    let greeting = std::thread::spawn(move || {
        let (mut stream, mut version) = (proxy.accept().unwrap().0, [0]);
        stream.read_exact(&mut version).and_then(|()| stream.write_all(&[5, 255])).map(|()| version)
    });
    let mut options = lh_adapters::Options::default();
    options.base_url = Some("http://model.invalid".into());
    let through = async |scheme| {
        let host = machine_with(&[("ALL_PROXY", &format!("{scheme}://{address}"))]);
        Run::of(&*Backend::Api.agent(&options, &host.sandbox()).unwrap(), &episode(Role::Manager)).await
    };
    assert!(hint(&through("ftp").await).contains("ALL_PROXY"));
    through("socks5h").await.assert_ended("SOCKS");
    assert_eq!(greeting.join().unwrap().unwrap(), [5]);
}
