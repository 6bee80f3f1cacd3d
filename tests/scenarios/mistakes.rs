//! A wrong scenario is named with its file and line.

use super::{author, documented, play};
use crate::support::assert_has;

const CALL: &str = "[[step]]\nserver = 'files'\ntool = 'read'\n";

fn assert_errors(rows: &[(String, &str)], last: &str) -> serde_json::Value {
    let texts: Vec<_> = rows.iter().map(|(text, _)| text.clone()).chain([last.into()]).collect();
    let (reports, ran) = play(&author(), &texts, &[]);
    for (index, (report, (text, expected))) in reports.iter().zip(rows).enumerate() {
        let error = report["error"].as_str().unwrap_or_else(|| panic!("{text}\n{report}"));
        let (line, words) = expected.split_once(' ').unwrap();
        assert_has(error, &format!("s{index}.toml:{line}"));
        assert_has(error, words);
    }
    ran.refused("config-invalid");
    reports.last().unwrap().clone()
}

#[test]
fn a_mistake_in_any_file_is_named_before_anything_runs() {
    let runs = format!("{CALL}expect = 'runs'\n");
    let reply = format!("{runs}[[step.http]]\nurl = 'https://a.example'\n");
    let rows = [
        (String::new(), "1 expects nothing"),
        ("[[step]]\nwait = '1h'".into(), "1 the scenario expects nothing"),
        ("\nversion = 2\nnew-key = 1".into(), "2 reads version 1"),
        (format!("\n{CALL}"), "2 this step expects nothing"),
        (format!("{CALL}expcet = 'runs'"), "4 did you mean `expect`?"),
        (format!("{CALL}expect = 'ask'"), "4 did you mean `asks`?"),
        (format!("{runs}result = ''"), "5 empty text"),
        (format!("{runs}[step.http]\nurl = 'https://a.example'"), "5 needs double brackets"),
        (format!("{runs}[[step]]\napprove = true"), "6 a word in quotes"),
        ("version = 1\n[[case]]\nname = 'a'".into(), "2 `countersign policy test`"),
        (format!("{runs}prompt = 'a'"), "1 needs `expect = \"asks\"`"),
        (format!("{runs}wait = '1h'"), "1 both `tool` and `wait`"),
        (format!("{runs}session = 'a'\nparent = 'b'"), "1 no earlier call's `session`"),
        (format!("{runs}[[step]]\napprove = 'once'\nexpect = 'runs'"), "5 no call to decide"),
        (format!("{runs}[[step]]\nwait = 'soon'"), "6 a duration"),
        (format!("{runs}[[step]]\nrestart = true\nresult = 'a'"), "5 cannot have `result`"),
        (format!("{reply}lost = true\nstatus = 200"), "5 Choose one"),
        (reply.replace("https://", ""), "6 a whole URL"),
        (runs.replace("files", "fiels"), "1 did you mean `files`?"),
        (format!("policies = 'stict'\n{runs}"), "1 did you mean `strict`?"),
        (format!("policy = '''\n\npermit (principal, action, resorce);'''\n{runs}"), "3 resorce"),
        (format!("[settings]\nmode = 'fast'\n{runs}"), "2 `manual` or `auto`"),
        (format!("[servers.a]\nprovider = 'a.wasm'\n{runs}"), "1 plugin build"),
        (format!("[servers.a]\nurl = 'https://a.example'\n{runs}"), "2 unknown field `url`"),
        (format!("[files]\n'../../a' = ''\n{runs}"), "2 outside the scenario's own folders"),
        (format!("branch = 'a'\n[files]\n'.git/config' = ''\n{runs}"), "3 repository's own"),
    ];
    assert_eq!(assert_errors(&rows, &documented("scenarios.md"))["status"], "skipped");
}

#[test]
fn a_mistake_that_only_a_plugin_can_see_is_named_before_the_first_step() {
    let asks = format!("{CALL}expect = 'asks'\n");
    let unknown = asks.replace("files", "fs").replace("read", "read_fiel");
    let rule = r#"forbid (principal, action, resource) when { context.facts.hasTag("too") };"#;
    let rows = [
        (unknown.clone(), "1 did you mean `read_file`?"),
        (format!("\n[servers.a]\nprovider = 'fs'\n{asks}"), "2 provides no tools"),
    ];
    let meant =
        assert_errors(&rows, &format!("\npolicy = '{rule}'\n{unknown}effects = ['unknown']"));
    assert_eq!(meant["status"], "passed");
    assert_has(meant["warnings"][0].as_str().unwrap(), "s2.toml:2 reads the fact `too`, which");
}
