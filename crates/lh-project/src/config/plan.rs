//! A Markdown checklist as a run's plan. It is read line by line, since people also write `-[ ]` and bare
//! boxes, which CommonMark takes for no list.

use lh_core::check::Check;
use lh_core::settings::{Budget, Language, PlanItem};

use super::Config;
use crate::error::{Error, Result};
use crate::text::{self, CONFIG_LIMIT};

const MOST_ITEMS: usize = 500;
/// What stands around the items goes into every prompt.
const NOTES_BYTES: usize = 32_000;
const CHECK: &[&str] = &["check", "verify", "检查"];
const NEEDS: &[&str] = &["depends on", "depends", "after", "needs", "依赖"];

impl Config {
    /// Reads the plan file, unless the run has its items already.
    pub(crate) fn read_plan(&mut self) -> Result<()> {
        let Some(path) = self.setup.plan.as_ref().filter(|_| self.settings.plan.is_empty()) else { return Ok(()) };
        let (items, notes) = read(&text::read(path, CONFIG_LIMIT)?).map_err(|error| error.at(path))?;
        if !self.is_given("max_rounds") {
            // Each item takes a round, and some take two.
            let rounds = u32::try_from(items.len() * 3 / 2).unwrap_or(u32::MAX);
            self.settings.budget.max_rounds = Budget::default().max_rounds.max(rounds);
        }
        let rule = match self.settings.language {
            Language::Chinese => "每一项各是一个步骤。系统自己记录进度，不必勾选文件里的方框。",
            _ => "Each item is a step of its own. The harness keeps track of them, so tick no box in the file.",
        };
        (self.settings.plan, self.settings.plan_notes) = (items, format!("{notes}\n{rule}").trim_start().into());
        Ok(())
    }

    /// The run's goal: `task`, or if that is empty, to carry out the plan.
    pub(crate) fn goal(&self, task: &str) -> String {
        match self.setup.plan.as_ref().and_then(|path| path.file_name()).filter(|_| task.trim().is_empty()) {
            None => task.into(),
            Some(name) if self.settings.language == Language::Chinese => format!("完成 {name} 中未完成的各项。"),
            Some(name) => format!("Carry out the open items of {name}."),
        }
    }
}

/// A line that starts with a bullet, a number or a box.
struct Entry<'a> {
    number: Option<usize>,
    /// Whether its box is open, if it has one.
    is_open: Option<bool>,
    text: &'a str,
}

/// An entry with the lines under it.
struct Item<'a> {
    line: usize,
    indent: usize,
    /// What other items call it.
    number: usize,
    is_open: bool,
    heading: &'a str,
    lines: Vec<&'a str>,
}

fn entry(line: &str) -> Option<Entry<'_>> {
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = line[..line.len() - after_digits.len()].parse().ok();
    let rest = match number {
        Some(_) => Some(after_digits.strip_prefix(['.', ')', '、'])?),
        None => line.strip_prefix(['-', '*', '+', '•']),
    };
    let text = rest.unwrap_or(line).trim_start();
    let (is_open, text) = match boxed(text) {
        Some((is_open, text)) => (Some(is_open && !text.starts_with("~~")), text),
        None if rest?.starts_with(char::is_whitespace) || after_digits.starts_with('、') => (None, text),
        None => return None,
    };
    Some(Entry { number, is_open, text })
}

fn boxed(text: &str) -> Option<(bool, &str)> {
    if let Some(rest) = text.strip_prefix(['☐', '⬜', '☑', '☒', '✅']) {
        return Some((text.starts_with(['☐', '⬜']), rest.trim()));
    }
    let (mark, rest) = text.strip_prefix('[')?.split_once(']').filter(|(_, rest)| !rest.starts_with('('))?;
    match mark.trim() {
        "" | "~" | "/" => Some((true, rest.trim())),
        "x" | "X" | "-" | "✓" | "✔" => Some((false, rest.trim())),
        _ => None,
    }
}

/// Each line outside comments, with its number and whether it lies in a block of code.
fn lines(text: &str) -> Vec<(usize, &str, bool)> {
    let (mut fence, mut is_comment, mut lines) = (None, false, Vec::new());
    for (line, number) in text.lines().zip(1..) {
        let start = line.trim_start();
        if is_comment || (fence.is_none() && start.starts_with("<!--")) {
            is_comment = !line.contains("-->");
            continue;
        }
        let mark = ["```", "~~~"].into_iter().find(|mark| start.starts_with(mark) && start.rfind(mark) < Some(3));
        lines.push((number, line.trim_end(), fence.or(mark).is_some()));
        fence = if fence == mark { None } else { fence.or(mark) };
    }
    lines
}

/// The open items, and the text around them.
fn read(text: &str) -> Result<(Vec<PlanItem>, String)> {
    // A plan that was copied from a page has these for spaces.
    let text = text.replace('\u{a0}', " ");
    let lines = lines(&text);
    let entries = || lines.iter().filter(|(.., is_code)| !is_code).filter_map(|(_, line, _)| entry(line.trim_start()));
    // With no box anywhere, the steps are the numbered lines, or else the bullets.
    let has_boxes = entries().any(|entry| entry.is_open.is_some());
    let has_numbers = entries().any(|entry| entry.number.is_some());
    let is_item =
        |entry: &Entry<'_>| if has_boxes { entry.is_open.is_some() } else { entry.number.is_some() == has_numbers };

    let (mut items, mut notes, mut heading) = (Vec::<Item<'_>>::new(), Vec::new(), "");
    let (mut is_in_item, mut follows_text) = (false, false);
    for &(number, line, is_code) in &lines {
        let start = line.trim_start();
        let indent = line[..line.len() - start.len()].replace('\t', "    ").chars().count();
        let entry = entry(start).filter(|_| !is_code);
        let is_heading = !is_code && indent == 0 && start.trim_start_matches('#').starts_with(' ');
        let runs_on = follows_text && entry.is_none() && !is_heading && !start.starts_with(['-', '=', '>', '|']);
        let owner = items.last_mut().filter(|item| is_in_item && (start.is_empty() || indent > item.indent || runs_on));
        follows_text = !start.is_empty();
        match (owner, entry.filter(is_item)) {
            // The parts of an open item are done with it. Under a closed one, an open box is still to do.
            (Some(item), entry) if item.is_open || entry.is_none() => {
                item.lines
                    .push(line.get(indent.min(item.indent + 2)..).filter(|it| it.ends_with(start)).unwrap_or(start));
            }
            (_, Some(Entry { number: shown, is_open, text })) => {
                let (is_open, place) = (is_open.unwrap_or(true) && !text.is_empty(), shown.unwrap_or(items.len() + 1));
                items.push(Item { line: number, indent, number: place, is_open, heading, lines: vec![text] });
                is_in_item = true;
            }
            (_, None) => {
                heading = if is_heading { start.trim_matches(['#', ' ']) } else { heading };
                notes.push((line, is_heading));
                is_in_item = false;
            }
        }
    }

    let open: Vec<_> = items.iter().filter(|item| item.is_open).collect();
    if open.is_empty() {
        return Err(Error::refused("the plan has no open item").with_hint("write each step as `- [ ] what to do`"));
    } else if open.len() > MOST_ITEMS {
        return Err(Error::refused(format!("the plan has more than {MOST_ITEMS} open items")).with_hint("split it"));
    }
    let has_sections = items.iter().any(|item| item.heading != open[0].heading);
    let step =
        |item: &&Item<'_>| step(item, &items, has_sections).map_err(|error| error.at(format!("line {}", item.line)));
    let has_prose = notes.iter().any(|(line, is_heading)| !is_heading && !line.trim().is_empty());
    let notes = notes.into_iter().filter(|(line, _)| has_prose && !line.is_empty()).map(|(line, _)| line);
    let notes = Vec::from_iter(notes).join("\n");
    if notes.len() > NOTES_BYTES {
        return Err(Error::refused(format!("the text around the plan's items is longer than {NOTES_BYTES} bytes"))
            .with_hint("move it to a file of the workspace, and refer to that"));
    }
    Ok((open.iter().map(step).collect::<Result<_>>()?, notes))
}

fn step(item: &Item<'_>, all: &[Item<'_>], has_sections: bool) -> Result<PlanItem> {
    let (mut step, mut commands, mut kept) = (PlanItem::default(), Vec::new(), Vec::new());
    for &line in &item.lines {
        let mut line = line.to_owned();
        while let Some(command) = take(&mut line, CHECK, command) {
            commands.push(command);
        }
        for name in take(&mut line, NEEDS, numbers).into_iter().flatten() {
            step.depends_on.extend(needed(&name, item, all)?.map(PlanItem::id));
        }
        step.irreversible |= line.to_lowercase().contains("(irreversible)");
        kept.push(line);
    }
    kept.retain(|line| !line.trim_matches([' ', '-', '*', '+']).is_empty());
    let section = if has_sections && !item.heading.is_empty() { format!("{}: ", item.heading) } else { String::new() };
    step.text = section + kept.join("\n").trim();
    step.check = match &commands[..] {
        [] => None,
        [probe] if probe.starts_with("{\"") => Some(
            serde_json::from_str(probe).map_err(|error| Error::refused(format!("the check is no probe: {error}")))?,
        ),
        [command] => Some(Check::command(command)),
        several => Some(Check::command(format!("({})", several.join(") && (")))),
    };
    Ok(step)
}

/// Cuts `label: value` out of a line. `value` reads it, and says how many bytes it took.
fn take<T>(line: &mut String, labels: &[&str], value: fn(&str) -> Option<(T, usize)>) -> Option<T> {
    let lower = line.to_ascii_lowercase();
    let mut found = labels.iter().flat_map(|label| lower.match_indices(label));
    let (from, (value, end)) = found.find_map(|(at, label)| {
        let before = line[..at].trim_end_matches([' ', '*', '_']);
        let is_alone = before.trim_matches([' ', '-', '*', '+']).is_empty();
        let rest = line[at + label.len()..].trim_start_matches(['*', '_']);
        let has_colon = rest.starts_with([':', '：']);
        let rest = rest.trim_start_matches([':', '：', ' ', '*', '_']);
        let is_set_apart = is_alone || before.ends_with(['(', '（', '.', '。', ';', ',', '—', '–', '-', '|']);
        let (value, used) = value(rest).filter(|_| is_set_apart && (has_colon || labels == NEEDS))?;
        let after = &rest[used..];
        let closed = after.strip_prefix([')', '）']).filter(|_| before.ends_with(['(', '（'])).unwrap_or(after);
        let before = before.trim_end_matches(['(', '（', ';', ',', '—', '–', '-', '|', ' ']);
        Some((before.len(), (value, line.len() - closed.len())))
    })?;
    line.replace_range(from..end, "");
    Some(value)
}

/// A command stands in backticks, since "check: it looks right" is for the auditor.
fn command(text: &str) -> Option<(String, usize)> {
    let ticks = &text[..text.len() - text.trim_start_matches('`').len()];
    let (command, after) = text[ticks.len()..].split_once(ticks).filter(|_| !ticks.is_empty())?;
    // In "check: `out.csv` has a header", the backticks hold no command.
    let words = after.split([')', '）', ';', ',']).next()?;
    let is_whole = ["", "passes", "succeeds", "is green", "exits 0"].contains(&words.trim_matches([' ', '.', '。']));
    is_whole.then(|| (command.trim().to_owned(), text.len() - after.len() + words.len()))
}

fn numbers(text: &str) -> Option<(Vec<String>, usize)> {
    let list = text.split([')', '）', ';']).next()?;
    let words = list
        .split([',', '，', '、', ' ', '.', '#'])
        .filter(|word| !["", "and", "item", "items", "step", "steps"].contains(word));
    let names: Vec<_> = words.map(str::to_ascii_uppercase).collect();
    let is_number = |name: &String| name.strip_prefix('R').unwrap_or(name).parse::<usize>().is_ok();
    (!names.is_empty() && names.iter().all(is_number)).then_some((names, list.len()))
}

/// The index of the open item that `item` calls `name`. One that is done is needed no longer.
fn needed(name: &str, item: &Item<'_>, all: &[Item<'_>]) -> Result<Option<usize>> {
    let earlier = || all.iter().take_while(|other| other.line < item.line);
    let open: Vec<_> = earlier().filter(|other| other.is_open).map(|other| other.line).collect();
    let by_id = (0..open.len()).find(|&index| PlanItem::id(index).as_str() == name);
    match earlier().filter(|other| other.number.to_string() == name).last() {
        Some(other) => Ok(open.iter().position(|&line| line == other.line)),
        None if by_id.is_some() => Ok(by_id),
        None => Err(Error::refused(format!("the item depends on {name}, and no such item comes before it"))
            .with_hint("steps run in order, so put what it needs above it")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(plan: &str) -> Vec<String> {
        read(plan).unwrap().0.into_iter().map(|item| item.text).collect()
    }

    #[test]
    fn checklists_are_read_as_people_write_them() {
        for plan in [
            "# Plan\n\n- [ ] one\n- [x] done\n- [ ] two\n",
            "* [] one\n+ [X] done\n  with a note\n-[ ] two",
            "1. [ ] one\n2) [-] dropped\n3. [ ] two\n- [ ] ~~gone~~\n- [ ]\n",
            "[ ] one\n[ ] two\n",
            "☐ one\n✅ done\n☐ two\n",
            "Notes:\n\n- be brief\n\n1. one\n2. two\n",
            "- one\n- two\n",
            "- [x] done\n\t- [ ] one\n\t- [x] done too\n- [ ] two\n",
            "```\n- [ ] an example\n```\n<!--\n- [ ] later\n-->\n- [ ] one\n\n---\n- [x](link)\n- [ ] two\n",
        ] {
            assert_eq!(texts(plan), ["one", "two"], "{plan}");
        }
    }

    #[test]
    fn an_item_keeps_its_parts_and_its_section_and_the_rest_are_notes() {
        let plan = "Use tabs.\n## API\n- [ ] Add login\nfor admins\n  - [ ] the form\n    - in red\n## Docs\n- [ ] Describe it\n";
        assert_eq!(texts(plan), ["API: Add login\nfor admins\n- [ ] the form\n  - in red", "Docs: Describe it"]);
        assert_eq!(read(plan).unwrap().1, "Use tabs.\n## API\n## Docs");
        assert_eq!(read("# Plan\n- [ ] one\n").unwrap().1, "");
    }

    #[test]
    fn an_item_can_name_a_check_and_what_it_needs() {
        for second in [
            "- [ ] two (check: `make a`) (after: 2)",
            "-\u{a0}[\u{a0}] two (check:\u{a0}`make a`) (after:\u{a0}2)",
            "- [ ] two (depends on R1) — check: `make a`",
            "- [ ] two\n  - **Check:** `make a` passes.\n  - Depends on: #1 and #2",
            "- [ ] two\n  verify: ``make a``\n  needs: 2",
        ] {
            let item = read(&format!("- [x] zero\n- [ ] one\n{second}\n")).unwrap().0.remove(1);
            let expected = ("two", Some(Check::command("make a")), vec![PlanItem::id(0)]);
            assert_eq!((&*item.text, item.check, item.depends_on), expected, "{second}");
        }
    }

    #[test]
    fn words_that_only_look_like_a_check_stay_words() {
        for text in
            ["Check: `out.csv` has a header", "Add a health check: `/up`", "Retry after 3", "Wait (after 3 tries)"]
        {
            assert_eq!(read(&format!("- [ ] {text}")).unwrap().0, [PlanItem::new(text)]);
        }
    }

    #[test]
    fn a_plan_that_cannot_be_followed_says_why() {
        let fault = |plan: &str| read(plan).unwrap_err().to_string();
        assert_eq!(fault("- [x] done\n"), "the plan has no open item");
        assert!(fault("- [ ] one (after: 2)\n- [ ] two").starts_with("line 1: the item depends on 2"));
        assert!(fault(&"- [ ] one\n".repeat(501)).contains("more than 500"));
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_text_makes_it_panic(plan in "((- |1\\. |\\[ \\]|\\[x\\]|check:|after|[ \t\n　`(）é2#]|```)){0,40}") {
            if let Ok((items, _)) = read(&plan) {
                proptest::prop_assert!(!items.is_empty());
            }
        }
    }
}
