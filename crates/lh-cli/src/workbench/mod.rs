//! The workbench on real runs: `web`, `dashboard`, and the dashboard of `run`.

mod browser;
mod dashboard;
mod launcher;
mod run_finder;
pub(crate) mod web;

use std::net::TcpListener;
use std::sync::Arc;

use lh_core::RunId;
use lh_web::{Server, Token};

pub(crate) use self::dashboard::Dashboard;
use self::run_finder::RunFinder;
use crate::error::{Error, Result};

fn token(given: Option<&str>) -> Result<Token> {
    Ok(given.map_or_else(Token::generate, Token::new)?)
}

fn serve(listener: TcpListener, finder: RunFinder, token: Token, home: Option<RunId>) -> Result<Server> {
    let mut config = lh_web::Config::new(token);
    config.home_run = home;
    config.receipts_dir = Some(finder.receipts_dir());
    Server::start(listener, Arc::new(finder), config)
        .map_err(|cause| Error::failed(format!("cannot serve the workbench: {cause}")))
}

fn listen(host: &str, port: u16) -> std::io::Result<TcpListener> {
    match host.trim().trim_matches(['[', ']']) {
        "" => Err(std::io::Error::new(std::io::ErrorKind::InvalidInput, "the host is empty")),
        host => TcpListener::bind((host, port)),
    }
}

/// What to tell the user about a server that other machines can reach.
fn exposure(server: &Server) -> Option<&'static str> {
    let warning = "other machines can reach the workbench, and its token crosses the network in \
        plain HTTP; prefer an SSH tunnel to 127.0.0.1";
    (!server.address().ip().is_loopback()).then_some(warning)
}
