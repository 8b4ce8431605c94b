//! The `read`, `write` and `edit` tools.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lh_core::text::clip;
use serde::Deserialize;
use serde_json::json;

use super::text_file::TextFile;
use super::{Attempt, Spec, Workshop};
use crate::api::history::{Image, Observation};

const FILE_BYTES: usize = 32 << 20;
/// Providers take 5 MB, counted in base64.
const IMAGE_BYTES: usize = 3_700_000;
/// Room for the line that says where to go on.
const NOTICE_BYTES: usize = 100;

/// Pipes and devices are refused, since reading or writing one may never end.
const LOAD: &str = r#"if [ -e "$1" ] && [ ! -f "$1" ]; then echo "$1 is not a file" >&2; exit 1; fi
cat < "$1""#;
/// Writes in place, which keeps the file's mode and its links.
const STORE: &str = r#"if [ -e "$1" ] && [ ! -f "$1" ]; then echo "$1 is not a file" >&2; exit 1; fi
case $1 in ?*/*) mkdir -p -- "${1%/*}" || exit; esac
cat > "$1""#;

pub(super) fn reading_spec() -> Spec {
    let integer = json!({"type": "integer"});
    Spec::new(
        "read",
        "Shows an image, or the lines of a text file: `limit` of them from line `offset` on.",
        &["path"],
        json!({"path": {"type": "string"}, "offset": integer, "limit": integer}),
    )
}

pub(super) fn writing_specs() -> [Spec; 2] {
    let string = json!({"type": "string"});
    [
        Spec::new(
            "write",
            "Makes or replaces a file, and any folders above it.",
            &["path", "content"],
            json!({"path": string, "content": string}),
        ),
        Spec::new(
            "edit",
            "Replaces the exact text `old` in a file. It must occur once, unless `all` is set.",
            &["path", "old", "new"],
            json!({"path": string, "old": string, "new": string, "all": {"type": "boolean"}}),
        ),
    ]
}

#[derive(Deserialize)]
pub(super) struct Read {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

/// Shows whole lines, and no more than `room` bytes of them.
pub(super) async fn read(read: Read, workshop: &mut Workshop<'_>, room: usize) -> Attempt {
    let Read { path, offset, limit } = read;
    let bytes = load(&path, workshop).await?;
    if let Some(media_type) = image_type(&bytes) {
        if bytes.len() > IMAGE_BYTES {
            return Err(format!("{path} is too large to show. Make a copy of under 3.7 MB."));
        }
        let image = Image { media_type: media_type.into(), base64: STANDARD.encode(&bytes) };
        return Ok(Observation { images: vec![image], ..Observation::new(format!("The image {path}")) });
    }
    let size = bytes.len();
    let text = TextFile(bytes).text().ok_or(format!("{path} is binary, of {size} bytes."))?;

    let (first, total) = (offset.unwrap_or(1).max(1), text.lines().count());
    let room = room - NOTICE_BYTES;
    let (mut shown, mut last) = (String::new(), first - 1);
    for line in text.lines().skip(first - 1).take(limit.filter(|n| *n > 0).unwrap_or(usize::MAX)) {
        if !shown.is_empty() && shown.len() + line.len() > room {
            break;
        }
        shown.extend([&clip(line, room), "\n"]);
        last += 1;
    }
    if last < first {
        shown = format!("[{path} has {total} lines.]");
    } else if first > 1 || last < total {
        shown += &format!("[Lines {first} to {last} of {total}.]");
    }
    Ok(Observation::new(shown))
}

#[derive(Deserialize)]
pub(super) struct Write {
    path: String,
    content: String,
}

pub(super) async fn write(Write { path, content }: Write, workshop: &mut Workshop<'_>) -> Attempt {
    let size = content.len();
    store(&path, content.into_bytes(), workshop).await?;
    Ok(Observation::new(format!("Wrote {size} bytes to {path}.")))
}

#[derive(Deserialize)]
pub(super) struct Edit {
    path: String,
    old: String,
    new: String,
    all: Option<bool>,
}

pub(super) async fn edit(Edit { path, old, new, all }: Edit, workshop: &mut Workshop<'_>) -> Attempt {
    if old.is_empty() {
        return Err("`old` is empty. Use `write` to make a file.".into());
    }
    let (bytes, places) = TextFile(load(&path, workshop).await?).replace(&old, &new);
    match places {
        0 => Err(format!("`old` is not in {path}. Read the file, and copy the text exactly.")),
        2.. if all != Some(true) => {
            Err(format!("`old` is in {path} {places} times. Give more of the text, or set `all`."))
        }
        _ => {
            store(&path, bytes, workshop).await?;
            Ok(Observation::new(format!("Replaced {places} in {path}.")))
        }
    }
}

pub(super) async fn load(path: &str, workshop: &mut Workshop<'_>) -> Result<Vec<u8>, String> {
    workshop.helper(LOAD, &[&expanded(path, workshop)], Vec::new(), FILE_BYTES).await
}

async fn store(path: &str, bytes: Vec<u8>, workshop: &mut Workshop<'_>) -> Result<(), String> {
    workshop.helper(STORE, &[&expanded(path, workshop)], bytes, FILE_BYTES).await.map(drop)
}

/// Otherwise `~/notes` would make a folder named `~` in the workspace.
fn expanded(path: &str, workshop: &Workshop<'_>) -> String {
    match (path.strip_prefix("~/"), workshop.sandbox.home()) {
        (Some(rest), Some(home)) => home.join(rest).into(),
        _ => path.to_owned(),
    }
}

fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
