//! Read sets.
