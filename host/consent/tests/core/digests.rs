//! Canonical JSON and what is digested with it. The vectors were made with other implementations.

use countersign_consent::admit::Decision;
use countersign_consent::intent::{Intent, Plan, ServerIdentity};
use countersign_consent::json::JsonError;
use countersign_consent::signed::{Claim, Proof};
use countersign_consent::{Digest, Json};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::samples::{keys, sign, vector};

#[test]
fn the_published_vectors_hold() {
    for case in vector::<Vec<Value>>("/canonical") {
        let canonical = Json::parse(case["input"].as_str().unwrap()).unwrap().canonical();
        assert_eq!(canonical, case["canonical"]);
        assert_eq!(Digest::of(canonical).to_string(), case["digest"]);
    }
    for text in vector::<Vec<String>>("/refused") {
        assert!(Json::parse(&text).is_err(), "{text}");
    }
    assert_eq!(vector::<Intent>("/intent/value").request_hash(), vector("/intent/request_hash"));

    let signed = sign(&vector::<Claim<Decision>>("/assertion/claim"));
    assert_eq!(signed.claim.message(), vector::<String>("/assertion/message"));
    assert_eq!(signed.claim.digest(), vector("/assertion/digest"));
    assert_eq!(
        signed.proof,
        Proof::Ed25519(hex::decode(vector::<String>("/assertion/signature")).unwrap())
    );
    assert_eq!(
        (keys().person, keys().person.id()),
        (vector("/assertion/public_key"), vector("/assertion/key_id"))
    );
}

#[test]
fn nesting_stops_at_128_levels() {
    let nested = |levels| Json::parse(&format!("{}{}", "[".repeat(levels), "]".repeat(levels)));
    assert_eq!((nested(129), nested(100_000)), (Err(JsonError::TooDeep), Err(JsonError::TooDeep)));
    // The host's own records wrap the deepest arguments in a few more levels.
    let deepest = nested(128).unwrap();
    assert_eq!(Json::of(&[[[&deepest]]]).pointer("/0/0/0"), Some(&deepest));
}

#[test]
fn a_repeated_key_is_refused_by_name() {
    assert_eq!(Json::parse(r#"[{"a":1,"b":2,"a":1}]"#), Err(JsonError::RepeatedKey("a".into())));
}

#[test]
fn members_keep_their_order_through_edits() {
    let mut value = Json::parse(r#"{"z":1,"a/b":[true,{"~":"x"}],"m":null}"#).unwrap();
    assert_eq!(value.pointer("/a~1b/1/~0").and_then(Json::as_str), Some("x"));
    assert_eq!(
        (value.pointer("x/z"), value.pointer("/a~1b/2"), value.pointer("")),
        (None, None, Some(&value))
    );
    assert_eq!(
        (value.remove("a/b").is_some_and(|list| !list.is_object()), value.remove("gone")),
        (true, None)
    );
    value.set("m", "y".into());
    value.set("b", Json::EMPTY);
    assert!(value.is_object());
    assert_eq!(value.text(), r#"{"z":1,"m":"y","b":{}}"#);
}

#[test]
fn a_digest_has_one_spelling() {
    let digest = Digest::of("abc");
    assert_eq!(digest.short(), "sha256:ba7816bf8f01");
    assert_eq!(Digest::try_from(format!("{digest:?}")), Ok(digest));
    assert!([digest.hex(), digest.short()].into_iter().all(|text| Digest::try_from(text).is_err()));
    let server = |name: &str| ServerIdentity {
        name: name.into(),
        command: vec![],
        roots: vec![],
        plugins: vec![],
        configuration: None,
    };
    assert_ne!(server("a").digest(), server("b").digest());
}

fn leaves(value: &Value, at: String) -> Vec<String> {
    match value {
        Value::Object(members) => {
            members.iter().flat_map(|(key, inner)| leaves(inner, format!("{at}/{key}"))).collect()
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .flat_map(|(n, inner)| leaves(inner, format!("{at}/{n}")))
            .collect(),
        _ => vec![at],
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map_into(),
        any::<i64>().prop_map_into(),
        ".*".prop_map_into()
    ];
    leaf.prop_recursive(4, 32, 4, |inner| {
        let object =
            prop::collection::btree_map(".*", inner.clone(), 0..4).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map_into(), object]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_changed_intent_field_changes_the_hash(word in "[a-z]{12}", number in 2u32..) {
        let mut intent = vector::<Intent>("/intent/value");
        intent.plan = Some(Plan::Move { source: "/w/a".into(), destination: "/w/b".into() });
        intent.effects[0].typed = Some("/w/link".into());
        let whole = serde_json::to_value(&intent).unwrap();
        let fits: [Value; 5] = [format!("/{word}").into(), Digest::of(&word).to_string().into(), number.into(), "read".into(), "subtree".into()];
        let leaves = leaves(&whole, String::new());
        prop_assert_eq!(leaves.len(), 25);
        for leaf in leaves {
            let changed = fits.iter().find_map(|new| {
                let mut changed = whole.clone();
                *changed.pointer_mut(&leaf).unwrap() = new.clone();
                serde_json::from_str::<Intent>(&changed.to_string()).ok()
            });
            prop_assert_ne!(changed.unwrap().request_hash(), intent.request_hash(), "{}", leaf);
        }
    }

    #[test]
    fn the_parser_agrees_with_serde_json_however_the_text_is_laid_out(value in any_json()) {
        let parsed = Json::parse(&format!("{value:#}")).unwrap();
        prop_assert_eq!(parsed.text(), value.to_string());
        prop_assert_eq!(serde_json::from_str::<Value>(&parsed.canonical()).unwrap(), value);
    }
}
