//! The files of a new plugin. They include the WIT and the SDK, so it needs no copy of our repository.
//!
//! `embedded/` links to their sources. The SDK's manifest has a link of its own, and the template's
//! has another name, because `cargo package` leaves out any folder that holds a `Cargo.toml`.

use super::world::ROLES_FILE;
use super::{Language, Template};

/// A file's path in the new folder, and its text.
pub(super) type File = (&'static str, &'static str);
type Files = &'static [File];

macro_rules! text {
    ($($source:expr),+) => {
        include_str!(concat!("../../embedded/", $($source),+))
    };
}

macro_rules! embedded {
    ($($relative_path:literal = $source:literal,)+) => {
        &[$(($relative_path, text!($source)),)+]
    };
}

/// Takes what every template has from its folder.
macro_rules! template {
    ($folder:literal, $policies:expr) => {
        TemplateFiles {
            rust: text!($folder, "/lib.rs"),
            python: text!($folder, "/plugin.py"),
            javascript: text!($folder, "/plugin.js"),
            roles: text!($folder, "/roles.wit"),
            cases: text!($folder, "/cases.toml"),
            scenario: text!($folder, "/scenario.toml"),
            about: text!($folder, "/about.md"),
            usage: text!($folder, "/use.md"),
            policies: $policies,
        }
    };
}

struct TemplateFiles {
    rust: &'static str,
    python: &'static str,
    javascript: &'static str,
    roles: &'static str,
    cases: &'static str,
    scenario: &'static str,
    /// The README's first section.
    about: &'static str,
    /// The README's section on installing the plugin.
    usage: &'static str,
    policies: Files,
}

const CATEGORIZER: TemplateFiles = template!("templates/categorizer", &[]);

const PROVIDER: TemplateFiles = template!(
    "templates/provider",
    embedded! { "policies/wiki.cedar" = "templates/provider/policies/wiki.cedar", }
);

const WIT: Files = embedded! {
    "wit/plugin.wit" = "wit/plugin.wit",
    "wit/worlds.wit" = "wit/worlds.wit",
};

const RUST: Files = embedded! {
    "Cargo.toml" = "templates/rust/manifest.toml",
    "rustfmt.toml" = "templates/rust/rustfmt.toml",
    "sdk/Cargo.toml" = "sdk-manifest.toml",
    "sdk/src/bindings.rs" = "sdk-src/bindings.rs",
    "sdk/src/builders.rs" = "sdk-src/builders.rs",
    "sdk/src/call.rs" = "sdk-src/call.rs",
    "sdk/src/extra.rs" = "sdk-src/extra.rs",
    "sdk/src/http.rs" = "sdk-src/http.rs",
    "sdk/src/lib.rs" = "sdk-src/lib.rs",
    "sdk/src/path.rs" = "sdk-src/path.rs",
    "sdk/wit/plugin.wit" = "wit/plugin.wit",
    "sdk/wit/worlds.wit" = "wit/worlds.wit",
};

const PYTHON: Files = embedded! {
    "countersign/__init__.py" = "templates/python/countersign/__init__.py",
    "countersign/_convert.py" = "templates/python/countersign/_convert.py",
    "countersign/_host.py" = "templates/python/countersign/_host.py",
    "countersign/answers.py" = "templates/python/countersign/answers.py",
    "countersign/calls.py" = "templates/python/countersign/calls.py",
    "countersign/content.py" = "templates/python/countersign/content.py",
    "countersign/declaration.py" = "templates/python/countersign/declaration.py",
    "countersign/effects.py" = "templates/python/countersign/effects.py",
    "countersign/errors.py" = "templates/python/countersign/errors.py",
    "countersign/files.py" = "templates/python/countersign/files.py",
    "countersign/http.py" = "templates/python/countersign/http.py",
    "countersign/paths.py" = "templates/python/countersign/paths.py",
    "countersign/plans.py" = "templates/python/countersign/plans.py",
    "countersign/resources.py" = "templates/python/countersign/resources.py",
    "countersign/roles.py" = "templates/python/countersign/roles.py",
    "mypy.ini" = "templates/python/mypy.ini",
    "requirements.txt" = "templates/python/requirements.txt",
};

const JAVASCRIPT: Files = embedded! {
    "countersign.js" = "templates/javascript/countersign.js",
    "countersign/calls.js" = "templates/javascript/countersign/calls.js",
    "countersign/checks.js" = "templates/javascript/countersign/checks.js",
    "countersign/content.js" = "templates/javascript/countersign/content.js",
    "countersign/convert.js" = "templates/javascript/countersign/convert.js",
    "countersign/encoding.js" = "templates/javascript/countersign/encoding.js",
    "countersign/errors.js" = "templates/javascript/countersign/errors.js",
    "countersign/files.js" = "templates/javascript/countersign/files.js",
    "countersign/host.d.ts" = "templates/javascript/countersign/host.d.ts",
    "countersign/http.js" = "templates/javascript/countersign/http.js",
    "countersign/imports.js" = "templates/javascript/countersign/imports.js",
    "countersign/paths.js" = "templates/javascript/countersign/paths.js",
    "countersign/requests.js" = "templates/javascript/countersign/requests.js",
    "countersign/roles.js" = "templates/javascript/countersign/roles.js",
    "countersign/types.d.ts" = "templates/javascript/countersign/types.d.ts",
    "countersign/world.js" = "templates/javascript/countersign/world.js",
    "jsconfig.json" = "templates/javascript/jsconfig.json",
    "package.json" = "templates/javascript/package.json",
};

/// The files that are the same in every plugin of this language and template.
pub(super) fn fixed(language: Language, template: Template) -> Vec<File> {
    let own = files_of(template);
    let roles = [(ROLES_FILE, own.roles)];
    let (source, mut files) = match language {
        Language::Rust => (own.rust, RUST.to_vec()),
        Language::Python => (own.python, [PYTHON, WIT, &roles].concat()),
        Language::JavaScript => (own.javascript, [JAVASCRIPT, WIT, &roles].concat()),
    };
    files.extend([
        (language.source(), source),
        (".gitignore", text!("templates/gitignore")),
        ("cases.toml", own.cases),
    ]);
    files.extend(own.policies);
    files
}

/// The files that mention the plugin's name or its language's commands.
pub(super) fn filled_in(
    name: &str,
    language: Language,
    template: Template,
) -> [(&'static str, String); 3] {
    let own = files_of(template);
    let roles = match language {
        Language::Rust => "Its `export!` line lists its roles, and the SDK is in `sdk/`.",
        Language::Python | Language::JavaScript => {
            "`wit/roles.wit` lists its roles and the host functions that it uses, and the SDK is in `countersign/`."
        }
    };
    // The README's sections come first, because they have blanks of their own.
    let blanks = [
        ("{{about}}", own.about.trim_end()),
        ("{{use}}", own.usage.trim_end()),
        ("{{roles}}", roles),
        ("{{needs}}", language.prerequisite()),
        ("{{setup}}", language.setup()),
        ("{{check}}", language.check()),
        ("{{source}}", language.source()),
        ("{{rust-version}}", env!("CARGO_PKG_RUST_VERSION")),
        ("{{name}}", name),
    ];
    let fill = |text: &str| {
        blanks.iter().fold(text.to_owned(), |text, (blank, value)| text.replace(blank, value))
    };
    [
        ("README.md", fill(text!("templates/README.md"))),
        ("scenario.toml", fill(own.scenario)),
        (".github/workflows/test.yml", fill(text!("templates/workflow.yml"))),
    ]
}

fn files_of(template: Template) -> &'static TemplateFiles {
    match template {
        Template::Categorizer => &CATEGORIZER,
        Template::Provider => &PROVIDER,
    }
}
