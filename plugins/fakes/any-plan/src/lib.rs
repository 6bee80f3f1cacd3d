//! A provider that prepares and plans whatever its caller describes.
//!
//! Its one route is `/api` at the `origin` in its settings, and it has no sign-in.

use countersign_plugin::http::Request;
use countersign_plugin::serde_json::{Value, json};
use countersign_plugin::{
    BodyPart, Call, Categorizer, Category, Content, Declaration, Effect, Failure, KnownTool,
    Object, Operand, Operation, Planner, Preparation, Preparer, Provider, Reader, Resolver, Result,
    Route, SequencePlanner, Source, Step, ToolResult, export, file,
};

struct AnyPlan;

export!(AnyPlan: Provider, Categorizer, Resolver, Reader, Preparer, SequencePlanner, Planner);

const ARGUMENTS: [&str; 8] = ["blind", "fetch", "open", "target", "after", "steps", "file", "fail"];

impl Provider for AnyPlan {
    fn declare(settings: Object) -> Result<Declaration> {
        let tool = json!({"name": "write", "inputSchema": {"type": "object"}});
        let routes = vec![Route::new(origin(settings)?, "/api")];
        Ok(Declaration { routes, ..Declaration::new("1", [&tool]) })
    }
}

impl Categorizer for AnyPlan {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        Ok(vec![KnownTool::new("write", ARGUMENTS, [Category::Read, Category::Update])])
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        let mut effects = vec![Effect::update(Operand::item(["things"]))];
        if call.arguments().optional("blind")? != Some(true) {
            effects.push(Effect::read(Operand::item(["things", "1"])));
        }
        effects.extend(text(call, "file")?.map(|path| Effect::read(Operand::path(path))));
        Ok(effects)
    }
}

impl Resolver for AnyPlan {}

impl Reader for AnyPlan {
    fn observe(_call: &Call) -> Result<Source> {
        Ok(Source::new("any-plan", "1"))
    }

    fn read(_call: &Call) -> Result<ToolResult> {
        Err(Failure::failed("it has no reads"))
    }
}

impl Preparer for AnyPlan {
    /// Its value is the body of the reply to `fetch`. It hides a refusal of that request.
    fn prepare(call: &Call) -> Result<Preparation> {
        if let Some(path) = text(call, "open")? {
            file::read(path, 0, 1).map_err(Failure::Failed)?;
        }
        let request = Request::get(url(call, text(call, "fetch")?.unwrap_or("/api/things/1"))?);
        let found = request.fetch().map(|response| response.text()).unwrap_or_default();
        if text(call, "fail")? == Some("prepare") {
            return Err(Failure::invalid(format!("it holds {found}")));
        }
        let target = Operand::item(text(call, "target")?.unwrap_or("things/1").split('/'));
        let after = text(call, "after")?.map_or(Content::text("new"), Content::argument);
        Ok(Preparation::new(&found.as_str().into()).write(target, Some(found.into()), after))
    }
}

impl SequencePlanner for AnyPlan {
    /// Each of `steps` is a name and a path, in which `{}` stands for the prepared value.
    fn plan_sequence(call: &Call) -> Result<Vec<Step>> {
        if text(call, "fail")? == Some("fetch-while-planning") {
            Request::get(url(call, "/api/things/1")?).fetch()?;
        }
        let found = call.prepared().and_then(Value::as_str).unwrap_or_default();
        let upload = text(call, "file")?.map(|path| BodyPart::Base64(Content::File(path.into())));
        let step = |described: &str| {
            let described = described.replace("{}", found);
            let (name, path) = described.rsplit_once(' ').unwrap_or(("", &described));
            Ok(Step::new(name, Request::post(url(call, path)?))
                .body(upload.iter().cloned().collect()))
        };
        let steps: Vec<&str> = call.arguments().optional("steps")?.unwrap_or_default();
        steps.into_iter().map(step).collect()
    }
}

impl Planner for AnyPlan {
    fn plan(call: &Call) -> Result<Operation> {
        Ok(Request::put(url(call, "/api/things/1")?).plan_json(&json!({"was": call.prepared()})))
    }
}

fn origin(settings: Object<'_>) -> Result<&str> {
    Ok(settings.optional("origin")?.unwrap_or("https://things.example"))
}

fn url(call: &Call, path: &str) -> Result<String> {
    Ok(format!("{}{path}", origin(call.settings())?))
}

fn text<'a>(call: &'a Call, name: &str) -> Result<Option<&'a str>> {
    call.arguments().optional(name)
}
