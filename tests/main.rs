//! The real binary, driven as agents and people drive it. One test program, because each takes long
//! to link.
#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by panicking"
)]
#![allow(unreachable_pub, reason = "nothing here is exported")]

mod support;

mod accounts;
mod approvals;
mod audit;
mod author_checking;
mod author_making;
mod classify;
mod clients;
mod components;
mod conformance;
mod credentials;
mod facts;
mod files;
mod gate;
mod google;
mod grants;
mod history;
mod hook;
mod hook_day;
mod limits;
mod lineage;
mod logs;
mod model;
mod network;
mod policy;
mod policy_examples;
mod prepared_writes;
mod product;
mod providers;
mod queue;
mod races;
mod readsets;
mod real_servers;
mod relay;
mod remote;
mod replay;
mod run;
mod scenarios;
mod sdks;
mod serve;
mod services;
mod session_history;
#[cfg(target_os = "linux")]
mod shell;
mod stalls;
mod storage_faults;
mod surfaces;
mod tables;
mod tampering;
mod trusting;
mod upgrade;
