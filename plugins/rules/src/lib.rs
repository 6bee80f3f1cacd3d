//! A categorizer for any server, driven by a table in its settings.

mod table;

use countersign_plugin::{Call, Categorizer, Effect, Extent, Failure, KnownTool, Object, Operand};
use countersign_plugin::{Result, Value, export};
use table::{Naming, Rule, Tool};

/// The host's limit. Checking it here keeps several long lists from multiplying without bound.
const MAX_EFFECTS: usize = 1024;

struct Rules;

export!(Rules: Categorizer);

impl Categorizer for Rules {
    fn tools(settings: Object) -> Result<Vec<KnownTool>> {
        let known = |(name, entry)| {
            let Tool { rules, arguments } = Tool::parse(name, entry)?;
            let naming = rules.iter().flat_map(|rule| rule.naming.arguments()).copied();
            Ok(KnownTool::new(
                name,
                naming.chain(arguments),
                rules.iter().map(|rule| rule.category),
            ))
        };
        table::tools(settings)?.into_iter().flat_map(Object::entries).map(known).collect()
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        let mut effects = Vec::new();
        if let Some(entry) = table::tools(call.settings())?.and_then(|tools| tools.get(&call.tool))
        {
            for rule in Tool::parse(&call.tool, entry)?.rules {
                effects.extend(apply(&rule, call.arguments())?);
            }
        }
        Ok(effects)
    }
}

fn apply(rule: &Rule, arguments: Object) -> Result<Vec<Effect>> {
    let effect = |operand| Effect {
        extent: if rule.subtree { Extent::Subtree } else { Extent::Itself },
        each_time: rule.each_time.map(Into::into),
        ..Effect::new(rule.category, operand)
    };
    Ok(match &rule.naming {
        Naming::Nothing if rule.subtree => vec![effect(Operand::Item(Vec::new()))],
        Naming::Nothing => vec![effect(Operand::None)],
        Naming::Path(argument) => match names(arguments, argument)? {
            // The server may fall back on a path of its own, which no rule would see.
            paths if paths.is_empty() => {
                vec![effect(Operand::None), Effect::unknown(Operand::None)]
            }
            paths if rule.as_typed => paths.into_iter().map(Operand::Path).map(effect).collect(),
            paths => {
                let pointer = format!("/{}", argument.replace('~', "~0").replace('/', "~1"));
                let is_list = arguments.get(argument).is_some_and(Value::is_array);
                let pointed = |(index, path)| {
                    let at = if is_list { format!("{pointer}/{index}") } else { pointer.clone() };
                    effect(Operand::Path(path)).argument(&at)
                };
                paths.into_iter().enumerate().map(pointed).collect()
            }
        },
        Naming::Item(naming) => {
            let (items, complete) = items(arguments, naming)?;
            let effects = items.into_iter().map(Operand::Item).map(effect);
            effects.map(|effect| if complete { effect } else { effect.subtree() }).collect()
        }
    })
}

/// Every combination of the arguments' values, up to the first argument that gives none, and
/// whether all of them gave one.
fn items(arguments: Object, naming: &[&str]) -> Result<(Vec<Vec<String>>, bool)> {
    let mut items: Vec<Vec<String>> = vec![Vec::new()];
    for argument in naming {
        let names = names(arguments, argument)?;
        if names.is_empty() {
            return Ok((items, false));
        }
        if items.len().saturating_mul(names.len()) > MAX_EFFECTS {
            return Err(Failure::invalid(format!(
                "the call names over {MAX_EFFECTS} items; split it up"
            )));
        }
        let longer = |item: &Vec<String>, name: &String| [item, &[name.clone()][..]].concat();
        items = items.iter().flat_map(|item| names.iter().map(|name| longer(item, name))).collect();
    }
    Ok((items, true))
}

/// The names that an argument gives: none, one, or one for each entry of a list.
fn names(arguments: Object, argument: &str) -> Result<Vec<String>> {
    let name = |value: &Value| match value {
        Value::String(text) if !text.is_empty() => Ok(text.clone()),
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        _ => Err(Failure::invalid(format!(
            "`{argument}` must be a name, a whole number, or a list of those"
        ))),
    };
    match arguments.get(argument) {
        None => Ok(Vec::new()),
        Some(Value::String(text)) if text.is_empty() => Ok(Vec::new()),
        Some(Value::Array(list)) => list.iter().map(name).collect(),
        Some(value) => Ok(vec![name(value)?]),
    }
}
