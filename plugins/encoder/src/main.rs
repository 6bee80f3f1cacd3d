//! Wraps a core module as a component, using the WIT that wit-bindgen embedded in it.
//! Interfaces that the module never calls are left out of the component's imports.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result, bail};
use wit_component::ComponentEncoder;

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [input, output] = arguments.as_slice() else {
        bail!("usage: encoder MODULE.wasm COMPONENT.wasm");
    };
    let module = fs::read(input).with_context(|| format!("cannot read {}", input.display()))?;
    let component = ComponentEncoder::default()
        .validate(true)
        .module(&module)
        .and_then(|mut encoder| encoder.encode())
        .with_context(|| format!("cannot make a component of {}", input.display()))?;
    fs::write(output, component).with_context(|| format!("cannot write {}", output.display()))
}
