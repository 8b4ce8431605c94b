//! Runs the checks of lh-harness against the real environment, and reads which tests they ran.
//!
//! [`Probes`] is the [`Prober`](lh_core::check::Prober) that the loop uses:
//!
//! ```
//! use std::time::Duration;
//!
//! use lh_audit::Probes;
//! use lh_core::Cancel;
//! use lh_core::check::{Check, ProbeRequest, Prober, Status};
//! use lh_sandbox::{Sandbox, Settings};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (workspace, scratch) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # let (workspace, scratch) = (workspace.path().to_str().unwrap(), scratch.path().to_str().unwrap());
//! let sandbox = Sandbox::new(Settings::new(workspace, scratch, std::env::vars_os()))?;
//! let probes = Probes::new(sandbox);
//!
//! let check = Check::command("echo no such luck; exit 3");
//! let request = ProbeRequest::new(check, Duration::from_secs(60));
//! let result = probes.probe(&request, &Cancel::default()).await;
//!
//! assert_eq!((result.status, result.summary.as_str()), (Status::Fail, "exit 3"));
//! assert!(result.output.contains("no such luck"));
//! # Ok(())
//! # }
//! ```
//!
//! [`CustomProbe`] adds kinds of check. [`suites`] and [`survey`] look at a project before a
//! run starts. [`TestReader`] reads the output of test runners.
//!
//! The features `http` and `sqlite`, both on by default, bring those probes and their libraries.
//! The first `http` probe makes `ring` the process's provider for rustls, unless it has one.

#![allow(clippy::result_large_err, reason = "an early result is passed on once a check")]

mod app;
mod content;
mod custom;
mod denial;
mod files;
mod prober;
mod probes;
mod project;
mod readers;
mod reports;
mod service;
mod shell;
mod syntax;
mod warm;

pub use app::{AppServer, NotServing, free_port};
pub use custom::{CustomProbe, ProbeContext};
pub use prober::Probes;
pub use project::{suites, survey, survey_with};
pub use readers::TestReader;
pub use syntax::syntax_fault;
