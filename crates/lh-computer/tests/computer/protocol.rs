//! JSON-RPC, with no screen.

use lh_computer::{Display, Server};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

async fn replies(input: impl AsRef<[u8]>) -> Vec<Value> {
    let mut output = Vec::new();
    Server::or_explain(Display::from_env(&Default::default())).serve(input.as_ref(), &mut output).await.unwrap();
    String::from_utf8(output).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn it_takes_the_clients_revision_or_offers_its_newest() {
    for (asked, given) in [("2024-11-05", "2024-11-05"), ("2099-01-01", "2025-11-25")] {
        let request = json!({"jsonrpc": "2.0", "id": "a", "method": "initialize", "params": {"protocolVersion": asked, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}});
        let [reply] = &replies(request.to_string()).await[..] else { panic!() };
        assert_eq!((&reply["id"], &reply["result"]["protocolVersion"]), (&json!("a"), &json!(given)));
    }
}

#[tokio::test]
async fn no_bad_line_ends_the_session() {
    let too_long = format!(r#"{{"jsonrpc":"2.0","id":8,"method":"ping","params":{{"a":"{}"}}}}"#, "x".repeat(3 << 20));
    let lines: [&[u8]; 9] = [
        "\u{feff}{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\r".as_bytes(),
        b"",
        br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
        br#"{"jsonrpc":"2.0","id":9,"result":{}}"#,
        b"\xff{",
        too_long.as_bytes(),
        b"7",
        br#"{"jsonrpc":"2.0","id":2,"method":"no/such"}"#,
        br#"{"jsonrpc":"2.0","id":3,"method":"ping"}"#,
    ];
    let mut replies = replies(lines.join(&b'\n')).await;
    replies.sort_by_key(|reply| reply["id"].as_u64());
    let outcomes = Value::from_iter(
        replies.iter().filter(|reply| !reply["id"].is_null()).map(|reply| json!([reply["id"], reply["error"]["code"]])),
    );
    assert_eq!(outcomes, json!([[1, null], [2, -32601], [3, null], [8, -32600]]));
}

fn wait(id: u64, seconds: u64) -> Value {
    let params = json!({"name": "wait", "arguments": {"seconds": seconds}});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

fn server() -> Server {
    Server::new(Display::from_env(&[("DISPLAY".into(), "unused".into())].into()).unwrap())
}

#[tokio::test(start_paused = true)]
async fn calls_are_answered_in_order_even_long_after_the_input_has_ended() {
    let calls = String::from_iter((0..100).map(|id| format!("{}\n", wait(id, 50 - id / 2))));
    let mut output = Vec::new();
    server().serve(calls.as_bytes(), &mut output).await.unwrap();
    let replies = serde_json::Deserializer::from_slice(&output).into_iter::<Value>();
    assert_eq!(Value::from_iter(replies.map(|reply| reply.unwrap()["id"].take())), Value::from_iter(0..100));
}

#[tokio::test]
async fn a_cancelled_call_ends_unanswered_whether_it_runs_or_waits_and_the_others_go_on() {
    let cancel = |id| json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
    let (near, far) = tokio::io::duplex(1 << 16);
    let (input, output) = tokio::io::split(far);
    tokio::spawn(async move { server().serve(input, output).await });

    // The half of a line that is read during one call must be there after it.
    let mut client = BufReader::new(near);
    let first = format!("{}\n{}\n{}\n{{\"jsonrpc\": \"2.0\", \"id\": 4, ", wait(1, 0), wait(2, 50), wait(3, 50));
    let second = format!("\"method\": \"ping\"}}\n{}\n{}\n{}\n", cancel(1), cancel(3), cancel(2));
    for (sent, answered) in [(first, 1), (second, 4)] {
        client.write_all(sent.as_bytes()).await.unwrap();
        let mut line = String::new();
        client.read_line(&mut line).await.unwrap();
        assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["id"], answered);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_ping_is_answered_after_any_lines(
        noise in r#"(\[?\{"jsonrpc":"2\.0",("(id|method|params|result)":(1|null|\[\]|\{"requestId":1\}|"(initialize|tools/call|notifications/cancelled)"),){0,3}"id":1\}\]?\n|[\[\]{}"\r\n漢]){0,6}"#,
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let replies = runtime.block_on(replies(format!("{noise}\n{}", json!({"jsonrpc": "2.0", "id": "last", "method": "ping"}))));
        let pong = json!({"jsonrpc": "2.0", "id": "last", "result": {}});
        prop_assert_eq!(replies.last(), Some(&pong));
    }
}
