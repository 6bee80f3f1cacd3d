//! A run's network. Each test has a network with only loopback, so its own servers are all that exists.

mod history;
mod limits;
mod peers;

use std::io::{BufRead, Write};
use std::mem::MaybeUninit;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::mpsc;

use peers::{Peer, Relay, Server, client_hello, free_port};
use rustix::fs::inotify;

use crate::support::run::Project;
use crate::support::{
    PATIENCE, Terminal, assert_has, assert_lacks, eventually, in_shell, starting,
};

fn hold_briefly(project: &Project) {
    project.sign(&["config", "set", "hold", "1s"]).ok();
}

fn forbid(site: &str) -> String {
    format!(
        r#"@id("no-{}") forbid (principal, action == Action::"connect", resource in Site::"{site}");"#,
        site.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    )
}

#[test]
fn each_plain_request_reaches_only_the_site_that_it_was_judged_for() {
    let Some(project) = Project::offline("plain HTTP from a run") else { return };
    hold_briefly(&project);
    let (signed, unsigned) = (Server::web(), Server::web());
    let relay = Relay::start(&project, &["--site", &signed.site]);
    let url = format!("http://{}", signed.site);

    let mut client = relay.proxy();
    let headers = "Host: other.example\r\nConnection: X-Hop, Upgrade\r\nX-Hop: 1\r\nX-Kept: 1\r\n\
                   Upgrade: h2c\r\nProxy-Authorization: Basic eDp5\r\nProxy-Connection: keep-alive\r\n";
    let echoed = client.get(&format!("{url}/private-path?q=1"), headers);
    for kept in ["GET /private-path?q=1 HTTP/1.1\r\n", "X-Kept: 1", "X-Server-Kept: 1"] {
        assert_has(&echoed, kept);
    }
    assert_has(&echoed, &format!("Host: {}\r\n", signed.site));
    for removed in ["other.example", "Hop", "h2c", "Proxy-"] {
        assert_lacks(&echoed, removed);
    }
    client.send(format!("POST {url}/ HTTP/1.1\r\nContent-Length: 6\r\n\r\nupload"));
    assert_has(&client.message(), "\r\n\r\nupload");
    assert_eq!(signed.connections(), 1);

    // The same connection, and a Host header that names the signed site.
    let elsewhere = format!("http://{}/private-path", unsigned.site);
    let blocked = client.get(&elsewhere, &format!("Host: {}\r\n", signed.site));
    let id = project.waiting(1).remove(0);
    let (head, body) = blocked.split_once("\r\n\r\n").unwrap();
    assert!(head.starts_with("HTTP/1.1 403 "), "{head}");
    for told in [head.lines().next().unwrap(), body] {
        assert_has(told, &format!("waiting for a person as {id}"));
        assert_has(told, &format!("countersign elevate --site {} -- COMMAND", unsigned.site));
    }
    assert_has(&relay.tunnel_status(&unsigned.site), &id);
    assert_eq!(unsigned.connections(), 0);
    assert_eq!(project.files_holding("private-path"), Vec::<std::path::PathBuf>::new());

    // The server never finishes this answer, so the event arrives only if nothing buffers it.
    let mut events = relay.proxy();
    assert_has(&events.get(&format!("{url}/events"), ""), "chunked");
    assert_eq!([events.line(), events.line()], ["A\r\n", "data: one\n"]);

    let mut socket = relay.proxy();
    let switched = socket.get(&url, "Connection: keep-alive, Upgrade\r\nUpgrade: websocket\r\n");
    assert_has(&switched, "HTTP/1.1 101");
    assert_has(&switched, "Upgrade: websocket");
    assert_eq!(socket.line(), "welcome\n");
    socket.assert_echoes();

    let with_user = format!("http://{}@{}/", signed.site, unsigned.site);
    for target in ["/", "https://localhost/", "http://localhost:99999/", &with_user] {
        assert_has(&relay.proxy().get(target, ""), "HTTP/1.1 400 ");
    }
    for target in ["localhost", "localhost:0", "a..b:443"] {
        assert_has(&relay.tunnel_status(target), "HTTP/1.1 400 ");
    }

    let summary = relay.end();
    assert_eq!(summary.matches(&unsigned.site).count(), 1, "{summary}");
    assert_lacks(&summary, &signed.site);
    assert_eq!(socket.line(), "");
}

#[test]
fn a_tunnel_carries_any_protocol_but_not_tls_for_another_site() {
    let Some(project) = Project::offline("tunnels from a run") else { return };
    let server = Server::echo();
    let relay = Relay::start(&project, &["--site", &format!("127.0.0.1:{}", server.port)]);
    let greeted = |mut peer: Peer| {
        assert_eq!(peer.line(), "welcome\n");
        peer
    };

    // The goodbye comes only after the client's half-close has reached the server.
    let sent: Vec<u8> = (0..6_000_000_u32).map(|n| (n % 251) as u8).collect();
    let mut tunnel = greeted(relay.tunnel(&server.site));
    let mut sender = Peer::new(tunnel.0.get_ref().try_clone().unwrap());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            sender.send(&sent);
            sender.stop_sending();
        });
        assert!(tunnel.rest() == [&sent[..], b"goodbye\n"].concat());
    });

    let mut eager = relay.proxy();
    eager.send(format!("CONNECT 127.0.0.1:{} HTTP/1.1\r\n\r\nearly\n", server.port));
    eager.stop_sending();
    assert_has(&eager.head(), "HTTP/1.1 200");
    assert_eq!(eager.rest(), b"welcome\nearly\ngoodbye\n");

    let echo_of = |hello: &[u8], piece: usize| {
        let mut tunnel = greeted(relay.tunnel(&server.site));
        for piece in hello.chunks(piece) {
            let _ = tunnel.0.get_ref().write_all(piece);
        }
        let _ = tunnel.0.get_ref().shutdown(Shutdown::Write);
        tunnel.rest()
    };
    let (own, other) = (client_hello("localhost"), client_hello("other.example"));
    for piece in [1, usize::MAX] {
        assert_eq!(echo_of(&own, piece), [&own[..], b"goodbye\n"].concat());
        assert_eq!(echo_of(&other, piece), b"");
    }

    // A program that knows no proxy.
    greeted(relay.connect(&format!("127.0.0.1 {}", server.port))).assert_echoes();
    if TcpListener::bind("[::1]:0").is_ok() {
        greeted(relay.connect(&format!("::1 {}", server.port))).assert_echoes();
    }
    let allowed = project.audited("allowed");
    assert_eq!(allowed.iter().filter(|e| e["tool"] == "connect").count(), server.connections());
    project.waiting(0);
    assert_has(&relay.end(), "other.example");
}

#[test]
fn a_new_site_opens_with_a_signature_and_closes_when_that_is_taken_away() {
    let Some(project) = Project::offline("asking for a site") else { return };
    let [signed, late, database, asked, denied] = [(); 5].map(|()| Server::echo());
    let relay = Relay::start(&project, &["--site", &signed.site]);
    let opened = |mut peer: Peer| {
        assert_has(&peer.head(), "HTTP/1.1 200");
        assert_eq!(peer.line(), "welcome\n");
        peer
    };
    let mut of_the_run = opened(relay.ask_for_tunnel(&signed.site));

    // The client gives up. Its request stays, and the approval is kept for the retry.
    let mut impatient = relay.ask_for_tunnel(&late.site);
    let id = project.waiting(1).remove(0);
    impatient.stop_sending();
    impatient.rest();
    project.approve(&id, "once");
    let mut approved_once = opened(relay.ask_for_tunnel(&late.site));
    assert_eq!(late.connections(), 1);

    // The person approves after the client has gone. A program that knows no proxy can then connect.
    let mut gone = relay.ask_for_tunnel(&database.site);
    let id = project.waiting(1).remove(0);
    gone.stop_sending();
    gone.rest();
    project.approve(&id, "session");
    eventually("a listener for the approved port", || {
        (relay.connect(&format!("127.0.0.1 {}", database.port)).line() == "welcome\n").then_some(())
    });

    // Two spellings are one request, and one signature releases both.
    let direct = format!("127.0.0.1 {}", asked.port);
    assert_eq!(relay.connect(&direct).line(), "no listener\n");
    let held = [asked.site.clone(), format!("127.0.0.1:{}", asked.port)];
    let held = held.map(|site| relay.ask_for_tunnel(&site));
    let id = project.waiting(1).remove(0);
    assert_eq!(asked.connections(), 0);
    project.approve(&id, "session");
    let [mut by_name, mut by_address] = held.map(opened);
    let mut by_listener = relay.connect(&direct);
    assert_eq!(by_listener.line(), "welcome\n");

    let grants = project.list(&["grants"]);
    let grant = grants.iter().find(|grant| grant.to_string().contains(&asked.site)).unwrap();
    project.world.run(&["revoke", grant["id"].as_str().unwrap()]).ok();
    for closed in [&mut by_name, &mut by_address, &mut by_listener] {
        assert_eq!(closed.line(), "");
    }
    of_the_run.assert_echoes();
    approved_once.assert_echoes();

    // The listener is still there, and still behind the gate.
    let mut again = relay.connect(&direct);
    project.world.run(&["deny", &project.waiting(1)[0]]).ok();
    assert_eq!(again.line(), "");
    assert_eq!(asked.connections(), 3);

    // A client's own retries do not put a denied site to the person again.
    let mut refused = relay.ask_for_tunnel(&denied.site);
    project.world.run(&["deny", &project.waiting(1)[0], "--reason", "not that\r\none"]).ok();
    let retries = [(); 2].map(|()| relay.tunnel_status(&denied.site));
    for status in retries.iter().chain([&refused.line()]) {
        assert_has(status, "HTTP/1.1 403 ");
        assert_has(status, "denied");
        assert_has(status, r"not that\r\none");
    }
    project.waiting(0);

    project.trust_policy(&forbid(&format!("127.0.0.1:{}", late.port)));
    assert_eq!(approved_once.line(), "");
    for host in ["localhost", "127.0.0.1", "0.0.0.0", "[::ffff:127.0.0.1]", "app.localhost"] {
        assert_has(&relay.tunnel_status(&format!("{host}:{}", late.port)), "policy-forbids");
    }
    assert_eq!((late.connections(), denied.connections()), (1, 0));
    of_the_run.assert_echoes();
    relay.end();
}

#[test]
fn the_agent_reaches_its_own_servers_unasked_and_the_person_reaches_those_it_publishes() {
    let Some(project) = Project::offline("loopback in a run") else { return };
    let (persons, idle) = (Server::web(), free_port());
    let taken = project.run_command(&["--publish", &persons.port.to_string()], &["true"]);
    let refused = Terminal::start(&taken).finish().refused("port-unavailable");
    assert_has(&refused.err, &persons.port.to_string());

    let relay = Relay::start(&project, &["--publish", &idle.to_string()]);
    for host in ["localhost", "127.0.0.1", "[::1]", "0.0.0.0", "app.localhost"] {
        let mut own = relay.tunnel(&format!("{host}:{}", relay.port));
        own.send("hello\n");
        assert_eq!(own.line(), "hello from inside\n");
    }
    if let Ok(stream) = TcpStream::connect(("::1", relay.port)) {
        let mut person = Peer::new(stream);
        person.send("hello\n");
        assert_eq!(person.line(), "hello from inside\n");
    }

    // Nothing has the first port, and only the run's own publishing has the second.
    for port in [free_port(), idle] {
        let status = relay.tunnel_status(&format!("localhost:{port}"));
        assert_has(&status, "HTTP/1.1 502 ");
        assert_has(&status, "nothing is listening");
    }
    assert_eq!(relay.connect(&format!("127.0.0.1 {}", persons.port)).line(), "no listener\n");
    project.waiting(0);
    let audit = project.list(&["audit", "list"]);
    assert!(audit.iter().all(|entry| entry["tool"] != "connect"), "{audit:?}");
    relay.end();
}

#[test]
fn open_connections_are_limited_to_what_the_host_has_files_for() {
    let Some(project) = Project::offline("the limit on connections") else { return };
    let with_few_files = |run: Command| in_shell(r#"ulimit -n 400 && exec "$@""#, &run);
    let relay = Relay::start_through(&project, &[], with_few_files);
    let to_relay = || Peer::new(TcpStream::connect(("127.0.0.1", relay.port)).unwrap());
    let ask = |peer: &mut Peer| {
        peer.send(format!("proxy\nCONNECT localhost:{} HTTP/1.1\r\n\r\n", relay.port));
        peer.line()
    };

    // The limit is 48 here. Connections to a published port count, as do those to the proxy.
    let mut open: Vec<_> = (0..47).map(|_| to_relay()).collect();
    let last = open.last_mut().unwrap();
    assert_has(&ask(last), "HTTP/1.1 200");
    assert_has(&ask(&mut open[0]), "HTTP/1.1 503 countersign: too-many-calls");

    drop(open);
    eventually("room for two connections", || {
        let mut peers = [to_relay(), to_relay()];
        let is_served = |peer: &mut Peer| {
            let _ = peer.0.get_ref().write_all(b"hello\n");
            peer.0.fill_buf().is_ok_and(|answer| !answer.is_empty())
        };
        peers.iter_mut().all(is_served).then_some(())
    });
}

#[test]
fn held_connections_are_limited_and_never_keep_a_signed_site_waiting() {
    let Some(project) = Project::offline("the limit on held connections") else { return };
    project.sign(&["config", "set", "hold", "10m"]).ok();
    let (signed, crowded) = (Server::echo(), Server::echo());
    let relay = Relay::start(&project, &["--site", &signed.site]);
    let (sender, statuses) = mpsc::channel();
    for _ in 0..66 {
        let (mut peer, sender) = (relay.ask_for_tunnel(&crowded.site), sender.clone());
        std::thread::spawn(move || sender.send(peer.line()));
    }
    let next_status = || statuses.recv_timeout(PATIENCE).unwrap();
    for _ in 0..2 {
        assert_has(&next_status(), "waiting for a person");
    }
    relay.tunnel(&signed.site);

    // With no scope given, the approval covers the site and not just one connection.
    project.sign(&["approve", &project.waiting(1)[0]]).ok();
    for _ in 0..64 {
        assert_has(&next_status(), "HTTP/1.1 200");
    }
    assert_lacks(&relay.end(), &crowded.site);
}

/// Names come only from a hosts file of the test's own, so opening that file is a lookup.
#[test]
fn a_name_is_looked_up_only_once_it_is_allowed_and_never_leads_to_this_machine() {
    let Some(mut project) = Project::offline("names in a run") else { return };
    hold_briefly(&project);
    project.trust_policy(&forbid("forbidden.example"));
    let (local, outer_proxy) = (Server::web(), Server::web());
    let hosts = project.home_file(
        "hosts",
        "127.0.0.1 loop.example loop.test proxied-loop.example unsigned.example forbidden.example\n\
         10.0.0.7 office.example office.test\n10.0.0.8 registry.example\n192.0.2.7 public.example\n",
    );
    let sources = project.home_file("nsswitch.conf", "passwd: files\nhosts: files\n");
    let address = format!("http://pat:secret@127.0.0.1:{}", outer_proxy.port);
    project.set_variable("HTTPS_PROXY", &address);
    project.set_variable("http_proxy", &address);
    project.set_variable(
        "NO_PROXY",
        "loop.example,loop.test,office.example,office.test,registry.example",
    );

    let at = |name: &str| format!("{name}:{}", local.port);
    let closed = ["loop.example", "loop.test", "proxied-loop.example", "office.example"].map(at);
    let open = ["office.test", "public.example", "unknown.example", "localhost"].map(at);
    let with_its_address = ["registry.example", "10.0.0.8"].map(at);
    let signed = closed.iter().chain(&open).chain(&with_its_address);
    let flags: Vec<_> = signed.flat_map(|site| ["--site", site]).collect();
    let relay = Relay::start_through(&project, &flags, |run| {
        let mut outer = Command::new("bwrap");
        outer.args(["--dev-bind", "/", "/", "--tmpfs", "/run", "--die-with-parent"]);
        outer.args(["--ro-bind", &hosts, "/etc/hosts"]);
        outer.args(["--ro-bind", &sources, "/etc/nsswitch.conf"]);
        starting(outer, &run)
    });

    let watcher = inotify::init(inotify::CreateFlags::NONBLOCK).unwrap();
    inotify::add_watch(&watcher, &hosts, inotify::WatchFlags::OPEN).unwrap();
    let has_looked_up =
        || inotify::Reader::new(&watcher, &mut [MaybeUninit::uninit(); 512]).next().is_ok();
    assert_has(&relay.tunnel_status(&at("unsigned.example")), "waiting for a person");
    assert_has(&relay.tunnel_status(&at("forbidden.example")), "policy-forbids");
    assert!(!has_looked_up());

    for site in &closed {
        assert_has(&relay.tunnel_status(site), "403 countersign: address-refused");
        assert_has(&relay.proxy().get(&format!("http://{site}/"), ""), "address-refused");
    }
    assert!(has_looked_up());
    let logged = project.audited("address-refused");
    assert_eq!(logged.len(), 2 * closed.len());
    assert!(logged.iter().any(|entry| entry.to_string().contains(&closed[0])), "{logged:?}");
    // These may have their addresses. This network has no route to them.
    for site in ["office.test", "registry.example"].map(at) {
        assert_has(&relay.tunnel_status(&site), "502 countersign: site-unreachable");
    }
    assert_eq!((local.connections(), outer_proxy.connections()), (0, 0));

    let credential = "proxy-authorization: Basic cGF0OnNlY3JldA==";
    for site in [at("public.example"), at("unknown.example")] {
        let mut tunnel = relay.tunnel(&site);
        let asked = tunnel.head();
        assert_has(&asked, &format!("CONNECT {site} HTTP/1.1"));
        assert_has(&asked, credential);
        tunnel.assert_echoes();
        let asked = relay.proxy().get(&format!("http://{site}/a?b"), "");
        assert_has(&asked, &format!("GET http://{site}/a?b HTTP/1.1"));
        assert_has(&asked, credential);
    }
    assert_lacks(&relay.proxy().get(&format!("http://{}/", local.site), ""), credential);
    assert_eq!((local.connections(), outer_proxy.connections()), (1, 4));

    let summary = relay.end();
    for site in [at("forbidden.example"), at("unsigned.example"), at("office.example")] {
        assert_eq!(summary.lines().filter(|line| line.contains(&site)).count(), 1, "{summary}");
    }
}

#[test]
fn common_programs_find_the_proxy_and_are_not_given_the_persons_own() {
    let Some(mut project) = Project::offline("programs in a run") else { return };
    project.set_variable("HTTPS_PROXY", "http://pat:secret@127.0.0.1:9");
    project.set_variable("no_proxy", "localhost");
    let server = Server::web();
    let url = format!("http://localhost:{}/through-the-proxy", server.port);
    let script = format!(
        r#"curl -sS -w '%{{remote_port}}\n' {url} && curl -sS --proxytunnel {url}
        python3 -c 'import urllib.request as r; print(r.urlopen("{url}").read().decode())'
        env | grep -i proxy"#
    );
    let printed = project.run(&["--site", &server.site], &script).ok().out;
    assert_eq!(printed.matches("GET /through-the-proxy HTTP/1.1").count(), 3, "{printed}");
    assert_has(&printed, "\n61128\n");
    assert_has(&printed, "NODE_USE_ENV_PROXY=1");
    assert_lacks(&printed, "secret");
    assert_lacks(&printed.to_lowercase(), "no_proxy");
}
