//! A new run: what it would start with, and starting it.

use lh_core::{RunId, say};

use super::{launcher, parse};
use crate::error::{ErrorKind, Result};
use crate::view::{self, Outlook};
use crate::{Form, Host};

pub(crate) fn outlook(host: &dyn Host, request: view::NewRun) -> Result<Outlook> {
    let launcher = launcher(host)?;
    let run = parse::new_run(request, launcher.workspace_root())?;
    let Form { fields, applied, warnings, refusal, consent } = launcher.form(&run)?;
    let (workspace, is_missing) = (run.workspace.to_string(), !run.workspace.exists());
    Ok(Outlook { workspace, is_missing, fields, applied, warnings, refusal: refusal.map(Into::into), consent })
}

pub(crate) fn consent(host: &dyn Host, request: view::Consent) -> Result<()> {
    let launcher = launcher(host)?;
    launcher.consent(&parse::workspace(request.workspace, launcher.workspace_root())?, &request.digest)
}

pub(crate) fn start(host: &dyn Host, request: view::NewRun) -> Result<RunId> {
    let (launcher, may_create) = (launcher(host)?, request.create_workspace == Some(true));
    let run = parse::new_run(request, launcher.workspace_root())?;
    if !run.settings.contains_key("plan") {
        parse::required(Some(run.task.clone()), "task")?;
    }
    if let Some(id) = run.id.as_ref().filter(|id| host.open(id).is_ok()) {
        return Err(ErrorKind::Conflict
            .said(say!("there already is a run {id}", "已经有名为 {id} 的运行"))
            .cured_by(say!("resume it, or choose another name", "请恢复它，或换一个名字")));
    }
    let dir = &run.workspace;
    let new_folders: Vec<_> = dir.ancestors().take_while(|dir| !dir.exists()).collect();
    if !(new_folders.is_empty() || may_create) {
        return Err(ErrorKind::Invalid.said(say!("there is no folder {dir}", "文件夹 {dir} 不存在")).cured_by(say!(
            "check its spelling, or ask for it to be created (`create_workspace`)",
            "请检查拼写，或要求创建它（`create_workspace`）"
        )));
    }
    std::fs::create_dir_all(dir)
        .map_err(|cause| ErrorKind::Invalid.said(say!("cannot create {dir}: {cause}", "无法创建 {dir}：{cause}")))?;
    // A refused start leaves nothing behind. Only a folder that is still empty can be removed.
    launcher.start(&run).inspect_err(|_| drop(new_folders.iter().try_for_each(std::fs::remove_dir)))
}
