//! The MCP conformance suite, against the fixture server directly and then through `serve`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::{fs, thread};

use serde_json::Value;

use crate::support::web::wire::Asked;
use crate::support::web::{STATELESS, Web};
use crate::support::{World, peers};

/// What a scenario's checks came to.
#[derive(Debug, Default)]
struct Verdict {
    passed: BTreeSet<String>,
    failed: Vec<String>,
}

impl Verdict {
    fn is_pass(&self) -> bool {
        self.failed.is_empty() && !self.passed.is_empty()
    }
}

fn run(suite: &Path, url: &str, selection: &[&str]) -> BTreeMap<String, Verdict> {
    let results = tempfile::tempdir().unwrap();
    let mut command = Command::new(suite.join("node/bin/node"));
    command.arg(suite.join("node_modules/@modelcontextprotocol/conformance/dist/index.js"));
    command.args(["server", "--url", url, "--output-dir"]).arg(results.path()).args(selection);
    // It exits with 1 if any scenario fails.
    let ran = World::finish(&mut command);
    let mut verdicts = BTreeMap::<_, Verdict>::new();
    for folder in results.path().read_dir().unwrap().map(Result::unwrap) {
        // Such as server-ping-2026-12-25T10-00-00-000Z.
        let name = folder.file_name().into_string().unwrap();
        let verdict =
            verdicts.entry(name["server-".len()..name.len() - 25].to_owned()).or_default();
        let checks = fs::read(folder.path().join("checks.json")).unwrap_or("[]".into());
        for check in serde_json::from_slice::<Vec<Value>>(&checks).unwrap() {
            match check["status"].as_str().unwrap() {
                // It applies only to a server that answers a quick request with a stream, as it may.
                "SUCCESS" if check["id"] == "server-sse-streams-functional" => {}
                "SUCCESS" => drop(verdict.passed.insert(check["id"].to_string())),
                "FAILURE" => {
                    verdict.failed.push(format!("{}: {}", check["id"], check["errorMessage"]))
                }
                _ => {}
            }
        }
    }
    assert!(!verdicts.is_empty(), "{ran:?}");
    verdicts
}

/// The suite cannot send a token, so this adds one to each request and changes nothing else. Returns the
/// origin to use.
fn adding_token(port: &str, token: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let (host, header) = (format!("127.0.0.1:{port}"), format!("authorization: Bearer {token}"));
    thread::spawn(move || {
        for client in listener.incoming().map_while(Result::ok) {
            let (host, header) = (TcpStream::connect(&host).unwrap(), header.clone());
            thread::spawn(move || carry(&client, &host, &header));
        }
    });
    origin
}

fn carry(mut client: &TcpStream, host: &TcpStream, header: &str) {
    let _ = (client.set_nodelay(true), host.set_nodelay(true));
    let mut input = BufReader::new(client);
    thread::scope(|scope| {
        scope.spawn(move || (io::copy(&mut &*host, &mut client), client.shutdown(Shutdown::Both)));
        while let Some(mut asked) = Asked::read(&mut input) {
            asked.headers.push(header.to_owned());
            let _ = (&*host).write_all(&asked.bytes());
        }
        let _ = host.shutdown(Shutdown::Both);
    });
}

fn passes_through_serve(revision: &str, expected: usize) {
    let Some(suite) = peers("the conformance suite").map(|all| all.join("conformance")) else {
        return;
    };
    let (web, world) = (Web::start(&[]), World::bare());
    world.state_file("config.toml", &web.entry("web", ""));
    // The suite answers the server's questions by itself, with no person to sign the answers.
    let answers = r#"@lift("input") permit (principal, action, resource in Item::"web/default");"#;
    world.state_file("policies/answers.cedar", answers);
    let world = world.init("reads-pass");
    let (token, served) = (world.token("suite"), world.serve("0"));
    served.http_agent(&token, "/web").call("test_simple_text", serde_json::json!({})).ran();
    let through = adding_token(served.port(), &token) + "/mcp/web";

    let all = ["--requirements", revision];
    let (mut direct, mut relayed) = (run(&suite, &web.url, &all), run(&suite, &through, &all));
    // Some checks listen for only half a second, which a loaded machine can miss.
    let again = |url: &str, scenario: &str| {
        run(&suite, url, &["--scenario", scenario, "--spec-version", revision])
            .remove(scenario)
            .unwrap()
    };
    let mut passes = 0;
    for (scenario, direct) in &mut direct {
        if scenario == "server-stateless" && !direct.is_pass() {
            *direct = again(&web.url, scenario);
        }
        if !direct.is_pass() {
            println!("{scenario} does not pass directly: {:?}", direct.failed.first());
            continue;
        }
        let is_as_good =
            |relayed: &Verdict| relayed.is_pass() && relayed.passed.is_superset(&direct.passed);
        let relayed = relayed.entry(scenario.clone()).or_default();
        for _ in 0..3 {
            if scenario == "server-stateless" && !is_as_good(relayed) {
                *relayed = again(&through, scenario);
            }
        }
        assert!(is_as_good(relayed), "{scenario}: {relayed:#?}\ndirectly: {direct:#?}");
        passes += 1;
    }
    println!("{passes} of {} scenarios pass directly and through serve", direct.len());
    assert!(passes >= expected, "only {passes} scenarios pass directly");
    assert!(world.list(&["audit", "list"]).len() > 10, "the calls did not pass the gate");
}

#[test]
fn what_passes_directly_passes_through_serve_with_sessions() {
    passes_through_serve("2025-11-25", 30);
}

#[test]
fn what_passes_directly_passes_through_serve_stateless() {
    passes_through_serve(STATELESS, 40);
}
