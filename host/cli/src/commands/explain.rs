//! `explain`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use countersign_consent::limit::Charge;
use countersign_consent::session_history::{SessionHistory, host_of};
use countersign_consent::text::visible;
use countersign_consent::{Json, Result, run};
use countersign_disk::paths::PathContext;
use countersign_gate::Call;
use countersign_gate::explain::{
    DEFAULT_ACTOR, Explanation, Verdict, Workbench, describe_connection, explain, explain_call,
};

use super::parsers::{plain_name, real_path};
use crate::output::{self, Format};

#[derive(Args)]
#[command(after_help = "Examples:\n  \
    countersign explain --plugin fs --root . write_file '{\"path\": \"a.txt\", \"content\": \"\"}'\n  \
    countersign explain --server run connect '{\"site\": \"docs.rs\"}'\n  \
    countersign explain --read-site docs.rs --server run connect '{\"site\": \"crates.io\"}'")]
pub(super) struct Explain {
    /// The name or file of a plugin or a table, trusted or not; a later one is stacked on the first
    #[arg(long = "plugin", value_name = "PLUGIN")]
    plugins: Vec<String>,
    /// A folder in which the server resolves paths
    #[arg(long = "root", value_name = "DIR", value_parser = real_path)]
    roots: Vec<String>,
    /// The server's name. A trusted server brings its plugins, roots and settings [default: the first
    /// plugin's name]
    #[arg(long, visible_alias = "server", value_parser = plain_name)]
    name: Option<String>,
    /// A folder of Cedar files to use in place of the trusted policy
    #[arg(long, value_name = "DIR")]
    policies: Option<PathBuf>,
    /// The agent that makes the call
    #[arg(long, value_name = "NAME", default_value = DEFAULT_ACTOR, value_parser = plain_name)]
    actor: String,
    /// Suppose that the session has already read from this site
    #[arg(long = "read-site", value_name = "HOST", value_parser = host_of)]
    read_sites: Vec<String>,
    /// Suppose that the session has already read from this server
    #[arg(long = "read-server", value_name = "NAME", value_parser = plain_name)]
    read_servers: Vec<String>,
    /// Suppose that the session has already read a secret file
    #[arg(long)]
    read_secret: bool,
    tool: String,
    /// A JSON object
    #[arg(value_name = "ARGS_JSON", default_value = "{}", value_parser = object)]
    arguments: Json,
    #[command(flatten)]
    format: Format,
}

fn object(text: &str) -> Result<Json, String> {
    let value = Json::parse(text).map_err(|error| error.to_string())?;
    if value.is_object() { Ok(value) } else { Err("expected a JSON object".to_owned()) }
}

impl Explain {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        let bench = Workbench::open(home)?;
        let policy = bench.policy(self.policies.as_deref())?;
        let history = SessionHistory {
            servers: self.read_servers.into_iter().collect(),
            sites: self.read_sites.into_iter().collect(),
            secret: self.read_secret,
        };
        let is_from_run = self.name.as_deref() == Some(run::SERVER)
            && self.plugins.is_empty()
            && !bench.snapshot.servers.contains_key(run::SERVER);
        let explanation = if is_from_run {
            let (policy, paths) = (Arc::new(policy), PathContext::here(self.roots));
            describe_connection(policy, &self.actor, history, paths, &self.tool, &self.arguments)
                .map_or_else(Explanation::refused, explain)
        } else {
            let server = bench.server(self.name.as_deref(), self.plugins, self.roots)?;
            let server = bench.with_classification(server, &self.tool)?;
            explain_call(
                &server,
                policy,
                &self.actor,
                history,
                Call::tool(self.tool, self.arguments),
            )
        };
        if self.format.json { output::json(&explanation) } else { print(&explanation) }
    }
}

fn print(explanation: &Explanation) -> Result<()> {
    output::table(explanation.effects.iter().map(|explained| {
        // A reason to sign each time is not why an effect is refused.
        let each_time = explained.effect.each_time.clone();
        let each_time = each_time.filter(|_| explained.verdict != Verdict::Refuse);
        let why = each_time.unwrap_or_else(|| explained.rules.join(", "));
        [explained.verdict.to_string(), explained.effect.to_string(), why]
    }))?;
    for path in &explanation.left_out {
        output::print(&visible(&format!("Left out: {path}")))?;
    }
    for Charge { limit, count, is_partial } in explanation.charges() {
        let (rule, rate, more) = (limit.rule, limit.rate, if is_partial { " or more" } else { "" });
        output::print(&visible(&format!("Counts as {count}{more} of {rate}: {rule}")))?;
    }
    let grantable = explanation.effects.iter().all(|explained| explained.grantable);
    output::print(&visible(&match (
        explanation.verdict,
        explanation.reason.zip(explanation.detail.as_ref()),
    ) {
        (_, Some((reason, detail))) => format!("The call is refused ({reason}): {detail}"),
        (Verdict::Allow, _) => "The call runs without a question.".to_owned(),
        _ if grantable => "The call asks, unless a grant covers it.".to_owned(),
        _ => "The call asks each time.".to_owned(),
    }))
}
