//! Servers' credentials are on no screen and in no backup, and masking them hides nothing that runs.

use std::fs;

use crate::support::{PASSPHRASE, World, assert_has, assert_lacks};

/// Each credential holds the word HUSH.
const CONFIG: &str = r#"
[servers.local]
command = [
    "node", "--no-auth", "token-server.js", "--api-key", "HUSH-1", "--password=HUSH-2", "ghp_HUSH",
    "postgres://me:HUSH@db.invalid/app", "-H", "X-Id: HUSH", "9f8e7dHUSH6c5b4a3928",
]
env.ANY = "HUSH-3"
env.DATABASE_URL = "mysql://me:HUSH@db.invalid/app?password=HUSH"
env.PATH = "/opt/tools:/usr/bin"
env.NODE_OPTIONS = "--require /opt/hook.js"
env.PERL5OPT = "-Mhook"

[servers.script]
command = ["sh", "-c", "TOKEN=HUSH-4; exec ./serve.sh --secret 'HUSH 5' --port 80"]

[servers.remote]
url = "https://tools.invalid/s/aHUSH7/mcp?k=HUSH-6"
headers = { X-Id = "HUSH-7" }
plain-headers = { X-Api-Key = "HUSH-8", X-Team = "blue" }
"#;

fn configured() -> World {
    let world = World::bare();
    world.state_file("config.toml", CONFIG);
    world.init("strict")
}

#[test]
fn init_and_trust_mask_credentials_and_show_what_decides_which_code_runs() {
    let (fresh, running) = (World::bare(), World::new());
    fresh.state_file("config.toml", CONFIG);
    let at_init = fresh.typing(&["init"], &[PASSPHRASE, PASSPHRASE]).ok().out;
    let added = running.state_file("config.toml", CONFIG).sign(&["trust"]).ok().out;
    let removed = running.state_file("config.toml", "").sign(&["trust"]).ok().out;
    for shown in [at_init, added, removed] {
        assert_lacks(&shown, "HUSH");
        for part in [
            "token-server.js",
            "db.invalid/app",
            "env.ANY = (hidden)",
            "/opt/tools:/usr/bin",
            "--require /opt/hook.js",
            "-Mhook",
            "exec ./serve.sh",
            "--port 80",
            "https://tools.invalid/s/***/mcp?k=***",
            "blue",
        ] {
            assert_has(&shown, part);
        }
    }
}

#[test]
fn a_changed_credential_shows_as_changed_and_an_unchanged_one_does_not() {
    let world = configured();
    let mut config = CONFIG.to_owned();
    for (old, mark) in [
        ("HUSH-1", "(a hidden part has changed)"),
        ("HUSH-3", "env.ANY = (hidden, changed)"),
        ("HUSH-4", "(a hidden part has changed)"),
        ("HUSH-6", "(a hidden part has changed)"),
        ("HUSH-7", "headers.X-Id = (hidden, changed)"),
    ] {
        // The first command line changes in the open too, which must not hide the other change.
        config = config.replace(old, "HUSH-new").replace("token-server.js", "other.js");
        world.state_file("config.toml", &config);
        assert_has(&world.run(&["doctor"]).out, "these edits are not in force: server");
        let shown = world.sign(&["trust"]).ok().out;
        assert_has(&shown, mark);
        assert_eq!(shown.matches("changed)").count(), 1, "{shown}");
        assert_lacks(&shown, "HUSH");
    }
}

#[test]
fn an_error_in_the_configuration_gives_its_line_and_quotes_no_value() {
    let world = World::new();
    for (entry, says) in [
        ("command = ['x']\nenv = { ANY = HUSH }", "config.toml:3:"),
        ("command = ['x', '--key', 'HUSH'", "config.toml:"),
        ("command = 'x --key HUSH'", "config.toml:2: invalid type: string, expected a sequence"),
        ("command = ['x']\nenv = 'ANY=HUSH'", "config.toml:3: invalid type"),
        ("command = ['x']\nenv = { 'ANY=HUSH' = '' }", "in the form"),
        ("command = ['x']\nenvs = { ANY = 'HUSH' }", "unknown field `envs`"),
        ("url = 'http://tools.invalid/?k=HUSH'", "neither HTTPS"),
        ("url = 'tools.invalid/HUSH'", "is no URL"),
        ("url = 'https://me:HUSH@tools.invalid'", "password"),
    ] {
        world.state_file("config.toml", &format!("[servers.a]\n{entry}\n"));
        let at_trust = world.sign(&["trust"]).refused("config-invalid").err;
        for shown in [at_trust, world.run(&["doctor", "--json"]).out] {
            assert_has(&shown, says);
            assert_lacks(&shown, "HUSH");
        }
    }
}

#[test]
fn wrap_does_not_repeat_a_url_that_it_rejects() {
    for url in ["http://tools.invalid/?k=HUSH", "https://me:HUSH@tools.invalid", "HUSH"] {
        let ran = World::bare().run(&["wrap", "--name", "a", "--url", url]);
        assert_has(&ran.err, "invalid `--url`");
        assert_lacks(&ran.err, "HUSH");
    }
}

#[test]
fn a_grant_and_the_listings_show_no_credential() {
    let world = World::new();
    let server = world.fixture("fs", &["--token", "HUSH"]);
    let mut agent = world.wrap(&server, &[]);
    let id = agent.write("a", "").pending();
    let mut shown = world.run(&["show", &id, "--json"]).ok().out;
    shown += &world.sign(&["grant", &world.path("")]).ok().out;
    assert_has(&shown, r#""--token","***""#);
    agent.write("a", "").ran();

    world.state_file("config.toml", CONFIG).sign(&["trust"]).ok();
    for listing in ["status", "grants", "doctor", "config list", "plugin list", "audit list"] {
        let words: Vec<_> = listing.split(' ').chain(["--json"]).collect();
        shown += &world.run(&words).ok().out;
    }
    assert_lacks(&shown, "HUSH");
}

#[test]
fn a_backup_holds_no_readable_credential_and_restores_them_all() {
    let (old, new) = (configured(), World::bare());
    // A wrapped server's command line is in the database, and a plugin's settings in a file.
    old.wrap(&old.fixture("fs", &["--token", "HUSH"]), &[]).read("a").pending();
    let table =
        "[servers.t]\ncommand = ['t']\nplugins = ['rules']\nsettings.rules = 'tables/t.toml'";
    old.state_file("tables/t.toml", "tools.view = { category = 'read' }");
    old.state_file("config.toml", &format!("{CONFIG}{table}")).sign(&["trust"]).ok();

    let backup = old.path("backup");
    old.typing(&["backup", &backup], &[]).ok();
    assert_lacks(&String::from_utf8_lossy(&fs::read(&backup).unwrap()), "HUSH");
    let holders = old.files_holding("HUSH");
    assert!(holders.iter().all(|file| !file.to_string_lossy().contains("staged")), "{holders:?}");

    new.typing(&["restore", &backup], &["another passphrase"]).refused("passphrase-wrong");
    new.sign(&["restore", &backup]).ok();
    assert_has(&fs::read_to_string(new.home.join("config.toml")).unwrap(), CONFIG);
    assert_has(&new.typing(&["trust"], &[]).ok().err, "Nothing has changed");
}

#[test]
fn a_backup_that_was_changed_or_cut_short_is_refused_and_leaves_the_installation_alone() {
    let world = World::new();
    let backup = world.path("backup");
    world.typing(&["backup", &backup], &[]).ok();
    let sound = fs::read(&backup).unwrap();
    let with = |at: usize, byte: u8| [&sound[..at], &[byte], &sound[at + 1..]].concat();
    let entries = sound.windows(10).position(|bytes| bytes == b"\"entries\":").unwrap() + 10;
    let header_end = sound.iter().enumerate().filter(|(_, byte)| **byte == b'\n').nth(1).unwrap().0;
    for damaged in [
        with(sound.len() / 2, !sound[sound.len() / 2]),
        with(entries, b'9'),
        sound[..sound.len() - 1].to_vec(),
        sound[..=header_end].to_vec(),
        sound[..40].to_vec(),
    ] {
        fs::write(&backup, damaged).unwrap();
        assert_has(&world.sign(&["restore", &backup]).refused("state-damaged").err, &backup);
    }
    assert_eq!(world.run(&["status", "--json"]).json()["generation"], 1);
}
