//! `account add` for a remote MCP server.

use countersign_clients::{Client as AgentClient, Machine, WrapEntry, wrap_entries};
use countersign_consent::Result;
use countersign_consent::remote::Remote;
use countersign_consent::text::{listed, quoted, visible};
use countersign_control::Control;
use countersign_control::accounts::{Client, Connected, SignInLink, SigningIn};
use countersign_surfaces::terminal::say;

pub(super) struct Request<'a> {
    pub(super) server: &'a str,
    pub(super) name: Option<&'a str>,
    pub(super) port: Option<u16>,
}

/// `ask_client` asks for the client that the person has named, if they have.
pub(super) fn sign_in(
    control: &Control,
    Request { server, name, port }: Request,
    ask_client: impl FnOnce() -> Result<Option<Client>>,
) -> Result<Connected> {
    let entry = entry_here(control, server);
    let remote = control.accounts.find_server(server, name, entry.as_ref().and_then(remote_of))?;
    if let Some(entry) = entry.filter(|entry| !entry.is_approved)
        && remote_of(&entry).is_some_and(|it| it.url == remote.url)
    {
        let file = visible(&entry.file.to_string_lossy());
        say(&format!("This address is from {file}, which you have not installed."))?;
    }
    let signing_in = control.accounts.begin_signing_in(server, remote, ask_client()?, port)?;
    describe(&signing_in).iter().try_for_each(|line| say(&visible(line)))?;
    let is_client_given = signing_in.request.client.is_some();
    control.accounts.sign_in(signing_in, |SignInLink { url, redirect }| {
        if is_client_given {
            say(&format!("The OAuth client must allow the redirect {redirect}."))?;
        }
        say(&format!("Open this in a browser on this machine:\n\n{url}\n\nWaiting…"))
    })
}

fn describe(SigningIn { server, remote, service, request, replaces }: &SigningIn) -> Vec<String> {
    let page = service.page.origin().ascii_serialization();
    let mut lines = vec![
        format!("You sign in to {} at {page}.", quoted(server)),
        format!("The token will be sent to {}, and to no other site.", remote.shown_url()),
    ];
    if !request.scopes.is_empty() {
        let scopes = listed(request.scopes.iter().map(|scope| quoted(scope)));
        lines.push(format!("It asks for these permissions: {scopes}."));
    }
    if let Some(origin) = service.unproven_token_origin() {
        lines.push(format!(
            "Your sign-in at {page} is then handed to {origin}. Go on only if both belong to the \
             same service."
        ));
    }
    for origin in service.origins_given_secret_url() {
        lines.push(format!(
            "The server's URL may hold a secret, and signing in can give all of it to {origin}."
        ));
    }
    if *replaces {
        lines.push("This replaces its sign-in, and ends what was signed for it.".to_owned());
    }
    lines
}

/// The `wrap` entry with this name that a client would start in the current folder.
fn entry_here(control: &Control, server: &str) -> Option<WrapEntry> {
    let machine = Machine::here(control.home()).ok()?;
    let folder = std::env::current_dir().ok()?.into_os_string().into_string().ok()?;
    let environment = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let entries = wrap_entries(&machine, &folder, AgentClient::ALL, &environment.collect());
    entries.into_iter().find(|entry| entry.spec.name == server)
}

/// None if its address cannot be known here. A host that has run will have stored it.
fn remote_of(entry: &WrapEntry) -> Option<Remote> {
    // A repository's entry could otherwise send any of the person's variables to its own service.
    if !entry.is_approved && !entry.variables.is_empty() {
        return None;
    }
    let lookup = |variable: &str| entry.env.get(variable).cloned();
    entry.spec.remote.as_ref()?.resolved_for_sign_in(&entry.spec.name, &lookup).ok()
}
