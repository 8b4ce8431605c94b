//! A first look at a project, before any agent has seen it.

mod detect;
mod survey;

pub use detect::{suites, test_command};
pub use survey::survey;
