//! Running each language's own tools. They run the author's code, outside the sandbox.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use countersign_components::read_component;
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_disk::io_refusal;
use serde::Deserialize;
use wit_component::ComponentEncoder;

use super::Language;
use super::world::World;

const RUST_TARGET: &str = "wasm32-unknown-unknown";

/// Compiles the plugin and returns the component. Tools that need an output file write to
/// `scratch`.
pub(super) fn compile(language: Language, folder: &Path, scratch: &Path) -> Result<Vec<u8>> {
    let project = Project { language, folder };
    match language {
        Language::Rust => return project.compile_rust(),
        Language::Python => project.run(
            project
                .local(".venv/bin", "componentize-py")
                .args(["--quiet", "--wit-path", "wit", "--world", World::of(folder)?.name()])
                .args(["componentize", "plugin", "--output"])
                .arg(scratch),
        )?,
        // QuickJS is far smaller than the default engine, and imports no HTTP, which the sandbox
        // would refuse.
        Language::JavaScript => {
            let world = World::of(folder)?;
            project.run(
                project
                    .local("node_modules/.bin", "jco")
                    .arg("componentize")
                    .arg(entry_module(&world, scratch)?)
                    .args(["--cwd", ".", "--wit", "wit", "--world-name", world.name()])
                    .args(["--backend", "quickjs", "--backend-qjs-disable-async", "--out"])
                    .arg(scratch),
            )?
        }
    };
    read_component(scratch)
}

/// The module that jco starts from. It exports what plugin.js does, and fails the build unless those
/// are the listed roles. `scratch` lies one folder beneath the plugin's.
fn entry_module(world: &World, scratch: &Path) -> Result<PathBuf> {
    let World::Listed(roles) = world else { return Ok(Language::JavaScript.source().into()) };
    let file = scratch.with_file_name("entry.js");
    let text = format!(
        "import * as plugin from '../plugin.js';\n\
         import {{ checkRoles }} from '../countersign/world.js';\n\
         export * from '../plugin.js';\n\
         checkRoles(plugin, {});\n",
        serde_json::json!(roles)
    );
    fs::write(&file, text)
        .map_err(|error| io_refusal(format!("cannot write {}", file.display()), &error))?;
    Ok(file)
}

struct Project<'a> {
    language: Language,
    folder: &'a Path,
}

/// The fields that are needed from a line of cargo's JSON output.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

impl Project<'_> {
    fn compile_rust(&self) -> Result<Vec<u8>> {
        let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
        let library =
            self.run(rustc.args(["--print", "target-libdir", "--target", RUST_TARGET]))?;
        if !Path::new(library.trim_end()).is_dir() {
            return Err(self.missing(&format!("Rust's {RUST_TARGET} target")));
        }
        let messages = self.run(
            Command::new("cargo")
                .args(["build", "--release", "--lib", "--target", RUST_TARGET])
                .args(["--message-format", "json-render-diagnostics"]),
        )?;
        let module = messages
            .lines()
            .filter_map(|line| serde_json::from_str::<Artifact>(line).ok())
            .filter(|artifact| artifact.manifest_path.parent() == Some(self.folder))
            .flat_map(|artifact| artifact.filenames)
            .find(|file| file.extension().is_some_and(|extension| extension == "wasm"));
        let advice = "cargo made no module. Put `crate-type = [\"cdylib\"]` under `[lib]`.";
        let module = read_component(&module.ok_or_else(|| Reason::PluginInvalid.because(advice))?)?;
        let encoder = ComponentEncoder::default().validate(true).module(&module);
        encoder.and_then(|mut encoder| encoder.encode()).map_err(|error| {
            Reason::PluginInvalid.because(format!(
                "the module cannot be made a component ({error:#}). It may import only what the SDK \
                 does, so remove any crate that needs JavaScript or an operating system."
            ))
        })
    }

    /// The copy of a program that is installed in the folder, or else the one on `PATH`.
    fn local(&self, bin: &str, program: &str) -> Command {
        let own = self.folder.join(bin).join(program);
        Command::new(if own.is_file() { own } else { program.into() })
    }

    /// Returns what the tool printed. Its errors and progress go straight to the author.
    fn run(&self, command: &mut Command) -> Result<String> {
        let program = Path::new(command.get_program()).file_name().unwrap_or_default();
        let program = format!("`{}`", program.display());
        command.current_dir(self.folder).stdin(Stdio::null()).stderr(Stdio::inherit());
        let output = command.output().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => self.missing(&program),
            _ => io_refusal(format!("cannot run {program}"), &error),
        })?;
        let failed = format!("{program} failed ({}). Fix what it reports above.", output.status);
        ensure!(output.status.success(), Reason::PluginInvalid, failed);
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn missing(&self, what: &str) -> Refusal {
        let base = self.language.prerequisite();
        Reason::IoFailed.because(format!(
            "{what} is not installed. With {base}, run this in {}: {}",
            self.folder.display(),
            self.language.setup()
        ))
    }
}
