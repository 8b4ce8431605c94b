//! GUI steps and browser acceptance, from outside.

#![cfg(target_os = "linux")]

mod backends;
mod calc;
mod job;
mod office;
mod plugins;
mod programs;
mod screens;
mod shop;
