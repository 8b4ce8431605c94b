//! Keeping paths under a folder, wherever their links lead.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use lh_core::say;

use crate::error::{ErrorKind, Result};

/// Whether `path` exists, and really lies in `folder`.
pub(crate) fn is_inside(folder: &Utf8Path, path: &Utf8Path) -> bool {
    matches!((folder.canonicalize(), path.canonicalize()), (Ok(folder), Ok(path)) if path.starts_with(&folder))
}

/// The real path that `given` names from `root`. Its last parts need not exist yet.
pub(crate) fn workspace_under(root: &Utf8Path, given: &str) -> Result<Utf8PathBuf> {
    let outside = || {
        ErrorKind::Invalid
            .said(say!("the workspace {given} is not under {root}", "工作区 {given} 不在 {root} 之下"))
            .cured_by(say!(
                "name a folder under it, or start the workbench with another --workspace-root",
                "请填写它之下的文件夹，或用另一个 --workspace-root 启动工作台"
            ))
    };
    if Utf8Path::new(given).starts_with("~") {
        return Err(ErrorKind::Invalid
            .said(say!("`~` is not expanded in a workspace", "工作区中的 `~` 不会被展开"))
            .cured_by(say!(
                "give the whole path, or one from the workspace root",
                "请填写完整路径，或相对于工作区根目录的路径"
            )));
    }
    let whole = root.join(given);
    // A link that leads nowhere counts as existing, and so is refused rather than created.
    let existing = whole.ancestors().find(|path| path.symlink_metadata().is_ok());
    let existing = existing.filter(|path| is_inside(root, path)).ok_or_else(outside)?;
    let missing = whole.strip_prefix(existing).map_err(|_| outside())?;
    if !missing.components().all(|part| matches!(part, Utf8Component::Normal(_))) {
        return Err(outside());
    }
    if !existing.is_dir() {
        return Err(ErrorKind::Invalid.said(say!("{existing} is not a folder", "{existing} 不是文件夹")));
    }
    // Windows spells real paths in a form that many programs refuse, so there it stays as given.
    let real = existing.canonicalize_utf8().ok().filter(|_| cfg!(unix));
    Ok(real.as_deref().unwrap_or(existing).components().chain(missing.components()).collect())
}
