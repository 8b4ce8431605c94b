//! The crate's behaviour on real files.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod checkouts;
mod collecting;
mod crashes;
mod damage;
mod dependencies;
mod fencing;
mod folders;
mod git;
mod history;
mod ignoring;
mod lanes;
mod liveness;
mod locks;
mod moving;
mod play;
mod private;
mod property;
mod records;
mod repositories;
mod restoring;
mod reviewing;
mod rig;
mod roots;
mod scanning;
mod views;
