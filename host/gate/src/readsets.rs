//! Read sets, on the side that reads.
