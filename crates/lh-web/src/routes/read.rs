//! The routes that only look.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use lh_core::{RunId, SnapshotId};
use serde::{Deserialize, Serialize};

use super::extract::{Options, Params};
use super::{Answer, Refusal, Route, Shared, blocking};
use crate::chronicle::Chronicle;
use crate::error::Result;
use crate::open_runs::OpenRun;
use crate::present::{self, Window};
use crate::view::{FileLines, Meta, Page, RunList};

#[derive(Deserialize)]
pub(super) struct Paging {
    offset: Option<usize>,
    limit: Option<usize>,
}

pub(super) async fn look<T: Send + 'static>(
    State(workbench): Shared,
    id: RunId,
    view: impl FnOnce(&OpenRun) -> Result<T> + Send + 'static,
) -> Answer<T> {
    Ok(Json(blocking(move || view(&*workbench.open_runs.run(&id)?)).await?))
}

/// A view of a whole run.
pub(super) fn whole<T: Serialize + Send + 'static>(view: fn(&OpenRun) -> Result<T>) -> Route {
    get(move |workbench: Shared, Params(id): Params<RunId>| look(workbench, id, view))
}

/// A view of the round, episode or evidence whose number is in the path.
pub(super) fn numbered<T: Serialize + Send + 'static>(view: fn(&OpenRun, u32) -> Result<T>) -> Route {
    get(move |workbench: Shared, Params((id, n)): Params<(RunId, u32)>| look(workbench, id, move |run| view(run, n)))
}

/// The part of a list that the query asks for.
pub(super) fn paged<T: Serialize + Send + 'static>(list: fn(&Chronicle, Window) -> Page<T>) -> Route {
    get(move |workbench: Shared, Params(id): Params<RunId>, Options(Paging { offset, limit }): Options<Paging>| {
        let window = Window { offset: offset.unwrap_or(0), limit: limit.unwrap_or(100).min(500) };
        look(workbench, id, move |run| Ok(list(&*run.read()?, window)))
    })
}

pub(super) async fn meta(State(workbench): Shared) -> Answer<Meta> {
    let meta = move || Ok(present::meta(workbench.host.launcher(), workbench.config.home_run.as_ref(), true));
    Ok(Json(blocking(meta).await?))
}

pub(super) async fn runs(State(workbench): Shared) -> Answer<RunList> {
    Ok(Json(blocking(move || workbench.open_runs.list()).await?))
}

pub(super) async fn file_lines(
    workbench: Shared,
    Params((id, from, to, index)): Params<(RunId, SnapshotId, SnapshotId, usize)>,
) -> Answer<FileLines> {
    look(workbench, id, move |run| present::file_lines(run, [from, to], index)).await
}

#[derive(Deserialize)]
pub(super) struct Search {
    words: String,
}

pub(super) async fn search(
    State(workbench): Shared,
    Options(query): Options<Search>,
) -> Answer<BTreeMap<String, Vec<String>>> {
    Ok(Json(blocking(move || workbench.open_runs.search(&query.words)).await?))
}

/// A screen that has ended is no fault, and has no content.
pub(super) async fn screen(workbench: Shared, Params(id): Params<RunId>) -> Result<Response, Refusal> {
    let Json(png) = look(workbench, id, |run| Ok(run.records.screen())).await?;
    let image = png.map(|png| ([(header::CONTENT_TYPE, "image/png")], png).into_response());
    Ok(image.unwrap_or_else(|| StatusCode::NO_CONTENT.into_response()))
}

pub(super) async fn screenshot(
    workbench: Shared,
    Params((id, round, name)): Params<(RunId, u32, String)>,
) -> Result<impl IntoResponse, Refusal> {
    let read = move |run: &OpenRun| present::screenshot(run, round, &name);
    let Json(image) = look(workbench, id, read).await?;
    Ok(([(header::CONTENT_TYPE, image.media_type)], image.bytes))
}
