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

mod author_checking;
mod author_making;

mod surfaces;
