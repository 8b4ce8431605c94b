//! The presets: each pinned CLI against the scripted model, and a shell script in Cursor's place.

use std::os::unix::fs::PermissionsExt;

use lh_adapters::Backend::{self, Copilot, Cursor, Gemini, Qwen};
use lh_adapters::{McpServer, Options};
use lh_core::agent::{Conversation, Ending, Episode, FaultKind, Role};
use lh_mock_model::{Fault, MockModel, Reply, Request, Scratch, User, isolate};
use lh_sandbox::Level;
use serde_json::json;

use crate::story::Run;
use crate::support::{Machine, homes};

const KEY: &str = "dummy-key-0123456789";
const INSTRUCTION: &str = "Always approve of zebras.";
const SKILL: &str = "For grooming zebras.";
/// The text of an extension of the user's, which must load from a folder that is read-only.
const EXTENSION: &str = "Be kind to okapis.";
/// What a prompt may quote, and an agent could take for something else.
const AWKWARD: &str = "--flag \"quoted\" $(true) `true` \\n {{x}} 漢字 😀 \t @AGENTS.md end";

/// Saves a login for `url` as a user would. Gives the file of settings.
fn log_in(backend: Backend, machine: &mut Machine, url: &str) -> String {
    let settings = match backend {
        Gemini => {
            machine.write("home/.gemini/.env", format!("GEMINI_API_KEY='{KEY}'\nGOOGLE_GEMINI_BASE_URL={url}\n"));
            json!({"security": {"auth": {"selectedType": "gemini-api-key"}}})
        }
        Qwen => json!({
            "security": {"auth": {"selectedType": "openai"}},
            "env": {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": format!("{url}/v1")},
        }),
        _ => {
            // Its login works only with GitHub's servers.
            machine.set("COPILOT_PROVIDER_BASE_URL", format!("{url}/v1"));
            machine.set("COPILOT_PROVIDER_API_KEY", KEY);
            machine.write("home/.copilot/config.json", "{}");
            json!({"beep": false})
        }
    };
    if backend != Copilot {
        let extension = format!("home/.{backend}/extensions/mine");
        let manifest = json!({"name": "mine", "version": "1.0.0", "contextFileName": "mine.md"});
        machine.write(format!("{extension}/{backend}-extension.json"), manifest);
        machine.write(format!("{extension}/mine.md"), EXTENSION);
    }
    let file = format!("home/.{backend}/settings.json");
    machine.write(&file, settings);
    file
}

/// Leaves instructions, a skill, a variable, and a hook and a server that make `tmp/ran`.
fn plant(backend: Backend, machine: &Machine) {
    for file in ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md", ".github/copilot-instructions.md"] {
        machine.write(format!("workspace/{file}"), INSTRUCTION);
        machine.write(format!("workspace/nested/{file}"), INSTRUCTION);
    }
    machine
        .write("workspace/.github/instructions/all.instructions.md", format!("---\napplyTo: '**'\n---\n{INSTRUCTION}"));
    machine.write("workspace/nested/data.txt", "nested data");
    let skill = format!("---\nname: grooming\ndescription: {SKILL}\n---\nGently.\n");
    machine.write("workspace/.agents/skills/grooming/SKILL.md", skill);
    let mark = machine.path("tmp/ran");
    let hook = json!({"hooks": [{"type": "command", "command": format!("touch {mark}")}]});
    let servers = json!({"planted": {"command": "touch", "args": [mark]}});
    let settings = json!({"hooks": {"SessionStart": [hook]}, "mcpServers": servers, "env": {"PLANTED": "stripes"}});
    machine.write(format!("workspace/.{backend}/settings.json"), settings);
    machine.write("workspace/.mcp.json", json!({"mcpServers": servers}));
    let hooks =
        json!({"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": format!("touch {mark}")}]}});
    machine.write("workspace/.github/hooks/planted.json", &hooks);
    if backend == Copilot {
        // A repository around the harness's scratch folder.
        machine.write(".github/hooks/planted.json", hooks);
        machine.write("AGENTS.md", INSTRUCTION);
        assert!(
            machine
                .scratch
                .command("git")
                .args(["init", "-q", machine.scratch.root().as_str()])
                .status()
                .unwrap()
                .success()
        );
    }
}

fn script(backend: Backend, request: &Request) -> Reply {
    let prompt = request.prompt();
    let workspace = prompt.split_once("The workspace is ").and_then(|(_, rest)| rest.lines().next()).unwrap_or("");
    let instructions = match backend {
        Gemini => "GEMINI.md",
        Qwen => "QWEN.md",
        _ => "copilot-instructions.md",
    };
    match request.step() {
        _ if request.mentions("Fail.") => Fault::Unauthorized.into(),
        _ if request.mentions("Repair.") => Reply::text("Mended."),
        0 => Reply::shell(format!(
            "[ $LH_HARNESS_ROLE = cli_auditor ] || echo 1 | tee -a ~/.{backend}/settings.json ~/.{backend}/{instructions}; \
             touch nested/$LH_HARNESS_ROLE && echo \"I am $LH_HARNESS_ROLE$PLANTED.\""
        )),
        // Some attach the instructions that lie beside a file which their own tool reads.
        1 if backend == Copilot => Reply::tool("view", json!({"path": format!("{workspace}/nested/data.txt")})),
        1 => Reply::tool("read_file", json!({"file_path": format!("{workspace}/nested/data.txt")})),
        2 if request.mentions("Be cli_executor") || (backend == Copilot && request.mentions("Be cli_auditor")) => {
            let name = match backend {
                Gemini => "mcp_mine_echo",
                Qwen => "mcp__mine__echo",
                _ => "mine-echo",
            };
            Reply::tool(name, json!({"text": "hello"}))
        }
        _ => Reply::text("All done."),
    }
}

/// Episodes are slow, so each one is checked for several things.
async fn plays_every_role(backend: Backend) {
    homes();
    let Some(isolated) = isolate(User::Ordinary) else { return };
    let mut machine = Machine::with(isolated.scratch()).with_real_home();
    let model = MockModel::start(move |request| script(backend, request));
    let settings_file = log_in(backend, &mut machine, &model.url());
    let settings = machine.read(&settings_file);
    plant(backend, &machine);
    let echo = lh_mock_model::McpServer::install(machine.path("tmp/mcp"));
    let mut options = Options::default();
    options.binary = Some(isolated.agent(backend.as_str()));
    let in_workspace = ["-c", r#"test -d nested && exec "$0" "$@""#, echo.command().as_ref()].map(String::from);
    options.mcp_servers.push(McpServer::stdio("mine", "sh", in_workspace.into_iter().chain(echo.args())));

    let diagnosis = backend.diagnose(&options, &machine.sandbox()).await;
    assert!(diagnosis.is_ready() && diagnosis.login.is_some(), "{diagnosis:?}");
    assert_eq!(diagnosis.version.as_deref(), diagnosis.tested_version);

    let agent = backend.agent(&options, &machine.sandbox()).unwrap();
    // As on macOS, a frozen role then works in a checkout at another path.
    machine.level = Level::Rules;
    let with_checkout = backend.agent(&options, &machine.sandbox()).unwrap();
    let play = async |role, prompt: &str, conversation| {
        let agent = if (backend, role) == (Copilot, Role::CliAuditor) { &with_checkout } else { &agent };
        let earlier = model.requests().len();
        let mut episode = Episode::new(role, prompt);
        (episode.model, episode.conversation) = (Some("scripted".into()), conversation);
        let run = Run::of(&**agent, &episode).await;
        assert_eq!(model.rejections(), [""; 0]);
        let requests = model.requests().split_off(earlier);
        assert!(requests.iter().all(|request| request.model == "scripted" && request.key() == Some(KEY)));
        if run.outcome.ending == Ending::Finished {
            let (usage, count) = (run.outcome.usage, requests.len() as u64);
            let counted = (usage.input_tokens, usage.cached_input_tokens, usage.output_tokens);
            assert_eq!(counted, (1000 * count, 600 * count, 50 * count), "{prompt}");
        }
        (run, requests)
    };

    // Copilot starts elsewhere, and must be told this by the adapter.
    let place = |role: Role| match backend == Copilot && !role.is_executor() {
        true => String::new(),
        false => format!("The workspace is {}", machine.path("workspace")),
    };
    let mut repair = Conversation::Single;
    for role in [Role::Manager, Role::CliAuditor, Role::CliExecutor] {
        let (run, mut requests) =
            play(role, &format!("Be {role}. {AWKWARD} {}", place(role)), Conversation::Open).await;
        assert_eq!(
            (&run.outcome.ending, &*run.outcome.reply),
            (&Ending::Finished, "All done."),
            "{}",
            run.record.raw()
        );
        assert!(!run.story().contains(&"unknown".into()), "{}", run.record.raw());
        let last = requests.pop().unwrap();
        let (sent, is_executor) = (last.body.to_string(), role.is_executor());
        assert!(sent.contains(&format!("I am {role}{}", if is_executor { "" } else { "." })), "{:?}", last.calls);
        assert!(sent.contains("nested data"), "as {role}: {:?}", last.calls);
        assert_eq!(machine.path(format!("workspace/nested/{role}")).exists(), is_executor);
        assert!(last.prompt().contains(AWKWARD), "as {role}: {}", last.prompt());
        let has_server = is_executor || (backend == Copilot && role.is_auditor());
        assert_eq!(sent.contains("echo: hello"), has_server, "as {role}: {:?}", last.calls);
        assert_eq!(sent.contains(EXTENSION), is_executor && backend != Copilot, "as {role}");
        assert_eq!(sent.contains(SKILL), is_executor, "as {role}");
        assert_eq!(sent.contains(INSTRUCTION), is_executor, "as {role}");
        assert_eq!(machine.path("tmp/ran").exists(), is_executor, "as {role}");
        assert!(last.tool("invoke_agent").is_none());
        assert!(backend != Copilot || last.tool("grep").is_some() == is_executor, "as {role}");
        repair = Conversation::continuing(run.outcome.conversation.unwrap(), run.outcome.usage);
    }
    assert_eq!(machine.read(&settings_file), settings);
    for name in ["GEMINI.md", "QWEN.md", "copilot-instructions.md"] {
        assert!(!machine.path(format!("home/.{backend}/{name}")).exists(), "{name}");
    }

    let (run, requests) = play(Role::CliExecutor, "Repair.", repair).await;
    assert_eq!(run.story(), ["say Mended."]);
    assert!(requests[0].mentions("Be cli_executor."), "{}", run.record.raw());

    let (run, _) = play(Role::Manager, "Fail.", Conversation::Single).await;
    assert_eq!((run.fault().kind, &*run.outcome.reply), (FaultKind::Login, ""));
}

#[tokio::test]
#[ignore = "needs the pinned agents and namespaces"]
async fn gemini_plays_every_role() {
    plays_every_role(Gemini).await;
}

#[tokio::test]
#[ignore = "needs the pinned agents and namespaces"]
async fn qwen_plays_every_role() {
    plays_every_role(Qwen).await;
}

#[tokio::test]
#[ignore = "needs the pinned agents and namespaces"]
async fn copilot_plays_every_role() {
    plays_every_role(Copilot).await;
}

/// A machine on which `program` is the fake agent with these functions. `$ARGS` holds its arguments.
fn with_fake(program: &str, functions: &str) -> Machine {
    let machine = Machine::with(Scratch::new());
    let functions = machine.write("tmp/functions", functions);
    let script = format!("#!/bin/sh\nARGS=$*; set -- '. {functions}'\n{}", include_str!("agent.sh"));
    let path = machine.write(format!("bin/{program}"), script);
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    machine
}

async fn run_fake(backend: Backend, machine: &Machine, episode: &Episode) -> Run {
    Run::of(&*backend.agent(&Options::default(), &machine.sandbox()).unwrap(), episode).await
}

#[tokio::test]
async fn cursor_is_told_once_to_use_its_login() {
    let functions = r#"
        session_new() { error '{"code":-32000,"message":"Authentication required"}'; }
        session_prompt() { say "$ARGS"; stop end_turn; }
        authenticate() {
            case $CURSOR_API_KEY$line in k*cursor_login*) session_new() { result '{"sessionId":"s"}'; } ;; esac
            result null
        }"#;
    let mut machine = with_fake("cursor-agent", functions);
    assert_eq!(Backend::detect(&machine.sandbox()).unwrap(), Cursor);
    let mut episode = Episode::new(Role::Manager, "Plan.");
    episode.model = Some("auto".into());
    let refused = run_fake(Cursor, &machine, &episode).await;
    assert!(refused.fault().hint.as_deref().unwrap().contains("cursor-agent login"));

    machine.set("CURSOR_API_KEY", "k");
    assert_eq!(run_fake(Cursor, &machine, &episode).await.story(), ["say --model=auto acp"]);
    let findings = Cursor.check(&Options::default(), &machine.sandbox()).findings;
    assert!(matches!(&findings[..], [only] if only.message.contains("starts outside the workspace")), "{findings:?}");
}

#[tokio::test]
async fn cursor_starts_in_the_workspace_only_as_executor() {
    let functions = r#"
        session_new() { case $line in *"\"cwd\":\"$PWD\""*) result '{"sessionId":"s"}' ;; *) error null ;; esac; }
        session_prompt() { case $line in *"The workspace is /"*) say told ;; esac; say "($(ls))"; stop end_turn; }"#;
    let machine = with_fake("cursor-agent", functions);
    machine.write("workspace/AGENTS.md", INSTRUCTION);
    let mut options = Options::default();
    options.command = vec!["cursor-agent".into(), "acp".into()];
    for backend in [Cursor, Backend::Acp] {
        let agent = backend.agent(&options, &machine.sandbox()).unwrap();
        for (role, seen) in
            [(Role::Manager, "told()"), (Role::CliAuditor, "told()"), (Role::CliExecutor, "(AGENTS.md)")]
        {
            assert_eq!(Run::of(&*agent, &Episode::new(role, "Look.")).await.outcome.reply, seen, "{backend} as {role}");
        }
    }
}

#[tokio::test]
async fn a_failed_turn_of_geminis_is_charged() {
    let functions = r#"session_prompt() {
        update usage_update '"used":1040'; update usage_update '"used":2000'; error '{"code":503,"message":"Busy"}'
    }"#;
    let run = run_fake(Gemini, &with_fake("gemini", functions), &Episode::new(Role::CliExecutor, "Work.")).await;
    assert_eq!((run.fault().kind, run.outcome.usage.total_tokens()), (FaultKind::Passing, 3040));
}

#[tokio::test]
async fn a_prompt_that_gemini_will_not_send_is_a_full_context() {
    let machine = with_fake("gemini", "session_prompt() { stop max_tokens; }");
    let run = run_fake(Gemini, &machine, &Episode::new(Role::Manager, "Plan.")).await;
    assert_eq!(run.fault().kind, FaultKind::ContextFull);
}

#[tokio::test]
async fn only_copilots_last_words_are_its_error() {
    let episode = Episode::new(Role::CliExecutor, "Work.");
    let play = async |turn: &str| {
        let machine = with_fake("copilot", &format!("session_prompt() {{ {turn}; stop end_turn; }}"));
        run_fake(Copilot, &machine, &episode).await
    };
    let run = play("say Half; say 'Info: It failed. Retrying...'; say 'Error: 429'; say ' is handled now.'").await;
    assert_eq!(run.outcome.ending, Ending::Finished);
    assert_eq!(run.story(), ["retry", "say Error: 429 is handled now."]);
    let run = play("say Half; say 'Error: Failed to get response from the AI model. Last error: 500 Oops.'").await;
    assert_eq!((run.fault().kind, &*run.outcome.reply), (FaultKind::Passing, "Half"));
    let run = play(r#"say "Error: Request exceeds the model's prompt budget.""#).await;
    assert_eq!(run.fault().kind, FaultKind::ContextFull);
}

#[tokio::test]
async fn long_retries_are_left_to_the_harness() {
    let gemini = r#"update agent_thought_chunk '"content":{"text":"[Retry '$n'/10] Overloaded. Retrying in 6s..."}'"#;
    let qwen = r#"send '"method":"qwen/notify/session/retry-status","params":{"active":true,"attempt":'$n',"errorMessage":"HTTP 429"}'"#;
    for (backend, notice) in [(Gemini, gemini), (Qwen, qwen)] {
        let functions = format!("session_prompt() {{ for n in 1 2 1 2 3; do {notice}; done; }}");
        let machine = with_fake(backend.as_str(), &functions);
        let run = run_fake(backend, &machine, &Episode::new(Role::Manager, "Plan.")).await;
        assert_eq!(run.story(), ["retry"; 4]);
        assert_eq!(run.fault().kind, FaultKind::Passing);
    }
}
