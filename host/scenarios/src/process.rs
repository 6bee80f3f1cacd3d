//! The process that plays one scenario. It is this same binary, with a new home folder and none of
//! the caller's variables, so that a scenario does the same on every machine.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use countersign_consent::{Reason, Result, ensure};
use countersign_disk::io_refusal;

use crate::report::ScenarioReport;
use crate::scenario::Scenario;
use crate::{mistakes, player, policies};

/// The first argument of such a process. It is not a command, and is not in `--help`.
const MARKER: &str = "--play-one-scenario";

/// The folder, within the temporary one, that the scenario's paths are moved beneath.
const ROOT: &str = "files";

pub(crate) fn play(scenario: &Scenario, cache: Option<&Path>) -> ScenarioReport {
    let began = Instant::now();
    let report = start(scenario, cache)
        .unwrap_or_else(|refusal| ScenarioReport::not_run(scenario).with_error(&refusal));
    ScenarioReport { seconds: began.elapsed().as_secs_f64(), ..report }
}

fn start(scenario: &Scenario, cache: Option<&Path>) -> Result<ScenarioReport> {
    let failed = |error| io_refusal("cannot start the scenario", &error);
    let folder = temporary_folder().map_err(failed)?;
    let folders = scenario.folders.moved_to(&folder.path().join(ROOT).to_string_lossy());
    [&folders.project, &folders.home]
        .iter()
        .try_for_each(std::fs::create_dir_all)
        .map_err(failed)?;

    let mut command = Command::new(std::env::current_exe().map_err(failed)?);
    command.arg(MARKER).arg(&scenario.path).arg(&scenario.source).arg(folder.path()).args(cache);
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("HOME", &folders.home).env("TMPDIR", folder.path());
    command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CEILING_DIRECTORIES", folder.path());
    command.current_dir(&folders.project).stdin(Stdio::null()).stderr(Stdio::inherit());
    let output = command.output().map_err(failed)?;
    serde_json::from_slice(&output.stdout).map_err(|_| {
        Reason::IoFailed.because(format!("the scenario ended early ({})", output.status))
    })
}

/// Makes a folder whose real path needs no quoting, because that path is pasted into commands, policies
/// and TOML.
fn temporary_folder() -> io::Result<tempfile::TempDir> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    let usual = std::env::temp_dir().canonicalize().ok();
    let usual = usual.filter(|path| path.to_string_lossy().chars().all(is_plain));
    let parent = usual.map_or_else(|| Path::new("/tmp").canonicalize(), Ok)?;
    let mut builder = tempfile::Builder::new();
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("countersign-test-").tempdir_in(parent)
}

/// If `countersign test` started this process, plays the scenario and prints its report.
pub fn play_if_started_by_test() -> Option<Result<()>> {
    let mut arguments = std::env::args_os().skip(1);
    (arguments.next()? == MARKER).then(|| play_here(&arguments.collect::<Vec<_>>()))
}

fn play_here(arguments: &[OsString]) -> Result<()> {
    let [file, source, folder, cache @ ..] = arguments else {
        return Err(Reason::CallInvalid.because("use `countersign test`"));
    };
    let (source, folder) = (source.to_string_lossy(), Path::new(folder));
    let scenario = Scenario::read(Path::new(file), &source)?;
    mistakes::check(&scenario, true)?;
    let scenario = scenario.moved_to(&folder.join(ROOT).to_string_lossy())?;
    let has_own_home = countersign_disk::paths::home().as_ref() == Some(&scenario.folders.home);
    ensure!(has_own_home, Reason::CallInvalid, "use `countersign test`");

    let played = player::play(&scenario, folder, cache.first().map(Path::new));
    let mut report =
        played.unwrap_or_else(|refusal| ScenarioReport::not_run(&scenario).with_error(&refusal));
    report
        .rewrite(|text| scenario.folders.to_written(text).replace(policies::INLINE_FILE, &source));
    let text = serde_json::to_vec(&report).map_err(io::Error::other);
    let written = text.and_then(|text| io::stdout().write_all(&text));
    written.map_err(|error| io_refusal("cannot write the report", &error))
}
