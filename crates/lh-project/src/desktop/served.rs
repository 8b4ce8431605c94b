//! Telling the app under test from any other page, such as a server that an executor left running.

use std::sync::Arc;

use lh_core::desk::Origin;
use parking_lot::Mutex;

/// A port of this machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct LocalPort(u16);

impl LocalPort {
    /// Where a web address leads, which may lack its scheme.
    pub(super) fn of(address: &str) -> Option<Self> {
        let address = address.trim().to_ascii_lowercase();
        let (rest, usual) = match address.strip_prefix("https://") {
            Some(rest) => (rest, "443"),
            None => (address.strip_prefix("http://").unwrap_or(&address), "80"),
        };
        let place = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
        let (host, port) = place.rsplit_once(':').filter(|_| !place.ends_with(']')).unwrap_or((place, usual));
        let is_local = ["localhost", "127.0.0.1", "0.0.0.0", "[::1]"].contains(&host) || host.ends_with(".localhost");
        port.parse().ok().filter(|_| is_local).map(Self)
    }
}

/// Where the harness serves an app now, if it does. Clones share it.
#[derive(Debug, Clone, Default)]
pub(super) struct Served(Arc<Mutex<Option<LocalPort>>>);

impl Served {
    pub(super) fn set(&self, address: Option<&str>) {
        *self.0.lock() = address.and_then(LocalPort::of);
    }

    /// What a picture is of, from a browser that was last sent to `opened`.
    pub(super) fn origin(&self, opened: Option<LocalPort>) -> Origin {
        let served = *self.0.lock();
        if served.is_some() && served == opened { Origin::App } else { Origin::Browser }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_port_that_is_served_is_the_app() {
        let served = Served::default();
        let origin = |address| served.origin(LocalPort::of(address));
        assert_eq!([origin("about:blank"), origin("http://localhost/")], [Origin::Browser; 2]);
        served.set(Some("http://localhost:80/"));
        for same in ["http://localhost", "LOCALHOST:80/a?b=http://c:1", "http://me:pw@127.0.0.1#a", "http://[::1]/"] {
            assert_eq!(origin(same), Origin::App, "{same}");
        }
        for other in ["http://localhost:8000/", "https://localhost/", "http://a.test:80", "file:///a", "data:,a", ""] {
            assert_eq!(origin(other), Origin::Browser, "{other}");
        }
    }
}
