//! A scripted model server, and what tests need to run real agent CLIs against it.
//!
//! [`MockModel`] serves Anthropic Messages, OpenAI Responses, Chat Completions and Gemini's own format on
//! loopback, streamed or not.
//!
//! One script serves every client, since it sees a normalised [`Request`] and its
//! [`Reply`] is mapped to the tools that the client offered. A request that breaks the rules of its
//! [`Profile`] gets that provider's 400, and never reaches the script.
//!
//! ```
//! use lh_mock_model::{MockModel, Reply};
//!
//! let model = MockModel::start(|request| match request.step() {
//!     0 => Reply::shell("cargo test"),
//!     _ => Reply::text(format!("The tests said: {}", request.last_result())),
//! });
//! assert!(model.url().starts_with("http://127.0.0.1:"));
//! assert!(model.requests().is_empty());
//! ```
//!
//! A test of a real CLI runs inside a network namespace that has only loopback, and gives the CLI
//! nothing of the developer's own:
//!
//! ```no_run
//! use lh_mock_model::{MockModel, Reply, User, isolate};
//!
//! # fn test() {
//! let Some(machine) = isolate(User::Current) else { return };
//! let (scratch, model) = (machine.scratch(), MockModel::sequence([Reply::text("Hello.")]));
//! let mut claude = scratch.command(machine.agent("claude"));
//! claude.env("ANTHROPIC_BASE_URL", model.url()).env("ANTHROPIC_API_KEY", "dummy");
//! assert_eq!(claude.args(["-p", "Hi"]).output().unwrap().stdout, b"Hello.\n");
//! # }
//! ```
//!
//! Everything here panics when the test's own set-up is at fault.

#![allow(clippy::expect_used, clippy::panic, reason = "a panic is how a test fails")]

mod fault;
mod http;
mod profile;
mod reply;
mod request;
mod server;
mod support;
mod tools;
mod wire;

pub use fault::Fault;
pub use profile::Profile;
pub use reply::{Reply, Tokens};
pub use request::{Call, Image, Request, Tool, Wire};
pub use server::MockModel;
pub use support::{AGENTS, Isolated, McpServer, Scratch, User, isolate};
