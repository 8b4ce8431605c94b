//! The loop of lh-harness: a manager plans one step, an executor does it, the harness runs the
//! checks, an auditor inspects the result, and only verified work becomes a checkpoint.
//!
//! This runs it on in-memory ports. Replace [`testing::World`]'s with your own, one at a time.
//!
//! ```
//! # #[cfg(feature = "driver")]
//! # {
//! use lh_core::agent::Role;
//! use lh_core::journal::RunStatus;
//! use lh_core::settings::Settings;
//! use lh_core::testing::{Act, World};
//! use serde_json::json;
//!
//! let world = World::default();
//! let plan = json!({
//!     "requirements": [{"id": "R1", "text": "hello.txt exists", "check": "test -f hello.txt"}],
//!     "next": "cli",
//!     "step": {"goal": "Write the greeting", "requirements": ["R1"]},
//! });
//! let verdict = json!({
//!     "verdicts": [{"requirement": "R1", "status": "pass", "evidence": "it says hello"}],
//!     "integrity": "clean",
//!     "contract": "aligned",
//! });
//! world.agent.script(Role::Manager, [Act::say(plan), Act::say(json!({"next": "done"}))]);
//! world.agent.script(Role::CliExecutor, [Act::say("Done."), Act::say("Now it is.").write("hello.txt", "hello")]);
//! world.agent.script(Role::CliAuditor, [Act::say(verdict)]);
//!
//! let harness = world.harness().build();
//! let run = lh_core::block_on(harness.start(Default::default(), "Greet the world.", Settings::default()))?;
//! assert_eq!(run.status(), RunStatus::Complete);
//! assert_eq!(run.spending().counters.repairs, 1, "the first claim met a red check");
//! # }
//! # Ok::<_, Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | run your own agent and checks, with no other crate | [`Harness::in_memory`], [`agent_fn`], [`prober_fn`] |
//! | watch, steer or stop a run | [`observer_fn`], [`Handle`] |
//! | write an adapter | [`agent`] |
//! | run checks, keep checkpoints or records your own way | [`check`], [`workspace`], [`ports`] |
//! | give agents a screen or a browser | [`desk`] |
//! | read a run | [`machine::RunState`], [`ledger`], [`journal`], [`report`] |
//! | tell a run to people, in English or Chinese | [`narration`] |
//! | step the loop by hand, with no async runtime | [`machine`] |

// The default build finds what is really dead.
#![cfg_attr(not(feature = "driver"), allow(dead_code, reason = "only the driver calls it"))]

pub mod agent;
mod cancel;
pub mod check;
mod denied_write;
mod dependencies;
pub mod desk;
#[cfg(feature = "driver")]
mod driver;
mod head_and_tail;
mod ids;
pub mod journal;
pub mod ledger;
mod library_error;
pub mod machine;
pub mod narration;
mod port_error;
pub mod ports;
pub mod prompt;
mod reply;
pub mod report;
pub mod score;
mod secrets;
pub mod settings;
pub mod shell;
mod tamper;
#[cfg(feature = "driver")]
pub mod testing;
pub mod text;
mod time;
pub mod workspace;

pub use async_trait::async_trait;
pub use cancel::Cancel;
#[cfg(feature = "driver")]
pub use driver::{
    Handle, Harness, HarnessBuilder, Predecessor, RunError, SystemClock, agent_fn, block_on, load, observer_fn,
    prober_fn,
};
pub use ids::{BlobId, CheckId, EpisodeId, EvidenceId, InvalidRunId, RequirementId, RunId, SnapshotId};
pub use port_error::PortError;
pub use secrets::{FoundSecret, SecretSource, Secrets, StreamMask};
pub use time::Timestamp;
