//! What git would do in a repository, found by asking git itself. No question runs a hook or a
//! command that the repository configures.

mod branches;
mod command;
mod config;
mod listing;
mod repository;

pub use branches::Branches;
pub use config::Config;
pub use listing::Listing;
pub use repository::{
    Repository, Store, in_linked_work_trees, is_store, main_work_tree, work_tree_of,
};
