//! What can go wrong, and what the user can do about it.

lh_core::library_error! {
    /// A failure to reach or use the Temporal service.
    pub struct Error(ErrorKind);
    pub(crate) fn with_hint;
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The address is not one.
    Address,
    /// No connection was made.
    Connect,
    /// The service refused a request, or did not answer it.
    Request,
}

impl Error {
    pub(crate) fn address(address: &str) -> Self {
        Self::new(ErrorKind::Address, format!("{address:?} is not the address of a Temporal server"))
            .with_hint("write it as HOST:PORT, such as 127.0.0.1:7233")
    }

    pub(crate) fn connect(address: &str, error: &(dyn std::error::Error + 'static)) -> Self {
        Self::new(ErrorKind::Connect, format!("cannot reach Temporal at {address}: {}", cause_of(error)))
            .with_hint("check the address and the TLS settings; `temporal server start-dev` starts a server to try")
    }

    pub(crate) fn request(action: &str, error: &(dyn std::error::Error + 'static)) -> Self {
        Self::new(ErrorKind::Request, format!("Temporal could not {action}: {}", cause_of(error)))
            .with_hint("check that the namespace exists, and that the key or certificate may use it")
    }
}

/// The innermost cause, since the layers above it print their whole structure.
fn cause_of(error: &(dyn std::error::Error + 'static)) -> String {
    use temporalio_client::errors::ClientConnectError;
    use temporalio_client::tonic::Status;

    let error = match error.downcast_ref() {
        Some(ClientConnectError::SystemInfoCallError(status)) => status,
        _ => error,
    };
    let innermost = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    innermost.downcast_ref().map_or_else(|| innermost.to_string(), |status: &Status| status.message().into())
}
