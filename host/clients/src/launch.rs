//! What a server's command line really starts, behind its shells, package runners and containers.
//!
//! A name counts only where the launcher would take it for the thing to start. An option that is not
//! known here might take the next word as its value, or start something else, so it makes the whole
//! command line unknown.

mod container;
mod names;
mod options;
mod script;

pub(crate) use names::{image_name, pypi_name};
use options::{Options, Syntax};

/// Names are without their versions, and in the form in which their registry compares them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Npm(String),
    PyPi(String),
    /// A git repository or a Go package, as a host and a path.
    Repository(String),
    Image(String),
    Module(String),
    /// The name of an installed program's file.
    Program(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Launch {
    pub(crate) source: Source,
    /// Which of a package's programs is run, if the command line names one.
    pub(crate) program: Option<String>,
    /// The server's own.
    pub(crate) arguments: Vec<String>,
    /// Whether it is in a container or in another folder, where a path may mean another file.
    pub(crate) sees_other_paths: bool,
    /// Whether it may get variables that its entry does not show, as it does from `env`.
    pub(crate) has_more_variables: bool,
    /// Whether a shell may expand its arguments.
    pub(crate) has_shell: bool,
    /// Whether its launcher is told where to get packages, so that the name may be another package's.
    pub(crate) has_own_registry: bool,
}

/// Programs that set variables, and then start the command after their `--`.
const VARIABLE_SETTERS: &[&str] =
    &["dotenv", "dotenvx", "dotenv-cli", "op", "doppler", "infisical", "aws-vault", "mise"];
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash"];

const ENV: Syntax =
    Syntax { switches: "-i - --ignore-environment", values: "-u --unset -C --chdir" };
const NPX: Syntax = Syntax {
    switches: "-y --yes --no -q --quiet -s --silent --no-install --prefer-offline --prefer-online \
               --offline --ignore-existing --ignore-scripts --no-update-notifier --bun -b",
    values: "-p --package --registry --cache --prefix --loglevel --node-options --userconfig -w \
             --workspace -C --dir --cwd",
};
const NODE: Syntax = Syntax {
    switches: "--no-warnings --no-deprecation --enable-source-maps --experimental-fetch \
               --experimental-vm-modules --experimental-modules --use-system-ca",
    values: "--env-file -r --require --max-old-space-size --dns-result-order --disable-warning",
};
const DENO: Syntax = Syntax {
    switches: "-A --allow-all --allow-net --allow-env --allow-read --allow-write --allow-sys \
               --allow-run -q --quiet",
    values: "",
};
const UV: Syntax = Syntax {
    switches: "-q --quiet -v --verbose -n --no-cache --refresh --isolated --offline --native-tls -U \
               --upgrade --no-progress --no-project --frozen --locked --no-sync --active",
    values: "--from --spec --with -p --python --directory --project --env-file --index --index-url \
             --default-index --extra-index-url --prerelease --cache-dir --refresh-package \
             --exclude-newer --link-mode --python-preference",
};
const PYTHON: Syntax = Syntax { switches: "-u -B -E -I -s -O", values: "-X -W" };
/// The options with which a launcher starts the server in another folder.
const MOVES: &[&str] = &["--directory", "--dir", "--cwd", "-C", "--chdir", "--workspace", "-w"];
const REGISTRIES: &[&str] = &[
    "--registry",
    "--userconfig",
    "--index",
    "--index-url",
    "--default-index",
    "--extra-index-url",
];

impl Launch {
    /// None if that cannot be told.
    pub(crate) fn of(command: &[String]) -> Option<Self> {
        let (program, rest) = command.split_first()?;
        let name = names::is_installed(program).then(|| names::program_name(program))?;
        match name {
            "env" => after_options(rest, ENV, |_, rest| {
                let assignments = rest.iter().take_while(|word| script::is_assignment(word));
                Self::of(&rest[assignments.count()..]).map(Self::with_more_variables)
            }),
            "cmd" => windows_shell(rest).map(Self::in_shell),
            "wsl" => Self::of(after(rest, &["-e", "--exec", "--"]).unwrap_or(rest))
                .map(|launch| launch.with_other_paths_if(true).with_more_variables()),
            "npx" | "bunx" | "pnpx" => npm_package(rest),
            "npm" | "pnpm" | "yarn" | "bun" => package_manager(name, rest),
            "node" => after_options(rest, NODE, |_, rest| script_file(rest)),
            "deno" => after_options(after(rest, &["run"])?, DENO, |_, rest| {
                rest.first()?.starts_with("npm:").then(|| npm_package(rest))?
            }),
            "uvx" => python_package(rest),
            "pipx" => python_package(after(rest, &["run"])?),
            "uv" => after_options(rest, UV, |_, rest| match after(rest, &["tool"]) {
                Some(rest) => python_package(after(rest, &["run"])?),
                None => after_options(after(rest, &["run"])?, UV, |_, rest| Self::of(rest)),
            }),
            "poetry" => Self::of(after(rest, &["run"])?),
            "go" => {
                let (package, arguments) = after(rest, &["run"])?.split_first()?;
                Some(Self::new(Source::Repository(names::repository(package)?), arguments))
            }
            "docker" | "podman" | "nerdctl" => {
                let (image, arguments) = container::image_and_arguments(rest)?;
                Some(
                    Self::new(Source::Image(image_name(image)), arguments)
                        .with_other_paths_if(true),
                )
            }
            _ if SHELLS.contains(&name) => {
                let script = script::Script::of_shell(rest)?;
                Some(
                    Self::of(&script.command)?
                        .with_other_paths_if(script.may_move)
                        .in_shell()
                        .with_more_variables(),
                )
            }
            _ if VARIABLE_SETTERS.contains(&name) => after_dashes(rest),
            _ if is_python(name) => after_options(rest, PYTHON, |_, rest| {
                let (module, arguments) = after(rest, &["-m"])?.split_first()?;
                Some(Self::new(Source::Module(module.clone()), arguments))
            }),
            _ => script_file(command).or(Some(Self::new(Source::Program(name.into()), rest))),
        }
    }

    /// The server that it connects to, if it is `mcp-remote`.
    pub(crate) fn mcp_remote_url(&self) -> Option<&str> {
        let (Source::Npm(name) | Source::Program(name)) = &self.source else { return None };
        if [name].into_iter().chain(&self.program).any(|name| name != "mcp-remote") {
            return None;
        }
        let mut words = self.arguments.as_slice();
        while words.first()? == "--header" {
            words = words.get(2..)?;
        }
        words.first().map(String::as_str)
    }

    fn new(source: Source, arguments: &[String]) -> Self {
        let arguments = arguments.to_vec();
        let (program, sees_other_paths, has_more_variables, has_shell, has_own_registry) =
            Default::default();
        Self {
            source,
            program,
            arguments,
            sees_other_paths,
            has_more_variables,
            has_shell,
            has_own_registry,
        }
    }

    fn with_other_paths_if(self, moves: bool) -> Self {
        Self { sees_other_paths: self.sees_other_paths || moves, ..self }
    }

    fn with_more_variables(self) -> Self {
        Self { has_more_variables: true, ..self }
    }

    fn in_shell(self) -> Self {
        Self { has_shell: true, ..self }
    }
}

/// The words after the first, if that is one of these.
fn after<'a>(words: &'a [String], firsts: &[&str]) -> Option<&'a [String]> {
    words.split_first().filter(|(first, _)| firsts.contains(&first.as_str())).map(|(_, rest)| rest)
}

/// Reads a launcher's options, and has `then` read what follows them.
fn after_options(
    words: &[String],
    syntax: Syntax,
    then: impl FnOnce(&Options, &[String]) -> Option<Launch>,
) -> Option<Launch> {
    let (options, rest) = Options::read(words, syntax);
    if rest.first()?.starts_with("--") {
        return None;
    }
    let mut launch = then(&options, rest)?.with_other_paths_if(!options.values(MOVES).is_empty());
    launch.has_own_registry |= !options.values(REGISTRIES).is_empty();
    Some(if options.values(&["--env-file"]).is_empty() {
        launch
    } else {
        launch.with_more_variables()
    })
}

fn after_dashes(words: &[String]) -> Option<Launch> {
    let (own, command) = words.split_at(words.iter().position(|word| word == "--")?);
    let moves = own.iter().any(|word| word.starts_with("--cd") || MOVES.contains(&word.as_str()));
    Some(Launch::of(&command[1..])?.with_other_paths_if(moves).with_more_variables())
}

pub(crate) fn is_shell(program: &str) -> bool {
    SHELLS.contains(&names::program_name(program))
}

fn is_python(program: &str) -> bool {
    program == "py"
        || program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python"
}

fn windows_shell(words: &[String]) -> Option<Launch> {
    let switches = words.iter().take_while(|word| word.starts_with('/') && word.len() == 2).count();
    let (switches, command) = words.split_at(switches);
    let runs_one_command = switches.last()?.eq_ignore_ascii_case("/c")
        && !command.iter().any(|word| word.contains(['&', '|']) && !word.contains("://"));
    match command {
        _ if !runs_one_command => None,
        [line] => Launch::of(&line.split_whitespace().map(str::to_owned).collect::<Vec<_>>()),
        _ => Launch::of(command),
    }
}

fn package_manager(name: &str, words: &[String]) -> Option<Launch> {
    after_options(words, NPX, |_, words| match (name, words.first()?.as_str()) {
        ("npm", "exec" | "x") | ("bun", "x") | ("pnpm" | "yarn", "dlx") => npm_package(&words[1..]),
        ("pnpm" | "yarn", "exec") => Launch::of(&words[1..]),
        ("bun", _) => script_file(after(words, &["run"]).unwrap_or(words)),
        _ => None,
    })
}

/// The words after `npx` or one of its like.
fn npm_package(words: &[String]) -> Option<Launch> {
    after_options(words, NPX, |options, words| {
        let (first, arguments) = words.split_first()?;
        let (package, program) = match options.values(&["-p", "--package"])[..] {
            [] => (names::npm_name(first)?, None),
            [package] => (names::npm_name(package)?, Some(first.clone())),
            _ => return None,
        };
        if ["dotenv-cli", "@dotenvx/dotenvx"].contains(&package.as_str()) {
            return after_dashes(arguments);
        }
        let arguments = after(arguments, &["--"]).unwrap_or(arguments);
        Some(Launch { program, ..Launch::new(Source::Npm(package), arguments) })
    })
}

/// The words after `uvx` or one of its like.
fn python_package(words: &[String]) -> Option<Launch> {
    after_options(words, UV, |options, words| {
        let (first, arguments) = words.split_first()?;
        let (package, program) = match options.values(&["--from", "--spec"])[..] {
            [] => (first.as_str(), None),
            [package] => (package, Some(names::program_name(first).to_owned())),
            _ => return None,
        };
        let source = match package.strip_prefix("git+https://") {
            Some(repository) => Source::Repository(names::repository(repository)?),
            None => Source::PyPi(pypi_name(package)?),
        };
        Some(Launch { program, ..Launch::new(source, arguments) })
    })
}

/// A script in `node_modules`, or one that a package has put among the installed programs.
fn script_file(words: &[String]) -> Option<Launch> {
    let (path, arguments) = words.split_first().filter(|(path, _)| names::is_installed(path))?;
    let path = format!("/{}", path.replace('\\', "/"));
    let source = match path.rsplit_once("/node_modules/") {
        Some((_, inside)) if !inside.starts_with(".bin/") => {
            Source::Npm(names::npm_folder(inside)?)
        }
        _ => {
            let (folder, name) = path.rsplit_once('/')?;
            let is_installed = folder.ends_with("/bin") || folder.ends_with("/.bin");
            is_installed.then(|| Source::Program(names::program_name(name).to_owned()))?
        }
    };
    Some(Launch::new(source, arguments))
}
