//! The tools that each server had when it last ran, for listing while it is still starting. Some
//! clients list only once. No call is ever judged by these.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use countersign_consent::{Digest, Json, Result};
use countersign_ledger::StateDir;

use crate::gate::Gate;
use crate::server::Server;

impl Gate {
    /// A missing or damaged entry is only a miss.
    pub fn remembered_tools(&self, server: &Server) -> Option<Vec<Json>> {
        match Json::parse(&fs::read_to_string(self.tools_file(server).ok()?).ok()?) {
            Ok(Json::Array(tools)) => Some(tools),
            _ => None,
        }
    }

    pub fn remember_tools(&self, server: &Server, tools: &[Json]) {
        let text = Json::Array(tools.to_vec()).text();
        if let Ok(Err(error)) = self.tools_file(server).map(|file| replace(&file, &text)) {
            tracing::debug!(%error, "a tool list was not cached");
        }
    }

    /// An entry is for one configuration in one folder. What a server said inside a run stays there.
    fn tools_file(&self, server: &Server) -> Result<PathBuf> {
        let host = self.host()?;
        let config = server.spec.configuration(&host.view()?.snapshot)?;
        let folder = std::env::current_dir().map(|it| it.display().to_string()).ok();
        let key = (&server.spec.name, config, &server.folder, folder, host.run.is_some());
        let name = format!("tools-{}", Digest::of_value(&key).hex());
        Ok(host.state.path().join(StateDir::CACHE).join(name))
    }
}

fn replace(file: &Path, text: &str) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(file.parent().unwrap_or(file))?;
    let draft = file.with_extension(u32::from_le_bytes(countersign_ledger::random()).to_string());
    let mut output = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
    let written = output.write_all(text.as_bytes()).and_then(|()| fs::rename(&draft, file));
    written.inspect_err(|_| drop(fs::remove_file(&draft)))
}
