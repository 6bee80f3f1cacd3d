//! The record, in the state directory, of the loopback ports on which its page is being served.
//!
//! Any program can listen on a port and answer as the page would, so nobody asks the port. A server
//! locks `PORT.lock` for as long as it lives, and other processes of the person's reach it at `PORT.sock`.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A process that is suspended while it has the startup lock delays the others only this long.
const WAIT_FOR_LOCK: Duration = Duration::from_secs(3);

pub struct Pages {
    folder: PathBuf,
}

impl Pages {
    pub fn of(state_directory: &Path) -> Self {
        Self { folder: state_directory.join("pages") }
    }

    /// Whether a server has this port now. If that cannot be told, the answer is yes.
    pub fn holds(&self, port: u16) -> bool {
        let is_free = |file: File| file.try_lock_shared().is_ok();
        self.has_held(port) && !File::open(self.file(port, "lock")).is_ok_and(is_free)
    }

    /// Whether a server has this port, or has had it since another was last registered.
    pub fn has_held(&self, port: u16) -> bool {
        self.file(port, "lock").exists()
    }

    /// The ports whose servers can be reached through [`Self::connect`], lowest first.
    pub fn shared_ports(&self) -> Vec<u16> {
        let mut ports = self.recorded_ports();
        ports.retain(|port| self.holds(*port) && self.file(*port, "sock").exists());
        ports
    }

    /// Takes a lock to hold while looking for a page and starting one, so that two processes which start
    /// together end up with the same page. Returns `None` if the lock cannot be had in time.
    pub fn lock_startup(&self) -> Option<File> {
        let (file, began) = (self.create(&self.folder.join("turn")).ok()?, Instant::now());
        while file.try_lock().is_err() {
            if began.elapsed() > WAIT_FOR_LOCK {
                return None;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Some(file)
    }

    /// Records a port that this process has bound, until the result is closed or the process dies.
    pub fn register(&self, port: u16) -> io::Result<File> {
        for ended in self.recorded_ports().into_iter().filter(|it| *it == port || !self.holds(*it))
        {
            let _ = fs::remove_file(self.file(ended, "sock"));
            let _ = fs::remove_file(self.file(ended, "lock"));
        }
        // It is locked before it gets its name, so that nobody takes it for one that has ended.
        let draft = self.file(port, "new");
        let file = self.create(&draft)?;
        file.lock()?;
        fs::rename(draft, self.file(port, "lock")).map(|()| file)
    }

    /// Makes the socket of a registered port.
    pub fn listen(&self, port: u16) -> io::Result<UnixListener> {
        let listener = self.at_socket(port, UnixListener::bind)?;
        fs::set_permissions(self.file(port, "sock"), fs::Permissions::from_mode(0o600))?;
        Ok(listener)
    }

    pub fn connect(&self, port: u16) -> io::Result<UnixStream> {
        self.at_socket(port, UnixStream::connect)
    }

    /// A socket's path may have only about 100 bytes. Linux has a short name for any open folder.
    fn at_socket<T>(&self, port: u16, open: fn(PathBuf) -> io::Result<T>) -> io::Result<T> {
        if !cfg!(target_os = "linux") {
            return open(self.file(port, "sock"));
        }
        let folder = File::open(&self.folder)?;
        open(format!("/proc/self/fd/{}/{port}.sock", folder.as_raw_fd()).into())
    }

    fn recorded_ports(&self) -> Vec<u16> {
        let names = self.folder.read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
        let mut ports: Vec<u16> =
            names.filter_map(|name| name.to_str()?.strip_suffix(".lock")?.parse().ok()).collect();
        ports.sort_unstable();
        ports
    }

    fn file(&self, port: u16, kind: &str) -> PathBuf {
        self.folder.join(format!("{port}.{kind}"))
    }

    fn create(&self, path: &Path) -> io::Result<File> {
        match DirBuilder::new().mode(0o700).create(&self.folder) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
            _ => File::options().append(true).create(true).mode(0o600).open(path),
        }
    }
}
