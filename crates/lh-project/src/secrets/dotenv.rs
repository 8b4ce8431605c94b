//! The secrets in the text of a `.env` file.
//!
//! Loaders disagree on quotes, escapes and comments, and stop at a line that they cannot read. This takes every
//! reading of every line, even of one that is commented out, since a miss is a leak.

use lh_core::Secrets;

/// A run of this many letters and digits is taken for a key, whatever its name, as in the URL of a webhook.
const SHORTEST_UNNAMED: usize = 24;
/// Unless the name has one of these words.
const NO_KEYS: [&str; 10] =
    ["ADDRESS", "COMMIT", "DIGEST", "HASH", "ID", "IMAGE", "PUBLIC", "PUBLISHABLE", "SHA", "VERSION"];

pub(super) fn secrets(text: &str) -> Vec<String> {
    let (mut found, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        if let Some(sign) = line.find(['=', ':']) {
            let name = line[..sign].split_whitespace().next_back().unwrap_or_default().trim_matches(['#', '"', '\'']);
            for value in readings(line[sign + 1..].trim(), rest[sign + 1..].trim_start()) {
                found.extend(Secrets::in_variable(name, &value));
                found.extend(unnamed(name, &value).map(str::to_owned));
            }
        }
        rest = next;
    }
    found
}

/// `line` is the value as far as its line goes, and `onward` all the text from its start.
fn readings(line: &str, onward: &str) -> Vec<String> {
    const LONGEST: usize = 16 << 10;
    let Some(quote) = line.chars().next().filter(|c| "\"'`“‘".contains(*c)) else {
        let commented = line.match_indices('#').map(|(at, _)| &line[..at]);
        let whole = commented.clone().find(|before| before.ends_with(char::is_whitespace)).unwrap_or(line);
        return commented.take(1).chain([whole]).map(str::to_owned).collect();
    };
    let inside = &onward[quote.len_utf8()..onward.floor_char_boundary(LONGEST)];
    let is_closing = |c| if quote.is_ascii() { c == quote } else { matches!(c, '”' | '’') };
    let mut ends = inside.match_indices(is_closing).map(|(at, _)| &inside[..at]);
    let quoted = ends.find(|before| !before.ends_with('\\')).unwrap_or(&line[quote.len_utf8()..]);
    let unescaped = quoted.replace("\\n", "\n").replace(&format!("\\{quote}"), &quote.to_string()).replace("\\$", "$");
    // A quote that is left open would swallow the next lines.
    let first_line = quoted.lines().next().filter(|line| !line.starts_with("-----") && line.len() > 1);
    [quoted, &unescaped].into_iter().chain(first_line).map(str::to_owned).collect()
}

fn unnamed<'a>(name: &str, value: &'a str) -> impl Iterator<Item = &'a str> {
    let may_be_key = !name.to_ascii_uppercase().split('_').any(|word| NO_KEYS.contains(&word));
    let is_mixed = |run: &str| run.contains(char::is_numeric) && run.contains(char::is_alphabetic);
    let runs = value.split(|c: char| !c.is_ascii_alphanumeric()).filter(move |_| may_be_key && !value.starts_with('/'));
    runs.filter(move |run| run.len() >= SHORTEST_UNNAMED && is_mixed(run) && !Secrets::is_ordinary(run))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_however_its_line_is_written() {
        for line in [
            "DB_PASS=#",
            "export DB_PASS = # ",
            "DB_PASS=\"#\"\t% the old one",
            "DB_PASS='#'",
            "DB_PASS=“#”",
            "DB_PASS=# % the old one",
            "DB_PASS=#%old",
            "%DB_PASS=#",
            "db.password: #",
            "DB_PASS=\"#\nOTHER=\"x\"",
            "not a line\nURL=db://app:#@localhost/app",
        ] {
            let text = format!("A=1\n{}\nB='", line.replace('#', "h0rse-b4ttery").replace('%', "#"));
            assert_eq!(Secrets::new(secrets(&text)).mask("<h0rse-b4ttery>"), "<[secret]>", "{line}");
        }
    }

    #[test]
    fn a_long_random_value_needs_no_secret_name_and_ordinary_ones_are_left() {
        let random = "a1B2c3D4".repeat(4);
        assert_eq!(secrets(&format!("HOOK=https://chat.example/hooks/{random}")), [&*random]);
        let ordinary = format!(
            "DEBUG=true\nHOST=localhost\nDB_PASSWORD=postgres # default\nPORT=5432\nKEY_FILE=/etc/app/key.pem\n\
             MODEL=claude-3-5-sonnet-20241022\nGIT_SHA={random}\nAPI_KEY=your-key-here\nTOKEN=\nSECRET=${{OTHER}}\n"
        );
        assert_eq!(secrets(&ordinary), [""; 0]);
    }
}
