//! The check of the sign-ins to remote servers. It asks no service.

use countersign_clients::report::Report;
use countersign_consent::text::{count, listed, quoted};
use countersign_control::Control;
use countersign_control::accounts::{AccountListing, Status};

/// It says nothing where no remote server has asked for a sign-in.
pub(crate) fn examine(control: &Control, report: &mut Report) {
    let accounts = control.accounts.list_servers();
    if accounts.as_ref().is_ok_and(Vec::is_empty) {
        return;
    }
    report.check("sign-in", |report| {
        let mend = "Check the permissions of the `accounts` folder in the state directory.";
        let accounts = accounts.inspect_err(|refusal| report.fault(refusal.to_string(), mend));
        let accounts = accounts.unwrap_or_default();
        accounts.iter().for_each(|account| examine_one(control, account, report));
        format!("you are signed in to {}", count(accounts.len(), "remote server"))
    });
}

fn examine_one(control: &Control, account: &AccountListing, report: &mut Report) {
    let AccountListing { id, status, missing_scopes, .. } = account;
    let server = quoted(&id.server);
    let sign_in = format!("Run `{}`.", control.accounts.sign_in_command(id));
    let remove = format!("`countersign account remove {} {}`", id.server, id.name);
    match status {
        Status::Connected if missing_scopes.is_empty() => {}
        Status::Connected => {
            let missing = listed(missing_scopes.iter().map(|scope| quoted(scope)));
            report.warn(format!("the sign-in to {server} lacks {missing}"), sign_in);
        }
        Status::SignInNeeded => report.warn(
            format!("{server} has asked for a sign-in"),
            format!("{sign_in} If you no longer use it, run {remove}."),
        ),
        Status::Expired => report.warn(format!("the sign-in to {server} has ended"), sign_in),
        Status::Outdated => {
            report.warn(
                format!("{server} has a sign-in for a URL that it no longer has"),
                format!("Run {remove}."),
            );
        }
        Status::Damaged => report.fault(
            format!("the sign-in to {server} is damaged"),
            format!("Run {remove}, and sign in again."),
        ),
    }
}
