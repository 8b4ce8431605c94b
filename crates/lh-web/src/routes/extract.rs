//! The parts of a request. What is wrong with one is told in JSON, like every other error.

use axum::extract::{FromRequest, FromRequestParts, OriginalUri, Path, Query, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Refusal, problem};
use crate::Error;
use crate::control::Identity;

const MOST_BODY_BYTES: usize = 1 << 20;

/// The variable parts of the path.
pub(super) struct Params<T>(pub(super) T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let path = Path::from_request_parts(parts, state).await;
        Ok(Self(path.map_err(|rejection| Error::not_found(rejection.body_text()))?.0))
    }
}

/// The query string.
pub(super) struct Options<T>(pub(super) T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Options<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let query = Query::try_from_uri(&parts.uri);
        Ok(Self(query.map_err(|rejection| Error::invalid(rejection.body_text()))?.0))
    }
}

/// A request that changes something.
pub(super) struct Order<T> {
    pub(super) body: T,
    pub(super) identity: Option<Identity>,
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Order<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        let refusal = |status, detail, hint| Refusal(problem(status, detail, hint).into());
        let (parts, body) = request.into_parts();
        let bytes = axum::body::to_bytes(body, MOST_BODY_BYTES).await.map_err(|_| {
            let hint = "put long material in a file in the workspace, and name that";
            refusal(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 1 MiB, or was cut off", hint)
        })?;
        let is_json = parts.headers.get(header::CONTENT_TYPE).map(|value| {
            let essence = value.as_bytes().split(|&byte| byte == b';').next().unwrap_or_default();
            essence.trim_ascii().eq_ignore_ascii_case(b"application/json")
        });
        // A bare POST, as scripts send for a stop, has neither a body nor a type.
        if !is_json.unwrap_or(bytes.is_empty()) {
            let hint = "send `Content-Type: application/json`";
            return Err(refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, "the body is not JSON", hint));
        }
        let mut value = object(&bytes)?;
        value.sort_all_objects();
        let key = parts.headers.get("idempotency-key").filter(|key| !key.is_empty());
        let route = parts.extensions.get::<OriginalUri>().map_or(&parts.uri, |uri| &uri.0).path().to_owned();
        let identity = key.map(|key| Identity { route, key: key.as_bytes().to_vec(), body: value.to_string() });
        let body = T::deserialize(&value).map_err(|cause| misfit::<T>(&value, &cause))?;
        Ok(Self { body, identity })
    }
}

fn object(bytes: &[u8]) -> Result<Value, Error> {
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
    let fields = serde_json::from_slice(if json.is_empty() { b"{}" } else { json });
    fields.map(Value::Object).map_err(|cause| Error::invalid(format!("the body is not a JSON object: {cause}")))
}

/// Names the field at fault. Serde cannot where fields are flattened, so each is tried alone.
fn misfit<T: DeserializeOwned>(body: &Value, cause: &serde_json::Error) -> Error {
    let cause = cause.to_string();
    let fails_alone = |(name, value): &(&String, &Value)| {
        T::deserialize(&json!({ *name: value })).is_err_and(|alone| alone.to_string() == cause)
    };
    let field = body.as_object().and_then(|fields| fields.iter().find(fails_alone));
    let field = field.filter(|_| !cause.starts_with("missing field"));
    Error::invalid(format!("{}: {cause}", field.map_or("the body", |(name, _)| name)))
}
