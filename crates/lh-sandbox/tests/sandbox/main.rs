//! Real processes in real sandboxes.
//!
//! `checkout`, `launching`, `supervision`, `working` and `levels` hold at whatever level the machine allows. The rest need
//! that level, and run as root and again as an ordinary user.

#![cfg(unix)]
#![allow(unsafe_code, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod checkout;
mod launching;
mod levels;
mod rig;
mod supervision;
mod working;

#[cfg(target_os = "linux")]
mod checkout_tools;
#[cfg(target_os = "linux")]
mod confine;
#[cfg(target_os = "linux")]
mod freeze;
#[cfg(target_os = "linux")]
mod toolchains;
#[cfg(target_os = "linux")]
mod tools;
#[cfg(target_os = "linux")]
mod users;
#[cfg(target_os = "linux")]
mod working_tools;
