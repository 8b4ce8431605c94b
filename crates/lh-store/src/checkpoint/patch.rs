//! Differences as text: hunks for a prompt, and whole patches for `git apply`.

use std::io::{self, Write};

use lh_core::workspace::{Change, Unshown, WorkPath};

use super::compare::Difference;
use super::tree::{Entry, Node};
use super::{hunks, moves};
use crate::error::{IoContext, Result};
use crate::objects::Objects;
use crate::zlib;

/// No reader wants the lines of a larger file.
const MAX_READABLE_FILE: u64 = 1 << 20;
/// Any file gets its hunks until a comparison has produced this much.
const MAX_READABLE_TOTAL: u64 = 4 << 20;
/// As much again is kept for small files. One may take this part of what is left, so the smallest last longest.
const SHARE_OF_THE_REST: u64 = 64;
/// The most of the earlier texts of modified files that is kept.
const MAX_BEFORE_TOTAL: usize = 16 << 20;

/// What a patch holds. `git apply` takes both; each file that is left out is named in a `#` line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Patch {
    /// Every stored change, binary files and secrets included. To share one, see `History::patch_without_keys`.
    Whole,
    /// A few megabytes at most, with no binary, very large or secret-looking file.
    Readable,
}

pub(super) fn changes(objects: &Objects, differences: &[Difference<'_>]) -> Result<Vec<Change>> {
    let (mut produced, mut kept) = (0, 0);
    let change = |difference: &Difference<'_>| {
        let (mut text, mut before) = (Vec::new(), None);
        if let Ok((old, new)) = contents(objects, difference, Patch::Readable, produced)? {
            hunks::write(&old, &new, &mut text);
            if !new.is_empty() && !old.is_empty() && kept < MAX_BEFORE_TOTAL {
                kept += old.len();
                before = Some(String::from_utf8_lossy(&old).into_owned());
            }
        }
        produced += text.len();
        let hunks = (!text.is_empty()).then(|| String::from_utf8_lossy(&text).into_owned());
        let mut change = Change::new(difference.path.clone(), difference.kind(), hunks);
        change.before = before;
        Ok(change)
    };
    let mut changes = differences.iter().map(change).collect::<Result<Vec<_>>>()?;
    for (to, from) in moves::find(differences) {
        changes[to].moved_from = Some(changes[from].path.clone());
    }
    Ok(changes)
}

pub(super) fn write(
    objects: &Objects,
    differences: &[Difference<'_>],
    patch: Patch,
    out: &mut dyn Write,
) -> Result<()> {
    let mut produced = 0;
    let moves = moves::find(differences);
    let moved: std::collections::HashSet<_> = moves.values().collect();
    for (index, difference @ Difference { path, old, new }) in differences.iter().enumerate() {
        if let Some(&from) = moves.get(&index) {
            rename(&differences[from], difference, out).at("write", "the patch")?;
        }
        if moves.contains_key(&index) || moved.contains(&index) {
            continue;
        }
        let mut text = Vec::new();
        let is_link = |entry: &Entry| matches!(entry.node, Node::Link(_));
        match (contents(objects, difference, patch, produced)?, *old, *new) {
            (Err(why), ..) => writeln!(text, "# {}: {}", quote("", path), excuse(why)),
            // Git has no way to say that a file became a link, but to remove and add it.
            (Ok((before, after)), Some(old), Some(new)) if is_link(old) != is_link(new) => {
                file(path, (Some(old), &before), (None, &[]), &mut text)
                    .and_then(|()| file(path, (None, &[]), (Some(new), &after), &mut text))
            }
            (Ok((before, after)), old, new) => file(path, (old, &before), (new, &after), &mut text),
        }
        .and_then(|()| out.write_all(&text))
        .at("write", "the patch")?;
        produced += text.len();
    }
    Ok(())
}

fn rename(from: &Difference<'_>, to: &Difference<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "diff --git {} {}", quote("a/", &from.path), quote("b/", &to.path))?;
    match from.old.zip(to.new).map(|(old, new)| (old.git_mode(), new.git_mode())) {
        Some((old, new)) if old != new => writeln!(out, "old mode {old}\nnew mode {new}")?,
        _ => {}
    }
    writeln!(out, "similarity index 100%\nrename from {}\nrename to {}", quote("", &from.path), quote("", &to.path))
}

fn excuse(why: Unshown) -> &'static str {
    match why {
        Unshown::Secret => "not shown, since it may hold secrets",
        Unshown::Binary => "not shown, since it is binary",
        Unshown::TooLarge => "not shown, since it is very large",
        Unshown::NotStored => "changed, but too large to store or not readable",
        Unshown::NoRoom => "not shown, since the diff is too long",
    }
}

/// Both sides of a difference, or why they are not shown.
type Contents = Result<(Vec<u8>, Vec<u8>), Unshown>;

fn contents(objects: &Objects, difference: &Difference<'_>, patch: Patch, produced: usize) -> Result<Contents> {
    if patch == Patch::Whole {
        return sides(objects, difference);
    }
    let rest = (2 * MAX_READABLE_TOTAL).saturating_sub(produced as u64);
    let room = if rest >= MAX_READABLE_TOTAL { u64::MAX } else { rest / SHARE_OF_THE_REST };
    readable(objects, difference, MAX_READABLE_FILE, room)
}

/// The texts, if neither has more than `largest` bytes, and both together fit in `room`.
pub(super) fn readable(objects: &Objects, difference: &Difference<'_>, largest: u64, room: u64) -> Result<Contents> {
    if WorkPath::from(difference.path.clone()).looks_secret() {
        return Ok(Err(Unshown::Secret));
    }
    let ids = [difference.old, difference.new].into_iter().flatten().filter_map(Entry::blob);
    let sizes = ids.map(|id| objects.size_of(id)).collect::<Result<Vec<_>>>()?;
    if sizes.iter().any(|size| *size > largest) {
        return Ok(Err(Unshown::TooLarge));
    }
    if sizes.iter().sum::<u64>() > room {
        return Ok(Err(Unshown::NoRoom));
    }
    Ok(match sides(objects, difference)? {
        Ok((old, new)) if hunks::is_binary(&old) || hunks::is_binary(&new) => Err(Unshown::Binary),
        texts => texts,
    })
}

fn sides(objects: &Objects, difference: &Difference<'_>) -> Result<Contents> {
    let mut sides = [Vec::new(), Vec::new()];
    for (content, entry) in sides.iter_mut().zip([difference.old, difference.new]) {
        let Some(entry) = entry else { continue };
        let Some(id) = entry.blob() else { return Ok(Err(Unshown::NotStored)) };
        *content = objects.read(id)?;
    }
    Ok(Ok(sides.into()))
}

type Side<'a> = (Option<&'a Entry>, &'a [u8]);

fn file(path: &[u8], old: Side<'_>, new: Side<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    let ((old, before), (new, after)) = (old, new);
    let (a, b) = (quote("a/", path), quote("b/", path));
    let ids = [old, new].map(|entry| entry.and_then(Entry::blob).unwrap_or_default());
    let (mut modes, mut same_mode) = (String::new(), String::new());
    match (old.map(Entry::git_mode), new.map(Entry::git_mode)) {
        (None, Some(new)) => modes = format!("new file mode {new}\n"),
        (Some(old), None) => modes = format!("deleted file mode {old}\n"),
        (Some(old), Some(new)) if old != new => modes = format!("old mode {old}\nnew mode {new}\n"),
        (Some(mode), _) if ids[0] != ids[1] => same_mode = format!(" {mode}"),
        _ => {
            let [old, new] = [old, new].map(|entry| entry.map_or(0, |entry| entry.mode));
            return writeln!(out, "# {}: mode {old:04o} became {new:04o}", quote("", path));
        }
    }
    write!(out, "diff --git {a} {b}\n{modes}")?;
    if ids[0] != ids[1] {
        writeln!(out, "index {}..{}{same_mode}", ids[0], ids[1])?;
    }
    if before == after {
        Ok(())
    } else if hunks::is_binary(before) || hunks::is_binary(after) {
        writeln!(out, "GIT binary patch")?;
        literal(after, out)?;
        literal(before, out)
    } else {
        // A tab ends a name that has spaces in it.
        let end = if path.contains(&b' ') { "\t" } else { "" };
        let label = |entry: Option<_>, name| entry.map_or("/dev/null".into(), |_| format!("{name}{end}"));
        write!(out, "--- {}\n+++ {}\n", label(old, a), label(new, b))?;
        hunks::write(before, after, out);
        Ok(())
    }
}

/// One side of a binary patch: zlib, then lines of base 85 that each start with their length.
fn literal(content: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    const DIGITS: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    let mut packed = Vec::new();
    zlib::compress(content, zlib::Wrapper::Zlib, &mut packed)?;
    writeln!(out, "literal {}", content.len())?;
    for line in packed.chunks(52) {
        out.push(DIGITS[9 + line.len()]);
        for group in line.chunks(4) {
            let mut word = [0; 4];
            word[..group.len()].copy_from_slice(group);
            let word = u32::from_be_bytes(word);
            out.extend((0..5).rev().map(|place| DIGITS[(word / 85_u32.pow(place) % 85) as usize]));
        }
        out.push(b'\n');
    }
    writeln!(out)
}

/// A name as git writes it: bare if it is harmless, else in quotes with octal escapes.
fn quote(prefix: &str, path: &[u8]) -> String {
    let is_harmless = |c: char| !c.is_control() && c != '"' && c != '\\';
    if let Some(text) = str::from_utf8(path).ok().filter(|text| text.chars().all(is_harmless)) {
        return format!("{prefix}{text}");
    }
    let escape = |&byte: &u8| match char::from(byte) {
        c if c.is_ascii() && is_harmless(c) => c.to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{prefix}{}\"", path.iter().map(escape).collect::<String>())
}
