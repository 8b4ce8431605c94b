//! The probes against real files, processes and servers, and the readers against real output.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic, reason = "a helper that fails must fail its test")]

mod command;
mod files;
#[cfg(feature = "http")]
mod http;
mod project;
mod readers;
mod report;
mod service;
#[cfg(feature = "sqlite")]
mod sqlite;
mod support;
#[cfg(target_os = "linux")]
mod warm;
