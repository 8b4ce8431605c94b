//! The workbench of lh-harness: an HTTP API over the journals of runs, and the page that shows them.
//!
//! The server holds no run itself. A [`Host`] finds the runs, and starts them as processes of their
//! own, so they outlive it. This one has none, and starts none:
//!
//! ```
//! use std::sync::Arc;
//!
//! use lh_core::RunId;
//! use lh_web::{Config, Error, Host, Records, Server, Token};
//!
//! struct Empty;
//!
//! impl Host for Empty {
//!     fn runs(&self) -> Result<Vec<RunId>, Error> {
//!         Ok(Vec::new())
//!     }
//!
//!     fn open(&self, run: &RunId) -> Result<Box<dyn Records>, Error> {
//!         Err(Error::not_found(format!("there is no run {run}")))
//!     }
//! }
//!
//! # tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
//! let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
//! let server = Server::start(listener, Arc::new(Empty), Config::new(Token::generate()?))?;
//! assert!(server.link().starts_with("http://127.0.0.1:"));
//! server.stop().await;
//! # Ok::<_, Box<dyn std::error::Error>>(()) }).unwrap();
//! ```
//!
//! [`export`] writes one run as a page that needs no server.

mod access;
mod assets;
mod chronicle;
mod control;
mod error;
mod export;
mod form;
mod open_runs;
mod port;
mod present;
mod routes;
mod server;
mod view;

pub use access::Token;
pub use error::{Error, ErrorKind};
pub use export::{Export, export};
pub use form::{Applied, ConsentRequest, Field, FieldKind, Form};
pub use port::{
    AgentStatus, Choices, Entries, Host, Launcher, Limits, NewRun, Omitted, Records, RestorePlan, Resumption,
};
pub use server::{Audience, Config, Server};

fn now() -> lh_core::Timestamp {
    std::time::SystemTime::now().into()
}
