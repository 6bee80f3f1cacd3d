//! The demo, and the layering that keeps an agent away from approval.

use std::fs;

use crate::support::{World, assert_has};

#[test]
fn the_demo_plays_by_itself_and_leaves_nothing_behind() {
    let world = World::bare();
    let shown = World::finish(world.command(&["demo"]).env("TMPDIR", &world.work)).ok().out;
    for part in [
        "held: pending",
        "signs \"session\"",
        "without a question",
        "denied: not in",
        "policy-forbids",
        "consent-replayed",
        "signatures hold",
    ] {
        assert_has(&shown, part);
    }
    assert!(!world.home.exists() && world.work.read_dir().unwrap().next().is_none());
}

#[test]
fn at_a_terminal_the_person_makes_the_demos_decisions() {
    for (keys, told) in
        [("sd", "without a question"), ("ooo", "consent-replayed"), ("ddd", "You signed nothing")]
    {
        let world = World::bare();
        let mut terminal = world.terminal(&["demo"]);
        for (asked, key) in keys.chars().enumerate() {
            crate::support::eventually("a question", || {
                (terminal.transcript().matches("[d]eny it? ").count() > asked).then_some(())
            });
            terminal.press(&format!("\ry{key}"));
        }
        assert_has(&terminal.finish().ok().out, told);
    }
}

#[test]
fn bash_completes_a_command_with_the_printed_script() {
    let world = World::bare();
    let script = world.file("script", &world.run(&["completions", "bash"]).ok().out);
    let press_tab = r#"source "$0"; COMP_WORDS=(countersign audit ve); COMP_CWORD=2
        _countersign countersign ve audit; echo "${COMPREPLY[@]}""#;
    let mut bash = std::process::Command::new("bash");
    assert_eq!(World::finish(bash.args(["-c", press_tab, &script])).ok().out.trim(), "verify");
}

/// Every crate of ours that this one is built from.
fn built_from(name: &str) -> Vec<String> {
    let manifest =
        fs::read_to_string(World::repository().join(format!("host/{name}/Cargo.toml"))).unwrap();
    let direct = manifest
        .lines()
        .filter_map(|line| line.split(['.', ' ']).next())
        .filter(|word| !word.is_empty());
    let with_its_own = |name: &str| {
        name.strip_prefix("countersign-")
            .map(built_from)
            .into_iter()
            .flatten()
            .chain([name.to_owned()])
    };
    direct.flat_map(with_its_own).collect()
}

#[test]
fn nothing_on_the_agents_side_is_built_from_control() {
    for (name, banned) in [
        ("consent", &["countersign-ledger", "rusqlite", "tokio", "wasmtime", "cap-std"][..]),
        ("ledger", &["countersign-components", "countersign-mcp", "countersign-surfaces"]),
        ("components", &["countersign-ledger", "countersign-control"]),
        ("policy", &["countersign-ledger", "countersign-components"]),
        ("providers", &["countersign-control", "countersign-policy"]),
        ("gate", &["countersign-control", "countersign-mcp"]),
        ("control", &["countersign-mcp"]),
        ("mcp", &["countersign-control", "countersign-surfaces"]),
        ("surfaces", &["countersign-mcp"]),
        ("confine", &["countersign-control", "countersign-surfaces", "countersign-ledger"]),
        ("run", &["countersign-control", "countersign-surfaces"]),
        ("hook", &["countersign-control", "countersign-surfaces"]),
    ] {
        let parts = built_from(name);
        assert!(
            parts.iter().any(|part| part == "ed25519-dalek"),
            "the manifests were not understood"
        );
        assert!(
            banned.iter().all(|part| !parts.iter().any(|used| used == part)),
            "{name} is built from {parts:?}"
        );
    }
}

fn document(name: &str) -> String {
    fs::read_to_string(World::repository().join("docs").join(name)).unwrap()
}

#[test]
fn every_refusal_is_documented() {
    let page = document("refusals.md");
    for reason in countersign_consent::Reason::ALL {
        assert_has(&page, &format!("`{reason}`"));
    }
}

#[test]
fn the_documented_version_of_the_database_is_that_of_a_new_one() {
    let world = World::new();
    let version: u32 =
        world.database().query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap();
    assert_has(&document("formats.md"), &format!("| Database | {version} |"));
}

#[test]
fn every_test_that_the_security_page_cites_exists() {
    let page = document("security.md");
    let cited: Vec<_> =
        page.split('`').skip(1).step_by(2).filter_map(|code| code.rsplit_once("::")).collect();
    assert!(cited.len() > 40);
    for (module, test) in cited {
        let file = match module.strip_prefix("core::") {
            Some(module) => format!("host/consent/tests/core/{module}.rs"),
            None => format!("tests/{}.rs", module.replace("::", "/")),
        };
        assert_has(
            &fs::read_to_string(World::repository().join(file)).unwrap(),
            &format!("fn {test}"),
        );
    }
}
