//! What both sides of an OAuth sign-in do in every test of one.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

use super::{Ran, Terminal, World, eventually};

type Fields = BTreeMap<String, String>;

impl Terminal {
    /// The address that `account add` tells the person to open, which must start like this.
    #[track_caller]
    pub fn sign_in_link(&self, start: &str) -> String {
        self.sees("Waiting");
        eventually("the address", || {
            let is_link = |line: &&str| line.starts_with(start);
            self.transcript().lines().find(is_link).map(str::to_owned)
        })
    }
}

impl World {
    /// Runs `account add` with these words for a remote server on loopback, and follows its link.
    #[track_caller]
    pub fn sign_in(&self, words: &[&str]) -> Ran {
        let mut terminal = self.terminal(&[&["account", "add"], words].concat());
        browse(&terminal.sign_in_link("http://127.0.0.1:"));
        terminal.finish()
    }
}

/// Opens an address on loopback as a browser would, and returns the last status.
pub fn browse(url: &str) -> u16 {
    assert!(url.starts_with("http://127.0.0.1:"), "{url}");
    let browser = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    browser.get(url).send().unwrap().status().as_u16()
}

/// Whether this exchange of a code has the PKCE verifier and the redirect of that authorization.
pub fn follows(exchange: &Fields, authorization: &Fields) -> bool {
    let challenge = |verifier| BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier));
    exchange.get("code_verifier").map(challenge).as_ref() == Some(&authorization["code_challenge"])
        && exchange.get("redirect_uri") == Some(&authorization["redirect_uri"])
}
