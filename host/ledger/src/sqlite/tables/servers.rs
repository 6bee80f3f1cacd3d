//! The servers that hosts have run, and each set of tools that they have had.

use countersign_consent::ids::HostId;
use countersign_consent::intent::ServerIdentity;
use countersign_consent::{Digest, Json, Result};
use rusqlite::Row;

use super::hooks;
use crate::servers::{RunningServer, SeenServer, Toolset, UnknownTools};
use crate::sqlite::tx::{Tx, json, text, word};

impl Tx<'_> {
    pub(crate) fn note_server(
        &self,
        host: &HostId,
        identity: &ServerIdentity,
        tools: &Toolset,
    ) -> Result<()> {
        let served = (host.as_str(), identity.digest().to_string());
        self.run("INSERT OR IGNORE INTO host_servers VALUES (?, ?)", served)?;
        let tools = Json::of(tools).canonical();
        let digest = Digest::of(&tools).to_string();
        self.run("INSERT OR REPLACE INTO toolsets VALUES (?, ?)", (&digest, &tools))?;
        let row = (identity.digest().to_string(), text(identity), &digest, self.now().0);
        self.run("INSERT OR REPLACE INTO servers VALUES (?, ?, ?, ?)", row).map(drop)
    }

    /// The most recently run first.
    pub(crate) fn seen_servers(&self) -> Result<Vec<SeenServer>> {
        let sql = "SELECT description, tools FROM servers ORDER BY seen DESC";
        self.all(sql, [], |row| Ok(SeenServer { identity: json(row, 0)?, tools: word(row, 1)? }))
    }

    pub(crate) fn note_unknown_tools(&self, server: &Digest, tools: &UnknownTools) -> Result<()> {
        let row = (server.to_string(), text(tools));
        self.run("INSERT OR REPLACE INTO unknown_tools VALUES (?, ?)", row).map(drop)
    }

    pub(crate) fn unknown_tools(&self, name: &str) -> Result<Vec<(SeenServer, UnknownTools)>> {
        let sql = "SELECT description, servers.tools, unknown_tools.tools
                   FROM servers JOIN unknown_tools ON server = identity
                   WHERE description ->> 'name' = ? ORDER BY seen DESC";
        self.all(sql, [name], |row| {
            Ok((SeenServer { identity: json(row, 0)?, tools: word(row, 1)? }, json(row, 2)?))
        })
    }

    pub(crate) fn running_servers(&self) -> Result<Vec<RunningServer>> {
        let sql = "SELECT description, tools, client = ? FROM host_servers
                   JOIN hosts ON hosts.id = host JOIN servers ON servers.identity = server";
        let read = |row: &Row| Ok((json(row, 0)?, word(row, 1)?, row.get(2)?));
        let running = |(identity, tools, is_sibling)| {
            let tools = self.toolset(&tools)?.unwrap_or_default();
            Ok(RunningServer { identity, tools, is_sibling })
        };
        self.all(sql, [hooks::client()], read)?.into_iter().map(running).collect()
    }

    /// Whether the toolset with this digest holds this definition of a tool.
    pub(crate) fn toolset_has(&self, toolset: &Digest, tool: &str, definition: &Digest) -> bool {
        let tools = self.toolset(toolset).ok().flatten();
        tools.is_some_and(|tools| tools.get(tool) == Some(definition))
    }

    /// The toolset with this digest, unless it is lost or has been edited.
    pub(crate) fn toolset(&self, digest: &Digest) -> Result<Option<Toolset>> {
        let sql = "SELECT tools FROM toolsets WHERE digest = ?";
        let stored: Option<String> = self.ids(sql, [digest.to_string()])?.pop();
        let genuine = stored.filter(|stored| Digest::of(stored) == *digest);
        Ok(genuine.and_then(|stored| serde_json::from_str(&stored).ok()))
    }
}
