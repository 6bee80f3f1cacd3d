//! A provider's plan, in words.

use super::paths::relative;
use crate::intent::{Part, Plan};
use crate::text::{count, listed};

/// Not yet escaped.
pub fn describe(plan: &Plan) -> String {
    describe_in(plan, None)
}

pub(super) fn describe_in(plan: &Plan, project: Option<&str>) -> String {
    let at = |path: &str| relative(path, project).into_owned();
    let part = |part: &Part| match part {
        Part::Bytes(bytes) => format!("the provider's own text \"{}\"", bytes.escape_ascii()),
        Part::Argument(pointer) => format!("the argument {pointer}"),
        Part::File { path, digest } => format!("the file {} ({})", at(path), digest.short()),
    };
    match plan {
        Plan::Write { path, body } => {
            format!("write {} to {}", listed(body.iter().map(part)), at(path))
        }
        Plan::Move { source, destination } => format!("move {} to {}", at(source), at(destination)),
        Plan::Delete { path } => format!("delete {}", at(path)),
        Plan::Http { request, body, account } => {
            // The length says where the provider's own text ends and the host's words go on.
            let sent = |piece: &Part| match piece {
                Part::Bytes(bytes) => match str::from_utf8(bytes) {
                    Ok(text) => format!("{} {text}", count(bytes.len(), "byte")),
                    Err(_) => part(piece),
                },
                _ => part(piece),
            };
            let mut text = request.to_string();
            text.extend(account.iter().map(|account| format!(" as account {}", account.name)));
            text.extend(request.headers.iter().map(|(name, value)| format!(" [{name}: {value}]")));
            text.extend(
                (!body.is_empty()).then(|| format!(", sending {}", listed(body.iter().map(sent)))),
            );
            text
        }
    }
}
