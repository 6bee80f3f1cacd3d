use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::presentation::{Headline, Hints};
use proptest::prelude::*;
use proptest::sample::select;

use crate::samples::effect;

fn sentence(call: &str, effects: &[Effect], hints: &Hints) -> String {
    let (tool, server) = call.split_once(" on ").unwrap();
    let placement = if server == "run" { "host:run" } else { "server:any" };
    let project = Some("/w");
    Headline { actor: "claude", server, tool, placement, effects, project, hints }.sentence()
}

#[track_caller]
fn check(hints: &Hints, cases: &[(&str, &str, &str)]) {
    for (call, effects, expected) in cases {
        let effects: Vec<_> = effects.split(", ").map(effect).collect();
        assert_eq!(sentence(call, &effects, hints), format!("claude wants to {expected}"));
    }
}

#[test]
#[rustfmt::skip]
fn files_are_named_relative_to_the_project() {
    check(&Hints::default(), &[
        ("t on fs", "delete /w/src/old.rs", "delete `src/old.rs`"),
        ("t on fs", "delete /w/build subtree", "delete all of `build`"),
        ("t on fs", "read /w/a, update /w/a", "change `a`"),
        ("t on fs", "create /w/d, create /w/d/a", "create `d/a`"),
        ("t on fs", "read /w subtree", "read files in the project"),
        ("t on fs", "update /w/a, update /w/b", "change `a` and `b`"),
        ("t on fs", "update /w/a, update /w/b, update /w/c", "change 3 files"),
        ("t on fs", "update /w/a, update /w/b, update /etc/c", "change 3 files (1 outside the project)"),
        ("t on fs", "delete /w/a, delete /w/b, delete /w/c subtree", "delete 2 files and 1 whole folder"),
        ("t on fs", "update /w-old/a", "change `/w-old/a` outside the project"),
        ("t on fs", "create /w/~/a", "create `./~/a`"),
        ("t on fs", "read /w/a, create /w/b", "create `b`"),
        ("t on fs", "read /h/key, create /w/b", "create `b` and read `/h/key` outside the project"),
        ("t on fs", "read /w/.env each-time, create /w/b", "create `b` and read `.env`"),
        ("t on fs", "read /w/a, delete /w/a, create /w/b", "delete `a` and create `b`"),
        ("git_commit on git", "update /w, read /w subtree", "change the project using `git_commit`"),
        ("t on git", "read /w, create /w/.git/refs/heads/topic", "create the branch `topic`"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_move_says_what_it_overwrites() {
    check(&Hints { is_move: true, ..Hints::default() }, &[
        ("t on fs", "delete /w/a subtree, create /w/b subtree, read /w/a subtree", "move `a` to `b`"),
        ("t on fs", "delete /w/a, delete /w/b, create /w/d/a, create /w/d/b", "move `a` and `b` to `d`"),
        ("t on fs", "delete /w/a, delete /w/b/a, create /w/d/a", "delete `a` and `b/a` and create `d/a`"),
        ("t on fs", "delete /w/a, update /w/b", "overwrite `b` by moving `a` there"),
        ("t on fs", "delete /w/a, create /tmp/a", "move `a` to `/tmp/a` outside the project"),
        ("t on fs", "delete /w/a, create /w/b, update /w/c", "delete `a`, change `c` and create `b`"),
        ("t on fs", "delete /w/a, create /w/b, execute command:make", "run `make` and move `a` to `b`"),
    ]);
}

#[test]
#[rustfmt::skip]
fn commands_sites_and_services_have_plain_sentences() {
    check(&Hints::default(), &[
        ("Bash on shell", "execute command:cargo, read /w/a", "run `cargo`"),
        ("Bash on shell", "read /w/a, connect site:a.example", "connect to a.example and read `a`"),
        ("frob on any", "unknown", "do something unknown using `frob` on any"),
        ("send on mail", "share", "share something using `send` on mail"),
        ("comment on github", "share item:default/o/r/issues/7", "share something through the issue `o/r#7` using `comment` on github"),
        ("t on github", "update item:default/o/r/pulls/7", "change the pull request `o/r#7` using `t` on github"),
        ("t on google", "create item:work/gmail/drafts", "add to `gmail/drafts` using `t` on google as `work`"),
        ("t on google", "read item:default/gmail subtree", "read anything in `gmail` on google"),
        ("t on pg", "delete item:default/database/tables/a, read item:default/database/tables/a", "delete the table `a` or its rows using `t` on pg"),
        ("t on pg", "delete item:default/database/tables/a/all-rows", "delete every row of the table `a` using `t` on pg"),
        ("t on github", "share item:default/o/r/issues/7, share item:default/o/r/pulls/7", "share something through the issue or pull request `o/r#7` using `t` on github"),
        ("t on github", "share item:default/o/r/pulls, create item:default/o/r/pulls", "share something through `o/r/pulls` using `t` on github"),
        ("Bash on shell", "execute command:make, share", "share something and run `make`"),
        ("Bash on shell", "execute command:a, execute command:b, execute command:c", "run `a`, `b` and `c`"),
        ("t on playwright", "connect site:docs.rs, read item:default/browser/page", "connect to docs.rs"),
        ("resources/read on any", "read item:default/resources/db:%2F%2Fa", "read the resource `db://a` on any"),
        ("prompts/get on any", "read item:default/prompts/review", "read the prompt `review` on any"),
        ("connect on run", "connect site:docs.rs", "connect to docs.rs from its run"),
        ("push on run", "share item:default/a.example/o/r, connect site:a.example", "push to `a.example/o/r` from its run"),
        ("elevate on run", "execute command:npm, connect site:a.example", "run `npm` and connect to a.example, with more access than its run has"),
    ]);
    check(&Hints { is_forced: true, commands: vec!["git reset".into()], ..Hints::default() }, &[
        ("push on run", "share /srv/r.git", "force-push to `/srv/r.git` outside the project from its run"),
        ("Bash on shell", "update /w subtree", "change files in the project using `git reset`"),
        ("Bash on shell", "update /w, unknown", "do something unknown and change the project using `Bash` on shell"),
    ]);
}

/// The host's own words in a headline.
fn outside_backticks(sentence: &str) -> String {
    sentence.split('`').step_by(2).collect::<Vec<_>>().join("_")
}

proptest! {
    #[test]
    fn no_name_can_add_to_the_hosts_words(name in "[a-z `ˋ\n\u{202e}]{1,90}") {
        let name = format!("{name} ");
        let path = Resource::Path(format!("/w/{name}"));
        let effects = [
            Effect::new(Category::Delete, Some(path), Extent::Itself),
            Effect::execute(name.clone()),
            Effect::unknown(String::new()),
        ];
        let (name, hints) = (name.as_str(), &Hints::default());
        let (effects, project) = (&effects[..], Some("/w"));
        let call = Headline { actor: name, server: name, tool: name, placement: "", effects, project, hints };
        prop_assert_eq!(
            outside_backticks(&call.sentence()),
            "_ wants to do something unknown, run _ and delete _ using _ on _"
        );
    }

    #[test]
    fn every_effect_but_a_read_has_its_verb_and_a_path_outside_is_called_so(
        texts in prop::collection::vec(select(&[
            "read /w/a", "read /h/b", "create /w/d", "create /w/d/a", "create", "update /w/a",
            "update /h/c subtree", "delete /w/a", "delete /h/d", "delete item:default/x",
            "connect site:a.example", "execute command:make", "share", "share /w/a", "unknown",
        ][..]), 1..6),
        is_move: bool,
    ) {
        let effects: Vec<_> = texts.iter().copied().map(effect).collect();
        let words = outside_backticks(&sentence("t on s", &effects, &Hints { is_move, ..Hints::default() }));
        for effect in &effects {
            let verbs: &[&str] = match effect.category {
                Category::Read => &[""],
                Category::Create => &["create ", "move "],
                Category::Update => &["change ", "overwrite "],
                Category::Delete => &["delete ", "move ", "moving "],
                Category::Connect => &["connect to "],
                Category::Execute => &["run "],
                Category::Share => &["share "],
                Category::Unknown => &["unknown"],
            };
            prop_assert!(verbs.iter().any(|verb| words.contains(verb)), "{}", words);
        }
        let leaves_project = texts.iter().any(|text| text.contains(" /h/"));
        prop_assert_eq!(words.contains("outside the project"), leaves_project, "{}", words);
    }
}
