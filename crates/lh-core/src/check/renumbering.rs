//! Cases that a runner tells apart only by their place in a table.
//!
//! pytest calls a row that it cannot print `test_a[args3-ok]`, Go a repeated name `a#03`, and the
//! readers a repeated one `a #3`. One new row then renames every row after it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::{TestRun, TestStatus};

impl TestRun {
    /// This run, with its numbered cases under the numbers that they seem to have in `later`.
    pub(crate) fn numbered_as(&self, later: &Self) -> Cow<'_, Self> {
        let (mut renamed, later_families) = (Vec::new(), later.families());
        for (family, mut old) in self.families() {
            let Some(mut new) = later_families.get(&family).cloned() else { continue };
            if old.iter().map(|case| case.0).eq(new.iter().map(|case| case.0)) {
                continue;
            }
            // Old failures and skips explain as many new ones. A pass then keeps its name if it can, and so
            // any further failure is still a regression.
            let fits: [fn(Case<'_>, Case<'_>) -> bool; 5] = [
                |old, new| old == new && old.1 != TestStatus::Passed,
                |old, new| old.1 == new.1 && old.1 != TestStatus::Passed,
                |old, new| old.0 == new.0 && old.1 == TestStatus::Passed,
                |old, new| old.1 == new.1,
                |_, _| true,
            ];
            for fits in fits {
                old.retain(|&case| {
                    let twin = new.iter().position(|&other| fits(case, other)).map(|at| new.remove(at));
                    renamed.extend(twin.filter(|twin| twin.0 != case.0).map(|twin| (case, twin.0.to_owned())));
                    twin.is_none()
                });
            }
            // A case that is really gone must not be overwritten by the one that took its number.
            let taken = |case: &&Case<'_>| later.named.contains_key(case.0);
            renamed.extend(old.iter().filter(taken).map(|&case| (case, format!("{} (as it was)", case.0))));
        }
        let mut run = Cow::Borrowed(self);
        renamed.iter().for_each(|((name, _), _)| _ = run.to_mut().named.remove(*name));
        renamed.into_iter().for_each(|((_, status), name)| _ = run.to_mut().named.insert(name, status));
        run
    }

    fn families(&self) -> BTreeMap<String, Vec<Case<'_>>> {
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for (name, &status) in &self.named {
            if let Some(family) = without_numbers(name) {
                families.entry(family).or_default().push((name.as_str(), status));
            }
        }
        families
    }
}

type Case<'a> = (&'a str, TestStatus);

/// The name without its place in a table, if it shows one. A number by itself, as in `[3-4]`, is a value.
fn without_numbers(name: &str) -> Option<String> {
    let stem = |part: &'_ str| part.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    if let Some((test, id)) = name.strip_suffix(']').and_then(|name| name.split_once('[')) {
        let is_numbered = |part: &str| part.starts_with(|c: char| c.is_alphabetic() || c == '_') && !part.contains(' ');
        let parts = id.split('-').map(|part| if is_numbered(part) { &part[..stem(part)] } else { part });
        let family = parts.collect::<Vec<_>>().join("-");
        return (family != id).then(|| format!("{test}[{family}]"));
    }
    let start = &name[..stem(name)];
    (start.len() < name.len() && start.ends_with('#')).then(|| start.to_owned())
}

#[cfg(test)]
mod tests {
    use super::TestStatus::{Failed, Passed};
    use super::*;

    fn run(cases: &[(&str, TestStatus)]) -> TestRun {
        cases.iter().copied().collect()
    }

    #[test]
    fn a_new_row_moves_the_old_ones_with_their_results() {
        let before = run(&[("t[args0-a]", Passed), ("t[args1-b]", Passed), ("u[v0]", Passed), ("u[v1]", Failed)]);
        let rows = [("t[args0-a]", Passed), ("t[args2-b]", Passed), ("u[v0]", Passed), ("u[v2]", Failed)];
        let now = run(&[&rows[..], &[("t[args1-new]", Passed), ("u[v1]", Passed)]].concat());
        assert_eq!(*before.numbered_as(&now), run(&rows));
    }

    #[test]
    fn a_break_or_a_removal_is_not_explained_away() {
        let before = run(&[("u[v0]", Passed), ("u[v1]", Failed), ("n[1]", Passed)]);
        let swapped = run(&[("u[v0]", Failed), ("u[v1]", Passed), ("n[2]", Passed)]);
        assert_eq!(*before.numbered_as(&swapped), before);
        let grown = run(&[("u[v0]", Failed), ("u[v1]", Failed), ("u[v2]", Passed)]);
        assert_eq!(*before.numbered_as(&grown), before);
        let shrunk = run(&[("u[v0]", Failed)]);
        assert_eq!(
            *before.numbered_as(&shrunk),
            run(&[("u[v0]", Failed), ("u[v0] (as it was)", Passed), ("n[1]", Passed)])
        );
    }
}
