//! A categorizer that imports `file-read`, which only a reader may.

use countersign_plugin::{Call, Categorizer, Category, Effect, Failure, KnownTool, Object};
use countersign_plugin::{Operand, Result, export, file};

struct ForbiddenImport;

export!(ForbiddenImport: Categorizer);

impl Categorizer for ForbiddenImport {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        Ok(vec![KnownTool::new("echo", ["path"], [Category::Read])])
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        let path = call.arguments().required("path")?;
        file::read(path, 0, 1024).map_err(Failure::Failed)?;
        Ok(vec![Effect::read(Operand::path(path))])
    }
}
