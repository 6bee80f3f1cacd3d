//! The programs that contact other machines.

mod curl;
mod other_clients;
mod remote;
#[cfg(test)]
mod tests;
mod web;
mod wget;

use crate::context::Describe;

pub(super) fn find(name: &str) -> Option<Describe> {
    Some(match name {
        "curl" => curl::curl,
        "wget" => wget::wget,
        "lynx" | "w3m" | "links" | "elinks" | "http" | "https" | "xh" | "aria2c" => {
            other_clients::describe
        }
        "ssh" => remote::ssh,
        "scp" => remote::scp,
        "rsync" => remote::rsync,
        "nc" | "ncat" | "netcat" => remote::netcat,
        _ => return None,
    })
}
