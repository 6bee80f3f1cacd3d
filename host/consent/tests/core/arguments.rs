//! Which arguments a short view leaves out, and how very large ones are shown.

use countersign_consent::Json;
use countersign_consent::presentation::{Line, Presentation};
use serde_json::{Value, json};

use crate::presentation::shown;
use crate::samples::effect;

const LONG: &str = "a text that is too long to be there twice by chance";

fn call(effects: &str, arguments: &Value) -> Presentation {
    shown(|held| {
        held.intent.effects = effects.split(", ").map(effect).collect();
        held.intent.arguments = Json::parse(&arguments.to_string()).unwrap();
        held.preview.code = Some("make".into());
        held.preview.fields = vec![("To".into(), "ann".into()), ("Body".into(), LONG.into())];
    })
}

#[test]
#[rustfmt::skip]
fn an_argument_is_left_out_only_if_one_part_plainly_stands_for_it() {
    for (effects, arguments, kept) in [
        ("read /a, create /b", json!({"from": "/a", "into": "/b"}), ""),
        ("read /a, read /b", json!({"paths": ["/a", "/b"]}), ""),
        ("share", json!({"text": LONG, "to": ["ann"]}), ""),
        ("unknown", json!({"command": "make"}), ""),
        ("read /a, read /b", json!({"paths": ["/b", "/a"]}), "paths"),
        ("update /a, update /b", json!({"from": "/a", "into": "/b"}), "from into"),
        ("update /a", json!({"path": "/a", "then": {"any words": "/a"}}), "then"),
        ("update /a", json!({"message": "/a", "path": "/a"}), "message path"),
        ("update /a, unknown", json!({"publish": "/a"}), "publish"),
        ("unknown", json!({"as_root": "make", "command": "make"}), "as_root command"),
        ("share", json!({"body": LONG, "title": LONG}), "body title"),
        ("share", json!({"to": {"bcc": "ann"}}), "to"),
    ] {
        let shown = call(effects, &arguments).arguments;
        let names: Vec<_> = shown.iter().filter(|it| !it.redundant).map(|it| &*it.name).collect();
        assert_eq!(names.join(" "), kept, "{arguments}");
    }
}

fn as_json(lines: &[Line]) -> Value {
    assert_eq!(lines.len(), 1);
    let line = lines[0].plain();
    let json = line.strip_prefix("‹as JSON›").unwrap();
    assert!(json.is_ascii());
    serde_json::from_str(json).unwrap()
}

#[test]
fn a_text_with_too_many_lines_or_marks_is_shown_whole_as_json() {
    for text in ["\n".repeat(200_001), "p\u{430}y👍\t".repeat(70_000)] {
        let request = shown(|held| {
            let arguments = json!({"body": text, "to": "ann\tbob"});
            held.intent.arguments = Json::parse(&arguments.to_string()).unwrap();
            (held.preview.code, held.preview.summary) = (Some(text.clone()), text.clone());
            held.preview.fields = vec![("Body".into(), text.clone())];
        });
        for lines in [&request.arguments[0].lines, &request.fields[0].lines, &request.code] {
            assert!(as_json(lines) == text);
        }
        assert!(request.summary == request.code[0].plain());
        assert_eq!(request.arguments[1].lines[0].plain(), "ann⇥   bob");
    }
}

#[test]
fn many_arguments_share_one_bound() {
    let text = "\n".repeat(120_000);
    let shown = call("share", &json!({"a": text, "b": text})).arguments;
    assert_eq!(shown[0].lines.len(), 120_000);
    assert!(as_json(&shown[1].lines) == text);
}

#[test]
fn a_long_key_is_not_repeated_for_each_part_beneath_it() {
    let value = json!({"body": "a\nb", "k".repeat(2000): vec![0; 2000]});
    let shown = call("share", &json!({"a": value})).arguments;
    assert_eq!(shown[0].lines.iter().map(Line::plain).collect::<Vec<_>>(), [value.to_string()]);
}
