//! The real binary, driven from outside with shell scripts as its agents.

#![cfg(unix)]
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod agents;
mod arguments;
mod atif;
mod batch;
mod branches;
mod checkouts;
mod classes;
mod computer;
mod configuration;
mod crashes;
mod damage;
mod demo;
mod desktop;
mod detaching;
mod embedding;
mod evidence;
#[cfg(all(feature = "temporal", target_os = "linux"))]
mod fleet;
mod handover;
mod inspecting;
mod lanes;
mod manifest;
mod overnight;
mod planning;
mod plugins;
mod providers;
mod pull_requests;
mod readiness;
mod released;
mod resuming;
mod rig;
mod running;
mod secrets;
#[cfg(target_os = "linux")]
mod services;
mod serving;
mod signals;
mod steering;
mod switching;
mod tampering;
mod terminal;
#[cfg(target_os = "linux")]
mod toolchains;
mod trust;
mod updating;
mod user_config;
mod variables;
mod workbench;
mod worktree;
