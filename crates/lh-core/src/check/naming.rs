//! Finding a test by its name: in its source, in a runner's output, and after a move.

use std::collections::BTreeMap;

use super::{TestRun, TestStatus};

/// More failures than this are not looked for in the output.
const MOST_FAILURES: usize = 500;

impl TestRun {
    /// The failed tests under whose names `output` has a line that `is_cause`. Runners print a name, and then why it failed.
    pub fn failed_by(&self, output: &str, is_cause: impl Fn(&str) -> bool) -> Vec<String> {
        let failed = self.named.iter().filter(|(_, status)| **status == TestStatus::Failed).take(MOST_FAILURES);
        let mut namesakes = BTreeMap::<_, (Vec<&String>, usize)>::new();
        failed.for_each(|(name, _)| namesakes.entry(own_name(name)).or_default().0.push(name));
        let mut present = None;
        for line in output.lines() {
            let named = namesakes.keys().copied().filter(|own| has_word(line, own)).max_by_key(|own| own.len());
            present = named.or(present.filter(|_| !line.starts_with("=== RUN")));
            if let Some((tests, causes)) = present.filter(|_| is_cause(line)).and_then(|own| namesakes.get_mut(own)) {
                // A summary repeats the cause beside the name, which would count one of several rows twice.
                *causes += usize::from(named.is_none() || tests.len() == 1);
                present = None;
            }
        }
        let is_explained = |(tests, causes): &(Vec<&String>, usize)| {
            // In Go a test fails with its subtests, and has no cause of its own.
            let has_subtest = |test: &str| tests.iter().any(|other| other.starts_with(&format!("{test}/")));
            *causes >= tests.iter().filter(|test| !has_subtest(test)).count()
        };
        namesakes.into_values().filter(is_explained).flat_map(|(tests, _)| tests).cloned().collect()
    }
}

/// A test's name without its file and groups, which a move changes.
pub(crate) fn without_place(test: &str) -> &str {
    let name = test.split('[').next().unwrap_or(test);
    &test[name.rfind(own_name(test)).unwrap_or(0)..]
}

pub(crate) fn has_word(line: &str, word: &str) -> bool {
    let is_inner = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone = |at: usize| !line[..at].ends_with(is_inner) && !line[at + word.len()..].starts_with(is_inner);
    !word.is_empty() && line.match_indices(word).any(|(at, _)| stands_alone(at))
}

/// A test's name as its source has it: without its file, groups or arguments.
pub(crate) fn own_name(test: &str) -> &str {
    let name = test.split('[').next().unwrap_or(test);
    let name = ["::", " > ", ": "].iter().fold(name, |name, mark| name.rsplit(mark).next().unwrap_or(name));
    let name = name.split(['/', '(', '#']).next().unwrap_or(name).trim();
    if name.contains(' ') { name } else { name.rsplit('.').next().unwrap_or(name) }
}

#[cfg(test)]
mod tests {
    use super::own_name;

    #[test]
    fn a_test_is_known_in_its_source_by_the_last_part_of_its_name() {
        for (name, own) in [
            ("calc (src/lib.rs): tests::adds", "adds"),
            ("tests/test_a.py::Calc::test_adds[a::b]", "test_adds"),
            ("test_a.Calc.test_adds", "test_adds"),
            ("example.com/calc::TestAdds/negative", "TestAdds"),
            ("a.test.js > calc > adds 0.1 and 0.2", "adds 0.1 and 0.2"),
        ] {
            assert_eq!(own_name(name), own);
        }
    }
}
