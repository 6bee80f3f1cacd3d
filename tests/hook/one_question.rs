//! When the hook may tell the client not to ask.

use countersign_consent::effect::{Category, Resource};
use countersign_consent::grant::{Target, Terms};
use countersign_consent::signed::Channel;
use countersign_control::{Control, GrantRequest, Passphrase};
use serde_json::json;

use super::{Claude, grant, project};
use crate::support::{PASSPHRASE, World, assert_has};

#[test]
fn a_new_grant_says_that_it_replaces_the_clients_prompt_and_a_waiver_does_not() {
    let world = project();
    let claude = Claude::new(&world);
    claude.read("docs/a.md").passes();
    assert_has(&grant(&world, &[".", "command:make"]).out, "in place of the client's own prompt");
    claude.read("docs/a.md").allows();
    claude.bash("cat docs/a.md > copy && make").allows();
    // Only the waiver covers a read outside the project, and the client may well want to ask about it.
    claude.bash("cat /etc/hostname > copy").passes();
    claude.call("ExitPlanMode", json!({})).passes();
}

#[test]
fn a_grant_whose_terms_do_not_say_so_leaves_the_prompt_to_the_client() {
    let world = World::new();
    let claude = Claude::new(&world);
    claude.says("SessionStart");
    let control = Control::open(&world.home).unwrap();
    let request = GrantRequest {
        categories: vec![Category::Create],
        places: vec![Target::Subtree(Resource::Path(world.work.display().to_string()))],
        servers: Vec::new(),
        actor: None,
        session: None,
        lasts: None,
        uses: None,
        project: None,
    };
    let terms =
        Terms { replaces_client_prompt: false, ..control.grants.draft(&request).unwrap().terms };
    let signer = control.key.unlock(Channel::Cli, &Passphrase::new(PASSPHRASE)).unwrap();
    control.grants.sign(&signer, &terms).unwrap();
    claude.write("new", "").passes();
}

#[test]
fn a_client_that_starts_in_a_subfolder_works_in_the_same_project() {
    let world = project();
    let claude = Claude::new(&world);
    claude.says("SessionStart");
    grant(&world, &[]);
    let mut hook = claude.command();
    hook.env("CLAUDE_PROJECT_DIR", world.path("docs"));
    let call = json!({"cwd": world.path("docs"), "tool_name": "Bash", "tool_input": {"command": "touch b.md"}});
    super::finish(super::start(hook, claude.event("PreToolUse", call))).allows();
}
