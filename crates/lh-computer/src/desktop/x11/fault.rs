//! Errors of the X protocol, which must not show in the public [`Error`]'s conversions.

use x11rb::errors::ReplyOrIdError;

use crate::error::{Error, ErrorKind};

pub(super) type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(derive_more::From)]
pub(super) struct Fault(pub(super) Error);

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.0
    }
}

impl<E: Into<ReplyOrIdError>> From<E> for Fault {
    fn from(cause: E) -> Self {
        Self(match cause.into() {
            ReplyOrIdError::ConnectionError(cause) => {
                Error::new(ErrorKind::Unreachable, format!("the connection to the display was lost: {cause}"))
            }
            ReplyOrIdError::X11Error(error) => {
                let request = error.request_name.unwrap_or("a request");
                Error::failed(format!("the display refused {request}, with a {:?} error", error.error_kind))
            }
            ReplyOrIdError::IdsExhausted => Error::failed("the display has no id left for a window"),
        })
    }
}
