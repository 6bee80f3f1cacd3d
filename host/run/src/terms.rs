//! A plan as a person reads it, and as the grant that they sign.

use countersign_confine::Mount;
use countersign_consent::Digest;
use countersign_consent::effect::{Category, Resource};
use countersign_consent::grant::{GrantKind, Reach, RunPin, Target, Terms};
use countersign_consent::run::ShownTerms;
use countersign_consent::session::Session;
use countersign_consent::text::{count, visible};
use countersign_disk::paths;

use crate::files::Restriction;
use crate::plan::{Plan, RestrictedPath};

/// How many restricted files and toolchain folders the terms name. A dry run names them all.
const NAMED: usize = 8;
const WRITES: [Category; 3] = [Category::Create, Category::Update, Category::Delete];

impl Plan {
    pub(crate) fn grant(&self, session: &Session, shown: &ShownTerms) -> Terms {
        let beneath = |folder: &String, category| Reach {
            category,
            target: Target::Subtree(Resource::Path(folder.clone())),
        };
        let folders = self.write.iter().chain(&self.read).chain([&self.project]);
        let mut reach: Vec<_> = folders.map(|folder| beneath(folder, Category::Read)).collect();
        for folder in &self.write {
            reach.extend(WRITES.map(|category| beneath(folder, category)));
        }
        reach.extend(self.sites.iter().map(|site| Reach {
            category: Category::Connect,
            target: Target::Itself(Resource::Site(site.clone())),
        }));
        reach.sort();
        reach.dedup();
        Terms {
            kind: GrantKind::Run,
            actor: Some(session.grantee()),
            session: Some(session.id.clone()),
            servers: Vec::new(),
            reach,
            lasts: Some(self.lasts),
            budget: None,
            // A run's profile is what turns the client's prompts off.
            replaces_client_prompt: false,
            projects: Vec::new(),
            run: Some(RunPin {
                project: self.project.clone(),
                program: self.program().to_owned(),
                plan: shown.digest(),
            }),
        }
    }

    pub(crate) fn shown_terms(&self) -> ShownTerms {
        let command = ("Command", shell_words::join(&self.command));
        let rows = [command].into_iter().chain(self.filled_rows(NAMED));
        let rows = rows.map(|(label, text)| (label.to_owned(), text)).collect();
        ShownTerms { plan: Digest::of_value(self), rows }
    }

    /// The program's own name, without its folder.
    pub(crate) fn program(&self) -> &str {
        self.command.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default()
    }

    /// The terms, escaped for a terminal. With `in_full`, no list is cut short and the mounts follow.
    pub fn text(&self, in_full: bool) -> String {
        let limit = if in_full { usize::MAX } else { NAMED };
        let mut lines = vec![
            format!("Run  {}", shell_words::join(&self.command)),
            format!("in {} as {}, for {}.", self.short(&self.project), self.actor, self.lasts),
            String::new(),
        ];
        lines.extend(self.filled_rows(limit).map(|(label, text)| format!("  {label:<12} {text}")));
        lines.push(String::new());
        lines.push(
            "The rest of your home folder is absent. Any other site, and a push, will ask.".into(),
        );
        lines.push(
            "Answer those outside the run, with `countersign web` or `countersign review`.".into(),
        );
        if in_full {
            lines.extend([String::new(), "Mounts:".to_owned()]);
            lines.extend(self.mounts.iter().map(mount_line));
            lines.push(format!("Variables: {}", self.variables.join(" ")));
        }
        lines.iter().map(|line| visible(line)).collect::<Vec<_>>().join("\n")
    }

    /// The rows that have something to say, and then one for each server.
    fn filled_rows(&self, limit: usize) -> impl Iterator<Item = (&'static str, String)> {
        let rows = self.rows(limit).into_iter().filter(|(_, text)| !text.is_empty());
        rows.chain(self.servers.iter().map(|it| ("Server", it.line(&|path| self.short(path)))))
    }

    fn rows(&self, limit: usize) -> Vec<(&'static str, String)> {
        let short =
            |paths: &[String]| paths.iter().map(|path| self.short(path)).collect::<Vec<_>>();
        let restricted = |label: &str| {
            let chosen = self.restricted.iter().filter(|file| label_of(file) == label);
            let mut files: Vec<&RestrictedPath> = chosen.collect();
            files.sort_by_key(|file| !self.is_shared(&file.path));
            some_of(files.iter().map(|file| self.in_project(&file.path)).collect(), limit)
        };
        let mut reads = short(&self.read);
        reads.push("the system".to_owned());
        reads.push(some_of(short(&self.toolchains), limit));
        reads.retain(|text| !text.is_empty());
        let sites: Vec<_> = self.sites.iter().map(ToString::to_string).collect();
        let published: Vec<_> =
            self.publish.iter().map(|port| format!("localhost:{port}")).collect();
        let credentials = [short(&self.sign_in), self.credentials.clone()].concat();
        let exposed = self.exposed_history.iter().map(|path| self.in_project(path)).collect();
        let user_namespaces = "allowed, so a program can delete a hidden or read-only file";
        vec![
            ("Writes", or_nothing(short(&self.write).join(", "))),
            ("Reads", reads.join(", ")),
            ("Hidden", restricted("Hidden")),
            ("Redacted", restricted("Redacted")),
            ("Read-only", restricted("Read-only")),
            ("Connects to", or_nothing(sites.join(", "))),
            ("Publishes", published.join(", ")),
            ("Credentials", credentials.join(", ")),
            ("Profiles", self.profiles.join(", ")),
            ("Namespaces", if self.user_namespaces { user_namespaces } else { "" }.to_owned()),
            ("EXPOSED", described("git's history shows the forbidden", some_of(exposed, limit))),
            ("Not enforced", described("nothing will ask under", self.unenforced_rules.join(", "))),
            (
                "Not enforced",
                described(
                    "what the agent does directly has no facts for",
                    self.rules_on_facts.join(", "),
                ),
            ),
            ("Checkpoint", self.checkpoint_leaves_out.sentence()),
        ]
    }

    fn short(&self, path: &str) -> String {
        paths::relative(path, &self.home).map_or(path.to_owned(), |rest| paths::join("~", rest))
    }

    pub(crate) fn in_project(&self, path: &str) -> String {
        let inside = paths::relative(path, &self.project).filter(|rest| !rest.is_empty());
        inside.map_or_else(|| self.short(path), str::to_owned)
    }
}

fn label_of(file: &RestrictedPath) -> &'static str {
    match file.reason {
        Restriction::Redacted => "Redacted",
        _ if file.is_hidden => "Hidden",
        _ => "Read-only",
    }
}

fn some_of(mut names: Vec<String>, limit: usize) -> String {
    let others = names.len().saturating_sub(limit);
    names.truncate(limit);
    if others > 0 {
        names.push(format!("and {} (--dry-run lists all)", count(others, "other")));
    }
    names.join(", ")
}

fn or_nothing(list: String) -> String {
    if list.is_empty() { "nothing".to_owned() } else { list }
}

fn described(words: &str, list: String) -> String {
    if list.is_empty() { list } else { format!("{words} {list}") }
}

fn mount_line(mount: &Mount) -> String {
    let (kind, from) = match mount {
        Mount::ReadOnly { source, .. } => ("read-only", source.as_str()),
        Mount::Writable { source, .. } => ("writable", source.as_str()),
        Mount::Temporary { path } => ("temporary", path.as_str()),
        Mount::Link { target, .. } => ("link", target.as_str()),
    };
    let from = if from == mount.path() { String::new() } else { format!(" ({from})") };
    format!("  {kind:<12} {}{from}", mount.path())
}
