//! `plugin test`, and the file of cases.

use std::fs;

use serde_json::{Value, json};

use super::{findings, saved_on_windows, source};
use crate::support::{Ran, World, assert_has, assert_lacks};

const CASES: &str = r#"version = 1
roots = ["/w"]

[paths]
"/w/café" = "file" # 日本語

[[case]]
name = "écraser"
tool = "write_file"
arguments = { path = "café", content = "x" }
effects = ["update /w/café"]
"#;

fn run(plugin: &str, cases: &str, flags: &[&str]) -> Ran {
    let world = World::bare();
    world.file("cases.toml", cases);
    world.run(&[&["plugin", "test", plugin, "--cases", "w/cases.toml"], flags].concat())
}

/// The diff of a one-case file, which fails exactly if there is one.
#[track_caller]
fn diff(plugin: &str, case: &str) -> Value {
    let cases = format!("roots = [\"/w\"]\n[[case]]\nname = \"it\"\n{case}");
    let ran = run(plugin, &cases, &["--json"]);
    let diff = findings(&ran)["failed"][0]["diff"].clone();
    drop(if diff.is_null() { ran.ok() } else { ran.refused("check-failed") });
    diff
}

#[test]
fn in_a_plugins_folder_no_arguments_are_needed() {
    let world = World::bare();
    let here = || World::finish(world.command(&["plugin", "test"]).current_dir(&world.work));
    assert_has(&here().refused("plugin-invalid").err, "plugin build");
    fs::copy(source("plugins/dist/fs.wasm"), world.path("mine.wasm")).unwrap();
    assert_has(&here().refused("config-invalid").err, "found no cases.toml");
    world.file("cases.toml", CASES);
    assert_eq!(here().ok().out, "1 case passed.\n");
    world.file("other.wasm", "");
    assert_has(&here().refused("plugin-invalid").err, "`mine.wasm` and `other.wasm`");
}

#[test]
fn a_failure_shows_its_place_with_what_was_expected_and_what_was_found() {
    let wrong = CASES.replace("\"update /w/café\"", "\"create /w/café\"");
    let shown = run("fs", &wrong, &[]).refused("check-failed").out;
    assert_has(&shown, "FAILED écraser (w/cases.toml:7)\n  - create /w/café\n  + update /w/café\n");
    assert_has(&shown, "0 cases passed, 1 failed");
}

#[test]
fn each_kind_of_expectation_can_pass_and_can_fail() {
    let call = "tool = \"move_file\"\narguments = { source = \"a\", destination = \"b\" }\n";
    let both = "effects = [\"read /w/a\", \"create /w/b\", \"delete /w/a\"]\n";
    let expectations = [
        (format!("{both}fields = {{ To = \"/w/b\" }}\nverdict = \"ask\""), Value::Null),
        (
            "effects = [\"create /w/b\"]".into(),
            json!(["  create /w/b", "+ read /w/a", "+ delete /w/a"]),
        ),
        (format!("{both}fields = {{ To = \"c\" }}"), json!(["- field To: c", "+ field To: /w/b"])),
        (
            "invalid = \"no\"".into(),
            json!(["- invalid: no", "+ create /w/b", "+ delete /w/a", "+ read /w/a"]),
        ),
    ];
    for (expected, difference) in expectations {
        assert_eq!(diff("fs", &format!("{call}{expected}")), difference);
    }
    let incomplete = |expected| diff("fs", &format!("tool = \"read_file\"\n{expected}"));
    assert_eq!(incomplete("invalid = \"`path`\""), Value::Null);
    assert_eq!(
        incomplete("invalid = \"no\""),
        json!(["- invalid: no", "+ invalid: `path` is missing; it must be a string"])
    );
    assert_eq!(
        incomplete("effects = [\"read\"]"),
        json!(["- read", "+ invalid: `path` is missing; it must be a string"])
    );
}

#[test]
fn a_crash_does_not_pass_for_the_refusal_that_a_case_expects() {
    let case = "tool = \"act\"\narguments = { act = \"read-early\", path = \"a\" }\ninvalid = \"file-read\"";
    assert_has(diff(&World::fake("out-of-bounds"), case)[1].as_str().unwrap(), "+ plugin-failed: ");
}

#[test]
fn only_the_files_paths_exist_and_the_real_disk_is_not_seen() {
    let world = World::bare();
    let real = world.file("real", "");
    let write =
        format!("tool = \"write_file\"\narguments = {{ path = \"{real}\", content = \"\" }}");
    let cases = format!(
        "roots = [\"{}\"]\n\
         [[case]]\nname = \"a\"\n{write}\neffects = [\"update {real}\"]\npaths = {{ \"{real}\" = \"file\" }}\n\
         [[case]]\nname = \"b\"\n{write}\neffects = [\"create {real}\"]",
        world.path("")
    );
    assert_eq!(run("fs", &cases, &[]).ok().out, "2 cases passed.\n");
}

#[test]
fn a_swapped_categorizer_is_tested_with_the_resolver_that_stays() {
    let cases = r#"
        roots = ["/w", "/srv/docs"]
        settings.tools.view = { category = "read", path = "file" }
        [[case]]
        name = "the second root"
        tool = "view"
        arguments = { file = "../docs/x" }
        effects = ["read /srv/docs/x"]"#;
    assert_has(&run("rules", cases, &[]).refused("check-failed").out, "+ read /docs/x");
    run("rules", &format!("resolver = \"fs\"{cases}"), &[]).ok();
    let refusal = run("rules", &format!("resolver = \"secrets\"{cases}"), &[]);
    assert_has(&refusal.refused("config-invalid").err, "`secrets` is not a resolver");
}

#[test]
fn a_reader_gets_the_cases_replies_and_must_send_exactly_those_requests() {
    let read = |id: &str, result: &str| {
        let case = format!(
            r#"tool = "get_ticket"
            arguments = {{ id = "7" }}
            effects = ["read item:default/tickets/7"]
            http = [{{ url = "https://tickets.example/v1/tickets/{id}", body = '{{"title": "Minutes"}}' }}]
            result = '{result}'"#
        );
        diff(&World::fake("tickets"), &case)
    };
    assert_eq!(read("7", r#""title": "Minutes""#), Value::Null);
    assert_eq!(
        read("7", "Agenda"),
        json!(["- result: Agenda", r#"+ result: {"title": "Minutes"}"#])
    );
    let astray = read("8", "Minutes");
    assert_eq!(astray[0], "- request: GET https://tickets.example/v1/tickets/8");
    assert_eq!(astray[1], "+ request: GET https://tickets.example/v1/tickets/7");
}

#[test]
fn a_providers_requests_and_plans_are_held_to_its_routes() {
    let prowl = |arguments: &str, expected: &str| {
        let cases = format!(
            r#"settings = {{ origin = "https://a.example" }}
            paths = {{ "/w/f" = {{ content = "text" }} }}
            [[case]]
            name = "it"
            tool = "send"
            arguments = {{ {arguments} }}
            verdict = "ask"
            {expected}"#
        );
        let ran = run(&World::fake("any-request"), &cases, &["--json"]);
        findings(&ran)["failed"][0]["diff"].to_string()
    };
    let read = prowl(r#"url = "https://a.example/admin""#, r#"result = "all is well""#);
    assert_has(&read, "+ route-refused");

    let write = |path: &str, plan: &str| {
        let rest = r#"method = "PUT", effects = ["create", "read /w/f"], file = "/w/f""#;
        prowl(&format!(r#"url = "https://a.example/{path}", {rest}"#), &format!("plan = {plan}"))
    };
    assert_eq!(write("api/f", r#"["PUT https://a.example/api/f\n", "\n\ntext"]"#), "null");
    assert_has(&write("api/f", r#""POST""#), r#"["- plan: POST","+ plan: PUT https://a"#);
    assert_has(&write("admin", r#""PUT""#), "+ plan-refused");
}

#[test]
fn the_example_providers_cases_pass() {
    let cases = World::repository().join("plugins/examples/tickets/cases.toml");
    let ran = run(&World::fake("tickets"), &fs::read_to_string(cases).unwrap(), &[]);
    assert_eq!(ran.ok().out, "5 cases passed.\n");
}

#[test]
fn a_reader_reaches_only_the_files_that_its_effects_name() {
    let read = |act: &str| {
        let case = format!(
            r#"tool = "act"
            arguments = {{ act = "{act}", path = "a", other = "b" }}
            paths = {{ "/w/a" = {{ content = "text" }}, "/w/b" = {{ content = "text" }} }}
            effects = ["read /w/a"]
            result = "text""#
        );
        diff(&World::fake("out-of-bounds"), &case)
    };
    assert_eq!(read("read"), Value::Null);
    assert_has(read("read-other")[1].as_str().unwrap(), "outside this call's effects");
}

#[test]
fn a_verdict_comes_from_the_policies_that_are_given() {
    let cases = format!("{CASES}verdict = \"refuse\"");
    run("fs", &cases, &["--policies", "read-only"]).ok();
    assert_has(&run("fs", &cases, &[]).refused("check-failed").out, "+ verdict: ask");
}

#[test]
fn cases_saved_on_windows_work_as_clean_ones_do() {
    assert_eq!(run("fs", &saved_on_windows(CASES), &[]).ok().out, "1 case passed.\n");
}

#[test]
fn a_mistake_in_the_file_is_named_and_nothing_passes() {
    let expectation = "effects = [\"update /w/café\"]";
    let mistakes = [
        ("effects", "efects", "cases.toml:11: unknown field `efects`"),
        ("roots", "root", "cases.toml:2: unknown field `root`"),
        ("[[case]]", "[[cases]]", "unknown field `cases`"),
        ("version = 1", "version = 2\nnovelty = 1", "reads version 1 of cases, not 2"),
        ("\"file\"", "\"flie\"", "the path `/w/café` is \"flie\""),
        ("\"file\"", "{ lnk = \"x\" }", "{ link = \"TARGET\" }"),
        ("[\"/w\"]", "[\"w\"]", "the path `w` must start with"),
        (
            "{ path = \"café\", content = \"x\" }",
            "\"[1]\"",
            "cases.toml:10: `arguments` is a table",
        ),
        (expectation, "", "cases.toml:7: the case `écraser` expects nothing"),
        (expectation, "effects = []", "has no effects"),
        (expectation, "invalid = \"\"", "expects empty text"),
        ("effects", "invalid = \"x\"\neffects", "is `invalid`, so"),
        ("effects", "result = \"x\"\neffects", "only a provider"),
        ("effects", "http = [{ url = \"x\" }]\neffects", "no `result`"),
        (CASES, "# nothing yet", "it has no cases"),
    ];
    for (right, wrong, message) in mistakes {
        let ran = run("fs", &CASES.replace(right, wrong), &[]).refused("config-invalid");
        assert_has(&ran.err, message);
        assert_eq!(ran.out, "");
    }
}

#[test]
fn text_from_a_case_or_a_plugin_cannot_drive_the_terminal() {
    let cases = CASES.replace("écraser", "\\u001b[2J").replace("path = \"café", "path = \"\\u202e");
    for flags in [&[][..], &["--json"]] {
        let shown = run("fs", &cases, flags).refused("check-failed").out;
        assert_has(&shown, "202e");
        assert_lacks(&shown, "\u{202e}");
        assert_lacks(&shown, "\u{1b}");
    }
}
