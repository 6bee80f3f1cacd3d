//! What `countersign run` costs, beside no sandbox, bare bubblewrap and sandbox-runtime.

mod sandboxes;
mod terminal;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::Result;
use crate::report::{Times, target};
use sandboxes::{Sandbox, Setup};
use terminal::Timing;

const FILES: usize = 50_000;
const SOURCES: usize = 24;
const DOWNLOAD_BYTES: usize = 512 << 20;

const START_ROUNDS: usize = 9;
const BUILD_ROUNDS: usize = 61;
const DOWNLOAD_ROUNDS: usize = 15;

pub(crate) fn measure(folder: &Path) -> Result<()> {
    let port = serve_downloads()?;
    let setup = Setup::new(folder, port)?;
    make_project(&setup.project)?;
    let sandboxes = setup.sandboxes();
    if !sandboxes.contains(&Sandbox::Runtime) {
        println!("  sandbox-runtime is not in $COUNTERSIGN_PEERS, so it was not measured");
    }
    start(&setup, &sandboxes)?;
    build(&setup, &sandboxes)?;
    download(&setup, &sandboxes, port)
}

fn start(setup: &Setup, sandboxes: &[Sandbox]) -> Result<()> {
    let first = setup.time(Sandbox::Countersign, "true")?.start();
    let rounds = Rounds::run(setup, sandboxes, START_ROUNDS, "true")?;
    let start = |sandbox| rounds.median(sandbox, Timing::start) / 1e3;
    println!("  {:<44}{:>9}", "start on 50,000 files, ms", "median");
    for &sandbox in sandboxes {
        println!("  {:<44}{:>9.0}", sandbox.name(), start(sandbox));
    }
    let derivation = Times::of(5, |_| setup.time_key_derivation())?.median();
    for (part, microseconds) in [
        ("  until the prompt", rounds.median(Sandbox::Countersign, |it| it.before_prompt)),
        ("  after the passphrase", rounds.median(Sandbox::Countersign, |it| it.after_prompt)),
        ("    of which deriving the key", derivation),
        ("  its first run, with the first checkpoint", first.as_secs_f64() * 1e6),
        ("  from the command's end to its own", rounds.median(Sandbox::Countersign, |it| it.exit)),
    ] {
        println!("  {part:<44}{:>9.0}", microseconds / 1e3);
    }
    target("seconds to start", start(Sandbox::Countersign) / 1e3, 1.0);
    Ok(())
}

fn build(setup: &Setup, sandboxes: &[Sandbox]) -> Result<()> {
    let script = "rm -rf out && make --silent --jobs=2 && out/program";
    let rounds = Rounds::run(setup, sandboxes, BUILD_ROUNDS, script)?;
    println!("  {:<44}{:>9}{:>12}", "build, ms", "median", "÷ outside");
    for &sandbox in sandboxes {
        let (median, ratio) = (rounds.median(sandbox, |it| it.work) / 1e3, rounds.ratio(sandbox));
        println!("  {:<44}{median:>9.0}{ratio:>12.3}", sandbox.name());
    }
    target("a build inside ÷ outside", rounds.ratio(Sandbox::Countersign), 1.03);
    Ok(())
}

/// Bare bubblewrap takes no part, since it has no network and no proxy.
fn download(setup: &Setup, sandboxes: &[Sandbox], port: u16) -> Result<()> {
    // The script fails unless every byte came. Outside, there is no proxy in the environment.
    let script = format!(
        "test \"$(curl --silent --show-error --fail --noproxy '' --proxy \"$https_proxy\" \
         --proxytunnel --output /dev/null --write-out '%{{size_download}}' \
         http://127.0.0.1:{port}/)\" = {DOWNLOAD_BYTES}"
    );
    let mut sandboxes = sandboxes.to_vec();
    sandboxes.retain(|sandbox| *sandbox != Sandbox::Bubblewrap);
    let rounds = Rounds::run(setup, &sandboxes, DOWNLOAD_ROUNDS, &script)?;
    println!("  {:<44}{:>9}{:>12}", "download, MB/s", "median", "÷ loopback");
    for &sandbox in &sandboxes {
        let speed = DOWNLOAD_BYTES as f64 / rounds.median(sandbox, |it| it.work);
        println!("  {:<44}{speed:>9.0}{:>12.2}", sandbox.name(), 1.0 / rounds.ratio(sandbox));
    }
    target("a download's time, proxy ÷ loopback", rounds.ratio(Sandbox::Countersign), 2.0);
    Ok(())
}

/// Each sandbox's timings, in the order of the rounds.
struct Rounds(Vec<(Sandbox, Timing)>);

impl Rounds {
    /// The sandboxes take turns, and a different one goes first each time, so that whatever else the
    /// machine does falls on all alike.
    fn run(setup: &Setup, sandboxes: &[Sandbox], rounds: usize, script: &str) -> Result<Self> {
        let mut timings = Vec::new();
        for round in 0..rounds {
            for &sandbox in sandboxes.iter().cycle().skip(round).take(sandboxes.len()) {
                timings.push((sandbox, setup.time(sandbox, script)?));
            }
        }
        Ok(Self(timings))
    }

    fn of(&self, sandbox: Sandbox) -> impl Iterator<Item = &Timing> {
        self.0.iter().filter(move |(it, _)| *it == sandbox).map(|(_, timing)| timing)
    }

    /// In microseconds.
    fn median(&self, sandbox: Sandbox, part: impl Fn(&Timing) -> Duration) -> f64 {
        Times(self.of(sandbox).map(part).collect()).median()
    }

    /// The median, over the rounds, of the script's time in this sandbox over its time in none.
    fn ratio(&self, sandbox: Sandbox) -> f64 {
        let pairs = self.of(sandbox).zip(self.of(Sandbox::None));
        let mut ratios: Vec<_> =
            pairs.map(|(inside, outside)| inside.work.div_duration_f64(outside.work)).collect();
        ratios.sort_by(f64::total_cmp);
        ratios[ratios.len() / 2]
    }
}

/// A repository of 50,000 committed files of about 2 kB in 2,500 folders, and a small C program.
fn make_project(project: &Path) -> Result<()> {
    for n in 0..FILES {
        let folder = project.join(format!("packages/p{}/module{}", n / 1000, n / 20 % 50));
        fs::create_dir_all(&folder)?;
        let text = format!("export const value{n} = compute({n}, 'some ordinary text');\n");
        fs::write(folder.join(format!("file{n}.ts")), text.repeat(36))?;
    }
    fs::create_dir(project.join("c"))?;
    for n in 0..SOURCES {
        let mut text = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n".to_owned();
        for f in 0..6 {
            text += &format!(
                "int f{n}_{f}(char *s) {{ int sum = 0; for (size_t i = 0; i < strlen(s); i++) \
                 sum += s[i] % {} ? atoi(s + i) : puts(s); return sum; }}\n",
                f + 2
            );
        }
        fs::write(project.join(format!("c/part{n}.c")), text)?;
    }
    fs::write(project.join("c/main.c"), "int main(void) { return 0; }\n")?;
    let makefile = "out/program: $(patsubst c/%.c,out/%.o,$(wildcard c/*.c))\n\tcc -o $@ $^\n\
                    out/%.o: c/%.c\n\tmkdir -p out\n\tcc -O2 -c -o $@ $<\n";
    fs::write(project.join("Makefile"), makefile)?;
    fs::write(project.join(".gitignore"), "out/\nnode_modules/\n*.log\n")?;

    // Below the threshold, git would write a loose object for each file.
    let commit = "git init --quiet && git -c core.bigFileThreshold=1 add --all && git -c gc.auto=0 \
                  -c user.name=Bench -c user.email=bench@example.com commit --quiet --message Start \
                  && sync --file-system .";
    let mut git = Command::new("sh");
    git.args(["-c", commit]).current_dir(project).env("GIT_CONFIG_GLOBAL", "/dev/null");
    if git.status()?.success() { Ok(()) } else { Err("git could not commit the project".into()) }
}

/// Answers every request on a loopback port with [`DOWNLOAD_BYTES`] of zeros. Returns the port.
fn serve_downloads() -> Result<u16> {
    fn answer(mut stream: TcpStream) -> std::io::Result<()> {
        for line in BufReader::new(&stream).lines() {
            if line?.is_empty() {
                break;
            }
        }
        let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {DOWNLOAD_BYTES}\r\n\r\n");
        stream.write_all(head.as_bytes())?;
        let chunk = vec![0; 1 << 20];
        (0..DOWNLOAD_BYTES / chunk.len()).try_for_each(|_| stream.write_all(&chunk))?;
        // If the server closes first, sandbox-runtime sometimes loses the last bytes.
        std::io::copy(&mut stream, &mut std::io::sink()).map(drop)
    }
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    std::thread::spawn(move || listener.incoming().for_each(|it| drop(it.and_then(answer))));
    Ok(port)
}
