//! The routes that change something.

use axum::Json;
use axum::extract::State;
use axum::routing::post;
use lh_core::RunId;
use serde::de::DeserializeOwned;

use super::extract::{Order, Params};
use super::{Answer, Route, Shared, blocking, read};
use crate::error::Result;
use crate::open_runs::OpenRun;
use crate::server::Workbench;
use crate::view::{Accepted, Consent, NewRun, Outlook, Resolution, Resume, RollBack, RollbackPreview, RunName};
use crate::{Host, control};

type Run = Params<RunId>;

/// Carries an order out, unless its idempotency key shows that this has been done.
async fn obey<T: Send + 'static>(
    State(workbench): Shared,
    Order { body, identity }: Order<T>,
    act: impl FnOnce(&Workbench, T) -> Result<RunId> + Send + 'static,
) -> Answer<Accepted> {
    let run = blocking(move || {
        let act = || act(&workbench, body);
        match identity {
            Some(it) => workbench.receipts.once(&it, act),
            None => act(),
        }
    });
    Ok(Json(Accepted { ok: true, run: RunName { id: run.await?.to_string() } }))
}

async fn steer<T: Send + 'static>(
    workbench: Shared,
    id: RunId,
    order: Order<T>,
    act: impl FnOnce(&dyn Host, &OpenRun, T) -> Result<()> + Send + 'static,
) -> Answer<Accepted> {
    let act = |workbench: &Workbench, body| act(&*workbench.host, &*workbench.open_runs.run(&id)?, body).map(|()| id);
    obey(workbench, order, act).await
}

/// A control that needs only its run and its body.
pub(super) fn control<T: DeserializeOwned + Send + 'static>(act: fn(&dyn Host, &OpenRun, T) -> Result<()>) -> Route {
    post(move |workbench: Shared, Params(id): Run, order: Order<T>| steer(workbench, id, order, act))
}

pub(super) async fn start(workbench: Shared, order: Order<NewRun>) -> Answer<Accepted> {
    obey(workbench, order, |workbench, body| control::start(&*workbench.host, body)).await
}

/// It is a POST because it takes the body of a start, and runs the agents' programs to see whether they are ready.
pub(super) async fn outlook(State(workbench): Shared, order: Order<NewRun>) -> Answer<Outlook> {
    Ok(Json(blocking(move || control::outlook(&*workbench.host, order.body)).await?))
}

pub(super) async fn consent(State(workbench): Shared, order: Order<Consent>) -> Answer<serde_json::Value> {
    blocking(move || control::consent(&*workbench.host, order.body)).await?;
    Ok(Json(serde_json::json!({"ok": true})))
}

pub(super) async fn resume(workbench: Shared, Params(id): Run, order: Order<Resume>) -> Answer<Accepted> {
    let act =
        move |workbench: &Workbench, body| control::resume(&*workbench.host, &*workbench.open_runs.run(&id)?, body);
    obey(workbench, order, act).await
}

pub(super) async fn resolve(
    workbench: Shared,
    Params((id, gate)): Params<(RunId, String)>,
    order: Order<Resolution>,
) -> Answer<Accepted> {
    steer(workbench, id, order, move |host, run, body| control::resolve(host, run, &gate, body)).await
}

/// It is a POST because it takes the workspace's lock, and a snapshot.
pub(super) async fn preview(workbench: Shared, Params(id): Run, order: Order<RollBack>) -> Answer<RollbackPreview> {
    let host = workbench.host.clone();
    read::look(workbench, id, move |run| control::preview(&*host, run, &order.body)).await
}
