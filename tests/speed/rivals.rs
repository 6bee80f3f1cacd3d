//! The other ways to reach the echo server. A proxy that is not on PATH is none.

use std::io;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::client::Client;
use crate::{Result, echo};

pub(crate) fn direct() -> Result<Client> {
    let server = echo::command()?;
    Client::on_stdio(Command::new(&server[0]).args(&server[1..]))
}

/// Two more processes and two more pipes, which is the least that any proxy on stdio can cost.
pub(crate) fn floor() -> Result<Client> {
    Client::on_stdio(
        Command::new("sh").args(["-c", r#"cat | "$@" | cat"#, "sh"]).args(echo::command()?),
    )
}

pub(crate) fn mcp_proxy(folder: &Path) -> Result<Option<Client>> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let (file, server) = (folder.join("proxy.toml"), echo::command()?);
    let config = format!(
        "[proxy]\nname = \"proxy\"\nseparator = \"/\"\n\
         [proxy.listen]\nhost = \"127.0.0.1\"\nport = {port}\n\
         [observability]\nlog_level = \"error\"\n\
         [[backends]]\nname = \"echo\"\ntransport = \"stdio\"\ncommand = {}\nargs = {}\n",
        json!(server[0]),
        json!(server[1..])
    );
    std::fs::write(&file, config)?;
    let mut command = Command::new("mcp-proxy");
    command.arg("--config").arg(file).stdout(Stdio::null());
    if_installed(Client::on_http(&mut command, port, "echo/"))
}

pub(crate) fn fastmcp(folder: &Path) -> Result<Option<Client>> {
    let (file, server) = (folder.join("servers.json"), echo::command()?);
    let config = json!({"mcpServers": {"echo": {"command": server[0], "args": server[1..]}}});
    std::fs::write(&file, config.to_string())?;
    let mut command = Command::new("fastmcp");
    command.arg("run").arg(file).arg("--no-banner").stderr(Stdio::null());
    if_installed(Client::on_stdio(command.env("FASTMCP_CHECK_FOR_UPDATES", "off")))
}

fn if_installed(client: Result<Client>) -> Result<Option<Client>> {
    match client {
        Err(error)
            if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::NotFound) =>
        {
            Ok(None)
        }
        client => client.map(Some),
    }
}
