//! Read sets, under rules on what a session has read.

use super::{FILES, Setup, file};

#[test]
fn a_sets_read_is_judged_on_the_history_before_it_and_adds_to_it() {
    let only_once = r#"@consent("each-time") permit (principal, action, resource)
                       when { context.session.servers.contains("files") };"#;
    let mut setup = Setup::with(FILES, only_once);
    let (_, handles) = setup.approved(&[file("a.txt")]);
    setup.read(&handles[0]).ran().says("first words");
    setup.read(&handles[0]).refused("set-invalid").says("withheld");
    assert_eq!(setup.receipts().len(), 1);
}
