//! Rolling back: what it would do, and doing only that.

use lh_core::machine::RollbackTarget;
use lh_core::{narration, say};
use sha2::{Digest, Sha256};

use super::{launcher_for, require_stopped};
use crate::error::{Error, ErrorKind, Result};
use crate::open_runs::OpenRun;
use crate::present::moments;
use crate::present::words::names;
use crate::view::{RollBack, RollbackPreview};
use crate::{Host, Launcher};

pub(crate) fn preview(host: &dyn Host, run: &OpenRun, request: &RollBack) -> Result<RollbackPreview> {
    let _steering = run.steering.lock();
    plan(launcher_for(host, run)?, run, request)
}

pub(crate) fn roll_back(host: &dyn Host, run: &OpenRun, request: &RollBack) -> Result<()> {
    let _steering = run.steering.lock();
    let (target, launcher) = (target(run, request)?, launcher_for(host, run)?);
    if let Some(seen) = &request.digest
        && *seen != plan(launcher, run, request)?.digest
    {
        return Err(ErrorKind::Conflict
            .said(say!("files have changed since the preview, so nothing was done", "预览之后文件有改动，因此没有执行"))
            .cured_by(say!("look at the new preview", "请查看新的预览")));
    }
    launcher.roll_back(&run.id, &target)
}

fn plan(launcher: &dyn Launcher, run: &OpenRun, request: &RollBack) -> Result<RollbackPreview> {
    let plan = launcher.plan_restore(&run.id, &target(run, request)?)?;
    let lists = [plan.restored, plan.removed, plan.edits, plan.left, plan.lost].map(names);
    // Of the lists and not the content, or a log that grows would bar every rollback.
    let digest = hex::encode(Sha256::digest(serde_json::to_vec(&lists).map_err(Error::failed)?));
    let [restored, removed, edits, left, lost] = lists;
    let unrestored = narration::unrestored(&left, &lost).into_iter().map(moments::detail).collect();
    Ok(RollbackPreview { round: request.round, digest, restored, removed, edits, left, lost, unrestored })
}

/// The state that is asked for, if the run can return to it now.
fn target(run: &OpenRun, request: &RollBack) -> Result<RollbackTarget> {
    let (target, unknown) = match (request.round, &request.snapshot) {
        (Some(round), None) => (
            RollbackTarget::Round(round),
            say!("the run has not finished round {round}", "运行还没有结束第 {round} 轮"),
        ),
        (None, Some(id)) => (
            RollbackTarget::Saved(id.clone()),
            say!("no rollback saved a snapshot {id:?}", "没有回滚保存过快照 {id:?}"),
        ),
        _ => return Err(Error::invalid("give either round or snapshot")),
    };
    let reading = run.read()?;
    require_stopped(&reading)?;
    if !reading.state.environment().checkpoints {
        return Err(ErrorKind::Conflict
            .said(say!("this run has no checkpoints, so it cannot be rolled back", "这个运行没有检查点，无法回滚")));
    }
    reading.state.snapshot_for(&target).map(|_| target).ok_or(ErrorKind::Invalid.said(unknown))
}
