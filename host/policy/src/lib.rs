//! Policy: whether a call may run at all, and whether a person has to be asked.
//!
//! Start at [`Policy::judge`]. It puts each effect to the person's Cedar rules and to the host's own
//! safeguards, and for an effect on a folder, does the same for the files that the folder holds.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod applicability;
mod arguments;
mod bounds;
mod commands;
mod context;
mod deletion;
mod distinctions;
mod evaluator;
mod file_rules;
mod folder_counts;
mod formula;
mod judgement;
mod limit_annotation;
pub mod lint;
mod lists;
mod loosening;
mod manifest;
mod matched;
mod moves;
mod name_test;
mod policy;
mod presets;
mod repositories;
mod request;
mod restriction;
mod rule_set;
mod rules;
mod ruling;
mod safeguards;
mod session_history;
mod slice;
mod syntax;
mod walk;

pub use distinctions::{Distinctions, Likeness};
pub use file_rules::{FileRules, Protection, Rulings};
pub use judgement::{Description, Judgement, RestrictedFiles};
pub use lists::is_secret_file;
pub use loosening::{LoosenedRule, Loosening, digest_of_rules, loosened_rules};
pub use manifest::MANIFEST;
pub use matched::MatchedRules;
pub use policy::{CommandRules, Policy, links, without_connect_or_execute};
pub use presets::Preset;
pub use request::{PolicyRequest, WhoCanNarrow};
pub use rules::{Rule, RuleKind, parse};
pub use ruling::{HistoryReason, Narrowable, Ruling, Verdict};
pub use safeguards::Safeguard;
