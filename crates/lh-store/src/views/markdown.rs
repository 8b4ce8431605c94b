//! Putting words from agents, users and programs into Markdown so that they stay words.

use lh_core::text::{one_line, printable};

/// `text` on one line, with nothing in it that Markdown would act on.
pub(super) fn inline(text: impl ToString) -> String {
    let line = one_line(&printable(&text.to_string()), usize::MAX);
    let number_end = line.find(|c: char| !c.is_ascii_digit());
    let mut escaped = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let starts_block = (at == 0 && "-+=".contains(c)) || (Some(at) == number_end && at > 0 && ".)".contains(c));
        if starts_block || "\\`*_[]<>|~#&$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// `text` in a fence that nothing in it can close, and an empty line.
pub(super) fn fenced(text: &str) -> String {
    fenced_as("text", &printable(text)) + "\n"
}

fn fenced_as(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}

/// A document that an agent wrote as Markdown. It keeps its form, but shows no HTML and loads no image.
pub(super) fn document(text: &str) -> String {
    let text = printable(text.trim());
    let (mut lines, mut page) = (text.lines(), String::new());
    while let Some(line) = lines.next() {
        let words = line.trim_start();
        let Some(mark) = ['`', '~'].into_iter().find(|&mark| words.starts_with(&[mark; 3].iter().collect::<String>()))
        else {
            page += &inert(line);
            continue;
        };
        // Each code block is fenced anew, so that no renderer can take its content for prose.
        let (fence, info) = words.split_at(words.len() - words.trim_start_matches(mark).len());
        let is_end = |line: &&str| line.trim().starts_with(fence) && line.trim().chars().all(|c| c == mark);
        let code: Vec<_> = lines.by_ref().take_while(|line| !is_end(line)).collect();
        page += &fenced_as(&info.trim().replace('`', "'"), &code.join("\n"));
    }
    page
}

/// The same for a forge, where a mention calls a person and a line that starts with `/` is a command.
pub(crate) fn posted(text: &str) -> String {
    let (mut page, mut in_block) = (String::new(), false);
    for line in document(text).split_inclusive('\n') {
        in_block ^= line.starts_with("```");
        let (mut in_code, mut previous) = (in_block, ' ');
        if !in_block && line.trim_start().starts_with('/') {
            page.push('\u{200b}');
        }
        for c in line.chars() {
            in_code ^= c == '`' && !in_block && line.matches('`').count().is_multiple_of(2);
            page.push(c);
            page.extend((c == '@' && !in_code && !previous.is_alphanumeric()).then_some('\u{200b}'));
            previous = c;
        }
    }
    page
}

/// Breaks tags and images with a zero-width space. A backslash would show inside a code span.
fn inert(line: &str) -> String {
    let mut inert = String::with_capacity(line.len() + 1);
    for (at, c) in line.char_indices() {
        inert.push(c);
        if let [b'!', b'[', ..] | [b'<', b'a'..=b'z' | b'A'..=b'Z' | b'/' | b'!' | b'?', ..] = line.as_bytes()[at..] {
            inert.push('\u{200b}');
        }
    }
    inert + "\n"
}

/// The items, made inline, with commas between them.
pub(super) fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(inline).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_in_a_document_stays_exact_and_fenced() {
        let text = "- a\n  ~~~rust\nVec<T>\n```\n~~~\n<b>\n```\n<open>";
        assert_eq!(document(text), "- a\n````rust\nVec<T>\n```\n````\n<\u{200b}b>\n```\n<open>\n```\n");
    }

    #[test]
    fn markup_stays_text() {
        assert_eq!(inline("a\n| <b> [x](y) \u{1b}[31m*"), r"a \| \<b\> \[x\](y) \*");
        assert_eq!([inline("- a"), inline("12. a"), inline("a-1.")], [r"\- a", r"12\. a", "a-1."]);
        assert_eq!(fenced("````\n# x\n"), "`````text\n````\n# x\n`````\n\n");
        assert_eq!(document("# T\n<img> a < b ![x](y)"), "# T\n<\u{200b}img> a < b !\u{200b}[x](y)\n");
    }
}
