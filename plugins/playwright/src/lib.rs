//! Guards npm's `@playwright/mcp`.
//!
//! Opening a URL contacts its site. Everything else acts on the item `browser/page`, because a call does
//! not say which page is open. One grant for looking and one for acting therefore cover ordinary use.

mod files;
mod navigation;
mod profile;
mod style;
mod tools;

use countersign_plugin::{Call, Categorizer, Category, Effect, Failure, KnownTool, Object};
use countersign_plugin::{Operand, Outline, Resolver, Resource, Result, Value, export};

use crate::profile::Profile;
use crate::tools::{Kind, TOOLS, Tool};

const RUNS_CODE: &str = "it runs code, which can contact any site";
const LOADS_BY_STYLE: &str = "its CSS may load something from any site";
const HOLDS_LOGINS: &str = "cookies, storage and headers may hold your logins";

/// The arguments that a preview shows, with their labels.
const FIELDS: [(&str, &str); 12] = [
    ("url", "URL"),
    // These are the agent's own words. The server finds the element by `target`.
    ("element", "Called"),
    ("startElement", "From"),
    ("endElement", "To"),
    ("target", "Element"),
    ("text", "Text"),
    ("key", "Key"),
    ("values", "Values"),
    ("style", "Style"),
    ("paths", "Files"),
    ("pattern", "Requests"),
    ("filename", "File"),
];

struct Playwright;

export!(Playwright: Categorizer, Resolver);

impl Categorizer for Playwright {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        Ok(TOOLS.iter().map(Tool::known).collect())
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        let Some(tool) = Tool::named(&call.tool) else { return Ok(Vec::new()) };
        let profile = Profile::of(call);
        let in_browser = in_browser(call, tool.kind, &profile)?.into_iter();
        let in_browser = in_browser.map(|effect| effect.fact("profile", profile.word()));
        Ok(in_browser.chain(files::effects(call, tool)?).collect())
    }
}

impl Resolver for Playwright {
    fn resolve(call: &Call, operand: Operand) -> Result<Resource> {
        Resource::from_operand(operand, |typed| files::locate(call, typed))
    }

    fn preview(call: &Call) -> Result<Outline> {
        let Some(tool) = Tool::named(&call.tool) else { return Ok(Outline::new("")) };
        let (arguments, mut outline) = (call.arguments(), Outline::new(tool.summary));
        for (name, label) in FIELDS {
            if let Some(value) = arguments.get(name) {
                outline = outline.field(label, plain(value));
            }
        }
        for field in arguments.get("fields").and_then(Value::as_array).into_iter().flatten() {
            let (name, value) = (plain(&field["name"]), plain(&field["value"]));
            outline = outline.field("Fills in", format!("{name}: {value}"));
        }
        if arguments.get("submit") == Some(&Value::Bool(true)) {
            outline = outline.field("Then", "presses Enter");
        }
        if let Profile::Personal(why) = Profile::of(call) {
            outline = outline.field("Browser", format!("may use your logins, because {why}"));
        }
        let is_text = |name: &&str| arguments.get(name).is_some_and(Value::is_string);
        Ok(match ["function", "code"].into_iter().find(is_text) {
            Some(name) => outline.code(&format!("/{name}")),
            None => outline,
        })
    }
}

fn in_browser(call: &Call, kind: Kind, profile: &Profile) -> Result<Vec<Effect>> {
    let on = |category, name| Effect::new(category, Operand::item(["browser", name]));
    let is_personal = matches!(profile, Profile::Personal(_));
    let on_storage = |category| match is_personal {
        true => on(category, "storage").each_time(HOLDS_LOGINS),
        false => on(category, "storage"),
    };
    // Nearly every reply describes the page.
    let look = on(Category::Read, "page");
    let arrange = on(Category::Update, "page");
    let act = if is_personal { on(Category::Share, "page") } else { arrange.clone() };
    let code = on(Category::Unknown, "code").each_time(RUNS_CODE);
    let open = |url| -> Result<Vec<Effect>> {
        Ok(match navigation::destination(url)? {
            navigation::Page::Blank => vec![look.clone()],
            navigation::Page::Elsewhere(effect) => vec![effect, look.clone()],
            navigation::Page::Code => vec![code.clone(), act.clone(), look.clone()],
        })
    };
    Ok(match kind {
        Kind::Draws if call.arguments().get("style").is_some_and(style::may_load) => {
            vec![on(Category::Unknown, "code").each_time(LOADS_BY_STYLE), look]
        }
        Kind::Looks | Kind::Draws => vec![look],
        Kind::Arranges => vec![arrange, look],
        Kind::Acts => vec![act, look],
        Kind::Opens => open(call.arguments().required("url")?)?,
        Kind::Tabs => match call.arguments().required("action")? {
            "list" | "select" => vec![look],
            "close" => vec![arrange, look],
            "new" => open(call.arguments().optional("url")?.unwrap_or(""))?,
            _ => return Err(Failure::invalid("`action` must be list, new, close or select")),
        },
        Kind::RunsCode => vec![code, act, look],
        Kind::MayShowLogins if !is_personal => vec![look],
        Kind::MayShowLogins => vec![on_storage(Category::Read), look],
        Kind::ReadsStorage => vec![on_storage(Category::Read)],
        Kind::WritesStorage => vec![on_storage(Category::Update)],
        Kind::LoadsLogins => {
            vec![on(Category::Update, "storage").each_time("it may give the browser your logins")]
        }
    })
}

/// A value as a person would write it.
fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(list) => list.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
