//! The standard WASI imports, with nothing behind them.
//!
//! Ordinary toolchains import these whether or not a plugin uses them. No WASI implementation is
//! linked into the host. Each function is given the emptiest answer that its type allows: no
//! variables, no folders, the time zero, "access denied". Output is swallowed, nothing ever has to
//! be waited for, and random bytes are the same on every call.

use countersign_consent::Digest;
use wasmtime::component::types::{ComponentFunc, ComponentInstance, ComponentItem};
use wasmtime::component::{Linker, Resource, ResourceType, Type, Val};
use wasmtime::{Engine, Result, StoreContextMut, bail, format_err};

use crate::imports::State;

const PACKAGES: [&str; 6] = ["cli", "clocks", "filesystem", "io", "random", "sockets"];
const MAX_RANDOM_BYTES: u64 = 1 << 16;

/// Stands for every stream, pollable and network.
struct Inert;

pub(crate) fn is_standard(import: &str) -> bool {
    let package = import.strip_prefix("wasi:").and_then(|rest| rest.split_once('/'));
    package.is_some_and(|(name, rest)| PACKAGES.contains(&name) && rest.contains("@0.2."))
}

pub(crate) fn define(
    linker: &mut Linker<State>,
    engine: &Engine,
    import: &str,
    interface: &ComponentInstance,
) -> Result<()> {
    let mut instance = linker.instance(import)?;
    for (name, item) in interface.exports(engine) {
        match item.ty {
            ComponentItem::Resource(_) => {
                instance.resource(name, ResourceType::host::<Inert>(), |_, _| Ok(()))?;
            }
            ComponentItem::ComponentFunc(_) => {
                let function = name.to_owned();
                instance.func_new(name, move |mut store, ty, arguments, results| {
                    arguments.iter().try_for_each(|argument| release(&mut store, argument))?;
                    let answer = answer(&mut store, &function, &ty, arguments)?;
                    results.iter_mut().zip(answer).for_each(|(slot, value)| *slot = value);
                    Ok(())
                })?;
            }
            _ => {}
        }
    }
    Ok(())
}

type Store<'a> = StoreContextMut<'a, State>;

fn answer(
    store: &mut Store,
    function: &str,
    ty: &ComponentFunc,
    given: &[Val],
) -> Result<Option<Val>> {
    Ok(Some(match (function, given) {
        ("exit" | "exit-with-code", _) => bail!("it tried to exit"),
        ("get-random-u64" | "get-insecure-random-u64", _) => Val::U64(draw(store)),
        ("get-random-bytes" | "get-insecure-random-bytes", [Val::U64(n @ ..=MAX_RANDOM_BYTES)]) => {
            Val::List((0..*n).map(|_| Val::U8(draw(store).to_le_bytes()[0])).collect())
        }
        ("poll", [Val::List(all)]) => Val::List((0..).zip(all).map(|(i, _)| Val::U32(i)).collect()),
        ("[method]pollable.ready", _) => Val::Bool(true),
        ("[method]output-stream.check-write", _) => Val::Result(Ok(Some(Box::new(Val::U64(4096))))),
        _ if is_write(function) => Val::Result(Ok(None)),
        _ => return ty.results().next().map(|ty| emptiest(store, &ty)).transpose(),
    }))
}

fn is_write(function: &str) -> bool {
    let method = function.strip_prefix("[method]output-stream.");
    method.is_some_and(|method| method.contains("write") || method.contains("flush"))
}

fn emptiest(store: &mut Store, ty: &Type) -> Result<Val> {
    Ok(match ty {
        Type::Bool => Val::Bool(false),
        Type::U32 => Val::U32(0),
        Type::S32 => Val::S32(0),
        Type::U64 => Val::U64(0),
        Type::String => Val::String(String::new()),
        Type::List(_) => Val::List(Vec::new()),
        Type::Option(_) => Val::Option(None),
        Type::Own(_) => Val::Resource(Resource::<Inert>::new_own(0).try_into_resource_any(store)?),
        Type::Tuple(tuple) => {
            Val::Tuple(tuple.types().map(|ty| emptiest(store, &ty)).collect::<Result<_>>()?)
        }
        Type::Record(record) => {
            let field =
                |f: wasmtime::component::types::Field| Ok((f.name.into(), emptiest(store, &f.ty)?));
            Val::Record(record.fields().map(field).collect::<Result<_>>()?)
        }
        Type::Result(result) => {
            let error = result.err().map(|ty| emptiest(store, &ty)).transpose()?;
            Val::Result(Err(error.map(Box::new)))
        }
        Type::Enum(codes) => {
            let denied = codes.names().find(|name| name.starts_with("access"));
            Val::Enum(denied.ok_or_else(unavailable)?.to_owned())
        }
        // A stream's error, whose one bare case is `closed`.
        Type::Variant(variant) => {
            let bare = variant.cases().find(|case| case.ty.is_none());
            Val::Variant(bare.ok_or_else(unavailable)?.name.to_owned(), None)
        }
        _ => return Err(unavailable()),
    })
}

fn unavailable() -> wasmtime::Error {
    format_err!("it called a WASI function that has nothing behind it")
}

/// Lets go of the handles in an argument, as a function must before it returns.
fn release(store: &mut Store, argument: &Val) -> Result<()> {
    match argument {
        Val::Resource(handle) => handle.resource_drop(store),
        Val::List(items) => items.iter().try_for_each(|item| release(store, item)),
        _ => Ok(()),
    }
}

/// It varies within a call, because code that samples until it likes the value would never stop.
fn draw(store: &mut Store) -> u64 {
    let draws = &mut store.data_mut().draws;
    *draws += 1;
    let [a, b, c, d, e, f, g, h, ..] = Digest::of(draws.to_le_bytes()).0;
    u64::from_le_bytes([a, b, c, d, e, f, g, h])
}
