//! Secrets that are known by their looks: providers' tokens, private keys, and passwords in URLs.
//!
//! The prefixes are the providers' own, most of them as gitleaks lists them. Its patterns would need a regex
//! engine, and all of an agent's output passes through here, so one pass over the bytes finds them instead.

use std::ops::Range;

use bstr::ByteSlice;

use super::{FoundSecret, values};

/// No token is longer, and no private key's block.
const LONGEST: usize = 8 << 10;
const BLOCK_START: &str = "BEGIN ";

#[derive(Clone, Copy)]
enum Body {
    /// This many letters and digits, and no more.
    Exactly(usize),
    /// At least this many letters, digits and of these signs.
    AtLeast(usize, &'static str),
    /// The three parts of a JSON Web Token.
    WebToken,
    /// The lines of a PEM block.
    Block,
    /// The rest of a URL.
    Url,
}

use Body::{AtLeast, Exactly};

/// Each prefix has three bytes or more.
const SHAPES: &[(&str, Body)] = &[
    ("://", Body::Url),
    (BLOCK_START, Body::Block),
    ("eyJ", Body::WebToken),
    // Model providers: OpenAI, Anthropic, DeepSeek and OpenRouter share the first.
    ("sk-", AtLeast(20, "-_")),
    ("AIza", AtLeast(35, "-_")),
    ("gsk_", AtLeast(40, "")),
    ("hf_", AtLeast(34, "")),
    ("pplx-", AtLeast(40, "")),
    ("xai-", AtLeast(60, "")),
    // Code hosts and registries.
    ("gho_", AtLeast(36, "")),
    ("ghp_", AtLeast(36, "")),
    ("ghr_", AtLeast(36, "")),
    ("ghs_", AtLeast(36, "")),
    ("ghu_", AtLeast(36, "")),
    ("github_pat_", AtLeast(60, "_")),
    ("gldt-", AtLeast(20, "-_")),
    ("glpat-", AtLeast(20, "-_")),
    ("glrt-", AtLeast(20, "-_")),
    ("dckr_pat_", AtLeast(20, "-_")),
    ("npm_", AtLeast(36, "")),
    ("pypi-AgE", AtLeast(50, "-_")),
    ("rubygems_", AtLeast(48, "")),
    // Clouds.
    ("AKIA", Exactly(16)),
    ("ASIA", Exactly(16)),
    ("GOCSPX-", AtLeast(28, "-_")),
    ("ya29.", AtLeast(40, "-_")),
    ("dapi", Exactly(32)),
    ("dop_v1_", AtLeast(64, "")),
    ("hvs.", AtLeast(90, "-_")),
    ("AGE-SECRET-KEY-1", AtLeast(58, "")),
    // Payments, mail and chat.
    ("rk_live_", AtLeast(16, "")),
    ("sk_live_", AtLeast(16, "")),
    ("sk_test_", AtLeast(16, "")),
    ("whsec_", AtLeast(24, "")),
    ("shpat_", AtLeast(32, "")),
    ("SG.", AtLeast(66, "-_.")),
    ("lin_api_", AtLeast(40, "")),
    ("xapp-", AtLeast(20, "-")),
    ("xoxb-", AtLeast(20, "-")),
    ("xoxp-", AtLeast(20, "-")),
];

/// For each of the first three places and each byte, a bit for every shape whose prefix has that byte there.
static PLACES: [[u64; 256]; 3] = {
    let (mut places, mut index) = ([[0; 256]; 3], 0);
    while index < 3 * SHAPES.len() {
        let (shape, place) = (index / 3, index % 3);
        places[place][SHAPES[shape].0.as_bytes()[place] as usize] |= 1 << shape;
        index += 1;
    }
    places
};

pub(super) fn find(text: &[u8]) -> Vec<FoundSecret> {
    let (mut found, mut at) = (Vec::new(), 0);
    while at + 2 < text.len() {
        let mut shapes = PLACES[0][text[at] as usize] & PLACES[1][text[at + 1] as usize];
        let mut next = at + 1;
        if shapes != 0 {
            shapes &= PLACES[2][text[at + 2] as usize];
        }
        while shapes != 0 {
            let (prefix, body) = SHAPES[shapes.trailing_zeros() as usize];
            shapes &= shapes - 1;
            if text[at..].starts_with(prefix.as_bytes()) {
                let text = &text[..text.len().min(at + LONGEST)];
                next = next.max(read(text, at..at + prefix.len(), body, &mut found));
            }
        }
        at = next;
    }
    found
}

/// Adds what follows the `prefix`, if it is a secret, and gives the place from which to search on.
fn read(text: &[u8], prefix: Range<usize>, body: Body, found: &mut Vec<FoundSecret>) -> usize {
    let Range { start: context, end: start } = prefix;
    let mut add = |range, is_made_up| found.push(FoundSecret { range, is_known: false, is_made_up, context });
    let (shortest, longest, signs) = match body {
        Body::Url => {
            let login = Login::at(text, start).filter(Login::is_secret);
            login.into_iter().for_each(|login| add(login.range.clone(), login.is_made_up()));
            return start;
        }
        Body::Block => return block(text, start, |line| add(line, false)),
        _ if !starts_a_word(&text[..context]) => return context,
        Body::WebToken => (40, LONGEST, "-_."),
        Exactly(length) => (length, length, ""),
        AtLeast(shortest, signs) => (shortest, LONGEST, signs),
    };
    let rest = text[start..end_of_run(text, start, signs)].to_str().unwrap_or_default().trim_end_matches('.');
    if rest.len() < shortest {
        return context;
    }
    let is_web_token = matches!(body, Body::WebToken);
    let has_form = match is_web_token {
        true => rest.contains(".eyJ") && rest.matches('.').count() == 2,
        // `sk-` also starts names in style sheets.
        false => start - context > 3 || text[context] != b's' || rest.contains(|c: char| c.is_ascii_digit()),
    };
    if has_form && rest.len() <= longest && !values::is_wordy(rest) && !values::is_placeholder(rest) {
        // Fixtures are full of web tokens, and those that are real soon expire.
        let whole = context..start + rest.len();
        add(whole.clone(), is_web_token || values::is_made_up(text[whole].to_str().unwrap_or_default()));
    }
    start + rest.len()
}

fn end_of_run(text: &[u8], start: usize, signs: &str) -> usize {
    let is_in_run = |byte: &&u8| byte.is_ascii_alphanumeric() || signs.as_bytes().contains(byte);
    start + text[start..].iter().take_while(is_in_run).count()
}

/// A word also starts after an escape of JSON or of a URL, and after a terminal's colour.
fn starts_a_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', _] | [.., b'%', _, _] | [.., b'[' | b'0'..=b'9', b'm'] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// Each line of a private key by itself, so that a diff keeps its lines and a string its escapes.
fn block(text: &[u8], start: usize, mut add: impl FnMut(Range<usize>)) -> usize {
    /// The headers of an encrypted key fit in this.
    const LONGEST_GAP: usize = 120;
    let mut at = end_of_run(&text[..text.len().min(start + 40)], start, " ");
    if !text[start..at].contains_str("PRIVATE KEY") || !text[at..].starts_with(b"-----") {
        return start;
    }
    let (mut done, mut shortest) = (at, 40);
    while at < text.len().min(done + LONGEST_GAP) && !text[at..].starts_with(b"END ") {
        let end = if text[at].is_ascii_alphanumeric() { end_of_run(text, at, "+/=") } else { at };
        if end - at >= shortest && !values::is_placeholder(text[at..end].to_str().unwrap_or_default()) {
            add(at..end);
            (done, shortest) = (end, 16);
        }
        at = end.max(at + if text[at] == b'\\' && text.get(at + 1) != Some(&b'\\') { 2 } else { 1 });
    }
    done
}

/// From where a stream's last bytes could still become part of a secret.
pub(super) fn undecided_from(text: &[u8]) -> usize {
    let floor = text.len().saturating_sub(LONGEST);
    let tail = &text[floor..];
    let last_word = tail.rfind_byteset(b" \t\r\n").map_or(0, |at| at + 1);
    let open_block = tail.rfind(BLOCK_START).filter(|&at| {
        let title = &tail[at..end_of_run(tail, at, " ")];
        (at + title.len() == tail.len() || title.contains_str("PRIVATE KEY")) && !tail[at..].contains_str("-END ")
    });
    floor + last_word.min(open_block.unwrap_or(last_word))
}

/// The `user:password@host` of a URL.
pub(super) struct Login<'a> {
    user: &'a str,
    pub(super) password: &'a str,
    host: &'a str,
    range: Range<usize>,
}

impl<'a> Login<'a> {
    /// `start` is just after the `://`.
    pub(super) fn at(text: &'a [u8], start: usize) -> Option<Self> {
        let is_inside = |byte: &&u8| **byte > b' ' && !b"/\\\"'`<>".contains(byte);
        let authority = &text[start..start + text[start..].iter().take(512).take_while(is_inside).count()];
        let (login, host) = authority.rsplit_once_str("@")?;
        let (user, password) = login.to_str().ok()?.split_once(':')?;
        let host = host[..end_of_run(host, 0, "-._")].to_str().ok()?;
        let after_digits = password.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_port = after_digits.len() < password.len() && after_digits.starts_with(['?', '#', ',', ';']);
        let range = start + user.len() + 1..start + login.len();
        (!password.is_empty() && !is_port).then_some(Self { user, password, host, range })
    }

    fn is_local(&self) -> bool {
        !self.host.contains('.') || self.host.starts_with("127.") || self.host == "0.0.0.0"
    }

    fn is_secret(&self) -> bool {
        const USUAL: [&str; 7] = ["pass", "passwd", "password", "pw", "pwd", "secret", "token"];
        let password = self.password;
        let is_usual = password == self.user || USUAL.iter().any(|usual| usual.eq_ignore_ascii_case(password));
        let is_for_development = self.is_local() && password.len() < 12 && values::is_wordy(password);
        !(is_usual || is_for_development || values::is_placeholder(password))
    }

    fn is_made_up(&self) -> bool {
        let is_reserved = self.host.split('.').any(|part| ["example", "invalid", "test"].contains(&part));
        let Self { password, .. } = self;
        self.is_local() || is_reserved || values::is_wordy(password) || values::is_made_up(password)
    }
}
