//! Every expectation can fail, and says how.

use serde_json::Value;

use super::{author, documented, play};
use crate::support::{assert_has, assert_lacks};

fn failure(report: &Value) -> String {
    assert_eq!(report["status"], "failed", "{report}");
    let lines = report["steps"].as_array().unwrap().iter();
    let lines = lines.flat_map(|step| step["failure"].as_array().unwrap());
    lines.map(|line| line.as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

#[test]
fn each_expectation_fails_with_what_was_expected_and_what_was_found() {
    let write = r#"
        files."a.txt" = "old\n"
        [[step]]
        server = "files"
        tool = "write"
        arguments = { path = "a.txt", content = "new\n" }
    "#;
    let asks = format!(
        r#"{write}
        expect = "asks"
        effects = ["create /srv/app/a.txt"]
        facts = {{ to = "ana" }}
        rule = "other"
        result = "done"
        prompt = "delete"
        prompt-lacks = "a.txt"
        diff = ["+new"]
        grantable = false
        forwarded = "a.txt"
        reply = "hello"
        files = {{ "a.txt" = "new", "./a.txt" = {{ has = "ew" }}, b = true, "/srv/app/a.txt" = false }}"#
    );
    let mistyped = format!("{}expect = 'refused'", write.replace("path", "file"));
    let rows: [(String, &[&str]); _] = [
        (
            asks,
            &[
                "the effects:\n  - create /srv/app/a.txt\n  + update /srv/app/a.txt",
                "the fact `to`:\n  - ana\n  + (none)",
                "the rule:\n  - other\n  + ",
                "the result lacks \"done\"",
                "the prompt lacks \"delete\"\nthe prompt must not have \"a.txt\"",
                "  - \"+new\"\n  + \"-old\"\n  + \"+new\"",
                "  - only once\n  + once",
                "the forwarded call lacks",
                "`reply` was not used",
                "the file `a.txt`:\n  - \"new\"\n  + \"old\\n\"",
                "  - text with \"ew\"",
                "`b` does not exist",
                "`/srv/app/a.txt` exists",
            ],
        ),
        (format!("{write}expect = 'runs'"), &["- runs\n  + asks\neffect: update /srv/app/a.txt"]),
        (format!("{mistyped}\nreason = 'policy-forbids'"), &["- policy-forbids\n  + call-invalid"]),
        (format!("{mistyped}\nrule = 'x'"), &["it was refused, but not by policy", "`path`"]),
        (mistyped, &["policy did not refuse it", "`path`"]),
        (
            "policies = 'reads-pass'\n\
             [servers.p]\nprovider = 'any-request'\nsettings.any-request.origin = 'https://a.example'\n\
             [[step]]\ntool = 'send'\narguments.url = 'https://a.example/admin'\nexpect = 'refused'"
                .into(),
            &["policy did not refuse it", "route-refused"],
        ),
        (
            "[[step]]\nserver = 'fs'\ntool = 'read_text_file'\nexpect = 'asks'\n\
             arguments = { path = '/srv/app/a', haed = 1 }"
                .into(),
            &["it was not understood", r#""unknown"]`"#, "`haed`"],
        ),
    ];
    let (reports, ran) = play(&author(), &rows.clone().map(|(text, _)| text), &[]);
    for (report, (_, parts)) in reports.iter().zip(rows) {
        parts.iter().for_each(|part| assert_has(&failure(report), part));
    }
    assert_lacks(&ran.refused("check-failed").out, "countersign-test-");
}

#[test]
fn a_request_fails_unless_it_is_recorded_and_a_reply_fails_unless_it_is_used() {
    let passing = documented("scenarios.md");
    let other = "[[step.http]]\nmethod = 'POST'\nurl = 'https://tickets.example/v1/other'\n";
    let post = "[[step.http]]\nmethod = \"POST\"";
    let checks = "request-body = 'Fourth'\nrequest-headers = { accept = 'x' }\ntimes = 2\n";
    let rows: [(String, &[&str]); 4] = [
        (
            passing.replace("tickets/7\"", "tickets/7?full=1\""),
            &[
                "GET https://tickets.example/v1/tickets/7 has no reply",
                "full=1 (s0.toml:15) was not",
            ],
        ),
        (
            passing.replace("request-json = { title = \"No", "request-json = { title = \"More")
                + checks,
            &[
                "  - {\"body\":\"Third floor\",\"title\":\"More toner\"}\n  + {\"body\"",
                "  - text with \"Fourth\"",
                "  - accept: x",
                "was sent 1 time, and not 2",
            ],
        ),
        (passing.replace(post, &format!("{other}{post}")), &["was sent before POST"]),
        (passing.clone() + &other.replace("step.", ""), &["v1/other (s3.toml:36) was not sent"]),
    ];
    let (reports, _) = play(&author(), &rows.clone().map(|(text, _)| text), &[]);
    for (report, (_, parts)) in reports.iter().zip(rows) {
        parts.iter().for_each(|part| assert_has(&failure(report), part));
    }
}

#[test]
fn junit_has_a_test_for_each_step_and_keeps_text_as_text() {
    let world = author();
    let scenario = r#"
        name = "<b>&\"\u001b[31m]]>"
        files.a = "</failure>\u0000"
        [[step]]
        files.a = true
        [[step]]
        name = "a \uffff name"
        files.a = "x"
        [[step]]
        restart = true
    "#;
    world.file("scenario.toml", scenario);
    let ran = world.run(&["test", "--junit", "out/report.xml"]).refused("check-failed");
    assert_has(&ran.out, "  step 2, a \\u{ffff} name (scenario.toml:6)\n");
    assert_lacks(&ran.out, "\u{1b}");

    let read = || std::fs::read_to_string(world.path("out/report.xml")).unwrap();
    let text = read();
    let xml = roxmltree::Document::parse(&text).unwrap();
    let all = |name: &'static str| xml.descendants().filter(move |node| node.has_tag_name(name));
    let suite = all("testsuite").next().unwrap();
    assert_eq!(suite.attribute("name"), Some("<b>&\"\\u{1b}[31m]]>"));
    let counts = ["tests", "failures", "errors", "skipped"].map(|it| suite.attribute(it).unwrap());
    assert_eq!(counts, ["3", "1", "0", "1"]);
    let kinds = all("testcase").map(|case| Some(case.first_element_child()?.tag_name().name()));
    assert_eq!(kinds.collect::<Vec<_>>(), [None, Some("failure"), Some("skipped")]);
    assert_has(all("failure").next().unwrap().text().unwrap(), "+ \"</failure>\\0\"");

    world.file("scenario.toml", "verison = 1");
    world.run(&["test", "--junit", "out/report.xml"]).refused("config-invalid");
    assert_has(&read(), "<error message=\"scenario.toml:1: unknown field `verison`");
}
