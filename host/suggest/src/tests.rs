use countersign_consent::Json;
use serde_json::{Value, json};

use super::*;

fn suggested(name: &str, schema: Value, hints: Value, context: Context) -> Suggestion {
    let definition = json!({"name": name, "inputSchema": schema, "annotations": hints});
    Suggestion::of(&Json::of(&definition), context)
}

/// A schema of texts. A name that ends in `?` is optional.
fn texts(names: &str) -> Value {
    let all = || names.split_whitespace();
    let properties = all().map(|name| (name.trim_end_matches('?'), json!({"type": "string"})));
    let required: Vec<_> = all().filter(|name| !name.ends_with('?')).collect();
    json!({"type": "object", "properties": properties.collect::<Value>(), "required": required})
}

fn as_read(schema: Value) -> Json {
    let suggestion = suggested("get_page", schema, json!({}), Context::default());
    suggestion.with_category(Category::Read).entry(None)
}

#[test]
fn a_name_gives_the_category_of_its_gravest_verb() {
    for (name, expected) in [
        ("getPost", "read"),
        ("list_workflow_runs", "read"),
        ("git_status", "read"),
        ("get_or_create_page", "create"),
        ("find_and_drop", "delete"),
        ("list_write", "update"),
        ("add_comment", "share"),
        ("create_draft_email", "create"),
        ("pull_request_read", "read"),
        ("log_event", "unknown"),
        ("run_search", "unknown"),
        ("frobnicate", "unknown"),
    ] {
        let category = suggested(name, texts(""), json!({}), Context::default()).category;
        assert_eq!(category.word(), expected, "{name}");
    }
}

#[test]
fn a_hint_can_tighten_and_never_loosens() {
    let category = |name, hints| suggested(name, texts(""), hints, Context::default()).category;
    assert_eq!(category("frobnicate", json!({"readOnlyHint": true})), Category::Unknown);
    let harmless = json!({"readOnlyHint": true, "destructiveHint": false});
    assert_eq!(category("delete_page", harmless), Category::Delete);
    assert_eq!(category("get_page", json!({"readOnlyHint": false})), Category::Update);
    assert_eq!(category("add_page", json!({"destructiveHint": true})), Category::Update);
}

#[test]
fn a_destructive_delete_and_a_read_of_secrets_ask_each_time() {
    let asks = |name, hints| {
        suggested(name, texts("id"), hints, Context::default())
            .entry(None)
            .get("each-time")
            .is_some()
    };
    assert!(
        asks("delete_page", json!({"destructiveHint": true})) && asks("get_secrets", json!({}))
    );
    assert!(
        !asks("delete_page", json!({})) && !asks("edit_page", json!({"destructiveHint": true}))
    );
}

#[test]
fn no_path_url_command_or_recipient_is_passed_over_in_a_read() {
    for (names, expected) in [
        (
            "filename fileName output_path outputFile saveDir save_to saveAs output",
            "create path {NAME}",
        ),
        ("path file_path filepath directory cwd source attachments", "read path {NAME}"),
        ("url baseUrl imageURLs webhook_url uri host", "read URL {NAME}"),
        (
            "command cmd script code sql shell_command command_line args script_body script_content path_pattern action op http_method",
            "unknown page",
        ),
        ("to cc recipients recipient_id email reply_to channel_id to_addr", "share page to {NAME}"),
    ] {
        for name in names.split(' ') {
            let nested = json!({
                "properties": {"steps": {"items": {"anyOf": [{"$ref": "#/$defs/step"}]}}},
                "required": ["steps"],
                "$defs": {"step": texts(&format!("{name} url?"))},
            });
            for (schema, name) in [(texts(name), name.into()), (nested, format!("/steps/*/{name}"))]
            {
                let line = summary::line(&as_read(schema));
                assert!(line.contains(&expected.replace("NAME", &name)), "{name}: {line}");
            }
        }
    }
}

#[test]
fn an_argument_that_is_only_about_such_a_thing_is_plain() {
    let entry = as_read(texts(
        "file_type country_code xpath profile email_subject to_date query payment_method",
    ));
    assert_eq!(summary::line(&entry), "read page/**");
}

#[test]
fn only_the_calls_that_give_an_optional_command_ask() {
    let entry = as_read(texts("id script? lines?"));
    assert_eq!(
        summary::line(&entry),
        "read page/{id}; unknown page/{id} if {script} is given, each time"
    );
}

#[test]
fn what_cannot_be_seen_into_is_unknown() {
    for inner in [
        json!({"$ref": "#/properties/job"}),
        json!({"$ref": "https://example.com/job.json"}),
        json!({"additionalProperties": texts("path")}),
        json!({"properties": {"recipient": texts("handle")}}),
        json!({"type": "object"}),
        json!({"type": "object", "additionalProperties": {"type": "string"}}),
        json!({"properties": {"files": {"type": "object"}}}),
    ] {
        let entry = as_read(json!({"properties": {"job": inner}, "required": ["job"]}));
        let asks = summary::line(&entry).contains("unknown");
        assert!(asks, "{inner}: {}", entry.text());
    }
}

#[test]
fn an_argument_with_too_many_parts_is_not_understood() {
    let many: String = (0..300).map(|number| format!("part{number} ")).collect();
    let entry = as_read(json!({"properties": {"limit": {}, "job": texts(&(many + "path"))}}));
    assert_eq!(entry.get("arguments"), Some(&Json::of(&["limit"])));
}

#[test]
fn an_action_that_deletes_is_a_delete_whatever_the_category() {
    let mut schema = texts("owner repo");
    schema["properties"]["method"] = json!({"type": "string", "enum": ["get", "delete_label"]});
    let expected = "read {owner}/{repo}; delete {owner}/{repo} if {method} is delete_label";
    assert_eq!(summary::line(&as_read(schema)), expected);
}

#[test]
fn a_path_that_a_service_holds_is_part_of_the_item() {
    assert_eq!(summary::line(&as_read(texts("path repo owner"))), "read {owner}/{repo}/{path}");
    let remote = Context { is_remote: true, reads_sql: false };
    let entry = suggested("delete_note", texts("path"), json!({}), remote).entry(None);
    assert_eq!(summary::line(&entry), "delete note/{path}");
}

#[test]
fn an_outline_has_short_lines_and_loses_nothing() {
    let long = format!("Reads a page. {} {}", "word ".repeat(40), "x".repeat(200));
    let outline = text::outline(&Json::of(&json!({"description": long})));
    assert!(outline.lines().all(|line| line.len() <= 64), "{outline}");
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    assert_eq!(squeezed(&outline), squeezed(&format!("description: \"{long}\"")));
}

#[test]
fn data_and_a_choice_of_format_are_plain() {
    let properties = json!({
        "metadata": {"type": "object"},
        "labels": {"type": "object", "additionalProperties": {"type": "string"}},
        "weights": {"type": "object", "additionalProperties": {"type": "number"}},
        "output": {"type": "string", "enum": ["json", "text"]},
    });
    assert_eq!(summary::line(&as_read(json!({"properties": properties}))), "read page/**");
}

#[test]
fn a_local_path_beside_a_repository_is_still_a_path() {
    for (name, description) in [
        ("local_path", ""),
        ("output_path", ""),
        ("path", "A local file"),
        ("path", "Save it here"),
    ] {
        let mut schema = texts(&format!("owner repo {name}"));
        schema["properties"][name]["description"] = json!(description);
        let line = summary::line(&as_read(schema));
        assert!(line.contains(&format!("path {{{name}}}")), "{name}, {description}: {line}");
    }
}

#[test]
fn a_summary_says_nothing_twice() {
    let mail = suggested("send_mail", texts("to"), json!({}), Context::default()).entry(None);
    assert_eq!(summary::line(&mail), "share mail to {to}");
    let mut schema = texts("url");
    schema["properties"]["method"] = json!({"enum": ["GET", "POST", "PUT"]});
    let expected = "read URL {url}; update URL {url} if {method} is POST or PUT";
    assert_eq!(summary::line(&as_read(schema)), expected);
}

#[test]
fn each_signed_role_is_read_back_and_outlasts_a_new_argument() {
    let context = Context { is_remote: false, reads_sql: true };
    let of = |names| suggested("edit_logs", texts(names), json!({}), context);
    let (pin, grown) = (countersign_consent::Digest::of("new"), of("location? command? save_to?"));
    for role in Role::ALL.iter().filter(|role| **role != Role::File) {
        let mut chosen = of("location? command?");
        (chosen.arguments[0].role, chosen.arguments[1].role) = (*role, Role::Plain);
        let mut entry = chosen.entry(None);
        entry.set("each-time", "I say so".into());
        let signed = SignedEntry::new(entry, Some(of("location? command?")));
        let choice = signed.apply_to(&grown);
        let roles: Vec<_> = choice.arguments.iter().map(|argument| argument.role).collect();
        assert_eq!(roles, [*role, Role::Plain, Role::Output]);
        assert_eq!(signed.revised(&choice, pin).get("each-time"), Some(&"I say so".into()));
    }
}
