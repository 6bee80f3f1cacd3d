//! The effects that a tool's entry gives to one call.

use countersign_plugin::{
    Call, Category, Effect, Failure, NOT_KNOWN, Object, Operand, Result, Value,
};
use url_target::{Destination, destination};

use crate::argument::Argument;
use crate::condition::{self, Verdict};
use crate::keys::misspelt;
use crate::rule::{Rule, Segment, Sql, Subject};
use crate::tool::Tool;
use crate::values::{Name, Values, check_count, combinations, first_unlisted};

const WORKING_DIRECTORY: &str = "working-directory";
/// Facts are kept in the audit log, so they must not be content.
const LONGEST_FACT: usize = 512;

pub(crate) fn of(tool: &Tool, call: &Call) -> Result<Vec<Effect>> {
    let conditions: Vec<_> = tool.rules.iter().flat_map(|rule| &rule.when).collect();
    let (mut effects, mut doubt) = (Vec::new(), None);
    for rule in &tool.rules {
        for values in per_list_entry(tool, rule, call)? {
            if is_left_out(rule, &values)? {
                continue;
            }
            match condition::verdict(&rule.when, &values, &conditions)? {
                Verdict::Applies => effects.extend(apply(rule, &values, call)?),
                Verdict::DoesNotApply => {}
                // The server may read the value as one that this rule names, so a `forbid` must hold.
                Verdict::Unclear(why) => {
                    effects.extend(apply(rule, &values, call)?.into_iter().filter(names_something));
                    doubt = Some(why);
                }
            }
            check_count(effects.len())?;
        }
    }
    let unlisted = first_unlisted(call.arguments(), &tool.listed());
    let unlisted = unlisted.map(|argument| format!("its table does not know `{argument}`"));
    effects.extend(doubt.or(unlisted).map(unknown));
    Ok(effects)
}

pub(crate) fn sql_argument(tool: &Tool, call: &Call) -> Result<Option<String>> {
    for rule in &tool.rules {
        let Subject::Statements(_, argument) = &rule.subject else { continue };
        for values in per_list_entry(tool, rule, call)? {
            if let Some(pointer) = values.names(argument)?.into_iter().find_map(|it| it.pointer) {
                return Ok(Some(pointer));
            }
        }
    }
    Ok(None)
}

fn per_list_entry<'a>(tool: &'a Tool, rule: &Rule, call: &'a Call) -> Result<Vec<Values<'a>>> {
    let arguments: Vec<_> = rule.arguments().chain(&rule.skipped_unless_given).collect();
    Values::new(call.arguments(), &tool.defaults).for_each_entry(&arguments)
}

fn is_left_out(rule: &Rule, values: &Values) -> Result<bool> {
    for argument in &rule.skipped_unless_given {
        if !values.is_absent(argument)? {
            return Ok(false);
        }
    }
    Ok(!rule.skipped_unless_given.is_empty())
}

/// Whether the effect has a resource or a site, or anything else that a bare `unknown` lacks.
fn names_something(effect: &Effect) -> bool {
    effect.operand != Operand::None || !effect.extra.is_empty()
}

fn unknown(why: String) -> Effect {
    Effect::unknown(Operand::None).each_time(why)
}

fn apply(rule: &Rule, values: &Values, call: &Call) -> Result<Vec<Effect>> {
    let mut effects = Vec::new();
    match &rule.subject {
        Subject::Item(category) => effects = on_item(rule, *category, values)?,
        Subject::Path(category, argument) | Subject::Url(category, argument) => {
            let names = values.names(argument)?;
            if names.is_empty() {
                effects = vec![on(rule, *category, Operand::None), missing(values, argument)];
            }
            for name in names {
                match rule.subject {
                    Subject::Url(..) => {
                        effects.extend(on_url(rule, *category, &name.text, values)?)
                    }
                    _ => effects.push(on_path(rule, *category, name, call)?),
                }
            }
        }
        Subject::Statements(sql, argument) => {
            effects = of_statements(rule, sql, argument, values, call)?;
        }
    }
    for effect in &mut effects {
        effect.each_time = effect.each_time.take().or(rule.each_time.map(Into::into));
    }
    with_facts(effects, rule, values)
}

/// The server may fall back on a value of its own, which no rule would see.
fn missing(values: &Values, argument: &Argument) -> Effect {
    unknown(format!("it gives no `{}`, so the server may choose", values.with_indices(argument)))
}

fn on(rule: &Rule, category: Category, operand: Operand) -> Effect {
    let effect = Effect::new(category, operand);
    if rule.subtree { effect.subtree() } else { effect }
}

/// Whether a relative path starts at the server's working directory when the server has no root.
pub(crate) fn has_default_root(settings: Object) -> Result<bool> {
    match settings.optional("default-root")? {
        None => Ok(false),
        Some(WORKING_DIRECTORY) => Ok(true),
        Some(other) => Err(misspelt("default-root", other, &[WORKING_DIRECTORY])),
    }
}

fn on_path(rule: &Rule, category: Category, name: Name, call: &Call) -> Result<Effect> {
    let Name { mut text, pointer } = name;
    let Some(pointer) = pointer.filter(|_| !rule.as_typed) else {
        return Ok(on(rule, category, Operand::Path(text)));
    };
    // The server is sent this absolute path, so it opens that file wherever it would have started.
    let is_relative = !text.starts_with(['/', '~']);
    if is_relative && call.roots.is_empty() && has_default_root(call.settings())? {
        text = format!("{}/{text}", call.working_directory.trim_end_matches('/'));
    }
    Ok(on(rule, category, Operand::Path(text)).argument(&pointer))
}

fn on_item(rule: &Rule, category: Category, values: &Values) -> Result<Vec<Effect>> {
    if rule.item.is_none() && !rule.subtree {
        return Ok(vec![Effect::new(category, Operand::None)]);
    }
    let Items { names, is_complete } = items(rule, values)?;
    let effects = names.into_iter().map(|names| on(rule, category, Operand::Item(names)));
    Ok(effects.map(|effect| if is_complete { effect } else { effect.subtree() }).collect())
}

/// `docs.rs:8080` does not count, because a server could take `docs.rs` for its scheme.
fn starts_with_host(url: &str) -> bool {
    let first = url.split(['/', '?', '#']).next().unwrap_or_default();
    first.starts_with(|c: char| c.is_ascii_alphanumeric()) && !first.contains(':')
}

fn on_url(rule: &Rule, category: Category, url: &str, values: &Values) -> Result<Vec<Effect>> {
    let destination = match rule.default_scheme {
        Some(scheme) if starts_with_host(url) => destination(&format!("{scheme}://{url}"))?,
        _ if url.contains(':') => destination(url)?,
        // Without a scheme, the server decides whether this is a site, a page or a file.
        _ => Destination::Other,
    };
    Ok(match destination {
        Destination::Site(host, 80 | 443) if rule.own_sites.contains(&host.as_str()) => {
            on_item(rule, category, values)?
        }
        Destination::Site(host, port) if category == Category::Read => {
            vec![Effect::connect(&host, port)]
        }
        // Permission to contact a site does not include changing it or publishing there.
        Destination::Site(host, port) => {
            let site = Operand::item(["sites", host.strip_suffix('.').unwrap_or(&host)]);
            vec![Effect::connect(&host, port), on(rule, category, site)]
        }
        Destination::File(path) if rule.is_no_browser => {
            vec![on(rule, category, Operand::Path(path))]
        }
        Destination::File(path) => {
            let why = rule.each_time.unwrap_or("a local page can show any other local file");
            vec![on(rule, category, Operand::Path(path)).each_time(why)]
        }
        Destination::Other => vec![unknown("its URL names neither a web site nor a file".into())],
    })
}

fn of_statements(
    rule: &Rule,
    sql: &Sql,
    argument: &Argument,
    values: &Values,
    call: &Call,
) -> Result<Vec<Effect>> {
    let (texts, Items { names, is_complete }) = (values.names(argument)?, items(rule, values)?);
    if texts.is_empty() {
        return Ok(vec![missing(values, argument)]);
    }
    let mut effects = Vec::new();
    for (beneath, text) in names.iter().flat_map(|it| texts.iter().map(move |text| (it, text))) {
        for effect in (sql.effects)(call, &text.text, beneath)? {
            // With a name missing, the statement could reach any database beneath the names before it.
            effects.push(match effect.operand {
                Operand::Item(_) if !is_complete => {
                    Effect { operand: Operand::Item(beneath.clone()), ..effect }.subtree()
                }
                _ => effect,
            });
        }
        check_count(effects.len())?;
    }
    Ok(effects)
}

/// Every combination of the arguments' values, up to the first argument that gives none.
struct Items {
    names: Vec<Vec<String>>,
    is_complete: bool,
}

fn items(rule: &Rule, values: &Values) -> Result<Items> {
    let mut names = vec![Vec::new()];
    for segment in rule.item.iter().flatten() {
        let next: Vec<String> = match segment {
            Segment::Fixed(name) => vec![(*name).into()],
            Segment::Given(it) => values.names(it)?.into_iter().map(|name| name.text).collect(),
        };
        if next.is_empty() {
            return Ok(Items { names, is_complete: false });
        }
        names = combinations(&names, &next)?;
    }
    Ok(Items { names, is_complete: true })
}

/// A fact has one value, so each effect is repeated for each value that the call gives.
fn with_facts(mut effects: Vec<Effect>, rule: &Rule, values: &Values) -> Result<Vec<Effect>> {
    for (name, arguments) in &rule.facts {
        let mut texts = Vec::new();
        for argument in arguments {
            texts.extend(fact_values(name, argument, values)?);
        }
        // The server chooses a value where the call gives none, as it does for the recipient of a reply.
        if texts.is_empty() {
            texts.push(NOT_KNOWN.into());
        }
        check_count(effects.len().saturating_mul(texts.len()))?;
        let copies = |it: &Effect| -> Vec<_> {
            texts.iter().map(|text| it.clone().fact(name, text)).collect()
        };
        effects = effects.iter().flat_map(copies).collect();
    }
    Ok(effects)
}

fn fact_values(name: &str, argument: &Argument, values: &Values) -> Result<Vec<String>> {
    let mut texts: Vec<String> = match values.get(argument)? {
        Some(Value::Bool(value)) => vec![value.to_string()],
        _ => values.names(argument)?.into_iter().map(|name| name.text).collect(),
    };
    // A rule on how a recipient ends must not be satisfied by the last of several.
    if name == recipients::TO {
        texts = texts.iter().flat_map(|text| recipients::in_list_with_names(text)).collect();
    }
    if texts.iter().any(|text| text.len() > LONGEST_FACT) {
        let argument = values.with_indices(argument);
        return Err(Failure::invalid(format!("`{argument}` may be {LONGEST_FACT} bytes at most")));
    }
    Ok(texts)
}
