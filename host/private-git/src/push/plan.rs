//! Working out exactly what a push would send. Only the commits come from the run. The remote, and
//! where a branch goes by default, come from the real configuration.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_disk::paths;

use super::request::{PushRequest, Refspec};
use crate::changes;
use crate::config::{Config, as_person};
use crate::git::is_id;
use crate::guard::Guard;
use crate::pair::Pair;
use crate::refs::{BRANCHES, Head, Snapshot, TAGS, short_name};
use crate::remote::{Destination, without_credentials};
use crate::rules::Access;

/// The variables, and the ends of the settings, that name a program which a push may start.
const PROGRAM_VARIABLES: [&str; 5] =
    ["GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "SSH_ASKPASS", "GIT_PROXY_COMMAND"];
const PROGRAM_SETTINGS: [&str; 5] =
    [".sshcommand", ".askpass", ".gitproxy", ".helper", ".receivepack"];

#[derive(Debug)]
pub struct Push {
    pub remote: String,
    /// Without its credentials.
    pub url: String,
    pub destination: Destination,
    pub updates: Vec<RefUpdate>,
    pub sets_upstream: bool,
    /// The short id and subject of each commit that the remote is not known to have, newest first.
    pub commits: Vec<String>,
    /// The CI definitions and the hidden files that those commits change.
    pub ci_files: BTreeSet<String>,
    pub hidden_files: BTreeSet<String>,
    pub(crate) checkout: usize,
    pub(super) full_url: String,
}

#[derive(Debug)]
pub struct RefUpdate {
    /// The ref's full name on the remote.
    pub target: String,
    pub id: String,
    /// For a forced update, the commit that the remote must have now. It is empty if the remote must
    /// not have the ref.
    pub lease: Option<String>,
    /// The branch that is being pushed, if it is one.
    pub(super) branch: Option<String>,
    /// The remote-tracking ref that follows the target.
    pub(super) tracking: Option<String>,
}

pub(crate) fn plan(
    checkout: usize,
    request: &PushRequest,
    guard: Guard,
    accepted: &mut BTreeSet<String>,
    writable: &[String],
) -> Result<Push> {
    let pair = &guard.pairs[checkout];
    let config = Config::read(&pair.checkout.directory)?;
    let (inside, outside) = (Snapshot::read(&pair.private)?, Snapshot::read(&pair.real)?);
    let remote = request.remote.clone().unwrap_or_else(|| default_remote(&config, &inside.head));
    let full_url = push_url(pair, &config, &remote)?;
    let destination = Destination::of(&full_url, &pair.checkout.work_tree, writable)?;
    check_programs(&config, writable)?;

    let mut refspecs = request.refspecs.clone();
    if request.all_tags {
        let tags = inside.refs.keys().filter(|name| name.starts_with(TAGS));
        refspecs.extend(tags.map(|name| Refspec { source: name.clone(), target: None }));
    } else if refspecs.is_empty() {
        refspecs.push(default_refspec(&config, &inside.head, &remote)?);
    }
    ensure!(!refspecs.is_empty(), Reason::ElevateInvalid, "there are no tags to push");

    let (mut updates, trusted) = (Vec::new(), outside.tips());
    for refspec in &refspecs {
        let (name, id) = source(pair, &inside, &refspec.source)?;
        if !trusted.contains(id.as_str())
            && let Some(fault) = guard.fault_of(pair, &id, accepted)?
        {
            let source = quoted(&refspec.source);
            return Err(invalid(format!("{source} is held back, because {fault}")));
        }
        let target = target(refspec, name.as_deref())?;
        let tracking = tracking_ref(&config, &remote, &target);
        let known = tracking.as_deref().and_then(|name| outside.id(name)).unwrap_or_default();
        let lease = request.forces.then(|| known.to_owned());
        let branch = name.and_then(|name| Some(name.strip_prefix(BRANCHES)?.to_owned()));
        updates.push(RefUpdate { target, id, lease, branch, tracking });
    }
    let mut push = Push {
        url: without_credentials(&full_url),
        remote,
        destination,
        updates,
        sets_upstream: request.sets_upstream,
        commits: Vec::new(),
        ci_files: BTreeSet::new(),
        hidden_files: BTreeSet::new(),
        checkout,
        full_url,
    };
    describe_commits(&mut push, pair, guard, &outside)?;
    Ok(push)
}

fn invalid(why: String) -> Refusal {
    Reason::ElevateInvalid.because(why)
}

fn branch_setting<'a>(config: &'a Config, head: &Head, name: &str) -> Option<&'a str> {
    let Head::Branch(branch) = head else { return None };
    config.get(&format!("branch.{}.{name}", short_name(branch)))
}

fn default_remote(config: &Config, head: &Head) -> String {
    let named = branch_setting(config, head, "pushremote")
        .or(config.get("remote.pushdefault"))
        .or(branch_setting(config, head, "remote"));
    named.unwrap_or("origin").to_owned()
}

/// The one URL that git would push this remote to.
pub(super) fn push_url(pair: &Pair, config: &Config, remote: &str) -> Result<String> {
    let shown = quoted(&without_credentials(remote));
    let has = |name: &str| config.get(&format!("remote.{remote}.{name}")).is_some();
    ensure!(
        has("url") || has("pushurl"),
        Reason::ElevateInvalid,
        format!(
            "{shown} is not a remote of the repository outside the run. Ask for it to be added \
             there, with `git remote add`."
        )
    );
    let list = ["remote", "get-url", "--push", "--all", "--", remote];
    let url = as_person(&pair.checkout.directory).text(&list)?;
    ensure!(
        !url.contains('\n') && !has("vcs") && !config.is_on(&format!("remote.{remote}.mirror")),
        Reason::ElevateInvalid,
        format!("{shown} is a mirror, or has a helper or several URLs. Push it outside the run.")
    );
    Ok(url)
}

/// Refuses if the push could start a program that the agent can write.
fn check_programs(config: &Config, writable: &[String]) -> Result<()> {
    let names_a_program = |key: &str| PROGRAM_SETTINGS.iter().any(|end| key.ends_with(end));
    let settings = config.settings().filter(|(key, _)| names_a_program(key));
    let variables = PROGRAM_VARIABLES.map(|name| (name, env::var(name).unwrap_or_default()));
    let home = format!("{}/", paths::home().unwrap_or_default());
    for (name, command) in settings.map(|(key, value)| (key, value.to_owned())).chain(variables) {
        let command = command.replace("~/", &home).replace("$HOME/", &home);
        ensure!(
            !writable.iter().any(|folder| command.contains(&format!("{folder}/"))),
            Reason::ElevateInvalid,
            format!(
                "{} names a file that the run can write, which a push would use outside the sandbox. \
                 Push after the run.",
                quoted(&without_credentials(name))
            )
        );
    }
    Ok(())
}

fn default_refspec(config: &Config, head: &Head, remote: &str) -> Result<Refspec> {
    let name_it =
        |why: &str| invalid(format!("{why}. Name what to push, as in `origin HEAD:main`."));
    let Head::Branch(branch) = head else { return Err(name_it("HEAD is detached")) };
    let mode = config.get("push.default").unwrap_or("simple");
    if config.get(&format!("remote.{remote}.push")).is_some() || mode == "nothing" {
        return Err(name_it("git is not set to push the current branch"));
    }
    let follows_remote = branch_setting(config, head, "remote") == Some(remote);
    let upstream = branch_setting(config, head, "merge").filter(|_| follows_remote);
    let target = match (mode, upstream) {
        ("upstream" | "tracking", Some(upstream)) => upstream,
        ("simple", Some(upstream)) if upstream != branch => {
            return Err(name_it("the branch's upstream has another name"));
        }
        _ => branch,
    };
    Ok(Refspec { source: branch.clone(), target: Some(target.to_owned()) })
}

/// The full name of the ref that a source names inside, if it names one, and its id.
fn source(pair: &Pair, inside: &Snapshot, source: &str) -> Result<(Option<String>, String)> {
    let names = match (&inside.head, source) {
        (Head::Branch(branch), "HEAD" | "@") => vec![branch.clone()],
        _ => ["", BRANCHES, TAGS].map(|prefix| format!("{prefix}{source}")).to_vec(),
    };
    let found: Vec<_> = names.iter().filter_map(|name| inside.refs.get_key_value(name)).collect();
    match found[..] {
        [(name, id)] => Ok((Some(name.clone()), id.clone())),
        [] => {
            let id = pair.private.text(&["rev-parse", "--verify", "--end-of-options", source]);
            let id = id.ok().filter(|id| is_id(id));
            Ok((None, id.ok_or_else(|| invalid(format!("{} names no commit", quoted(source))))?))
        }
        _ => Err(invalid(format!("{} is both a branch and a tag", quoted(source)))),
    }
}

fn target(refspec: &Refspec, source_name: Option<&str>) -> Result<String> {
    let is_tag = source_name.is_some_and(|name| name.starts_with(TAGS));
    let target = match refspec.target.as_deref().or(source_name) {
        Some(name) if name.starts_with("refs/") => name.to_owned(),
        Some(name) => format!("{}{name}", if is_tag { TAGS } else { BRANCHES }),
        None => String::new(),
    };
    let is_plain = !target.contains(|c: char| c.is_ascii_control() || " :*?[\\^~".contains(c));
    ensure!(
        is_plain && (target.starts_with(BRANCHES) || target.starts_with(TAGS)),
        Reason::ElevateInvalid,
        format!("{} needs a branch or a tag to go to, as in `HEAD:main`", quoted(&refspec.source))
    );
    Ok(target)
}

/// Where the remote's fetch refspecs put this ref.
fn tracking_ref(config: &Config, remote: &str, target: &str) -> Option<String> {
    let key = format!("remote.{remote}.fetch");
    let mapped = |refspec: &str| {
        let (from, to) = refspec.trim_start_matches('+').split_once(':')?;
        match from.split_once('*') {
            Some((start, end)) => {
                Some(to.replace('*', target.strip_prefix(start)?.strip_suffix(end)?))
            }
            None => (from == target).then(|| to.to_owned()),
        }
    };
    let refspecs = config.settings().filter(|(name, _)| *name == key);
    refspecs
        .filter_map(|(_, refspec)| mapped(refspec))
        .find(|name| name.starts_with("refs/remotes/"))
}

fn describe_commits(push: &mut Push, pair: &Pair, guard: Guard, outside: &Snapshot) -> Result<()> {
    let prefix = format!("refs/remotes/{}/", push.remote);
    let on_remote = outside.refs.iter().filter(|(name, _)| name.starts_with(&prefix));
    let mut range: Vec<_> = on_remote.map(|(_, id)| format!("^{id}")).collect();
    range.extend(push.updates.iter().map(|update| update.id.clone()));
    let list = ["rev-list", "--no-commit-header", "--format=%h %s", "--stdin"];
    push.commits = pair.real.lines(&list, &range)?;

    let walked = pair.real.lines(&["rev-list", "--parents", "--stdin"], &range)?;
    let with_first_parent = walked.iter().filter_map(|line| {
        let mut ids = line.split(' ');
        Some((ids.next()?, ids.next()))
    });
    let mut changes =
        changes::of_commits(&pair.real, &with_first_parent.collect::<Vec<_>>())?.concat();
    // A branch can also be moved to commits that the remote has on another branch.
    for update in &push.updates {
        if let Some(old) = update.tracking.as_deref().and_then(|name| outside.id(name)) {
            changes.extend(changes::between(&pair.real, old, &update.id)?);
        }
    }
    let names: BTreeSet<_> = changes.iter().map(|change| change.name()).collect();
    for name in names {
        match guard.rules.access(&paths::join(&pair.checkout.work_tree, &name)) {
            Access::Ci => push.ci_files.extend([name]),
            Access::Hidden => push.hidden_files.extend([name]),
            Access::Open | Access::ReadOnly => {}
        }
    }
    check_no_lfs_files(pair, &range)
}

/// Git LFS uploads its files from a hook, to an address that a file in the project can set. Without
/// that, the remote would get pointers to files that it lacks.
fn check_no_lfs_files(pair: &Pair, range: &[String]) -> Result<()> {
    if !Path::new(&pair.checkout.common).join("lfs/objects").is_dir() {
        return Ok(());
    }
    let small =
        ["rev-list", "--objects", "--no-object-names", "--filter=blob:limit=300", "--stdin"];
    let objects = pair.real.lines(&small, range)?;
    let kinds =
        pair.real.lines(&["cat-file", "--batch-check=%(objecttype) %(objectname)"], objects)?;
    let blobs: Vec<_> = kinds.iter().filter_map(|line| line.strip_prefix("blob ")).collect();
    let is_pointer = |blob: &Vec<u8>| blob.starts_with(b"version https://git-lfs");
    ensure!(
        !pair.checkout.blobs(&blobs)?.iter().flatten().any(is_pointer),
        Reason::ElevateInvalid,
        "these commits add Git LFS files, which a run cannot upload. Push them outside the run."
    );
    Ok(())
}
