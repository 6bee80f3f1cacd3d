//! The values of the fact `to`: one bare address each, in lower case.
//!
//! Mail libraries repair a malformed list, and each does it differently, so no library's reading can
//! stand for the server's. Only the forms that all of them agree on are read here. Any other entry
//! gives [`NOT_KNOWN`], along with each address that can be seen in it.

use countersign_plugin::NOT_KNOWN;

/// The fact's name.
pub const TO: &str = "to";

/// The recipient of a public link.
pub const ANYONE: &str = "anyone";

const MAX_ADDRESS_BYTES: usize = 254;

/// The headers that `sendmail -t` takes recipients from.
const HEADERS: [&str; 6] = ["to", "cc", "bcc", "resent-to", "resent-cc", "resent-bcc"];

/// The recipients of a list such as `"Doe, Ana" <ana@example.com>, bo@example.com`. A name with no
/// address is an alias for some mail system, so whom it reaches is not known.
pub fn in_list(list: &str) -> Vec<String> {
    entries(list).into_iter().flat_map(in_entry).collect()
}

/// The same, for a service that also takes names, such as a channel's id or `@ana`. Those stay as they are.
pub fn in_list_with_names(list: &str) -> Vec<String> {
    let read = |entry: &str| {
        let handle = entry.strip_prefix('@').filter(|_| !entry.contains(char::is_whitespace));
        let is_name = !handle.unwrap_or(entry).contains('@') && !entry.contains("=?");
        if is_name { vec![entry.to_owned()] } else { in_entry(entry) }
    };
    entries(list).into_iter().flat_map(read).collect()
}

/// The recipients in the headers of a whole message.
pub fn in_message(message: &str) -> Vec<String> {
    let mut headers: Vec<String> = Vec::new();
    for line in message.lines().take_while(|line| !line.is_empty()) {
        match headers.last_mut() {
            Some(last) if line.starts_with([' ', '\t']) => last.push_str(line),
            _ => headers.push(line.to_owned()),
        }
    }
    let is_addressing = |name: &str| HEADERS.contains(&name.trim().to_lowercase().as_str());
    let lists = headers.iter().filter_map(|header| header.split_once(':'));
    lists.filter(|(name, _)| is_addressing(name)).flat_map(|(_, list)| in_list(list)).collect()
}

/// Everybody at a domain, as `@example.com`, so that one pattern covers the domain and its people.
pub fn whole_domain(domain: &str) -> String {
    plain_domain(domain.trim()).map_or(NOT_KNOWN.into(), |domain| format!("@{domain}"))
}

/// Splits at each comma, semicolon or line break that is outside quotes and brackets.
fn entries(list: &str) -> Vec<&str> {
    let (mut entries, mut start, mut closing) = (Vec::new(), 0, None);
    for (at, letter) in list.char_indices() {
        closing = awaited_after(closing, letter);
        if closing.is_none() && matches!(letter, ',' | ';' | '\n') {
            entries.push(list[start..at].trim());
            start = at + 1;
        }
    }
    entries.push(list[start..].trim());
    entries.retain(|entry| !entry.is_empty());
    entries
}

/// The letter that would end the quotes or brackets that are open after this one.
fn awaited_after(closing: Option<char>, letter: char) -> Option<char> {
    match (closing, letter) {
        (None, '"') => Some('"'),
        (None, '(') => Some(')'),
        _ => closing.filter(|end| *end != letter),
    }
}

fn in_entry(entry: &str) -> Vec<String> {
    let entry = match entry.split_once(':') {
        Some((group, members)) if !group.contains(['@', '"', '(', '<', '=']) => members.trim(),
        _ => entry,
    };
    if entry.is_empty() {
        return Vec::new();
    }
    if let Some(address) = only_address(entry) {
        return vec![address];
    }
    let words = entry.split(|letter| !is_in_local_part(letter) && letter != '@');
    words.filter_map(plain_address).chain([NOT_KNOWN.into()]).collect()
}

/// Reads `ADDRESS`, `NAME <ADDRESS>` and `ADDRESS (NAME)`.
fn only_address(entry: &str) -> Option<String> {
    let (name, address) = if let Some(rest) = entry.strip_suffix('>') {
        rest.rsplit_once('<')?
    } else if let Some(rest) = entry.strip_suffix(')') {
        let (address, comment) = rest.split_once('(')?;
        (Some(comment).filter(|comment| !comment.contains(['(', ')']))?, address)
    } else {
        ("", entry)
    };
    let address = plain_address(address.trim())?;
    // A server that decodes a name, or drops its quotes, would find any address that the name holds.
    let is_only_a_name = !name.contains(['@', '<', '>', '\\', '\r', '\n']) && !name.contains("=?");
    let repeats_address = name.trim().trim_matches('"').eq_ignore_ascii_case(&address);
    let is_closed = name.chars().fold(None, awaited_after).is_none();
    (is_closed && (is_only_a_name || repeats_address)).then_some(address)
}

fn plain_address(text: &str) -> Option<String> {
    let (local, domain) = text.split_once('@').filter(|_| text.len() <= MAX_ADDRESS_BYTES)?;
    let is_plain = !local.is_empty() && local.chars().all(is_in_local_part);
    Some(format!("{}@{}", local.to_ascii_lowercase(), plain_domain(domain).filter(|_| is_plain)?))
}

/// `%` and `!` are left out, because some servers pass such mail on to another domain.
fn is_in_local_part(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || ".#$&'*+/=^_`{|}~-".contains(letter)
}

/// A letter outside ASCII is not taken, because a server may map it to another domain's.
fn plain_domain(text: &str) -> Option<String> {
    let domain = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    (domain.len() <= MAX_ADDRESS_BYTES && domain.split('.').all(is_label))
        .then(|| domain.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_usual_form_gives_its_bare_addresses() {
        for (list, expected) in [
            (" Ana@Example.COM. ", "ana@example.com"),
            ("a@x.org,b@y.org; c@z.org\nd@z.org,", "a@x.org b@y.org c@z.org d@z.org"),
            ("\"Doe, Ana: CFO\" <ana@x.org>, Zoë (ops) <zoe@y.org>", "ana@x.org zoe@y.org"),
            ("ana@x.org (Doe, Ana), <bo+tag@y.org>", "ana@x.org bo+tag@y.org"),
            ("Team: a@x.org, B <b@y.org>;, c@z.org", "a@x.org b@y.org c@z.org"),
            ("\"ana@x.org\" <Ana@x.org>", "ana@x.org"),
            ("undisclosed-recipients:;", ""),
        ] {
            assert_eq!(in_list(list).join(" "), expected, "{list}");
        }
    }

    #[test]
    fn an_entry_that_servers_read_differently_is_not_known() {
        for (list, expected) in [
            ("eve@y.org ana@x.org", "eve@y.org ana@x.org ?"),
            ("eve@y.org <ana@x.org>", "eve@y.org ana@x.org ?"),
            ("\"ana@x.org\" <eve@y.org>", "ana@x.org eve@y.org ?"),
            ("<eve@y.org> <ana@x.org>", "eve@y.org ana@x.org ?"),
            ("\"Eve, eve@y.org, Ana <ana@x.org>", "eve@y.org ana@x.org ?"),
            ("ana@x.org (a).y.org (b)", "ana@x.org ?"),
            ("=?utf-8?q?eve=40y.org=2C?= <ana@x.org>", "ana@x.org ?"),
            ("eve@y.org@x.org", "?"),
            ("\"eve@y.org\"@x.org", "eve@y.org ?"),
            ("eve%y.org@x.org", "y.org@x.org ?"),
            ("eve@\u{ff59}.org", "?"),
            ("\"Ana <ana@x.org>", "ana@x.org ?"),
            ("root", "?"),
        ] {
            assert_eq!(in_list(list).join(" "), expected, "{list}");
        }
    }

    #[test]
    fn a_service_may_take_names_beside_addresses() {
        assert_eq!(in_list_with_names("C01, @ana, Bo <Bo@x.org>"), ["C01", "@ana", "bo@x.org"]);
        assert_eq!(in_list_with_names("@y.org:ana@x.org"), ["ana@x.org", "?"]);
    }

    #[test]
    fn a_message_is_addressed_by_its_headers_alone() {
        let message =
            "From: me@x.org\r\nTO: a@x.org,\r\n b@y.org\r\nBcc: c@z.org\r\n\r\nTo: d@z.org";
        assert_eq!(in_message(message), ["a@x.org", "b@y.org", "c@z.org"]);
    }
}
