//! What must hold of each parser, whatever its input. A target is the `check` of its module.
//!
//! The host's own source files are compiled in here, without wasmtime and Cedar. For the little that
//! they name of the components crate, this crate answers to that name.

extern crate self as countersign_components;

pub mod assertions;
mod edits;
pub mod json;
pub mod messages;
pub mod passkeys;
mod pipeline;
pub mod replies;
mod stand_in;

pub use stand_in::{Configured, Instance, PathFacts, Plugin, Role, wit};

#[path = "../../../host/gate/src/branches.rs"]
mod branches;
#[path = "../../../host/gate/src/classify.rs"]
#[allow(dead_code)]
mod classify;
#[path = "../../../host/gate/src/declared_facts.rs"]
mod declared_facts;
#[path = "../../../host/components/src/extra.rs"]
pub mod extra;
#[path = "../../../host/mcp/src/framing.rs"]
#[allow(dead_code)]
mod framing;
#[path = "../../../host/mcp/src/message.rs"]
#[allow(dead_code)]
mod message;
#[path = "../../../host/gate/src/root_facts.rs"]
mod root_facts;
#[path = "../../../host/consent/tests/core/samples.rs"]
#[allow(dead_code)]
mod samples;
