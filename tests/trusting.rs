//! What `init`, `trust` and `doctor` say before anything is signed that would have no effect.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{PASSPHRASE, World, assert_has, assert_lacks};

/// What `trust` shows above its passphrase prompt, or in all if it has nothing to sign.
fn before_signing(world: &World) -> String {
    let terminal = world.terminal(&["trust"]);
    terminal.prompts();
    terminal.transcript()
}

fn doctor(world: &World) -> String {
    World::finish(world.command(&["doctor"]).current_dir(&world.work)).out
}

#[test]
fn a_rule_that_would_have_no_effect_is_named_before_signing_and_its_sound_twin_is_not() {
    let world = World::new();
    world.file("secrets/key", "");
    world.file("app/[id]/page.js", "");
    symlink(world.path("secrets"), world.path("link")).unwrap();
    let scope = "forbid (principal, action, resource in Path::\"%\");";
    let like = "forbid (principal, action, resource) when { resource.path like \"%\" };";
    let name = "forbid (principal, action, resource) when { resource.name % };";
    let tool = "forbid (principal, action, resource) when { context.tool % };";
    let waiver = "@consent(\"none\") permit (principal, action%;";
    let rules = [
        (scope, "$W/secrets/**", "$W/secrets", "only a star"),
        (scope, "$W/secrets ", "$W/My secrets", "ends with a space"),
        (scope, "$W/secrets\u{200b}", "$W/not-made-yet", "invisible"),
        (scope, "$W/{a,b}", "$W/app/[id]", "only for themselves"),
        (scope, "/home/$USER/.ssh", "~/.ssh", "not expanded"),
        (scope, "$W/secret/key", "$W/secrets/new", "did you mean"),
        (like, "~/work/*", "$W/*", "`~` is expanded only"),
        (like, "secrets/*", "*/secrets/*", "start it with `*/`"),
        (like, "*/secrets/", "github/default/octo/*", "ends with `/`"),
        (like, "*.{pem,key}", "*.pem", "only for themselves"),
        (like, "$W/**/key", "$W/*key", "at least one folder"),
        (like, "$W/link/*", "$W/secrets/*", "is a link"),
        (name, "== \"*.pem\"", "like \"*.pem\"", "only a star"),
        (name, "like \"^id_rsa$\"", "like \"id_rsa*\"", "regular expression"),
        (tool, "== \"git_*\"", "like \"git_*\"", "use `like`"),
        (tool, "== \"mcp__git__git_commit\"", "== \"git_commit\"", "no server's name"),
        ("forbid (principal, action, resource % Path::\"$W/secrets\");", "==", "in", "inside"),
        (
            "forbid (principal, action, resource in Item::\"github/%octo/app\");",
            "",
            "default/",
            "`github/default/octo/app`",
        ),
        (waiver, " == Action::\"share\", resource)", ", resource)", "cannot waive `share`"),
        (
            waiver,
            ", resource) when { action == Action::\"unknown\" }",
            ", resource) unless { action == Action::\"unknown\" }",
            "cannot waive `unknown`",
        ),
        ("@%(\"friday\") permit (principal, action, resource);", "until", "comment", "`@until`"),
    ];
    for (index, (rule, dead, sound, _)) in rules.iter().enumerate() {
        world.state_file(&format!("policies/dead{index}.cedar"), &rule.replace('%', dead));
        world.state_file(&format!("policies/sound{index}.cedar"), &rule.replace('%', sound));
    }
    let checked = world.run(&["policy", "check"]).ok().out;
    for shown in [before_signing(&world), doctor(&world), checked] {
        let warnings: Vec<_> =
            shown.lines().filter(|line| line.to_lowercase().contains("warning")).collect();
        for (index, (_, dead, _, advice)) in rules.iter().enumerate() {
            let place = format!(" dead{index}.cedar:1 ");
            let warning = warnings.iter().find(|line| line.contains(&place));
            assert_has(
                warning.unwrap_or_else(|| panic!("{dead} is not named in\n{shown}")),
                advice,
            );
        }
        assert!(warnings.iter().all(|line| !line.contains(" sound")), "{warnings:#?}");
    }
}

#[test]
fn a_rule_with_a_warning_can_be_signed_and_is_named_at_every_later_trust() {
    let world = World::bare();
    let rule = "@owner(\"ops\") forbid (principal, action, resource in Path::\"$W/private\");";
    world.state_file("policies/mine.cedar", rule);
    let at_init = world.typing(&["init"], &[PASSPHRASE, PASSPHRASE]).ok().out;
    assert_has(&at_init[..at_init.find("passphrase").unwrap()], "`@owner`, which has no effect");
    world.wrap(&world.fixture("fs", &[]), &[]).read("private/a").refused("policy-forbids");
    let again = world.typing(&["trust"], &[]).ok().out;
    assert_has(&again, "`@owner`");
    assert_has(&again, "Nothing has changed");
}

#[test]
fn a_file_that_would_not_be_loaded_is_named_even_when_nothing_has_changed() {
    let world = World::new();
    let rule = "forbid (principal, action, resource);";
    for name in ["policies/README.md", "policies/strict.cedar~", "policies/.#strict.cedar"] {
        world.state_file(name, rule);
    }
    assert_lacks(&before_signing(&world), "Warning");

    let in_policies = ["team/x.cedar", "mine.cedar.txt", ".hidden.cedar", "rules.txt", "a.ceder"];
    let elsewhere =
        ["top.cedar", "policy/b.cedar", "own.wasm", "plugins/c/c.wasm", "plugins/d.wasm.download"];
    let all = in_policies.map(|name| format!("policies/{name}"));
    let all: Vec<_> = all.iter().map(String::as_str).chain(elsewhere).collect();
    for name in &all {
        world.state_file(name, rule);
    }
    let at_trust = before_signing(&world);
    assert_has(&at_trust, "Nothing has changed");
    for shown in [at_trust, doctor(&world)] {
        all.iter().for_each(|name| assert_has(&shown, &format!("/{name} is not loaded")));
    }
    let checked = world.run(&["policy", "check"]).ok().out;
    in_policies.iter().for_each(|name| assert_has(&checked, &format!("{name} is not loaded")));
}

#[test]
fn doctor_names_a_manifest_until_it_is_trusted_and_then_checks_its_rules() {
    let world = World::new();
    let manifest = "permit (principal, action, resource);\n\
                    forbid (principal, action, resource in Path::\"keys/*\");";
    world.file(".countersign/manifest.cedar", manifest);
    let shown = doctor(&world);
    assert_has(&shown, "manifest.cedar has never been trusted");
    assert_has(&shown, &format!("countersign trust --project {}", world.path("")));

    // From another folder, it is found through a server's root.
    assert_lacks(&world.run(&["doctor"]).out, "manifest");
    world.state_file("config.toml", "[servers.files]\nprovider = 'files'\nroots = ['$W']");
    assert_has(&world.run(&["doctor"]).out, "has never been trusted");

    assert_has(&world.sign(&["trust", "--project", &world.path("")]).ok().out, "only a star");
    let shown = doctor(&world);
    assert_lacks(&shown, "never been trusted");
    assert_has(&shown, "manifest.cedar:2 may never match");
}

#[test]
fn a_request_can_be_signed_for_two_minutes_at_most() {
    let world = World::new();
    let setting = || world.run(&["config", "list", "--json"]).json()["presentation-ttl"].take();
    let refused = world.sign(&["config", "set", "presentation-ttl", "121"]);
    assert_has(&refused.refused("config-invalid").err, "2m at most");
    world.sign(&["config", "set", "presentation-ttl", "90s"]).ok();
    assert_eq!(setting(), json!(90));
    let trusted = world.state_file("config.toml", "presentation-ttl = '10m'").sign(&["trust"]).ok();
    assert_has(&trusted.err, "presentation-ttl is 2m at most");
    assert_eq!(setting(), json!(120));
}

#[test]
fn edits_can_be_compared_with_the_trusted_policy_without_any_cases() {
    let world = World::new();
    let folder = world.home.join("policies");
    let diff = || world.run(&["policy", "diff", "trusted", folder.to_str().unwrap()]);
    assert_has(&diff().ok().out, "0 calls easier, 0 harder");

    let by_path = "forbid (principal, action, resource in Path::\"/srv/private\");";
    let by_name = "forbid (principal, action, resource) when { resource.name like \"*.bak\" };";
    world.state_file("policies/path.cedar", by_path).state_file("policies/name.cedar", by_name);
    assert_has(&diff().ok().out, "HARDER read_text_file: a read in /srv/private");
    world.sign(&["trust"]).ok();

    fs::remove_file(folder.join("name.cedar")).unwrap();
    assert_has(&diff().refused("check-failed").err, "`name.cedar:1`");
    fs::remove_file(folder.join("path.cedar")).unwrap();
    assert_has(&diff().refused("check-failed").out, "EASIER write_file: a write in /srv/private");
}
