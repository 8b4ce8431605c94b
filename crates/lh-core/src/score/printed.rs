//! The last number in a program's output, as programs write numbers.

use super::noise::rounded;
use crate::check::{ProbeResult, Status};
use crate::shell::{Script, is_in};
use crate::text::printable;

const GROUPERS: [char; 5] = [',', '_', '\'', '\u{a0}', '\u{202f}'];
/// The units between which programs switch by themselves, by family, each with its size.
const UNITS: [&[(&str, f64)]; 2] = [
    &[
        ("ps", 1e-12),
        ("ns nsec", 1e-9),
        ("us µs μs usec micros", 1e-6),
        ("ms msec millis milliseconds", 1e-3),
        ("s sec secs second seconds", 1.0),
        ("min mins minute minutes", 60.0),
        ("h hour hours", 3600.0),
    ],
    &[
        ("B byte bytes", 1.0),
        ("k K kB KB", 1e3),
        ("M MB", 1e6),
        ("G GB", 1e9),
        ("KiB", 1024.0),
        ("MiB", 1_048_576.0),
        ("GiB", 1_073_741_824.0),
    ],
];

/// A number, with the unit of time or size that follows it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Printed {
    value: f64,
    pub(crate) unit: &'static str,
}

impl Printed {
    /// Whether `command` gives its score on standard error, to judge by its first run. Otherwise that stream has
    /// only warnings and traces, whose numbers must not pass for a score.
    pub(crate) fn is_on_stderr(command: &str, result: &ProbeResult) -> bool {
        let Some([stdout, stderr]) = &result.streams else { return false };
        let script = Script::parse(command);
        let mut programs = script.commands.iter().flat_map(|it| it.layers()).filter_map(<[_]>::first);
        let is_timed = programs.any(|program| program.rsplit('/').next() == Some("time"));
        !script.has_pipe && last_number(stderr).is_some() && (is_timed || last_number(stdout).is_none())
    }

    /// The score in one run of `command`, or why it has none.
    pub(crate) fn by(command: &str, result: &ProbeResult, on_stderr: bool) -> Result<Self, String> {
        let output = result.streams.as_ref().map_or(&result.output, |streams| &streams[usize::from(on_stderr)]);
        // A count of no matches is the one failure that is an answer.
        let counts = Script::parse(command).commands.last().is_some_and(|last| is_in("grep egrep rg", last.program()));
        let counted_none = counts && result.status == Status::Fail && output.trim() == "0";
        if result.status != Status::Pass && !counted_none {
            return Err(crate::text::one_line(&result.summary, 300));
        }
        match last_number(&printable(output)) {
            None => Err("it printed no number".into()),
            // Beyond this, sums of squares would be infinite.
            Some(printed) if printed.value.abs() < 1e100 => Ok(printed),
            Some(_) => Err("its last number is infinite, or not a number".into()),
        }
    }

    /// Its value in `unit`, where the two are of one family. A plain number is a size of 1.
    pub(crate) fn in_unit(self, unit: &str) -> f64 {
        let size = |name: &str| if name.is_empty() { Some((1, 1.0, "")) } else { find_unit(name) };
        match size(self.unit).zip(size(unit)) {
            Some(((family, from, _), (other, to, _))) if family == other => rounded(self.value * from / to, 15),
            _ => self.value,
        }
    }
}

/// A unit's family, its size and its name.
fn find_unit(word: &str) -> Option<(usize, f64, &'static str)> {
    UNITS.iter().enumerate().find_map(|(family, units)| {
        units.iter().find_map(|(names, size)| Some((family, *size, names.split(' ').find(|name| *name == word)?)))
    })
}

fn last_number(text: &str) -> Option<Printed> {
    let (mut at, mut last) = (0, None);
    while let Some(first) = text[at..].chars().next() {
        let (before, rest) = text.split_at(at);
        let is_fraction = first == '.' && starts_with_digit(&rest[1..]) && !before.ends_with('.');
        let (length, found) = if first.is_ascii_digit() || is_fraction {
            numeral(rest)
        } else if first.is_ascii_alphabetic() || first == '_' {
            // A name keeps its digits, as in `p99`, `utf-8` and `v1.2`.
            let word = run_of(rest, |c| c.is_ascii_alphanumeric() || c == '_', &['.', '-']);
            let is_no_number = is_in("nan inf infinity", &word.to_lowercase()) && !rest[word.len()..].starts_with('/');
            (word.len(), is_no_number.then_some(Printed { value: f64::NAN, unit: "" }))
        } else {
            (first.len_utf8(), (first == '∞').then_some(Printed { value: f64::INFINITY, unit: "" }))
        };
        let sign = before.trim_end_matches(['$', '€', '£', '¥']).strip_suffix(['-', '−']);
        let is_negative = sign.is_some_and(|start| !start.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '-'));
        last = found.map(|it| Printed { value: if is_negative { 0.0 - it.value } else { it.value }, ..it }).or(last);
        at += length;
    }
    last
}

/// How much of `text`, which starts with digits, belongs together, and the number that it is.
fn numeral(text: &str) -> (usize, Option<Printed>) {
    let digits = run_of(text, |c| c.is_ascii_digit(), &[&GROUPERS[..], &['.', ':', '-']].concat());
    if digits.matches('-').count() > 1 && !digits.contains(',') {
        // A date, with any time that follows it.
        return (run_of(text, |c| c.is_ascii_alphanumeric(), &['-', ':', '.', '+']).len(), None);
    }
    let exponent = text[digits.len()..].strip_prefix(['e', 'E']).map_or(0, |power| {
        let unsigned = power.strip_prefix(['+', '-']).unwrap_or(power);
        let count = unsigned.bytes().take_while(u8::is_ascii_digit).count();
        if count == 0 { 0 } else { 1 + power.len() - unsigned.len() + count }
    });
    let (written, after) = text.split_at(digits.len() + exponent);
    let spaced = after.trim_start_matches([' ', '\u{a0}', '\u{202f}']);
    let word = run_of(spaced, |c| c.is_ascii_alphabetic() || matches!(c, 'µ' | 'μ'), &[]);
    let unit = find_unit(word).map_or("", |(.., name)| name);

    if let Some(value) = clock_time(written) {
        return (written.len(), Some(Printed { value, unit: "s" }));
    }
    let Some(value) = decimal(written, !unit.is_empty() || spaced.starts_with('%')) else {
        // The last of a list or a range is read by itself, and a version is no number.
        return (digits.rfind([',', ':', '-']).map_or(written.len(), |at| at + 1), None);
    };
    let glued = if spaced.len() == after.len() { word } else { "" };
    let (length, rest) = (written.len() + glued.len(), &after[glued.len()..]);
    if glued.is_empty() || !starts_with_digit(rest) {
        return (length, Some(Printed { value, unit }));
    }
    // `1m2.5s` is a time, and `3fa9c1` is a name.
    let name = run_of(text, |c| c.is_ascii_alphanumeric(), &['.']);
    let smaller = (is_in("h m", glued) && name.len() < 24).then(|| numeral(rest));
    match smaller {
        Some((more, Some(Printed { value: seconds, unit: "s" }))) => {
            let value = rounded(value * if glued == "h" { 3600.0 } else { 60.0 } + seconds, 15);
            (length + more, Some(Printed { value, unit: "s" }))
        }
        _ => (name.len().max(length), None),
    }
}

/// `1:02.5` or `0:01:02`, in seconds.
fn clock_time(written: &str) -> Option<f64> {
    let whole = Vec::from_iter(written.split('.').next()?.split(':'));
    if !(2..=3).contains(&whole.len()) || whole[1..].iter().any(|field| field.len() != 2) {
        return None;
    }
    let seconds = written.split(':').try_fold(0.0, |sum, field| Some(sum * 60.0 + field.parse::<f64>().ok()?));
    seconds.map(|seconds| rounded(seconds, 15))
}

/// A comma is a decimal point only where it can be neither a separator of thousands nor part of a list.
fn decimal(written: &str, has_unit: bool) -> Option<f64> {
    let with_point = |point: char, groupers: &[char]| {
        let (whole, fraction) = written.split_at(written.find([point, 'e', 'E']).unwrap_or(written.len()));
        let groups = Vec::from_iter(whole.split(groupers));
        let leads = (1..=3).contains(&groups[0].len()) && !groups[0].starts_with('0');
        let is_grouped = groups.len() == 1 || (leads && groups[1..].iter().all(|group| group.len() == 3));
        (groups.concat() + &fraction.replacen(point, ".", 1)).parse().ok().filter(|_| is_grouped)
    };
    let may_have_comma = written.contains(',') && (has_unit || written.starts_with("0,") || written.contains('.'));
    with_point('.', &GROUPERS).or_else(|| with_point(',', &['.', '\u{a0}', '\u{202f}']).filter(|_| may_have_comma))
}

/// The start of `text` that is made of `is_part`, and of `joints` that a digit follows.
fn run_of<'a>(text: &'a str, is_part: impl Fn(char) -> bool, joints: &[char]) -> &'a str {
    let joins = |at: usize, c: char| joints.contains(&c) && starts_with_digit(&text[at + c.len_utf8()..]);
    &text[..text.char_indices().find(|&(at, c)| !is_part(c) && !joins(at, c)).map_or(text.len(), |(at, _)| at)]
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}
