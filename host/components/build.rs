//! Lists the bundled components and tables, so that adding one needs no change to the host.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let component = |name: &str, path: &Path| format!("({name:?}, include_bytes!({path:?})),");
    write_list("bundled", ".wasm", component)?;
    write_list("fixtures", ".wasm", component)?;
    write_list("tables", ".toml", |name, path| {
        let cases = path.with_extension("cases.toml");
        format!(
            "BundledTable {{ name: {name:?}, text: include_str!({path:?}), \
             cases: include_str!({cases:?}) }},"
        )
    })
}

/// Writes `FOLDER.rs`: a slice with an entry for each file whose only extension is this one.
fn write_list(folder: &str, extension: &str, entry: fn(&str, &Path) -> String) -> Result<()> {
    println!("cargo::rerun-if-changed={folder}");
    let mut entries = Vec::new();
    for file in fs::read_dir(Path::new(&env::var("CARGO_MANIFEST_DIR")?).join(folder))? {
        let path = file?.path();
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(extension));
        entries.extend(name.filter(|name| !name.contains('.')).map(|name| entry(name, &path)));
    }
    entries.sort();
    let list = format!("&[{}]", entries.concat());
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(format!("{folder}.rs")), list)?)
}
