//! What a table declares, and its mistakes. The effects are in `plugins/rules/cases.toml`.

use countersign_plugin::serde_json::json;
use countersign_plugin::{Category, FromJson, Operand, Value};

use super::*;

const RULES: Reader = Reader { sql: None };

/// Takes each word of the text for a table that is read.
const WORDS: Reader = Reader {
    sql: Some(Sql {
        keys: &["dialect"],
        declare: |tool| KnownTool { categories: vec![Category::Read], ..tool },
        effects: |_, text, beneath| {
            let read = |word| Operand::item(beneath.iter().map(String::as_str).chain([word]));
            Ok(text.split(' ').map(read).map(Effect::read).collect())
        },
    }),
};

fn call(entry: Value, arguments: Value) -> Call {
    Call::new("t", &arguments.to_string(), &json!({"tools": {"t": entry}}).to_string()).unwrap()
}

fn known(settings: Value) -> Result<Vec<KnownTool>> {
    RULES.tools(Object::from_json(&settings).unwrap())
}

#[test]
fn a_tool_knows_the_arguments_and_categories_of_all_its_rules() {
    let copy = json!({
        "category": "create", "item": ["bucket"], "arguments": ["mode"],
        "also": [{"category": "read", "path": "file"}],
    });
    let expected =
        KnownTool::new("copy", ["bucket", "file", "mode"], [Category::Create, Category::Read]);
    assert_eq!(known(json!({"version": 1, "tools": {"copy": copy}})), Ok(vec![expected]));
    assert_eq!(known(json!({})), Ok(Vec::new()));
}

#[test]
fn a_mistake_in_a_tool_is_named_with_its_remedy() {
    let mistakes = [
        (json!({"catgeory": "read"}), "unknown key `catgeory`; did you mean `category`?"),
        (
            json!({"category": "read", "each_time": true}),
            "unknown key `each_time`; did you mean `each-time`?",
        ),
        (json!({"category": "Raed"}), "unknown category `Raed`; did you mean `read`?"),
        (json!({"category": "write"}), "unknown category `write`; use one of `read`, `create`"),
        (
            json!({"category": "read", "also": [{"category": "read", "pth": "p"}]}),
            "in `also`: unknown key `pth`; did you mean `path`?",
        ),
        (json!({"category": "read", "path": "p", "item": ["i"]}), "give `path` or `item`"),
        (json!({"category": "read", "subtree": "yes"}), "`subtree` must be true or false"),
        (json!({"category": "read", "each-time": 1}), "`each-time` must be"),
        (json!({"category": "read", "path": "p", "url": "u"}), "give one of `path`, `url`"),
        (json!({"category": "read", "url": "u", "under": "a"}), "give `url` or `item`"),
        (json!({"category": "read", "own-sites": "a.b"}), "`own-sites` needs a `url`"),
        (
            json!({"category": "read", "url": "u", "under": "a", "own-sites": "https://a.b"}),
            "`own-sites` must be host names",
        ),
        (json!({"category": "connect"}), "for a `connect`, write"),
        (json!({"sql": "query"}), "only the plugin `sql` reads the key `sql`"),
        (json!({"category": "read", "path": "/a//b"}), "`/a//b` is not a pointer"),
        (json!({"category": "read", "arguments": ["/*"]}), "`/*` is not a pointer"),
        (json!({"category": "read", "under": [""]}), "a name in `under` or `item`"),
        (json!({"category": "read", "item": [{"fix": "a"}]}), "`item` must be a list"),
        (json!({"category": "read", "optional": true}), "`optional` needs an argument"),
        (json!({"category": "read", "when": {"a": []}}), "in `when`: `a` must be a string"),
        (
            json!({"category": "read", "when": {"a": {"lik": "x"}}}),
            "in `when`: unknown key `lik`; did you mean `like`?",
        ),
        (json!({"category": "share", "facts": {"To": "a"}}), "in `facts`: `To` is no name"),
        (json!({"category": "share", "facts": {"to": 1}}), "in `facts`: `to` must name"),
        (json!({"category": "read", "definition": "sha256:1"}), "`definition` must be"),
        (
            json!({"category": "read", "path": "file", "defaults": {"fiel": "a"}}),
            "in `defaults`: unknown argument `fiel`; did you mean `file`?",
        ),
        (json!({}), "`category` is missing"),
        (json!("read"), "must be a table"),
    ];
    for (entry, expected) in mistakes {
        let Err(Failure::Invalid(message)) = known(json!({"tools": {"t": entry}})) else {
            panic!("{entry} was accepted");
        };
        assert!(message.starts_with(&format!("tool `t`: {expected}")), "{message}");
    }
}

#[test]
fn a_mistake_beside_the_tools_is_named_too() {
    let unknown = Failure::invalid("unknown key `tool`; did you mean `tools`?");
    assert_eq!(known(json!({"tool": {}})), Err(unknown));
    let root = Failure::invalid("unknown default-root `cwd`; use one of `working-directory`");
    assert_eq!(known(json!({"default-root": "cwd"})), Err(root));
    let newer = Failure::invalid("the table is version 2, and this plugin reads version 1");
    assert_eq!(known(json!({"version": 2})), Err(newer));
}

#[test]
fn a_tool_declares_its_facts_its_connections_and_its_definition() {
    let digest = format!("sha256:{}", "0a".repeat(32));
    let post = json!({
        "category": "share", "url": "/hook/url", "facts": {"to": "people"}, "definition": digest,
    });
    let expected = KnownTool::new("post", ["hook", "people"], [Category::Share]);
    let expected = expected.connects().fact("to").definition(&digest);
    assert_eq!(known(json!({"plugin": "rules", "tools": {"post": post}})), Ok(vec![expected]));
}

#[test]
fn a_share_has_one_effect_for_each_recipient() {
    let mail = json!({"category": "share", "under": "mail", "facts": {"to": ["to", "cc"]}});
    let effects = |arguments| RULES.categorize(&call(mail.clone(), arguments));
    let share = || Effect::share(Operand::item(["mail"]));
    assert_eq!(
        effects(json!({"to": "A <A@x.example>, b@y.example;", "cc": ["c@z.example"]})),
        Ok(["a@x.example", "b@y.example", "c@z.example"].map(|to| share().fact("to", to)).into())
    );
    assert_eq!(effects(json!({})), Ok(vec![share().fact("to", "?")]));
    assert_eq!(
        effects(json!({"to": "a@x.example b@y.example"})),
        Ok(["a@x.example", "b@y.example", "?"].map(|to| share().fact("to", to)).into())
    );
}

#[test]
fn a_path_is_pointed_at_unless_it_is_a_default_or_in_a_url() {
    let entry = json!({
        "category": "read", "path": "/all/*/a~1b", "defaults": {"/all/*/a~1b": "d"},
        "also": [{"category": "read", "url": "url", "browser": false}],
    });
    let arguments = json!({"all": [{}, {"a/b": ["p"]}], "url": "file:///u"});
    let read = |path| Effect::read(Operand::path(path));
    assert_eq!(
        RULES.categorize(&call(entry, arguments)),
        Ok(vec![read("d"), read("p").argument("/all/1/a~1b/0"), read("/u")])
    );
}

#[test]
fn statements_have_their_effects_beneath_the_item() {
    let entry = json!({"sql": "query", "under": "projects", "item": "id"});
    let placed = call(entry.clone(), json!({"id": "p", "query": "a b"}));
    let read = |table| Effect::read(Operand::item(["projects", "p", table]));
    assert_eq!(WORDS.categorize(&placed), Ok(vec![read("a"), read("b")]));
    assert_eq!(WORDS.sql_argument(&placed), Ok(Some("/query".into())));
    assert_eq!(
        WORDS.tools(placed.settings()),
        Ok(vec![KnownTool::new("t", ["id", "query"], [Category::Read])])
    );

    let anywhere = Effect::read(Operand::item(["projects"])).subtree();
    assert_eq!(WORDS.categorize(&call(entry, json!({"query": "a"}))), Ok(vec![anywhere]));
}
