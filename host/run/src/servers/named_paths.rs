//! The paths on a server's command line and in its variables, and what each is to the server.

use std::path::Path;

use countersign_consent::credentials::Masked;
use countersign_disk::paths::{self, Kind};

use super::declared::Declared;

const SCRIPT_EXTENSIONS: [&str; 11] =
    ["cjs", "dll", "jar", "js", "mjs", "mts", "php", "py", "rb", "sh", "ts"];
/// The options by which a launcher such as `uv` or `npm` is told where the server's code is.
const CODE_FOLDER_OPTIONS: [&str; 4] = ["--directory", "--project", "--prefix", "--cwd"];
/// Those of them after which a relative path starts from that folder.
const WORKING_FOLDER_OPTIONS: [&str; 2] = ["--directory", "--cwd"];
const PACKAGE_FILES: [&str; 4] = ["package.json", "pyproject.toml", "deno.json", "Gemfile"];

pub(super) struct NamedPath {
    /// Absolute, with its links not yet followed.
    pub(super) spelled: String,
    pub(super) real: String,
    pub(super) kind: Kind,
    /// The option or the variable whose value it is, if any.
    given_as: String,
}

/// Those in its arguments and its variables. Its program and its roots are not among them.
pub(super) fn of(server: &Declared, home: &str) -> Vec<NamedPath> {
    let arguments = server.spec.command.windows(2).map(|pair| {
        let (previous, word) = (pair[0].as_str(), pair[1].as_str());
        match word.split_once('=').filter(|_| word.starts_with('-')) {
            Some(option_and_value) => option_and_value,
            None if previous.starts_with('-') && !previous.contains('=') => (previous, word),
            None => ("", word),
        }
    });
    let variables = server.environment.iter().filter(|(name, _)| *name != "PATH");
    let values = arguments.chain(variables.map(|(name, value)| (name.as_str(), value.as_str())));
    let (mut folder, mut named) = (server.folder.clone(), Vec::new());
    for (name, value) in values {
        let Some(path) = NamedPath::new(name, value, &folder, home) else { continue };
        if WORKING_FOLDER_OPTIONS.contains(&name) {
            folder.clone_from(&path.spelled);
        }
        named.push(path);
    }
    named
}

impl NamedPath {
    /// None unless the text is a path. A name such as `main.py` is one only if that file exists, and a
    /// bare word such as `run` never is.
    pub(super) fn new(given_as: &str, text: &str, folder: &str, home: &str) -> Option<Self> {
        let whole = paths::absolute(text, Some(folder), Some(home))?;
        let facts = paths::real(&paths::Disk, &whole).ok()?;
        let is_spelled_as_path = [".", "..", "~"].contains(&text)
            || ["/", "./", "../", "~/"].iter().any(|start| text.starts_with(start));
        let exists = match facts.kind {
            Kind::File => text.contains(['/', '.']),
            kind => kind == Kind::Folder && text.contains('/'),
        };
        // A password may start with a slash.
        let is_password = facts.kind == Kind::Missing && names_a_credential(given_as);
        ((is_spelled_as_path || exists) && !is_password).then(|| Self {
            spelled: paths::normalize(&whole),
            real: facts.real,
            kind: facts.kind,
            given_as: given_as.to_owned(),
        })
    }

    /// Whether the way to it leads through one of the folders that pass this test. An agent could have
    /// made a link there, so what lies behind it must not be mounted.
    pub(super) fn passes_through(&self, is_folder: impl Fn(&str) -> bool) -> bool {
        let leads_into = |path| paths::real(&paths::Disk, path).is_ok_and(|it| is_folder(&it.real));
        is_folder(&self.real) || paths::ancestors(&self.spelled).any(leads_into)
    }

    /// Whether it is given as `--key-file` or `GOOGLE_APPLICATION_CREDENTIALS` is.
    pub(super) fn is_given_as_credential(&self) -> bool {
        self.kind == Kind::File && names_a_credential(&self.given_as) && !self.is_script()
    }

    /// If it is the server's code, all that has to be mounted for that to run.
    pub(super) fn code(&self, home: &str) -> Option<String> {
        if self.kind == Kind::Folder && CODE_FOLDER_OPTIONS.contains(&self.given_as.as_str()) {
            return is_package(&self.spelled).then(|| self.spelled.clone());
        }
        if !self.is_script() {
            return None;
        }
        if let Some((above, _)) = self.spelled.split_once("/node_modules/") {
            return Some(paths::join(above, "node_modules"));
        }
        let mut folders =
            paths::ancestors(&self.spelled).take_while(|it| !paths::is_within(home, it));
        Some(folders.find(|folder| is_package(folder)).unwrap_or(&self.spelled).to_owned())
    }

    fn is_script(&self) -> bool {
        let extension = Path::new(&self.real).extension().and_then(|it| it.to_str());
        self.kind == Kind::File && extension.is_some_and(|it| SCRIPT_EXTENSIONS.contains(&it))
    }
}

fn names_a_credential(name: &str) -> bool {
    Masked::hides_any(&[Masked::setting(name, "value")])
}

fn is_package(folder: &str) -> bool {
    PACKAGE_FILES.iter().any(|name| Path::new(folder).join(name).is_file())
}
