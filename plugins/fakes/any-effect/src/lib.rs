//! A categorizer and resolver that gives the effect, or misbehaves in the way, that its `act` argument names.

#![allow(clippy::panic, reason = "trapping is what this component is for")]

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

use countersign_plugin::path::{self, Kind, Matching};
use countersign_plugin::serde_json::Value;
use countersign_plugin::{Call, Categorizer, Category, Effect, Failure, Item, KnownTool, Object};
use countersign_plugin::{Operand, Outline, Resolver, Resource, Result, export};

static CATEGORIZED: AtomicU32 = AtomicU32::new(0);

struct AnyEffect;

export!(AnyEffect: Categorizer, Resolver);

impl Categorizer for AnyEffect {
    fn tools(settings: Object) -> Result<Vec<KnownTool>> {
        let declared: Vec<&str> = settings.optional("facts")?.unwrap_or_default();
        let known = |name| {
            let arguments = ["act", "path", "text", "n", "facts"];
            let tool = KnownTool::new(name, arguments, [Category::Read, Category::Update]);
            declared.iter().fold(tool.fact("label"), |tool, fact| tool.fact(fact))
        };
        Ok(vec![known("echo"), known("poke")])
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        let count = CATEGORIZED.fetch_add(1, Ordering::Relaxed) + 1;
        let operand =
            call.arguments().optional::<&str>("path")?.map_or(Operand::None, Operand::path);
        let n = || call.arguments().required::<u64>("n").map(|n| n as usize);
        let effect = match text(call, "act")? {
            "" | "read" | "relative" | "dotdot" | "blank-segment" => Effect::read(operand),
            "update" | "preview-trap" | "preview-markup" => Effect::update(operand),
            "create" => Effect::create(operand),
            "delete" => Effect::delete(operand),
            "share" => Effect::share(operand),
            "recipients" => Effect::share(Operand::None),
            "item" => Effect::update(Operand::item(text(call, "text")?.split('/'))),
            "fact" => {
                let (name, value) = text(call, "text")?.split_once('=').unwrap_or_default();
                Effect::update(operand).fact(name, value)
            }
            "connect" => Effect::connect(text(call, "text")?, n()? as u16),
            "execute" => Effect::execute(&text(call, "text")?.split(',').collect::<Vec<_>>()),
            "trap" => panic!("asked to trap"),
            "loop" => loop {
                black_box(());
            },
            "hog" => loop {
                touch_mebibytes(16);
            },
            "use" => {
                touch_mebibytes(n()?);
                Effect::read(operand)
            }
            "recurse" => {
                black_box(recurse(0));
                Effect::read(operand)
            }
            "many" => {
                let folder = text(call, "path")?;
                let read = |index| Effect::read(Operand::path(format!("{folder}/{index}")));
                return Ok((0..n()?).map(read).collect());
            }
            "huge" => Effect::read(operand).each_time("x".repeat(n()?)),
            "empty" => return Ok(Vec::new()),
            "extra" => Effect {
                extra: vec![("unheard-of".into(), "true".into())],
                ..Effect::read(operand)
            },
            "facts" => return Err(Failure::invalid(facts(text(call, "path")?))),
            "count" => return Err(Failure::invalid(format!("count: {count}"))),
            other => return Err(Failure::invalid(format!("there is no act `{other}`"))),
        };
        let facts = call.arguments().optional::<Object>("facts")?;
        let facts = facts.into_iter().flat_map(Object::entries);
        let with_fact = |effect: Effect, (name, value): (&str, &Value)| {
            effect.fact(name, value.as_str().unwrap_or_default())
        };
        Ok(vec![facts.fold(effect, with_fact)])
    }
}

impl Resolver for AnyEffect {
    fn resolve(call: &Call, operand: Operand) -> Result<Resource> {
        match text(call, "act")? {
            "relative" => Ok(Resource::Path("not/absolute".into())),
            "dotdot" => Ok(Resource::Path(format!(
                "{}/up/../down",
                call.roots.first().map_or("", |root| root)
            ))),
            "blank-segment" => Ok(Resource::Item(Item {
                account: None,
                segments: vec!["a".into(), String::new()],
            })),
            _ => Resource::from_operand(operand, |typed| path::absolute(call, typed)),
        }
    }

    fn preview(call: &Call) -> Result<Outline> {
        Ok(match text(call, "act")? {
            "preview-trap" => panic!("asked to trap"),
            "preview-markup" => {
                let markup = text(call, "text")?;
                Outline::new(markup).field(markup, markup)
            }
            "recipients" => Outline::new("Send a message").field("Bcc", text(call, "path")?),
            _ => Outline::new(""),
        })
    }
}

fn text<'a>(call: &'a Call, name: &str) -> Result<&'a str> {
    Ok(call.arguments().optional(name)?.unwrap_or_default())
}

fn facts(path: &str) -> String {
    let Some(facts) = path::look_up(path, Matching::Exact) else { return "facts: none".into() };
    let kind = match facts.kind {
        Kind::Missing => "missing",
        Kind::File => "file",
        Kind::Folder => "folder",
        Kind::Other => "other",
    };
    format!("facts: {kind} {}", facts.real)
}

fn touch_mebibytes(count: usize) {
    black_box(vec![1_u8; count.saturating_mul(1 << 20)].leak());
}

/// Uses the result after each call, so that the optimiser cannot make a loop of it.
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { depth } else { black_box(recurse(depth + 1)) }
}
