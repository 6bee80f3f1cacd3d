//! The page and passkeys, in a real browser.

mod batches;
mod browser;
mod classifying;
mod connection;
mod devices;
mod guards;
mod history;
#[cfg(target_os = "linux")]
mod limits;
mod of_run;
mod passkeys;
mod reading;
mod restoring;
mod rs256;
mod runs;
mod scopes;
mod server;
mod servers;
mod sets;
mod views;

use serde_json::{Value, json};

use super::Surface;
use crate::support::{PASSPHRASE, Terminal, World, assert_has};
use browser::Browser;
use server::{Server, printed};

/// A browser on a running `web`: on localhost with the passphrase, or as a phone with a passkey.
struct Page<const IS_PHONE: bool> {
    browser: Browser,
    server: Server,
    origin: String,
}

type Laptop = Page<false>;
type Phone = Page<true>;

const EVERYTHING: &[&str] = &[
    "--allow",
    "read,create,update,delete,share,unknown",
    "--scope",
    "once,session,wider,lease",
    "--classify",
];

impl<const IS_PHONE: bool> Page<IS_PHONE> {
    const NAME: &str = if IS_PHONE { "phone" } else { "computer" };

    /// Nothing is visited yet.
    fn launch(world: &World) -> Self {
        let mut browser = Browser::start();
        let remote = IS_PHONE.then(|| browser.string(json!(["proxy"])));
        let server = Server::start(world, remote.as_deref());
        if IS_PHONE {
            browser.act(json!(["forward", server.proxy_port()]));
        }
        Self { origin: remote.unwrap_or(server.origin()), browser, server }
    }

    /// Starts `device pair`, and opens its link.
    fn invite(&mut self, world: &World) -> (Terminal, String) {
        let terminal = world.terminal(&["device", "pair", "--origin", &self.origin]);
        let link = printed(&terminal, "#pair=", 1).remove(0);
        self.browser.visit(&link);
        self.browser.sees("Pair this device");
        (terminal, link)
    }

    /// Goes as far as the terminal's question, and compares the codes.
    fn offer(&mut self, world: &World) -> Terminal {
        let (terminal, _) = self.invite(world);
        self.browser.press("Make a passkey");
        let code = self.browser.text("#code");
        assert!(terminal.prompts() && code.len() == 7);
        assert_has(&terminal.transcript(), &format!("code {code}"));
        terminal
    }

    fn pair(&mut self, world: &World) {
        self.offer(world).answering(&[PASSPHRASE]).ok();
    }

    fn allow(world: &World, rule: &[&str]) {
        world.sign(&[&["device", "allow", Self::NAME], rule].concat()).ok();
    }

    /// Paired, given this rule, and signed in with the passkey.
    fn with_passkey(world: &World, rule: &[&str]) -> Self {
        let mut page = Self::launch(world);
        page.pair(world);
        Self::allow(world, rule);
        page.browser.press("Sign in with a passkey");
        page.browser.sees("manual mode");
        page
    }

    fn choose(&mut self, scope: &str) {
        self.browser.click(&format!("[name=scope][value={scope}]"));
    }

    /// The scope that is chosen, or null.
    fn chosen(&mut self) -> Value {
        self.browser.evaluate("document.querySelector('[name=scope]:checked')?.value")
    }

    /// What the request's passphrase field holds.
    fn typed(&mut self) -> Value {
        self.browser.evaluate("document.querySelector('#request [type=password]').value")
    }
}

impl<const IS_PHONE: bool> Surface for Page<IS_PHONE> {
    const CHANNEL: &str = if IS_PHONE { "device" } else { "web" };
    const COMMAND: &[&str] = if IS_PHONE { &["device", "pair"] } else { &["web", "--port", "0"] };

    fn is_available() -> bool {
        Browser::is_installed()
    }

    fn start(world: &World) -> Self {
        if IS_PHONE {
            // Each start is a new phone, on a new origin, in place of any earlier one.
            world.typing(&["device", "remove", Self::NAME], &[]);
            return Self::with_passkey(world, EVERYTHING);
        }
        let mut page = Self::launch(world);
        page.browser.visit(&page.server.link());
        page.browser.sees("manual mode");
        page
    }

    fn queue(&mut self, _: &World, id: &str) -> String {
        let listed = self.browser.text(&format!("#{id}"));
        let received = self.browser.string(json!(["received"]));
        let payloads: String =
            received.lines().filter(|line| line.contains("/api/queue")).collect();
        assert_has(&payloads, id);
        listed + &payloads
    }

    fn open(&mut self, _: &World, id: &str, scope: &str) -> String {
        self.browser.click(&format!("#{id}"));
        self.choose(scope);
        assert_eq!(
            self.browser.evaluate("document.querySelector('.detail :not(.sizes) > b, #queue b')"),
            json!(null)
        );
        self.browser.text("#request")
    }

    fn open_as(&mut self, _: &World, id: &str, category: &str, scope: &str) -> String {
        self.browser.click(&format!("#{id}"));
        self.browser.click(".classify summary");
        self.browser.click(&format!("[name=category][value={category}]"));
        self.browser.sees(&format!("Classifying this tool as {category}"));
        self.choose(scope);
        self.browser.text("#request")
    }

    fn sign(&mut self, passphrase: &str) -> String {
        if IS_PHONE {
            self.browser.press("Approve with a passkey");
        } else {
            self.browser.act(json!(["fill", "#request [type=password]", passphrase]));
            self.browser.press("Approve");
        }
        self.browser.text("main")
    }

    fn transcript(&mut self) -> String {
        let held = "JSON.stringify([document.documentElement.outerHTML, location.href, sessionStorage, \
            localStorage, [...document.querySelectorAll('input')].map(input => input.value)])";
        self.browser.string(json!(["evaluate", held]))
            + &self.browser.string(json!(["received"]))
            + &self.server.terminal.transcript()
    }
}

mod with_the_passphrase {
    suite!(super::Laptop:
        signing_once_runs_the_call_once,
        signing_for_the_session_covers_the_next_call,
        an_unknown_tool_is_classified_and_its_call_runs_on_one_signature,
        it_refuses_an_agents_shell_and_a_pipe,
        a_presentation_past_its_time_is_shown_afresh,
        a_change_after_the_preview_is_refused,
        five_wrong_passphrases_lock_the_surface,
        the_passphrase_is_in_no_file_and_on_no_screen,
        the_queue_holds_no_arguments,
        markup_and_escapes_stay_text,
        a_command_is_shown_line_by_line_above_its_effects,
        facts_are_in_view_and_stay_text,
    );
}

mod on_a_phone {
    suite!(super::Phone:
        signing_once_runs_the_call_once,
        signing_for_the_session_covers_the_next_call,
        an_unknown_tool_is_classified_and_its_call_runs_on_one_signature,
        it_refuses_an_agents_shell_and_a_pipe,
        a_presentation_past_its_time_is_shown_afresh,
        a_change_after_the_preview_is_refused,
        the_queue_holds_no_arguments,
        markup_and_escapes_stay_text,
    );
}
