//! Starting a server for just long enough to list its tools.
