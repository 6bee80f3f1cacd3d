//! Countersign plugin for Claude Code's built-in file tools.
