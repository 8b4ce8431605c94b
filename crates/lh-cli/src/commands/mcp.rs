//! `mcp`: the harness's own MCP servers, on standard input and output.

use std::io::ErrorKind::BrokenPipe;

use lh_computer::{Display, Server};
use lh_project::Host;
use lh_project::desktop::Relay;

use crate::error::{Error, Exit, Result};
use crate::{output, stdio};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    server: Which,
}

#[derive(Debug, clap::Subcommand)]
enum Which {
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
    let serve = async |stream| {
        let (input, output) = tokio::io::split(stream);
        server.serve(input, output).await
    };
    match stdio::with(serve).await {
        Err(cause) if cause.kind() != BrokenPipe => Err(Error::failed(format!("cannot talk to the client: {cause}"))),
        _ => Ok(if usable.is_ok() { Exit::Success } else { Exit::Failed }),
    }
}
