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

mod approvals;
mod audit;
mod author_checking;
mod author_making;
mod components;
mod files;
mod grants;
mod lineage;
mod model;
mod policy;
mod product;
mod providers;
mod races;
mod relay;
mod sdks;
mod surfaces;
mod tampering;
