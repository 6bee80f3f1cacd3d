//! The cases that two sets of policies are compared on when nobody has written any.

use std::collections::BTreeSet;

use countersign_consent::Result;
use countersign_gate::explain::Workbench;
use countersign_policy::{Preset, Rule};
use toml::Value;

use super::{PolicySource, Suite, bundled};

/// The `strict` preset's calls, and a read and a write in each path that a rule names.
pub fn default_cases(
    bench: &Workbench,
    old: &PolicySource,
    new: &PolicySource,
) -> Result<Vec<Suite>> {
    let (old, new) = (old.rules(bench)?, new.rules(bench)?);
    let mut suites = vec![bundled::preset(Preset::Strict)?];
    let paths: BTreeSet<_> = old.iter().chain(&new).flat_map(Rule::paths).collect();
    if !paths.is_empty() {
        suites.push(Suite::parse("the rules' paths".to_owned(), &cases_in(&paths))?);
    }
    Ok(suites)
}

fn cases_in(paths: &BTreeSet<&str>) -> String {
    let mut text = "version = 1\nserver = 'fs'\nroots = ['/']\n".to_owned();
    for path in paths {
        let file = Value::from(format!("{}/file", path.trim_end_matches('/')));
        for (verb, tool, more) in
            [("a read", "read_text_file", ""), ("a write", "write_file", ", content = ''")]
        {
            let name = Value::from(format!("{verb} in {path}"));
            text += &format!(
                "[[case]]\nname = {name}\ntool = '{tool}'\narguments = {{ path = {file}{more} }}\n\
                 verdict = 'ask'\n"
            );
        }
    }
    text
}
