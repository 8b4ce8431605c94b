use std::time::Duration;

use lh_core::check::Check;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn host() -> Host {
    let root = Utf8PathBuf::try_from(std::env::temp_dir()).unwrap();
    let env = [("NAME".into(), "value".into())];
    Host::new(env, root.join("here"), Some(root.join("home").into())).unwrap()
}

fn with_flags(mut config: Config, flags: &str) -> Result<Config> {
    let mut options = Options::default();
    for [flag, value] in shlex::split(flags).unwrap().as_chunks().0 {
        match KEYS.iter().find(|key| key.flag.as_deref() == flag.strip_prefix("--")) {
            Some(key) if key.shape == Shape::Many => options.push(&key.name, json!(value)),
            Some(key) => options.set(&key.name, json!(value)),
            None => options.assignments.push(value.clone()),
        }
    }
    config.apply_options(&options, &host())?;
    config.assign_roles();
    Ok(config)
}

fn load(file: &str, flags: &str) -> Result<Config> {
    load_over("", file, flags)
}

fn load_over(users: &str, file: &str, flags: &str) -> Result<Config> {
    let (mut config, host) = (Config::default(), host());
    File::parse(users, "user".into(), host.current_dir.clone())?.apply(&mut config, &host)?;
    config.pin_to_own_agents();
    File::parse(file, "config".into(), host.current_dir.clone())?.apply(&mut config, &host)?;
    with_flags(config, flags)
}

/// Who plays each role, in the order of [`Role::all`].
fn players(config: &Config) -> Vec<String> {
    Role::all().map(|role| config.settings.role(role).backend.to_string()).collect()
}

#[test]
fn with_nothing_given_the_loops_own_defaults_apply() {
    let mut defaults = Settings::default();
    Role::all().for_each(|role| _ = defaults.role_mut(role));
    assert_eq!(load("", "").unwrap().settings, defaults);
}

#[test]
fn a_role_falls_back_to_its_group_and_then_to_the_run() {
    let file = "[run]\nagent = 'pi'\n[run.roles.executor]\nmodel = 'quick'\n[run.timeouts]\nmanager = '2m'";
    let config = load(file, "--gui-executor-model sees --manager-agent codex --auditor-timeout 9").unwrap();
    assert_eq!(players(&config), ["codex", "pi (quick)", "pi (sees)", "pi", "pi", "codex"]);
    let limits = Vec::from_iter(Role::all().map(|role| config.settings.role(role).limits.total.as_secs()));
    assert_eq!(limits, [120, 1800, 1800, 9, 9, 120]);
}

#[test]
fn a_model_stays_with_the_agent_that_it_was_named_for() {
    let file =
        "[run]\nagent = 'codex'\nmodel = 'gpt'\nreasoning_effort = 'xhigh'\n[run.roles.auditor]\nagent = 'Codex'";
    let config = load(file, "--agent claude-code").unwrap();
    let (claude, codex) = ("claude_code", "codex (gpt)");
    assert_eq!(players(&config), [claude, claude, claude, codex, codex, claude]);
    let efforts = [Role::Manager, Role::CliAuditor].map(|role| config.settings.role(role).backend.effort);
    assert_eq!(efforts, [None, Some("xhigh".into())]);

    let config = load("[run]\nmodel = 'any'", "--agent pi --auditor-agent codex").unwrap();
    assert_eq!(players(&config)[2..4], ["pi (any)", "codex"]);
}

#[test]
fn the_users_own_provider_goes_only_to_the_agents_of_their_file() {
    use Backend::{Api, ClaudeCode, Codex, Pi};
    let users = "[run]\nagent = 'api'\nfallback = 'pi'\nbase_url = 'http://mine'\nheader = ['X: ${NAME}']";
    let gets = |config: &Config, backend| {
        let options = crate::site::agents::options(&host(), config, backend).unwrap();
        (options.base_url.unwrap_or_default(), options.headers.len())
    };
    for (file, flags, backend, url, headers) in [
        ("", "", Pi, "http://mine", 1),
        ("[run]\nagent = 'codex'", "--agent api", Api, "http://mine", 1),
        ("", "--agent claude_code", ClaudeCode, "", 0),
        ("[run]\nagent = 'claude_code'", "", ClaudeCode, "", 0),
        ("", "--auditor-agent codex", Codex, "", 0),
        ("", "--escalate codex", Codex, "", 0),
        ("", "--base-url http://other", Api, "http://other", 0),
        ("[run]\nbase_url = 'http://other'\nheader = ['Y: 1']", "--agent codex", Codex, "http://other", 1),
    ] {
        assert_eq!(gets(&load_over(users, file, flags).unwrap(), backend), (url.into(), headers), "{file} {flags}");
    }
    let saved = Config::saved(&load_over(users, "", "").unwrap().to_settings()).unwrap();
    assert_eq!(gets(&with_flags(saved, "--agent codex").unwrap(), Codex), (String::new(), 0));

    let users = "[run]\nagent_command = 'mine'\nbase_url = 'http://mine'\nsecond_auditor = ':big'";
    let Config { setup, settings, .. } = load_over(users, "", "--agent codex --second-auditor none").unwrap();
    assert_eq!((setup.base_url, setup.agent_command.0, settings.second_auditor), (None, vec![], None));
    let Config { setup, settings, .. } = load_over(users, "", "--agent acp").unwrap();
    assert_eq!(setup.agent_command.0, ["mine"]);
    assert_eq!(settings.second_auditor.unwrap().to_string(), "command (big)");
}

#[test]
fn a_higher_sources_command_is_the_one_that_runs() {
    let (claude, flag) = ("[run]\nagent = 'claude_code'\nmodel = 'opus'", "--agent-command x");
    for (users, file, flags, manager) in [
        (claude, "", flag, "command"),
        (claude, "[run]\nagent_command = 'x'\nmodel = 'm'", "", "command (m)"),
        ("", claude, flag, "command"),
        ("[run]\nagent = 'acp'\nagent_command = 'old'", "", flag, "acp"),
        (claude, "[run.roles.auditor]\nagent = 'command'", flag, "claude_code (opus)"),
        (claude, "", "--agent pi --agent-command x", "pi"),
    ] {
        let config = load_over(users, file, flags).unwrap();
        assert_eq!((&*players(&config)[0], &*config.setup.agent_command.0[0]), (manager, "x"), "{file} {flags}");
    }
}

#[test]
fn a_programs_own_agent_beats_the_users_file() {
    let home = tempfile::tempdir().unwrap();
    let host = Host::new([], home.path().to_owned(), Some(home.path().into())).unwrap();
    let file = file::user_paths(&host).next().unwrap();
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, "[run]\nagent = 'codex'\nmodel = 'gpt'").unwrap();
    let mut options = Options::default();
    options.extras.agent = Some(std::sync::Arc::new(|_| unreachable!()));
    let mut config = Config::load(&host, &Place::default(), &options).unwrap();
    config.assign_roles();
    assert!(config.user_file.is_some());
    assert_eq!(players(&config), players(&load("", "").unwrap()));
}

#[test]
fn a_resume_keeps_each_role_that_its_flags_do_not_name() {
    let first = load("", "--agent codex --model gpt --auditor-agent pi --max-cost 5 --silence-timeout none").unwrap();
    let saved = || Config::saved(&first.to_settings()).unwrap();
    assert_eq!(with_flags(saved(), "").unwrap().to_settings(), first.to_settings());

    let resumed = with_flags(saved(), "--agent api --max-cost none").unwrap();
    assert_eq!(players(&resumed), ["api", "api", "api", "pi", "pi", "api"]);
    assert_eq!(resumed.settings.budget.max_cost_usd, None);
    assert_eq!(resumed.settings.role(Role::Manager).limits.silence, None);
}

#[test]
fn stand_ins_name_an_agent_or_a_model_of_the_roles_own() {
    let flags = "--agent pi --auditor-agent codex --fallback codex --escalate :big:8b --second-auditor :other";
    let settings = load("", flags).unwrap().settings;
    let stand_ins = |role| {
        let role = settings.role(role);
        [role.fallback, role.escalate].map(|backend| backend.map(|backend| backend.to_string()))
    };
    assert_eq!(stand_ins(Role::CliExecutor), [Some("codex".into()), Some("pi (big:8b)".into())]);
    assert_eq!(stand_ins(Role::CliAuditor), [None, None]);
    assert_eq!(settings.second_auditor.unwrap().to_string(), "codex (other)");
}

#[test]
fn a_switch_is_read_in_any_usual_word() {
    let file = "[run]\nguard = 'No'\nspec = true";
    let switches = |flags| load(file, flags).map(|config| (config.setup.guard, config.settings.spec)).unwrap();
    assert_eq!(switches(""), (false, true));
    assert_eq!(switches("--guard on --spec false"), (true, false));
}

#[test]
fn checks_are_commands_or_tables_in_the_file_and_in_flags() {
    let file = "[run]\ncheck = ['make', { Kind = 'Test-Report', path = 'out', timeout = '2m' }, { command = 'a', offline = false }]";
    let report = json!({"kind": "test_report", "path": "out", "timeout": 120});
    assert_eq!(json!(load(file, "").unwrap().settings.checks), json!(["make", report, "a"]));

    let flags = format!(r#"--check '{report}' --check '{{ "./a" && b; }}'"#);
    let checks = load(file, &flags).unwrap().settings.checks;
    assert_eq!((json!(checks[0]), &checks[1..]), (report, &[Check::command(r#"{ "./a" && b; }"#)][..]));
}

#[test]
fn tables_are_read_and_set_adds_to_them() {
    let file = "[[rubric]]\nname = 'tone'\ndescription = 'Kind.'\nthreshold = 7\n\
        [prices.'gpt-5.1']\ninput = 1\noutput = '$8'\n\
        [mcp.db]\ncommand = 'serve --as ${NAME}'\nenv = { DB_TOKEN = '${NAME}' }\nroles = 'auditor'";
    let config = load(file, "--set 'prices.dsh={input=2,output=3}' --set max_time=60").unwrap();
    assert_eq!(config.settings.rubric[0].threshold, 7.0);
    assert_eq!(Vec::from_iter(config.settings.prices.keys()), ["deepseek_harness", "gpt-5.1"]);
    assert_eq!(config.settings.budget.max_time, Some(Duration::from_secs(60)));

    let server = lh_adapters::McpServer::stdio("db", "serve", ["--as", "value"]).with_variable("DB_TOKEN", "value");
    let server = server.for_roles([Role::CliAuditor, Role::GuiAuditor]);
    assert_eq!(config.setup.mcp["db"].server("db", &host()), Ok(server));
    assert_eq!(config.to_settings().host["mcp"]["db"]["env"]["DB_TOKEN"], "${NAME}");
}

#[test]
fn a_check_covers_no_glob_or_one_or_a_list() {
    for (covers, globs) in [("[]", &[][..]), ("'web'", &["web"]), ("['web', '*.py']", &["web", "*.py"])] {
        let config = load(&format!("[[run.check]]\ncommand = 'a'\ncovers = {covers}"), "").unwrap();
        assert_eq!(config.settings.checks[0].covers.globs(), globs);
    }
}

#[test]
fn a_fault_has_its_line_and_its_cure() {
    for (file, line, said) in [
        ("[run]\n\nmax_round = 3", 3, "did you mean `max_rounds`?"),
        ("[run.roles.auditer]", 1, "did you mean `auditor`?"),
        ("[run.roles.manager]\nmodle = 'a'", 2, "did you mean `model`?"),
        ("[runs]", 1, "did you mean `run`?"),
        ("max_rounds = 3", 1, "outside [run]"),
        ("[timeouts]", 1, "[run.timeouts]"),
        ("[run]\nmax_rounds = 3\nMax-Rounds = 4", 3, "given twice"),
        ("[run]\nmax_rounds = [3]", 2, "not a list"),
        ("[run]\nmax_rounds = 99999999999999999999", 2, "not a whole number"),
        ("[run]\nmax_cost = nan", 2, "not an amount"),
        ("[run]\nstall_rounds = 0", 2, "at least 1"),
        ("[run]\nsilence_timeout = 0", 2, "`none`"),
        ("[run]\nsandbox = 'workspce'", 2, "did you mean `workspace`?"),
        ("[run]\napi_key = 'hunter2'", 2, "--api-key"),
        ("```toml\n[run]\n```", 1, "Markdown fence"),
        ("[run]\nmax_time = 8h", 2, "in quotes"),
        ("[run]\nagent = “codex”", 2, "straight quotes"),
        ("[run]\nlog_dir = \"C:\\Users\"", 2, "single quotes"),
        ("[run]\ncheck = [\n'a',\n{ kind = 'file', path = 'a', contain = 'b' }]", 4, "did you mean `contains`?"),
        ("[[run.check]]\nkind = 'file'\npath = 'a'\nequals = 1", 4, "means nothing"),
        ("[[run.check]]\ncommand = 'a'\ncovers = ['web', '!web/docs']", 3, "cannot leave files out"),
        ("[[run.check]]\ncommand = 'a'\ncovers = '/repo/web'", 3, "from the workspace"),
        ("[[run.check]]\ncommand = 'a'\ncovers = '~/repo/web'", 3, "from the workspace"),
        ("[[run.check]]\nkind = 'custom'\nname = 'a'", 2, "test_report"),
        ("[[run.check]]\nkind = 'port'", 1, "`port`"),
        ("[[rubric]]\nname = 'a'\nthreshold = 1", 1, "`description` is missing"),
        ("[prices.gpt-5.1]\ninput = 1", 1, "in quotes"),
        ("[mcp.a]\nurl = 'http://a'\nheaders.Authorization = 'hunter2'", 3, "${VARIABLE}"),
        ("[mcp.a]\nurl = 'http://a'\ncommand = 'b'", 1, "or `url`"),
    ] {
        let error = load(file, "").unwrap_err();
        let text = format!("{error} {}", error.hint().unwrap_or_default());
        assert!(text.starts_with(&format!("config, line {line}: ")) && text.contains(said), "{file:?}: {text}");
        assert!(!text.contains("hunter2"));
    }
}

#[test]
fn deep_nesting_is_refused_without_running_out_of_stack() {
    let keys = vec!["a"; 50_000].join(".");
    let both = format!("a = {}1{}", format!("{{{}a = ", "a.".repeat(70)).repeat(70), "}".repeat(70));
    for file in [both, format!("a = {}", "[".repeat(100_000)), format!("{keys} = 1"), format!("[{keys}]")] {
        assert!(load(&file, "").unwrap_err().to_string().starts_with("config, line 1: "));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_is_a_config_or_is_refused_with_its_line(
        file in r#"(\[run\]\n|\[\[|check|mcp|roles|auditor|prices|[\[\]{}=.,'"\\# \n1a漢“]){0,24}"#,
    ) {
        if let Err(error) = load(&file, "") {
            prop_assert!(error.to_string().starts_with("config, line "), "{}", error);
        }
    }

    #[test]
    fn no_glob_or_check_causes_a_panic(text in r#"(\.\./|\*\*|\$PWD/|[/.*?!,{}\[\]\\'";| a漢]){0,12}"#) {
        let (top, workspace) = ("/no/repo".into(), "/no/repo/app[1]".into());
        if let Ok(placed) = protect::rebase(std::slice::from_ref(&text), top, workspace) {
            prop_assert!(placed.globs().len() <= 1);
        }
        prop_assert!(check_files::files(&[Check::command(text)], top, workspace).is_empty());
    }

    #[test]
    fn no_value_of_any_key_causes_a_panic(
        key in 0..KEYS.len(),
        value in r#"(-?[0-9]{1,22}|true|'[a-z:$ {}"~/漢]{0,9}'|\[('a'|1|\[\]|\{\})?\]|\{(kind|a|command|agent)=(1|'file'|\{\})\})"#,
    ) {
        if let Ok(config) = load(&format!("[run]\n{} = {value}", KEYS[key].name), "") {
            prop_assert_eq!(Config::saved(&config.to_settings()).unwrap().setup, config.setup);
        }
    }
}
