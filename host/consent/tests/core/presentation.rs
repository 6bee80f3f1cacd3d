use countersign_consent::grant::ScopeKind;
use countersign_consent::intent::{Intent, Part, Plan};
use countersign_consent::presentation::{Diff, Held, LineKind, Presentation, Preview};
use countersign_consent::snapshot::Mode;
use countersign_consent::{Digest, Json};

use crate::offer::offered;
use crate::samples::{effect, id, vector};

fn shown(change: impl FnOnce(&mut Held)) -> Presentation {
    let (intent, offers) =
        (vector::<Intent>("/intent/value"), offered(&["update /w/a"], Mode::Manual, false));
    let mut held = Held {
        version: 1,
        intent,
        preview: Preview::default(),
        reasons: vec![],
        offers,
        suggested: None,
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
        "agent wants to read, delete and do something unknown with `write_file` on fs"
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
        let diffs = vec![Diff { path: bad(), lines: vec![(LineKind::Added, bad())] }];
        *preview = Preview { summary: bad(), fields: vec![(bad(), bad())], diffs };
        reasons.push(bad());
        offers.withheld.push((ScopeKind::Lease, bad()));
    });
    let all = serde_json::to_string(&shown).unwrap();
    assert!(!all.contains('\u{202e}') && !all.replace(r"\\u001b", "").contains(r"\u001b"), "{all}");
    assert_eq!(shown.diffs[0].lines[0].1, r"a\u{1b}\u{202e}");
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
fn the_digest_covers_what_the_plugin_said_and_what_is_offered() {
    let plain = shown(|_| ());
    assert_eq!(plain.digest(), shown(|_| ()).digest());
    assert_ne!(plain.digest(), shown(|held| held.preview.summary = "Harmless".into()).digest());
    assert_ne!(plain.digest(), shown(|held| held.offers.scopes.truncate(1)).digest());
    assert_eq!(
        plain.choice(ScopeKind::Session).unwrap().sentence,
        "this call, and update /w/a, on fs, in session se_1"
    );
    assert_eq!(plain.choice(ScopeKind::Lease), None);
}
