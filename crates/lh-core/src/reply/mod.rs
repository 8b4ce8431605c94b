//! Reading what managers and auditors answer: tolerant of form, strict about meaning.
//!
//! Every error is a sentence that goes back to the model, so it names the field and the cure.

mod auditor;
mod extract;
mod fields;
mod manager;
mod schema;
#[cfg(test)]
mod tests;

pub(crate) use auditor::{AuditorReply, IssueReport};
pub(crate) use manager::{Edit, ManagerReply};
pub(crate) use schema::{schema, shared_schema};
