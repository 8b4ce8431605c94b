//! The parts that the built-in backends are made of, for a backend of your own.
//!
//! | To | Use |
//! |---|---|
//! | Make an [`Agent`](lh_core::agent::Agent) that keeps an executor's servers for the checks | [`Player`] |
//! | Run a process with an episode's access, variables, time limits and cancel | [`Runner::run`] |
//! | Read JSON Lines of any size, and end the episode by what they say | an [`EventReader`] with your [`Decoder`] |
//! | Read any other output | your own [`Reader`] |
//! | Tell a provider's fault from a failed task | [`Symptom`] |
//! | Call the tools of an MCP server | [`McpClient`] |
//!
//! `examples/custom_adapter.rs` puts them together.

pub use crate::api::mcp::McpClient;
pub use crate::fault::Symptom;
pub use crate::player::Player;
pub use crate::runner::{Phase, Reader, Runner, Stop};
pub use crate::stream::{Decoder, EventReader, Seen, Transcript, Verdict};
