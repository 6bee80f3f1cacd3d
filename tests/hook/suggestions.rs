//! Suggested grants for the commands that a client runs.

use countersign_consent::grant::{Scope, ScopeKind};
use countersign_consent::signed::Channel;
use countersign_control::{Control, Passphrase};

use super::{Claude, project};
use crate::support::{PASSPHRASE, assert_has};

#[test]
fn a_command_approved_in_three_conversations_is_suggested_and_an_interpreter_is_not() {
    let world = project();
    let control = Control::open(&world.home).unwrap();
    let signer = control.key.unlock(Channel::Cli, &Passphrase::new(PASSPHRASE)).unwrap();
    let claude = |session| Claude { session, ..Claude::new(&world) };
    let present = |id: &str| control.approvals.present(&id.to_owned().into()).unwrap();
    for session in ["one", "two", "three"] {
        for command in ["cargo test", "python3 check.py"] {
            let shown = present(&claude(session).bash(command).leaves_request());
            assert_eq!(shown.presentation.choice(ScopeKind::Similar), None);
            control.approvals.approve(&signer, &shown, &Scope::Once).unwrap();
        }
    }
    for command in ["python3 check.py", "cargo build", "cargo test && cargo run"] {
        let shown = present(&claude("four").bash(command).leaves_request());
        assert_eq!(shown.presentation.choice(ScopeKind::Similar), None, "{command}");
    }

    let id = claude("four").bash("cargo test --lib").leaves_request();
    let signed = world.approve(&id, "similar").err;
    assert_has(&signed, "Suggested");
    claude("five").bash("cargo test -q").allows();
    claude("five").bash("cargo build").leaves_request();
}
