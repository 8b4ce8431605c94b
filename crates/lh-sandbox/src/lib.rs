//! Starts, supervises and confines the processes of lh-harness: agents, checks and their services.
//! A launch writes only where its role may, and none of its descendants outlives the harness unasked.
//!
//! ```
//! use lh_core::agent::Access;
//! use lh_sandbox::{Launch, Sandbox, Settings};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (workspace, scratch) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # let (workspace, scratch) = (workspace.path().to_str().unwrap(), scratch.path().to_str().unwrap());
//! let sandbox = Sandbox::new(Settings::new(workspace, scratch, std::env::vars_os()))?;
//! let mut process = sandbox.spawn(Launch::shell("echo hello").access(Access::frozen()))?;
//!
//! let mut output = Vec::new();
//! let exit = process.wait(|_stream, bytes| output.extend(bytes)).await;
//! process.tree().terminate().await?;
//!
//! assert!(exit.success() && output.starts_with(b"hello"));
//! assert_eq!(process.view().touched().await?, []);
//! # Ok(())
//! # }
//! ```
//!
//! A [`Launch`] becomes a [`Process`], which gives output and an exit. Its [`Tree`] is that process
//! with all of its descendants, and its [`View`] is the files and network that they see. Both can
//! outlive it. [`Sandbox::isolation`] says which mechanisms are really in force.

#![allow(unsafe_code)]

mod checkout;
mod command;
mod content;
mod error;
#[cfg(unix)]
mod hangup;
mod isolation;
mod launch;
mod os;
mod output;
mod pages;
mod policy;
mod process;
mod program;
mod proxy;
mod sandbox;
mod scratch;
mod settings;
mod survivors;
mod tree;
mod unattended;
mod view;

pub use checkout::{CheckoutSettings, WorkingCheckout};
pub use error::{Error, ErrorKind};
#[cfg(unix)]
pub use hangup::ignores_hangup;
pub use isolation::{Confine, Freeze, Isolation, Level};
pub use launch::Launch;
pub use output::Output;
pub use pages::release_code_pages;
pub use policy::profile_variables;
pub use process::{Event, Exit, Process, Stdin};
pub use sandbox::Sandbox;
pub use scratch::TempDir;
pub use settings::Settings;
pub use survivors::{Survivor, end_survivors, is_in_a_tree, survivors};
pub use tree::Tree;
pub use view::View;
