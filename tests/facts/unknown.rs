//! A fact whose value is `?`, under each way of writing a rule on it.

use super::{ON_MAIN, TABLE};
use crate::support::{World, assert_has};

const WAIVE: &str = r#"@consent("none") permit $SCOPE"#;

/// Rules, and what they make of an update whose `branch` is `?` and whose `label` is `a`. `$B` and `$L`
/// are those facts' values, and `$HAS` tests that both are there.
#[rustfmt::skip]
const RULES: [(&str, &str); 17] = [
    ("$WAIVE; forbid $SCOPE when { $ON_MAIN };", "each-time"),
    ("$WAIVE; forbid $SCOPE when { $HAS && [\"main\", \"master\"].contains($B) };", "each-time"),
    ("$WAIVE; forbid $SCOPE when { $HAS && $B like \"release/*\" };", "each-time"),
    ("$WAIVE; forbid $SCOPE when { $HAS } unless { $B != \"main\" };", "each-time"),
    ("$WAIVE; forbid $SCOPE when { $HAS && !($B != \"main\") };", "each-time"),
    ("$WAIVE; forbid $SCOPE when { if $HAS then $B == \"main\" else false };", "each-time"),
    ("$WAIVE; forbid $SCOPE when { $HAS && (if $B == \"main\" then 1 else 0) > 0 };", "each-time"),
    ("$WAIVE; @consent(\"each-time\") permit $SCOPE when { $ON_MAIN };", "each-time"),
    ("permit $SCOPE unless { $ON_MAIN };", "each-time"),
    // A rule that matches `?` as it is written decides as it always does.
    ("$WAIVE; forbid $SCOPE when { $HAS && !($B like \"topic/*\") };", "refuse"),
    ("permit $SCOPE when { $ON_MAIN };", "refuse"),
    // A waiver that might not apply leaves the call to a grant.
    ("permit $SCOPE; $WAIVE unless { $ON_MAIN };", "grantable"),
    // Nobody is asked where no value of the fact could matter.
    ("$WAIVE; forbid $SCOPE when { $HAS && $B == \"main\" && $L == \"b\" };", "allow"),
    ("$WAIVE; forbid $SCOPE when { $ON_MAIN && context.tool == \"other\" };", "allow"),
    ("$WAIVE; forbid $SCOPE when { if $HAS then $B == \"main\" && $L == \"b\" else true };", "allow"),
    ("$WAIVE when { $HAS && ($B == \"topic\" || $L == \"a\") };", "allow"),
    ("$WAIVE; permit $SCOPE unless { $ON_MAIN };", "allow"),
];

#[test]
fn an_unknown_fact_asks_exactly_where_its_value_could_matter() {
    let world = World::new();
    let (mut policy, mut cases) = (String::new(), String::new());
    for (index, (rules, outcome)) in RULES.iter().enumerate() {
        let scope =
            format!(r#"(principal, action, resource in Item::"office/default/repos/{index}")"#);
        let mut rules = (*rules).to_owned();
        for (word, text) in [
            ("$WAIVE", WAIVE),
            ("$SCOPE", &scope),
            ("$ON_MAIN", ON_MAIN),
            ("$HAS", r#"context.facts.hasTag("branch") && context.facts.hasTag("label")"#),
            ("$B", r#"context.facts.getTag("branch")"#),
            ("$L", r#"context.facts.getTag("label")"#),
        ] {
            rules = rules.replace(word, text);
        }
        policy += &format!("{rules}\n");
        let expected = match *outcome {
            "each-time" => "verdict = \"ask\"\ngrantable = false".to_owned(),
            "grantable" => "verdict = \"ask\"\ngrantable = true".to_owned(),
            verdict => format!("verdict = \"{verdict}\""),
        };
        cases += &format!(
            r#"[[case]]
            name = "rules {index}"
            tool = "put"
            arguments = {{ repo = "{index}", branch = "?", label = "a" }}
            effects = ["update item:default/repos/{index} [branch=?, label=a]"]
            {expected}
            "#
        );
    }
    let head = "version = 1\nserver = \"office\"\n[servers.office]\nplugins = [\"office.toml\"]\n";
    world.file("office.toml", TABLE);
    world.file("rules.cedar", &policy);
    let test = |cases: &str| {
        world.file("cases.toml", &format!("{head}{cases}"));
        world.run(&["policy", "test", "--policies", "w"])
    };
    let passed = test(&cases);
    assert_has(&passed.out, &format!("{} cases passed.", RULES.len()));

    // A case without brackets says nothing of facts. One with them must give every fact.
    test(&cases.replace(" [branch=?, label=a]", "")).ok();
    for wrong in ["[branch=?]", "[branch=main, label=a]", "[]"] {
        let failed = test(&cases.replacen("[branch=?, label=a]", wrong, 1)).refused("check-failed");
        assert_has(&failed.out, "+ update item:default/repos/0 [branch=?, label=a]");
    }
}
