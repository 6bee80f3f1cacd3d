//! Preparing, reviewing and approving read sets.
