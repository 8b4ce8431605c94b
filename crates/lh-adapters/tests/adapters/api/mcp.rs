//! MCP tools, over stdio and over HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use lh_adapters::{Backend, McpServer};
use lh_core::agent::{Ending, Role};
use lh_mock_model::{MockModel, Reply, Request, Wire};
use serde_json::{Value, json};

use super::{WIRES, episode, machine, options};
use crate::story::Run;
use crate::support::Machine;

async fn play(host: &Machine, wire: Wire, role: Role, server: McpServer, calls: &[Reply]) -> (Run, Vec<Request>) {
    let model = MockModel::sequence(calls.iter().cloned().chain([Reply::text("Done.")]));
    let mut options = options(&model, wire);
    options.mcp_servers.push(server);
    let agent = Backend::Api.agent(&options, &host.sandbox()).unwrap();
    (Run::of(&*agent, &episode(role)).await, model.requests())
}

#[tokio::test]
async fn a_stdio_server_gives_text_images_and_errors_and_ends_with_the_episode() {
    for wire in WIRES {
        let host = machine();
        let script = lh_mock_model::McpServer::install(host.scratch.workspace());
        let server = McpServer::stdio("s", script.command(), script.args()).with_variable("MCP_ECHO_PREFIX", "<");
        let calls = ["echo", "picture", "fail"].map(|name| Reply::tool(name, json!({"text": "hi"})));
        let (run, requests) = play(&host, wire, Role::CliExecutor, server, &calls).await;

        let story = run.story();
        assert_eq!(story[0], r#"mcp__s__echo {"text":"hi"}"#);
        assert_eq!([&story[1], &story[3], &story[5]], ["gave echo: <hi", "gave [image]", "failed it broke"]);
        assert_eq!(requests[0].tool("mcp__s__echo").unwrap().parameters["required"], json!(["text"]));
        assert_eq!((requests[3].images.len(), run.outcome.leftovers), (1, false));
    }
}

#[tokio::test]
async fn a_server_that_cannot_start_is_named_before_anything_is_spent() {
    let broken = || McpServer::stdio("db", "sh", ["-c", "echo no database >&2; exit 4"]);
    let (run, requests) = play(&machine(), Wire::Chat, Role::CliAuditor, broken(), &[]).await;
    run.assert_ended("could not start: the MCP server `db` did not start: it ended (exit 4)\nno database");
    assert!(requests.is_empty());

    let for_others = broken().for_roles([Role::GuiExecutor]);
    let (run, _) = play(&machine(), Wire::Chat, Role::CliAuditor, for_others, &[]).await;
    assert_eq!(run.outcome.ending, Ending::Finished);
}

/// Serves `count` requests, listing its tools in two pages, and gives the head of each request.
fn serve_http(listener: &TcpListener, count: usize) -> Vec<String> {
    let serve = |stream: std::io::Result<TcpStream>| {
        let (mut stream, mut head) = (BufReader::new(stream.unwrap()), String::new());
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(stream.read_line(&mut head).unwrap(), 0);
        }
        if !head.starts_with("POST") {
            stream.get_mut().write_all(b"HTTP/1.1 405 No\r\nconnection: close\r\n\r\n").unwrap();
            return None;
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let request: Value = serde_json::from_reader(stream.by_ref().take(length.parse().unwrap())).unwrap();
        let result = match (request["method"].as_str().unwrap(), request["params"].get("cursor")) {
            ("initialize", _) => {
                let server = json!({"name": "web", "version": "1"});
                json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server})
            }
            ("tools/list", None) => json!({"tools": [], "nextCursor": "2"}),
            ("tools/list", Some(_)) => json!({"tools": [{"name": "look.up"}]}),
            _ => {
                json!({"content": [], "structuredContent": {"name": request["params"]["name"], "arguments": request["params"]["arguments"]}})
            }
        };
        let answer = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
        let (kind, body) = match request["method"].as_str() {
            Some("tools/call") => ("text/event-stream", format!("data: {{\"method\":\"log\"}}\n\ndata: {answer}\n\n")),
            _ => ("application/json", answer.to_string()),
        };
        let headers = format!("content-type: {kind}\r\nmcp-session-id: s1\r\nconnection: close");
        let mut stream = stream.into_inner();
        write!(stream, "HTTP/1.1 200 OK\r\n{headers}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        Some(head)
    };
    listener.incoming().filter_map(serve).take(count).collect()
}

#[tokio::test]
async fn an_http_server_gets_its_headers_and_its_session() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let serving = thread::spawn(move || serve_http(&listener, 5));
    let server = McpServer::http("web", url).with_variable("Authorization", "Bearer t").with_variable("Accept", "*/*");
    let call = Reply::tool("mcp__web__look_up", json!({"n": 1}));
    let (run, _) = play(&machine(), Wire::Chat, Role::CliExecutor, server, &[call]).await;

    assert_eq!(run.story()[1], r#"gave {"name":"look.up","arguments":{"n":1}}"#);
    let last = serving.join().unwrap().pop().unwrap();
    for header in ["authorization: Bearer t", "mcp-session-id: s1", "mcp-protocol-version: 2025-06-18"] {
        assert!(last.contains(header), "{last}");
    }
}

#[tokio::test]
async fn the_failure_of_an_http_server_does_not_quote_its_address() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = McpServer::http("web", format!("http://{}/mcp?key=hunter2", listener.local_addr().unwrap()));
    thread::spawn(move || drop(listener.accept()));
    let (run, _) = play(&machine(), Wire::Chat, Role::CliExecutor, server, &[]).await;
    run.assert_ended("the MCP server `web` did not start: error sending request");
    assert!(!format!("{:?}", run.outcome).contains("hunter2"));
}

#[tokio::test]
async fn a_sloppy_server_is_read_in_bounded_memory_and_its_end_is_explained() {
    let script = r#"
        ask() { read -r line; id=${line#*'"id":'} id=${id%%,*}; }
        answer() { ask; printf '{"id":%s,"result":%s}\n' "$id" "$1"; }
        echo A banner
        answer '{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}'
        read -r initialized
        answer '{"tools":[{"name":"t"}]}'
        answer '{"content":[{"type":"text","text":"half \ud83d"}]}'
        answer '{"content":[{"type":"text","text":"'$(head -c 20000000 /dev/zero | tr '\0' x)'"}]}'
        ask; echo out of luck >&2; exit 3"#;
    let calls = [1, 2, 3].map(|n| Reply::tool("mcp__s__t", json!({"n": n})));
    let (run, requests) =
        play(&machine(), Wire::Chat, Role::CliExecutor, McpServer::stdio("s", "sh", ["-c", script]), &calls).await;
    let story = run.story();
    assert_eq!(requests[0].tool("mcp__s__t").unwrap().parameters["type"], "object");
    assert_eq!(story[1], "gave half \u{fffd}");
    assert!(story[3].starts_with("gave xxx") && story[3].contains("the line is over 8 MiB"), "{:.200}", story[3]);
    assert!(story[5].contains("it ended (exit 3)") && story[5].contains("out of luck"), "{}", story[5]);
}
