//! `mcp`: the harness's own MCP servers, on standard input and output.

use std::io::{self, ErrorKind::BrokenPipe};
use std::sync::Arc;

use lh_computer::{Display, Server};
use lh_project::Host;
use lh_project::desktop::Relay;
use tokio::io::{DuplexStream, ReadHalf, WriteHalf};

use crate::error::{Error, Exit, Result};
use crate::place::Place;
use crate::tools::Tools;
use crate::{output, stdio};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    server: Which,
}

#[derive(Debug, clap::Subcommand)]
enum Which {
    /// Let an MCP client start, watch, wait for, message and stop runs
    #[command(after_help = "Example, as the command in a client's config:\n  lh-harness mcp serve")]
    Serve(Place),
    /// Serve the screen, mouse and keyboard to an MCP client
    #[command(after_help = "Example, as the command in a client's config:\n  lh-harness mcp computer --observe-only")]
    Computer {
        /// Leave out the tools that click, type or change the focus
        #[arg(long)]
        observe_only: bool,
    },
    /// Join standard input and output to a server that a run hosts for one episode
    #[command(hide = true)]
    Relay { address: std::net::SocketAddr },
}

pub(crate) async fn perform(args: Args, host: &Host) -> Result<Exit> {
    match args.server {
        Which::Serve(place) => {
            let tools = Arc::new(Tools::new(host, place)?);
            talk(async |input, output| lh_computer::mcp::serve(tools, input, output).await).await?;
            Ok(Exit::Success)
        }
        Which::Computer { observe_only } => computer(observe_only, host).await,
        Which::Relay { address } => {
            let relay = Relay::connect(address, host).await?;
            let broken = |cause| Error::failed(format!("cannot reach the harness at {address}: {cause}"));
            stdio::with(async |agent| relay.join(agent).await).await.map(|()| Exit::Success).map_err(broken)
        }
    }
}

async fn computer(observe_only: bool, host: &Host) -> Result<Exit> {
    let display = Display::from_env(&host.env);
    let usable = async { display.clone()?.check().await }.await;
    if let Err(error) = &usable {
        output::warning(error, error.hint());
    }
    let server = Server::or_explain(display).observe_only(observe_only);
    talk(async |input, output| server.serve(input, output).await).await?;
    Ok(if usable.is_ok() { Exit::Success } else { Exit::Failed })
}

/// Serves the client on stdin and stdout, until it goes.
async fn talk(
    serve: impl AsyncFnOnce(ReadHalf<DuplexStream>, WriteHalf<DuplexStream>) -> io::Result<()>,
) -> Result<()> {
    let served = stdio::with(async |stream| {
        let (input, output) = tokio::io::split(stream);
        serve(input, output).await
    });
    match served.await {
        Err(cause) if cause.kind() != BrokenPipe => Err(Error::failed(format!("cannot talk to the client: {cause}"))),
        _ => Ok(()),
    }
}
