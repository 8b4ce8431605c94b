//! The server, as a client sees it. The second tier drives real windows on a virtual screen.

#![cfg(target_os = "linux")]
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod canvas;
mod editor;
mod pointing;
mod programs;
mod protocol;
mod rig;
mod screens;
mod windows;
