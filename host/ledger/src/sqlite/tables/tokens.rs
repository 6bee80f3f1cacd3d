//! The digests of agents' tokens. They are in a file of their own, which no backup holds, so a restore
//! brings back no removed token.

use countersign_consent::text::quoted;
use countersign_consent::{Digest, Reason, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::audit::{Event, Kind};
use crate::clock::wall_time;
use crate::directory::StateDir;
use crate::sqlite::tx::{Tx, text};
use crate::tokens::Token;

const FILE: &str = "tokens.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct TokenFile<T> {
    version: u32,
    tokens: T,
}

/// The file is replaced in one step, so reading it needs no transaction.
pub(in crate::sqlite) fn read(dir: &StateDir) -> Result<Vec<Token>> {
    let Some(bytes) = dir.read(FILE)? else { return Ok(Vec::new()) };
    let damaged = |_| {
        let advice = "Delete it from the state directory, and add the tokens again.";
        Reason::StateDamaged.because(format!("{FILE} is damaged. {advice}"))
    };
    let file: TokenFile<serde_json::Value> = serde_json::from_slice(&bytes).map_err(damaged)?;
    ensure!(
        file.version <= VERSION,
        Reason::HostOutdated,
        format!("a newer Countersign wrote {FILE}. Upgrade this one.")
    );
    serde_json::from_value(file.tokens).map_err(damaged)
}

fn check_name_is_free(tokens: &[Token], actor: &str) -> Result<()> {
    let taken = format!(
        "{} has a token already. Choose another name, or first run `countersign token remove {actor}`.",
        quoted(actor)
    );
    ensure!(tokens.iter().all(|token| token.actor != actor), Reason::TokenInvalid, taken);
    Ok(())
}

impl Tx<'_> {
    pub(crate) fn log_new_token(&self, actor: &str) -> Result<()> {
        check_name_is_free(&read(self.dir)?, actor)?;
        self.log_token(actor, "added")
    }

    pub(crate) fn add_token(&self, actor: &str, digest: Digest) -> Result<()> {
        let mut tokens = read(self.dir)?;
        check_name_is_free(&tokens, actor)?;
        tokens.push(Token { actor: actor.to_owned(), digest, added: wall_time().0 });
        self.write_tokens(&tokens)
    }

    pub(crate) fn remove_token(&self, actor: &str) -> Result<()> {
        let mut tokens = read(self.dir)?;
        let removed = tokens.extract_if(.., |token| token.actor == actor).count();
        // What was typed is not repeated, in case it was the token itself.
        ensure!(
            removed > 0,
            Reason::TokenInvalid,
            "no agent of that name has a token. See `countersign token list`."
        );
        self.log_token(actor, "removed")?;
        self.write_tokens(&tokens)
    }

    fn log_token(&self, actor: &str, outcome: &str) -> Result<()> {
        let event = Event::new(Kind::Token).outcome(outcome);
        self.record(Event { actor: Some(actor.to_owned()), ..event }).map(drop)
    }

    fn write_tokens(&self, tokens: &[Token]) -> Result<()> {
        self.dir.write(FILE, text(&TokenFile { version: VERSION, tokens }).as_bytes())
    }
}
