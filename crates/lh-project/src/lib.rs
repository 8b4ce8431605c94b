//! A folder, safely wired for the loop of `lh-core`. The `lh-harness` command starts every run through it.
//!
//! ```no_run
//! # async fn work() -> Result<(), Box<dyn std::error::Error>> {
//! use lh_project::{Host, Project};
//!
//! let host = Host::new(std::env::vars_os(), std::env::current_dir()?, std::env::home_dir())?;
//! let run = Project::open(".", host)?.check("cargo test").start("Make parse() accept ISO dates").await?;
//! println!("{}", run.final_response().unwrap_or_default());
//! # Ok(()) }
//! ```
//!
//! A [`Project`] reads the config files, refuses what could not work, and starts a run with the sandbox,
//! protection and guard that the command gives it. A [`ProjectRun`] resumes, steers, verifies, rolls back
//! and exports one. A [`Supervisor`] follows a run while it works.
//!
//! This crate never prints, exits or reads the environment: a [`Host`] hands that in.

#[cfg(feature = "batch")]
pub mod batch;
mod checkout;
mod command_line;
pub mod config;
#[cfg(feature = "desktop")]
pub mod desktop;
#[cfg(not(feature = "desktop"))]
#[path = "desktop/absent.rs"]
mod desktop;
mod error;
mod export;
#[cfg(feature = "fleet")]
pub mod fleet;
mod host;
mod manifest;
mod notice;
mod project;
mod secrets;
mod services;
mod session;
mod site;
pub mod skill;
mod standing;
mod supervisor;
pub mod text;
mod trust;
pub mod units;
#[cfg(feature = "web")]
pub mod web;
mod workshop;

pub use command_line::CommandLine;
pub use error::{Error, ErrorKind, Result};
pub use export::Format;
pub use host::Host;
pub use lh_store::{Proposal, Proposed};
pub use notice::Notice;
pub use project::{
    Answer, Checkup, Delivery, Finding, Health, Initialised, MergeOptions, MergeOutcome, Preview, Project, ProjectRun,
    RollbackPreview, Steering, Verification, Verifying,
};
pub use services::find_services;
pub use standing::{Sighting, Standing};
pub use supervisor::{Opened, Supervisor};
pub use trust::{Consent, Demand};
