//! The core's promises. Each success stands beside its nearest refusals.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]
#![allow(unreachable_pub, reason = "nothing here is exported")]

mod admit;
mod arguments;
mod decide;
mod device;
mod digests;
mod grant;
mod headline;
mod limit;
mod line;
mod offer;
mod passkey_keys;
mod presentation;
mod readset;
mod remote;
mod request;
mod route;
mod run;
mod samples;
mod snapshot;
mod suggestion;
mod text;
