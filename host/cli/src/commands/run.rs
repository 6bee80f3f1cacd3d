//! `run`: showing a run's terms, taking the signature, and reporting how it ended.

#[cfg(target_os = "linux")]
mod waiting;

use std::path::Path;

use clap::Args;
use countersign_consent::Result;
use countersign_consent::site::Site;
use countersign_consent::time::Seconds;
use countersign_control::parse_duration;

use super::page_port::PagePort;
use super::parsers::{plain_name, real_path};

#[derive(Args)]
#[command(after_help = "Examples:\n  \
    countersign run -- claude\n  \
    countersign run --site registry.npmjs.org --publish 3000 -- codex\n  \
    countersign run --dry-run -- claude")]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a sandbox"))]
pub(super) struct Run {
    /// A site that the agent may connect to without asking
    #[arg(long = "site", value_name = "HOST[:PORT]")]
    sites: Vec<Site>,
    /// Another folder that it may read
    #[arg(long, value_name = "DIR", value_parser = real_path)]
    read: Vec<String>,
    /// Another folder that it may write. The checkpoint does not include it
    #[arg(long, value_name = "DIR", value_parser = real_path)]
    write: Vec<String>,
    /// A port inside the run that you want to open on localhost
    #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
    publish: Vec<u16>,
    /// The port of the page on which you decide; 0 takes a free one [default: $COUNTERSIGN_PAGE, or 7461]
    #[arg(long, value_name = "PORT|off")]
    page: Option<PagePort>,
    /// One more of your environment variables to give it
    #[arg(long = "variable", value_name = "NAME")]
    variables: Vec<String>,
    /// An MCP server from the repository's own files, which may have the variables of yours that it names
    #[arg(long = "server", value_name = "NAME")]
    servers: Vec<String>,
    /// An MCP server that gets the project as well as its credentials. The agent could then take those
    #[arg(long = "server-with-project", value_name = "NAME")]
    servers_with_project: Vec<String>,
    /// How long the run may last, 168h at most [default: the `grant-ttl` setting, 8h]
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    lasts: Option<Seconds>,
    /// The agent's name in prompts, policies and the audit log [default: the client's, or `agent`]
    #[arg(long, value_name = "NAME", value_parser = plain_name)]
    actor: Option<String>,
    /// Go ahead though the agent could read a forbidden file from git's history
    #[arg(long)]
    expose_history: bool,
    /// Print the terms and every mount, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, print JSON
    #[arg(long, requires = "dry_run")]
    json: bool,
    /// The program to run, and its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

#[cfg(not(target_os = "linux"))]
impl Run {
    pub(super) fn run(self, _: &Path) -> Result<()> {
        Err(countersign_consent::Reason::SandboxUnavailable.because(
            "a run needs Linux. Here, guard your agent's tools with `countersign install`.",
        ))
    }
}

#[cfg(target_os = "linux")]
mod on_linux {
    use std::time::Instant;

    use countersign_consent::signed::Channel;
    use countersign_consent::text::visible;
    use countersign_control::Control;
    use countersign_disk::{io_refusal, paths};
    use countersign_run::{Ended, Request, watchdog};
    use countersign_surfaces::announce::NotifySettings;
    use countersign_surfaces::terminal;
    use countersign_surfaces::web::RunPage;

    use super::{PagePort, Path, Result, Run, waiting};
    use crate::output;

    impl Run {
        pub(crate) fn run(self, home: &Path) -> Result<()> {
            let is_host = watchdog::become_host();
            let request = Request {
                state_directory: paths::from_command_line(&home.to_string_lossy())?.into(),
                working_directory: paths::from_command_line(".")?,
                environment: watchdog::persons_environment(),
                command: self.command,
                read: self.read,
                write: self.write,
                sites: self.sites,
                publish: self.publish,
                variables: self.variables,
                servers: self.servers,
                servers_with_project: self.servers_with_project,
                actor: self.actor,
                lasts: self.lasts,
                expose_history: self.expose_history,
                is_dry: self.dry_run,
            };
            if !is_host {
                std::process::exit(watchdog::watch(&request)?);
            }
            let page = self.page.map_or_else(PagePort::from_environment, Ok)?.number();
            let Ended { summary, outcome } = host(request, page, self.json)?;
            summary.iter().for_each(|line| output::note(&visible(line)));
            std::process::exit(outcome?)
        }
    }

    fn host(request: Request, page: Option<u16>, as_json: bool) -> Result<Ended> {
        let began = Instant::now();
        // Nothing that the host starts may find a program or a setting in the project by accident.
        std::env::set_current_dir("/").map_err(|error| io_refusal("/", &error))?;
        let (is_dry, state_directory) = (request.is_dry, request.state_directory.clone());
        waiting::check_published(&request.publish, page, &state_directory)?;
        let run = countersign_run::Run::prepare(request)?;
        if is_dry {
            if as_json {
                output::json(run.plan())?
            } else {
                output::print(&run.plan().text(true))?
            }
            return Ok(Ended { summary: Vec::new(), outcome: Ok(0) });
        }
        terminal::require_person("run")?;
        let (terms, control) = (run.terms()?, Control::open(&state_directory)?);
        let notify = NotifySettings::from_environment()?;
        let page = page.map(|port| RunPage::start(&state_directory, port)).transpose()?;
        terminal::say(&run.plan().text(false))?;
        let signer = control.key.unlock(
            Channel::Cli,
            &terminal::ask_passphrase_after_work("Your passphrase, to start this run: ", began)?,
        )?;
        let (grant, _) = control.grants.sign(&signer, &terms)?;
        drop(signer);
        terminal::say(&format!("Signed. `countersign revoke {grant}` ends the run."))?;
        page.as_ref().map(RunPage::print_link).transpose()?;
        run.start(&grant, waiting::console(control, notify, terms.session)?)
    }
}
