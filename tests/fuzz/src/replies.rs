//! Whatever plugins answer, the gate is left with a refusal or with effects that it can rely on.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Arc;

use arbitrary::{Arbitrary, Unstructured};
use countersign_consent::effect::{Category, Effect, Resource};
use countersign_consent::{Json, Result};
use countersign_disk::paths::{self, FileSystem, Kind, Node, PathContext};

use crate::classify::Classifier;
use crate::{Configured, Plugin, pipeline};

/// In any folder, `f` is a file and `d` a folder. `l`, `u` and `o` are links: to `/d`, up, and to itself.
struct Files;

impl FileSystem for Files {
    fn node(&self, path: &Path) -> io::Result<Node> {
        Ok(match path.file_name().and_then(|name| name.to_str()) {
            None | Some("d") => Node::Plain(Kind::Folder),
            Some("f") => Node::Plain(Kind::File),
            Some("l") => Node::Link("/d".into()),
            Some("u") => Node::Link("../f".into()),
            Some("o") => Node::Link("o".into()),
            Some(_) => Node::Plain(Kind::Missing),
        })
    }

    fn entries(&self, _: &Path) -> io::Result<Vec<(OsString, Node)>> {
        Ok(Vec::new())
    }

    fn start_of(&self, _: &Path, _: u64) -> Option<Vec<u8>> {
        None
    }
}

fn effects(stack: &[Configured], resolves: bool) -> Result<Vec<Effect>> {
    let context = PathContext {
        files: Arc::new(Files),
        roots: vec!["/d".to_owned()],
        home: Some("/d/d".to_owned()),
        working_directory: "/".to_owned(),
    };
    let classifier = Classifier::new(stack.to_vec(), &stack[..resolves.into()], context)?;
    let mut examination = classifier.examine("tool", &Json::EMPTY);
    pipeline::effects(&examination.tool_effects(&Json::EMPTY)?, &examination.paths)
}

pub fn check(bytes: &[u8]) {
    let Ok((resolves, plugins)) = <(bool, [Plugin; 2])>::arbitrary(&mut Unstructured::new(bytes))
    else {
        return;
    };
    let stack =
        plugins.map(|plugin| Configured { plugin: Arc::new(plugin), settings: "{}".into() });
    let Ok(stacked) = effects(&stack, resolves) else { return };
    assert!(!stacked.is_empty());
    stacked.iter().for_each(check_effect);

    // A later categorizer only tightens.
    for alone in effects(&stack[..1], resolves).unwrap() {
        let unmarked = |effect: &Effect| Effect { each_time: None, ..effect.clone() };
        let kept = stacked.iter().find(|effect| unmarked(effect) == unmarked(&alone)).unwrap();
        assert!(alone.is_eligible() || !kept.is_eligible());
    }
}

fn check_effect(effect: &Effect) {
    assert_eq!(serde_json::from_str::<Effect>(&Json::of(effect).text()).unwrap(), *effect);
    assert!(effect.category != Category::Unknown || effect.each_time.is_some());
    let Some(resource) = &effect.resource else { return };
    assert!(resource.ancestry().all(|above| resource.is_within(&above)));
    if let Resource::Path(path) = resource {
        let spelled = effect.typed.as_ref().unwrap_or(path);
        // A delete or a move can be of a link itself. Only its last name may then be a link.
        if paths::link_itself(&Files, spelled).ok().flatten().as_ref() == Some(path) {
            return;
        }
        let found = paths::real(&Files, spelled).unwrap();
        assert_eq!(found.real, *path);
        assert!(path.split('/').all(|name| !matches!(name, "l" | "u" | "o")), "a link is left");
        assert!(effect.category != Category::Create || found.kind != Kind::File);
    }
}
