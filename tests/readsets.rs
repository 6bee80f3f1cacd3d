//! readsets
