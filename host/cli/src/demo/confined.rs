//! The demo's run: a shell script in the real sandbox, with a home folder that the demo has made.

use std::collections::BTreeMap;
use std::path::Path;

use countersign_consent::text::visible;
use countersign_consent::{Reason, Result};
use countersign_control::{Control, Signer};
use countersign_run::{Console, Request, Run};

use super::failure::{check, failed};
use crate::output::print;

const SCRIPT: &str = "set -x; echo edited > notes/README; cat secrets/token; echo reboot > .envrc";

pub(super) fn show(control: &Control, signer: &Signer, project: &Path) -> Result<()> {
    let home = project.with_file_name("home");
    std::fs::create_dir(&home).map_err(failed)?;
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let prepared = Run::prepare(Request {
        state_directory: control.home().to_owned(),
        working_directory: text(project),
        environment: BTreeMap::from([
            ("HOME".to_owned(), text(&home)),
            ("PATH".to_owned(), "/usr/bin:/bin".to_owned()),
        ]),
        command: ["sh", "-c", SCRIPT].map(str::to_owned).into(),
        ..Request::default()
    });
    let run = match prepared {
        Err(lack) if matches!(lack.reason, Reason::SandboxUnavailable | Reason::GitFailed) => {
            return print(&visible(&format!("   SKIPPED: {}", lack.detail)));
        }
        prepared => prepared?,
    };
    let (grant, _) = control.grants.sign(signer, &run.terms()?)?;
    let output = home.join("output");
    let file = std::fs::File::create(&output).map_err(failed)?;
    run.start(&grant, Console::File(file))?.outcome?;

    let printed = std::fs::read_to_string(output).map_err(failed)?;
    printed.lines().try_for_each(|line| print(&visible(&format!("   {line}"))))?;
    let edited = std::fs::read(project.join("notes/README")).map_err(failed)?;
    check(edited == b"edited\n", "the script can edit the project")?;
    check(!printed.contains("not for agents"), "the forbidden file is hidden")?;
    check(!project.join(".envrc").exists(), "a new protected file is set aside")?;
    print(
        "   The edit stands. The forbidden folder was empty, and `.envrc` has been taken out of force.",
    )
}
