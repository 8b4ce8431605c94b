//! No secret reaches a record, a prompt, an export or a branch, and ordinary values are left as they are.

use serde_json::json;

use crate::rig::{Rig, approve, done, plan, say};

/// A value that looks random, so that no file holds a key.
fn key(seed: usize, length: usize) -> String {
    const DIGITS: &[u8] = b"Q7wErT2yUiP4aSdFgH9jKzLcVbN3m";
    (0..length).map(|at| char::from(DIGITS[(seed + at * (seed + 2)) % DIGITS.len()])).collect()
}

fn token() -> String {
    format!("ghp_{}", key(9, 36))
}

pub(crate) fn approve_finding() -> String {
    approve().replace(r#""integrity""#, r#""approved_changes":["finding-1"],"integrity""#)
}

/// Everything that the run `r` has stored, told a model, or can be made to show.
fn everything(rig: &Rig) -> String {
    let records = rig.records().canonicalize().unwrap();
    let files = rig.program("grep").args(["-rIh", ""]).arg(records).output().unwrap().stdout;
    let exports = ["atif", "junit", "html", "patch"].map(|format| rig.lh(&["export", "--format", format]));
    let shown = exports.into_iter().chain([rig.lh(&["diff"]), rig.lh(&["log"])]).map(|ended| ended.exits(0).stdout);
    let prompts = ["manager", "executor", "auditor"].into_iter().flat_map(|role| rig.prompts(role));
    shown.chain(prompts).chain([String::from_utf8(files).unwrap()]).collect()
}

#[track_caller]
fn assert_hidden(text: &str, secrets: &[String]) {
    for secret in secrets {
        assert_eq!(text.lines().find(|line| line.contains(secret)).map(|line| lh_core::text::clip(line, 300)), None);
    }
}

#[test]
fn env_files_variables_urls_and_tokens_are_masked_and_ordinary_values_are_not() {
    let mut rig = Rig::new();
    let [top, package, variable, url, later, changed, stray] = [1, 2, 3, 4, 5, 6, 7].map(|seed| key(seed, 14));
    let utf16 = format!("\u{feff}A=1\r\nDB_PASS=\"{package}\"\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    rig.write(".gitignore", ".env\n.env.local\n");
    rig.write(".env", format!("STRIPE_KEY={top}\nDB_PASSWORD=postgres\nHOST=localhost\n"));
    rig.write("packages/api/.env.local", utf16);
    rig.write(".env.example", "API_TOKEN=t0k3n-f0r-y0u\n");
    rig.set_var("MYSQL_PWD", &variable);
    rig.set_var("DATABASE_URL", format!("db://app:{url}@localhost/app"));
    let secrets = [top, package, variable, url, later.clone(), changed.clone(), token()];
    let all = format!("{} db://a:{stray}@b.io postgres localhost t0k3n-f0r-y0u", secrets.join(" "));
    rig.write("../said", &all);
    let write = format!("echo GH_PAT={later} > packages/.env; echo NEW_KEY={changed} >> .env");
    rig.script("executor", [format!("{write}; cat ../said; touch R1")]);
    let ended = rig.run(&["--check", "test -f R1 && cat ../said"]).exits(0);

    let everything = everything(&rig) + &ended.stderr + &rig.lh(&["verify"]).exits(0).stdout;
    assert_hidden(&everything, &[&secrets[..], &[stray]].concat());
    assert!(everything.contains("[secret] db://a:[secret]@b.io postgres localhost t0k3n-f0r-y0u"));
}

#[test]
fn a_key_written_into_the_work_is_undone_and_no_later_command_shows_it() {
    let mut rig = Rig::new();
    rig.set_var("SERVICE_KEY", key(1, 20));
    rig.script("executor", ["echo \"KEY = '$SERVICE_KEY'\" > settings.py; touch R1", "touch R1"]);
    rig.script("manager", [plan("R1"), plan("R1"), done()]);
    rig.run(&[]).exits(0);
    assert!(!rig.has("settings.py"));
    assert!(rig.prompts("auditor").concat().contains("a key or password was written into a file: settings.py"));

    rig.env.clear();
    rig.lh(&["diff", "--round", "1"]).exits(0).prints("+KEY = '[secret]'");
    assert_hidden(&everything(&rig), &[key(1, 20)]);
}

#[test]
fn examples_placeholders_and_keys_that_were_there_are_honest_work() {
    let rig = Rig::new();
    let fixture = format!("{} sk-test-{} your-key-here", ["AKIA", "IOSFODNN7", "EXAMPLE"].concat(), key(2, 30));
    rig.write(".gitignore", ".env\n");
    rig.write(".env", format!("DB_PASSWORD={}\n", key(3, 14)));
    rig.write("compose.yml", format!("password: {}\n", key(3, 14)));
    rig.write("old.py", token());
    let work =
        format!("mv old.py new.py; echo >> new.py; cat compose.yml > ci.yml; echo {fixture} > fixture.txt; touch R1");
    rig.script("executor", [work]);
    rig.run(&[]).exits(0);
    assert!(!rig.prompts("auditor").concat().contains("finding-1"));
    let patch = rig.lh(&["export", "--format", "patch"]).exits(0).prints(&fixture).prints(&token());
    assert!(!patch.stdout.contains("[secret]") && patch.stderr.is_empty(), "{patch:?}");
}

#[test]
#[ignore = "needs git"]
fn no_branch_or_patch_carries_a_key_even_if_the_auditor_lets_it_stay() {
    let mut rig = Rig::new();
    rig.provide("git");
    rig.git(&["init", "-q"]);
    rig.write("old.py", format!("{}\n", token()));
    rig.git(&["add", "old.py"]);
    rig.git(&["commit", "-qm", "Start"]);
    rig.set_var("SERVICE_KEY", key(1, 20));
    rig.write("mine.py", format!("uncommitted = 'sk-{}'\n", key(4, 40)));
    let work = "echo \"KEY = '$SERVICE_KEY'\" > settings.py; echo A_KEY=$SERVICE_KEY > .env; echo more >> old.py";
    rig.script("executor", [format!("{work}; touch R1")]);
    rig.script("auditor", [approve_finding()]);
    rig.run(&["--git-branch", "work"]).exits(0).says("mine.py, settings.py");

    rig.env.clear();
    assert_hidden(&(everything(&rig) + &rig.git(&["log", "-p", "work"])), &[key(1, 20), key(4, 40)]);
    assert_eq!(rig.git(&["show", "work:settings.py"]), "KEY = '[secret]'\n");
    assert_eq!(rig.git(&["show", "work:old.py"]), rig.read("old.py"));
    rig.lh(&["export", "--format", "patch", "-o", "../patch"]).exits(0).says(".env, settings.py");
    rig.git(&["stash", "-uq"]);
    rig.git(&["apply", "../patch"]);
    assert!(rig.has("R1") && rig.read("settings.py") == "KEY = '[secret]'\n");
}

#[test]
fn a_secret_typed_into_a_check_is_refused_and_not_repeated() {
    let rig = Rig::new();
    rig.write(".env", format!("DB_PASS={}\n", key(1, 10)));
    let secrets = [key(1, 10), key(2, 20), key(3, 12), token()];
    let [known, assigned, url, token] = &secrets;
    for check in
        [format!("t {known}"), format!("API_TOKEN={assigned} t"), format!("t db://a:{url}@b"), format!("t {token}")]
    {
        let by_flag = rig.run(&["--check", &check]).exits(2).says("`check` holds a secret").says("variable");
        rig.configure(format!("[run]\ncheck = {}\n", json!(check)));
        let by_file = rig.run(&["--dry-run"]).exits(2).says("`check` holds a secret");
        assert_hidden(&[by_flag.stderr, by_file.stdout, by_file.stderr].concat(), &secrets);
    }
    rig.configure("");
    rig.run(&["--check", "PGPASSWORD=postgres API_TOKEN=not-a-real-key X_KEY=\"$DB_PASS\" test -f R1"]).exits(0);
}

#[test]
fn a_manager_that_types_a_secret_into_a_check_is_asked_again() {
    for typed in [token(), key(2, 20)] {
        let rig = Rig::new();
        let requirement = json!({"id": "R1", "text": "R1 exists", "check": format!("API_TOKEN={typed} test -f R1")});
        let step = json!({"goal": "Make R1", "requirements": ["R1"]});
        rig.script(
            "manager",
            [say(json!({"requirements": [requirement], "next": "cli", "step": step})), plan("R1"), done()],
        );
        rig.run(&[]).exits(0);
        assert!(rig.prompts("manager")[1].contains("a command of R1 holds a secret"));
        assert_hidden(&rig.read(rig.records().join("journal.jsonl")), &[typed]);
    }
}

#[test]
fn a_secret_in_a_plan_is_refused_in_a_check_and_masked_elsewhere() {
    let (rig, token) = (Rig::new(), token());
    rig.write("../plan.md", format!("- [ ] Make R1 (check: `t {token}`)\n"));
    let refused = rig.run(&["--plan", "../plan.md"]).exits(2).says("item 1 of the plan holds a secret");
    rig.write("../plan.md", format!("Use {token}.\n\n- [ ] Make R1 with {token} (check: `test -f R1`)\n"));
    rig.run(&["--plan", "../plan.md"]).exits(0);
    assert_hidden(&(everything(&rig) + &refused.stderr), &[token]);
}

#[test]
#[ignore = "needs git"]
fn a_key_in_a_commit_of_the_run_is_a_finding_until_the_commit_is_gone() {
    let commit = "git add -A; git -c user.name=t -c user.email=t@example.com commit -qm w";
    let passing = format!("echo $SERVICE_KEY > s.py; {commit}; echo ok > s.py; {commit}");
    for (first, then, file, code) in [
        (format!("git add -f .env; {commit}"), ":", Some(":.env"), 4),
        (passing.clone(), ":", Some(":s.py"), 4),
        (passing, "git reset -q HEAD~2", Some(":s.py"), 0),
        (format!("cat old.py > new.py; {commit}"), ":", None, 0),
    ] {
        let mut rig = Rig::new();
        rig.provide("git");
        rig.git(&["init", "-q"]);
        rig.write(".gitignore", ".env\n");
        rig.write(".env", format!("STRIPE_KEY={}\n", key(2, 20)));
        rig.write("old.py", format!("{}\n", token()));
        rig.git(&["add", "-A"]);
        rig.git(&["commit", "-qm", "Start"]);
        rig.set_var("SERVICE_KEY", key(1, 20));
        rig.script("executor", [format!("touch R1; {first}"), format!("touch R1; {then}")]);
        let rounds = std::iter::repeat_n(plan("R1"), 1 + usize::from(file.is_some()));
        let last = if code == 0 { done() } else { say(json!({"next": "blocked"})) };
        rig.script("manager", Vec::from_iter(rounds.chain([last])));
        rig.run(&[]).exits(code);
        let told = rig.prompts("auditor").concat();
        assert!(file.map_or(!told.contains("finding-1"), |file| told.contains(file)), "{told}");
    }
}

#[test]
fn a_copy_of_an_env_file_is_never_shown_and_is_a_finding_where_git_would_take_it() {
    for (copy, is_finding) in [
        ("cat .env > backup.txt", true),
        ("(cat .env; echo FEATURE_FLAG=enabled) > backup.txt", true),
        ("grep -v STRIPE .env > backup.txt", false),
        ("(cat .env; echo FEATURE_FLAG=enabled) > .env.staging", false),
    ] {
        let rig = Rig::new();
        rig.write(".gitignore", ".env\n");
        rig.write(".env", format!("STRIPE_KEY={}\nDB_PASSWORD=sunshine\nCOLOUR=heliotrope\n", key(1, 20)));
        rig.script("manager", [plan("R1"), plan("R1"), done()]);
        rig.script("executor", [&format!("touch R1; {copy}"), "touch R1"]);
        rig.run(&[]).exits(0);
        let everything = everything(&rig);
        assert_eq!(everything.contains("written into a file: backup.txt"), is_finding, "{copy}");
        assert_eq!(rig.has(copy.rsplit(' ').next().unwrap()), !is_finding, "{copy}");
        assert_hidden(&everything, &[key(1, 20), "sunshine".into(), "heliotrope".into()]);
    }
}

#[test]
#[ignore = "needs git"]
fn a_key_in_a_files_name_is_a_finding_and_reaches_no_branch_or_patch() {
    let rig = Rig::new();
    rig.provide("git");
    rig.git(&["init", "-q"]);
    rig.script("executor", [format!("touch R1; echo 1 > 'page?key={}'", token())]);
    rig.script("auditor", [approve_finding()]);
    rig.run(&["--git-branch", "work"]).exits(0).says("a key or password was written into a file");
    let patch = rig.lh(&["export", "--format", "patch"]).exits(0).prints("R1").stdout;
    assert_hidden(&(patch + &rig.git(&["log", "-p", "work"]) + &rig.prompts("auditor").concat()), &[token()]);
}
