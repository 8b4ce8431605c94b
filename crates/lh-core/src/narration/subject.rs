//! A commit's subject, from words that were not written as one. It is never cut off in the middle of a thought.

use crate::text::one_line;

const LONGEST: usize = 72;
/// Where a sentence can end early.
const PAUSES: [&str; 9] = [", ", "; ", ": ", " (", " - ", " so that ", " because ", "，", "；"];

/// The title or first sentence of `text`, or its first clauses, if they make a subject.
pub(super) fn headline(text: &str) -> Option<String> {
    // A lone word, such as the heading "Task", says nothing.
    let line = text.lines().map(bare).take(4).find(|line| line.contains(' ') || !line.is_ascii())?;
    let ends_sentence =
        |(at, _): &(usize, &str)| !["e.g", "i.e", "etc", "vs"].iter().any(|it| line[..*at].ends_with(it));
    let ends = [". ", "。", "? ", "! "].into_iter().filter_map(|end| line.match_indices(end).find(ends_sentence));
    let sentence = line[..ends.map(|(at, _)| at).min().unwrap_or(line.len())].trim_end_matches(['.', ':', '：', ' ']);

    let clauses = PAUSES.into_iter().flat_map(|pause| sentence.match_indices(pause)).map(|(at, _)| &sentence[..at]);
    let is_whole = |clause: &&str| {
        let count = |c| clause.matches(c).count();
        (count(' ') >= 3 || !clause.is_ascii())
            && count('(') == count(')')
            && (count('`') + count('"')).is_multiple_of(2)
    };
    let fits = |words: &&str| (1..=LONGEST).contains(&words.chars().count()) && !words.ends_with('…');
    let mut subject = clauses.filter(is_whole).chain([sentence]).filter(fits).max_by_key(|it| it.len())?.to_owned();
    // A name from the code keeps its case, and so does a prefix such as `fix:`.
    if subject.split(' ').next().is_some_and(|word| word.bytes().all(|byte| byte.is_ascii_lowercase())) {
        subject.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    }
    Some(subject)
}

/// Without the marks of Markdown, or the label with which `gh` and `glab` print an issue's title.
fn bare(line: &str) -> String {
    let line = line.strip_prefix("title:\t").unwrap_or(line).trim_start_matches(['#', '-', '*', '>', ' ']);
    let line = ["Please ", "please "].into_iter().find_map(|word| line.strip_prefix(word)).unwrap_or(line);
    one_line(line.trim_end_matches('*'), 1_000)
}

/// The number of the issue that `gh issue view` printed as `goal`.
pub(super) fn issue_number(goal: &str) -> Option<u32> {
    let mut head = goal.strip_prefix("title:\t")?.lines().take_while(|line| *line != "--");
    head.find_map(|line| line.strip_prefix("number:\t")?.trim().parse().ok())
}
