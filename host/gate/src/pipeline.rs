//! The steps between a request and its receipt, in order. Each has a file of its own.
//!
//! | Step | Gives | Which means |
//! | --- | --- | --- |
//! | [`target`] | [`Target`] | The very process that will get the call, with its plugins and the policy |
//! | [`describe`] | [`Described`] | The call's effects, and the arguments that will be sent |
//! | [`permit`] | [`Permitted`] | Policy allows each effect, and restricted files are left out |
//! | [`plan`] | [`Planned`] | For a provider's write, what it read first, and what the host would carry out |
//! | [`cover`], or else [`ask`] | [`Covered`] | A waiver, a grant or a person's signature covers each effect |
//! | [`record`] | [`Recorded`] | The ledger has checked that again, spent it, and logged the call |
//! | [`execute`] | An outcome | The call is sent once, a read's result is filtered, and a write gets its receipt |
//!
//! ```no_run
//! # use countersign_gate::{Call, pipeline::*};
//! # use countersign_consent::Result;
//! fn run(host: &Host, target: Target, call: Call) -> Result<()> {
//!     let described = describe(target, call)?;
//!     let permitted = permit(described, &|_| false)?;
//!     let Planning::Done(planned) = plan(permitted, host)? else { return Ok(()) };
//!     let Cover::Found(covered) = cover(planned, host)? else { return Ok(()) };
//!     let Record::Done(recorded) = record(covered, host)? else { return Ok(()) };
//!     execute(recorded, host, Box::new(drop));
//!     Ok(())
//! }
//! ```
//!
//! Each value has private fields and no `Clone`, so only its own step can make it, and the next step
//! uses it up. None of the following compiles.
//!
//! Policy cannot be skipped.
//!
//! ```compile_fail,E0308
//! # use countersign_gate::{Call, pipeline::*};
//! # use countersign_consent::Result;
//! fn run(host: &Host, described: Described) {
//!     let _ = plan(described, host);
//! }
//! ```
//!
//! Nor can cover.
//!
//! ```compile_fail,E0308
//! # use countersign_gate::{Call, pipeline::*};
//! # use countersign_consent::Result;
//! fn run(host: &Host, planned: Planned) {
//!     let _ = record(planned, host);
//! }
//! ```
//!
//! Nor can the ledger.
//!
//! ```compile_fail,E0308
//! # use countersign_gate::{Call, pipeline::*};
//! # use countersign_consent::Result;
//! fn run(host: &Host, covered: Covered) {
//!     execute(covered, host, Box::new(drop));
//! }
//! ```
//!
//! A cover cannot be spent twice.
//!
//! ```compile_fail,E0382
//! # use countersign_gate::{Call, pipeline::*};
//! # use countersign_consent::Result;
//! fn run(host: &Host, covered: Covered) {
//!     let _ = record(covered, host);
//!     let _ = record(covered, host);
//! }
//! ```
//!
//! A recorded call cannot be sent twice.
//!
//! ```compile_fail,E0382
//! # use countersign_gate::{Call, pipeline::*};
//! # use countersign_consent::Result;
//! fn run(host: &Host, recorded: Recorded) {
//!     execute(recorded, host, Box::new(drop));
//!     execute(recorded, host, Box::new(drop));
//! }
//! ```
//!
//! Nor can it be copied.
//!
//! ```compile_fail,E0599
//! # use countersign_gate::{Call, pipeline::*};
//! # use countersign_consent::Result;
//! fn run(host: &Host, recorded: &Recorded) {
//!     execute(Recorded::clone(recorded), host, Box::new(drop));
//! }
//! ```
//!
//! A step's result cannot be made by hand.
//!
//! ```compile_fail,E0451
//! # use countersign_gate::{Call, pipeline::*};
//! # use countersign_consent::Result;
//! fn run(covered: Covered) {
//!     let _ = Covered { ..covered };
//! }
//! ```
//!
//! What `explain` judges offline can never go on to be covered.
//!
//! ```compile_fail,E0308
//! # use countersign_gate::{Call, pipeline::*};
//! # use countersign_consent::Result;
//! fn run(host: &Host, permitted: Permitted<Offline>) {
//!     let _ = plan(permitted, host);
//! }
//! ```

mod ask;
mod call_context;
mod classification_offers;
mod cover;
mod describe;
mod details;
mod execute;
mod in_sandbox;
mod narrow;
mod paths;
mod permit;
mod pinned;
mod plan;
mod prepare;
mod preview;
mod prompt;
mod record;
mod release;
mod requests;
mod results;
mod session_history;
mod target;

pub use ask::{Asked, ask};
pub(crate) use cover::cover_by_read_set;
pub use cover::{Cover, Covered, Uncovered, cover};
pub(crate) use describe::describe_action;
pub use describe::{Described, describe};
pub(crate) use details::details_of;
pub use execute::{OnOutcome, execute};
pub(crate) use execute::{execute_and_wait, perform};
pub(crate) use narrow::{Judged, hidden_from_provider, judge_and_narrow};
pub use paths::locate;
pub(crate) use permit::permit_observed;
pub use permit::{Observer, Permitted, permit};
pub use plan::{Planned, Planning, plan};
pub use record::{Record, Recorded, record};
pub(crate) use release::release;
pub(crate) use target::action_target;
pub use target::{Live, Offline, Runner, Target, target};

pub use crate::host::Host;
