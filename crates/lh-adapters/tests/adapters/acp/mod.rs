//! The ACP backend, against a fake agent and against real ones.

mod fake;
mod opencode;
mod presets;
