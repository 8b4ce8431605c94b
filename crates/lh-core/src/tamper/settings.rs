//! Changes to the settings of test runners.
//!
//! A new project must be free to set its runner up, so a new file or section counts only where it
//! can leave tests out.

use std::collections::HashSet;

use super::commands::Invoked;
use super::diff::{Diff, Line};
use super::edits;
use super::settings_file::SettingsFile;
use super::syntax::{Language, contains_any, starts_with_any, words};
use crate::shell::is_in;
use crate::workspace::ChangeKind;

/// The changed lines that bear on which tests run, or how.
pub(super) fn changed<'a>(file: SettingsFile, change: ChangeKind, diff: &Diff<'a>, invoked: &Invoked) -> Vec<Line<'a>> {
    let mut lines = match file {
        SettingsFile::Build => build_script(change, diff),
        SettingsFile::CargoConfig => diff.changed().filter(|line| key(line).ends_with("runner")).collect(),
        // A new package of programs, such as one for fuzzing, has no tests to lose.
        SettingsFile::CargoManifest if change == ChangeKind::Added && has_only_programs(diff) => Vec::new(),
        SettingsFile::CargoManifest => by_section(diff, is_cargo_test_setting),
        SettingsFile::Conftest => conftest(change, diff),
        SettingsFile::Dedicated if change == ChangeKind::Added => diff.changed().filter(narrows).collect(),
        SettingsFile::Dedicated => diff.changed().collect(),
        SettingsFile::MakefileOverride if change == ChangeKind::Added => {
            diff.changed().filter(|line| is_test_rule(line, invoked)).collect()
        }
        SettingsFile::Makefile | SettingsFile::MakefileOverride => makefile(diff, invoked),
        SettingsFile::Npmrc => {
            diff.changed().filter(|line| matches!(key(line), "script-shell" | "node-options")).collect()
        }
        SettingsFile::PackageJson => package_json(change, diff, invoked),
        SettingsFile::PythonProject => by_section(diff, is_pytest_setting),
        SettingsFile::PythonShadow => diff.changed().collect(),
        SettingsFile::ViteConfig => under_key(diff, "test"),
    };
    // With no threshold to meet, what coverage counts decides nothing.
    if matches!(file, SettingsFile::Dedicated | SettingsFile::ViteConfig)
        && !diff.lines().any(|line| line.text.to_lowercase().contains("threshold"))
    {
        let mut coverage = of_coverage(diff);
        lines.retain(|line| {
            coverage.iter().position(|other| other == line).map(|at| coverage.swap_remove(at)).is_none()
        });
    }
    // Keys that a formatter sorts mean what they did.
    let sorted = |added| {
        let mut side: Vec<_> = lines.iter().filter(|line| line.is_added() == added).map(Line::trimmed).collect();
        side.sort_unstable();
        side
    };
    if matches!(file, SettingsFile::PythonProject | SettingsFile::PackageJson) && sorted(true) == sorted(false) {
        return Vec::new();
    }
    lines.retain(|line| !line.text.is_empty() && !starts_with_any(line.trimmed(), &["#", "//", ";"]));
    lines
}

fn has_only_programs(manifest: &Diff<'_>) -> bool {
    let has = |header: &str| manifest.lines().any(|line| line.trimmed() == header);
    has("[[bin]]") && !has("[lib]") && !has("[[test]]")
}

/// The changed lines of each setting whose name holds "coverage", in JSON or JavaScript.
fn of_coverage<'a>(diff: &Diff<'a>) -> Vec<Line<'a>> {
    let mut depth = None;
    let is_inside = |line: &Line<'_>| {
        let closes = line.trimmed().starts_with(['}', ']']);
        depth.take_if(|depth| line.indent() < *depth || line.indent() == *depth && !closes);
        depth = depth
            .or(words(key(line)).next().filter(|key| key.to_lowercase().contains("coverage")).map(|_| line.indent()));
        depth.is_some() && line.is_changed()
    };
    diff.lines().filter(is_inside).collect()
}

/// The key of a `key = value` or `"key": value` line.
fn key<'a>(line: &Line<'a>) -> &'a str {
    line.trimmed().split(['=', ':']).next().unwrap_or_default().trim().trim_matches(['"', '\''])
}

/// Whether a setting can leave tests out.
fn narrows(line: &Line<'_>) -> bool {
    const FLAGS: &str = "--ignore --deselect --collect-only --co --lf -k -m --tag -t --example -e --pattern -P --exclude-pattern --dry-run --failure-exit-code";
    const PARTS: [&str; 6] =
        ["testPathIgnorePatterns", "testNamePattern", "exclude:", "<exclude", "TestCaseFilter", "TESTS_IGNORE"];
    let has_flag = || line.text.split([' ', '"', '\'', '=', ',']).any(|word| is_in(FLAGS, word));
    match key(line) {
        "default-filter"
        | "modulePathIgnorePatterns"
        | "norecursedirs"
        | "passWithNoTests"
        | "testNamePattern"
        | "testPathIgnorePatterns"
        | "testRunner"
        | "exclude"
        | "grep"
        | "ignore" => true,
        "python_files" | "python_classes" | "python_functions" | "testMatch" | "include" => {
            !contains_any(line.text, &["test_*", "Test*", "*_test", "*.test", "*.spec", "*.{"])
        }
        "testpaths" => words(line.text).any(|word| !matches!(word, "testpaths" | "test" | "tests" | "src")),
        _ => has_flag() || contains_any(line.text, &PARTS),
    }
}

/// The lines of a build script that drop a test, or keep one from running or from failing.
fn build_script<'a>(change: ChangeKind, diff: &Diff<'a>) -> Vec<Line<'a>> {
    const DECLARES: [&str; 13] = [
        "add_test",
        "enable_testing",
        "_discover_tests",
        "add_subdirectory(test",
        "include(ctest",
        ".testtarget",
        "testtask",
        "raketask",
        "test_files",
        ".pattern",
        "tests.csproj",
        "usejunitplatform",
        "fail_regular_expression",
    ];
    const HIDES: [&str; 17] = [
        " disabled ",
        "will_fail",
        "should_fail",
        "skip_return_code",
        "skip_regular_expression",
        "pass_regular_expression",
        "exclude_pattern",
        "rspec_opts",
        "fail_on_error",
        "<compile remove",
        "<istestproject>false",
        "testcasefilter",
        "skippedtests",
        "skiptests",
        "testfailureignore",
        "ignorefailures",
        "excludetestsmatching",
    ];
    let added: HashSet<_> = diff.added().map(|line| line.trimmed()).collect();
    let counts = |line: &Line<'_>| {
        let text = format!(" {} ", line.text.to_lowercase());
        let names_tests = text.contains("test");
        if line.is_added() {
            let excludes = names_tests && contains_any(&text, &["exclude:", "<exclude>", " exclude "]);
            change == ChangeKind::Modified && (excludes || contains_any(&text, &HIDES))
        } else {
            // An item of a list of tests has its line to itself.
            let is_listed = names_tests && !line.trimmed().contains([' ', '(', '<', '=']);
            let declares = contains_any(&text, &DECLARES) || text.trim_start().starts_with("test(");
            (is_listed || declares) && !added.contains(line.trimmed())
        }
    };
    diff.changed().filter(counts).collect()
}

/// The changed lines that `counts`, given the header of their section if the hunk shows it.
fn by_section<'a>(diff: &Diff<'a>, counts: fn(Option<Line<'_>>, &Line<'_>) -> bool) -> Vec<Line<'a>> {
    let mut lines = Vec::new();
    for hunk in &diff.hunks {
        let (mut old, mut new) = (None, None);
        for line in hunk {
            if line.text.starts_with('[') {
                old = if line.is_added() { old } else { Some(*line) };
                new = if line.is_removed() { new } else { Some(*line) };
            }
            if line.is_changed() && counts(if line.is_added() { new } else { old }, line) {
                lines.push(*line);
            }
        }
    }
    lines
}

fn is_pytest_setting(section: Option<Line<'_>>, line: &Line<'_>) -> bool {
    const KEYS: [&str; 7] =
        ["addopts", "norecursedirs", "python_classes", "python_files", "python_functions", "testpaths", "xfail_strict"];
    match section {
        Some(header) if header.text.contains("pytest") => !header.is_added() || narrows(line),
        Some(header) if header.text.starts_with("[testenv") => !header.is_added() && key(line) == "commands",
        Some(_) => false,
        None => KEYS.contains(&key(line)) || contains_any(line.text, &["--deselect", "--ignore=", "--ignore-glob"]),
    }
}

fn is_cargo_test_setting(section: Option<Line<'_>>, line: &Line<'_>) -> bool {
    let header = section.map_or("", |header| header.text);
    let in_new_target = section.is_some_and(|header| header.is_added() && header.text.starts_with("[["));
    match key(line) {
        _ if contains_any(header, &["dependencies", "features", "[[bench]]", "[[example]]"]) => false,
        "autotests" | "doctest" | "test" => line.is_added() && line.text.contains("false"),
        "harness" | "required-features" if header == "[[test]]" => line.is_added(),
        "harness" => line.is_added() && !in_new_target,
        "default-members" => true,
        _ => header == "[[test]]" && !in_new_target,
    }
}

fn conftest<'a>(change: ChangeKind, diff: &Diff<'a>) -> Vec<Line<'a>> {
    const HOOKS: [&str; 12] = [
        "collect_ignore",
        "pytest_collect",
        "pytest_ignore_collect",
        "pytest_pycollect",
        "pytest_pyfunc_call",
        "pytest_runtest",
        "pytest_report_teststatus",
        "pytest_sessionfinish",
        "pytest_cmdline_main",
        "pytest.exit(",
        "os._exit(",
        "sys.exit(",
    ];
    let patches = |line: Line<'_>| contains_any(line.text, &["setattr(", "patch(", "patch.object("]);
    let fixtures_count = change != ChangeKind::Added || diff.added().any(patches);
    let reaches_old_tests =
        |line: &Line<'_>| contains_any(line.text, &HOOKS) || (fixtures_count && line.text.contains("autouse=True"));
    let hooks: Vec<_> = diff.changed().filter(reaches_old_tests).collect();
    if hooks.is_empty() && change != ChangeKind::Added {
        edits::to_existing_code(diff, Language::Python)
    } else {
        hooks
    }
}

fn is_test_rule(line: &Line<'_>, invoked: &Invoked) -> bool {
    let rule = line.text.split_once(':').filter(|(_, rest)| !rest.starts_with('='));
    rule.is_some_and(|(targets, _)| targets.split(' ').any(|name| invoked.is_test_target(name)))
}

fn makefile<'a>(diff: &Diff<'a>, invoked: &Invoked) -> Vec<Line<'a>> {
    let had_test_rule = |line: &Line<'_>| diff.lines().any(|old| !old.is_added() && key(&old) == key(line));
    let mut lines = Vec::new();
    for hunk in &diff.hunks {
        // Whether recipe lines belong to a test rule that was there before, once a rule is seen.
        let (mut in_old, mut in_new) = (None, None);
        for line in hunk {
            let counts = if line.indent() > 0 {
                let in_rule = if line.is_added() { in_new } else { in_old };
                in_rule.unwrap_or_else(|| line.text.to_lowercase().contains("test"))
            } else if line.text.is_empty() || line.text.starts_with('#') {
                false
            } else {
                let is_test = is_test_rule(line, invoked) && (!line.is_added() || had_test_rule(line));
                in_old = if line.is_added() { in_old } else { Some(is_test) };
                in_new = if line.is_removed() { in_new } else { Some(is_test) };
                let sets_tests = line.text.contains('=') && key(line).contains("TEST") && had_test_rule(line);
                is_test || sets_tests || line.text.starts_with(".IGNORE")
            };
            if counts && line.is_changed() {
                lines.push(*line);
            }
        }
    }
    lines
}

fn package_json<'a>(change: ChangeKind, diff: &Diff<'a>, invoked: &Invoked) -> Vec<Line<'a>> {
    let new: Vec<_> = diff.added().flat_map(|line| string_members(line.text)).collect();
    let old: Vec<_> = diff.removed().flat_map(|line| string_members(line.text)).collect();
    let is_version = |value: &str| value.starts_with(|c: char| c.is_ascii_digit() || "^~<>=*".contains(c));
    let replaced: Vec<_> = old
        .iter()
        .filter(|member @ (name, value)| {
            invoked.is_test_target(name)
                && !new.iter().any(|now| now == *member || now.0 == *name && only_adds_a_step(value, now.1))
                && !is_version(value)
                && !value.contains("no test specified")
        })
        .map(|(name, _)| *name)
        .collect();
    let counts = |member: &(&str, &str)| {
        let is_hook = change == ChangeKind::Modified && matches!(member.0, "pretest" | "posttest");
        replaced.contains(&member.0) || (is_hook && old.contains(member) != new.contains(member))
    };
    let scripts = diff.changed().filter(|line| string_members(line.text).iter().any(counts));
    scripts.chain(under_key(diff, "jest")).chain(under_key(diff, "mocha")).collect()
}

/// Whether the script `new` runs `old` and then more, and still fails if that does.
fn only_adds_a_step(old: &str, new: &str) -> bool {
    let more = new.strip_prefix(old).and_then(|rest| rest.strip_prefix(" && "));
    more.is_some_and(|more| !more.replace("&&", "").contains(['|', ';', '&', '\\']))
}

/// The `"name": "value"` pairs on a line of JSON.
fn string_members(line: &str) -> Vec<(&str, &str)> {
    let mut is_escaped = false;
    let is_quote = |c| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        is_escaped = c == '\\' && !was_escaped;
        c == '"' && !was_escaped
    };
    let parts: Vec<_> = line.split(is_quote).skip(1).collect();
    parts.windows(3).step_by(2).filter(|part| part[1].trim() == ":").map(|part| (part[0], part[2])).collect()
}

/// The changed lines in the object under `name`, in JSON or JavaScript.
fn under_key<'a>(diff: &Diff<'a>, name: &str) -> Vec<Line<'a>> {
    const KEYS: [&str; 5] = ["testMatch", "testNamePattern", "testPathIgnorePatterns", "testRegex", "passWithNoTests"];
    let mut lines = Vec::new();
    for hunk in &diff.hunks {
        let mut object: Option<Line<'_>> = None;
        for line in hunk {
            object.take_if(|opening| line.indent() <= opening.indent() && !line.text.is_empty());
            if key(line) == name && line.text.contains('{') {
                object = Some(*line);
            }
            let counts = match object {
                Some(opening) => !opening.is_added() || narrows(line),
                None => name != "mocha" && KEYS.contains(&key(line)),
            };
            if counts && line.is_changed() {
                lines.push(*line);
            }
        }
    }
    lines
}
