//! `plugin new`, and what `plugin build` says before any toolchain runs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::{Ran, World, assert_has};

#[track_caller]
fn assert_copied(source: &Path, copy: &Path) {
    if source.is_dir() {
        for name in source.read_dir().unwrap().map(|entry| entry.unwrap().file_name()) {
            assert_copied(&source.join(&name), &copy.join(&name));
        }
    } else {
        assert!(!copy.is_symlink(), "{copy:?}");
        assert!(fs::read(source).ok() == fs::read(copy).ok(), "{copy:?} is not {source:?}");
    }
}

/// Builds with nothing on `PATH` but these shell scripts.
fn build_with(world: &World, folder: &str, programs: &[(&str, &str)]) -> Ran {
    for (name, script) in programs {
        let file = world.file(&format!("bin/{name}"), &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut command = world.command(&["plugin", "build", folder]);
    World::finish(command.env("PATH", world.path("bin")).env_remove("RUSTC"))
}

#[test]
fn a_new_plugin_carries_the_whole_sdk_and_wit_and_needs_no_init() {
    let (world, repository) = (World::bare(), World::repository());
    world.run(&["plugin", "new", "deep/é.1"]).ok();
    for part in ["Cargo.toml", "src", "wit"] {
        let copy = world.top.join("deep/é.1/sdk").join(part);
        assert_copied(&repository.join("plugins/sdk").join(part), &copy);
    }
    for language in ["python", "javascript"] {
        world.run(&["plugin", "new", language, "--lang", language]).ok();
        let copy = world.top.join(language);
        assert_copied(&repository.join("wit"), &copy.join("wit"));
        assert_copied(&repository.join("plugins/templates").join(language), &copy);
    }
    assert!(!world.home.exists());
}

#[test]
fn new_takes_an_empty_folder_and_overwrites_nothing() {
    let world = World::bare();
    let cases = world.file("taken/cases.toml", "mine");
    assert_has(&world.run(&["plugin", "new", "w/taken"]).refused("io-failed").err, "not empty");
    world.run(&["plugin", "new", &cases]).refused("io-failed");
    assert_eq!(fs::read_to_string(&cases).unwrap(), "mine");

    fs::remove_file(&cases).unwrap();
    World::finish(world.command(&["plugin", "new", "."]).current_dir(world.path("taken"))).ok();
    assert_has(&fs::read_to_string(&cases).unwrap(), "[[case]]");
}

#[test]
fn new_refuses_a_name_that_could_not_be_trusted_and_an_unknown_language() {
    let world = World::bare();
    world.run(&["plugin", "new", "w/two words"]).refused("plugin-invalid");
    let ran = world.run(&["plugin", "new", "w/x", "--lang", "go"]);
    assert_eq!(ran.code, Some(2));
    assert_has(&ran.err, "rust, python, javascript");
    assert_eq!(world.work.read_dir().unwrap().count(), 0);
}

#[test]
fn build_says_when_a_folder_holds_no_plugin_or_two() {
    let world = World::bare();
    let build = || world.run(&["plugin", "build", "w"]).refused("plugin-invalid").err;
    assert_has(&build(), "countersign plugin new");
    world.file("plugin.py", "");
    world.file("plugin.js", "");
    assert_has(&build(), "plugin.py and plugin.js");
}

#[test]
fn a_missing_toolchain_says_what_to_install() {
    let world = World::bare();
    for (language, missing, advice) in [
        ("rust", "`rustc`", "rustup target add wasm32-unknown-unknown"),
        ("python", "`componentize-py`", "pip install -r requirements.txt"),
        ("javascript", "`jco`", "npm install"),
    ] {
        world.run(&["plugin", "new", language, "--lang", language]).ok();
        let ran = build_with(&world, language, &[]).refused("io-failed");
        assert_has(&ran.err, &format!("{missing} is not installed"));
        assert_has(&ran.err, advice);
    }
    let ran = build_with(&world, "rust", &[("rustc", "echo /no/such/folder")]).refused("io-failed");
    assert_has(&ran.err, "wasm32-unknown-unknown target is not installed");
}

#[test]
fn a_failed_build_keeps_the_last_good_component() {
    let world = World::bare();
    world.run(&["plugin", "new", "mine", "--lang", "javascript"]).ok();
    let (good, built) = (super::component("secrets"), world.top.join("mine/mine.wasm"));
    let gives = |file: &str| {
        let script = format!("for output; do :; done; /bin/cp '{file}' \"$output\"");
        build_with(&world, "mine", &[("jco", &script)])
    };
    assert_eq!(gives(&good).ok().out.trim_end(), built.to_str().unwrap());
    let files = || world.top.join("mine").read_dir().unwrap().count();
    let before = files();

    assert_has(
        &gives(&World::fake("forbidden-import")).refused("plugin-invalid").err,
        "it imports",
    );
    let broken = build_with(&world, "mine", &[("jco", "echo line 3 is wrong >&2; exit 1")]);
    assert_has(&broken.refused("plugin-invalid").err, "line 3 is wrong");
    assert_copied(Path::new(&good), &built);
    assert_eq!(files(), before);
}
