//! Which branches a commit or a push would change. A plugin cannot read a repository, so it asks for this.

use std::collections::BTreeSet;
use std::path::Path;

use countersign_consent::Result;
use countersign_consent::facts::UNKNOWN;

use super::command::Git;
use super::config::Config;
use super::repository::work_tree_of;
use crate::paths::{self, FileSystem, Kind, Node, PathContext};

const HEADS: &str = "refs/heads/";
const MAX_HEAD_BYTES: u64 = 4096;

/// Where a commit would go.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Head {
    On(String),
    Detached,
    NotKnown,
}

/// A repository as it will be after some checkouts. Each answer is a set of short names, in which
/// [`UNKNOWN`] stands for any that cannot be worked out.
pub struct Branches<'a> {
    context: &'a PathContext,
    folder: &'a str,
    /// None on the disk of a test case, which git cannot see. Its `.git` folder is then read directly.
    git: Option<Git>,
    head: Head,
    /// The branches that the checkouts are on, some of which may not exist yet.
    visited: BTreeSet<String>,
}

impl<'a> Branches<'a> {
    /// Git starts in `folder`. A checkout is a name as `git checkout` takes it, `-`, [`UNKNOWN`], or
    /// `refs/heads/NAME` for a branch that may not exist yet.
    pub fn after(folder: &'a str, checkouts: &[String], context: &'a PathContext) -> Result<Self> {
        // Listing the tracked files would otherwise run the repository's own monitor.
        let git = || Git::new(folder, context.home.as_deref()).with("core.fsmonitor", "false");
        let git = context.files.is_real().then(git);
        let mut this =
            Self { context, folder, git, head: Head::NotKnown, visited: BTreeSet::new() };
        this.head = this.head_now()?;
        let mut previous = None;
        for name in checkouts {
            let next = match (name.as_str(), previous.clone()) {
                ("-" | "@{-1}", Some(previous)) => Some(previous),
                ("-" | "@{-1}", None) => Some(this.previous_head()?),
                _ => this.checked_out(name)?,
            };
            if let Some(next) = next {
                this.visited.extend(names(&next));
                previous = Some(std::mem::replace(&mut this.head, next));
            }
        }
        Ok(this)
    }

    pub fn current(&self) -> BTreeSet<String> {
        names(&self.head).collect()
    }

    pub fn all(&self) -> Result<BTreeSet<String>> {
        let stored = match &self.git {
            Some(git) => {
                match git.try_text(&["for-each-ref", "--format=%(refname:strip=2)", HEADS])? {
                    Some(listing) => listing.lines().map(str::to_owned).collect(),
                    None => vec![UNKNOWN.to_owned()],
                }
            }
            None => {
                self.in_store(HEADS).map_or_else(Vec::new, |heads| files_in(self.files(), &heads))
            }
        };
        Ok(stored.into_iter().chain(self.visited.clone()).chain(self.current()).collect())
    }

    /// The remote's branches that `git push [REMOTE [SOURCE]]` would change. Git's settings can send a
    /// branch to another name, and can make a bare push send them all.
    pub fn pushed(&self, remote: Option<&str>, source: Option<&str>) -> Result<BTreeSet<String>> {
        let read = |_| Config::read(self.folder, self.context.home.as_deref());
        // A folder that the call itself makes has no settings to read yet.
        let config = self.git.as_ref().filter(|_| self.exists()).map(read).transpose()?;
        let values = |key: &str| config.as_ref().map_or_else(Vec::new, |it| it.values(key));
        let last = |key: &str| values(key).pop();
        let of_head = |key: &str| last(&format!("branch.{}.{key}", names(&self.head).next()?));
        let remote = remote
            .or_else(|| of_head("pushremote"))
            .or_else(|| last("remote.pushdefault"))
            .or_else(|| of_head("remote"))
            .unwrap_or("origin");
        let refspecs = values(&format!("remote.{remote}.push"));
        let mode = last("push.default");
        let by_default = |branch: String| -> Result<String> {
            if !matches!(mode, Some("upstream" | "tracking")) {
                return Ok(branch);
            }
            Ok(match last(&format!("branch.{branch}.merge")) {
                Some(upstream) => short(upstream).to_owned(),
                None if self.has_ref(&format!("{HEADS}{branch}"))? => branch,
                // The call itself makes the branch, and may give it any upstream.
                None => UNKNOWN.to_owned(),
            })
        };
        let is_mirror = last(&format!("remote.{remote}.mirror"))
            .is_some_and(|value| !matches!(value, "false" | "no" | "off" | "0"));
        Ok(match source {
            Some(source) if self.is_only_a_tag(source)? => BTreeSet::new(),
            Some(source) => {
                let mapped = refspecs.iter().find_map(|refspec| destination(refspec, source));
                [mapped.map_or_else(|| by_default(source.to_owned()), Ok)?].into()
            }
            None if is_mirror => self.all()?.into_iter().chain([UNKNOWN.to_owned()]).collect(),
            None if !refspecs.is_empty() => self.sent_by(&refspecs)?,
            None if mode == Some("matching") => self.all()?,
            None => self.current().into_iter().map(by_default).collect::<Result<_>>()?,
        })
    }

    fn sent_by(&self, refspecs: &[&str]) -> Result<BTreeSet<String>> {
        let (all, mut sent) = (self.all()?, BTreeSet::new());
        for refspec in refspecs {
            match refspec.trim_start_matches('+').split_once(':') {
                None if refspec.ends_with("HEAD") => sent.extend(self.current()),
                Some(("", "")) => sent.extend(all.clone()),
                Some((_, to)) if !to.contains('*') => sent.extend(branch_of(to)),
                _ => sent.extend(all.iter().filter_map(|branch| destination(refspec, branch))),
            }
        }
        Ok(sent)
    }

    fn files(&self) -> &dyn FileSystem {
        &*self.context.files
    }

    fn exists(&self) -> bool {
        self.has(self.folder)
    }

    fn has(&self, path: &str) -> bool {
        self.files().node(Path::new(path)).is_ok_and(|node| node != Node::Plain(Kind::Missing))
    }

    fn in_store(&self, name: &str) -> Option<String> {
        let top = work_tree_of(self.files(), self.folder).filter(|_| self.exists())?;
        Some(paths::join(top, &format!(".git/{}", name.trim_end_matches('/'))))
    }

    fn text_of(&self, file: &str) -> Option<String> {
        let bytes = self.files().start_of(Path::new(file), MAX_HEAD_BYTES)?;
        Some(String::from_utf8(bytes).ok()?.trim().to_owned())
    }

    fn head_now(&self) -> Result<Head> {
        let Some(git) = &self.git else {
            return Ok(match self.in_store("HEAD").and_then(|file| self.text_of(&file)) {
                Some(text) if text.is_empty() => Head::NotKnown,
                Some(text) => head_at(text.trim_start_matches("ref:")),
                None => Head::NotKnown,
            });
        };
        if let Some(name) = git.try_text(&["symbolic-ref", "--quiet", "HEAD"])? {
            return Ok(head_at(&name));
        }
        let Some(store) = git.try_text(&["rev-parse", "--absolute-git-dir"])? else {
            return Ok(Head::NotKnown);
        };
        // A rebase works on no branch, and then moves its branch to whatever has been committed.
        let rebased = ["rebase-merge", "rebase-apply"]
            .iter()
            .find_map(|folder| self.text_of(&format!("{}/{folder}/head-name", store.trim_end())));
        Ok(rebased.map_or(Head::Detached, |name| head_at(&name)))
    }

    fn previous_head(&self) -> Result<Head> {
        let ask = |git: &Git| git.try_text(&["rev-parse", "--symbolic-full-name", "@{-1}"]);
        let name = self.git.as_ref().map(ask).transpose()?.flatten();
        Ok(name.map_or(Head::NotKnown, |name| head_at(&name)))
    }

    /// Where `git checkout NAME` leaves HEAD. None if it only restores files.
    fn checked_out(&self, name: &str) -> Result<Option<Head>> {
        let on_it = Some(Head::On(short(name).to_owned()));
        Ok(match name {
            "HEAD" | "@" => None,
            _ if name == UNKNOWN || name.starts_with("@{-") => Some(Head::NotKnown),
            _ if name.starts_with(HEADS) || self.visited.contains(name) => on_it,
            _ if self.has_ref(&format!("{HEADS}{name}"))? => on_it,
            _ if name.contains(['^', '~']) || self.has_ref(name)? => Some(Head::Detached),
            _ if self.names_files(name)? => None,
            // Git makes a branch of that name from a remote's, which the call may fetch first.
            _ => on_it,
        })
    }

    fn has_ref(&self, name: &str) -> Result<bool> {
        let Some(git) = &self.git else {
            return Ok(
                name.starts_with("refs/") && self.in_store(name).is_some_and(|it| self.has(&it))
            );
        };
        Ok(git.try_text(&["rev-parse", "--verify", "--quiet", "--end-of-options", name])?.is_some())
    }

    fn is_only_a_tag(&self, name: &str) -> Result<bool> {
        Ok(!self.visited.contains(name)
            && self.has_ref(&format!("refs/tags/{name}"))?
            && !self.has_ref(&format!("{HEADS}{name}"))?)
    }

    fn names_files(&self, name: &str) -> Result<bool> {
        let Some(git) = &self.git else { return Ok(self.has(&paths::join(self.folder, name))) };
        Ok(git.try_text(&["ls-files", "--", name])?.is_some_and(|files| !files.is_empty()))
    }
}

fn names(head: &Head) -> impl Iterator<Item = String> + use<> {
    match head {
        Head::On(name) => Some(name.clone()),
        Head::Detached => None,
        Head::NotKnown => Some(UNKNOWN.to_owned()),
    }
    .into_iter()
}

fn head_at(name: &str) -> Head {
    name.trim().strip_prefix(HEADS).map_or(Head::Detached, |name| Head::On(name.to_owned()))
}

fn short(name: &str) -> &str {
    name.strip_prefix(HEADS).unwrap_or(name)
}

/// None for a ref that is no branch, such as a tag.
fn branch_of(name: &str) -> Option<String> {
    (name.starts_with(HEADS) || !name.starts_with("refs/")).then(|| short(name).to_owned())
}

/// The remote's branch that a refspec from the settings sends this local one to.
fn destination(refspec: &str, branch: &str) -> Option<String> {
    let refspec = refspec.trim_start_matches('+');
    let (from, to) = refspec.split_once(':').unwrap_or((refspec, refspec));
    let Some((start, end)) = from.split_once('*') else {
        return branch_of(to).filter(|_| short(from) == branch);
    };
    let full = format!("{HEADS}{branch}");
    branch_of(&to.replacen('*', full.strip_prefix(start)?.strip_suffix(end)?, 1))
}

/// The path of each file beneath a folder, from that folder.
fn files_in(files: &dyn FileSystem, folder: &str) -> Vec<String> {
    let beneath = |name: String| match &files_in(files, &paths::join(folder, &name))[..] {
        [] => vec![name],
        inner => inner.iter().map(|rest| format!("{name}/{rest}")).collect(),
    };
    files.names(Path::new(folder)).into_iter().flat_map(beneath).collect()
}
