//! A look at a project that runs nothing.

mod detect;
mod folder;
mod node;
mod python;
mod recipes;
mod steps;
mod survey;
mod tree;
mod uses;
mod wrappers;

pub use detect::suites;
pub(crate) use steps::Step;
pub use survey::{survey, survey_with};
pub(crate) use tree::build_folders;
