//! Trying a rule on the history with no session: `explain`, cases and `policy check`.

use crate::support::{World, assert_has, assert_lacks};

const POLICY: &str = r#"@consent("none") permit (principal, action == Action::"connect", resource);
@id("strangers") @consent("each-time") permit (principal, action == Action::"connect", resource)
unless { ["docs.rs"].containsAll(context.session.sites) };
@id("private") forbid (principal, action == Action::"connect", resource)
when { context.session.secret || context.session.servers.contains("mail") };"#;

fn with_policy(policy: &str) -> (World, String) {
    let world = World::bare();
    world.share_cache();
    world.file("policies/p.cedar", policy);
    let folder = world.path("policies");
    (world, folder)
}

#[test]
fn explain_and_cases_take_a_history() {
    let (world, policies) = with_policy(POLICY);
    let explain = |flags: &[&str]| {
        let call = ["--server", "run", "connect", r#"{"site": "crates.io"}"#];
        world.run(&[&["explain", "--policies", &policies], flags, &call].concat()).ok().out
    };
    assert_has(
        &explain(&["--read-site", "Docs.rs:8443", "--read-server", "fs"]),
        "without a question",
    );
    assert_has(&explain(&["--read-site", "example.org"]), "asks each time");
    assert_has(&explain(&["--read-site", "?"]), "asks each time");
    assert_has(&explain(&["--read-secret"]), "this session has read a secret");
    let refused =
        explain(&["--read-server", "fs", "--read-server", "mail", "--read-site", "a.org"]);
    assert_has(&refused, "this session has read from mail\n");
    // The row names the rule that refuses, although another one would have it signed each time.
    assert_has(refused.lines().next().unwrap(), "private (p.cedar:4)");

    let test = |session: &str, verdict: &str| {
        let case = format!(
            "[[case]]\nname = 'a'\nserver = 'fetch'\ntool = 'fetch'\n\
             arguments = {{ url = 'https://crates.io' }}\nsession = {session}\nverdict = '{verdict}'\n"
        );
        world.file("policies/cases.toml", &case);
        world.run(&["policy", "test", "--policies", &policies])
    };
    test("{ sites = ['DOCS.rs'] }", "allow").ok();
    test("{ sites = ['example.org'] }", "ask").ok();
    test("{ servers = ['mail'], secret = false }", "refuse").ok();
    test("{ secret = true }", "allow").refused("check-failed");
    for (mistake, named) in [("{ site = ['a'] }", "`site`"), ("{ sites = ['https://a/'] }", "HOST")]
    {
        let said = test(mistake, "ask").refused("config-invalid").err;
        assert_has(&said, "cases.toml:6");
        assert_has(&said, named);
    }
}

#[test]
fn policy_check_names_what_no_history_could_hold() {
    let (world, policies) = with_policy(POLICY);
    let check = |condition: &str| {
        let rule = format!("\nforbid (principal, action, resource) when {{ {condition} }};");
        world.file("policies/q.cedar", &rule);
        world.run(&["policy", "check", "--policies", &policies])
    };
    assert_lacks(&check(r#"context.session.sites.contains("docs.rs")"#).ok().out, "q.cedar");
    for (condition, advice) in [
        (r#"context.session.sites.contains("Docs.rs:443")"#, "did you mean `docs.rs`?"),
        (r#"["*.docs.rs"].containsAll(context.session.sites)"#, "no URL or pattern"),
        (r#"context.session.servers.containsAny(["githb"])"#, "did you mean `github`?"),
        ("context.session.secrets", "did you mean `secret`?"),
    ] {
        let ran = check(condition);
        let said = ran.out + &ran.err;
        assert_has(&said, "q.cedar:2");
        assert_has(&said, advice);
    }
}
