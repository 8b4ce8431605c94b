//! The line between an agent and a server in the harness: a loopback port, and a token that opens it.
//!
//! Both last for one episode, so no process that an earlier one left behind can use them.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use lh_core::agent::ToolServer;
use lh_core::desk::Equipment;
use lh_core::{PortError, async_trait};
use subtle::ConstantTimeEq;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::error::{Error, Result};
use crate::host::Host;

const TOKEN_VARIABLE: &str = "LH_HARNESS_RELAY_TOKEN";
/// How long a caller may take to show its token.
const GREETING: Duration = Duration::from_secs(60);
/// The rest after a failed `accept`, such as for want of file handles.
const REST: Duration = Duration::from_millis(100);

pub(super) type Reader = OwnedReadHalf;
pub(super) type Writer = OwnedWriteHalf;

/// An MCP server that the harness hosts.
#[async_trait]
pub(super) trait Service: Send + Sync {
    /// Serves one client until its input ends. It may be dropped at any point.
    async fn session(self: Arc<Self>, input: Reader, output: Writer) -> io::Result<()>;

    /// Ends the processes that its sessions started.
    async fn end(&self) {}
}

/// The servers of one episode. Dropping it closes their ports.
pub(super) struct Exchange {
    program: String,
    lines: Vec<(ToolServer, Arc<dyn Service>)>,
    listeners: JoinSet<()>,
    /// A desktop plugin, which the agent starts itself.
    pub(super) direct: Option<ToolServer>,
}

impl Exchange {
    /// `program` is the `lh-harness` that agents start as a relay.
    pub(super) fn new(program: &Path) -> Self {
        Self { program: program.to_string_lossy().into(), lines: Vec::new(), listeners: JoinSet::new(), direct: None }
    }

    pub(super) async fn open(&mut self, name: &str, service: Arc<dyn Service>) -> Result<(), PortError> {
        let failed = |cause: io::Error| PortError::new(format!("cannot serve the `{name}` tools on loopback: {cause}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(failed)?;
        let token = new_token().map_err(failed)?;
        let mut relay = ToolServer::new(name, &self.program);
        relay.args = vec!["mcp".into(), "relay".into(), listener.local_addr().map_err(failed)?.to_string()];
        relay.env.insert(TOKEN_VARIABLE.into(), token.clone());
        self.listeners.spawn(listen(listener, token, service.clone()));
        self.lines.push((relay, service));
        Ok(())
    }
}

#[async_trait]
impl Equipment for Exchange {
    fn servers(&self) -> Vec<ToolServer> {
        self.lines.iter().map(|(relay, _)| relay.clone()).chain(self.direct.clone()).collect()
    }

    /// Hangs up on every client, and returns once the servers' processes are gone.
    async fn close(mut self: Box<Self>) {
        self.listeners.shutdown().await;
        for (_, service) in self.lines {
            service.end().await;
        }
    }
}

fn new_token() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| io::Error::other(cause.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

async fn listen(listener: TcpListener, token: String, service: Arc<dyn Service>) {
    let mut sessions = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(sessions.spawn(admit(stream, token.clone(), service.clone()))),
            Err(_) => tokio::time::sleep(REST).await,
        }
        while sessions.try_join_next().is_some() {}
    }
}

async fn admit(mut stream: TcpStream, token: String, service: Arc<dyn Service>) -> io::Result<()> {
    let mut shown = vec![0; token.len()];
    tokio::time::timeout(GREETING, stream.read_exact(&mut shown)).await??;
    if !bool::from(shown.ct_eq(token.as_bytes())) {
        return Ok(());
    }
    stream.set_nodelay(true)?;
    let (input, output) = stream.into_split();
    service.session(input, output).await
}

/// The agent's end of the line. [`Host::program`] is started as `mcp relay ADDRESS`, and must then
/// join its standard input and output to the server with this.
#[derive(Debug)]
pub struct Relay(TcpStream);

impl Relay {
    /// Connects to the server at `address`, with the token in the environment.
    pub async fn connect(address: SocketAddr, host: &Host) -> Result<Self> {
        let hint = "the harness starts this command for an episode; `lh-harness mcp computer` stands alone";
        let token = host.var(TOKEN_VARIABLE).filter(|_| address.ip().is_loopback());
        let token = token.ok_or_else(|| {
            Error::refused(format!("a relay needs a loopback address, and {TOKEN_VARIABLE}")).with_hint(hint)
        })?;
        let connected = async {
            let mut stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            stream.write_all(token.as_bytes()).await.map(|()| Self(stream))
        };
        let unreachable = |cause| Error::failed(format!("cannot reach the harness at {address}: {cause}"));
        connected.await.map_err(|cause| unreachable(cause).with_hint(hint))
    }

    /// Passes messages both ways, until the server hangs up.
    pub async fn join(self, agent: impl AsyncRead + AsyncWrite) -> io::Result<()> {
        let ((mut answers, mut requests), (mut input, mut output)) = (self.0.into_split(), tokio::io::split(agent));
        let ask = async {
            tokio::io::copy(&mut input, &mut requests).await?;
            requests.shutdown().await?;
            // Answers to what was asked may still be on their way.
            std::future::pending().await
        };
        tokio::select! {
            asked = ask => asked,
            answered = tokio::io::copy(&mut answers, &mut output) => answered.map(drop),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Echo;

    #[async_trait]
    impl Service for Echo {
        async fn session(self: Arc<Self>, mut input: Reader, mut output: Writer) -> io::Result<()> {
            tokio::io::copy(&mut input, &mut output).await.map(drop)
        }
    }

    async fn call(relay: &ToolServer, token: &str) -> io::Result<String> {
        let mut stream = TcpStream::connect(&relay.args[2]).await?;
        stream.write_all(format!("{token}hello").as_bytes()).await?;
        stream.shutdown().await?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.map(|_| answer)
    }

    #[tokio::test]
    async fn a_server_answers_only_its_own_token() {
        let mut exchange = Exchange::new("lh-harness".as_ref());
        for name in ["one", "two"] {
            exchange.open(name, Arc::new(Echo)).await.unwrap();
        }
        let [one, two] = &exchange.servers()[..] else { unreachable!() };
        let token = &one.env[TOKEN_VARIABLE];
        assert_eq!(call(one, token).await.unwrap(), "hello");
        assert_eq!(call(two, token).await.unwrap_or_default(), "");
        assert!(!format!("{one:?} {:?}", one.args).contains(token));
    }

    #[tokio::test]
    async fn the_end_of_the_episode_hangs_up() {
        let mut exchange = Exchange::new("lh-harness".as_ref());
        exchange.open("echo", Arc::new(Echo)).await.unwrap();
        let relay = exchange.servers().remove(0);
        let mut stream = TcpStream::connect(&relay.args[2]).await.unwrap();
        stream.write_all(format!("{}!", relay.env[TOKEN_VARIABLE]).as_bytes()).await.unwrap();
        assert_eq!(stream.read_u8().await.unwrap(), b'!');
        Box::new(exchange).close().await;
        assert!(stream.read_u8().await.is_err());
    }
}
