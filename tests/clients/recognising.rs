//! Which plugin `install` gives each server.

use serde_json::json;

use super::*;
use crate::support::{assert_has, assert_lacks};

/// Installs each command line or URL, and compares the flags that it gets. Returns what was said.
#[track_caller]
fn assert_chosen(world: &World, cases: &[(&str, &str)]) -> String {
    let entry = |(index, (line, _)): (usize, &(&str, &str))| {
        let words = shell_words::split(&line.replace("$FS", FILESYSTEM)).unwrap();
        (format!("s{index}"), json!({"command": words[0], "args": words[1..]}))
    };
    let file = put_servers(world, cases.iter().enumerate().map(entry).collect());
    let told = install(world).err;
    let servers = &parsed(&file)["mcpServers"];
    let found =
        cases.iter().enumerate().map(|(at, case)| (case, chosen(&servers[format!("s{at}")])));
    let wrong: Vec<_> = found.filter(|((_, expected), found)| expected != found).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    told
}

#[test]
fn the_plugin_and_roots_come_from_the_command_line_and_any_doubt_gives_none() {
    let cases = [
        ("npx -y $FS@2026.8.31 /a ~/b .", "--plugin fs --root /a --root ~/b --root ."),
        ("/opt/node /lib/node_modules/$FS/dist/index.js ${HOME}/a", "--plugin fs --root ${HOME}/a"),
        ("node node_modules/.bin/mcp-server-filesystem /a", "--plugin fs --root /a"),
        ("npx -p $FS mcp-server-filesystem /a", "--plugin fs --root /a"),
        ("npm exec $FS -- /a", "--plugin fs --root /a"),
        ("pnpm --silent dlx $FS /a", "--plugin fs --root /a"),
        ("deno run -A npm:$FS@latest /a", "--plugin fs --root /a"),
        ("env A=1 B=2 npx --registry https://npm.invalid -y $FS /a", "--plugin fs --root /a"),
        ("cmd /c npx -y $FS /a", "--plugin fs --root /a"),
        ("cmd.exe /d /c 'npx.cmd -y $FS /a'", "--plugin fs --root /a"),
        (r#"bash -lc 'export A=1; exec npx -y $FS "/a b" 2>/dev/null'"#, "--plugin fs --root /a b"),
        ("mcp-server-filesystem /src/mcp-server-git", "--plugin fs --root /src/mcp-server-git"),
        ("uvx mcp-server-git --repository /r", "--plugin git --root /r"),
        ("python3.13 -u -m mcp_server_git --repository=/r", "--plugin git --root /r"),
        ("uvx --from mcp-server-git==2026.10.19 mcp-server-git -r /r", "--plugin git --root /r"),
        ("uv tool run --python 3.12 MCP_Server_Git@latest", "--plugin git"),
        ("uv run --with mcp-server-git mcp-server-git", "--plugin git"),
        ("bunx @modelcontextprotocol/server-memory@latest", "--plugin memory"),
        ("docker run -i -v data:/app/dist --rm docker.io/mcp/memory@sha256:0a", "--plugin memory"),
        (
            "docker run -ie A -eB --pull always ghcr.io/github/github-mcp-server:v1",
            "--plugin github",
        ),
        ("sh -c 'T=$(gh auth token) docker run -e T mcp/github'", "--plugin github"),
        ("sh -c 'source .env && npx -y @modelcontextprotocol/server-github'", "--plugin github"),
        ("op run --env-file .env -- /usr/bin/github-mcp-server stdio", "--plugin github"),
        (
            "go run github.com/github/github-mcp-server/cmd/github-mcp-server@latest",
            "--plugin github",
        ),
        ("npx mcp-remote https://api.githubcopilot.com/mcp/x/issues", "--plugin github"),
        ("npx mcp-remote https://copilot-api.acme.ghe.com/mcp", "--plugin github"),
        ("uvx workspace-mcp --tools drive", "--plugin workspace"),
        // The server may open other files than the plugin would judge.
        ("npx -y $FS", ""),
        ("docker run -i -v /a:/projects mcp/filesystem /projects", ""),
        ("docker run -i node npx $FS /projects", ""),
        ("ssh box npx $FS /a", ""),
        ("wsl npx $FS /a", ""),
        ("uv --directory /elsewhere run mcp-server-git", ""),
        ("env -C /elsewhere npx $FS .", ""),
        ("sh -c 'cd /elsewhere && npx $FS .'", ""),
        ("sh -c 'npx $FS $PWD'", ""),
        // A package manager has put these into the project.
        (".venv/bin/mcp-server-git", "--plugin git"),
        ("./node_modules/.bin/mcp-server-memory", "--plugin memory"),
        ("uvx --index-url=https://pypi.invalid mcp-server-git", "--plugin git"),
    ];
    let told = assert_chosen(&World::bare(), &cases);
    assert_has(&told, "has no plugin, as its command line names no folder");
    assert_has(&told, "until you run `countersign classify s27`");
    assert_has(&told, "until you run `countersign init`");
    assert_eq!(told.matches("chooses its own registry").count(), 2, "{told}");
}

#[test]
fn a_look_alike_gets_no_plugin() {
    let lines = [
        "npx -y $FS-plus /a",
        "npx -y @other/mcp-server-filesystem /a",
        "npx -y mcp-server-filesystem /a",
        "npx -y $FS@npm:other /a",
        "npx -y $FS@other/repository /a",
        "npx -p other mcp-server-filesystem /a",
        "npx -p $FS other /a",
        "npx --new-option $FS other /a",
        "npx -y other $FS /a",
        "npx --call=other $FS /a",
        "uvx --with-editable=. mcp-server-git",
        "node --import=/lib/node_modules/$FS/index.js /a",
        "./bin/mcp-server-git",
        "${workspaceFolder}/bin/mcp-server-git",
        "node bin/mcp-server-memory",
        "tools/npx $FS /a",
        "npx -y mcp-server-git",
        "node /lib/node_modules/$FS/node_modules/other/index.js /a",
        "node /lib/node_modules/$FS/../../other/index.js /a",
        "node server.js $FS /a",
        "uvx --from other mcp-server-git",
        "uvx --with mcp-server-git other",
        "uvx --from git+https://github.com/other/mcp-server-git mcp-server-git",
        "uvx 'mcp-server-git @ https://other.invalid/a.whl'",
        "python other.py -m mcp_server_git",
        "docker run ghcr.io/other/github-mcp-server",
        "docker run other.invalid/mcp/memory",
        "docker run --name mcp/memory other",
        "docker run other mcp/memory",
        "docker run --entrypoint sh mcp/memory",
        "sh -c 'other | mcp-server-memory'",
        "sh -c 'other; mcp-server-memory'",
        "sh -c 'other # ; mcp-server-memory'",
        "sh other.sh -c mcp-server-memory",
        "linter /src/mcp-server-git",
        "npx mcp-remote https://api.githubcopilot.com.other.invalid/mcp",
        "npx mcp-remote https://api.githubcopilot.com@other.invalid/mcp",
        "npx mcp-remote https://other.invalid/api.githubcopilot.com/mcp",
        "npx mcp-remote https://api.githubcopilot.com:8443/mcp",
        "npx mcp-remote https://api.githubcopilot.com/mcp-other",
        "npx mcp-remote https://copilot-api.${NAME}.ghe.com/mcp",
        "npx mcp-remote http://api.githubcopilot.com/mcp --allow-http",
        "npx @other/mcp-remote https://api.githubcopilot.com/mcp",
    ];
    assert_chosen(&World::bare(), &lines.map(|line| (line, "")));
}

const TEAM: &str = r#"version = 1
[servers.notes]
plugins = ["fs", "secrets"]
npm = ["@acme/notes"]
subcommand = "serve"
roots = ["--dir"]
[servers.wiki]
plugins = ["memory"]
urls = ["https://*.acme.invalid/wiki"]
[servers.memory]
plugins = []
"#;

#[test]
fn a_teams_file_adds_servers_replaces_bundled_ones_and_is_in_backups() {
    let world = World::new();
    world.state_file("known-servers/team.toml", &format!("\u{feff}{}", TEAM.replace('\n', "\r\n")));
    world.state_file("known-servers/more.toml.txt", "");
    let cases = [
        ("npx @acme/notes serve --dir /n", "--plugin fs --plugin secrets --root /n"),
        ("npx @acme/notes export --dir /n", ""),
        ("npx mcp-remote https://eu.acme.invalid/wiki/mcp", "--plugin memory"),
        ("mcp-server-memory", ""),
        ("mcp-server-git", "--plugin git"),
    ];
    assert_has(&assert_chosen(&world, &cases), "more.toml.txt is not read");

    let (backup, file) = (world.path("backup"), world.home.join("known-servers/team.toml"));
    world.run(&["backup", &backup]).ok();
    fs::remove_file(&file).unwrap();
    world.sign(&["restore", &backup]).ok();
    assert_has(&fs::read_to_string(file).unwrap(), "@acme/notes");
}

#[test]
fn a_fault_in_a_teams_file_is_named_and_nothing_is_changed() {
    let world = World::new();
    put_servers(&world, json!({"fs": filesystem("/srv")}));
    let before = everything(&world);
    for (right, wrong, cause) in [
        ("npm =", "nmp =", "team.toml:4: unknown field `nmp`"),
        ("@acme/notes", "@acme/notes@2", "server `notes`: `@acme/notes@2` in `npm` has to be"),
        ("https://*", "*", "server `wiki`: entry 1 in `urls` has to be"),
        ("[\"--dir\"]", "\"--dir\"", "`roots` is \"arguments\" or a list of options"),
        ("npm = [\"@acme/notes\"]", "", "server `notes`: it names no package"),
        ("version = 1", "version = 2", "reads version 1, and not 2"),
    ] {
        world.state_file("known-servers/team.toml", &TEAM.replace(right, wrong));
        let told = run(&world, &["install", "--yes"]).refused("config-invalid").err;
        assert_has(&told, "known-servers/team.toml");
        assert_has(&told, cause);
        assert_eq!(everything(&world), before);
    }
    assert_has(&run(&world, &["doctor"]).refused("check-failed").out, "reads version 1, and not 2");
}

#[test]
fn installing_again_adds_a_plugin_once_it_is_known_and_trusted() {
    let world = World::bare().init("read-only");
    fake_npx(&world);
    let notes = json!({"command": "npx", "args": ["@acme/notes", world.path("")]});
    let file = put_servers(&world, json!({"notes": notes}));
    let (before, entry) = (everything(&world), || parsed(&file)["mcpServers"]["notes"].clone());
    assert_has(&install(&world).err, "`countersign classify notes`");
    assert_has(&run(&world, &["doctor"]).out, "`countersign classify notes`");

    let row = "version = 1\n[servers.notes]\nplugins = ['ours']\nnpm = ['@acme/notes']\n";
    world.state_file("known-servers/team.toml", &format!("{row}roots = 'arguments'\n"));
    assert_has(
        &install(&world).err,
        "would get `ours`, which is not trusted yet. Run `countersign trust`",
    );
    assert_eq!(chosen(&entry()), "");

    fs::create_dir_all(world.home.join("plugins")).unwrap();
    let component = concat!(env!("CARGO_MANIFEST_DIR"), "/../../plugins/dist/fs.wasm");
    fs::copy(component, world.home.join("plugins/ours.wasm")).unwrap();
    world.sign(&["trust"]).ok();
    assert_has(&run(&world, &["doctor"]).out, "has no plugin, though `ours` fits it");
    install(&world);
    assert_eq!(chosen(&entry()), format!("--plugin ours --root {}", world.path("")));
    assert_lacks(&run(&world, &["doctor"]).out, "classify");
    start(&world, &entry()).read(&world.file("a.txt", "text")).ran();

    fs::remove_file(world.path("a.txt")).unwrap();
    uninstall(&world);
    assert_eq!(everything(&world), before);
}

#[test]
fn every_bundled_row_names_a_bundled_plugin_or_table() {
    use countersign_components::bundled;
    let known = parsed(&World::repository().join("host/clients/assets/known-servers.toml"));
    for (name, row) in known["servers"].as_object().unwrap() {
        let plugin = row["plugins"][0].as_str().unwrap();
        assert!(bundled::plugin(plugin).is_some() || bundled::table(plugin).is_some(), "{name}");
    }
}
