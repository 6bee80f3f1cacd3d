//! The flags of `wrap` that describe a remote server, as clap sees them.
//!
//! Clap takes each value as text, because its own parsers repeat a value that they reject, and a URL
//! may hold a key.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use countersign_consent::remote::{FLAGS, Remote};

/// None if the server is a program.
pub(super) struct RemoteFlags(pub(super) Option<Remote>);

impl Args for RemoteFlags {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.iter().map(|flag| {
            Arg::new(flag.name)
                .long(flag.name)
                .value_name(flag.value_name)
                .help(flag.help)
                .help_heading("A remote server")
                .action(if flag.is_repeatable { ArgAction::Append } else { ArgAction::Set })
                .conflicts_with("command")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for RemoteFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for flag in &FLAGS {
            let values = matches.get_many::<String>(flag.name).into_iter().flatten();
            given.extend(values.map(|value| (format!("--{}", flag.name), value)));
        }
        let usage = |why| clap::Error::raw(ErrorKind::ValueValidation, format!("{why}\n"));
        let pairs = given.iter().map(|(flag, value)| (flag.as_str(), value.as_str()));
        let remote = Remote::from_flags(pairs).map_err(usage)?;
        remote.iter().try_for_each(Remote::check_flags).map_err(usage)?;
        Ok(Self(remote))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
