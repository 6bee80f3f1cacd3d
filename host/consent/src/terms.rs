//! The terms of a grant: who may do what, on which servers, and for how long.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::claim::{Domain, Subject};
use crate::effect::{Category, Effect, Extent, Resource};
use crate::ids::SessionId;
use crate::presentation::paths::in_sentence;
use crate::run::{self, RunPin};
use crate::session::{Actor, Session};
use crate::text::{listed, visible};
use crate::time::Seconds;
use crate::{Digest, Reason, Result, ensure};

/// The longest that a grant may last: 168 hours.
pub const LONGEST: Seconds = Seconds(604_800);

crate::words! {
    GrantKind {
        Session = "session",
        Timed = "timed",
        /// A timed grant that the host suggested after repeated approvals. It is a kind of its own so
        /// that a device's rule can tell it apart.
        Similar = "similar",
        /// Signed when a run starts. It covers calls of any server in the run's session.
        Run = "run",
        Lease = "lease",
    }
}

crate::words! {
    /// The choices on a prompt.
    ScopeKind {
        Once = "once",
        Session = "session",
        /// Offered only after repeated approvals. See [`crate::suggestion`].
        Similar = "similar",
        Wider = "wider",
        Lease = "lease",
    }
}

impl GrantKind {
    /// The choice on a prompt that makes this kind of grant, or the nearest one: no prompt offers a run.
    pub fn scope(self) -> ScopeKind {
        match self {
            Self::Session | Self::Run => ScopeKind::Session,
            Self::Timed => ScopeKind::Wider,
            Self::Similar => ScopeKind::Similar,
            Self::Lease => ScopeKind::Lease,
        }
    }
}

/// What an approval covers: only its own call, or a grant as well. The signature includes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(clippy::large_enum_variant, reason = "a request has five at most")]
pub enum Scope {
    Once,
    Grant(Terms),
}

impl Scope {
    pub fn terms(&self) -> Option<&Terms> {
        if let Self::Grant(terms) = self { Some(terms) } else { None }
    }

    pub fn kind(&self) -> ScopeKind {
        match self {
            Self::Once => ScopeKind::Once,
            Self::Grant(terms) => terms.kind.scope(),
        }
    }
}

/// A server as it was when a grant was signed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub name: String,
    pub identity: Digest,
    /// The digest of the map from its tools' names to their definitions' digests.
    pub tools: Digest,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reach {
    pub category: Category,
    pub target: Target,
}

impl Reach {
    pub fn includes(&self, effect: &Effect) -> bool {
        self.category == effect.category && self.target.includes(effect)
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.category == other.category && self.target.contains(&other.target)
    }

    /// A run reaches folders and sites.
    fn fits_a_run(&self) -> bool {
        matches!(self.target, Target::Subtree(Resource::Path(_)))
            || matches!(self.target.resource(), Some(Resource::Site(_)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    /// One resource; for `create`, the folder that new things go directly into.
    Itself(Resource),
    Subtree(Resource),
    /// Anything on this account, named or not. Only a lease has this.
    Account(String),
}

impl Target {
    pub fn resource(&self) -> Option<&Resource> {
        match self {
            Self::Itself(resource) | Self::Subtree(resource) => Some(resource),
            Self::Account(_) => None,
        }
    }

    /// The service account that the target belongs to. A local path has none.
    pub fn account(&self) -> Option<&str> {
        match self {
            Self::Itself(Resource::Item(item)) | Self::Subtree(Resource::Item(item)) => {
                item.split('/').next()
            }
            Self::Account(account) => Some(account),
            Self::Itself(_) | Self::Subtree(_) => None,
        }
    }

    pub fn includes(&self, effect: &Effect) -> bool {
        match self {
            Self::Itself(resource) => {
                effect.extent == Extent::Itself && effect.anchor().as_ref() == Some(resource)
            }
            Self::Subtree(top) => effect.resource.as_ref().is_some_and(|r| r.is_within(top)),
            Self::Account(account) => effect.account() == account,
        }
    }

    /// Whether every resource that `other` names is one that this names.
    pub fn contains(&self, other: &Self) -> bool {
        match (self, other.resource()) {
            (Self::Subtree(top), Some(resource)) => resource.is_within(top),
            _ => self == other,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    pub kind: GrantKind,
    /// The only agent that may use the grant. If it is absent, any local host may, and no agent
    /// with a `serve` token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor: Option<Actor>,
    /// The only session that may use the grant, if it is limited to one.
    pub session: Option<SessionId>,
    pub servers: Vec<Pin>,
    pub reach: Vec<Reach>,
    /// The lifetime, counted from signing. If it is absent, the grant lasts as long as its session.
    pub lasts: Option<Seconds>,
    /// The most calls that the grant may cover, if there is a limit.
    pub budget: Option<u64>,
    /// Set in a run's grant, and in no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunPin>,
    /// Whether a hook may tell the agent's client not to ask about the calls that this covers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaces_client_prompt: bool,
    /// For a grant of commands, the roots of its servers. The pins hold it to those, and this shows them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<String>,
}

impl Subject for Terms {
    const DOMAIN: Domain = Domain::Grant;
}

impl Terms {
    /// Refuses terms that no grant of their kind may have, whoever signed them.
    pub fn check(&self) -> Result<()> {
        let invalid = Reason::GrantInvalid;
        let is_run = self.kind == GrantKind::Run;
        let names_something = (is_run || !self.servers.is_empty()) && !self.reach.is_empty();
        ensure!(names_something, invalid, "a grant needs a server, a category and a resource");
        let eligible = self.reach.iter().all(|reach| reach.category.is_eligible());
        ensure!(eligible, invalid, "sharing and unknown calls cannot be granted");
        for Reach { category, target } in &self.reach {
            let Some(resource) = target.resource() else { continue };
            let detail = || visible(&format!("`{category}` does not apply to {resource}"));
            ensure!(category.applies_to(resource), invalid, detail());
        }
        let bounded = self.lasts.is_none_or(|lasts| (Seconds(1)..=LONGEST).contains(&lasts));
        ensure!(bounded, invalid, "a grant lasts from 1s to 168h");
        ensure!(self.budget != Some(0), invalid, "a grant needs at least one use");

        let named = self.reach.iter().all(|reach| !matches!(reach.target, Target::Account(_)));
        let fits_kind = match self.kind {
            GrantKind::Session => named && self.session.is_some(),
            GrantKind::Timed => named && self.lasts.is_some(),
            GrantKind::Similar => {
                named && self.lasts.is_some() && self.actor.is_some() && self.servers.len() == 1
            }
            GrantKind::Run => {
                self.reach.iter().all(Reach::fits_a_run)
                    && self.servers.is_empty()
                    && self.session.is_some()
                    && self.lasts.is_some()
                    && self.budget.is_none()
            }
            GrantKind::Lease => {
                self.reach.iter().all(|reach| reach.category == Category::Read)
                    && self.session.is_some()
                    && self.lasts.is_some()
                    && self.budget.is_some()
            }
        };
        let fits_kind = fits_kind && self.run.is_some() == is_run;
        ensure!(fits_kind, invalid, "the terms do not fit this kind of grant");
        Ok(())
    }

    /// Whether this is the grant that a prompt offers for a new site in a run.
    pub fn is_for_sites_in_run(&self) -> bool {
        self.kind == GrantKind::Session
            && self.reach.iter().all(|reach| reach.category == Category::Connect)
            && self.servers.iter().any(|pin| pin.identity == run::host_identity())
    }

    /// Names these projects, if the terms grant a command. Any other reach says where it applies.
    pub fn with_projects(mut self, roots: impl IntoIterator<Item = String>) -> Self {
        if self.grants_a_command() {
            self.projects = Vec::from_iter(BTreeSet::from_iter(roots));
        }
        self
    }

    /// Each name once, though a server may be pinned in several projects.
    pub fn server_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.servers.iter().map(|pin| pin.name.as_str()).collect();
        names.dedup();
        names
    }

    fn grants_a_command(&self) -> bool {
        self.reach.iter().any(|reach| reach.category == Category::Execute)
    }

    /// What a person should know before they sign, beyond what the terms say.
    pub fn caution(&self) -> Option<&'static str> {
        self.grants_a_command().then_some(
            "That program can do anything that you can. To confine it, use `countersign run`.",
        )
    }

    /// Whether the agent of this session is one that the grant was signed for.
    pub fn is_for_actor_of(&self, session: &Session) -> bool {
        match &self.actor {
            Some(actor) => actor.name == session.actor && actor.token == session.agent_token,
            None => session.agent_token.is_none(),
        }
    }

    /// What is allowed, as a phrase for each target: "read and update under /srv/app".
    pub fn allows(&self) -> Vec<String> {
        self.allows_in(None)
    }

    /// The same, with paths relative to a project.
    pub fn allows_in(&self, project: Option<&str>) -> Vec<String> {
        let at = |resource: &Resource| match resource {
            Resource::Path(path) => in_sentence(path, project),
            _ => resource.to_string(),
        };
        let mut targets: Vec<(&Target, Vec<Category>)> = Vec::new();
        for Reach { category, target } in &self.reach {
            match targets.iter_mut().find(|(known, _)| *known == target) {
                Some((_, categories)) => categories.push(*category),
                None => targets.push((target, vec![*category])),
            }
        }
        let place = match &self.projects[..] {
            [] => String::new(),
            projects => {
                format!(" in {}", listed(projects.iter().map(|it| in_sentence(it, project))))
            }
        };
        let phrase = |(target, categories): (&Target, Vec<Category>)| match target {
            Target::Itself(Resource::Site(site)) => format!("connect to {site}"),
            Target::Subtree(Resource::Site(site)) => {
                format!("connect to {site} and its subdomains, on any port")
            }
            Target::Itself(Resource::Command(name)) => format!("run `{name}`{place}"),
            Target::Subtree(Resource::Command(name)) => {
                format!("run `{name}` with any arguments{place}")
            }
            Target::Itself(resource) => listed(categories.iter().map(|category| match category {
                Category::Create if project.is_some() && resource.as_path() == project => {
                    "create in the project's top folder".to_owned()
                }
                Category::Create => format!("create in {}", at(resource)),
                _ => format!("{category} {}", at(resource)),
            })),
            Target::Subtree(top) => format!("{} under {}", listed(categories), at(top)),
            Target::Account(name) => format!("{} anything of account {name}", listed(categories)),
        };
        targets.into_iter().map(|target| visible(&phrase(target))).collect()
    }

    /// Where, for whom and how long: "on fs, in every local session of claude, for 8h".
    pub fn bounds(&self) -> String {
        if self.is_for_sites_in_run() {
            return "until this run ends".to_owned();
        }
        let servers = listed(self.server_names());
        let sessions = match (&self.session, &self.actor) {
            (Some(id), Some(Actor { name, .. })) => format!("session {id} of {name}"),
            (Some(id), None) => format!("session {id}"),
            (None, Some(Actor { name, token: Some(_) })) => {
                format!("every session with {name}'s token")
            }
            (None, Some(Actor { name, token: None })) => format!("every local session of {name}"),
            (None, None) => "every local session".to_owned(),
        };
        let mut text = match &self.run {
            Some(RunPin { program, project, .. }) => {
                format!("while {program} runs in {project}, in {sessions}")
            }
            None => format!("on {servers}, in {sessions}"),
        };
        text.extend(self.lasts.map(|lasts| format!(", for {lasts}")));
        let unit = if self.kind == GrantKind::Lease { "read" } else { "call" };
        let plural = if self.budget == Some(1) { "" } else { "s" };
        text.extend(self.budget.map(|budget| format!(" or {budget} {unit}{plural}")));
        text.extend(self.replaces_client_prompt.then_some(", in place of the client's own prompt"));
        visible(&text)
    }

    pub fn sentence(&self) -> String {
        self.sentence_in(None)
    }

    /// The same, with paths relative to a project.
    pub fn sentence_in(&self, project: Option<&str>) -> String {
        format!("{}, {}", self.allows_in(project).join("; "), self.bounds())
    }
}
