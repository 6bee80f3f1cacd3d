//! The `files` provider deletes and moves a link itself, and never what the link leads to.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{content, provider, signing};
use crate::support::World;

/// Makes a link of every kind, and returns their names.
fn links(world: &World) -> [&'static str; 5] {
    world.file("folder/a", "inside");
    fs::write(world.top.join("outside"), "outside").unwrap();
    [
        ("to-folder", "folder"),
        ("to-file", "folder/a"),
        ("dangling", "nothing"),
        ("exit", "../outside"),
        ("loop", "loop"),
    ]
    .map(|(name, target)| {
        symlink(target, world.path(name)).unwrap();
        name
    })
}

#[track_caller]
fn assert_targets_are_untouched(world: &World) {
    assert_eq!(content(world, "folder/a").as_deref(), Some("inside"));
    assert_eq!(content(world, "../outside").as_deref(), Some("outside"));
    assert!(fs::symlink_metadata(world.path("nothing")).is_err());
}

#[test]
fn deleting_a_link_leaves_its_target() {
    let (mut agent, world) = provider("files");
    for (recursive, suffix) in [(false, ""), (true, ""), (true, "/")] {
        for name in links(&world) {
            let arguments = json!({"path": format!("{name}{suffix}"), "recursive": recursive});
            signing(&mut agent, &world, "p__delete", arguments).ran().says("Deleted");
            assert!(fs::symlink_metadata(world.path(name)).is_err(), "{name}");
            assert_targets_are_untouched(&world);
        }
    }
    symlink("folder", world.path("way")).unwrap();
    signing(&mut agent, &world, "p__delete", json!({"path": "way/a"})).ran();
    assert_eq!(content(&world, "folder/a"), None);
}

#[test]
fn moving_a_link_or_onto_one_leaves_its_target() {
    let (mut agent, world) = provider("files");
    for name in links(&world) {
        let (target, moved) = (fs::read_link(world.path(name)).unwrap(), format!("{name}-moved"));
        let arguments = json!({"source": name, "destination": moved});
        signing(&mut agent, &world, "p__move", arguments).ran().says("Moved");
        assert_eq!(fs::read_link(world.path(&moved)).unwrap(), target);

        world.file("new", "new");
        let arguments = json!({"source": "new", "destination": moved});
        signing(&mut agent, &world, "p__move", arguments).ran().says("Moved");
        assert!(fs::symlink_metadata(world.path(&moved)).unwrap().is_file(), "{name}");
        assert_targets_are_untouched(&world);
    }
}
