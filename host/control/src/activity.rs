//! How many calls were allowed, asked and refused, over time.
