//! A provider that tries to go where it may not.
