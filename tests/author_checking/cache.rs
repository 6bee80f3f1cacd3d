//! Compiled components are kept between commands, even before `init`.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::json;

use crate::support::World;

#[test]
fn a_component_is_compiled_once_and_only_a_private_cache_is_used() {
    let world = World::bare();
    let (base, case) = (world.path("cache"), "name = 'it'\ntool = 'x'\neffects = ['unknown']");
    let cases = world.file("cases.toml", &format!("[[case]]\n{case}"));
    let run =
        |words: &[&str]| World::finish(world.command(words).env("XDG_CACHE_HOME", &base)).ok();
    let folder = format!("{base}/countersign/compiled-plugins");
    let entries = || Vec::from_iter(fs::read_dir(&folder).unwrap().map(|it| it.unwrap().path()));

    run(&["plugin", "test", "secrets", "--cases", &cases]);
    let [entry] = &entries()[..] else { panic!("{:?}", entries()) };
    // A compilation would put a new file in the entry's place.
    let first = fs::File::open(entry).unwrap();
    run(&["plugin", "test", "secrets", "--cases", &cases]);
    run(&["plugin", "diff", "secrets", "secrets", "--cases", &cases]);
    run(&["plugin", "inspect", "secrets"]);
    assert_eq!(entry.metadata().unwrap().ino(), first.metadata().unwrap().ino());
    assert!(!world.home.exists());

    fs::remove_file(entry).unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    run(&["plugin", "inspect", "secrets"]);
    assert!(entries().is_empty());

    // An agent under a grant can make this link, and write where it leads.
    let (link, unprotected) = (format!("{base}/countersign"), format!("{base}/other"));
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o700)).unwrap();
    fs::rename(&link, &unprotected).unwrap();
    std::os::unix::fs::symlink(&unprotected, &link).unwrap();
    run(&["plugin", "inspect", "secrets"]);
    assert!(entries().is_empty());
    fs::remove_file(link).unwrap();

    let write = json!({ "path": entry, "content": "" }).to_string();
    let explained =
        run(&["explain", "--plugin", "fs", "--root", &base, "--json", "write_file", &write]);
    assert_eq!(explained.json()["rules"], json!(["protected (built in)"]));
}
