//! Secrets that are known by the name of their variable, header or flag.

use super::shapes::Login;
use super::{Secrets, values};

/// A name that ends so holds a secret, as `PGPASSWORD` does.
const ENDINGS: [&str; 7] = ["APIKEY", "PASSPHRASE", "PASSWD", "PASSWORD", "SECRET", "SSHPASS", "TOKEN"];
/// So does one with these last words.
const LAST_WORDS: [&str; 12] = [
    "ACCESS_KEY",
    "API_KEY",
    "AUTHORIZATION",
    "BEARER_TOKEN_BEDROCK",
    "COOKIE",
    "ENCRYPTION_KEY",
    "MASTER_KEY",
    "PASS",
    "PRIVATE_KEY",
    "PWD",
    "SECRET_KEY",
    "SECRET_KEY_BASE",
];
/// A name with one of these words may hold a secret, or something like `SORT_KEY=created_at`.
const HINTS: [&str; 14] = [
    "AUTH",
    "CREDENTIAL",
    "CREDENTIALS",
    "CREDS",
    "KEY",
    "KEYS",
    "PASS",
    "PASSWORD",
    "PAT",
    "PW",
    "SALT",
    "SECRET",
    "SECRETS",
    "TOKEN",
];
/// With one of these words, such a name is only about a secret.
const ABOUT: [&str; 14] = [
    "ALGORITHM",
    "DIR",
    "DOMAIN",
    "FILE",
    "HEADER",
    "HOST",
    "ID",
    "NAME",
    "PATH",
    "PREFIX",
    "PUBLIC",
    "PUBLISHABLE",
    "USER",
    "VERSION",
];

impl Secrets {
    /// Whether a variable or header of this name is sure to be meant for a secret.
    ///
    /// ```
    /// assert!(lh_core::Secrets::is_secret_name("ANTHROPIC_API_KEY"));
    /// assert!(!lh_core::Secrets::is_secret_name("MAX_THINKING_TOKENS"));
    /// ```
    pub fn is_secret_name(name: &str) -> bool {
        let name = format!("_{}", usual(name));
        let mut starts = LAST_WORDS.iter().filter_map(|words| name.strip_suffix(words));
        name != "_PWD" && (ENDINGS.iter().any(|end| name.ends_with(end)) || starts.any(|start| start.ends_with('_')))
    }

    /// The secrets in a variable: its value if the name says so, and any password in a URL or a connection string.
    pub fn in_variable(name: &str, value: &str) -> Vec<String> {
        let value = value.trim();
        let is_scheme = |word: &str| ["bearer", "basic", "token"].contains(&&*word.to_ascii_lowercase());
        let bare = value.split_once(' ').filter(|(word, _)| is_scheme(word)).map_or(value, |(_, rest)| rest);
        let is_named = Self::is_secret_name(name) || (hints(name) && !values::is_wordy(bare) && !bare.contains("://"));
        let logins = value.match_indices("://").filter_map(|(at, mark)| Login::at(value.as_bytes(), at + mark.len()));
        let found = logins.map(|login| login.password).chain(is_named.then_some(bare));
        found.filter(|it| !Self::is_ordinary(it)).map(str::to_owned).chain(Self::assigned_in(value)).collect()
    }

    /// The values that a command gives to secret names, as in `API_TOKEN=…`, `--password …` or `Bearer …`.
    /// Plain words, as in `API_TOKEN=not-a-real-one`, are none.
    pub fn assigned_in(command: &str) -> Vec<String> {
        let is_gap = |c: char| c.is_whitespace() || "\"'`\\=:;&|?,()[]{}<>".contains(c);
        let (mut found, mut name, mut rest) = (Vec::new(), "", command);
        while let Some(start) = rest.find(|c| !is_gap(c)) {
            let (gap, word) = rest.split_at(start);
            let (word, after) = word.split_at(word.find(is_gap).unwrap_or(word.len()));
            let is_bearer = name.eq_ignore_ascii_case("bearer");
            let is_given = match gap.trim_matches([' ', '"', '\'', '\\']) {
                "=" | ":" => name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)),
                "" => is_bearer || name.starts_with("--"),
                _ => false,
            };
            let is_code = word.contains('$') || after.starts_with(['(', '[', ':']);
            let is_long = word.len() >= 20;
            if is_given
                && !is_code
                && (is_bearer || Self::is_secret_name(name) || (is_long && hints(name)))
                && (is_long || word.contains(|c: char| c.is_ascii_digit()))
                && !(values::is_wordy(word) || Self::is_ordinary(word))
            {
                found.push(word.to_owned());
            }
            (name, rest) = (word, after);
        }
        found
    }
}

fn usual(name: &str) -> String {
    name.to_ascii_uppercase().replace(['-', '.'], "_")
}

fn hints(name: &str) -> bool {
    let name = usual(name);
    name.split('_').any(|word| HINTS.contains(&word)) && !name.split('_').any(|word| ABOUT.contains(&word))
}
