//! A batch's summary for a spreadsheet.

use lh_core::text::{clip, printable};
use serde_json::Value;

use super::summary::Summary;

/// A spreadsheet's cell holds 32,767 characters.
const CELL_BYTES: usize = 30_000;
const COLUMNS: [&str; 14] = [
    "id",
    "status",
    "rounds_run",
    "verified",
    "requirements",
    "elapsed_seconds",
    "input_tokens",
    "output_tokens",
    "cost_usd",
    "run_id",
    "workspace",
    "records",
    "reason",
    "final_response",
];

impl Summary {
    /// The rows for a spreadsheet, in which no text can be taken for a formula.
    pub fn to_csv(&self) -> String {
        let record = |row: Value| COLUMNS.map(|column| cell(&row[column])).join(",");
        let records = [COLUMNS.join(",")].into_iter().chain(self.rows.iter().map(|row| record(row.to_json())));
        records.map(|record| record + "\r\n").collect()
    }
}

/// A value as CSV. A spreadsheet takes a text that starts with one of `=+-@` for a formula.
fn cell(value: &Value) -> String {
    let Value::String(text) = value else { return if value.is_null() { String::new() } else { value.to_string() } };
    let text = printable(text);
    let text = clip(text.trim(), CELL_BYTES);
    let guard = if text.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) { "'" } else { "" };
    match text.contains([',', ';', '"', '\n', '\t']) {
        true => format!("\"{guard}{}\"", text.replace('"', "\"\"")),
        false => format!("{guard}{text}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agents_words_stay_text_in_a_spreadsheet() {
        for (text, written) in [
            ("=SUM(A1:A9)", "'=SUM(A1:A9)"),
            ("\t\n @cmd", "'@cmd"),
            ("\u{1b}[31m+1", "'+1"),
            ("- one\n- \"two\"", "\"'- one\n- \"\"two\"\"\""),
            ("a;=1", "\"a;=1\""),
            ("plain", "plain"),
        ] {
            assert_eq!(cell(&text.into()), written);
        }
    }
}
