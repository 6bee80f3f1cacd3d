//! The names of commands, the terms of a run, and what a run's prompts offer.

use countersign_consent::command::{name_of, parse_name};
use countersign_consent::effect::Resource;
use countersign_consent::grant::{GrantKind, Pin, ScopeKind, Terms};
use countersign_consent::offer::{OfferContext, Offers, offers};
use countersign_consent::snapshot::{Mode, Settings};
use countersign_consent::{Json, Reason, run};

use crate::samples::{effect, pin, resource, run_terms, session, terms};

#[test]
fn a_command_is_named_by_its_program_and_subcommands_and_never_by_its_arguments() {
    for (words, name) in [
        (&["cargo", "test", "--token", "secret"][..], "cargo test"),
        (&["gh", "pr", "create", "secret"], "gh pr create"),
        (&["curl", "https://user:secret@docs.rs"], "curl"),
        (&["python", "secret.py"], "python"),
        (&["cargo test"], "cargo%20test"),
    ] {
        assert_eq!(name_of(words).as_deref(), Ok(name));
        assert_eq!(parse_name(name).as_deref(), Ok(name));
    }
    assert!(name_of(&[""]).is_err());
    assert_eq!(parse_name(" cargo   test ").as_deref(), Ok("cargo test"));
    for impossible in ["", "rm -rf", "cargo *", "gh pr create now"] {
        assert!(parse_name(impossible).is_err(), "{impossible}");
    }
}

#[test]
fn sites_and_commands_have_parents_and_one_spelling() {
    let ancestry = |text| resource(text).ancestry().map(String::from).collect::<Vec<_>>();
    assert_eq!(
        ancestry("site:A.Docs.RS.:8443"),
        ["site:a.docs.rs:8443", "site:a.docs.rs", "site:docs.rs", "site:rs"]
    );
    assert_eq!(
        ancestry("command:gh pr create"),
        ["command:gh pr create", "command:gh pr", "command:gh"]
    );
    for malformed in ["site:", "site:https://docs.rs", "site:*.docs.rs", "command:"] {
        assert!(Resource::try_from(malformed.to_owned()).is_err(), "{malformed}");
    }
}

#[test]
fn a_run_needs_a_session_a_lifetime_and_a_plan_and_reaches_only_folders_and_sites() {
    let valid = || run_terms(&["read /w subtree", "connect site:docs.rs"]);
    assert_eq!(valid().check(), Ok(()));
    for invalid in [
        Terms { session: None, ..valid() },
        Terms { lasts: None, ..valid() },
        Terms { run: None, ..valid() },
        Terms { budget: Some(1), ..valid() },
        Terms { servers: vec![pin("fs")], ..valid() },
        Terms { kind: GrantKind::Timed, servers: vec![pin("fs")], ..valid() },
        run_terms(&["read item:me subtree"]),
        run_terms(&["read @me"]),
        run_terms(&["execute command:ls subtree"]),
        run_terms(&["share /w subtree"]),
        run_terms(&["connect /w subtree"]),
        run_terms(&["read site:docs.rs"]),
    ] {
        assert_eq!(invalid.check().unwrap_err().reason, Reason::GrantInvalid, "{invalid:?}");
    }
}

#[test]
fn the_signed_form_of_other_grants_has_no_trace_of_runs() {
    assert_eq!(Json::of(&terms(GrantKind::Timed, &["read /w subtree"])).get("run"), None);
    assert!(Json::of(&run_terms(&["read /w subtree"])).get("run").is_some());
}

fn run_host() -> Pin {
    Pin { identity: run::host_identity(), ..pin(run::SERVER) }
}

fn offered(text: &str, mode: Mode, server: &Pin, run_host: Option<&Pin>) -> Offers {
    offers(&OfferContext {
        roots: &[],
        effects: &[effect(text)],
        session: &session(),
        settings: &Settings { mode, ..Settings::default() },
        server,
        project: None,
        run_host,
    })
}

#[test]
fn a_new_site_in_a_run_is_offered_until_the_run_ends_first_and_in_either_mode() {
    use ScopeKind::{Once, Session, Wider};
    let kinds =
        |offers: &Offers| offers.scopes.iter().map(|scope| scope.kind()).collect::<Vec<_>>();
    let (host, connect) = (run_host(), "connect site:localhost");
    for mode in [Mode::Manual, Mode::Auto] {
        let offers = offered(connect, mode, &host, Some(&host));
        assert_eq!(kinds(&offers), [Session, Once]);
        let sentence = offers.scopes[0].terms().unwrap().sentence();
        assert_eq!(sentence, "connect to localhost, until this run ends");
        assert_eq!(
            kinds(&offered(&format!("{connect} each-time"), mode, &host, Some(&host))),
            [Once]
        );
    }

    // A confined server's call is followed by its connection, which must not ask again.
    let offers = offered(connect, Mode::Manual, &pin("fetch"), Some(&host));
    assert_eq!(offers.scopes[0].terms().unwrap().servers, [pin("fetch"), host]);

    assert_eq!(kinds(&offered(connect, Mode::Manual, &pin("run"), None)), [Once, Session, Wider]);
    assert_eq!(kinds(&offered(connect, Mode::Auto, &pin("run"), None)), [Once]);
}
