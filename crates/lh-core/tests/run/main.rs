//! Whole runs on the in-memory ports.

#![cfg(feature = "driver")]
#![expect(clippy::unwrap_used, clippy::panic, reason = "helpers fail a test by panicking")]

mod assumptions;
mod audits;
mod budgets;
mod completion;
mod contract;
mod coverage;
mod desktop;
mod embedding;
mod fairness;
mod guard;
mod handover;
mod history;
mod improving;
mod invariants;
mod known_answers;
mod lanes;
mod long_runs;
mod loopholes;
mod narration;
mod parsing;
mod people;
mod prompts;
mod providers;
mod queue;
mod ratchet;
mod real_work;
mod released;
mod resume;
mod review;
mod round;
mod schemas;
mod simulation;
mod slices;
mod support;
mod tampering;
mod together;
mod unchanged;
mod waiting;
mod warm;
