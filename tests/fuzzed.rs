//! fuzzed
