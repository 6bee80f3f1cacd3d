//! A categorizer to stack on another: it marks effects on likely secret files each-time, so that no
//! grant or waiver covers them.

use countersign_plugin::path::{self, Matching};
use countersign_plugin::{Call, Categorizer, Effect, KnownTool, Object, Operand, Result, export};

/// Files, and folders with all that they hold, wherever they are.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd",
    ".git-credentials", ".vault-token", ".s3cfg", ".boto", ".dockercfg", "kubeconfig",
    "credentials.json", ".credentials.json", "application_default_credentials.json",
    ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".password-store",
    ".config/gcloud", ".config/gh", ".docker/config.json", ".gem/credentials",
    ".cargo/credentials", ".cargo/credentials.toml", ".terraform.d/credentials.tfrc.json",
];

/// A file name's start and end.
#[rustfmt::skip]
const PATTERNS: &[(&str, &str)] = &[
    (".env.", ""), ("", ".env"),
    ("id_rsa", ""), ("id_dsa", ""), ("id_ecdsa", ""), ("id_ed25519", ""),
    ("", ".pem"), ("", ".key"), ("", ".p8"), ("", ".p12"), ("", ".pfx"), ("", ".ppk"),
    ("", ".jks"), ("", ".keystore"), ("", ".kdbx"), ("", ".tfstate"), ("", ".tfstate.backup"),
    ("client_secret", ".json"), ("service-account", ".json"), ("service_account", ".json"),
];

/// Endings of the templates and public halves that sit beside secrets.
const HARMLESS: &[&str] = &[".example", ".sample", ".template", ".dist", ".pub"];

struct Secrets;

export!(Secrets: Categorizer);

impl Categorizer for Secrets {
    /// None: this works from the effects of the categorizers before it, whatever the tool.
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        Ok(Vec::new())
    }

    fn categorize(_call: &Call, earlier: &[Effect]) -> Result<Vec<Effect>> {
        let on_secret = |effect: &&Effect| match &effect.operand {
            Operand::Path(path) => leads_to_secret(path),
            Operand::None | Operand::Item(_) => false,
        };
        let unmarked = earlier.iter().filter(|effect| effect.each_time.is_none());
        let mark =
            |effect: &Effect| effect.clone().each_time("this file is likely to hold secrets");
        Ok(unmarked.filter(on_secret).map(mark).collect())
    }
}

/// A link with a harmless name can lead to a secret, and one with a secret's name to anything.
fn leads_to_secret(path: &str) -> bool {
    is_secret(path)
        || path::look_up(path, Matching::Exact).is_some_and(|facts| is_secret(&facts.real))
}

/// Ignores case, as some file systems do.
fn is_secret(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let file = path.rsplit('/').next().unwrap_or_default();
    if HARMLESS.iter().any(|ending| file.ends_with(ending)) {
        return false;
    }
    let bracketed = format!("{path}/");
    NAMES.iter().any(|name| bracketed.contains(&format!("/{name}/")))
        || PATTERNS.iter().any(|(start, end)| file.starts_with(start) && file.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::is_secret;

    #[test]
    fn secrets_are_known_by_name_in_any_case() {
        let names = ".env .ENV .env.local prod.env id_ed25519 tls/site.key .npmrc .aws \
                     .aws/sso/cache/a .config/gcloud/db client_secret_12.json";
        for name in names.split(' ') {
            assert!(is_secret(&format!("/w/{name}")), "{name}");
        }
    }

    #[test]
    fn their_harmless_neighbours_are_not() {
        let names = ".env.example .environment .env/lib/site.py id_rsa.pub monkey .aws-notes/a \
                     .config/ghostty/config src/credentials.rs";
        for name in names.split(' ') {
            assert!(!is_secret(&format!("/w/{name}")), "{name}");
        }
    }
}
