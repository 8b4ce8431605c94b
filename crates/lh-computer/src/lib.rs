//! The screen, mouse and keyboard as an MCP server, so that any agent can work a desktop.
//!
//! ```
//! use lh_computer::{Display, Server};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> std::io::Result<()> {
//! let display = Display::from_env(&std::env::vars_os().collect());
//! let server = Server::or_explain(display)
//!     .observe_only(true)
//!     .on_screenshot(|screenshot| Ok(Some(format!("Kept: {} bytes.", screenshot.png.len()))));
//!
//! let request = br#"{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}"#;
//! let mut reply = Vec::new();
//! server.serve(&request[..], &mut reply).await?;
//!
//! let reply = String::from_utf8_lossy(&reply);
//! assert!(reply.contains(r#""name":"screenshot""#) && !reply.contains(r#""name":"click""#));
//! # Ok(())
//! # }
//! ```
//!
//! A [`Display`] names a screen: the user's, or a private [`VirtualScreen`]. A [`Server`] serves it
//! over any pair of byte streams, and shows each [`Screenshot`] to its host first. With a
//! [`Launcher`] it also starts programs.

mod desktop;
mod display;
mod error;
mod geometry;
mod keys;
mod launcher;
pub mod mcp;
mod permission;
mod picture;
mod server;
mod session;
mod tools;
mod virtual_screen;
mod xauthority;

pub use display::Display;
pub use error::{Error, ErrorKind};
pub use geometry::Size;
pub use launcher::{Launcher, Profile};
pub use permission::Permission;
pub use picture::Screenshot;
pub use server::Server;
pub use virtual_screen::VirtualScreen;
