//! An example Countersign provider, for a ticket API.
