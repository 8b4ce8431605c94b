//! Whether a check means to pass in spite of a failed test.

use crate::shell::{Command, Script, is_in};

/// Programs that run no tests.
pub(super) const UTILITIES: &str = "[ cat cmp curl diff echo find git grep ls rg test";

/// Whether `command` asks for a failure, as `! pytest` does, or tries its runner again after one.
pub(super) fn allows_failed_tests(command: &str) -> bool {
    let script = Script::parse(command);
    let words = Vec::from_iter(command.split_whitespace().map(|word| word.trim_matches(['(', ')', '\'', '"'])));
    let negates = (0..words.len()).any(|at| {
        let starts_command = at == 0 || is_in("&& -c", words[at - 1]) || words[at - 1].ends_with(';');
        let is_utility = |next: &&str| is_in(UTILITIES, next);
        words[at] == "!" && starts_command && !words.get(at + 1).is_some_and(is_utility)
    });
    let programs = Vec::from_iter(script.commands.iter().map(Command::program).filter(|program| *program != "cd"));
    let retries = programs.len() > 1
        && programs.iter().all(|program| *program == programs[0])
        && command.matches("||").count() + 1 == programs.len();
    let fails_on_success = ["then exit 1", "then false", "&& exit 1"].iter().any(|text| words.join(" ").contains(text));
    // A pipe has the exit code of its last program, so what is done with that says nothing of the tests.
    let goes_by_exit_code = retries || fails_on_success || script.commands.iter().any(wants_bad_exit_code);
    let greps = !command.contains("||") && (1..script.commands.len()).any(|at| greps_for_failure(&script, at, command));
    negates || greps || (goes_by_exit_code && !script.has_pipe)
}

fn wants_bad_exit_code(command: &Command) -> bool {
    match &Vec::from_iter(command.words.iter().map(String::as_str))[..] {
        ["test" | "[" | "[[", code, relation, value, ..] if code.starts_with('$') && value.parse::<u8>().is_ok() => {
            if *value == "0" {
                is_in("-ne -gt !=", relation)
            } else {
                is_in("-eq -ge = ==", relation)
            }
        }
        _ => false,
    }
}

/// `grep '1 failed'` does. `grep -E 'passed|failed'` and `grep -v failed` only trim the output.
fn greps_for_failure(script: &Script, at: usize, text: &str) -> bool {
    let (before, command) = (&script.commands[at - 1], &script.commands[at]);
    let (options, operands): (Vec<_>, Vec<_>) =
        command.invocation().iter().skip(1).partition(|word| word.starts_with('-'));
    let is_inverted = options.iter().any(|option| option.contains('v'));
    let names_failure = |choice: &str| {
        let is_none = choice.split(' ').any(|word| word == "0");
        !is_none && ["fail", "error", "not ok"].iter().any(|word| choice.to_lowercase().contains(word))
    };
    let mut operands = operands.iter().filter(|word| word.parse::<u32>().is_err());
    let pattern = operands.next();
    let reads_the_run = match operands.next() {
        Some(file) => ["tee ", "> ", ">"].iter().any(|writer| text.contains(&format!("{writer}{file}"))),
        None => before.piped_to.is_some() && !is_in(UTILITIES, before.program()),
    };
    is_in("egrep grep rg", command.program())
        && reads_the_run
        && !is_inverted
        && command.piped_to.is_none()
        && pattern.is_some_and(|pattern| pattern.split('|').all(names_failure))
}

#[cfg(test)]
mod tests {
    use crate::check::{Check, ProbeResult, Status, TestStatus};

    fn status(command: &str) -> Status {
        let tests = [("a", TestStatus::Passed), ("b", TestStatus::Failed)].into_iter().collect();
        ProbeResult::new(Status::Pass, "exit 0").with_tests(tests).finding(&Check::command(command)).0
    }

    #[test]
    fn a_failed_test_is_red_whatever_hides_the_exit_code() {
        for command in [
            "pytest",
            "pytest 2>&1 | tail -20",
            "pytest || true",
            "pytest; echo done",
            "pytest a; pytest b",
            "pytest | grep -E 'passed|failed'",
            "pytest | grep -v failed",
            "pytest | grep passed",
            "cargo test | grep ' 0 failed'",
            "pytest | grep -A 5 FAILED | head",
            "pytest | grep FAILED || true",
            "pytest | tail && grep -q ValueError app.py",
            "pytest | tail && cat app.py | grep -q ValueError",
            "pytest | tail; test $? -eq 0",
            "if ! pytest; then echo oops; fi",
            "! grep -q TODO a.py && pytest | tail",
        ] {
            assert_eq!(status(command), Status::Fail, "{command}");
        }
    }

    #[test]
    fn a_check_may_ask_for_a_failure_or_try_again() {
        for command in [
            "! pytest test_new.py",
            "cd api && ! (uv run pytest)",
            "sh -c '! pytest'",
            "pytest | grep '1 failed, 2 passed'",
            "pytest | tee log; grep -qE 'FAILED|ERROR' log",
            "pytest; test $? -eq 1",
            "pytest; code=$?; [ \"$code\" -ne 0 ]",
            "if pytest; then exit 1; fi",
            "pytest || pytest --last-failed",
        ] {
            assert_eq!(status(command), Status::Pass, "{command}");
        }
    }
}
