use countersign_consent::Reason;
use countersign_consent::decide::Need;
use countersign_consent::effect::{Category, Effect};
use countersign_consent::grant::{GrantKind, Reach, Scope, ScopeKind, Terms};
use countersign_consent::ids::SessionId;
use countersign_consent::offer::{OfferContext, Offers, offers};
use countersign_consent::session::Delegation;
use countersign_consent::snapshot::{Mode, Settings};
use countersign_consent::suggestion::{Decided, Suggestion, Waiting, suggest};

use crate::samples::{SIGNED, Scene, effect, id, pin, reach, resource, session, terms};

struct Case {
    mode: Mode,
    /// What `wider` covers.
    project: &'static str,
    is_delegated: bool,
}

const USUAL: Case = Case { mode: Mode::Manual, project: "/w", is_delegated: false };

/// From such as `read /w/a waived, update /w/a` or `execute cargo test`.
fn needs(call: &str) -> Vec<Need> {
    let need = |text: &str| Need {
        effect: match text.strip_prefix("execute ") {
            Some(name) => Effect::execute(name.to_owned()),
            None => effect(text),
        },
        waived: text.ends_with("waived"),
    };
    call.split(", ").map(need).collect()
}

impl Case {
    fn offers(&self, needs: &[Need]) -> Offers {
        let effects: Vec<_> = needs.iter().map(|need| need.effect.clone()).collect();
        let mut session = session();
        let from_parent = Delegation { from: id("se_0"), at: SIGNED };
        session.delegations.extend(self.is_delegated.then_some(from_parent));
        let has_place = effects.iter().any(|effect| effect.category.is_on_data());
        offers(&OfferContext {
            effects: &effects,
            session: &session,
            settings: &Settings { mode: self.mode, ..Settings::default() },
            server: &pin("fs"),
            roots: &["/w".to_owned()],
            project: has_place.then(|| (resource(self.project), vec![pin("git")])),
            run_host: None,
        })
    }

    /// `earlier` is newest first. Each was approved in the call's session, unless it starts with
    /// `denied ` or with `elsewhere `.
    fn suggestion(&self, call: &str, earlier: &[&str]) -> Option<Suggestion> {
        let parse = |text: &&str| {
            let (denied, elsewhere) =
                (text.strip_prefix("denied "), text.strip_prefix("elsewhere "));
            let session: SessionId = id(if elsewhere.is_some() { "se_9" } else { "se_1" });
            (session, needs(denied.or(elsewhere).unwrap_or(text)), denied.is_none())
        };
        let earlier: Vec<_> = earlier.iter().map(parse).collect();
        let earlier: Vec<_> = earlier
            .iter()
            .map(|(session, needs, is_approved)| Decided {
                session,
                needs,
                is_approved: *is_approved,
            })
            .collect();
        let (needs, session) = (needs(call), id("se_1"));
        let (offers, home) = (self.offers(&needs), Some("/home/me"));
        suggest(&Waiting { session: &session, needs: &needs, offers: &offers, home }, &earlier)
    }

    fn reach(&self, call: &str, earlier: &[&str]) -> Vec<Reach> {
        self.suggestion(call, earlier).map(|it| it.terms.reach).unwrap_or_default()
    }

    /// After three approvals of the very same call in another session.
    fn repeated(&self, call: &str) -> Vec<Reach> {
        self.reach(call, &[format!("elsewhere {call}").as_str(); 3])
    }
}

const IN_SRC: [&str; 3] = ["update /w/src/a", "update /w/src/b", "update /w/src/deep/c"];

#[test]
fn three_approvals_suggest_their_folder_for_the_asking_agent_session_and_server() {
    let Suggestion { terms, approvals } = USUAL.suggestion("update /w/src/d", &IN_SRC).unwrap();
    let expected = Terms {
        kind: GrantKind::Similar,
        actor: Some(session().grantee()),
        session: Some(session().id),
        servers: vec![pin("fs")],
        reach: vec![reach("update /w/src subtree")],
        lasts: Some(Settings::default().grant_ttl),
        budget: None,
        run: None,
        replaces_client_prompt: true,
        projects: Vec::new(),
    };
    assert_eq!((terms, approvals), (expected, 3));
    assert_eq!(USUAL.reach("update /w/src/d", &IN_SRC[..2]), []);
}

#[test]
fn the_narrowest_place_with_enough_approvals_is_suggested() {
    let with_others = [&["update /w/README", "update /w/docs/a"], &IN_SRC[..]].concat();
    let suggestion = USUAL.suggestion("update /w/src/d", &with_others).unwrap();
    assert_eq!(suggestion.terms.reach, [reach("update /w/src subtree")]);
    assert_eq!(suggestion.approvals, 3);
    assert_eq!(USUAL.repeated("update /w/src/a"), [reach("update /w/src/a")]);
    assert_eq!(USUAL.repeated("create /w/src/a"), [reach("create /w/src")]);
    assert_eq!(USUAL.repeated("read /w/src subtree"), [reach("read /w/src subtree")]);
    assert_eq!(USUAL.repeated("read /w/a waived, update /w/a"), [reach("update /w/a")]);
    assert_eq!(
        USUAL.reach("update /w/src/a, update /w/src/d", &IN_SRC),
        [reach("update /w/src subtree")]
    );
}

#[test]
fn the_waiting_call_never_widens_a_suggestion() {
    for call in [
        "update /w/Makefile",
        "update /w/src-old/a",
        "update /w subtree",
        "update /w/src/d, update /w/Makefile",
        "update /w/src/d, create /w/src/e",
        "update /w/src/d, execute cargo test",
        "create /w/src/d",
    ] {
        assert_eq!(USUAL.reach(call, &IN_SRC), [], "{call}");
    }
    assert_eq!(USUAL.reach("update /w/src/b", &["update /w/src/a"; 3]), []);
    let many_in_one = IN_SRC.join(", ");
    assert_eq!(USUAL.reach("update /w/src/d", &[&many_in_one]), []);
}

#[test]
fn a_suggestion_is_never_wider_than_wider() {
    let apart = ["update /w/a", "update /x/b", "update /y/c"];
    assert_eq!(USUAL.reach("update /w/d", &apart), []);
    let app = Case { project: "/w/app", ..USUAL };
    assert_eq!(app.repeated("create /w/app"), [], "its folder is above the project");
    assert_eq!(USUAL.repeated("delete /w/a"), []);
    assert_eq!(USUAL.repeated("connect site:docs.rs"), []);
    let auto = Case { mode: Mode::Auto, ..USUAL };
    assert_eq!(auto.repeated("update /w/a"), []);
    assert_eq!(auto.repeated("read /w/a"), [reach("read /w/a")]);
}

#[test]
fn a_home_folder_or_a_whole_service_is_never_suggested() {
    let home = Case { project: "/home/me", ..USUAL };
    let apart = ["update /home/me/a/1", "update /home/me/b/2", "update /home/me/c/3"];
    assert_eq!(home.reach("update /home/me/.bashrc", &apart), []);
    assert_eq!(home.repeated("create /home/me/a"), []);
    assert_eq!(home.repeated("create /home/me/notes/a"), [reach("create /home/me/notes")]);

    let drive = Case { project: "item:me/drive", ..USUAL };
    let files = ["read item:me/drive/1", "read item:me/drive/2", "read item:me/drive/3"];
    assert_eq!(drive.reach("read item:me/drive subtree", &files), []);
    assert_eq!(drive.reach("read item:me/drive/4", &files), []);
    let repository = Case { project: "item:me/o/app", ..USUAL };
    let issues = ["read item:me/o/app/i/1", "read item:me/o/app/i/2", "read item:me/o/app/i/3"];
    assert_eq!(
        repository.reach("read item:me/o/app/i/4", &issues),
        [reach("read item:me/o/app/i subtree")]
    );
}

#[test]
fn only_the_very_command_is_suggested_and_none_that_runs_anything() {
    for name in ["cargo test", "npm run build", "python3 pytest", "uv run pytest"] {
        let call = format!("execute {name}");
        let earlier = format!("elsewhere {call}");
        let terms = USUAL.suggestion(&call, &[earlier.as_str(); 3]).unwrap().terms;
        assert_eq!(terms.allows(), [format!("run `{name}` in /w")]);
        assert_eq!(terms.reach[0].category, Category::Execute);
    }
    let others = ["execute git status", "execute git log", "execute git diff"];
    assert_eq!(USUAL.reach("execute git gc", &others), []);
    for name in [
        "python",
        "./x.sh",
        "/bin/bash x",
        "ssh host",
        "uv run python3.12",
        "docker run",
        "npm exec",
    ] {
        assert_eq!(USUAL.repeated(&format!("execute {name}")), [], "{name}");
    }
}

#[test]
fn each_time_acts_get_no_suggestion_and_count_towards_none() {
    for call in ["update /w/src/d each-time", "update /w/src/d, share", "unknown /w/src/d"] {
        assert_eq!(USUAL.reach(call, &IN_SRC), [], "{call}");
        assert_eq!(USUAL.repeated(call), [], "{call}");
        assert_eq!(USUAL.reach("update /w/src/e", &[IN_SRC[0], IN_SRC[1], call]), [], "{call}");
    }
}

#[test]
fn a_denial_that_the_grant_would_have_covered_starts_the_count_again() {
    let [a, b, c] = IN_SRC;
    let is_suggested = |earlier: [&str; 4]| USUAL.suggestion("update /w/src/d", &earlier).is_some();
    assert!(!is_suggested([a, b, "denied update /w/src/x", c]));
    assert!(is_suggested([a, b, c, "denied update /w/src/x"]));
    assert!(is_suggested(["denied update /w/docs/x", a, b, c]));
}

#[test]
fn it_reaches_other_sessions_only_if_the_approvals_did_and_never_repeats_session() {
    let spread = [IN_SRC[0], IN_SRC[1], "elsewhere update /w/src/c"];
    assert_eq!(USUAL.suggestion("update /w/src/d", &spread).unwrap().terms.session, None);
    assert_eq!(USUAL.reach("update /w/a", &["update /w/a"; 3]), []);
    assert_eq!(USUAL.reach("create /w/d", &["create /w/a", "create /w/b", "create /w/c"]), []);

    let delegated = Case { is_delegated: true, ..USUAL };
    assert_eq!(delegated.reach("update /w/src/d", &spread), []);
    let own = delegated.suggestion("update /w/a", &["update /w/a"; 3]).unwrap().terms;
    assert_eq!(own.session, Some(session().id));
}

#[test]
fn a_suggested_grant_is_admitted_only_as_it_was_offered_and_names_one_agent_and_server() {
    let offered = USUAL.suggestion("update /w/src/d", &IN_SRC).unwrap().terms;
    assert_eq!(Scope::Grant(offered.clone()).kind(), ScopeKind::Similar);
    let signed_as = |signed: Terms| {
        let mut scene = Scene::with(|scene| scene.choose(offered.clone()));
        scene.claim.subject.scope = Scope::Grant(signed);
        scene.admit()
    };
    assert_eq!(signed_as(offered.clone()), Ok(true));
    for changed in [
        Terms { reach: vec![reach("update /w subtree")], ..offered.clone() },
        Terms { session: None, ..offered.clone() },
        Terms { kind: GrantKind::Timed, ..offered.clone() },
    ] {
        assert_eq!(signed_as(changed), Err(Reason::ScopeNotOffered));
    }
    for unfit in [
        terms(GrantKind::Similar, &["update /w/src subtree"]),
        Terms { lasts: None, ..offered.clone() },
        Terms { servers: vec![pin("fs"), pin("git")], ..offered.clone() },
        Terms { reach: vec![reach("read @me")], ..offered.clone() },
    ] {
        assert_eq!(unfit.check().map_err(|refusal| refusal.reason), Err(Reason::GrantInvalid));
    }
}
