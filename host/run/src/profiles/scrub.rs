//! Taking the credentials out of one setting, while leaving a registry's address usable.

use countersign_consent::credentials::{MASK, Masked};

const URL_SEPARATORS: [char; 7] = [' ', '\t', ',', '|', '"', '\'', ';'];

/// A setting's value without the logins in its URLs. None if it is a credential, or still holds one.
pub(super) fn value(name: &str, value: &str) -> Option<String> {
    if is_secret_name(name) {
        return None;
    }
    let (mut clean, mut without_urls) = (String::new(), String::new());
    for piece in value.split_inclusive(URL_SEPARATORS) {
        if piece.contains("://") {
            let url = piece.trim_end_matches(URL_SEPARATORS);
            clean += &without_login(url)?;
            clean += &piece[url.len()..];
        } else {
            clean += piece;
            without_urls += piece;
        }
    }
    (!hides(Masked::text(&without_urls))).then_some(clean)
}

/// As [`value`], but text that only contains a credential is kept with a mask in its place, as a hook's
/// command must be for its file to stay valid.
pub(super) fn value_or_masked(name: &str, text: &str) -> Option<String> {
    value(name, text)
        .or_else(|| Some(Masked::setting(name, text).shown).filter(|shown| shown != MASK))
}

pub(super) fn hides(masked: Masked) -> bool {
    Masked::hides_any(&[masked])
}

pub(super) fn is_secret_name(name: &str) -> bool {
    hides(Masked::setting(name, "x"))
}

/// None if another part of the URL looks like a credential.
fn without_login(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (login, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (path, query) = tail.split_at(tail.find(['?', '#']).unwrap_or(tail.len()));

    // A password with a `/` in it ends the authority early, and is then taken for a port.
    let port = host.rsplit_once(':').map(|(_, port)| port).filter(|_| !host.ends_with(']'));
    let is_cut_short = port.is_some_and(|port| port.parse::<u16>().is_err())
        || ((port.is_some() || !login.is_empty()) && has_login_ending(path));
    let has_token =
        [scheme].into_iter().chain(path.split('/')).any(|part| hides(Masked::text(part)));
    if is_cut_short || has_token || hides(Masked::url(&format!("x://host{query}"))) {
        return None;
    }
    // An SSH user, such as `git`, is part of the address.
    let is_ssh_user = scheme.ends_with("ssh") && !login.contains(':');
    Some(if is_ssh_user { url.to_owned() } else { format!("{scheme}://{host}{tail}") })
}

/// Whether a path has an `@` that does not start an npm scope.
fn has_login_ending(path: &str) -> bool {
    path.split('/').any(|segment| segment.rfind('@').is_some_and(|at| at > 0))
}
