//! `session`.

use clap::Subcommand;
use countersign_consent::Result;
use countersign_control::{Control, Opened};
use countersign_gate::explain::DEFAULT_ACTOR;

use super::parsers::plain_name;
use crate::output::{self, Format, cell};

#[derive(Subcommand)]
pub(super) enum Session {
    /// List the open sessions, with what each has read
    List(Format),
    /// Open a session, and print the token by which hosts join it
    #[command(
        after_help = "Example:\n  export COUNTERSIGN_SESSION=$(countersign session open --actor claude)"
    )]
    Open {
        /// The agent's name in prompts, policies, grants and the audit log
        #[arg(long, value_name = "NAME", default_value = DEFAULT_ACTOR, value_parser = plain_name)]
        actor: String,
        #[command(flatten)]
        format: Format,
    },
    /// Open a session for a subagent, with its parent's timed grants as they stand, and print its token
    Delegate {
        /// The parent session's token
        #[arg(env = "COUNTERSIGN_SESSION", hide_env_values = true)]
        token: String,
        #[command(flatten)]
        format: Format,
    },
    /// Close a session, with its grants, its requests and the sessions delegated from it
    Close {
        /// Its id or its token
        session: String,
    },
}

impl Session {
    pub(super) fn run(self, control: &Control) -> Result<()> {
        match self {
            Self::List(format) => list(control, format),
            Self::Open { actor, format } => {
                show_or_close(control, &control.sessions.open(&actor)?, format)
            }
            Self::Delegate { token, format } => {
                show_or_close(control, &control.sessions.delegate(&token.into())?, format)
            }
            Self::Close { session } => {
                control.sessions.close(&session).map(|id| output::note(&format!("Closed {id}.")))
            }
        }
    }
}

/// A session whose token cannot be printed is of no use, so the failed command leaves none open.
fn show_or_close(control: &Control, opened: &Opened, format: Format) -> Result<()> {
    print(opened, format).inspect_err(|_| drop(control.sessions.close(opened.id.as_str())))
}

fn print(opened: &Opened, format: Format) -> Result<()> {
    if format.json {
        return output::json(opened);
    }
    output::note(&format!(
        "Opened {}. Give hosts this token in COUNTERSIGN_SESSION; it is shown only now.",
        opened.id
    ));
    output::print(opened.token.as_str())
}

fn list(control: &Control, format: Format) -> Result<()> {
    let headings = ["ID", "ACTOR", "HELD BY", "PARENT", "AGE", "IDLE", "HAS READ"];
    output::listing(format, &control.sessions.list()?, "No session is open.", headings, |session| {
        [
            session.id.to_string(),
            session.actor.clone(),
            if session.shared { "a token" } else { "one host" }.to_owned(),
            cell(session.parent.as_ref()),
            session.age_seconds.roughly(),
            session.idle_seconds.roughly(),
            session.history.summary(),
        ]
    })
}
