//! A GET request is answered.

use std::error::Error;

use lh_core::text::printable;
use lh_core::workspace::WorkPath;
use lh_sandbox::Sandbox;
use reqwest::redirect::Policy;
use reqwest::{Client, NoProxy, Proxy, Url};

use super::{Probed, fail, pass, shown, unknown};
use crate::content::{Search, blocking};

const SEARCHED_BYTES: usize = 16 << 20;
const QUOTED_BYTES: usize = 2 << 10;

pub(crate) async fn probe(sandbox: &Sandbox, url: &str, status: Option<u16>, contains: Option<&str>) -> Probed {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        unknown(format!("{url:?} is not an HTTP address; write one like http://localhost:3000/health"))
    })?;
    let follows_redirects = !matches!(status, Some(300..400));
    let sandbox = sandbox.clone();
    // Building a client reads the machine's certificates.
    let client = match blocking(move |_| client(&sandbox, follows_redirects)).await {
        Ok(client) => client.map_err(|error| unknown(format!("cannot set up HTTP: {}", cause(&error))))?,
        Err(error) => return Err(unknown(format!("cannot set up HTTP: {error}"))),
    };
    let mut response = client.get(url).send().await.map_err(|error| fail(format!("no answer: {}", cause(&error))))?;

    let code = response.status().as_u16();
    let has_status = status.map_or(response.status().is_success(), |wanted| wanted == code);
    let mut search = contains.filter(|_| has_status).map(Search::new);
    search.take_if(|search| search.push(b""));
    let (mut start, mut length) = (Vec::new(), 0);
    while (search.is_some() && length < SEARCHED_BYTES) || (!has_status && length < QUOTED_BYTES) {
        let chunk = match response.chunk().await {
            Ok(Some(chunk)) => chunk,
            Err(error) if has_status => {
                return Err(fail(format!("status {code}, but the body broke off: {}", cause(&error))));
            }
            Ok(None) | Err(_) => break,
        };
        start.extend_from_slice(&chunk[..chunk.len().min(QUOTED_BYTES - start.len())]);
        length += chunk.len();
        search.take_if(|search| search.push(&chunk));
    }

    let wanted = shown(contains.unwrap_or_default());
    let result = match status {
        Some(wanted) if !has_status => fail(format!("status {code}, not {wanted}")),
        None if !has_status => fail(format!("status {code}")),
        _ if search.is_some() && length >= SEARCHED_BYTES => {
            unknown(format!("status {code}, and the first 16 MiB of the body do not contain {wanted}"))
        }
        _ if search.is_some() => fail(format!("status {code}, but the body does not contain {wanted}")),
        _ => return Ok(pass(format!("status {code}"))),
    };
    if WorkPath::from(response.url().path()).looks_secret() {
        return Ok(result);
    }
    let more = if length > start.len() { "\n[… the rest of the body is cut …]" } else { "" };
    Ok(result.with_output(format!("{}{more}", printable(&String::from_utf8_lossy(&start)))))
}

fn client(sandbox: &Sandbox, follows_redirects: bool) -> reqwest::Result<Client> {
    // This fails only if the program has chosen a provider, which then stays.
    #[allow(deprecated, reason = "the other provider needs cmake to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = || {
        let builder = Client::builder()
            .user_agent("lh-harness")
            .redirect(if follows_redirects { Policy::default() } else { Policy::none() })
            .no_proxy();
        proxies(sandbox).fold(builder, reqwest::ClientBuilder::proxy)
    };
    // A machine without certificates can still be asked over plain HTTP.
    builder().build().or_else(|_| builder().tls_certs_only([]).build())
}

fn proxies(sandbox: &Sandbox) -> impl Iterator<Item = Proxy> {
    let proxies = [sandbox.proxy("http").map(Proxy::http), sandbox.proxy("https").map(Proxy::https)];
    proxies.into_iter().flatten().flatten().map(|proxy| proxy.no_proxy(NoProxy::from_string(&sandbox.no_proxy())))
}

/// The innermost cause. The outer ones repeat the address, which may hold a password.
fn cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
