//! The page that a run serves. Each test has a network of its own, so port 7461 is not the machine's.

use std::fs;
use std::io::ErrorKind;
use std::net::{TcpListener, TcpStream};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::browser::Browser;
use super::server::{Client, printed, token_of};
use crate::run::files::Shell;
use crate::support::run::Project;
use crate::support::{PASSPHRASE, Terminal, assert_has, assert_lacks, eventually};

const USUAL: u16 = 7461;

/// One whose runs serve the page as they do by default.
fn project(test: &str) -> Option<Project> {
    let mut project = Project::offline(test)?;
    project.world.environment.as_mut().unwrap().remove("COUNTERSIGN_PAGE");
    Some(project)
}

fn link(terminal: &Terminal, number: usize) -> String {
    printed(terminal, "#token=", number).remove(number - 1)
}

fn port_of(link: &str) -> u16 {
    url::Url::parse(link).unwrap().port().unwrap()
}

fn sign_in(link: &str) -> Client {
    let origin = link.split("/#").next().unwrap();
    Client::of(port_of(link), origin).signed_in("link", token_of(link))
}

fn is_served(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}

fn kill(process: u32) {
    kill_process(Pid::from_raw(process.cast_signed()).unwrap(), Signal::KILL).unwrap();
}

fn interrupt(mut web: Terminal) {
    web.press("\x03");
    web.finish();
}

#[test]
fn runs_and_web_share_one_page_which_ends_with_the_last_of_them() {
    let Some(mut project) = project("sharing the page") else { return };
    let first = Shell::start(&project, &[]);
    project.home_file("other/README.md", "Another project.\n");
    project.world.directory = project.top.join("other");
    let second = Shell::start(&project, &[]);
    let mut web = project.terminal(&["web"]);
    let links = [&first.terminal, &second.terminal, &web].map(|terminal| link(terminal, 1));
    assert_eq!(links.each_ref().map(|link| port_of(link)), [USUAL; 3]);
    web.press("\r");
    sign_in(&link(&web, 2));
    let tab = sign_in(&links[0]);
    tab.post("link", token_of(&links[2])).refused("link-invalid");
    sign_in(&links[1]);

    // The tab stays signed in, though the run that started the page has gone.
    first.exit();
    interrupt(web);
    tab.post("queue", json!({})).ok();
    kill(second.terminal.process_id());
    eventually("the end of the page", || (!is_served(USUAL)).then_some(()));

    // A run uses the page of a `web` that came first, and serves it once that has stopped.
    project.world.directory = project.work.clone();
    let web = project.terminal(&["web"]);
    web.sees("Control-C stops the page");
    let run = Shell::start(&project, &[]);
    let tab = sign_in(&link(&run.terminal, 1));
    assert_eq!(tab.port, USUAL);
    interrupt(web);
    eventually("the run's own page", || is_served(USUAL).then_some(()));
    tab.post("queue", json!({})).refused("not-signed-in");
    let web = project.terminal(&["web"]);
    sign_in(&link(&web, 1));
    web.sees("Control-C leaves it");
    interrupt(web);
    let watchdog = run.terminal.process_id();
    let children = fs::read_to_string(format!("/proc/{watchdog}/task/{watchdog}/children"));
    kill(children.unwrap().split(' ').next().unwrap().parse().unwrap());
    eventually("the end of the page", || (!is_served(USUAL)).then_some(()));
}

#[test]
fn another_program_on_the_port_gets_no_link_and_does_not_stop_a_run() {
    let Some(mut project) = project("another program on the page's port") else { return };
    let stranger = TcpListener::bind(("127.0.0.1", USUAL)).unwrap();
    let run = Shell::start(&project, &[]);
    let port = sign_in(&link(&run.terminal, 1)).port;
    assert_ne!(port, USUAL);
    assert_has(&run.terminal.transcript(), "do not type your passphrase there");
    let web = project.terminal(&["web"]);
    assert_eq!(sign_in(&link(&web, 1)).port, port);
    interrupt(web);
    project.typing(&["device", "pair"], &[]).refused("origin-refused");
    run.exit();
    assert!(!is_served(port));
    stranger.set_nonblocking(true).unwrap();
    assert_eq!(stranger.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    project.set_variable("COUNTERSIGN_PAGE", "8123");
    assert_has(&project.run(&[], "true").ok().out, "http://localhost:8123/#token=");
    assert_lacks(&project.run(&["--page", "off"], "true").ok().out, "localhost");
    assert_eq!(project.world.run(&["run", "--page", "70000", "--", "true"]).code, Some(2));
    project.set_variable("COUNTERSIGN_PAGE", "usual");
    project.run(&[], "true").refused("config-invalid");
}

#[test]
fn nothing_in_a_run_gets_the_link_reaches_the_page_or_takes_its_port() {
    let Some(project) = project("keeping an agent from the page") else { return };
    for flags in [&["--publish", "7461", "--page", "off"], &["--publish", "81", "--page", "81"]] {
        assert_has(&project.run(flags, "true").refused("port-unavailable").err, "own page");
    }
    let entry = ["wrap", "--name", "near", "--url", "http://localhost:7461/api/link"];
    let servers = json!({"mcpServers": {"near": {"command": "countersign", "args": entry}}});
    project.file(".mcp.json", &servers.to_string());
    let mut run = Shell::start(&project, &["--site", "localhost:7461"]);
    let link = link(&run.terminal, 1);
    let token = token_of(&link)["token"].as_str().unwrap().to_owned();
    assert!(project.files_holding(&token).is_empty());
    assert_lacks(&run.ask("env; cat /proc/[0-9]*/cmdline | tr -c '[:print:]' ' '"), &token);
    assert_has(&run.ask(&format!("ls {}/pages", project.home.display())), "No such file");
    assert_has(&run.ask("countersign --run-page /tmp 0"), "agent-shell");

    for host in ["localhost", "127.0.0.1", "[::1]", "[::ffff:127.0.0.1]", "app.localhost"] {
        let answer =
            run.ask(&format!("curl -gsm 60 -H 'Host: localhost:7461' 'http://{host}:7461/'"));
        assert_has(&answer, "is Countersign's own page");
    }
    // A signed site also has a listener inside, for programs that use no proxy.
    assert_eq!(run.ask("curl -s --noproxy '*' -w '%{http_code}' http://localhost:7461/"), "000");
    assert_has(&run.ask(&format!("countersign {} < /dev/null", entry.join(" "))), "own page");
    project.waiting(0);
    assert_has(&run.exit(), "address-refused");
}

#[test]
fn a_request_is_signed_on_the_page_that_a_runs_link_opens() {
    if !Browser::is_installed() {
        return;
    }
    let Some(project) = project("a run's link in a browser") else { return };
    let mut run = Shell::start(&project, &[]);
    let mut browser = Browser::start();
    browser.visit(&link(&run.terminal, 1));
    let elevate = "countersign elevate --hold 0 --site private.test -- echo ran-$((1+1))";
    let told = run.ask(elevate);
    assert_has(&told, "on their page at http://localhost:7461, for which `countersign web`");
    assert_lacks(&told, "token");

    browser.click(&format!("#{}", project.waiting(1)[0]));
    browser.click("[name=scope][value=once]");
    browser.act(json!(["fill", "[type=password]", PASSPHRASE]));
    browser.press("Approve");
    project.waiting(0);
    assert_eq!(run.ask(elevate), "ran-2\n");
    run.exit();
    assert!(!is_served(USUAL));
}
