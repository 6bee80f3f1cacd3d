//! A throwaway PostgreSQL cluster, from Debian's package.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process};

use crate::support::{Ran, World, eventually};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    server: Child,
    port: u16,
    _folder: tempfile::TempDir,
}

fn program(name: &str) -> PathBuf {
    let versions = Path::new("/usr/lib/postgresql").read_dir().unwrap();
    let programs = versions.map(|version| version.unwrap().path().join("bin"));
    programs.filter(|folder| folder.join("initdb").exists()).max().unwrap().join(name)
}

impl Postgres {
    /// Starts a cluster whose superuser is `owner`, and runs these statements in it.
    pub fn start(statements: &str) -> Self {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let command = |name: &str| {
            let mut command = Command::new(program(name));
            command.env_clear().current_dir(folder.path()).args(["-D", "data"]);
            if geteuid().is_root() {
                std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let options = ["--username=owner", "--auth=trust", "--no-sync", "--encoding=UTF8"];
        World::finish(command("initdb").args(options)).ok();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = command("postgres");
        server.args(["-F", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]);
        let server = server.stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let cluster = Self { server, port, _folder: folder };
        eventually("PostgreSQL", || cluster.run("owner", "SELECT").code.filter(|code| *code == 0));
        cluster.run("owner", statements).ok();
        cluster
    }

    pub fn url(&self, user: &str) -> String {
        format!("postgres://{user}@127.0.0.1:{}/postgres", self.port)
    }

    /// Sends the text as it is, in a connection of its own.
    pub fn run(&self, user: &str, text: &str) -> Ran {
        World::finish(Command::new(program("psql")).args(["-XAtc", text, &self.url(user)]))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.server), Signal::QUIT);
        let _ = self.server.wait();
    }
}
