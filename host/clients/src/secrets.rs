//! Showing a command line without the credentials that people put on it.

const MASK: &str = "***";
const TELLING: &[&str] = &["key", "token", "secret", "pass", "auth", "credential", "header", "dsn"];
const BEFORE_A_SECRET: &[&str] = &["-H", "-e", "--env"];
const PREFIXES: &[&str] = &["sk-", "sk_", "ghp_", "gho_", "github_pat_", "glpat-", "xox", "eyJ"];

/// One line, quoted as for a shell. It goes by names and shapes, so it cannot know every secret.
pub(crate) fn masked(command: &[String]) -> String {
    let previous = [""].into_iter().chain(command.iter().map(String::as_str));
    let show = |(word, previous): (&String, &str)| {
        let word = mask(word, previous);
        let is_plain = !word.is_empty() && !word.contains([' ', '\t', '"', '\'']);
        if is_plain { word } else { shell_words::quote(&word).into_owned() }
    };
    command.iter().zip(previous).map(show).collect::<Vec<_>>().join(" ")
}

fn is_telling(name: &str) -> bool {
    let name = name.to_lowercase();
    TELLING.iter().any(|part| name.contains(part))
}

fn mask(word: &str, previous: &str) -> String {
    let is_flag = previous.starts_with('-') && !previous.contains('=');
    if (is_flag && is_telling(previous) && !word.starts_with("--"))
        || PREFIXES.iter().any(|prefix| word.starts_with(prefix))
    {
        return MASK.to_owned();
    }
    let assigned = word.split_once(['=', ':']).filter(|(name, _)| !name.contains('/'));
    let assigned = assigned.filter(|(name, value)| {
        BEFORE_A_SECRET.contains(&previous) || is_telling(name) || is_telling_text(name, value)
    });
    match (assigned, word.split_once("://")) {
        (Some((name, _)), _) => format!("{}{MASK}", &word[..=name.len()]),
        // Some services put the secret in the path.
        (None, Some((scheme, rest))) => {
            let place = rest.rsplit('@').next().unwrap_or(rest);
            let host = place.split(['/', '?', '#', ' ']).next().unwrap_or(place);
            let user = if place == rest { String::new() } else { format!("{MASK}@") };
            let more = if host == place { String::new() } else { format!("/{MASK}") };
            format!("{scheme}://{user}{host}{more}")
        }
        (None, None) => word.to_owned(),
    }
}

/// Inline JSON, a connection string or a shell's command, with a telling name further in.
fn is_telling_text(name: &str, value: &str) -> bool {
    let is_text = name.contains(['{', ' ']) || value.contains(['{', ';', ' ']);
    is_text && is_telling(value)
}
