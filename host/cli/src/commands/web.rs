//! `web` and `device`.

use std::path::Path;

use clap::{Args, Subcommand};
use countersign_consent::Result;
use countersign_consent::device::DeviceRule;
use countersign_consent::effect::Category;
use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::KeyId;
use countersign_consent::text::{listed, visible};
use countersign_control::Control;
use countersign_control::devices::Origin;
use countersign_surfaces::terminal::{self, say};
use countersign_surfaces::web::{self, Port, Remote};
use serde::Serialize;

use super::page_port::{self, USUAL_PROXY_PORT};
use super::parsers::{one_of, plain_name};
use crate::output::{self, Format};

#[derive(Subcommand)]
pub(super) enum Web {
    /// Review and sign requests in a browser, or on a phone
    Web(Serve),
    /// Pair a passkey, and say what it may approve
    #[command(subcommand)]
    #[command(after_help = "Examples:\n  \
        countersign device pair\n  \
        countersign device remove phone")]
    Device(Device),
}

#[derive(Args)]
#[command(after_help = "Examples:\n  countersign web\n  \
    countersign web --origin https://laptop.example.ts.net")]
pub(super) struct Serve {
    /// The page's port on localhost; 0 takes a free one. A passkey works only where it was paired
    /// [default: that of a run's page, or else $COUNTERSIGN_PAGE or 7461]
    #[arg(long)]
    port: Option<u16>,
    /// Also serve a phone, which reaches this name through your own HTTPS proxy and signs by passkey
    #[arg(long, value_name = "https://NAME", value_parser = remote_origin)]
    origin: Option<Origin>,
    /// The loopback port for that proxy to forward to
    #[arg(long, value_name = "PORT", default_value_t = USUAL_PROXY_PORT, requires = "origin")]
    proxy_port: u16,
}

#[derive(Subcommand)]
pub(super) enum Device {
    /// Print a link that makes a passkey, and confirm it. A run or `countersign web` must serve the page
    Pair {
        /// What to call it [default: `computer`, or `phone` for an https origin]
        #[arg(value_parser = device_name)]
        name: Option<String>,
        /// Where the page runs: on localhost, or as given to `countersign web --origin`
        /// [default: http://localhost:7461, or the port in $COUNTERSIGN_PAGE]
        #[arg(long)]
        origin: Option<Origin>,
    },
    /// List the paired devices and their rules
    List(Format),
    /// Sign the rule for what a device may approve, in place of its last one
    Allow(Allow),
    /// Unpair a device
    Remove {
        /// Its name or id
        device: String,
    },
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  countersign device allow phone --server fs --allow read,update"
)]
pub(super) struct Allow {
    /// Its name or id
    device: String,
    /// What it may approve: read, create, update, delete, connect, execute, share, unknown
    #[arg(long, value_name = "CATEGORY", value_delimiter = ',')]
    #[arg(default_value = "read,create,update")]
    #[arg(value_parser = one_of(Category::ALL, Category::word), hide_possible_values = true)]
    allow: Vec<Category>,
    /// A server that it may approve calls to [default: every server]
    #[arg(long = "server", value_name = "NAME", value_delimiter = ',', value_parser = plain_name)]
    servers: Vec<String>,
    /// A scope that it may sign with
    #[arg(long = "scope", value_name = "SCOPE", value_delimiter = ',')]
    #[arg(default_value = "once,session", value_parser = one_of(ScopeKind::ALL, ScopeKind::word))]
    scopes: Vec<ScopeKind>,
    /// Also let it classify an unknown tool, along with a call that it may then approve
    #[arg(long)]
    classify: bool,
}

#[derive(Serialize)]
struct Listing {
    id: KeyId,
    name: String,
    origin: String,
    rule: Option<DeviceRule>,
}

fn remote_origin(text: &str) -> Result<Origin, &'static str> {
    let origin: Origin = text.parse()?;
    origin
        .local_port()
        .map_or(Ok(origin), |_| Err("expected https://NAME; for localhost, use --port"))
}

fn device_name(name: &str) -> Result<String, String> {
    countersign_consent::text::check_name("a device", name).map(|()| name.to_owned())
}

fn describe_rule(DeviceRule { servers, categories, scopes, may_classify }: &DeviceRule) -> String {
    let servers = servers.as_ref().map_or("every server".to_owned(), listed);
    let classify = if *may_classify { "; and classify tools" } else { "" };
    format!("{} on {servers}; scopes: {}{classify}", listed(categories), listed(scopes))
}

fn distinct<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items.dedup();
    items
}

impl Web {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        let control = Control::open(home)?;
        match self {
            Self::Web(Serve { port, origin, proxy_port }) => {
                let port = match port {
                    Some(port) => Port::Exactly(port),
                    None => Port::Usually(page_port::usual()?),
                };
                web::serve(control, port, origin.map(|origin| Remote { origin, port: proxy_port }))
            }
            Self::Device(Device::Pair { name, origin }) => {
                let origin = origin.map_or_else(|| page_port::usual().map(Origin::local), Ok)?;
                let default_name = if origin.local_port().is_some() { "computer" } else { "phone" };
                let name = name.as_deref().unwrap_or(default_name);
                web::pair(&control, name, origin)?;
                output::note(&format!(
                    "Paired. It can do nothing until you give it a rule:\n  \
                     countersign device allow {name}"
                ));
                Ok(())
            }
            Self::Device(Device::List(format)) => list(&control, format),
            Self::Device(Device::Allow(allow)) => allow.run(&control),
            Self::Device(Device::Remove { device }) => {
                let name = visible(&control.devices.remove(&device)?.name);
                output::note(&format!(
                    "Removed {name}. Its grants, classifications and unused approvals have ended."
                ));
                Ok(())
            }
        }
    }
}

fn list(control: &Control, format: Format) -> Result<()> {
    let devices = control.devices.list()?.into_iter();
    let rows: Vec<_> = devices
        .map(|d| Listing { id: d.id(), name: d.name, origin: d.origin, rule: d.rule })
        .collect();
    let if_empty = "No device is paired. See `countersign device pair --help`.";
    output::listing(format, &rows, if_empty, ["NAME", "ORIGIN", "MAY APPROVE"], |row| {
        let rule = row.rule.as_ref().map_or("nothing".to_owned(), describe_rule);
        [row.name.clone(), row.origin.clone(), rule]
    })
}

impl Allow {
    fn run(self, control: &Control) -> Result<()> {
        let device = control.devices.find(&self.device)?;
        let rule = DeviceRule {
            servers: Some(distinct(self.servers)).filter(|servers| !servers.is_empty()),
            categories: distinct(self.allow),
            scopes: distinct(self.scopes),
            may_classify: self.classify,
        };
        say(&visible(&format!(
            "With its passkey alone, {} ({}) may:",
            device.name, device.origin
        )))?;
        say(&visible(&format!("  approve {}", describe_rule(&rule))))?;
        say("  see every request, grant and audit entry, and deny and revoke")?;
        if let Some(old) = &device.rule {
            say(&visible(&format!("This replaces: {}", describe_rule(old))))?;
            say(
                "Its grants, classifications and unused approvals that the new rule does not allow will end.",
            )?;
        }
        control.devices.allow(&terminal::unlock(control, "sign this rule")?, &device.id(), rule)?;
        output::note("Signed. `countersign device remove` ends it.");
        Ok(())
    }
}
