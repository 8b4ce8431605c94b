//! Reading a text file as any editor may have saved it.

use std::io::{self, Read};

use camino::Utf8Path;
use lh_core::text::{NotText, decode};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// Far above any settings file, even one in which a CLI keeps its history.
const MOST_BYTES: u64 = 64 << 20;

/// The text of a UTF-8 or UTF-16 file, with no byte order mark and with `\n` line ends.
pub(crate) fn read(path: &Utf8Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if std::fs::File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MOST_BYTES >> 20)));
    }
    decode(&bytes).map_err(|fault| io::Error::other(format!("{fault}; {}", NotText::HINT)))
}

/// Another program's JSON settings. They are null if missing or broken, which is its business.
pub(crate) fn read_json(path: Option<&Utf8Path>) -> serde_json::Value {
    let text = path.and_then(|path| read(path).ok());
    text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

/// TOML as JSON. The parser bounds brackets and dotted keys each by themselves, and their product
/// would overflow the stack.
pub(crate) fn parse_toml(text: &str) -> Result<serde_json::Value, toml::de::Error> {
    const DEEPEST: usize = 64;
    fn is_deeper(value: &DeValue<'_>, levels: usize) -> bool {
        let goes_on = |inner: &Spanned<DeValue<'_>>| levels == 0 || is_deeper(inner.get_ref(), levels - 1);
        match value {
            DeValue::Array(items) => items.iter().any(goes_on),
            DeValue::Table(table) => table.values().any(goes_on),
            _ => false,
        }
    }
    let table = DeTable::parse(text)?;
    if table.get_ref().values().any(|value| is_deeper(value.get_ref(), DEEPEST - 1)) {
        // Even dropping it could.
        std::mem::forget(table);
        return Err(serde::de::Error::custom(format!("it nests more than {DEEPEST} levels deep")));
    }
    serde::Deserialize::deserialize(toml::Deserializer::from(table))
}
