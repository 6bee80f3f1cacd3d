//! `grant`, `grants` and `revoke`.

use clap::Args;
use countersign_consent::credentials::masked_command;
use countersign_consent::effect::{Category, Resource};
use countersign_consent::grant::Target;
use countersign_consent::ids::{ApprovalId, GrantId, Id};
use countersign_consent::text::{count, listed, visible};
use countersign_consent::time::Seconds;
use countersign_consent::{Json, Result};
use countersign_control::{Control, GrantRequest, Listed, UnusedApproval, parse_duration};
use countersign_disk::paths;
use countersign_gate::client::is_client_plugin;
use countersign_gate::explain::DEFAULT_ACTOR;
use countersign_gate::{Gate, Launch};
use countersign_surfaces::terminal::{self, say};

use super::parsers::{grant_target, one_of, plain_name};
use crate::output::{self, Format};

#[derive(Args)]
#[command(after_help = "Examples:\n  \
    countersign grant ~/app --server fs --server git --for 4h\n  \
    countersign grant ~/app --actor claude\n  \
    countersign grant ~/app/build --allow delete --uses 5\n  \
    countersign grant site:docs.rs --server fetch\n  \
    countersign grant 'command:cargo test' 'command:cargo build'")]
pub(super) struct Grant {
    /// A folder, `item:ACCOUNT/…` or `command:PROGRAM`, with everything beneath it; or `site:HOST`, or
    /// `site:*.DOMAIN` for a domain and its subdomains
    #[arg(value_name = "PLACE", default_value = ".", value_parser = grant_target)]
    places: Vec<Target>,
    /// What to allow. Sharing and unknown calls can never be granted [default: read,create,update for
    /// a folder or an item, connect for a site, and execute for a command]
    #[arg(long, value_name = "CATEGORY", value_delimiter = ',')]
    #[arg(value_parser = one_of(Category::ALL, Category::word), hide_possible_values = true)]
    allow: Vec<Category>,
    /// A server that it applies to [default: every server with a root there, and the hooks in that
    /// project. For a site or a command alone, the hooks in the current project]
    #[arg(long = "server", value_name = "NAME", value_delimiter = ',')]
    servers: Vec<String>,
    /// How long it lasts, 168h at most [default: the `grant-ttl` setting, 8h]
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    lasts: Option<Seconds>,
    /// The most calls that it covers, in all sessions together [default: any number]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    uses: Option<u32>,
    /// Only for this agent: the one whose `serve` token has this name, or else local hosts with this
    /// `--actor` [default: every local host, and no agent with a token]
    #[arg(long, value_name = "NAME", value_parser = plain_name)]
    actor: Option<String>,
    /// Only for this session [default: every session]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

impl Grant {
    /// What `countersign grant . --server NAMES` would parse to.
    pub(super) fn for_current_folder(servers: &[&str]) -> Result<Self> {
        Ok(Self {
            places: vec![Target::Subtree(Resource::Path(paths::from_command_line(".")?))],
            allow: Vec::new(),
            servers: servers.iter().map(ToString::to_string).collect(),
            lasts: None,
            uses: None,
            actor: None,
            session: None,
        })
    }

    pub(super) fn run(self, control: &Control) -> Result<()> {
        let gate = Gate::new(Launch {
            home: control.home().to_owned(),
            actor: DEFAULT_ACTOR.to_owned(),
            token: None,
            agent_token: None,
        });
        self.introduce_trusted_servers(control, &gate)?;
        let Self { places, allow, servers, lasts, uses, actor, session } = self;
        let request = GrantRequest {
            categories: allow,
            places,
            servers,
            actor,
            session: session.map(Into::into),
            lasts,
            uses: uses.map(Into::into),
            project: super::hooked::current_project(),
        };
        super::hooked::introduce_for_grant(control, &gate, &request)?;
        gate.close();
        super::guarded::start_for_grant(control, &request)?;
        let draft = control.grants.draft(&request)?;
        say("Without asking, agents may:")?;
        draft.terms.allows().iter().try_for_each(|line| say(&format!("  {line}")))?;
        say(&format!("  {}", draft.terms.bounds()))?;
        for server in &draft.servers {
            let runs = if server.command.is_empty() {
                "a provider".into()
            } else if is_client_plugin(&server.name) {
                format!("what hooks see in {}", listed(&server.roots))
            } else {
                Json::of(&masked_command(&server.command)).text()
            };
            let plugins = listed(server.plugins.iter().map(|(name, _)| name));
            say(&visible(&format!("{} is {runs}, with plugins: {plugins}", server.name)))?;
        }
        say("Sharing, and whatever policy marks each-time, will still ask.")?;
        draft.notes.iter().try_for_each(|note| say(note))?;
        say_released(&control.grants.would_release(&draft.terms)?)?;
        let (id, released) =
            control.grants.sign(&terminal::unlock(control, "sign this grant")?, &draft.terms)?;
        report(&id, released);
        Ok(())
    }

    /// Fetches the tool list of each trusted server that the grant could name, because a grant pins
    /// it.
    fn introduce_trusted_servers(&self, control: &Control, gate: &Gate) -> Result<()> {
        let overlaps = |root: &String| {
            let mut places = self.places.iter().filter_map(|place| place.resource()?.as_path());
            places.any(|place| paths::is_within(place, root) || paths::is_within(root, place))
        };
        for (name, config) in &control.snapshots.current()?.servers {
            if self.servers.contains(name)
                || (self.servers.is_empty() && config.roots.iter().any(overlaps))
            {
                countersign_mcp::introduce(gate, name)?;
            }
        }
        Ok(())
    }
}

fn say_released(waiting: &[Listed]) -> Result<()> {
    if !waiting.is_empty() {
        say(&format!("Signing releases {}:", count(waiting.len(), "waiting call")))?;
    }
    waiting.iter().try_for_each(|call| say(&format!("  {}  {}", call.id, call.headline)))
}

pub(super) fn report(grant: &GrantId, released: usize) {
    output::note(&format!("Granted {grant}. `countersign revoke {grant}` ends it."));
    if released > 0 {
        output::note(&format!("It also covers {}.", count(released, "other waiting request")));
    }
}

#[derive(Args)]
pub(super) struct List {
    /// List only the approvals that are signed and not used yet. JSON has them only with this
    #[arg(long)]
    unused: bool,
    #[command(flatten)]
    format: Format,
}

impl List {
    pub(super) fn run(self, control: &Control) -> Result<()> {
        let unused = control.grants.unused_approvals()?;
        if self.unused {
            return list_unused(&unused, self.format);
        }
        list_grants(control, self.format)?;
        if self.format.json || unused.is_empty() {
            return Ok(());
        }
        output::note("\nSigned, and not used yet. `countersign revoke ID` takes one back.");
        list_unused(&unused, self.format)
    }
}

fn list_unused(unused: &[UnusedApproval], format: Format) -> Result<()> {
    let headings = ["ID", "SCOPE", "ENDS", "CALL"];
    output::listing(format, unused, "No approval is waiting to be used.", headings, |approval| {
        let UnusedApproval { listed, scope, ends, .. } = approval;
        [listed.id.to_string(), scope.to_string(), ends.clone(), listed.headline.clone()]
    })
}

fn list_grants(control: &Control, format: Format) -> Result<()> {
    let headings = ["ID", "KIND", "SERVERS", "ACTOR", "SESSION", "USES", "ENDS", "ALLOWS"];
    output::listing(format, &control.grants.list()?, "No grant is in force.", headings, |grant| {
        [
            grant.id.to_string(),
            grant.kind.to_string(),
            grant.servers_label(),
            grant.actor_label(),
            grant.session.as_ref().map_or("all".into(), ToString::to_string),
            grant.uses_label(),
            grant.ends.clone(),
            grant.allows.join("; "),
        ]
    })
}

#[derive(Args)]
pub(super) struct Revoke {
    /// A grant or an unused approval, from `countersign grants`. A unique prefix will do
    id: String,
}

impl Revoke {
    pub(super) fn run(self, control: &Control) -> Result<()> {
        let id = control.grants.resolve(&self.id)?;
        // This is only for the note below, so a failure must not keep anything from being revoked.
        let is_approval = id.starts_with(ApprovalId::PREFIX);
        let unused = is_approval.then(|| control.grants.unused_approvals().ok()).flatten();
        let own = unused.into_iter().flatten().find(|it| it.listed.id.as_str() == id);
        control.grants.revoke(&id)?;
        output::note(&format!("Revoked {}.", visible(&id)));
        if let Some(grant) = own.and_then(|approval| approval.grant) {
            output::note(&format!(
                "The grant that it made is still in force. `countersign revoke {grant}` ends it."
            ));
        }
        Ok(())
    }
}
