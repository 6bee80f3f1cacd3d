//! Parsing a remote server's URL on the command line.

use std::ffi::OsStr;

use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use clap::{Arg, Command};
use countersign_consent::text::quoted;
use countersign_providers::network;

/// Unlike clap's own parsers, it does not repeat a value that it rejects, since a URL may hold a key.
#[derive(Clone)]
pub(super) struct ServerUrl;

impl TypedValueParser for ServerUrl {
    type Value = String;

    fn parse_ref(
        &self,
        _: &Command,
        _: Option<&Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        let text = value.to_string_lossy();
        network::address(&text).map(String::from).map_err(|why| {
            let why = why.replace(&quoted(&text), "it");
            clap::Error::raw(ErrorKind::ValueValidation, format!("invalid `--url`: {why}\n"))
        })
    }
}
