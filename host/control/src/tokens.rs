//! The tokens by which agents reach `serve`.
