//! One run as one page, with the app and its data inside.

mod answers;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use lh_core::RunId;
use lh_core::narration::Text;
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::open_runs::OpenRun;
use crate::{Records, assets};

/// A run as one page.
#[derive(Debug, Clone, serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Export {
    /// The whole HTML file.
    pub page: String,
    /// What did not fit or could not be read, in a sentence. The page says so too.
    #[cfg_attr(test, ts(type = "Text | null"))]
    pub left_out: Option<Text>,
}

/// A read-only page of a run, which needs no server and can reach no network.
///
/// It holds the run's prompts, replies, check output and diffs. A very long run loses the oldest of each.
///
/// # Errors
///
/// If the run's journal cannot be read.
pub fn export(id: &RunId, records: Box<dyn Records>) -> Result<Export> {
    page(&OpenRun::new(id.clone(), records)?)
}

pub(crate) fn page(run: &OpenRun) -> Result<Export> {
    let _held = run.records.hold();
    let (id, (mut data, left_out)) = (&run.id, answers::collect(run)?);
    // The records were masked as they were written, but more may be known now.
    run.records.mask(&mut data);
    // With no `<` in it, nothing that an agent wrote can end the element that holds it.
    let data = data.replace('<', "\\u003c");
    let (script, style) = (inert(assets::SCRIPT, "script"), inert(assets::STYLE, "style"));
    let [script_hash, style_hash] = [&script, &style].map(|text| BASE64.encode(Sha256::digest(text)));
    let icon = BASE64.encode(assets::ICON);
    // A run's id has no character that means anything in HTML.
    let page = format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; img-src data: blob:; font-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>{id} · lh-harness</title>
<link rel="icon" href="data:image/svg+xml;base64,{icon}">
<style>{style}</style>
</head>
<body>
<div id="root"></div>
<script type="application/json" id="lh-export">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"#
    );
    Ok(Export { page, left_out })
}

/// The app's own code, spelt so that it means the same and cannot end its element.
fn inert(code: &str, element: &str) -> String {
    // A browser hashes the text after it has normalised the line ends.
    let code = code.replace("\r\n", "\n").replace(&format!("</{element}"), &format!("<\\/{element}"));
    if element == "script" { code.replace("<!--", "\\x3C!--") } else { code }
}
