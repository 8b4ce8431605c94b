//! `lessons.md`: what runs have learned about a project, which the user may edit.

use std::fs;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use camino::Utf8Path;
use lh_core::text::{self, NotText, one_line, printable};
use sha2::{Digest, Sha256};

use crate::disk;
use crate::error::{Error, IoContext, Result};

const PATIENCE: Duration = Duration::from_secs(10);
pub(crate) const FILE: &str = "lessons.md";
/// Hashes of the lessons that were ever added, so that one the user removed stays removed.
const ADDED: &str = ".lessons-added";
const HEADING: &str = "# Lessons\n\n<!-- Later runs read each item below. Edit, add or remove them freely. -->\n\n";

pub(super) fn read(runs_root: &Utf8Path) -> Result<Vec<String>> {
    Ok(parse(&load(&runs_root.join(FILE))?.1))
}

/// The file's bytes, and their text.
fn load(file: &Utf8Path) -> Result<(Vec<u8>, String)> {
    let bytes = fs::read(file).if_present("read", file)?.unwrap_or_default();
    let text =
        text::decode(&bytes).map_err(|fault| Error::refused(format!("cannot read {file}: {fault}"), NotText::HINT))?;
    Ok((bytes, text))
}

/// Appends a lesson in the file's own encoding, unless it is or ever was there.
pub(crate) fn add(runs_root: &Utf8Path, lesson: &str) -> Result<()> {
    let lesson = one_line(&printable(lesson), usize::MAX);
    let hash = hex::encode(&Sha256::digest(&lesson)[..12]);
    let (file, added_path) = (runs_root.join(FILE), runs_root.join(ADDED));
    let (mut added, mut hashes) = (disk::open_or_create(&added_path)?, Vec::new());
    lock_soon(&added).and_then(|()| added.read_to_end(&mut hashes)).at("read", &added_path)?;
    let is_new = !lesson.is_empty() && !String::from_utf8_lossy(&hashes).contains(&hash);
    let result = if is_new {
        append(&file, &lesson).and_then(|()| writeln!(added, "{hash}").at("write", &added_path))
    } else {
        Ok(())
    };
    added.unlock().at("unlock", &added_path).and(result)
}

/// Runs share this lock, and one whose process is frozen must not hold up the others.
fn lock_soon(file: &fs::File) -> io::Result<()> {
    let began = Instant::now();
    loop {
        match file.try_lock() {
            Err(fs::TryLockError::WouldBlock) if began.elapsed() < PATIENCE => std::thread::sleep(PATIENCE / 2000),
            locked => return Ok(locked?),
        }
    }
}

fn append(file: &Utf8Path, lesson: &str) -> Result<()> {
    let (bytes, known) = load(file)?;
    if parse(&known).iter().any(|known| known == lesson) {
        return Ok(());
    }
    let lead = match known.chars().last() {
        None => HEADING,
        Some('\n') => "",
        Some(_) => "\n",
    };
    let crlf = text::encode_like(&bytes, "\r\n");
    let end = if bytes.windows(crlf.len()).any(|units| units == crlf) { "\r\n" } else { "\n" };
    let addition = text::encode_like(&bytes, &format!("{lead}- {}\n", escape(lesson)).replace('\n', end));
    let opened = disk::private_file().append(true).open(file);
    opened.and_then(|mut file| file.write_all(&addition)).at("write", file)
}

/// Keeps a lesson from being shown as HTML or an image. Its code spans stay easy to read.
fn escape(lesson: &str) -> String {
    lesson.replace('\\', r"\\").replace('<', r"\<").replace("![", r"!\[")
}

fn unescape(item: &str) -> String {
    let parts = item.split(r"\\").map(|part| part.replace(r"\<", "<").replace(r"!\[", "!["));
    parts.collect::<Vec<_>>().join(r"\")
}

/// Each list item or plain line is a lesson, and an indented line continues one. Headings and
/// comments are not.
fn parse(text: &str) -> Vec<String> {
    let mut lessons: Vec<String> = Vec::new();
    let mut in_comment = false;
    for line in text.lines() {
        let words = line.trim();
        in_comment |= words.starts_with("<!--");
        if in_comment || words.is_empty() || words.starts_with('#') {
            in_comment &= !words.contains("-->");
            continue;
        }
        let is_marker = |word: &str| {
            matches!(word, "-" | "*" | "+") || word.strip_suffix(['.', ')']).is_some_and(|n| n.parse::<u32>().is_ok())
        };
        let item = words.split_once(' ').filter(|(word, _)| is_marker(word)).map(|(_, item)| item.trim());
        match (item, lessons.last_mut()) {
            (None, Some(last)) if line.starts_with([' ', '\t']) => *last = format!("{last} {}", unescape(words)),
            _ if is_marker(words) => {}
            _ => lessons.push(unescape(item.unwrap_or(words))),
        }
    }
    lessons
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_read_as_people_write_them() {
        let text = "# Mine\n<!-- a\nb -->\n- one\n  goes on\n* two\n3. three\n-\n\nC:\\plain line\n";
        assert_eq!(parse(text), ["one goes on", "two", "three", "C:\\plain line"]);
    }

    #[test]
    fn markup_in_a_lesson_is_inert_and_reads_back_exactly() {
        let lesson = r"# <img src=x> ![a](b) \<b> \\ <!--";
        assert_eq!(escape(lesson), r"# \<img src=x> !\[a](b) \\\<b> \\\\ \<!--");
        assert_eq!(parse(&format!("- {}\n- next", escape(lesson))), [lesson, "next"]);
    }

    #[test]
    fn any_file_gives_lessons_of_one_line() {
        crate::damage::copies("# 漢\n<!-- a -->\n- one \\<b>\n  on\n12) two\n".as_bytes(), |bytes| {
            assert!(
                parse(&text::decode_lossy(bytes)).iter().all(|lesson| !lesson.is_empty() && !lesson.contains('\n'))
            );
        });
    }
}
