//! `account add`, `list` and `remove`.

mod remote;

use std::path::Path;

use clap::{Args, Subcommand};
use countersign_consent::effect::DEFAULT_ACCOUNT;
use countersign_consent::route::SignIn;
use countersign_consent::text::{check_name, count, listed, quoted, visible};
use countersign_consent::{Reason, Result, ensure};
use countersign_control::Control;
use countersign_control::accounts::{AccountName, Client, Secret};
use countersign_surfaces::terminal::{ask_secret, say};

use super::parsers::plain_name;
use crate::output::{self, Format, cell};

#[derive(Subcommand)]
pub(super) enum Accounts {
    /// Connect, list and remove the accounts of providers and remote servers
    #[command(subcommand)]
    Account(Account),
}

#[derive(Subcommand)]
pub(super) enum Account {
    /// Sign in to a remote server, or connect or reconnect an account of a provider
    #[command(after_help = "Examples:\n  countersign account add tickets\n  \
        countersign account add google work --client-id 1234.apps.googleusercontent.com")]
    Add(Add),
    /// List the accounts, without their secrets
    #[command(after_help = "Examples:\n  countersign account list --json")]
    List(Format),
    /// Forget an account's secrets, and end its grants
    #[command(after_help = "Examples:\n  countersign account remove google work")]
    Remove(Which),
}

#[derive(Args)]
pub(super) struct Which {
    /// The name of a provider or a remote server
    #[arg(value_parser = plain_name)]
    server: String,
    /// What calls, policies and grants call the account [default: default]
    #[arg(value_parser = account_name)]
    name: Option<String>,
}

fn account_name(name: &str) -> Result<String, String> {
    check_name("an account", name).map(|()| name.to_owned())
}

#[derive(Args)]
pub(super) struct Add {
    #[command(flatten)]
    which: Which,
    /// For OAuth: the client that you registered with the service [default: the account's last]
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// For OAuth: the port on 127.0.0.1 that the browser comes back to [default: any free one]
    #[arg(long)]
    port: Option<u16>,
}

impl Accounts {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        let (Self::Account(command), control) = (self, Control::open(home)?);
        match command {
            Account::Add(add) => add.run(&control),
            Account::List(format) => list(&control, format),
            Account::Remove(Which { server, name }) => {
                let only = control.accounts.only_server_account(&server)?.map(|id| id.name);
                let name = name.or(only).unwrap_or_else(|| DEFAULT_ACCOUNT.to_owned());
                let id = AccountName { server, name };
                report("Removed", &id, control.accounts.remove(&id)?);
                output::note("The service still honours its token until you revoke it there.");
                Ok(())
            }
        }
    }
}

impl Add {
    fn run(self, control: &Control) -> Result<()> {
        let Self { which: Which { server, name }, client_id, port } = self;
        if !control.accounts.is_provider(&server)? {
            let request = remote::Request { server: &server, name: name.as_deref(), port };
            let connected =
                remote::sign_in(control, request, || client_id.map(ask_client).transpose())?;
            output::note(&format!(
                "Signed in to {}. Agents that are running can use it now.",
                quoted(&server)
            ));
            report_ended(connected.ended_grants);
            report_missing(&connected.missing_scopes);
            return Ok(());
        }
        let id = AccountName { server, name: name.unwrap_or_else(|| DEFAULT_ACCOUNT.to_owned()) };
        let connecting = control.accounts.begin_connecting(id.clone())?;
        let origins = visible(&listed(&connecting.origins));
        say(&format!("The account's token will be sent to {origins}, and nowhere else."))?;
        if connecting.replaces {
            say("This replaces its connection, and ends what was signed for it.")?;
        }
        let connected = match connecting.sign_in.clone() {
            SignIn::Token { .. } => {
                let detail = "this provider takes a token, not `--client-id` or `--port`.";
                ensure!(client_id.is_none() && port.is_none(), Reason::SignInFailed, detail);
                control.accounts.connect_with_token(connecting, &ask_secret("Token: ")?)?
            }
            SignIn::Oauth(service) => {
                let detail = "this provider signs in with OAuth. Register a desktop client with the \
                              service, and give its id as `--client-id`.";
                let client = client_id.map(ask_client).transpose()?.or(connecting.client.clone());
                let client = client.ok_or(Reason::SignInFailed.because(detail))?;
                let show = |url: &str| {
                    say(&format!("Open this in a browser on this machine:\n\n{url}\n\nWaiting…"))
                };
                control.accounts.connect_with_browser(
                    connecting,
                    &service,
                    client,
                    port.unwrap_or(0),
                    show,
                )?
            }
        };
        report("Connected", &id, connected.ended_grants);
        report_missing(&connected.missing_scopes);
        Ok(())
    }
}

fn report_missing(scopes: &[String]) {
    if !scopes.is_empty() {
        output::note(&format!(
            "These permissions were not granted: {}. Calls that need them will be refused. To \
             grant them, run this command again and allow them in the browser.",
            visible(&listed(scopes))
        ));
    }
}

fn ask_client(id: String) -> Result<Client> {
    let typed = ask_secret("Client secret (Enter if there is none): ")?;
    let secret = Some(typed.trim()).filter(|secret| !secret.is_empty()).map(Secret::new);
    Ok(Client { id: id.trim().to_owned(), secret })
}

fn report(done: &str, AccountName { server, name }: &AccountName, grants: usize) {
    output::note(&format!("{done} account {} of {}.", quoted(name), quoted(server)));
    report_ended(grants);
}

fn report_ended(grants: usize) {
    if grants > 0 {
        output::note(&format!("That ended {}.", count(grants, "grant")));
    }
}

fn list(control: &Control, format: Format) -> Result<()> {
    let headings = ["SERVER", "NAME", "SIGN-IN", "STATUS", "ORIGINS"];
    let none = "No account is connected. `countersign account add SERVER` connects one.";
    output::listing(format, &control.accounts.list()?, none, headings, |account| {
        let (AccountName { server, name }, status) = (account.id.clone(), account.status);
        [
            server,
            name,
            cell(account.sign_in.as_ref()),
            match account.missing_scopes.len() {
                0 => status.to_string(),
                missing => format!("{status}, without {}", count(missing, "permission")),
            },
            account.url.clone().unwrap_or_else(|| account.origins.join(", ")),
        ]
    })
}
