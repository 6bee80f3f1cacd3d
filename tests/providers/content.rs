//! What the `files` provider finds in a search, and what it keeps when it overwrites a file.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, chown, symlink};

use serde_json::json;

use super::{content, provider, provider_under, signing};
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_search_finds_a_word_in_any_encoding_or_names_the_file_that_it_passed_over() {
    let (mut agent, world) = provider("files");
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    let mut search = |bytes: Vec<u8>, query: &str| {
        fs::write(world.path("f"), bytes).unwrap();
        agent.call("p__search", json!({"path": ".", "query": query})).ran()
    };
    for bytes in [
        b"caf\xe9 needle".to_vec(),
        utf16("\u{feff}café needle", u16::to_le_bytes),
        utf16("\u{feff}café needle", u16::to_be_bytes),
        utf16("café needle", u16::to_le_bytes),
    ] {
        search(bytes, "needle").says("f:1: café needle");
    }
    for (bytes, query) in [(&b"\x01\0\0\x02needle"[..], "needle"), (b"\xef\xf0\xe8", "при")] {
        let answer = search(bytes.to_vec(), query).says("not searched").says(&world.path("f"));
        assert_lacks(answer.text(), "No matches");
    }
    assert_eq!(search("café".into(), "needle").text(), "[No matches.]");
}

#[test]
fn a_search_leaves_out_what_is_forbidden_and_says_so() {
    let rule = r#"forbid (principal, action, resource in Path::"$W/priv");"#;
    let (mut agent, world) = provider_under("files", rule);
    world.file("priv/needle-name", "a needle that is private");
    world.file("open/a", "a needle for all");
    symlink("../priv/needle-name", world.path("open/way")).unwrap();

    let found = agent.call("p__search", json!({"path": ".", "query": "needle"})).ran();
    assert_has(&found.line, "a needle for all");
    assert_has(&found.line, "left out 1 path that policy restricts: `priv`");
    assert_lacks(&found.line, "that is private");
    assert_lacks(&found.line, "needle-name");
    assert_eq!(found.line.matches("priv").count(), 1, "the provider came across the folder");
    agent.call("p__list", json!({"path": "."})).ran().says("priv/");
}

#[test]
fn an_overwrite_keeps_the_owner_the_mode_and_the_attributes() {
    let (mut agent, world) = provider("files");
    let path = world.file("a", "old");
    // Only root can give a file away, and not every file system has attributes.
    let _ = chown(&path, Some(4321), Some(8765));
    let _ = rustix::fs::setxattr(&path, "user.note", b"kept", rustix::fs::XattrFlags::empty());
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    let properties = || {
        let (file, mut note) = (fs::metadata(&path).unwrap(), [0_u8; 4]);
        let length = rustix::fs::getxattr(&path, "user.note", &mut note[..]).ok();
        (file.uid(), file.gid(), file.mode(), length, note)
    };
    let before = properties();
    agent.call("p__write", json!({"path": "a", "content": "new"})).ran().says("Wrote");
    assert_eq!((content(&world, "a").unwrap().as_str(), properties()), ("new", before));
    assert_eq!(world.work.read_dir().unwrap().count(), 1);
}

#[test]
fn a_hard_link_or_a_pipe_is_not_overwritten() {
    let (mut agent, world) = provider("files");
    fs::hard_link(world.file("a", "old"), world.path("b")).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(world.path("pipe")).status().unwrap().success()
    );
    for (path, why) in [("a", "hard links"), ("pipe", "not a regular file")] {
        agent
            .call("p__write", json!({"path": path, "content": "new"}))
            .refused("plan-refused")
            .says(why);
    }
    signing(&mut agent, &world, "p__move", json!({"source": "a", "destination": "b"}))
        .says("hard links");
    assert_eq!([content(&world, "a").unwrap(), content(&world, "b").unwrap()], ["old", "old"]);
    assert!(fs::metadata(world.path("pipe")).unwrap().file_type().is_fifo());
}

/// So a write that is killed cannot leave a partial file behind.
#[cfg(target_os = "linux")]
#[test]
fn a_file_gets_a_name_only_once_all_of_it_is_written() {
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

    let (mut agent, world) = provider("files");
    let watcher = inotify::init(CreateFlags::NONBLOCK).unwrap();
    inotify::add_watch(&watcher, &world.work, WatchFlags::CREATE | WatchFlags::MODIFY).unwrap();
    for text in ["made", "replaced"] {
        agent.call("p__write", json!({"path": "a", "content": text})).ran().says("Wrote");
    }
    let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
    let (mut events, mut named) = (inotify::Reader::new(&watcher, &mut buffer), Vec::new());
    while let Ok(event) = events.next() {
        let name = event.file_name().unwrap().to_owned();
        if event.events().contains(ReadFlags::CREATE) {
            named.push(name);
        } else {
            assert!(!named.contains(&name), "{name:?} was written after it had a name");
        }
    }
    assert_eq!(named.len(), 2);
}
