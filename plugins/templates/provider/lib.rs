//! A provider for a small wiki. README.md describes the service.

use countersign_plugin::Category::{Read, Share, Update};
use countersign_plugin::http::{Request, segment};
use countersign_plugin::serde_json::{Map, json};
use countersign_plugin::{
    Call, Categorizer, Category, Content, Declaration, Effect, Failure, KnownTool, Object, Operand,
    Outline, Preparation, Preparer, Provider, Reader, Resolver, Resource, Result, Route,
    SequencePlanner, SignIn, Source, Step, ToolResult, export,
};

struct Plugin;

export!(Plugin: Provider, Categorizer, Resolver, Reader, Preparer, SequencePlanner);

type Names = &'static [&'static str];

/// Each tool's name, description, required arguments, categories and facts. All take `account` too.
const TOOLS: &[(&str, &str, Names, &[Category], Names)] = &[
    ("read_page", "Read a page.", &["page"], &[Read], &[]),
    ("edit_page", "Replace the text of a page.", &["page", "text"], &[Read, Update], &[]),
    ("share_page", "Let someone read a page, and tell them.", &["page", "to"], &[Share], &["to"]),
];

fn origin(settings: Object<'_>) -> Result<&str> {
    Ok(settings.optional("origin")?.unwrap_or("https://wiki.example"))
}

fn page(call: &Call) -> Result<[&str; 2]> {
    Ok(["pages", call.arguments().required("page")?])
}

/// `segment` keeps a name from the agent from reaching another path.
fn url(call: &Call, segments: &[&str]) -> Result<String> {
    let path = segments.iter().copied().map(segment).collect::<Result<Vec<_>>>()?;
    Ok(format!("{}/v1/{}", origin(call.settings())?, path.join("/")))
}

/// A rule on the end of an address is sound only if the fact is one bare address.
fn recipient(call: &Call) -> Result<String> {
    let address: &str = call.arguments().required("to")?;
    let is_plain = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "._+-".contains(c))
    };
    match address.split_once('@') {
        Some((name, domain)) if is_plain(name) && is_plain(domain) => Ok(address.to_lowercase()),
        _ => Err(Failure::invalid("`to` must be one bare address, such as ana@example.com")),
    }
}

impl Provider for Plugin {
    /// What the agent is offered, and what the person is asked to trust.
    fn declare(settings: Object) -> Result<Declaration> {
        let mut tools = Vec::new();
        for (name, description, required, _, _) in TOOLS {
            let string = |name: &&str| (name.to_string(), json!({"type": "string"}));
            let properties: Map<_, _> = required.iter().chain(&["account"]).map(string).collect();
            let schema = json!({"type": "object", "properties": properties, "required": required});
            tools.push(json!({"name": name, "description": description, "inputSchema": schema}));
        }
        let routes = vec![Route::new(origin(settings)?, "/v1")];
        Ok(Declaration { routes, sign_in: SignIn::bearer(), ..Declaration::new("1", &tools) })
    }
}

impl Categorizer for Plugin {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        let known = TOOLS.iter().map(|(name, _, required, categories, facts)| {
            let arguments = required.iter().copied().chain(["account"]);
            let tool = KnownTool::new(name, arguments, categories.iter().copied());
            facts.iter().copied().fold(tool, KnownTool::fact)
        });
        Ok(known.collect())
    }

    /// Policy and grants go by these effects.
    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        let item = || page(call).map(Operand::item);
        Ok(match call.tool.as_str() {
            "read_page" => vec![Effect::read(item()?)],
            // The host runs `prepare` only for a write that also has a read effect.
            "edit_page" => vec![Effect::read(item()?), Effect::update(item()?)],
            "share_page" => vec![Effect::share(item()?).fact("to", &recipient(call)?)],
            _ => Vec::new(),
        })
    }
}

impl Resolver for Plugin {
    fn resolve(call: &Call, operand: Operand) -> Result<Resource> {
        let absolute = |typed: &str| countersign_plugin::path::absolute(call, typed);
        let resource = Resource::from_operand(operand, absolute)?;
        Ok(resource.in_account(call.arguments().optional("account")?))
    }

    fn preview(call: &Call) -> Result<Outline> {
        let tool = TOOLS.iter().find(|(name, ..)| *name == call.tool);
        Ok(Outline::new(tool.map_or("", |(_, description, ..)| description)))
    }
}

impl Reader for Plugin {
    /// Whose data a read would see.
    fn observe(call: &Call) -> Result<Source> {
        let me = Request::get(url(call, &["me"])?).fetch()?.json()?;
        let email = me["email"].as_str().ok_or(Failure::failed("the service names no user"))?;
        Ok(Source::new(email, "1"))
    }

    fn read(call: &Call) -> Result<ToolResult> {
        Ok(Request::get(url(call, &page(call)?)?).fetch()?.result())
    }
}

impl Preparer for Plugin {
    /// An edit must name the version that it replaces. The old text gives the person a diff.
    fn prepare(call: &Call) -> Result<Preparation> {
        let current = Request::get(url(call, &page(call)?)?).fetch()?.json()?;
        let text = current["text"].as_str().ok_or(Failure::failed("the page has no text"))?;
        let preparation = Preparation::new(&json!({"version": current["version"]}));
        let after = Content::argument("/text");
        Ok(preparation.write(Operand::item(page(call)?), Some(text.into()), after))
    }
}

impl SequencePlanner for Plugin {
    /// This sends nothing. The host shows the requests, and sends them once they are allowed.
    fn plan_sequence(call: &Call) -> Result<Vec<Step>> {
        let [pages, name] = page(call)?;
        Ok(match call.tool.as_str() {
            "edit_page" => {
                let text: &str = call.arguments().required("text")?;
                let prepared = call.prepared().ok_or(Failure::failed("the page was not read"))?;
                let edit = json!({"text": text, "version": prepared["version"]});
                let request = Request::put(url(call, &[pages, name])?);
                vec![Step::new("save the page", request).json(&edit)]
            }
            "share_page" => {
                let to = recipient(call)?;
                let readers = Request::post(url(call, &[pages, name, "readers"])?);
                let notices = Request::post(url(call, &["notices"])?);
                vec![
                    Step::new("add the reader", readers).json(&json!({"email": to})),
                    Step::new("send the notice", notices).json(&json!({"page": name, "to": to})),
                ]
            }
            _ => Vec::new(),
        })
    }
}
