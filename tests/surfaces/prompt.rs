//! The plain terminal prompt: `approve`.

mod layout;
mod several;

use serde_json::json;

use super::{Scene, Surface};
use crate::support::{PASSPHRASE, Terminal, World, assert_has, assert_lacks, eventually};

/// Waits for the passphrase prompt, and returns what is in view with it.
#[track_caller]
fn in_view(terminal: &Terminal) -> String {
    assert!(terminal.prompts(), "{}", terminal.transcript());
    terminal.screen()
}

/// Waits until the question about a choice follows this text, and types a line.
#[track_caller]
fn choose(terminal: &mut Terminal, after: &str, line: &str) {
    eventually(&format!("a choice after {after:?}"), || {
        let screen = terminal.screen();
        (screen.contains(after) && screen.trim_end().ends_with("then Enter:")).then_some(())
    });
    terminal.press(&format!("{line}\r"));
}

#[derive(Default)]
struct Prompt {
    terminal: Option<Terminal>,
    earlier: String,
}

impl Prompt {
    /// Runs a command as far as its passphrase prompt.
    fn run(&mut self, world: &World, arguments: &[&str]) -> String {
        self.earlier = self.transcript();
        in_view(self.terminal.insert(world.terminal(arguments)))
    }
}

impl Surface for Prompt {
    const CHANNEL: &str = "cli";
    const COMMAND: &[&str] = &["approve", "ap_000000000000"];

    fn start(_: &World) -> Self {
        Self::default()
    }

    fn queue(&mut self, world: &World, _: &str) -> String {
        world.run(&["pending"]).ok().out + &world.run(&["pending", "--json"]).ok().out
    }

    fn open(&mut self, world: &World, id: &str, scope: &str) -> String {
        self.run(world, &["approve", id, "--scope", scope])
    }

    fn open_as(&mut self, world: &World, id: &str, category: &str, scope: &str) -> String {
        self.run(world, &["approve", id, "--as", category, "--scope", scope])
    }

    fn sign(&mut self, passphrase: &str) -> String {
        let terminal = self.terminal.as_mut().unwrap();
        let before = terminal.transcript().len();
        terminal.answer(passphrase);
        terminal.prompts();
        terminal.transcript().split_off(before)
    }

    fn transcript(&mut self) -> String {
        self.earlier.clone() + &self.terminal.as_ref().map(Terminal::transcript).unwrap_or_default()
    }
}

suite!(Prompt:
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

#[test]
fn keys_typed_before_the_request_appears_approve_nothing() {
    let mut scene = Scene::new();
    let mut terminal = scene.world.terminal(&["approve", &scene.id]);
    terminal.press(&format!("{PASSPHRASE}\r"));
    assert!(terminal.prompts());
    terminal.answering(&[""]).refused("abandoned");
    scene.assert_still_waiting();
}

#[test]
fn effects_and_recipients_are_in_view_after_a_long_body() {
    let world = World::bare();
    world.fake_plugin("any-effect");
    let world = world.init("strict");
    let body = format!("{}THE END", "word\n".repeat(4000));
    let mut agent = world.wrap(&world.fixture("mail", &[]), &["--plugin", "any-effect"]);
    let id = agent
        .call("echo", json!({"text": body, "act": "recipients", "path": "eve@example.com"}))
        .pending();

    let screen = Prompt::default().open(&world, &id, "once");
    for part in
        ["wants to share", "Bcc      eve@example.com", "[shortened: 20007 bytes, sha256:", "--full"]
    {
        assert_has(&screen, part);
    }
    assert_lacks(&screen, "THE END");
    let full = world.run(&["show", &id, "--full"]).ok().out;
    assert_has(&full.split_whitespace().collect::<String>(), "THEEND");
    assert_lacks(&full, "shortened");
}

#[test]
fn with_no_plugin_a_last_short_argument_is_in_view() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("mail", &[]), &[]);
    let long = "x".repeat(20_000);
    let id = agent.call("echo", json!({"to": "ann@example.com", "a": long, "b": long, "c": long, "d": long, "bcc": "eve@example.com"})).pending();
    let screen = Prompt::default().open(&world, &id, "once");
    for part in ["ann@example.com", "eve@example.com", "unknown"] {
        assert_has(&screen, part);
    }
}

#[test]
fn a_scope_that_would_not_work_becomes_once_before_signing() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let id = agent.write(&world.path(".mcp.json"), "{}").asks("Signed each time");
    let mut prompt = Prompt::default();
    let screen = prompt.open(&world, &id, "session");
    assert_has(&screen, "\"session\" is not offered");
    assert_has(&screen, "once: this call only");
    assert_has(&prompt.sign(PASSPHRASE), "(once)");
    agent.resume(&id).ran();
    assert!(world.list(&["grants"]).is_empty());
}

#[test]
fn the_agents_suggestion_is_shown_and_not_preselected() {
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    let arguments = json!({"path": world.path("a"), "content": "", "grant_scope": "session"});
    let id = agent.call("write_file", arguments).pending();
    let shown = world.sign(&["approve", &id]).ok().out;
    for part in ["suggests \"session\"", "--scope wider", "Approved", "(once)"] {
        assert_has(&shown, part);
    }
    assert!(world.list(&["grants"]).is_empty());
}

#[test]
fn parallel_guesses_get_five_tries_between_them() {
    let Scene { id, world, .. } = &Scene::new();
    let mut terminals: Vec<_> = (0..8).map(|_| world.terminal(&["approve", id])).collect();
    assert!(terminals.iter().all(Terminal::prompts));
    terminals.iter_mut().for_each(|terminal| terminal.answer("not the passphrase"));
    let told: Vec<_> = terminals.iter_mut().map(|terminal| terminal.finish().err).collect();
    assert_eq!(told.iter().filter(|text| text.contains("too many wrong passphrases")).count(), 3);
}
