//! A call's arguments, checked in one place for every role.

use countersign_plugin::{Call, Failure, Result};

const DEFAULT_LENGTH: u32 = 256 << 10;
const MAX_LENGTH: u32 = 4 << 20;

/// A well-formed call. Paths are as the agent typed them.
pub(crate) enum Request<'a> {
    List { path: &'a str },
    Read { path: &'a str, offset: u64, length: u32 },
    Search { path: &'a str, query: &'a str },
    Write { path: &'a str },
    Move { source: &'a str, destination: &'a str },
    Delete { path: &'a str, recursive: bool },
}

impl<'a> Request<'a> {
    pub(crate) fn parse(call: &'a Call) -> Result<Self> {
        let arguments = call.arguments();
        let path = |name| match arguments.required(name)? {
            "" => Err(Failure::invalid(format!("`{name}` is empty; the first folder is `.`"))),
            typed => Ok(typed),
        };
        Ok(match call.tool.as_str() {
            "list" => Self::List { path: path("path")? },
            "read" => {
                let length: u64 = arguments.optional("length")?.unwrap_or(DEFAULT_LENGTH.into());
                let Ok(length @ 1..=MAX_LENGTH) = u32::try_from(length) else {
                    return Err(Failure::invalid(format!("`length` must be 1 to {MAX_LENGTH}")));
                };
                let offset = arguments.optional("offset")?.unwrap_or(0);
                Self::Read { path: path("path")?, offset, length }
            }
            "search" => {
                let query: &str = arguments.required("query")?;
                if query.is_empty() || query.contains('\n') {
                    return Err(Failure::invalid("`query` must be some text on one line"));
                }
                Self::Search { path: path("path")?, query }
            }
            "write" => {
                arguments.required::<&str>("content")?;
                Self::Write { path: path("path")? }
            }
            "move" => Self::Move { source: path("source")?, destination: path("destination")? },
            "delete" => {
                let recursive = arguments.optional("recursive")?.unwrap_or(false);
                Self::Delete { path: path("path")?, recursive }
            }
            other => return Err(Failure::invalid(format!("there is no tool `{other}`"))),
        })
    }
}
