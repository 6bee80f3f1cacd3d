//! Holding policy over a run's files.
//!
//! Before the run, [`survey`] looks through every mounted folder, and [`judge`] says which files to hide
//! or make read-only. [`guard`] mounts a *cover* over each of them. During the run, [`watcher`] has it
//! cover what appears or is replaced, and [`set_aside`] each protected file that is newly made.

mod changes;
mod copy;
mod covering;
mod guard;
mod judge;
mod links;
mod record;
mod redaction;
mod restriction;
mod root;
mod set_aside;
mod sockets;
mod survey;
mod watcher;

pub(crate) use copy::Copy;
pub(crate) use covering::Access;
pub(crate) use guard::Guard;
pub(crate) use record::Record;
pub(crate) use restriction::Restriction;
pub(crate) use root::{Root, RootKind};
pub(crate) use set_aside::{Holding, SetAside};
pub(crate) use survey::Survey;
pub(crate) use watcher::Watcher;
