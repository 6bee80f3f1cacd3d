//! Compiled code, kept between runs. An entry that is damaged or cannot be written is only a miss.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use countersign_consent::Digest;
use wasmtime::component::Component;

use crate::Runtime;

impl Runtime {
    pub(crate) fn compile(&self, bytes: &[u8], digest: &Digest) -> wasmtime::Result<Component> {
        let Some(folder) = &self.cache else { return Component::from_binary(&self.engine, bytes) };
        let mut engine = DefaultHasher::new();
        self.engine.precompile_compatibility_hash().hash(&mut engine);
        let name = format!("{}-{:016x}", digest.hex(), engine.finish());
        if let Some(component) = self.cached(folder, &name) {
            return Ok(component);
        }
        let component = Component::from_binary(&self.engine, bytes)?;
        if let Err(error) = keep(folder, &name, &component) {
            tracing::debug!(%error, "compiled code was not cached");
        }
        Ok(component)
    }

    fn cached(&self, folder: &Path, name: &str) -> Option<Component> {
        let entry = std::fs::read(folder.join(name)).ok()?;
        let (stored, code) = entry.split_first_chunk::<32>()?;
        if *stored != checksum(name, code).0 {
            return None;
        }
        #[expect(unsafe_code, reason = "wasmtime cannot check that machine code is its own")]
        // SAFETY: the checksum shows that these are the bytes which `keep` got from wasmtime for this
        // component. Whoever could forge an entry in the state directory could replace the key too.
        let component = unsafe { Component::deserialize(&self.engine, code) };
        component.ok()
    }
}

/// Covers the name, so that one plugin's entry is no good in another's place.
fn checksum(name: &str, code: &[u8]) -> Digest {
    Digest::of(format!("{name} {}", Digest::of(code)))
}

fn keep(folder: &Path, name: &str, component: &Component) -> wasmtime::Result<()> {
    let code = component.serialize()?;
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&checksum(name, &code).0)?;
    file.write_all(&code)?;
    file.persist(folder.join(name))?;
    Ok(())
}
