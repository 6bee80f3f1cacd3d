//! The Gitea example's cases and scenario, and the guide that is made of them.

use crate::support::{World, assert_has};

#[test]
fn the_examples_cases_pass_and_each_kind_of_expectation_can_fail() {
    let world = World::new();
    let cases = World::repository().join("plugins/examples/gitea/cases.toml");
    let cases = std::fs::read_to_string(cases).unwrap();
    let test = |text: &str| {
        let file = world.file("cases.toml", text);
        world.run(&["plugin", "test", &World::fake("gitea"), "--cases", &file])
    };
    assert_has(&test(&cases).ok().out, "9 cases passed");

    let wrong = cases
        .replace(r#"prepared = '"sha":"1f0c"'"#, "prepared = 'beef'")
        .replace(r#"diff = ["+Hi"]"#, "diff = []")
        .replace(r#"steps = ["create the branch", "#, "steps = [")
        .replace(r#"steps-done = ["create the branch"]"#, "")
        .replace("no such file", "another reason");
    let report = test(&wrong).refused("check-failed").out;
    for found in [
        r#"+ prepared: {"sha":"1f0c"}"#,
        r#"+ diff: ["+Hi"]"#,
        r#"+ steps: ["create the branch","commit the file","open the pull request"]"#,
        "+ request: GET https://gitea.example/api/v1/repos/ana/app/contents/b.md?ref=main",
        "+ invalid: there is no such file",
        "4 cases passed, 5 failed",
    ] {
        assert_has(&report, found);
    }
}

#[test]
fn the_guide_holds_the_whole_example_as_it_is_built_and_tested() {
    let read = |path: &str| std::fs::read_to_string(World::repository().join(path)).unwrap();
    let guide = read("docs/write-a-provider.md");
    for file in ["src/lib.rs", "policies/gitea.cedar", "scenario.toml"] {
        let text = read(&format!("plugins/examples/gitea/{file}"));
        // The example's scenario names the fixture, and a reader's names their own build.
        let text = text.replace(r#"provider = "gitea""#, r#"provider = "gitea.wasm""#);
        let paragraphs = text.trim().split("\n\n").filter(|it| !it.starts_with("//!"));
        paragraphs.for_each(|paragraph| assert_has(&guide, paragraph));
    }
}

#[test]
fn the_examples_scenario_passes_and_fails_without_its_rule() {
    let (world, example) = (World::new(), World::repository().join("plugins/examples/gitea"));
    let read = |name: &str| std::fs::read_to_string(example.join(name)).unwrap();
    let scenario = world.file("scenario.toml", &read("scenario.toml"));
    let rule = read("policies/gitea.cedar");
    world.file("policies/gitea.cedar", &rule);
    assert_has(&world.run(&["test", &scenario]).ok().out, "1 scenario passed");
    world.file("policies/gitea.cedar", &rule.replace(r#""main""#, r#""master""#));
    let report = world.run(&["test", &scenario]).refused("check-failed").out;
    assert_has(&report, "a commit to main is refused");
}
