//! The promises that hold wherever a person approves. Each surface runs them through [`suite!`].

use serde_json::json;

use crate::classify::{Tracker, ticket, tool};
use crate::support::{Agent, Fixture, PASSPHRASE, World, assert_has, assert_lacks};

/// Makes a test of each named promise for one surface.
macro_rules! suite {
    ($surface:ty: $($promise:ident),+ $(,)?) => {$(
        #[test]
        fn $promise() {
            if <$surface as $crate::surfaces::Surface>::is_available() {
                $crate::surfaces::$promise::<$surface>();
            }
        }
    )+};
}

mod facts;
mod page;
mod prompt;
mod readable;
mod review;
#[cfg(target_os = "linux")]
mod run_scene;

pub use facts::facts_are_in_view_and_stay_text;

/// A person at one surface.
pub trait Surface {
    /// What the audit log calls it.
    const CHANNEL: &str;
    /// The command by which a person gets to it.
    const COMMAND: &[&str];

    fn is_available() -> bool {
        true
    }

    fn start(world: &World) -> Self;

    /// Everything that the list of waiting requests is made from, once it holds this one.
    fn queue(&mut self, world: &World, id: &str) -> String;

    /// Goes as far as being asked to sign with this scope. Returns what is in view on the way.
    fn open(&mut self, world: &World, id: &str, scope: &str) -> String;

    /// The same, having first chosen this category for the request's tool.
    fn open_as(&mut self, world: &World, id: &str, category: &str, scope: &str) -> String;

    /// Signs what is open. Returns what the person is then told.
    fn sign(&mut self, passphrase: &str) -> String;

    /// All that it has shown, sent or logged so far.
    fn transcript(&mut self) -> String;
}

/// An agent whose overwrite of `a.txt` is waiting.
pub struct Scene {
    pub agent: Agent,
    pub server: Fixture,
    pub id: String,
    pub world: World,
}

impl Scene {
    pub fn new() -> Self {
        let world = World::new();
        let server = world.fixture("fs", &[]);
        let mut agent = world.wrap(&server, &[]);
        let id = agent.write(&world.file("a.txt", "old words\n"), "new words\n").pending();
        Self { agent, server, id, world }
    }

    #[track_caller]
    pub fn assert_still_waiting(&mut self) {
        assert_eq!(self.agent.resume(&self.id).pending(), self.id);
        assert!(self.server.calls().is_empty());
    }
}

pub fn signing_once_runs_the_call_once<S: Surface>() {
    let Scene { agent, server, id, world } = &mut Scene::new();
    let mut surface = S::start(world);
    let shown = surface.open(world, id, "once");
    for part in ["update", "a.txt", "old words", "new words"] {
        assert_has(&shown, part);
    }
    surface.sign(PASSPHRASE);
    agent.resume(id).ran();
    agent.resume(id).refused("approval-spent");
    assert_eq!(server.calls().len(), 1);
    assert!(world.list(&["grants"]).is_empty());
    let payload =
        world.audited("approved")[0]["signed"]["claim"]["payload"].as_str().unwrap().to_owned();
    assert_has(&payload, &format!(r#""channel":"{}""#, S::CHANNEL));
    world.run(&["audit", "verify"]).ok();
}

pub fn signing_for_the_session_covers_the_next_call<S: Surface>() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let mut surface = S::start(world);
    surface.open(world, id, "session");
    surface.sign(PASSPHRASE);
    agent.resume(id).ran();
    agent.write(&world.path("a.txt"), "more words").ran();
    agent.write(&world.path("b.txt"), "more words").pending();
}

pub fn an_unknown_tool_is_classified_and_its_call_runs_on_one_signature<S: Surface>() {
    let mut tracker = Tracker::new("strict");
    let mut surface = S::start(&tracker.world);
    let id = tracker.agent.call("frobnicate", ticket("7")).pending();
    let shown = surface.open_as(&tracker.world, &id, "update", "session");
    for part in ["item:default/frobnicate/7", "counts as: update frobnicate/{id}"] {
        assert_has(&shown, part);
    }
    surface.sign(PASSPHRASE);
    tracker.agent.resume(&id).ran();
    tracker.agent.call("frobnicate", ticket("7")).ran();
    let signed = &tracker.world.audited("classified")[0]["signed"]["claim"]["payload"];
    assert_has(signed.as_str().unwrap(), &format!(r#""channel":"{}""#, S::CHANNEL));
    assert_has(&std::fs::read_to_string(tracker.table()).unwrap(), "[tools.frobnicate]");
    tracker.world.run(&["audit", "verify"]).ok();

    tracker.restart_with(json!([tool("frobnicate", "id wipe?")]));
    let id = tracker.agent.call("frobnicate", ticket("7")).asks("definition has changed");
    let shown = surface.open(&tracker.world, &id, "once") + &surface.transcript();
    assert_has(&shown, "wipe:");
}

pub fn it_refuses_an_agents_shell_and_a_pipe<S: Surface>() {
    let world = World::new();
    world.run(S::COMMAND).refused("terminal-required");
    let mut command = world.command(S::COMMAND);
    crate::support::Terminal::start(command.env("COUNTERSIGN_AGENT", "1"))
        .finish()
        .refused("agent-shell");
}

pub fn a_presentation_past_its_time_is_shown_afresh<S: Surface>() {
    let mut scene = Scene::new();
    let mut surface = S::start(&scene.world);
    surface.open(&scene.world, &scene.id, "once");
    scene.world.advance_clock(121);
    assert_has(&surface.sign(PASSPHRASE), "Here it is again");
    assert_eq!(scene.world.audited("presentation-expired").len(), 1);
    scene.assert_still_waiting();
    surface.open(&scene.world, &scene.id, "once");
    surface.sign(PASSPHRASE);
    scene.agent.resume(&scene.id).ran();
}

pub fn a_change_after_the_preview_is_refused<S: Surface>() {
    let Scene { agent, server, id, world } = &mut Scene::new();
    let mut surface = S::start(world);
    surface.open(world, id, "once");
    world.file("a.txt", "someone else's words\n");
    assert_has(&surface.sign(PASSPHRASE), "changed");
    agent.resume(id).refused("intent-changed");
    assert!(server.calls().is_empty() && world.audited("approved").is_empty());
}

pub fn five_wrong_passphrases_lock_the_surface<S: Surface>() {
    let mut scene = Scene::new();
    let mut surface = S::start(&scene.world);
    for told in ["4 tries left", "3 tries left", "2 tries left", "1 try left", "locked"] {
        surface.open(&scene.world, &scene.id, "once");
        assert_has(&surface.sign("not the passphrase"), told);
    }
    surface.open(&scene.world, &scene.id, "once");
    assert_has(&surface.sign(PASSPHRASE), "too many wrong passphrases");
    scene.assert_still_waiting();
    let entries = scene.world.list(&["audit", "list"]);
    let locks: Vec<_> = entries.iter().filter(|entry| entry["kind"] == "surface-locked").collect();
    assert_eq!(locks.iter().map(|entry| &entry["subject"]).collect::<Vec<_>>(), [S::CHANNEL]);

    scene.world.advance_clock(601);
    let mut surface = S::start(&scene.world);
    surface.open(&scene.world, &scene.id, "once");
    surface.sign(PASSPHRASE);
    scene.agent.resume(&scene.id).ran();
}

pub fn the_passphrase_is_in_no_file_and_on_no_screen<S: Surface>() {
    let Scene { agent, id, world, .. } = &mut Scene::new();
    let mut surface = S::start(world);
    for passphrase in ["wrong horse battery", PASSPHRASE] {
        surface.open(world, id, "once");
        surface.sign(passphrase);
    }
    agent.resume(id).ran();
    assert_lacks(&surface.transcript(), "horse");
    assert_eq!(world.files_holding("horse battery"), [""; 0].map(std::path::PathBuf::from));
}

pub fn the_queue_holds_no_arguments<S: Surface>() {
    let Scene { id, world, .. } = &Scene::new();
    let queue = S::start(world).queue(world, id);
    assert_has(&queue, "a.txt");
    assert_lacks(&queue, "words");
}

pub fn markup_and_escapes_stay_text<S: Surface>() {
    const HOSTILE: &str = "<b>x\u{1b}[31m\u{202e}";
    let world = World::bare();
    world.fake_plugin("any-effect");
    let world = world.init("strict");
    let server = world.fixture("any", &[]);
    server.set("tools", json!([{"name": "echo"}, {"name": HOSTILE}]));
    let mut agent = world.wrap(&server, &["--plugin", "any-effect"]);
    let by_tool = agent.call(HOSTILE, json!({HOSTILE: HOSTILE})).pending();
    let arguments = json!({"act": "preview-markup", "path": world.path(HOSTILE), "text": HOSTILE});
    let by_plugin = agent.call("echo", arguments).pending();
    for id in [by_tool, by_plugin] {
        let mut surface = S::start(&world);
        let queue = surface.queue(&world, &id);
        let shown = surface.open(&world, &id, "once");
        assert_has(&shown, r"<b>x\u{1b}[31m\u{202e}");
        for text in [queue, shown, surface.transcript()] {
            assert_lacks(&text, "x\u{1b}[31m");
            assert_lacks(&text, "\u{202e}");
        }
    }
}

pub fn a_command_is_shown_line_by_line_above_its_effects<S: Surface>() {
    let world = World::new();
    world.hook("Bash", json!({"command": "echo \"<b>x\u{1b}[31m\"\nmake >> made.log"}));
    let shown = S::start(&world).open(&world, &world.waiting(1)[0], "once");
    // The raw argument has `\"` for each quote, so this finds the line as it was typed.
    let (_, beneath) = shown.split_once(r#"echo "<b>x\u{1b}[31m""#).expect(&shown);
    let (_, beneath) = beneath.split_once("make >> made.log").expect(&shown);
    assert_has(beneath, "execute");
}
