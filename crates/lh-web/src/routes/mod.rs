//! The routes. Each is a few lines that hand over to `present` or `control`.

mod events;
mod extract;
mod read;
mod stream;
mod write;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::de::IgnoredAny;

use self::extract::Params;
use self::read::{numbered, paged, whole};
use self::write::control;
use crate::error::{Error, ErrorKind, Result};
use crate::present::Room;
use crate::server::Workbench;
use crate::view::Problem;
use crate::{access, assets, control, present};

type Shared = State<Arc<Workbench>>;
type Route = MethodRouter<Arc<Workbench>>;

pub(crate) fn router(workbench: Arc<Workbench>) -> Router {
    let run = Router::new()
        .route("/status", whole(|run| Ok(present::row(&run.read()?))))
        .route("/summary", whole(|run| Ok(present::summary(&run.read()?))))
        .route("/requirements", paged(present::requirements))
        .route("/grid", paged(present::grid))
        .route("/issues", paged(present::issues))
        .route("/series", whole(|run| Ok(present::series(&*run.read()?))))
        .route("/diff", whole(|run| present::diff(run, None, Room::PAGE)))
        .route("/changes/{from}/{to}/{file}", get(read::file_lines))
        .route("/handover", whole(present::handover))
        .route("/export", whole(crate::export::page))
        .route("/rounds", paged(present::rounds))
        .route("/rounds/{round}", numbered(present::round))
        .route("/rounds/{round}/diff", numbered(|run, round| present::diff(run, Some(round), Room::PAGE)))
        .route("/rounds/{round}/screenshots/{name}", get(read::screenshot))
        .route("/screen", get(read::screen))
        .route("/episodes/{episode}", numbered(present::episode))
        .route("/evidence/{evidence}", numbered(present::evidence))
        .route("/events", get(events::events))
        .route("/stream", get(stream::stream))
        .route("/instructions", control(|_, run, body| control::instruct(run, body)))
        .route("/approvals/{gate}/resolve", post(write::resolve))
        .route("/budget", control(|_, run, body| control::set_budget(run, &body)))
        .route("/stop", control(|_, run, _: IgnoredAny| control::stop(run, false)))
        .route("/abort", control(|host, run, _: IgnoredAny| control::abort(host, run)))
        .route("/branch", control(|host, run, body| control::make_branch(host, run, &body)))
        .route("/resume", post(write::resume))
        .route("/rollback", control(|host, run, body| control::roll_back(host, run, &body)))
        .route("/rollback/preview", post(write::preview));
    let api = Router::new()
        .route("/meta", get(read::meta))
        .route("/runs", get(read::runs).post(write::start))
        .route("/search", get(read::search))
        .route("/outlook", post(write::outlook))
        .route("/consent", post(write::consent))
        .nest("/runs/{run}", run)
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn_with_state(workbench.clone(), access::authorise));
    Router::new()
        .route("/", asset("text/html; charset=utf-8", assets::INDEX))
        .route("/app.js", asset("text/javascript; charset=utf-8", assets::SCRIPT))
        .route("/app.css", asset("text/css; charset=utf-8", assets::STYLE))
        .route("/icon.svg", asset("image/svg+xml", assets::ICON))
        .route("/open/{ticket}", get(redeem))
        .nest("/api", api)
        .fallback(no_route)
        .layer(from_fn_with_state(workbench.clone(), access::admit))
        .with_state(workbench)
}

/// The page's own files hold nothing of any run, so they need no token.
fn asset(media_type: &'static str, text: &'static str) -> Route {
    get(async move || ([(header::CONTENT_TYPE, media_type)], text))
}

/// A spent ticket leads to the page too, which then says that it needs its link.
async fn redeem(State(workbench): Shared, Params(offered): Params<String>) -> Redirect {
    let ticket = workbench.ticket.lock().take_if(|ticket| ticket.is_good_for(&offered));
    let fragment = ticket.map(|_| workbench.config.token.fragment());
    Redirect::to(&format!("/{}", fragment.unwrap_or_default()))
}

async fn no_route() -> Refusal {
    Error::not_found("there is no such route").into()
}

async fn wrong_method() -> Response {
    let hint = "look with GET, and change with POST";
    problem(StatusCode::METHOD_NOT_ALLOWED, "the route does not take this method", hint)
}

/// Runs `work` to its end on a thread that may block, even if the client goes away meanwhile.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|cause| Err(Error::failed(cause)))
}

pub(crate) fn problem(status: StatusCode, detail: &str, hint: &str) -> Response {
    (status, Json(Problem::from(Error::invalid(detail).with_hint(hint)))).into_response()
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (hint, hint_zh) = error.hint.map(|hint| (hint.en().into(), hint.zh().into())).unzip();
        Self { detail: error.message.en().into(), hint, detail_zh: error.message.zh().into(), hint_zh }
    }
}

/// Keeps axum's traits off the public [`Error`].
struct Refusal(Box<Response>);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Invalid => StatusCode::BAD_REQUEST,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::Failed => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(Box::new((status, Json(Problem::from(error))).into_response()))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        *self.0
    }
}

type Answer<T> = Result<Json<T>, Refusal>;
