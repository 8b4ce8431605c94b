//! The ports for records, time, people and lanes. [`Agent`](crate::agent::Agent), [`Prober`](crate::check::Prober),
//! [`Workspace`](crate::workspace::Workspace) and [`Desk`](crate::desk::Desk) are the others.

mod clock;
mod inbox;
mod lanes;
mod observer;
mod store;

pub use clock::Clock;
pub use inbox::{Command, Inbox, Letter};
pub use lanes::{LaneWork, Lanes, Merge};
pub use observer::Observer;
pub use store::Store;
