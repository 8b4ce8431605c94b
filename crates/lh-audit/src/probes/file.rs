//! A file exists and has some content, or is absent. Its content is never quoted.

use std::io;
use std::path::Path;

use lh_core::Cancel;
use sha2::{Digest, Sha256};

use super::{Probed, fail, pass, shown, unknown};
use crate::content::{self, Search, any_chunk, blocking};
use crate::files::{Files, unreadable};

pub(crate) async fn probe(
    files: &Files,
    path: &str,
    absent: bool,
    contains: Option<&str>,
    sha256: Option<&str>,
) -> Probed {
    if path.is_empty() {
        return Err(unknown("the path is empty"));
    }
    if absent {
        return match (contains.or(sha256), files.find(path)?) {
            (Some(_), _) => Err(unknown("an absent file has no content: drop `absent`, or `contains` and `sha256`")),
            (None, Some(_)) => Ok(fail(format!("{path} exists"))),
            (None, None) => Ok(pass(format!("{path} is absent"))),
        };
    }
    if sha256.is_some_and(|hash| hash.len() != 64 || !hash.chars().all(|c| c.is_ascii_hexdigit())) {
        return Err(unknown("`sha256` must be 64 hexadecimal digits"));
    }
    let found = files.require(path)?;
    let mut facts = Vec::new();
    if let Some(wanted) = contains {
        let (real, search) = (found.real.clone(), Search::new(wanted));
        let has_it = blocking(move |stop| has_text(&real, search, stop)).await.flatten();
        if !has_it.map_err(|error| unreadable(path, &error))? {
            return Ok(fail(format!("{path} does not contain {}", shown(wanted))));
        }
        facts.push(format!("contains {}", shown(wanted)));
    }
    if let Some(wanted) = sha256 {
        let real = found.real.clone();
        let actual =
            blocking(move |stop| hash(&real, stop)).await.flatten().map_err(|error| unreadable(path, &error))?;
        if !actual.eq_ignore_ascii_case(wanted) {
            // The hash of a short secret can be reversed by guessing.
            let which = if found.is_quotable { format!(": {actual}") } else { String::new() };
            return Ok(fail(format!("{path} has another SHA-256{which}")));
        }
        facts.push("has the given SHA-256".to_owned());
    }
    Ok(pass(format!("{path} {}", if facts.is_empty() { "exists".to_owned() } else { facts.join(" and ") })))
}

fn has_text(path: &Path, mut search: Search, stop: &Cancel) -> io::Result<bool> {
    let text = content::text(path, stop)?;
    Ok(search.push(b"") || any_chunk(text, |chunk| search.push(chunk))?)
}

fn hash(path: &Path, stop: &Cancel) -> io::Result<String> {
    let mut hasher = Sha256::new();
    any_chunk(content::bytes(path, stop)?, |chunk| {
        hasher.update(chunk);
        false
    })?;
    Ok(hex::encode(hasher.finalize()))
}
