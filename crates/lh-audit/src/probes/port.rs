//! A TCP port of this machine accepts connections.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use lh_core::check::ProbeResult;
use lh_sandbox::{Launch, Sandbox, View};
use tokio::net::TcpStream;

use super::{Probed, fail, pass, unknown};

pub(crate) async fn probe(port: u16, sandbox: &Sandbox, network: Option<&View>) -> Probed {
    Ok(if listens(port, sandbox, network).await? {
        pass(format!("port {port} accepts connections"))
    } else {
        fail(format!("nothing listens on port {port}"))
    })
}

/// Whether the port accepts a connection on either loopback address.
pub(crate) async fn accepts(port: u16) -> bool {
    for address in [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()] {
        // With no listener, a connection can still meet itself if it is given the same port.
        let stream = TcpStream::connect((address, port)).await;
        if stream.and_then(|stream| stream.local_addr()).is_ok_and(|local| local.port() != port) {
            return true;
        }
    }
    false
}

/// Like [`accepts`], but in the network of an offline view if one is given. The harness cannot
/// connect there, so a process inside reads the kernel's table of sockets.
pub(crate) async fn listens(port: u16, sandbox: &Sandbox, network: Option<&View>) -> Result<bool, ProbeResult> {
    const LISTENING: &str = "0A";
    let Some(view) = network else { return Ok(accepts(port).await) };
    let script = format!(
        r#"test -r /proc/net/tcp || exit 2
        for table in /proc/net/tcp /proc/net/tcp6; do
            test -r $table && while read -r _ local _ state _; do
                case "$local $state" in *":{port:04X} {LISTENING}") exit 0 ;; esac
            done <$table
        done
        exit 1"#
    );
    let cannot_see =
        |reason: &dyn std::fmt::Display| unknown(format!("cannot see the ports of an offline service: {reason}"));
    let mut process = sandbox.spawn(Launch::shell(script).within(view)).map_err(|error| cannot_see(&error))?;
    let exit = process.wait(|_, _| {}).await;
    if matches!(exit.code(), Some(0 | 1)) { Ok(exit.success()) } else { Err(cannot_see(&exit)) }
}
