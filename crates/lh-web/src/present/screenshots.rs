//! The pictures of a run. Only those in its journal are served, and from its blobs.

use lh_core::desk::Screenshot;
use lh_core::narration::Worded;
use lh_core::say;

use crate::error::{ErrorKind, Result};
use crate::open_runs::OpenRun;
use crate::view;

pub(crate) struct Image {
    pub(crate) media_type: &'static str,
    pub(crate) bytes: Vec<u8>,
}

pub(super) fn row(shot: &Screenshot) -> view::Screenshot {
    view::Screenshot {
        name: shot.file_name(),
        source: shot.source.text().capitalised().into(),
        role: shot.role.text().capitalised().into(),
        at: shot.at.unix_millis(),
        sha256: shot.blob.to_string(),
    }
}

pub(crate) fn screenshot(run: &OpenRun, round: u32, name: &str) -> Result<Image> {
    let named = |shots: &[Screenshot]| shots.iter().find(|shot| shot.file_name() == name).cloned();
    let shot = run.read()?.chapter(round).and_then(|chapter| named(&chapter.screenshots));
    let shot = shot.ok_or_else(|| {
        ErrorKind::NotFound.said(say!("round {round} has no screenshot {name:?}", "第 {round} 轮没有截图 {name:?}"))
    })?;
    Ok(Image { media_type: shot.format.media_type(), bytes: run.records.blob(&shot.blob)? })
}
