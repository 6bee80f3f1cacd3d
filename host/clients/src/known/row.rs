//! One server in a file of known servers, and whether a command line or a URL is that server.

use countersign_consent::text::{check_name, quoted};
use serde::Deserialize;
use url::Url;

use crate::launch::{Launch, Source, image_name, pypi_name};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Row {
    /// Empty if the server is to get none.
    pub(super) plugins: Vec<String>,
    #[serde(default)]
    npm: Vec<String>,
    #[serde(default)]
    pypi: Vec<String>,
    #[serde(default)]
    programs: Vec<String>,
    #[serde(default)]
    modules: Vec<String>,
    #[serde(default)]
    images: Vec<String>,
    #[serde(default)]
    repositories: Vec<String>,
    #[serde(default)]
    urls: Vec<String>,
    /// For a program that is a server only with this first argument.
    subcommand: Option<String>,
    /// Whether its plugin judges paths, which then have to mean the same to the host and the server.
    #[serde(default)]
    local_paths: bool,
    pub(super) roots: Option<Roots>,
    /// False for a remote server that works without an account.
    pub(super) signs_in: Option<bool>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "`roots` is \"arguments\" or a list of options, such as [\"--dir\"]")]
pub(super) enum Roots {
    /// Every argument that is not an option.
    Arguments(ArgumentsWord),
    /// The value of the last of these options.
    Options(Vec<String>),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum ArgumentsWord {
    Arguments,
}

impl Row {
    /// Finds what would keep the row from ever matching, or from working.
    pub(super) fn check(&self) -> Result<(), String> {
        self.plugins.iter().try_for_each(|plugin| check_name("a plugin", plugin))?;
        let is_npm = |name: &str| name.rfind('@').is_none_or(|at| at == 0);
        let is_pypi = |name: &str| pypi_name(name).is_some_and(|plain| plain.len() == name.len());
        let is_image = |name: &str| name.ends_with(&image_name(name));
        let is_url = |text: &str| {
            let is_plain = |url: Url| url.query().is_none() && url.username().is_empty();
            text.starts_with("http") && Url::parse(text).is_ok_and(is_plain)
        };
        type List<'a> = (&'a str, &'a [String], &'a dyn Fn(&str) -> bool, &'a str);
        let lists: [List; 7] = [
            ("npm", &self.npm, &is_npm, "a package's name, with no version"),
            ("pypi", &self.pypi, &is_pypi, "a package's name, with no version"),
            ("programs", &self.programs, &|name| !name.contains('/'), "a name, with no folder"),
            ("modules", &self.modules, &|name| !name.contains('/'), "a Python module's name"),
            ("images", &self.images, &is_image, "an image's name, with no tag"),
            ("repositories", &self.repositories, &|name| !name.contains(':'), "HOST/PATH"),
            ("urls", &self.urls, &is_url, "an HTTP or HTTPS URL, with no query or user"),
        ];
        for (key, names, fits, form) in lists {
            let is_wrong = |name: &&String| name.is_empty() || name.contains(' ') || !fits(name);
            if let Some(index) = names.iter().position(|name| is_wrong(&name)) {
                // A URL that has been pasted here may hold a key.
                let shown = if key == "urls" {
                    format!("entry {}", index + 1)
                } else {
                    quoted(&names[index])
                };
                return Err(format!("{shown} in `{key}` has to be {form}"));
            }
        }
        if lists.iter().all(|(_, names, ..)| names.is_empty()) && !self.plugins.is_empty() {
            return Err("it names no package, program, module, image, repository or URL".into());
        }
        Ok(())
    }

    pub(super) fn has_local_paths(&self) -> bool {
        self.local_paths || self.roots.is_some()
    }

    /// The server's arguments after any subcommand, if this is the server that is launched.
    pub(super) fn arguments_in<'a>(&self, launch: &'a Launch) -> Option<&'a [String]> {
        let is_source = match &launch.source {
            Source::Npm(name) => self.npm.contains(name),
            Source::PyPi(name) => self.pypi.iter().any(|it| pypi_name(it).as_ref() == Some(name)),
            Source::Repository(path) => {
                self.repositories.iter().any(|known| is_beneath(path, &known.to_lowercase()))
            }
            Source::Image(name) => self.images.iter().any(|known| image_name(known) == *name),
            Source::Module(name) => self.modules.contains(name),
            Source::Program(name) => self.programs.contains(name),
        };
        if !is_source || launch.program.as_ref().is_some_and(|it| !self.programs.contains(it)) {
            return None;
        }
        match &self.subcommand {
            Some(word) => launch.arguments.strip_prefix(std::slice::from_ref(word)),
            None => Some(&launch.arguments),
        }
    }

    pub(super) fn is_at(&self, url: &Url) -> bool {
        self.urls.iter().filter_map(|known| Url::parse(known).ok()).any(|known| {
            let labels = |url: &Url| -> Vec<String> {
                url.host_str().unwrap_or_default().split('.').map(str::to_owned).collect()
            };
            let (wanted, found) = (labels(&known), labels(url));
            (known.scheme(), known.port()) == (url.scheme(), url.port())
                && wanted.len() == found.len()
                && wanted.iter().zip(&found).all(|(wanted, found)| wanted == "*" || wanted == found)
                && is_beneath(url.path(), known.path())
        })
    }
}

fn is_beneath(path: &str, above: &str) -> bool {
    let rest = path.strip_prefix(above.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Roots {
    pub(super) fn among(&self, arguments: &[String]) -> Vec<String> {
        let Self::Options(options) = self else {
            return arguments.iter().filter(|word| !word.starts_with('-')).cloned().collect();
        };
        let value_at = |at: usize| match arguments[at].split_once('=') {
            Some((option, value)) => {
                options.iter().any(|it| it == option).then(|| value.to_owned())
            }
            None => arguments.get(at + 1).filter(|_| options.contains(&arguments[at])).cloned(),
        };
        (0..arguments.len()).rev().find_map(value_at).into_iter().collect()
    }
}
