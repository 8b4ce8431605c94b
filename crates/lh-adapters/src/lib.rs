//! The agent backends of lh-harness. Each one is an [`Agent`](lh_core::agent::Agent) that can play
//! any role, inside a [`Sandbox`](lh_sandbox::Sandbox) that enforces the role.
//!
//! ```
//! use lh_adapters::{Backend, Options};
//! use lh_core::Cancel;
//! use lh_core::agent::{Activity, Ending, Episode, Recorder, Role};
//! use lh_sandbox::{Sandbox, Settings};
//!
//! struct Log;
//!
//! impl Recorder for Log {
//!     fn activity(&self, activity: Activity) {
//!         eprintln!("{activity:?}");
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (workspace, scratch) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # let (workspace, scratch) = (workspace.path().to_str().unwrap(), scratch.path().to_str().unwrap());
//! let sandbox = Sandbox::new(Settings::new(workspace, scratch, [("PATH", "/usr/bin:/bin")]))?;
//! let mut options = Options::default();
//! options.command = ["tr", "a-z", "A-Z"].map(String::from).into();
//! let agent = "command".parse::<Backend>()?.agent(&options, &sandbox)?;
//!
//! let episode = Episode::new(Role::CliExecutor, "say hello");
//! let outcome = agent.run(&episode, &Log, &Cancel::default()).await;
//!
//! assert_eq!((outcome.ending, outcome.reply.as_str()), (Ending::Finished, "SAY HELLO"));
//! # Ok(())
//! # }
//! ```
//!
//! [`Backend::detect`] finds one that is installed, and [`Backend::diagnose`] says whether it is ready.
//! [`kit`] has the parts for an adapter of your own, and [`conformance`] tests it.
//!
//! Output of any size and encoding is read in bounded memory. A line or a reply is whole up to
//! 8 MiB; beyond that it is cut, and says so.

mod acp;
mod api;
mod backend;
mod cli;
mod clock;
mod command;
pub mod conformance;
#[cfg(test)]
mod damage;
mod diagnosis;
mod environment;
mod error;
mod fault;
mod header;
pub mod kit;
mod mcp;
mod options;
mod outbox;
mod player;
mod runner;
mod saved_text;
mod schema;
mod stream;
mod users_files;

pub use backend::Backend;
pub use clock::Clock;
pub use diagnosis::{Diagnosis, Finding, Severity};
pub use error::Error;
pub use header::Header;
pub use mcp::McpServer;
pub use options::{ApiKey, Options};

use self::mcp::McpTransport;
