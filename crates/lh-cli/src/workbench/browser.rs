//! Opening the page in the user's browser.

use lh_project::Host;
use lh_web::Server;

use crate::process;

/// Where no browser can be started, the printed link is all there is, so a failure is not told.
pub(super) fn open(host: &Host, server: &Server) {
    // With no screen, an opener would fall back on a text browser.
    let Some(Ok(link)) = host.has_screen().then(|| server.one_time_link()) else { return };
    let (opener, arguments): (_, &[_]) = match std::env::consts::OS {
        "macos" => ("open", &[]),
        "windows" => ("rundll32", &["url.dll,FileProtocolHandler"]),
        _ => ("xdg-open", &[]),
    };
    if let Ok(child) = process::apart(opener, host).args(arguments).arg(link).spawn() {
        process::reap(child);
    }
}
