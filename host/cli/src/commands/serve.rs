//! `serve`, `bridge` and `token`.

use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use clap::{Args, Subcommand};
use countersign_consent::Result;
use countersign_consent::text::visible;
use countersign_consent::time::Seconds;
use countersign_control::{Control, parse_duration};
use countersign_mcp::Address;
use serde_json::json;

use super::parsers::plain_name;
use crate::output::{self, Format};

const PORT: u16 = 7460;

#[derive(Subcommand)]
pub(super) enum Serve {
    /// Serve every trusted server and provider over HTTP, to agents that have a token
    #[command(
        name = "serve",
        after_help = "Examples:\n  countersign serve\n  countersign serve --socket /run/countersign/mcp.sock\n\n\
        /mcp has the tools of all servers, as `mcp` does. /mcp/SERVER relays one, as `wrap` does."
    )]
    Listen {
        #[command(flatten)]
        address: AddressArgs,
        /// How long to hold a call for a person before answering `pending`; 0 answers at once [default:
        /// the `hold` setting, 45s]
        #[arg(long, value_name = "SECS", value_parser = parse_duration)]
        hold: Option<Seconds>,
    },
    /// Connect a stdio client to `serve`, with the token in COUNTERSIGN_TOKEN
    #[command(
        after_help = "Examples:\n  countersign bridge\n  countersign bridge --socket /run/countersign/mcp.sock fs"
    )]
    Bridge {
        #[command(flatten)]
        address: AddressArgs,
        /// Reach this server alone, under its own tool names
        #[arg(value_parser = plain_name)]
        server: Option<String>,
    },
    /// Add, list and remove the tokens by which agents reach `serve`
    #[command(
        subcommand,
        after_help = "Examples:\n  countersign token add claude\n  countersign token remove claude"
    )]
    Token(Token),
}

#[derive(Args)]
pub(super) struct AddressArgs {
    /// A port of 127.0.0.1. Given 0, `serve` picks a free one
    #[arg(long, default_value_t = PORT)]
    port: u16,
    /// A Unix socket, in place of a port
    #[arg(long, value_name = "PATH", conflicts_with = "port")]
    socket: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(super) enum Token {
    /// Make a token for an agent, and print it
    Add {
        /// The agent's name in prompts, policies, grants and the audit log
        #[arg(value_parser = plain_name)]
        actor: String,
    },
    /// List the agents that have a token
    List(Format),
    /// Remove an agent's token, and end its grants, its session and its requests
    Remove {
        /// The agent's name
        actor: String,
    },
}

impl AddressArgs {
    fn into_address(self) -> Address {
        self.socket.map_or(Address::Port(self.port), Address::Socket)
    }
}

impl Serve {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        match self {
            Self::Listen { address, hold } => {
                let advice = match Control::open(home)?.tokens.list()?.len() {
                    0 => " No agent has a token yet: run `countersign token add NAME`.",
                    _ => "",
                };
                countersign_mcp::serve(home, &address.into_address(), hold, |address| {
                    output::note(&format!("Serving until Ctrl-C.{advice}"));
                    output::print(&visible(&address.to_string()))
                })
            }
            Self::Bridge { address, server } => {
                let token = std::env::var("COUNTERSIGN_TOKEN").unwrap_or_default();
                countersign_mcp::bridge(address.into_address(), server.as_deref(), token.trim())
            }
            Self::Token(token) => token.run(&Control::open(home)?),
        }
    }
}

impl Token {
    fn run(self, control: &Control) -> Result<()> {
        match self {
            Self::Add { actor } => {
                let token = control.tokens.add(&actor)?;
                output::note(&format!(
                    "This is the token of {actor}, shown only now. Its client sends it as \
                     `Authorization: Bearer TOKEN`; `countersign bridge` takes it from COUNTERSIGN_TOKEN."
                ));
                // A token that nobody has seen would only keep its name taken.
                output::print(&token).inspect_err(|_| drop(control.tokens.remove(&actor)))
            }
            Self::List(format) => list(control, format),
            Self::Remove { actor } => {
                control.tokens.remove(&actor)?;
                output::note(&format!("Removed the token of {}.", visible(&actor)));
                Ok(())
            }
        }
    }
}

fn list(control: &Control, format: Format) -> Result<()> {
    let tokens = control.tokens.list()?;
    if format.json {
        let rows = tokens.iter().map(|token| json!({"actor": token.actor, "added": token.added}));
        return output::json(&rows.collect::<Vec<_>>());
    }
    output::listing(format, &tokens, "No agent has a token.", ["ACTOR", "ADDED"], |token| {
        let added = UNIX_EPOCH + Duration::from_millis(token.added.min(1 << 47));
        [token.actor.clone(), humantime::format_rfc3339_seconds(added).to_string()]
    })
}
