//! Telling a secret from an ordinary value, which masking would only garble.

use super::{MASK, SHORTEST, Secrets};

/// `development` and `postgresql` are within it.
const LONGEST_ORDINARY_WORD: usize = 12;
const PLACEHOLDER_WORDS: [&str; 11] = [
    "change",
    "changeit",
    "changeme",
    "example",
    "here",
    "insert",
    "placeholder",
    "redacted",
    "replace",
    "todo",
    "your",
];

impl Secrets {
    /// Whether a value is no secret, whatever its name: short, one word, a number, a path or a placeholder.
    pub fn is_ordinary(value: &str) -> bool {
        let is_one_word = value.bytes().all(|byte| byte.is_ascii_alphabetic()) && is_wordy(value);
        let is_number = value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        // Such as `test_password`, which the names of tests would share.
        let is_for_tests = value.len() < 16 && has_word(value, &["dev", "local", "test", "testing"]);
        value.len() < SHORTEST
            || (value.len() <= LONGEST_ORDINARY_WORD && (is_one_word || is_number))
            || is_for_tests
            || is_path(value)
            || is_placeholder(value)
    }
}

fn words(value: &str) -> impl Iterator<Item = &str> {
    value.split(['-', '_', '.', ' ', '/'])
}

/// Whether it is made of words and small numbers, as no generated key is.
pub(super) fn is_wordy(value: &str) -> bool {
    words(value).all(|word| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit()).as_bytes();
        let has_one_case =
            letters.iter().skip(1).all(u8::is_ascii_lowercase) || letters.iter().all(u8::is_ascii_uppercase);
        let mut consonants = letters.split(|letter| b"aeiouy".contains(&letter.to_ascii_lowercase()));
        word.len() - letters.len() <= 4
            && letters.len() <= 20
            && letters.iter().all(u8::is_ascii_alphabetic)
            && has_one_case
            && consonants.all(|run| run.len() <= 5)
    })
}

fn has_word(value: &str, wanted: &[&str]) -> bool {
    is_wordy(value) && words(value).any(|word| wanted.iter().any(|wanted| wanted.eq_ignore_ascii_case(word)))
}

/// Whether it only stands for a secret: `${KEY}`, `<token>`, `your-key-here`, or a provider's own example.
pub(super) fn is_placeholder(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(is_wordy);
    let is_hole = ["${", "$(", "#{", "%(", "{", "<", "***", "...", MASK].iter().any(|start| value.starts_with(start));
    is_variable
        || (is_hole && !value.starts_with("{\""))
        || matches!(value, "%s" | "%v")
        || ["xxxxxx", "XXXXXX", "0000000000", "EXAMPLE"].iter().any(|filler| value.contains(filler))
        || has_word(value, &PLACEHOLDER_WORDS)
}

/// Whether a token of a real shape was typed for a test.
pub(super) fn is_made_up(token: &str) -> bool {
    let signs = ["dummy", "example", "fake", "invalid", "mock", "sample", "test", "12345", "abcde"];
    let has_sign = signs.iter().any(|sign| token.contains(sign) || token.contains(&sign.to_ascii_uppercase()));
    has_sign || token.as_bytes().chunk_by(u8::eq).any(|run| run.len() >= 8)
}

/// Such as `shop_password`, which a project's other files may share with its `.env`.
pub(super) fn is_for_development(value: &str) -> bool {
    has_word(value, &["dev", "development", "local", "password", "test", "testing"])
}

/// A key in base 64 can start with a slash too, but is full of capitals.
fn is_path(value: &str) -> bool {
    let is_rooted = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start));
    let has_few_capitals = 5 * value.bytes().filter(u8::is_ascii_uppercase).count() < value.len();
    (is_rooted && has_few_capitals) || value.get(1..3) == Some(":\\") || (value.contains('/') && is_wordy(value))
}
