//! Making a test's thread an ordinary user's, on a network that has only loopback.
//!
//! On Linux, a thread has its own user and namespaces, and passes them on to the threads and processes
//! that it starts. Each test has a thread to itself, so no other test is affected.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Once};

use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::process::{Gid, Uid};
use rustix::thread::{self, UnshareFlags};

use super::World;

const USER: u32 = 4321;

/// Where this machine's Rust and Python are installed.
pub struct Toolchains {
    pub cargo_bin: PathBuf,
    pub rustup: PathBuf,
    pub python: PathBuf,
}

pub static TOOLCHAINS: LazyLock<Toolchains> = LazyLock::new(|| {
    let folder = |variable, default| {
        let default = std::env::home_dir().unwrap_or_default().join(default);
        std::env::var_os(variable).map_or(default, PathBuf::from)
    };
    let python =
        Command::new("python3").args(["-c", "import sys; print(sys.base_prefix)"]).output();
    let python = String::from_utf8(python.map(|output| output.stdout).unwrap_or_default()).unwrap();
    Toolchains {
        cargo_bin: folder("CARGO_HOME", ".cargo").join("bin"),
        rustup: folder("RUSTUP_HOME", ".rustup"),
        python: python.trim_end().into(),
    }
});

/// If this thread is root's, gives that up for good.
pub fn leave_root() -> Result<(), String> {
    if !rustix::process::geteuid().is_root() {
        return Ok(());
    }
    let needed = needed_folders();
    #[allow(unsafe_code, reason = "rustix has no safe way to call `unshare`")]
    // SAFETY: only unsharing the table of file descriptors is unsafe, and these flags leave it shared.
    unsafe { thread::unshare_unsafe(UnshareFlags::NEWNS | UnshareFlags::NEWNET) }
        .map_err(|error| format!("it cannot make namespaces ({error})"))?;
    mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC).unwrap();
    let loopback = Command::new("ip").args(["link", "set", "lo", "up"]).status();
    if !loopback.is_ok_and(|status| status.success()) {
        return Err("it needs `ip`, from iproute2".to_owned());
    }

    add_account();
    make_reachable(&needed);
    thread::set_thread_groups(&[]).unwrap();
    let (user, group) = (Uid::from_raw(USER), Gid::from_raw(USER));
    thread::set_thread_res_gid(group, group, group).unwrap();
    thread::set_thread_res_uid(user, user, user).unwrap();
    Ok(())
}

/// Whether this thread's network has nothing but loopback.
pub fn has_only_loopback() -> bool {
    let routes = fs::read_to_string("/proc/thread-self/net/route").unwrap();
    let addresses = fs::read_to_string("/proc/thread-self/net/if_inet6").unwrap_or_default();
    routes.lines().skip(1).all(|route| route.starts_with("lo\t"))
        && addresses.lines().all(|address| address.ends_with(" lo"))
}

/// Runs the current test again, in a process whose network has only loopback. A user other than root
/// needs a user namespace for that, which a process with several threads cannot enter.
pub fn repeat_test_with_only_loopback() {
    let script = r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up &&
        exec setpriv --inh-caps=-all --ambient-caps=-all "$@""#;
    let output = Command::new("unshare")
        .args(["--map-current-user", "--keep-caps", "--net", "sh", "-c", script, "sh"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
}

/// Gives the user a name, and a cache of compiled plugins in place of root's.
fn add_account() {
    static WRITTEN: Once = Once::new();
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (passwd, cache) = (scratch.join("passwd"), scratch.join("ordinary-cache"));
    WRITTEN.call_once(|| {
        fs::create_dir_all(&cache)
            .and_then(|()| fs::create_dir_all(scratch.join("cache")))
            .unwrap();
        chown(&cache, Some(USER), Some(USER)).unwrap();
        let accounts = fs::read_to_string("/etc/passwd").unwrap();
        let accounts = format!("{accounts}person:x:{USER}:{USER}::/home/person:/bin/bash\n");
        if fs::read_to_string(&passwd).ok().as_ref() != Some(&accounts) {
            fs::write(&passwd, accounts).unwrap();
        }
    });
    mount::mount_bind(&passwd, "/etc/passwd").unwrap();
    mount::mount_bind(&cache, scratch.join("cache")).unwrap();
}

fn needed_folders() -> BTreeSet<PathBuf> {
    let mut folders = vec![
        World::repository(),
        Path::new(env!("CARGO_BIN_EXE_countersign")).parent().unwrap().to_owned(),
        env!("CARGO_TARGET_TMPDIR").into(),
        TOOLCHAINS.cargo_bin.clone(),
        TOOLCHAINS.rustup.clone(),
        TOOLCHAINS.python.clone(),
    ];
    folders.extend(std::env::var_os("COUNTERSIGN_PEERS").map(PathBuf::from));
    folders.iter().filter_map(|folder| folder.canonicalize().ok()).collect()
}

/// Some of the folders may lie under one that only root can enter. In this thread's view, that one is
/// replaced by an empty folder which holds just them.
fn make_reachable(folders: &BTreeSet<PathBuf>) {
    let is_closed = |folder: &&Path| folder.metadata().unwrap().mode() & 0o001 == 0;
    let (mut closed, mut behind) = (BTreeSet::new(), Vec::new());
    for folder in folders {
        if let Some(outermost) = folder.ancestors().skip(1).filter(is_closed).last() {
            closed.insert(outermost);
            behind.push((folder, File::open(folder).unwrap()));
        }
    }
    for folder in closed {
        mount::mount("tmpfs", folder, "tmpfs", MountFlags::empty(), c"mode=755").unwrap();
    }
    for (folder, opened) in behind {
        fs::create_dir_all(folder).unwrap();
        let source = format!("/proc/thread-self/fd/{}", opened.as_raw_fd());
        mount::mount_bind_recursive(source, folder).unwrap();
    }
}
