//! Entries for remote servers: URLs in each client's spelling, and `mcp-remote`.

use serde_json::{Value, json};

use super::*;
use crate::support::web::Web;
use crate::support::{PASSPHRASE, Terminal, assert_has, assert_lacks};

const SECRET: &str = "Hush9Hush8Hush7";
const URL: &str = "https://tools.invalid/mcp";

/// Starts an entry as its client would for a person who has the secret in the variable `KEY`.
fn start_with_key(world: &World, entry: &Value) -> Agent {
    let references = ["${KEY}", "${env:KEY}", "{env:KEY}", "${input:key}", "$KEY"];
    let text = references.iter().fold(entry.to_string(), |text, it| text.replace(it, SECRET));
    let mut entry: Value = serde_json::from_str(&text).unwrap();
    if entry["env_vars"].as_array().is_some_and(|names| names.contains(&json!("KEY"))) {
        entry["env"]["KEY"] = SECRET.into();
    }
    assert_lacks(&command_line(&entry).join(" "), SECRET);
    start(world, &entry)
}

/// A file, and its one server's entry as it is written there.
const SPELLINGS: [(&str, &str); 12] = [
    (
        "w/.mcp.json",
        r#"{"type": "http", "url": "$U", "headers": {"Authorization": "Bearer ${KEY}"}}"#,
    ),
    (
        ".claude.json",
        r#"{"type": "streamable-http", "url": "$U?key=$S", "env": {},
            "headers": {"Accept": "*/*", "authorization": "Bearer $S", "X-MCP-Toolsets": "issues"}}"#,
    ),
    (
        ".cursor/mcp.json",
        r#"{"serverUrl": "$U?k=${env:KEY}", "headers": {"Authorization": "Bearer ${env:KEY}"}}"#,
    ),
    (
        "w/.cursor/mcp.json",
        r#"{"transport": {"url": "$U", "headers": {"Authorization": "Bearer $S"}}}"#,
    ),
    (
        "w/.vscode/mcp.json",
        r#"{"url": "$U", "type": "http", "headers": {"Authorization": "Bearer ${input:key}"}}"#,
    ),
    (
        ".gemini/settings.json",
        r#"{"httpUrl": "$U", "command": "unused", "headers": {"Authorization": "Bearer $KEY"}, "timeout": 5000}"#,
    ),
    (
        "w/opencode.json",
        r#"{"type": "remote", "url": "$U", "oauth": false, "headers": {"Authorization": "Bearer {env:KEY}"}, "timeout": 5000}"#,
    ),
    (
        ".codex/config.toml",
        "url = '$U'\nbearer_token_env_var = 'KEY'\ntimeout = 5000\n[mcp_servers.far.env_http_headers]\nX-Key = 'KEY'\nX-Other = 'UNSET'\n",
    ),
    ("w/.codex/config.toml", "url = '$U'\nhttp_headers = { Authorization = 'Bearer $S' }\n"),
    (
        ".config/Claude/claude_desktop_config.json",
        r#"{"command": "npx", "args": ["mcp-remote", "$U", "--header", "Authorization:${AUTH}"], "env": {"AUTH": "Bearer $S"}}"#,
    ),
    (
        "w/.mcp.json",
        r#"{"command": "cmd", "args": ["/c", "npx", "-y", "mcp-remote@latest", "$U", "--header", "Authorization: Bearer $S"]}"#,
    ),
    (
        "w/opencode.json",
        r#"{"type": "local", "command": ["bunx", "mcp-remote", "--header", "Authorization: Bearer {env:KEY}", "$U"]}"#,
    ),
];

fn table_of(file: &str) -> &'static str {
    let tables = [("codex", "mcp_servers"), ("vscode", "servers"), ("opencode", "mcp")];
    tables.iter().find(|(client, _)| file.contains(client)).map_or("mcpServers", |(_, table)| table)
}

#[test]
fn each_spelling_reaches_its_server_through_the_gate_and_is_undone_exactly() {
    let (world, web) = (World::new(), Web::start(&[]));
    know_web_fixture(&world, &web.url);
    let install = || run(&world, &["install", "--yes", "--no-hooks"]).ok();
    for (round, (name, entry)) in SPELLINGS.into_iter().enumerate() {
        let (entry, table) = (entry.replace("$U", &web.url).replace("$S", SECRET), table_of(name));
        let text = match table {
            "mcp_servers" => format!("[mcp_servers.far]\n{entry}"),
            _ => format!("{{\n  \"{table}\": {{\n    \"far\": {entry}\n  }}\n}}\n"),
        };
        let file = put(&world, name, &text);
        let (before, original) = (everything(&world), parsed(&file)[table]["far"].clone());

        let Ran { out, err, .. } = install();
        assert_lacks(&format!("{out}{err}"), SECRET);
        assert_lacks(&err, "account add");
        let record = fs::read_to_string(world.home.join("clients.json")).unwrap();
        let in_hex: String = SECRET.bytes().take(6).map(|byte| format!("{byte:02x}")).collect();
        assert_lacks(&record, &in_hex);
        let wrapped = parsed(&file)[table]["far"].clone();
        assert_eq!(wrapped["timeout"], original["timeout"]);
        for key in ["url", "httpUrl", "serverUrl", "headers", "http_headers", "oauth"] {
            assert!(wrapped.get(key).is_none(), "{wrapped}");
        }
        start_with_key(&world, &wrapped).call("poke", json!({"text": "hi"})).ran();
        let calls = web.messages("tools/call");
        assert_eq!(calls[round].header("authorization"), format!("Bearer {SECRET}"), "{wrapped}");
        assert_has(&install().err, "Nothing to change.");
        assert_lacks(&uninstall(&world).out, SECRET);
        assert_eq!(everything(&world), before, "{name}");

        // The entry alone is enough, and a token that was changed meanwhile comes back changed.
        install();
        fs::remove_file(world.home.join("clients.json")).unwrap();
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(SECRET, "newer")).unwrap();
        uninstall(&world);
        let expected: Value =
            serde_json::from_str(&original.to_string().replace(SECRET, "newer")).unwrap();
        assert_eq!(parsed(&file)[table]["far"], expected);
        fs::remove_file(file).unwrap();
    }
    let calls = web.messages("tools/call");
    assert_has(&calls[1].line, &format!("?key={SECRET} "));
    assert_eq!([calls[1].header("x-mcp-toolsets"), calls[7].header("x-key")], ["issues", SECRET]);
}

/// Installs these as the servers `s0`, `s1` and so on, and compares what follows each one's actor.
#[track_caller]
fn assert_flags(world: &World, name: &str, cases: &[(Value, &str)]) -> Ran {
    let named = cases.iter().enumerate().map(|(at, (entry, _))| (format!("s{at}"), entry.clone()));
    let servers: Value = named.collect();
    let file = put(world, name, json!({"mcpServers": servers}));
    let ran = install(world);
    for (at, (entry, expected)) in cases.iter().enumerate() {
        let words = command_line(&parsed(&file)["mcpServers"][format!("s{at}")]);
        let flags: Vec<_> =
            words.into_iter().skip_while(|word| word != "--actor").skip(2).collect();
        assert_eq!(flags.join(" "), expected.replace("$U", URL), "{entry}");
        assert_eq!(parsed(&file)["mcpServers"][format!("s{at}")].get("url"), None);
    }
    assert_lacks(&format!("{}{}", ran.out, ran.err), SECRET);
    fs::remove_file(world.home.join("clients.json")).unwrap();
    uninstall(world);
    assert_eq!(parsed(&file)["mcpServers"], servers);
    ran
}

#[test]
fn the_transport_and_the_settings_of_a_sign_in_become_flags() {
    let oauth = json!({"clientId": "app", "clientSecret": SECRET, "scopes": ["a", "b"],
        "redirectUri": "http://localhost:7777/back", "tokenUrl": "https://tools.invalid/token"});
    let cases = [
        (json!({"type": "sse", "url": URL}), "--url $U --transport sse"),
        (
            json!({"url": URL, "oauth": oauth}),
            "--url $U --oauth-client-id app --oauth-secret-from COUNTERSIGN_OAUTH_SECRET --oauth-scope a b \
             --oauth-callback-port 7777",
        ),
        (
            json!({"url": URL, "auth": {"CLIENT_ID": "app"}, "disabled": true}),
            "--url $U --oauth-client-id app",
        ),
        (json!({"url": "http://0.0.0.0:8000/mcp"}), "--url http://127.0.0.1:8000/mcp"),
        (json!({"url": "http://localhost:${UNSET_PORT}/mcp"}), "--url-from COUNTERSIGN_SERVER_URL"),
        (json!({"url": "${UNSET_BASE}/mcp"}), "--url-from COUNTERSIGN_SERVER_URL"),
        (json!({"url": "https://mcp.context7.com/mcp"}), "--url https://mcp.context7.com/mcp"),
    ];
    let Ran { out, err, .. } = assert_flags(&World::bare(), "w/.mcp.json", &cases);
    let signs_in = |at: usize| err.contains(&format!("`countersign account add s{at}`"));
    assert_eq!([0, 1, 2, 3, 6].map(signs_in), [true, true, true, false, false]);
    assert_has(&err, "loses `oauth.tokenUrl`");
    assert_has(&out, "--plugin context7");
    assert_has(&out, "+ env.COUNTERSIGN_SERVER_URL = ${UNSET_BASE}/mcp");
}

#[test]
fn mcp_remote_is_replaced_only_where_wrap_would_do_the_same() {
    let remote = |words: &[&str]| {
        let arguments = [&["mcp-remote"], words].concat();
        json!({"command": "npx", "args": arguments, "env": {"KEY": SECRET}})
    };
    let client = json!({"client_id": "app", "client_secret": SECRET}).to_string();
    let cases = [
        (
            remote(&[URL, "9696", "--transport", "sse-only", "--debug"]),
            "--url $U --transport sse --oauth-callback-port 9696",
        ),
        (remote(&[URL, "--header", "Authorization: Bearer ${KEY}"]), "--url $U --bearer-from KEY"),
        (
            remote(&[URL, "--header", "X-Key:${INHERITED}"]),
            "--url $U --header-from X-Key=INHERITED",
        ),
        (
            remote(&[
                URL,
                "--static-oauth-client-info",
                &client,
                "--static-oauth-client-metadata",
                r#"{"scope":"a"}"#,
            ]),
            "--url $U --oauth-client-id app --oauth-secret-from COUNTERSIGN_OAUTH_SECRET --oauth-scope a",
        ),
        (json!({"command": format!("npx -y mcp-remote {URL}")}), "--url $U"),
        (remote(&[URL, "--ignore-tool", "erase"]), "-- npx mcp-remote $U --ignore-tool erase"),
        (
            remote(&[URL, "--header", "X-Key:a${KEY}"]),
            "-- npx mcp-remote $U --header X-Key:a${KEY}",
        ),
        (
            remote(&["http://box.invalid", "--allow-http"]),
            "-- npx mcp-remote http://box.invalid --allow-http",
        ),
    ];
    assert_flags(&World::bare(), ".cursor/mcp.json", &cases);
}

#[test]
fn a_whole_line_in_command_is_split() {
    let line = |line: &str| json!({"command": line});
    let cases = [
        (line("npx -y 'my server'"), "-- npx -y my server"),
        (json!({"command": "uv run", "args": ["server.py"]}), "-- uv run server.py"),
        (line("A=1 /opt/server --stdio"), "-- env A=1 /opt/server --stdio"),
        (line("cd tools && node server.js"), "-- sh -c cd tools && node server.js"),
        (json!({"command": "server", "args": ["a"], "url": URL}), "-- server a"),
        (line("cd srv&&node s.js"), "-- sh -c cd srv&&node s.js"),
        (line("node ~/s.js"), "-- sh -c node ~/s.js"),
        (line(r#"node s.js --in "$DIR""#), r#"-- sh -c node s.js --in "$DIR""#),
        (line("node s.js '$DIR' ${env:DIR}"), "-- node s.js $DIR ${env:DIR}"),
        (line("uvx a>=1 https://a.invalid/?b&c"), "-- uvx a>=1 https://a.invalid/?b&c"),
        (line("bash -c 'a && b'"), "-- bash -c a && b"),
        (line("/Applications/My App/server"), "-- /Applications/My App/server"),
        (line(r"C:\Program Files\node.exe"), r"-- C:\Program Files\node.exe"),
        (json!({"command": "server", "args": ["--port", 8080]}), "-- server --port"),
        (line(&format!("server -k {SECRET}")), "-- server -k Hush9Hush8Hush7"),
    ];
    let world = World::bare();
    let told = assert_flags(&world, ".cursor/mcp.json", &cases).err;
    assert_eq!(told.matches("This line will now be run by `sh`").count(), 4, "{told}");

    let world = world.init("read-only");
    fake_npx(&world);
    let file =
        put_servers(&world, json!({"fs": line(&format!("npx {FILESYSTEM} {}", world.path("")))}));
    install(&world);
    start(&world, &parsed(&file)["mcpServers"]["fs"]).read(&world.file("a.txt", "text")).ran();
}

#[test]
fn a_command_that_prints_headers_is_run_by_the_host_and_again_when_they_are_rejected() {
    let (world, web) = (World::new(), Web::start(&[]));
    know_web_fixture(&world, &web.url);
    let script = r#"read -r key < "${HOME}/key" && printf '{"X-Key": "%s"}' "$key""#;
    let far = json!({"type": "http", "url": web.url, "headersHelper": script});
    let file = put_servers(&world, json!({"far": far}));
    assert_has(&install(&world).out, "+ env.COUNTERSIGN_HEADERS_COMMAND = read -r key");
    let entry = parsed(&file)["mcpServers"]["far"].clone();
    assert_lacks(&entry.to_string(), "${");

    put(&world, "key", format!("{SECRET}\n"));
    let mut agent = start(&world, &entry);
    agent.call("poke", json!({"text": SECRET})).ran().says("[hidden]");
    put(&world, "key", "the-next-key\n");
    // Nothing shows that the next key is for the same account, so the call is not repeated with it.
    agent.call("poke", json!({"text": "401"})).refused("account-changed").says("again");
    agent.call("poke", json!({"text": "next"})).ran();
    let sent: Vec<_> =
        web.messages("tools/call").iter().map(|it| it.header("x-key").to_owned()).collect();
    assert_eq!(sent, [SECRET, SECRET, "the-next-key"]);
    fs::remove_file(world.top.join("key")).unwrap();
    agent
        .call("poke", json!({"text": "401"}))
        .refused("upstream-unavailable")
        .says("gives the headers");

    fs::remove_file(world.home.join("clients.json")).unwrap();
    uninstall(&world);
    assert_eq!(parsed(&file)["mcpServers"]["far"], far);
}

#[test]
fn the_comments_in_a_remote_entry_stay() {
    let world = World::bare();
    let json = r#"{"servers": {"far": {
        // one
        "url": "https://tools.invalid/mcp", // two
        "headers": { /* three */
            "X-Key": "abc" // four
        }
    }}}"#;
    let toml = "[mcp_servers.far]\n# one\nurl = 'https://tools.invalid/mcp' # two\n\n\
                # three\n[mcp_servers.far.http_headers]\nX-Key = 'abc' # four\n";
    let files = [
        put(&world, "w/.vscode/mcp.json", json.replace('\n', "\r\n")),
        put(&world, ".codex/config.toml", toml),
    ];
    let has_all = |part: &str| {
        for text in files.iter().map(|file| fs::read_to_string(file).unwrap()) {
            for word in [part, " one", " two", " three", " four"] {
                assert_eq!(text.matches(word).count(), 1, "{word} in {text}");
            }
        }
    };
    install(&world);
    has_all("--url");
    fs::remove_file(world.home.join("clients.json")).unwrap();
    uninstall(&world);
    has_all("X-Key");
}

#[test]
fn doctor_grant_and_the_hook_understand_a_remote_entry() {
    let (world, web) = (World::new(), Web::start(&[]));
    let far =
        json!({"type": "http", "url": web.url, "headers": {"Authorization": "Bearer ${KEY}"}});
    let file = put_servers(&world, json!({"far": far}));
    let with_key = |arguments: &[&str]| {
        let mut command = command(&world, arguments);
        command.env("KEY", SECRET);
        command
    };
    let hook_asks = |text: &str| {
        let call = json!({"hook_event_name": "PreToolUse", "session_id": "a", "cwd": world.work,
            "tool_name": "mcp__far__poke", "tool_input": {"text": text}});
        let ran = feed(&mut with_key(&["hook", "--hold", "0"]), &call);
        (ran.out + &ran.err).contains("countersign approve")
    };
    assert!(hook_asks("before"));
    assert_has(&run(&world, &["doctor"]).refused("check-failed").out, "is not guarded");

    install(&world);
    assert!(!hook_asks("after"));
    assert_has(&run(&world, &["doctor"]).ok().out, "still holds `${KEY}`");
    assert_has(&World::finish(&mut with_key(&["doctor"])).ok().out, "has 1 server, guarded: `far`");
    assert!(web.asked().is_empty());

    let granting = with_key(&["grant", ".", "--server", "far"]);
    assert_lacks(&Terminal::start(&granting).answering(&[PASSPHRASE]).ok().out, SECRET);
    assert_eq!(world.list(&["grants"])[0]["servers"], json!(["far"]));
    assert_eq!(web.messages("tools/list")[0].header("authorization"), format!("Bearer {SECRET}"));

    // Written by hand, it is the person's own, and `uninstall` leaves it.
    let own = json!({"command": BINARY, "args": ["wrap", "--name", "far", "--actor", "claude-code", "--url", URL]});
    put_servers(&world, json!({"far": own}));
    assert_has(&uninstall(&world).err, "`install` did not write it");
    assert_eq!(parsed(&file)["mcpServers"]["far"], own);
}
