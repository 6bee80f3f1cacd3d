//! Each client's payloads and answers. Those of Cursor, Copilot and VS Code are written from their
//! documentation, since they cannot run here.

use countersign_hook::Client::{
    self, ClaudeCode, Codex, Copilot, Cursor, Gemini, OpenCode, VsCode,
};
use serde_json::{Value, json};

use super::{finish, grant, in_project, project, start};
use crate::support::{Ran, World, assert_has, assert_lacks};

const TIME: &str = "2026-01-02T03:04:05.000Z";

fn tool_call(client: Client, world: &World, tool: &str, input: Value) -> Value {
    let mut payload = json!({
        "hook_event_name": "PreToolUse", "session_id": "one", "cwd": world.work,
        "tool_name": tool, "tool_input": input, "tool_use_id": "call-1",
    });
    let own = match client {
        ClaudeCode | Codex | OpenCode => json!({}),
        Gemini => json!({"hook_event_name": "BeforeTool", "timestamp": TIME}),
        VsCode => json!({"timestamp": TIME, "transcript_path": "/nowhere.jsonl"}),
        Cursor => json!({
            "hook_event_name": "preToolUse", "conversation_id": "one", "cursor_version": "3.9.16",
            "workspace_roots": [world.work], "cwd": "",
        }),
        Copilot => {
            let arguments = input.as_str().map_or(input.to_string(), str::to_owned);
            return json!({
                "sessionId": "one", "timestamp": 1_767_323_045_000_u64, "cwd": world.work,
                "toolName": tool, "toolArgs": arguments,
            });
        }
    };
    payload.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
    payload
}

fn shell_call(client: Client, world: &World, command: &str) -> Value {
    let (tool, input) = match client {
        ClaudeCode | Codex => ("Bash", json!({"command": command})),
        Gemini => ("run_shell_command", json!({"command": command, "description": "Run it"})),
        OpenCode => ("bash", json!({"command": command, "timeout": 1000})),
        Cursor => ("Shell", json!({"command": command, "cwd": "", "timeout": 30000})),
        Copilot => ("bash", json!({"command": command, "description": "Run it", "mode": "sync"})),
        VsCode => {
            ("run_in_terminal", json!({"command": command, "explanation": "Run it", "goal": "A"}))
        }
    };
    tool_call(client, world, tool, input)
}

fn read_call(client: Client, world: &World, path: &str) -> Value {
    let (tool, input) = match client {
        ClaudeCode | Cursor => ("Read", json!({"file_path": path})),
        Codex => ("view_image", json!({"path": path})),
        Gemini => ("read_file", json!({"file_path": path})),
        OpenCode => ("read", json!({"filePath": path})),
        Copilot => ("view", json!({"path": path})),
        VsCode => ("read_file", json!({"filePath": path, "startLine": 1, "endLine": 9})),
    };
    tool_call(client, world, tool, input)
}

fn send(world: &World, installed_for: Client, payload: impl ToString) -> Ran {
    let mut hook = world.command(&["hook", "--client", installed_for.word(), "--hold", "0"]);
    hook.current_dir(&world.work);
    for variable in
        ["CLAUDE_PROJECT_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "XDG_DATA_HOME"]
    {
        hook.env_remove(variable);
    }
    finish(start(hook, payload.to_string()))
}

/// The reason, if the answer is one that this client takes for a denial.
#[track_caller]
pub(super) fn denial(client: Client, ran: Ran) -> String {
    let (decision, reason) = match client {
        Cursor => ("permission", "user_message"),
        Copilot => ("permissionDecision", "permissionDecisionReason"),
        _ => return ran.blocks("").trim_end().to_owned(),
    };
    let answer = ran.json();
    assert_eq!(answer[decision], "deny", "{client}");
    answer[reason].as_str().unwrap().to_owned()
}

#[track_caller]
fn no_objection(client: Client, ran: Ran) {
    if client == Cursor { assert_eq!(ran.json(), json!({})) } else { ran.passes() }
}

fn request_in(denial: &str) -> &str {
    denial.split([' ', '.']).find(|word| word.starts_with("ap_")).expect(denial)
}

#[test]
fn every_client_has_its_shell_and_its_file_tools_judged_and_logged_under_its_name() {
    let world = project();
    for &client in Client::ALL {
        let send = |payload| send(&world, client, payload);
        no_objection(client, send(shell_call(client, &world, "cat docs/a.md")));
        no_objection(client, send(read_call(client, &world, &world.path("docs/a.md"))));
        for call in [
            shell_call(client, &world, "cat priv/k"),
            read_call(client, &world, &world.path("priv/k")),
        ] {
            assert_has(&denial(client, send(call)), "(policy-forbids)");
        }
        let entries = world.list(&["audit", "list"]);
        let own = entries.iter().filter(|it| it["kind"] == "call" && it["actor"] == client.word());
        let servers: Vec<_> = own.map(|entry| entry["server"].as_str().unwrap()).collect();
        assert_eq!(servers, ["shell", client.word(), "shell", client.word()]);
    }
}

#[test]
fn a_signed_call_skips_the_prompt_of_each_client_that_allows_that() {
    let world = project();
    for &client in Client::ALL {
        let call = shell_call(client, &world, "make");
        world.approve(request_in(&denial(client, send(&world, client, &call))), "once");
        let ran = send(&world, client, &call);
        match client {
            ClaudeCode | OpenCode | VsCode => ran.allows(),
            Cursor => assert_eq!(ran.json(), json!({"permission": "allow"})),
            Copilot => assert_eq!(ran.json()["permissionDecision"], "allow"),
            Codex | Gemini => ran.passes(),
        }
        request_in(&denial(client, send(&world, client, &call)));
    }
}

#[test]
fn codex_is_told_not_to_ask_only_about_a_call_that_was_just_signed_for() {
    let world = project();
    let asks = |command: &str| {
        let mut payload = shell_call(Codex, &world, command);
        payload["hook_event_name"] = "PermissionRequest".into();
        payload["tool_input"]["description"] = "It needs the network".into();
        send(&world, Codex, payload)
    };
    grant(&world, &["command:make"]);
    asks("make").passes();
    for command in ["make", "ls"] {
        send(&world, Codex, shell_call(Codex, &world, command)).passes();
    }
    asks("ls").passes();
    let mut elsewhere = shell_call(Codex, &world, "make");
    (elsewhere["hook_event_name"], elsewhere["cwd"]) = ("PermissionRequest".into(), "/".into());
    send(&world, Codex, elsewhere).passes();
    assert_eq!(asks("make").specific_output()["decision"], json!({"behavior": "allow"}));
    asks("make").passes();

    let mut narrowed =
        send(&world, Codex, shell_call(Codex, &world, "grep -r x . | make")).specific_output();
    let narrowed = narrowed["updatedInput"]["command"].take();
    assert_eq!(asks(narrowed.as_str().unwrap()).specific_output()["decision"]["behavior"], "allow");
}

#[test]
fn each_clients_own_memory_or_plans_ask_nothing() {
    let world = World::new();
    for (client, file) in [
        (Codex, ".codex/memories/a.md"),
        (Gemini, ".gemini/tmp/w/memory/a.md"),
        (OpenCode, ".local/share/opencode/plans/a.md"),
        (Cursor, ".cursor/plans/a.md"),
        (Copilot, ".copilot/session-state/one/plan.md"),
    ] {
        let mut call = shell_call(client, &world, &format!("echo a fact >> ~/{file}"));
        call["transcript_path"] = json!(world.top.join(".gemini/tmp/w/chats/one.json"));
        no_objection(client, send(&world, client, call));
    }
}

#[test]
fn a_search_is_narrowed_where_the_client_takes_new_arguments_and_otherwise_told_how() {
    let world = project();
    for &client in Client::ALL {
        let ran = send(&world, client, shell_call(client, &world, "grep -r needle ."));
        let narrower = match client {
            ClaudeCode | OpenCode => ran.specific_output()["updatedInput"].take(),
            Gemini => ran.specific_output()["tool_input"].take(),
            Codex => {
                let mut output = ran.specific_output();
                assert_eq!(output["permissionDecision"], "allow", "or Codex runs the old command");
                output["updatedInput"].take()
            }
            Cursor | Copilot | VsCode => {
                let said = denial(client, ran);
                serde_json::from_str(&said[said.find('{').unwrap()..=said.rfind('}').unwrap()])
                    .unwrap()
            }
        };
        let command = narrower["command"].as_str().unwrap();
        let found = in_project(&world, command);
        assert_has(&found, "needle in the docs");
        assert_lacks(&found, "needle of");
        no_objection(client, send(&world, client, shell_call(client, &world, command)));
    }
    world.waiting(0);
}

#[test]
fn the_folder_that_a_shell_tool_names_is_where_its_command_is_judged() {
    let world = project();
    for (client, pointer, folder) in [
        (Codex, "/cwd", world.path("priv")),
        (Gemini, "/tool_input/dir_path", "priv".to_owned()),
        (OpenCode, "/tool_input/workdir", "docs/../priv".to_owned()),
        (Cursor, "/tool_input/cwd", world.path("priv")),
    ] {
        let mut call = shell_call(client, &world, "cat k");
        let (holder, name) = pointer.rsplit_once('/').unwrap();
        call.pointer_mut(holder).unwrap()[name] = folder.into();
        assert_has(&denial(client, send(&world, client, call)), "(policy-forbids)");
    }
    let mut ignored = shell_call(Gemini, &world, "cat priv/k");
    ignored["tool_input"]["directory"] = "docs".into();
    assert_has(&denial(Gemini, send(&world, Gemini, ignored)), "may ignore it");
    for client in [Cursor, VsCode] {
        let run = |command| send(&world, client, shell_call(client, &world, command));
        assert_has(&denial(client, run("cd docs && ls")), "subshell");
        no_objection(client, run("(cd docs && ls)"));
    }
}

#[test]
fn a_patch_is_judged_file_by_file() {
    let world = project();
    let patch = |file: &str| {
        format!("*** Begin Patch\n*** Add File: new\n+a\n*** Delete File: {file}\n*** End Patch\n")
    };
    let call = |client, file| match client {
        Codex => tool_call(client, &world, "apply_patch", json!({"command": patch(file)})),
        OpenCode => tool_call(client, &world, "apply_patch", json!({"patchText": patch(file)})),
        _ => tool_call(client, &world, "apply_patch", patch(file).into()),
    };
    for client in [Codex, OpenCode, Copilot] {
        assert_has(
            &denial(client, send(&world, client, call(client, "priv/k"))),
            "(policy-forbids)",
        );
        let said = denial(client, send(&world, client, call(client, "docs/a.md")));
        let shown = world.run(&["show", request_in(&said)]).ok().out;
        assert_has(&shown, "wants to delete `docs/a.md` and create ");
    }
}

#[test]
fn a_client_that_runs_claude_codes_hook_is_understood_and_one_signature_serves_both_entries() {
    let world = project();
    for (client, own_entry) in [(Cursor, Cursor), (VsCode, Copilot), (Copilot, Copilot)] {
        let forbidden = shell_call(client, &world, "cat priv/k");
        assert_has(&denial(client, send(&world, ClaudeCode, forbidden)), "(policy-forbids)");

        let call = shell_call(client, &world, "make");
        world.approve(request_in(&denial(client, send(&world, ClaudeCode, &call))), "once");
        for entry in [ClaudeCode, own_entry] {
            assert_has(&send(&world, entry, &call).ok().out, "allow");
        }
        world.waiting(0);
        let said = denial(client, send(&world, own_entry, &call));
        world.run(&["deny", request_in(&said)]).ok();
    }
    assert_eq!(world.audited("released").len(), 3);

    let mut in_claudes_form =
        tool_call(VsCode, &world, "Read", json!({"path": world.path("priv/k")}));
    in_claudes_form.as_object_mut().unwrap().remove("tool_use_id");
    assert_has(&denial(Copilot, send(&world, ClaudeCode, in_claudes_form)), "(policy-forbids)");
}

#[test]
fn each_clients_prompt_starts_a_turn_and_is_never_blocked() {
    let world = World::new();
    let cursor = |name| {
        json!({
            "hook_event_name": name, "conversation_id": "one", "cursor_version": "3.9.16", "workspace_roots": [world.work],
        })
    };
    let gemini = |name| json!({"hook_event_name": name, "session_id": "one", "cwd": world.work, "timestamp": TIME});
    let copilot =
        |name: &str| json!({"sessionId": "one", "timestamp": 1, "cwd": world.work, name: "text"});
    for (client, entry, prompt, stop) in [
        (Cursor, ClaudeCode, cursor("beforeSubmitPrompt"), cursor("stop")),
        (Gemini, Gemini, gemini("BeforeAgent"), gemini("AfterAgent")),
        (Copilot, Copilot, copilot("prompt"), copilot("stopReason")),
    ] {
        no_objection(client, send(&world, entry, prompt));
        assert_eq!(world.list(&["turn", "list"]).len(), 1, "{client}");
        no_objection(client, send(&world, entry, stop));
        assert_eq!(world.list(&["turn", "list"]).len(), 0, "{client}");
    }
}

#[test]
fn a_broken_payload_or_installation_is_denied_in_each_clients_own_way() {
    let (sound, bare) = (World::bare().init("reads-pass"), World::bare());
    for &client in Client::ALL {
        let call = shell_call(client, &sound, "ls").to_string();
        let nameless = call.replace("tool_name", "name").replace("toolName", "name");
        for payload in ["", "[]", "{}", &call[1..], &nameless] {
            assert_has(&denial(client, send(&sound, client, payload)), "(message-invalid)");
        }
        let ran = send(&bare, client, shell_call(client, &bare, "ls"));
        assert_has(&denial(client, ran), "(not-initialized)");

        let mut hook = sound.command(&["hook", "--client", client.word()]);
        hook.env("COUNTERSIGN_LOG", "verbose");
        assert_has(&denial(client, finish(start(hook, call))), "COUNTERSIGN_LOG");
    }
}

#[test]
fn a_held_call_tells_the_person_in_the_clients_that_can_show_it() {
    let world = project();
    for client in [OpenCode, Copilot] {
        let mut hook = world.command(&["hook", "--client", client.word()]);
        hook.args(["--hold", "600", "--deadline", "600"]);
        let held = start(hook, shell_call(client, &world, "make").to_string());
        let id = world.waiting(1).remove(0);
        world.approve(&id, "once");
        let ran = finish(held).ok();
        let notice = if client == Copilot { ran.out.lines().next().unwrap() } else { &ran.err };
        assert_has(
            notice,
            &format!("Countersign is waiting for you. Run `countersign approve {id}`"),
        );
    }
}
