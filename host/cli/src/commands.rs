//! The command line. Each group of commands has its arguments and its work in a module of its own.

mod accounts;
mod approvals;
mod audit;
mod checkpoints;
mod classify;
mod clients;
mod elevate;
mod explain;
mod grants;
mod guarded;
pub(crate) mod help;
pub(crate) mod hook;
mod hooked;
mod hosts;
mod lineage;
mod page_port;
mod parsers;
mod pending;
mod plugin;
mod policy;
mod readsets;
mod remote_flags;
mod review;
mod run;
mod serve;
mod sessions;
mod test;
mod trust;
mod web;

use std::path::Path;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use countersign_consent::Result;
use countersign_control::Control;

use crate::output::{self, Format};

const EXAMPLES: &str = "\
Examples:
  countersign demo
  countersign init
  countersign run -- claude
  countersign review

`countersign COMMAND --help` says more about a command.
State lives in $COUNTERSIGN_HOME, or else in the platform's folder for
application data. COUNTERSIGN_LOG=info logs each call to stderr as a line of
JSON, without its arguments.";

/// A consent host for AI agents' tool calls:
/// the model proposes, the host verifies, a person signs
#[derive(Parser)]
#[command(name = "countersign", version, verbatim_doc_comment, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a scripted agent through the real gate, in a throwaway folder
    Demo,
    /// Seal a key under a passphrase, and trust a preset policy
    #[command(after_help = "Example:\n  countersign init --policy reads-pass")]
    Init(trust::Init),
    /// Run an agent in a sandbox, under terms that you sign once
    Run(run::Run),
    #[command(flatten)]
    Clients(clients::Clients),
    /// Guard one MCP server, local or remote, keeping its tool names
    #[command(after_help = "Examples:\n  \
        countersign wrap --name git --plugin git --root ~/app -- uvx mcp-server-git -r ~/app\n  \
        countersign wrap --name docs --url https://docs.example/mcp --bearer-from DOCS_TOKEN")]
    Wrap(Box<hosts::Wrap>),
    /// Serve every trusted server and provider on stdio
    #[command(after_help = "Example:\n  countersign mcp --actor claude")]
    Mcp(hosts::Mcp),
    #[command(flatten)]
    Serve(serve::Serve),
    #[command(flatten)]
    Hook(hook::Hook),
    #[command(flatten)]
    Elevate(elevate::Elevate),
    /// List the requests that are waiting for you
    Pending(Format),
    /// Show one request, with its arguments
    #[command(after_help = "Example:\n  countersign show 3f9a --full")]
    Show(approvals::Show),
    /// Show requests, and sign them with one passphrase
    #[command(after_help = "Examples:\n  \
        countersign approve 3f9a --scope session\n  \
        countersign approve 3f9a 77c0 b41e\n  \
        countersign approve --all\n\n\
        At the passphrase prompt, Tab offers another scope, denial, and the whole request.")]
    Approve(approvals::Approve),
    /// Deny requests
    #[command(after_help = "Examples:\n  \
        countersign deny 3f9a --reason 'not that file'\n  \
        countersign deny --all")]
    Deny(approvals::Deny),
    #[command(flatten)]
    Review(review::Review),
    #[command(flatten)]
    Web(web::Web),
    /// Say what the tools of a server do, where no plugin knows them
    Classify(classify::Classify),
    /// Sign a timed grant for a project
    Grant(grants::Grant),
    /// List the grants in force, and the approvals that have not been used yet
    #[command(after_help = "Examples:\n  countersign grants\n  countersign grants --unused --json")]
    Grants(grants::List),
    /// End a grant, or an approval that has not been used
    #[command(after_help = "Example:\n  countersign revoke gr_5c1e9b20a4f7d863")]
    Revoke(grants::Revoke),
    /// See what a run changed in the project, or undo it
    #[command(after_help = "Examples:\n  \
        countersign checkpoint list\n  \
        countersign checkpoint diff --stat\n  \
        countersign checkpoint restore cp_3f9a")]
    Checkpoint(checkpoints::Checkpoint),
    /// List, open, delegate and close sessions
    #[command(subcommand)]
    #[command(after_help = "Examples:\n  \
        countersign session list\n  \
        countersign session open --actor claude")]
    Session(sessions::Session),
    #[command(flatten)]
    Accounts(accounts::Accounts),
    #[command(flatten)]
    Readsets(readsets::Readsets),
    /// Show what changed in settings, policies and plugins, and sign it
    #[command(after_help = "Examples:\n  countersign trust\n  countersign trust --project ~/app")]
    Trust(trust::Trust),
    /// List settings, or change one
    #[command(subcommand)]
    #[command(after_help = "Examples:\n  \
        countersign config list\n  \
        countersign config set hold 30s")]
    Config(trust::Config),
    /// Say what the gate would make of a call, without running it
    Explain(explain::Explain),
    /// Write, test and trust plugins
    #[command(subcommand)]
    #[command(after_help = "Examples:\n  \
        countersign plugin new careful --lang python\n  \
        countersign plugin inspect fs\n  \
        countersign plugin add careful.wasm")]
    Plugin(plugin::Plugin),
    /// Check, test and compare policies
    #[command(subcommand)]
    #[command(after_help = "Examples:\n  \
        countersign policy check\n  \
        countersign policy test --policies policies --cases cases.toml\n  \
        countersign policy diff strict reads-pass")]
    Policy(policy::Policy),
    /// Play scenarios of calls and decisions in a throwaway installation
    Test(test::Test),
    /// List, verify and export the audit log
    #[command(subcommand)]
    #[command(after_help = "Examples:\n  \
        countersign audit list --outcome refused --since 2h\n  \
        countersign audit export audit.jsonl\n  \
        countersign audit verify audit.jsonl")]
    Audit(audit::Audit),
    /// Show whether calls are paused, and count the requests, grants and sessions
    Status(Format),
    /// End every approval and grant, and refuse every call
    Pause,
    /// Lift a pause
    Resume,
    /// Change your passphrase, or replace your key
    #[command(subcommand)]
    #[command(after_help = "Example:\n  countersign key passphrase")]
    Key(lineage::Key),
    /// Write the database, the sealed key and your files to one new file
    #[command(after_help = "Example:\n  countersign backup ~/countersign.backup")]
    Backup(lineage::Backup),
    /// Restore a backup, ending every approval and grant
    #[command(after_help = "Example:\n  countersign restore ~/countersign.backup")]
    Restore(lineage::Restore),
    /// Print the script that completes these commands in a shell
    #[command(after_help = "Examples:\n  \
        countersign completions bash > ~/.local/share/bash-completion/completions/countersign\n  \
        countersign completions zsh > ~/.zfunc/_countersign\n  \
        countersign completions fish > ~/.config/fish/completions/countersign.fish")]
    Completions { shell: Shell },
}

impl Cli {
    pub(crate) fn run(self, home: &Path) -> Result<()> {
        let control = || Control::open(home);
        match self.command {
            Command::Demo => crate::demo::run(),
            Command::Init(init) => init.run(home),
            Command::Run(run) => run.run(home),
            Command::Wrap(wrap) => wrap.run(home),
            Command::Mcp(mcp) => mcp.run(home),
            Command::Accounts(accounts) => accounts.run(home),
            Command::Clients(clients) => clients.run(home),
            Command::Hook(hook) => hook.run(home),
            Command::Elevate(elevate) => elevate.run(),
            Command::Readsets(readsets) => readsets.run(home),
            Command::Serve(serve) => serve.run(home),
            Command::Pending(format) => pending::list(&control()?, format),
            Command::Show(show) => show.run(&control()?),
            Command::Approve(approve) => approve.run(&control()?),
            Command::Deny(deny) => deny.run(&control()?),
            Command::Review(review) => review.run(home),
            Command::Web(web) => web.run(home),
            Command::Plugin(plugin) => plugin.run(home),
            Command::Policy(policy) => policy.run(home),
            Command::Test(test) => test.run(),
            Command::Classify(classify) => classify.run(home),
            Command::Grant(grant) => grant.run(&control()?),
            Command::Grants(list) => list.run(&control()?),
            Command::Revoke(revoke) => revoke.run(&control()?),
            Command::Checkpoint(checkpoint) => checkpoint.run(home),
            Command::Session(session) => session.run(&control()?),
            Command::Trust(trust) => trust.run(&control()?),
            Command::Config(config) => config.run(&control()?),
            Command::Explain(explain) => explain.run(home),
            Command::Audit(audit) => audit.run(home),
            Command::Status(format) => lineage::status(&control()?, format),
            Command::Pause => lineage::pause(home),
            Command::Resume => lineage::resume(&control()?),
            Command::Key(key) => key.run(&control()?),
            Command::Backup(backup) => backup.run(&control()?),
            Command::Restore(restore) => restore.run(home),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "countersign", &mut script);
                output::print(String::from_utf8_lossy(&script).trim_end())
            }
        }
    }
}
