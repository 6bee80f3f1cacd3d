//! The tokens by which agents reach `serve`. Only their digests are stored.
//!
//! They are in a file of their own, which no backup holds, so a restore brings back no removed token.

use countersign_consent::text::quoted;
use countersign_consent::{Digest, Reason, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::audit::{Event, Kind};
use crate::tx::text;
use crate::{StateDir, Tx};

const FILE: &str = "tokens.json";
const VERSION: u32 = 1;
const PREFIX: &str = "ca_";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    /// Whom prompts, policies and the audit log name as the agent that has it.
    pub actor: String,
    pub digest: Digest,
    /// In milliseconds of Unix time.
    pub added: u64,
}

#[derive(Serialize, Deserialize)]
struct File<T> {
    version: u32,
    tokens: T,
}

impl StateDir {
    /// Read afresh each time, so that a removal takes effect at once.
    pub fn tokens(&self) -> Result<Vec<Token>> {
        let Some(bytes) = self.read(FILE)? else { return Ok(Vec::new()) };
        let damaged = |_| {
            let advice = "Delete it from the state directory, and add the tokens again.";
            Reason::StateDamaged.because(format!("{FILE} is damaged. {advice}"))
        };
        let file: File<serde_json::Value> = serde_json::from_slice(&bytes).map_err(damaged)?;
        ensure!(
            file.version <= VERSION,
            Reason::HostOutdated,
            format!("a newer Countersign wrote {FILE}. Upgrade this one.")
        );
        serde_json::from_value(file.tokens).map_err(damaged)
    }

    /// The token whose secret has this digest.
    pub fn token(&self, digest: &Digest) -> Result<Token> {
        let found = self.tokens()?.into_iter().find(|token| token.digest == *digest);
        found.ok_or_else(unknown)
    }
}

pub fn unknown() -> countersign_consent::Refusal {
    Reason::TokenInvalid.because(
        "the token is missing, wrong or removed. A person makes one with `countersign token add`.",
    )
}

impl Tx<'_> {
    /// Returns the secret, which is stored nowhere.
    pub fn add_token(&self, actor: &str) -> Result<String> {
        let mut tokens = self.dir.tokens()?;
        let taken = format!(
            "{} has a token already. Choose another name, or first run `countersign token remove {actor}`.",
            quoted(actor)
        );
        ensure!(tokens.iter().all(|token| token.actor != actor), Reason::TokenInvalid, taken);
        let secret = format!("{PREFIX}{}", hex::encode(crate::random::<32>()));
        let (digest, added) = (Digest::of(&secret), crate::wall_time().0);
        tokens.push(Token { actor: actor.to_owned(), digest, added });
        self.put_tokens(&tokens, actor, "added").map(|()| secret)
    }

    pub fn remove_token(&self, actor: &str) -> Result<()> {
        let mut tokens = self.dir.tokens()?;
        let removed = tokens.extract_if(.., |token| token.actor == actor).count();
        // What was typed is not repeated, in case it was the token itself.
        ensure!(
            removed > 0,
            Reason::TokenInvalid,
            "no agent of that name has a token. See `countersign token list`."
        );
        self.put_tokens(&tokens, actor, "removed")
    }

    fn put_tokens(&self, tokens: &[Token], actor: &str, outcome: &str) -> Result<()> {
        let event = Event::new(Kind::Token).outcome(outcome);
        self.record(Event { actor: Some(actor.to_owned()), ..event })?;
        self.dir.write(FILE, text(&File { version: VERSION, tokens }).as_bytes())
    }
}
