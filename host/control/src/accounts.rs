//! Connecting and disconnecting accounts.
