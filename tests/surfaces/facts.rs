//! How each surface shows facts.

use serde_json::json;

use super::Surface;
use crate::facts::office;
use crate::support::{PASSPHRASE, assert_has, assert_lacks};

pub fn facts_are_in_view_and_stay_text<S: Surface>() {
    let (world, mut agent, _) = office("");
    let labels = ["<img src=x>\u{1b}[2J", "not known"];
    let id = agent.call("put", json!({"repo": "app", "branch": "?", "label": labels})).pending();
    let mut surface = S::start(&world);
    let shown = surface.open(&world, &id, "session");
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in
        ["branch not known", r#"label="<img src=x>\u001b[2J""#, "label=not known", "whatever the"]
    {
        assert_has(&shown, part);
    }
    assert_lacks(&surface.transcript(), "x>\u{1b}[2J");
    surface.sign(PASSPHRASE);
    agent.resume(&id).ran();
}
