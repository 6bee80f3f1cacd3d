//! How things are spelled for people and scripts.

use countersign_consent::Reason;
use countersign_consent::effect::{Effect, Resource};
use countersign_consent::ids::{ApprovalId, Id};
use countersign_consent::operation::{self, Access, METHODS, Party, TOOLS};
use countersign_consent::snapshot::{Mode, Settings};
use countersign_consent::text::{count, excerpt, listed, quoted, visible, visible_json};
use countersign_consent::time::{Moment, Seconds};

use crate::samples::{effect, resource};

#[test]
fn control_bidirectional_and_invisible_characters_become_escapes() {
    assert_eq!(visible("é 日本 <b>\\"), "é 日本 <b>\\");
    for hidden in "\0\u{1b}\r\n\u{7f}\u{9b}\u{a0}\u{ad}\u{200b}\u{202e}\u{2028}\u{2066}\u{2800}\u{3164}\u{fe0f}\u{e0041}".chars() {
        assert_eq!(visible(&hidden.to_string()), hidden.escape_default().to_string());
    }
    assert_eq!(visible_json("[\n \"a\u{202e}\u{e0041}\"]"), "[\n \"a\\u202e\\udb40\\udc41\"]");
}

#[test]
fn long_text_is_cut_with_a_mark() {
    assert_eq!((excerpt("éé", 2), excerpt("ééé", 2)), ("éé".into(), "éé…".into()));
    assert_eq!([count(1, "case"), count(2, "case")], ["1 case", "2 cases"]);
    assert_eq!(quoted("a\n"), r"`a\n`");
    assert_eq!([listed(["a"]), listed(["a", "b", "c"])], ["a", "a, b and c"]);
    assert_eq!(Reason::StoreBusy.because("wait").to_string(), "store-busy: wait");
}

#[test]
fn durations_are_exact_in_terms_and_rough_in_lists() {
    assert_eq!(
        [0, 90, 600, 5400, 7200].map(|s| Seconds(s).to_string()),
        ["0s", "90s", "10m", "90m", "2h"]
    );
    assert_eq!(
        [119, 120, 3599, 28_799].map(|s| Seconds(s).roughly()),
        ["119s", "2m", "59m", "7h 59m"]
    );
    assert_eq!(
        (Moment(1000).until(Moment(3999)), Moment(5000).until(Moment(0))),
        (Seconds(2), Seconds(0))
    );
}

#[test]
fn the_defaults_and_the_spellings_of_modes() {
    let shown = Settings::default().shown().map(|(key, value)| format!("{key}={value}")).join(" ");
    let expected = "mode=manual session-ttl=8h lease-ttl=90s lease-budget=20 grant-ttl=8h approval-ttl=10m \
                    pending-ttl=1h presentation-ttl=2m hold=45s turn-ttl=15m";
    assert_eq!(shown, expected);
    assert_eq!(["manual", " Manuel", "session"].map(Mode::read), [Some(Mode::Manual); 3]);
    assert_eq!(
        ["auto", "fenetre", "yolo"].map(Mode::read),
        [Some(Mode::Auto), Some(Mode::Auto), None]
    );
}

#[test]
fn a_resource_has_one_spelling() {
    assert_eq!(
        String::from(Resource::item("a/b", &["50%".into(), "x".into()])),
        "item:a%2Fb/50%25/x"
    );
    for malformed in ["", "w", "/w/", "//w", "/w/../x", "/./w", "item:", "item:a//b"] {
        assert!(Resource::try_from(malformed.to_owned()).is_err(), "{malformed}");
    }
    let ancestry = |text| resource(text).ancestry().map(String::from).collect::<Vec<_>>();
    assert_eq!(
        (ancestry("/w/a"), ancestry("item:me/a")),
        (
            ["/w/a", "/w", "/"].map(String::from).into(),
            ["item:me/a", "item:me"].map(String::from).into()
        )
    );
    assert_eq!((effect("read /w").path(), effect("read item:w").path()), (Some("/w"), None));
    assert_eq!(
        effect("delete /w subtree each-time").to_string(),
        "delete /w (subtree) (each-time)"
    );
    assert_eq!(effect("read /w").to_string(), "read /w");
    let unknown = Effect::unknown("why".into());
    assert_eq!((unknown.to_string(), unknown.each_time), ("unknown".into(), Some("why".into())));
    assert_eq!(ApprovalId::from_bytes(&[0xab; 32]).as_str(), "ap_abababababab");
}

#[test]
fn nothing_that_a_client_can_ask_for_is_a_humans() {
    assert!(METHODS.iter().chain(TOOLS).all(|operation| operation.party == Party::Agent));
    assert_eq!(
        operation::find(METHODS, "tools/call").map(|found| found.access),
        Some(Access::Mutation)
    );
    assert_eq!(operation::find(METHODS, "approve"), None);
}
