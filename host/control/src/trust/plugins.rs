//! Proposals that add or remove one plugin.
