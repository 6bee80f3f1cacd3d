//! Finding the run's command, and the installations behind it and behind the person's `PATH`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::paths;

use super::locations::{Location, Locations, names_in};
use super::mounts::{Mounts, is_program};

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const PROGRAM_FOLDERS: [&str; 5] = ["bin", "condabin", "libexec", "sbin", "shims"];
/// The packaged programs in these need nothing outside the system's folders.
const PACKAGED: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];

/// What an installation keeps beside its `bin`. The rest of that folder may be anything.
const PARTS: [&str; 8] =
    ["bin", "boot", "include", "lib", "lib64", "libexec", "pyvenv.cfg", "share"];
/// More parts, for the installations that hold the first of them: conda, Go, a JDK and Maven.
const MORE_PARTS: [&[&str]; 4] = [
    &[
        "conda-meta",
        "compiler_compat",
        "envs",
        "etc/conda",
        "ssl",
        "aarch64-conda-linux-gnu",
        "x86_64-conda-linux-gnu",
    ],
    &["pkg/tool", "pkg", "go.env", "src", "VERSION"],
    &["lib/modules", "conf", "jmods", "release"],
    &["bin/m2.conf", "conf/logging"],
];
/// Each folder in one of these, in the home folder, is one application's.
const APPLICATIONS: [&str; 5] = [".local/lib", ".local/opt", ".local/share", "Applications", "opt"];

pub(super) struct Program {
    path: String,
    /// Its own name, and those of the links that it leads through.
    names: Vec<String>,
}

impl Program {
    pub(super) fn is_one_of(&self, commands: &[String]) -> bool {
        self.names.iter().any(|name| commands.contains(name))
    }
}

fn search_path<'a>(locations: &Locations<'a>) -> &'a str {
    locations.request.environment.get("PATH").map_or(DEFAULT_PATH, String::as_str)
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub(super) fn find(locations: &Locations) -> Result<Program> {
    let request = locations.request;
    let name = request.command.first().map_or("", String::as_str);
    let in_directory =
        |path: &str| Path::new(request.directory).join(path).to_string_lossy().into_owned();

    let path = if name.contains('/') {
        let path = in_directory(name);
        let why = if Path::new(&path).is_file() {
            "is not executable. Run `chmod +x` on it, or put its interpreter first."
        } else {
            "is not a file. Check the path, which starts from the current folder."
        };
        ensure!(is_program(&path), Reason::CommandNotFound, format!("{} {why}", quoted(name)));
        path
    } else {
        let mut candidates = search_path(locations)
            .split(':')
            .map(|folder| paths::join(&in_directory(folder), name));
        candidates.find(|path| is_program(path)).ok_or_else(|| not_on_path(name))?
    };
    let names = links_from(locations, &path).iter().map(|link| split(link).1.to_owned()).collect();
    Ok(Program { path, names })
}

fn not_on_path(name: &str) -> countersign_consent::Refusal {
    let next_step = if name.contains(' ') {
        "Give the program and each argument as separate words, or use `sh -c`."
    } else {
        "Install it, or give its full path. Your shell's aliases and functions do not count."
    };
    Reason::CommandNotFound.because(format!("{} is not on your PATH. {next_step}", quoted(name)))
}

/// The path, then each link's target in turn. It stops at a link that an agent could have made.
fn links_from(locations: &Locations, path: &str) -> Vec<String> {
    let mut chain = vec![path.to_owned()];
    if locations.resolve(path).is_none() {
        return chain;
    }
    while let Some(link) = chain.last()
        && let Ok(target) = fs::read_link(link)
    {
        chain.push(Path::new(split(link).0).join(target).to_string_lossy().into_owned());
    }
    chain
}

/// Adds what the command and the programs on the `PATH` need. Returns the `PATH` for the sandbox.
pub(super) fn expose(mounts: &mut Mounts, program: &Program) -> String {
    let locations = mounts.locations;
    let mut finder = Finder { mounts, seen: BTreeSet::new() };
    let mut path = Vec::new();
    for entry in search_path(locations).split(':').filter(|entry| !is_windows_drive(entry)) {
        let is_for_project =
            !entry.starts_with('/') || paths::is_within(entry, locations.request.project);
        let folder = match locations.resolve(entry) {
            _ if is_for_project || PACKAGED.contains(&entry) => entry.to_owned(),
            // The real path, because relative links in the folder start from there.
            Some(real) => {
                finder.add_program_folder(&real);
                real
            }
            None => continue,
        };
        if !path.contains(&folder) {
            path.push(folder);
        }
    }
    finder.add_program(&program.path);
    // A command that is given by its path has to be at that very path.
    if locations.request.command.first().is_some_and(|name| name.contains('/')) {
        finder.mounts.add(&Location::same(&paths::normalize(&program.path)));
    }
    path.join(":")
}

/// WSL puts Windows's folders on the `PATH`. Their programs cannot start in a sandbox.
fn is_windows_drive(folder: &str) -> bool {
    let drive = folder.strip_prefix("/mnt/").and_then(|rest| rest.split_once('/'));
    drive.is_some_and(|(drive, _)| drive.len() == 1) && Path::new("/run/WSL").exists()
}

struct Finder<'a, 'b> {
    mounts: &'a mut Mounts<'b>,
    seen: BTreeSet<String>,
}

impl Finder<'_, '_> {
    fn is_one_programs(&self, folder: &str) -> bool {
        !self.mounts.locations.is_shared(folder) && !self.mounts.holds_project_or_state(folder)
    }

    fn add(&mut self, path: &str) {
        self.mounts.add(&Location::same(path));
    }

    /// `folder` is a real path.
    fn add_program_folder(&mut self, folder: &str) {
        let is_left_out =
            PACKAGED.contains(&folder) || self.mounts.locations.is_writable_by_agent(folder);
        if is_left_out || !self.seen.insert(folder.to_owned()) {
            return;
        }
        let is_whole = self.is_one_programs(folder);
        if is_whole {
            self.add(folder);
            self.add_installation(folder);
        }
        for path in names_in(folder).iter().map(|name| paths::join(folder, name)) {
            if !is_program(&path) {
                continue;
            }
            if !is_whole {
                self.add(&path);
            }
            if !self.mounts.is_system(folder) || Path::new(&path).is_symlink() {
                self.add_program(&path);
            }
        }
    }

    /// Adds what belongs with a folder of programs: the other parts of its prefix, or its packages.
    fn add_installation(&mut self, folder: &str) {
        let (prefix, name) = split(folder);
        if let Some((above, _)) = folder.split_once("/node_modules/") {
            return self.add(&paths::join(above, "node_modules"));
        }
        if !PROGRAM_FOLDERS.contains(&name) || prefix.is_empty() || self.mounts.is_system(prefix) {
            return;
        }
        if !self.is_one_programs(prefix) {
            return;
        }
        let has = |part: &&str| Path::new(prefix).join(part).exists();
        let more = MORE_PARTS.into_iter().filter(|parts| parts.first().is_some_and(has));
        for part in PARTS.iter().chain(more.flatten()) {
            self.add(&paths::join(prefix, part));
        }
        // A virtual environment that was made with copies has no link to its Python.
        let settings = paths::join(prefix, "pyvenv.cfg");
        if self.mounts.locations.may_be_agents(&settings) {
            return;
        }
        let settings = fs::read_to_string(settings).unwrap_or_default();
        let python = settings.lines().find_map(|line| line.strip_prefix("home = "));
        if let Some(real) = python.and_then(|folder| self.mounts.locations.resolve(folder)) {
            self.add_program_folder(&real);
        }
    }

    fn add_program(&mut self, path: &str) {
        let locations = self.mounts.locations;
        let Some(real) = locations.resolve(path) else { return };
        if locations.is_writable_by_agent(&real) || !self.seen.insert(path.to_owned()) {
            return;
        }
        for (index, link) in links_from(locations, path).iter().enumerate() {
            let (named_folder, name) = split(link);
            let Some(folder) = locations.resolve(named_folder) else { continue };
            if folder.contains("/node_modules/") {
                self.add_installation(&folder);
            } else if self.is_program_folder(&folder) {
                self.add_program_folder(&folder);
            } else {
                self.add(&paths::join(&folder, name));
            }
            if index > 0 && paths::normalize(named_folder) != folder {
                self.add_linked_folder(named_folder, name);
            }
        }
        if !self.mounts.is_system(&real)
            && !locations.may_be_agents(&real)
            && let Some(interpreter) = interpreter_of(&real)
        {
            self.add_program(&interpreter);
            let (folder, name) = split(&interpreter);
            if locations.resolve(folder).is_some_and(|real| real != folder) {
                self.add_linked_folder(folder, name);
            }
        }
    }

    /// For a program that is named through a linked folder, as in `tool/current/bin/tool`.
    fn add_linked_folder(&mut self, named_folder: &str, name: &str) {
        let named = paths::normalize(named_folder);
        let Some(real) = self.mounts.locations.resolve(&named) else { return };
        if let Some((above, _)) = named.split_once("/node_modules/") {
            return self.add(&paths::join(above, "node_modules"));
        }
        if !self.is_program_folder(&real) {
            return self.add(&paths::join(&named, name));
        }
        self.add(&named);
        let prefix = split(&named).0;
        let real_prefix = self.mounts.locations.resolve(prefix);
        if PROGRAM_FOLDERS.contains(&split(&real).1)
            && real_prefix.is_some_and(|real| self.is_one_programs(&real))
        {
            PARTS.iter().for_each(|part| self.add(&paths::join(prefix, part)));
        }
    }

    /// Whether a program needs the folder that it is in, as far as the folder's path tells.
    fn is_program_folder(&self, folder: &str) -> bool {
        let in_home =
            paths::relative(folder, self.mounts.locations.request.home).unwrap_or_default();
        let in_applications = APPLICATIONS.iter().find_map(|above| paths::relative(in_home, above));
        // The top of an application's folder in `.local/share` also holds its data.
        let is_application = in_applications.is_some_and(|rest| {
            !rest.is_empty() && (rest.contains('/') || !in_home.starts_with(".local/share/"))
        });
        (PROGRAM_FOLDERS.contains(&split(folder).1) || is_application)
            && self.is_one_programs(folder)
    }
}

/// The program that a script's first line names.
fn interpreter_of(script: &str) -> Option<String> {
    let mut start = [0; 256];
    let length = File::open(script).and_then(|mut file| file.read(&mut start)).ok()?;
    let line = start.get(..length)?.strip_prefix(b"#!")?;
    let program = String::from_utf8_lossy(line).split_whitespace().next()?.to_owned();
    (program.starts_with('/') && is_program(&program)).then_some(program)
}
