//! An HTTP client that takes its settings from the sandbox's environment, not the process's.

use std::time::Duration;

use lh_sandbox::Sandbox;
use reqwest::{Client, NoProxy, Proxy, Response, Url, redirect};

use crate::Error;

const CONNECT_LIMIT: Duration = Duration::from_secs(30);
const BODY_BYTES: usize = 32 << 20;

/// A client for requests to `url`.
pub(super) fn client_for(url: &Url, sandbox: &Sandbox) -> Result<Client, Error> {
    // This fails only if the program has already chosen a provider, which then applies.
    #[allow(deprecated, reason = "the other provider needs cmake to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("lh-harness/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_LIMIT)
        // A redirect would carry the key to wherever it points.
        .redirect(redirect::Policy::none())
        .no_proxy();
    if url.scheme() == "http" {
        // A local server must work on a machine that has no certificates.
        builder = builder.tls_certs_only([]);
    }
    if let Some(proxy) = sandbox.proxy(url.scheme()) {
        let is_known = ["http", "socks4", "socks5"].iter().any(|scheme| proxy.to_lowercase().starts_with(scheme));
        let proxy = Proxy::all(proxy).ok().filter(|_| is_known).ok_or_else(|| {
            Error::new("the proxy's address is not an HTTP or SOCKS one", "mend HTTPS_PROXY, HTTP_PROXY or ALL_PROXY")
        })?;
        builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&sandbox.no_proxy())));
    }
    builder.build().map_err(|error| {
        Error::new(
            format!("cannot set up HTTPS: {}", causes(error)),
            "install the system's CA certificates, or set SSL_CERT_FILE",
        )
    })
}

/// The start of a response's body: all of any body that a server has reason to send.
pub(super) async fn body_of(mut response: Response) -> reqwest::Result<String> {
    let mut body = Vec::new();
    while body.len() < BODY_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(String::from_utf8_lossy(&body).into_owned())
}

pub(super) fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    header(response, "content-type").is_some_and(|kind| kind.starts_with("text/event-stream"))
}

/// An address without its user, password and query, any of which may be a secret.
pub(super) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// An error with its causes, since only the innermost says what happened.
pub(super) fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
