//! A provider for a plain ticket API with a token. docs/providers.md walks through it.

use countersign_plugin::http::{Request, segment};
use countersign_plugin::serde_json::{Map, Value, json};
use countersign_plugin::{Call, Categorizer, Category, Declaration, Effect, KnownTool, Object};
use countersign_plugin::{Failure, Result, Route, SignIn, Source, ToolResult, export};
use countersign_plugin::{Operand, Operation, Planner, Provider, Reader, Resolver, Resource};

struct Tickets;

export!(Tickets: Provider, Categorizer, Resolver, Reader, Planner);

/// Each tool's name, description, category and required arguments. All take `account` too.
const TOOLS: [(&str, &str, Category, &[&str]); 4] = [
    ("search_tickets", "Find tickets by their words.", Category::Read, &["query"]),
    ("get_ticket", "Read one ticket.", Category::Read, &["id"]),
    ("create_ticket", "Open a ticket.", Category::Create, &["title", "body"]),
    ("close_ticket", "Close a ticket.", Category::Update, &["id"]),
];
const MAX_PAGES: usize = 10;

fn origin(settings: Object<'_>) -> Result<&str> {
    Ok(settings.optional("origin")?.unwrap_or("https://tickets.example"))
}

fn url(call: &Call, path: &str) -> Result<String> {
    Ok(format!("{}/v1/{path}", origin(call.settings())?))
}

fn text<'a>(call: &'a Call, name: &str) -> Result<&'a str> {
    call.arguments().required(name)
}

fn ticket_url(call: &Call) -> Result<String> {
    url(call, &format!("tickets/{}", segment(text(call, "id")?)?))
}

impl Provider for Tickets {
    fn declare(settings: Object) -> Result<Declaration> {
        let tools = TOOLS.map(|(name, description, _, required)| {
            let string = |name: &&str| (name.to_string(), json!({"type": "string"}));
            let properties: Map<_, _> = required.iter().chain(&["account"]).map(string).collect();
            let schema = json!({"type": "object", "properties": properties, "required": required});
            json!({"name": name, "description": description, "inputSchema": schema})
        });
        let routes = vec![Route::new(origin(settings)?, "/v1").read_post("/v1/search")];
        Ok(Declaration { routes, sign_in: SignIn::bearer(), ..Declaration::new("1", &tools) })
    }
}

impl Categorizer for Tickets {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        let known = TOOLS.map(|(name, _, category, required)| {
            KnownTool::new(name, required.iter().copied().chain(["account"]), [category])
        });
        Ok(known.into())
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        let ticket = || segment(text(call, "id")?).map(|id| Operand::item(["tickets", &id]));
        Ok(vec![match call.tool.as_str() {
            "search_tickets" => Effect::read(Operand::item(["tickets"])).subtree(),
            "get_ticket" => Effect::read(ticket()?),
            "create_ticket" => Effect::create(Operand::item(["tickets"])),
            _ => Effect::update(ticket()?),
        }])
    }
}

impl Resolver for Tickets {
    fn resolve(call: &Call, operand: Operand) -> Result<Resource> {
        let resource = Resource::from_operand(operand, |path| Ok(path.into()))?;
        Ok(resource.in_account(call.arguments().optional("account")?))
    }
}

impl Reader for Tickets {
    fn observe(call: &Call) -> Result<Source> {
        let me = Request::get(url(call, "me")?).fetch()?.json()?;
        let email = me["email"].as_str().ok_or(Failure::failed("the service names no user"))?;
        Ok(Source::new(email, "1"))
    }

    fn read(call: &Call) -> Result<ToolResult> {
        if call.tool == "get_ticket" {
            return Ok(Request::get(ticket_url(call)?).fetch()?.result());
        }
        let (mut tickets, mut cursor) = (Vec::new(), Value::Null);
        for _ in 0..MAX_PAGES {
            let search = json!({"query": text(call, "query")?, "cursor": cursor});
            let page = Request::post(url(call, "search")?).fetch_json(&search)?.json()?;
            tickets.extend(page["tickets"].as_array().into_iter().flatten().cloned());
            cursor = page["next"].clone();
            if cursor.is_null() {
                break;
            }
        }
        Ok(ToolResult::text(&json!({"tickets": tickets, "more": !cursor.is_null()}).to_string()))
    }

    fn label(call: &Call, _target: Resource) -> Result<Option<String>> {
        let ticket = Request::get(ticket_url(call)?).fetch()?.json()?;
        Ok(ticket["title"].as_str().map(Into::into))
    }
}

impl Planner for Tickets {
    fn plan(call: &Call) -> Result<Operation> {
        if call.tool == "close_ticket" {
            return Ok(Request::post(ticket_url(call)? + "/close").plan(Vec::new()));
        }
        let ticket = json!({"title": text(call, "title")?, "body": text(call, "body")?});
        Ok(Request::post(url(call, "tickets")?).plan_json(&ticket))
    }
}
