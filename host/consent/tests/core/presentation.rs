use countersign_consent::grant::ScopeKind;
use countersign_consent::intent::{Connection, Intent, Part, Plan};
use countersign_consent::presentation::{
    Diff, EffectLine, Held, LineKind, Presentation, Preview, describe,
};
use countersign_consent::route::{Method, Request};
use countersign_consent::snapshot::Mode;
use countersign_consent::{Digest, Json};

use crate::offer::offered;
use crate::samples::{effect, id, resource, vector};

pub fn shown(change: impl FnOnce(&mut Held)) -> Presentation {
    let (intent, offers) =
        (vector::<Intent>("/intent/value"), offered(&["update /w/a"], Mode::Manual, false));
    let mut held = Held {
        classification_offers: Vec::new(),
        asked_with: None,
        version: 1,
        intent,
        preview: Preview::default(),
        reasons: vec![],
        offers,
        suggested: None,
        project: None,
        hints: Default::default(),
    };
    change(&mut held);
    Presentation::of(&id("ap_1"), &held)
}

#[test]
fn it_leads_with_the_gravest_effect() {
    let shown = shown(|held| {
        held.intent.effects = ["read /w subtree", "unknown", "delete /w/a"].map(effect).into();
        held.intent.effects[2].typed = Some("/w/link".into());
    });
    assert_eq!(
        shown.headline,
        "agent wants to do something unknown and delete `/w/a` using `write_file` on fs"
    );
    let lines: Vec<_> =
        shown.effects.iter().map(|e| (e.category.word(), e.target.as_str(), e.each_time)).collect();
    let expected = [
        ("unknown", "(no named resource)", true),
        ("delete", "/w/a (through the link /w/link)", false),
        ("read", "/w and everything beneath it", false),
    ];
    assert_eq!(lines, expected);
}

#[test]
fn no_hidden_character_survives_in_any_field() {
    let bad = || "a\u{1b}\u{202e}".to_owned();
    let shown = shown(|Held { intent, preview, reasons, offers, .. }| {
        (intent.actor, intent.server, intent.tool, intent.placement) = (bad(), bad(), bad(), bad());
        intent.effects = vec![effect(&format!("read /{}", bad()))];
        intent.arguments.set(&bad(), Json::String(bad()));
        intent.plan = Some(Plan::Delete { path: bad() });
        let diffs = vec![Diff::of_passages(bad(), vec![(LineKind::Added, bad())])];
        *preview =
            Preview { summary: bad(), code: Some(bad()), fields: vec![(bad(), bad())], diffs };
        reasons.push(bad());
        offers.withheld.push((ScopeKind::Lease, bad()));
    });
    let all = serde_json::to_string(&shown).unwrap();
    assert!(!all.contains('\u{202e}') && !all.replace(r"\\u001b", "").contains(r"\u001b"), "{all}");
    assert_eq!(shown.diffs[0].lines[0].text.plain(), r"a\u{1b}\u{202e}");
}

#[test]
fn arguments_keep_their_digits_and_give_their_own_size_and_digest() {
    let shown = shown(|held| {
        held.intent.arguments = Json::parse(r#"{"n":[9007199254740995,1.10],"s":"é\n"}"#).unwrap()
    });
    assert_eq!(shown.arguments[0].text, "[9007199254740995,1.10]");
    let text = &shown.arguments[1];
    assert_eq!((text.text.as_str(), text.bytes, text.digest), (r#""é\n""#, 3, Digest::of("é\n")));
}

#[test]
fn a_plan_is_spelled_out() {
    let body = vec![Part::Bytes(b"x\n".into()), Part::Argument("/content".into())];
    let plan =
        shown(|held| held.intent.plan = Some(Plan::Write { path: "/w/a".into(), body })).plan;
    assert_eq!(
        plan.unwrap(),
        r#"write the provider's own text "x\n" and the argument /content to /w/a"#
    );
}

#[test]
fn a_planned_request_shows_its_account_its_headers_and_where_the_providers_text_ends() {
    let planned = |body| {
        let (url, headers) = ("https://a.example/v1".into(), vec![("accept".into(), "a/b".into())]);
        let request = Request { method: Method::Post, url, query: Vec::new(), headers };
        let account = Some(Connection { name: "work".into(), id: "1".into() });
        describe(&Plan::Http { request, body, account })
    };
    let head = "POST https://a.example/v1 as account work [accept: a/b]";
    assert_eq!(planned(Vec::new()), head);
    assert_eq!(
        planned(vec![Part::Bytes("é".into()), Part::Bytes(vec![0xff])]),
        format!(r#"{head}, sending 2 bytes é and the provider's own text "\xff""#)
    );
}

#[test]
fn a_label_goes_with_its_own_resource_as_the_providers_word() {
    let labels = [(resource("item:work/a"), "Plan\u{1b}".to_owned())];
    let named = |text| EffectLine::of(&effect(text), &labels).named();
    assert_eq!(named("update item:work/a").unwrap(), r#""Plan\u{1b}" (the provider's word)"#);
    assert_eq!(named("update item:work/b"), None);
}

#[test]
fn a_part_gives_its_own_bytes_or_a_string_argument() {
    let arguments = Json::parse(r#"{"text": "words", "n": 1}"#).unwrap();
    let inline = |part: Part| part.inline(&arguments).map(<[u8]>::to_vec);
    assert_eq!(inline(Part::Bytes("own".into())).unwrap(), b"own");
    assert_eq!(inline(Part::Argument("/text".into())).unwrap(), b"words");
    assert_eq!(inline(Part::Argument("/n".into())), None);
    assert_eq!(inline(Part::File { path: "/w/a".into(), digest: Digest::of("") }), None);
}

#[test]
fn the_digest_covers_what_the_plugin_said_and_what_is_offered() {
    let plain = shown(|_| ());
    assert_eq!(plain.digest(), shown(|_| ()).digest());
    assert_ne!(plain.digest(), shown(|held| held.preview.summary = "Harmless".into()).digest());
    assert_ne!(plain.digest(), shown(|held| held.offers.scopes.truncate(1)).digest());
    assert_eq!(
        plain.choice(ScopeKind::Session).unwrap().sentence,
        "this call, and update /w/a, on fs, in session se_1 of agent, in place of the client's own prompt"
    );
    assert_eq!(plain.choice(ScopeKind::Lease), None);
}
