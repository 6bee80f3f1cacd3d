//! Parsers for the argument values that several commands take.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use countersign_consent::text::check_name;
pub(super) use countersign_control::places::{real_path, resource, target as grant_target};

/// Parses one of a fixed set of words, and lists them in `--help`.
pub(super) fn one_of<T>(
    all: &[T],
    word: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> + use<T>
where
    T: FromStr<Err = String> + Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(word)).try_map(|word| word.parse())
}

/// Parses the name of a server or an actor.
pub(super) fn plain_name(name: &str) -> Result<String, String> {
    check_name("a server or an actor", name).map(|()| name.to_owned())
}
