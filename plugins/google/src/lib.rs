//! The `google` provider: Drive, Gmail and Calendar, over the host's HTTP side.

mod api;
mod arguments;
mod calendar;
mod drive;
mod gmail;
mod request;
mod settings;
mod tools;

use countersign_plugin::{Call, Categorizer, Declaration, Effect, Failure, Item, KnownTool};
use countersign_plugin::{Object, Operand, Operation, Outline, Planner, Provider, Reader};
use countersign_plugin::{Resolver, Resource, Result, Source, ToolResult, export, path};

use api::{Api, ReadError};
use request::Request;
use settings::{Service, Settings};

struct Google;

export!(Google: Provider, Categorizer, Resolver, Reader, Planner);

impl Provider for Google {
    fn declare(settings: Object) -> Result<Declaration> {
        let settings = Settings::parse(settings)?;
        let tools = tools::definitions(&settings)?;
        let (routes, options) = settings.routes();
        Ok(Declaration {
            routes,
            sign_in: settings.sign_in(),
            ..Declaration::new(env!("CARGO_PKG_VERSION"), &tools)
        }
        .route_options(&options))
    }
}

impl Categorizer for Google {
    fn tools(settings: Object) -> Result<Vec<KnownTool>> {
        tools::known(&Settings::parse(settings)?)
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        Ok(match Request::parse(call)? {
            Request::DriveRead(read) => vec![read.effect()],
            Request::DriveWrite(write) => write.effects(),
            Request::GmailRead(read) => vec![read.effect()],
            Request::Draft(_) => vec![Effect::create(Operand::item(["gmail", "drafts"]))],
            Request::Events(events) => vec![events.effect()],
        })
    }
}

impl Resolver for Google {
    fn resolve(call: &Call, operand: Operand) -> Result<Resource> {
        let resource = Resource::from_operand(operand, |typed| path::absolute(call, typed))?;
        Ok(resource.in_account(arguments::filled(call.arguments(), "account")?))
    }

    fn preview(call: &Call) -> Result<Outline> {
        Ok(match Request::parse(call)? {
            Request::DriveRead(read) => read.outline(),
            Request::DriveWrite(write) => write.outline(),
            Request::GmailRead(read) => read.outline(),
            Request::Draft(draft) => draft.outline(),
            Request::Events(events) => events.outline(),
        })
    }
}

impl Reader for Google {
    fn observe(call: &Call) -> Result<Source> {
        let api = Api::of(call)?;
        Ok(match api.service {
            Service::Drive => drive::source(&api),
            Service::Gmail => gmail::source(&api),
            Service::Calendar => calendar::source(&api),
        }?)
    }

    fn read(call: &Call) -> Result<ToolResult> {
        let api = Api::of(call)?;
        let outcome = match Request::parse(call)? {
            Request::DriveRead(read) => read.run(&api),
            Request::GmailRead(read) => read.run(&api),
            Request::Events(events) => events.run(&api),
            Request::DriveWrite(_) | Request::Draft(_) => {
                return Err(Failure::failed(format!("`{}` is not a read", call.tool)));
            }
        };
        match outcome {
            Ok(text) => Ok(ToolResult::text(&text)),
            Err(unsent @ ReadError::Unsent(_)) => Err(unsent.into()),
            Err(error) => Ok(ToolResult::error(&error.to_string())),
        }
    }

    fn label(call: &Call, target: Resource) -> Result<Option<String>> {
        let Resource::Item(Item { segments, .. }) = target else { return Ok(None) };
        match segments.as_slice() {
            [service, id] if service == "drive" => {
                let permission = match Request::parse(call)? {
                    Request::DriveWrite(drive::Write::Unshare { permission, .. }) => {
                        Some(permission)
                    }
                    _ => None,
                };
                Ok(Some(drive::name(&Api::of(call)?, drive::Id::parse("id", id)?, permission)?))
            }
            _ => Ok(None),
        }
    }
}

impl Planner for Google {
    fn plan(call: &Call) -> Result<Operation> {
        let api = Api::of(call)?;
        match Request::parse(call)? {
            Request::DriveWrite(write) => Ok(write.plan(&api)),
            Request::Draft(draft) => Ok(draft.plan(&api)),
            _ => Err(Failure::failed(format!("`{}` is not a write", call.tool))),
        }
    }
}
