//! Limits and a grant's uses, on the page.

use super::{Browser, Laptop};
use crate::support::{World, assert_has};
use crate::surfaces::Surface;

#[test]
fn the_page_says_which_limit_is_full_and_how_many_uses_a_grant_has_left() {
    if !Browser::is_installed() {
        return;
    }
    let world = World::bare();
    let rule = r#"@id("<b>few</b>") @limit("2/1h") permit (principal, action, resource);"#;
    world.state_file("policies/test.cedar", rule);
    let world = world.init("strict");
    let mut agent = world.wrap(&world.fixture("fs", &[]), &[]);
    agent.tools();
    world.sign(&["grant", &world.path(""), "--uses", "5"]).ok();
    agent.write("a", "").ran();
    agent.write("b", "").ran();
    let id = agent.write("c", "").pending();

    let mut page = Laptop::start(&world);
    page.browser.click(&format!("#{id}"));
    assert_has(&page.browser.sees("allows 2 in 1h, and 2 are used"), "<b>few</b>");
    page.browser.inspect("past-a-limit");
    page.browser.click("[href='#grants']");
    page.browser.sees("2 of 5 uses, 3 left");
    page.browser.inspect("grant-with-uses");
}
