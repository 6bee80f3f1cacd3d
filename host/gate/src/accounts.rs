//! The credential of an account.
