//! Parsers for the argument values that several commands take.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use countersign_consent::effect::Resource;
use countersign_consent::text::check_name;
use countersign_disk::paths;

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

/// Parses a local path as [`real_path`] does, or a service's item as `item:ACCOUNT/…`.
pub(super) fn resource(text: &str) -> Result<Resource, String> {
    if text.starts_with("item:") {
        return text.trim_end_matches('/').to_owned().try_into().map_err(str::to_owned);
    }
    real_path(text).map(Resource::Path)
}

/// Parses a path, making it absolute and resolving its links.
pub(super) fn real_path(text: &str) -> Result<String, String> {
    paths::from_command_line(text).map_err(|refusal| refusal.detail)
}
