//! Suggests what a tool does from its name, its schema and its server's hints, as an entry of a table.
//!
//! A suggestion has no force until a person signs it. Hints can only make one stricter, and an argument
//! that looks like a path, a URL, a command, SQL or a recipient always gets an effect.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod arguments;
mod category;
mod entry;
mod role;
mod signed;
mod suggestion;
pub mod summary;
pub mod text;
mod words;

use countersign_consent::effect::Category;

pub use arguments::{Argument, Context};
pub use role::Role;
pub use signed::{SignedEntry, left_unknown};
pub use suggestion::Suggestion;

/// The categories that a person can give a tool.
pub const CATEGORIES: [Category; 5] =
    [Category::Read, Category::Create, Category::Update, Category::Delete, Category::Share];

#[cfg(test)]
mod tests;
