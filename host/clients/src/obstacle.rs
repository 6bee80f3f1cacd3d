//! Why an entry cannot be wrapped, and what the person can do about it.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    PlainHttp,
    WebSocket,
    NoUrl,
    TwoLogins,
    /// It has this setting, with which the client makes credentials in a way of its own.
    ClientsCredentials(&'static str),
    /// The end of a sentence about the server.
    InvalidRemote(String),
    Sandboxed,
    NeedsShell,
    NoCommand,
    Malformed,
}

impl Obstacle {
    /// Why it is not wrapped, and what the person can do.
    pub(crate) fn explained(&self) -> (String, &'static str) {
        let mend = "Mend the entry, and install again.";
        let (why, remedy) = match self {
            Self::PlainHttp => (
                "it is reached over plain HTTP, and not on this machine",
                "Use its HTTPS address, or a tunnel to a port of localhost, and install again.",
            ),
            Self::WebSocket => (
                "it is reached over WebSocket, which is not one of MCP's transports",
                "Use its HTTPS address, and install again.",
            ),
            Self::NoUrl => ("its address is not an HTTP or HTTPS URL", mend),
            Self::TwoLogins => (
                "it has an `Authorization` header as well as a user name or a password in its URL",
                "Take one of them out, and install again.",
            ),
            Self::ClientsCredentials(key) => {
                let why = format!("with `{key}`, only the client can make its credentials");
                return (why, "Give it a header, or a sign-in by OAuth, and install again.");
            }
            Self::InvalidRemote(why) => return (format!("it {why}"), mend),
            Self::Sandboxed => (
                "it runs in the client's sandbox, from which a host cannot reach its state",
                "Turn off `sandboxEnabled` and install again, or use `countersign bridge`.",
            ),
            Self::NeedsShell => (
                "its `command` is a shell's script, with references that a shell could take for code",
                "Move all but the program to `args`, and install again.",
            ),
            Self::NoCommand => {
                ("this file gives it no command or address", "Guard it in the file that does.")
            }
            Self::Malformed => (
                "its command, arguments, headers or environment are not in the client's form",
                mend,
            ),
        };
        (why.to_owned(), remedy)
    }
}
