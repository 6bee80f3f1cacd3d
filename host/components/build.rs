//! Lists the bundled components, so that adding one needs no change to the host.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=bundled");
    let mut entries = Vec::new();
    for entry in fs::read_dir(Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("bundled"))? {
        let path = entry?.path();
        if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".wasm")) {
            entries.push(format!("({name:?}, include_bytes!({path:?})),"));
        }
    }
    entries.sort();
    let list = format!("&[{}]", entries.concat());
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("bundled.rs"), list)?)
}
