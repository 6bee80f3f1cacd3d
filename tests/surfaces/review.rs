//! The terminal UI, on a real pty.
