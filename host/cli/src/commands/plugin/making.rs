//! `plugin new`, `build`, `inspect`, `add`, `list` and `remove`.

use std::path::Path;

use clap::Subcommand;
use countersign_authoring::making::{self, Inspection, Language, Role, Template};
use countersign_components::{names_a_component, read_component};
use countersign_consent::text::{count, quoted, visible};
use countersign_consent::{Reason, Result};
use countersign_control::Control;
use countersign_gate::explain::Workbench;
use countersign_ledger::StateDir;

use crate::commands::parsers::{one_of, real_path};
use crate::commands::trust::sign;
use crate::output::{self, Format};

#[derive(Subcommand)]
pub(in crate::commands) enum Making {
    /// Start a plugin: a folder that builds, with cases, a scenario and a CI workflow
    #[command(after_help = "Examples:\n  countersign plugin new careful --lang python\n  \
        countersign plugin new wiki --provider")]
    New {
        /// The folder to make, which also gives the plugin its name
        #[arg(value_name = "NAME", value_parser = real_path)]
        folder: String,
        /// The language to write it in
        #[arg(long, default_value = "rust", value_parser = one_of(Language::ALL, Language::word))]
        lang: Language,
        /// Start a provider, which brings its own tools, in place of a categorizer
        #[arg(long)]
        provider: bool,
    },
    /// Build a plugin's folder into NAME.wasm there. This runs its code outside the sandbox
    Build {
        /// A folder that `plugin new` made
        #[arg(value_name = "DIR", default_value = ".", value_parser = real_path)]
        folder: String,
    },
    /// Show a plugin's digest, roles and imports, and what it can reach
    Inspect {
        /// A plugin's name or file, trusted or not
        plugin: String,
        #[command(flatten)]
        format: Format,
    },
    /// Trust a component, pinned by its digest, or replace one of the same name
    Add {
        /// A `.wasm` file
        #[arg(value_parser = component)]
        file: String,
        /// What config.toml and `--plugin` will call it [default: the file's name without `.wasm`]
        #[arg(long)]
        name: Option<String>,
    },
    /// List the trusted plugins and tables, and any that wait for `trust`
    List(Format),
    /// Stop trusting a plugin that you added, and delete Countersign's copy
    Remove {
        /// As `plugin list` shows it
        name: String,
    },
}

impl Making {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        match self {
            Self::New { folder, lang, provider } => new(
                &folder,
                lang,
                if provider { Template::Provider } else { Template::Categorizer },
            ),
            Self::Build { folder } => {
                let (file, built) = making::build(home, Path::new(&folder))?;
                output::note(&format!("Built sha256:{}", built.sha256));
                output::print(&visible(&file.display().to_string()))
            }
            Self::Inspect { plugin, format } => {
                let inspection = Inspection::of(&Workbench::open(home)?.plugin(&plugin)?);
                if format.json { output::json(&inspection) } else { print(&inspection) }
            }
            Self::Add { file, name } => add(&Control::open(home)?, Path::new(&file), name),
            Self::List(format) => list(&Control::open(home)?, format),
            Self::Remove { name } => {
                let control = Control::open(home)?;
                sign(&control, &control.snapshots.propose_plugin_removal(&name)?)
            }
        }
    }
}

fn component(text: &str) -> Result<String, String> {
    let advice = || "expected a file's path, such as `./NAME.wasm`".to_owned();
    names_a_component(text).then(|| text.to_owned()).ok_or_else(advice)
}

fn new(folder: &str, language: Language, template: Template) -> Result<()> {
    making::scaffold(Path::new(folder), language, template)?;
    output::note(&format!(
        "Made {}. The plugin is {}, and README.md describes the rest. In that folder, run:\n  \
         {}\n  countersign plugin build\n  countersign plugin test\n  countersign test",
        visible(folder),
        language.source(),
        language.setup()
    ));
    Ok(())
}

fn print(inspection: &Inspection) -> Result<()> {
    let Inspection { sha256, wit_version, roles, imports, tools, facts, reach, .. } = inspection;
    let roles: Vec<_> = roles.iter().map(|role| role.word()).collect();
    // Only count the WASI imports. A language runtime has dozens, and none gives access to
    // anything.
    let (wasi, mut imports): (Vec<_>, Vec<_>) =
        imports.iter().cloned().partition(|import| import.starts_with("wasi:"));
    imports.extend((!wasi.is_empty()).then(|| count(wasi.len(), "WASI interface")));
    imports.extend(imports.is_empty().then(|| "nothing".to_owned()));
    let rows = [
        ("SHA-256", vec![sha256.clone()]),
        ("WIT", vec![(*wit_version).to_owned()]),
        ("Roles", vec![roles.join(", ")]),
        ("Imports", imports),
        ("Tools", tools.chunks(3).map(|some| some.join(", ")).collect()),
        ("Facts", Vec::from_iter((!facts.is_empty()).then(|| facts.join(", ")))),
    ];
    output::table(rows.into_iter().flat_map(|(label, values)| {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        labels.zip(values).map(|(label, value)| [label.to_owned(), value])
    }))?;
    output::print(&format!("\n{}", reach.join("\n")))
}

fn add(control: &Control, file: &Path, name: Option<String>) -> Result<()> {
    let stem = || file.file_stem().map(|stem| stem.to_string_lossy().into_owned());
    let no_name = || Reason::PluginInvalid.because("give the plugin a name with `--name`");
    let name = name.or_else(stem).ok_or_else(no_name)?;
    // Read once, so that what is described, signed and kept are the same bytes.
    let bytes = read_component(file)?;
    let inspection = Inspection::load(control.home(), &name, &bytes)?;
    let mut proposal = control.snapshots.propose_plugin(&name, bytes)?;
    if !proposal.changes_nothing() {
        proposal.notes.extend(inspection.reach);
    }
    sign(control, &proposal)?;
    if proposal.servers_using(&name).is_empty() {
        let config = visible(&control.home().join(StateDir::CONFIG).display().to_string());
        let advice = if inspection.roles.contains(&Role::Provider) {
            format!(
                "Put this in {config}, and run `countersign trust`:\n  [servers.{name}]\n  provider = \"{name}\""
            )
        } else {
            format!(
                "Give it to `wrap` as `--plugin`, or put it in a server's `plugins` or \
                 `categorizers` in {config} and run `countersign trust`."
            )
        };
        output::note(&format!("No configured server uses {} yet. {advice}", quoted(&name)));
    }
    Ok(())
}

fn list(control: &Control, format: Format) -> Result<()> {
    let headings = ["NAME", "KIND", "SHA-256", "SOURCE", "STATUS", "SERVERS"];
    output::listing(
        format,
        &control.snapshots.plugins()?,
        "There are no plugins.",
        headings,
        |plugin| {
            let servers = Some(plugin.servers.join(", ")).filter(|servers| !servers.is_empty());
            [
                plugin.name.clone(),
                plugin.kind.to_string(),
                output::cell(plugin.sha256.as_ref().and_then(|hex| hex.get(..12)).as_ref()),
                plugin.source.to_string(),
                plugin.status.to_string(),
                output::cell(servers.as_ref()),
            ]
        },
    )
}
