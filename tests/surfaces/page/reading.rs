//! How the page shows contents, and that the decision stays in reach beside them.

use serde_json::json;

use super::{Browser, Laptop};
use crate::support::{PASSPHRASE, World, assert_has, assert_lacks};
use crate::surfaces::Surface;

/// Whether the element is whole on the screen, with nothing over it.
fn is_in_reach(browser: &mut Browser, selector: &str) -> bool {
    let script = format!(
        "{{ const element = document.querySelector({selector:?}), box = element.getBoundingClientRect();
            box.top >= 0 && box.bottom <= innerHeight &&
                element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)) }}"
    );
    browser.evaluate(&script) == true
}

#[test]
fn contents_are_told_apart_and_a_long_diff_leaves_the_decision_in_reach() {
    if !Browser::is_installed() {
        return;
    }
    let world = World::new();
    let mut agent = world.wrap(&world.fixture("fs", &[]), &["--actor", "claude"]);
    let text = "a\tb\na\\tb\ncrlf\r\nspace \nhidden\u{202e}\n👩‍💻 ❤️\nlast";
    let marked = agent.write(&world.file("marks.txt", "last\n"), text).pending();
    std::fs::write(world.path("logo.png"), b"\x89PNG\r\n\x1a\n\0\0\0").unwrap();
    let binary = agent.write(&world.path("logo.png"), "text\n").pending();
    let lines = |word: &str| -> String {
        (1..=300).map(|n| format!("{} line {n}\n", if n > 100 { word } else { "same" })).collect()
    };
    let long = agent.write(&world.file("long.txt", &lines("old")), &lines("new")).pending();
    let mut page = Laptop::start(&world);

    page.open(&world, &marked, "once");
    assert_eq!(page.browser.text(".detail h1"), "claude wants to change marks.txt");
    let diff = page.browser.text(".diff");
    for part in ["a⇥", r"a\tb", "crlf‹CRLF›", "space␣", r"\u{202e}", "👩‍💻 ❤️", "no final newline"]
    {
        assert_has(&diff, part);
    }
    page.browser.click(&format!("#select-{marked}"));
    page.browser.click(&format!("#select-{binary}"));
    let shown = page.browser.sees("11 bytes");
    assert_lacks(&shown, "+0");
    page.browser.inspect("contents");

    let shown = page.open(&world, &long, "wider");
    assert_has(&shown, "more changed lines");
    assert_lacks(&shown, "same line 50");
    page.browser.act(json!(["resize", 360, 640]));
    page.browser.click(".diff .cut button");
    assert_has(&page.browser.sees("new line 300"), "same line 50");
    for top in [0, 4000] {
        page.browser.evaluate(&format!("scrollTo(0, {top})"));
        for part in [".at-stake .effects", ".scopes", ".signing form button", ".refusing button"] {
            assert!(is_in_reach(&mut page.browser, part), "{part}, scrolled to {top}");
        }
    }
    page.sign(PASSPHRASE);
    agent.resume(&long).ran();
}
