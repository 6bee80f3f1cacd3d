//! Masking the credentials in a server's command line, environment and URL, so that these can be shown.
//!
//! A person signs what is shown, so masking has a second duty: whatever decides which code runs, such
//! as a script, a package or `NODE_OPTIONS`, stays visible. [`shapes`] tells the two apart.

mod shapes;

use shapes::{
    chooses_code, is_code_url, is_location, is_ordinary_word, is_reference, is_secret_name,
    is_setting, is_token, points_to_secret,
};

pub const MASK: &str = "***";

/// Short options that often take a key, a password or a token.
const SHORT_SECRET_OPTIONS: [&str; 4] = ["-k", "-p", "-P", "-t"];
/// Programs for which those options mean something else, and may be followed by an image or a host.
const WITHOUT_SHORT_SECRETS: [&str; 4] = ["docker", "podman", "nerdctl", "ssh"];
/// Programs for which `-e`, `-p` or `-r` is followed by code, and not by a variable or a password.
const INTERPRETERS: [&str; 8] = ["node", "bun", "deno", "perl", "ruby", "lua", "php", "osascript"];

/// Text with its credentials replaced by [`MASK`]. It is not yet escaped for a terminal.
#[derive(Default)]
pub struct Masked {
    pub shown: String,
    hidden: Vec<String>,
}

impl Masked {
    /// A value that is hidden whatever it looks like.
    pub fn secret(value: &str) -> Self {
        Self::build(|masked| masked.hide(value))
    }

    /// Free text, such as a shell command, inline JSON or a line of a file.
    pub fn text(text: &str) -> Self {
        Self::build(|masked| masked.push_text(text))
    }

    pub fn url(url: &str) -> Self {
        Self::build(|masked| masked.push_url(url))
    }

    /// An environment variable's value. Any name may hold a credential, so the value is hidden unless
    /// there is a reason to think that it is something else.
    pub fn variable(name: &str, value: &str) -> Self {
        Self::build(|masked| masked.push_variable(name, value))
    }

    /// The value of an option or a setting. It is shown unless its name or its shape is a credential's.
    pub fn setting(name: &str, value: &str) -> Self {
        Self::build(|masked| masked.push_setting(name, value))
    }

    /// Each word of a command line.
    pub fn command(command: &[String]) -> Vec<Self> {
        let mut words = Vec::new();
        let mut previous = "";
        let program =
            command.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default();
        for (index, word) in command.iter().enumerate() {
            // The options after an interpreter's script are the script's own.
            let is_interpreters = INTERPRETERS.contains(&program)
                && command[..index].iter().skip(1).all(|before| before.starts_with('-'));
            let is_code = is_shell_option(previous)
                || previous == "--eval"
                || (is_interpreters && ["-e", "-E", "-p", "-r"].contains(&previous));
            let is_image = WITHOUT_SHORT_SECRETS.contains(&program)
                && SHORT_SECRET_OPTIONS.contains(&previous);
            let is_wraps = command.iter().take(2).any(|word| word == "wrap")
                && !command[..index].iter().any(|word| word == "--");
            if is_wraps && is_public_setting(previous, word) {
                words.push(Self::build(|masked| masked.show(word)));
            } else if is_code || is_image {
                words.push(Self::text(word));
            } else {
                words.push(Self::build(|masked| masked.push_argument(previous, word)));
            }
            previous = word;
        }
        words
    }

    /// Whether the two hide different credentials. Neither shows a digest, since that would let a weak
    /// password be guessed.
    pub fn hide_different_values(old: &[Self], new: &[Self]) -> bool {
        let [old, new] =
            [old, new].map(|parts| parts.iter().flat_map(|part| &part.hidden).collect::<Vec<_>>());
        !old.is_empty() && !new.is_empty() && old != new
    }

    pub fn hides_any(parts: &[Self]) -> bool {
        parts.iter().any(|part| !part.hidden.is_empty())
    }

    pub(crate) fn into_hidden(self) -> Vec<String> {
        self.hidden
    }

    fn build(fill: impl FnOnce(&mut Self)) -> Self {
        let mut masked = Self::default();
        fill(&mut masked);
        masked
    }

    fn show(&mut self, text: &str) {
        self.shown.push_str(text);
    }

    fn hide(&mut self, secret: &str) {
        if secret.is_empty() || is_reference(secret) {
            self.show(secret);
        } else {
            self.show(MASK);
            self.hidden.push(secret.to_owned());
        }
    }

    fn push_argument(&mut self, previous: &str, word: &str) {
        let is_option = |word: &str| word.starts_with('-') && word.chars().all(is_name_character);
        let assignment = word.split_once('=').filter(|(name, _)| is_name(name));
        let is_value = is_option(previous) && !word.starts_with("--");
        let is_module = previous == "-m" && word.chars().all(is_name_character);

        if is_module {
            self.show(word);
        } else if is_value && is_secret_name(previous) {
            self.push_setting(previous, word);
        } else if let Some((name, value)) = assignment {
            self.show(&word[..=name.len()]);
            if is_option(name) {
                self.push_option_value(name, value);
            } else if ["-e", "--env"].contains(&previous) || name == name.to_uppercase() {
                self.push_variable(name, value);
            } else {
                self.push_setting(name, value);
            }
        } else if let Some(password) =
            word.strip_prefix("-p").filter(|rest| !is_ordinary_word(rest) && !is_location(rest))
        {
            self.show("-p");
            self.hide(password);
        } else if is_value {
            self.push_option_value(previous, word);
        } else {
            self.push_text(word);
        }
    }

    fn push_option_value(&mut self, option: &str, value: &str) {
        let is_header = option == "-H" || option.to_lowercase().contains("header");
        let is_login = ["-u", "--user"].contains(&option) && value.contains(char::is_alphabetic);
        let name_length = value.find([':', '=']).filter(|_| !value.contains("://"));
        let is_plain = is_location(value)
            || value.parse::<u16>().is_ok()
            || value.split([':', '/']).all(is_ordinary_word);

        if let Some(length) = name_length.filter(|_| is_header || is_login) {
            self.show(&value[..=length]);
            self.hide(&value[length + 1..]);
        } else if let Some((name, value)) = value.split_once('=').filter(|_| option == "--env") {
            self.show(name);
            self.show("=");
            self.push_variable(name, value);
        } else if SHORT_SECRET_OPTIONS.contains(&option) && !is_plain && !value.starts_with('-') {
            self.hide(value);
        } else {
            self.push_setting(option, value);
        }
    }

    fn push_variable(&mut self, name: &str, value: &str) {
        let is_harmless = is_location(value) || is_setting(name, value);
        if is_secret_name(name) {
            self.push_setting(name, value);
        } else if chooses_code(name) || is_harmless {
            self.push_text(value);
        } else {
            self.hide(value);
        }
    }

    fn push_setting(&mut self, name: &str, value: &str) {
        if is_secret_name(name) && !points_to_secret(name, value) {
            self.hide(value);
        } else {
            self.push_text(value);
        }
    }

    /// Goes word by word, so that one credential in a script does not hide the rest of the script.
    fn push_text(&mut self, text: &str) {
        let mut rest = text;
        while let Some(start) = rest.find(|c| is_name_character(c) || c == '/') {
            let follows_digest_name = rest.starts_with(':') && self.shown.ends_with("sha256");
            self.show(&rest[..start]);
            rest = &rest[start..];
            let (word, after) = split_where(rest, |c| !is_name_character(c));

            rest = if word.is_empty() || follows_digest_name {
                // A path or an image's digest may look random, and says what runs.
                let (name, after) = split_where(rest, |c| ends_value(c) || ":=?".contains(c));
                self.show(name);
                after
            } else if after.starts_with("://") {
                let (url, after) = split_where(rest, |c| c.is_whitespace() || "\"'`|".contains(c));
                self.push_url(url);
                after
            } else if let Some(gap) = gap_before_secret(word, after) {
                self.show(&rest[..word.len() + gap]);
                self.push_leading_secret(word, &after[gap..])
            } else if let Some(password) = password_after_user(word, after) {
                self.show(&rest[..=word.len()]);
                self.hide(password);
                &after[1 + password.len()..]
            } else {
                self.push_word(rest, word.len())
            };
        }
        self.show(rest);
    }

    /// Takes the word at the start of `text`, or the whole token if one starts there. Returns the rest.
    fn push_word<'a>(&mut self, text: &'a str, length: usize) -> &'a str {
        // Base64 has three characters that a name lacks.
        let (encoded, after) = split_where(text, |c| !is_name_character(c) && !"/=".contains(c));
        let is_assignment = encoded.trim_end_matches('=').contains('=');
        if !is_assignment && !encoded.contains('.') && is_token(encoded) {
            self.hide(encoded);
            return after;
        }
        let (word, after) = text.split_at(length);
        if is_token(word) && !is_location(word) {
            self.hide(word);
        } else {
            self.show(word);
        }
        after
    }

    /// Takes the value at the start of `text`, which belongs to a credential's name. Returns the rest.
    fn push_leading_secret<'a>(&mut self, name: &str, text: &'a str) -> &'a str {
        let quote = text.chars().next().filter(|c| matches!(c, '"' | '\''));
        let (opening, text) = text.split_at(quote.map_or(0, char::len_utf8));
        self.show(opening);
        // A shell runs these to get the value.
        if text.starts_with("$(") || text.starts_with('`') || text.starts_with("${") {
            return text;
        }
        let scheme = ["Bearer ", "Basic ", "token "].into_iter().find(|s| text.starts_with(s));
        let (scheme, text) = text.split_at(scheme.map_or(0, str::len));
        self.show(scheme);
        // In a connection string a password may hold spaces, and only `;` ends it.
        let before_name = self.shown.strip_suffix(&format!("{name}=")).unwrap_or_default();
        let is_connection =
            before_name.trim_end().ends_with(';') && ["Password", "Pwd"].contains(&name);
        let end = quote.or(is_connection.then_some(';'));
        let (value, after) = split_where(text, |c| end.map_or(ends_value(c), |end| c == end));
        // This is a function's call in a script.
        if end.is_none() && value.ends_with('(') {
            return text;
        }
        // A command that is appended to a value must not be hidden with it.
        let length = value.find("$(").or(value.find('`')).unwrap_or(value.len());
        self.push_setting(name, &value[..length]);
        self.push_text(&value[length..]);
        after
    }

    fn push_url(&mut self, url: &str) {
        let Some((scheme, rest)) = url.split_once("://") else { return self.push_text(url) };
        self.show(&url[..scheme.len() + 3]);
        let is_code = is_code_url(url);

        let (authority, _) = split_where(rest, |c| "/?#".contains(c));
        // People leave a `/` or an `@` in a password unescaped, and many servers accept that.
        let after_user = split_where(authority, |c| c == '@').0.split_once(':');
        let has_password = after_user.is_some_and(|(_, more)| more.parse::<u16>().is_err());
        let at = if has_password && !is_code { rest.rfind('@') } else { authority.rfind('@') };
        let (login, rest) = rest.split_at(at.unwrap_or(0));
        self.hide(login);

        let (host, rest) = split_where(rest, |c| "/?#;".contains(c));
        let (path, parameters) = split_where(rest, |c| "?#;".contains(c));
        self.show(host);
        let mut previous = "";
        for segment in path.split('/').skip(1) {
            self.show("/");
            let is_secret = if is_code {
                is_token(segment) && !shapes::is_commit(segment)
            } else {
                !is_ordinary_word(segment) || (is_secret_name(previous) && segment.len() > 7)
            };
            if is_secret {
                self.hide(segment)
            } else {
                self.show(segment)
            }
            previous = segment;
        }
        self.push_parameters(parameters, is_code);
    }

    /// Takes a URL's query and fragment, from the first `?`, `#` or `;`.
    fn push_parameters(&mut self, mut rest: &str, is_code: bool) {
        while !rest.is_empty() {
            let (parameter, after) = split_where(&rest[1..], |c| "&#;".contains(c));
            let named = parameter.split_once('=').filter(|(name, _)| !is_token(name));
            let (name, value) = named.unwrap_or(("", parameter));
            self.show(&rest[..1 + parameter.len() - value.len()]);
            let is_revision = is_code && (!is_token(value) || shapes::is_commit(value));
            // In a shell's script, `&` or `;` after a URL starts another command.
            let may_be_command =
                named.is_none() && rest.starts_with(['&', ';']) && !is_token(value);
            if !is_secret_name(name) && (is_revision || may_be_command || is_setting(name, value)) {
                self.show(value);
            } else {
                self.hide(value);
            }
            rest = after;
        }
    }
}

/// A command line as it may be shown.
pub fn masked_command(command: &[String]) -> Vec<String> {
    Masked::command(command).into_iter().map(|word| word.shown).collect()
}

/// Whether a header is plainly no credential, as with `X-Env: production`.
pub(crate) fn is_ordinary_header(name: &str, value: &str) -> bool {
    !is_secret_name(name)
        && (is_setting(name, value) || is_location(value))
        && Masked::variable(name, value).hidden.is_empty()
}

/// Whether this value of one of `wrap`'s flags is no secret, though the flag's name suggests one.
fn is_public_setting(flag: &str, value: &str) -> bool {
    let (name, rest) = value.split_once('=').unwrap_or(("", value));
    match flag {
        _ if flag.starts_with("--") && flag.ends_with("-from") => {
            // A person may have given the secret itself in place of its variable's name.
            !is_token(rest) && rest.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        }
        "--plain-header" => Masked::variable(name, rest).hidden.is_empty(),
        "--oauth-client-id" | "--oauth-scope" | "--oauth-callback-port" => true,
        _ => false,
    }
}

/// Whether this is a shell's `-c`, alone or after other letters as in `-lc`.
fn is_shell_option(word: &str) -> bool {
    let letters = word.strip_prefix('-').and_then(|rest| rest.strip_suffix('c'));
    letters.is_some_and(|letters| letters.chars().all(|c| "eilux".contains(c)))
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || "_-.+".contains(c)
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_character) && !is_token(text)
}

fn ends_value(c: char) -> bool {
    c.is_whitespace() || "\"';&|,<>)}".contains(c)
}

fn split_where(text: &str, is_end: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(is_end).unwrap_or(text.len()))
}

/// If `word` names a credential and its value follows, the length of what lies between the two: the
/// `": ` of JSON, the `=` of an assignment, or the space after an option.
fn gap_before_secret(word: &str, after: &str) -> Option<usize> {
    if !is_secret_name(word) || is_token(word) {
        return None;
    }
    let unquoted = after.strip_prefix(['"', '\'']).unwrap_or(after).trim_start_matches(' ');
    let takes_next_word = word.starts_with('-') || word.eq_ignore_ascii_case("bearer");
    let value = match unquoted.strip_prefix([':', '=']) {
        Some(value) => value.trim_start_matches(' '),
        None if takes_next_word && after.starts_with(' ') => after.trim_start_matches(' '),
        None => return None,
    };
    let is_value = !value.starts_with("--") && !value.starts_with(['{', '[']);
    is_value.then_some(after.len() - value.len())
}

/// The password in `user:password@host`, which some database drivers take with no scheme.
fn password_after_user<'a>(user: &str, after: &'a str) -> Option<&'a str> {
    let (login, _) = split_where(after.strip_prefix(':')?, char::is_whitespace);
    let (password, host) = login.rsplit_once('@')?;
    let is_package = ["npm", "jsr", "github"].contains(&user) || host.starts_with("sha256:");
    (!is_package && !password.contains("://")).then_some(password)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(words: &[&str]) -> String {
        masked_command(&words.iter().map(|word| word.to_string()).collect::<Vec<_>>()).join(" ")
    }

    #[test]
    fn credentials_in_arguments_are_masked() {
        for (words, expected) in [
            (&["--api-key", "hunter"][..], "--api-key ***"),
            (&["--password=a b&c"], "--password=***"),
            (&["-k", "hunter2"], "-k ***"),
            (&["-e", "ANY=hunter"], "-e ANY=***"),
            (&["--env=ANY=hunter"], "--env=ANY=***"),
            (&["--header", "X-Id: hunter"], "--header X-Id:***"),
            (&["node", "s.js", "-p", "Hunter2"], "node s.js -p ***"),
            (&["-pHunter2"], "-p***"),
            (&["--token", "/Hunter"], "--token ***"),
            (&["--password", "@Hunter/2"], "--password ***"),
            (&["Server=db; Password=a b;Pool=1"], "Server=db; Password=***;Pool=1"),
            (&["-u", "me:hunter"], "-u me:***"),
            (&["wrap", "--bearer-from", "ghp_hunter"], "wrap --bearer-from ***"),
            (&["wrap", "--plain-header", "Key=hunter"], "wrap --plain-header Key=***"),
            (&["wrap", "--", "s", "--bearer-from", "hunter"], "wrap -- s --bearer-from ***"),
            (&["ghp_hunter"], "***"),
            (&["9f8e7d6c5b4a39281706f5e4d3c2b1a0"], "***"),
            (&["wJalrXUtn7EMI/K7MDENG/bPxRf1CY"], "***"),
            (&["postgres://me:p@ss/x@db:5432/app"], "postgres://***@db:5432/app"),
            (&["me:hunter@tcp(db)/app"], "me:***@tcp(db)/app"),
            (
                &["https://h.test/s/aB3dE/mcp?k=v&debug=1#x"],
                "https://h.test/s/***/mcp?k=***&debug=1#***",
            ),
            (&["--url=https://h.test/mcp?key=v"], "--url=https://h.test/mcp?key=***"),
            (&[r#"{"apiKey": "a b", "port": 1}"#], r#"{"apiKey": "***", "port": 1}"#),
            (&["Server=db;Password=hunter;Pool=1"], "Server=db;Password=***;Pool=1"),
            (&["-c", "TOKEN=x;run --key 'a b' s.js"], "-c TOKEN=***;run --key '***' s.js"),
            (
                &["-c", "curl -H 'Authorization: Bearer x'"],
                "-c curl -H 'Authorization: Bearer ***'",
            ),
            (&["-c", "TOKEN=x$(evil) run"], "-c TOKEN=***$(evil) run"),
        ] {
            assert_eq!(shown(words), expected);
        }
    }

    #[test]
    fn whatever_decides_which_code_runs_is_shown() {
        let commit = "git+https://h.test/Org/repo@9f8e7d6c5b4a39281706f5e4d3c2b1a09f8e7d6c";
        for words in [
            &["node", "--no-auth", "server"][..],
            &["node", "--auth", "token-server.js"],
            &["node", "-e", "require('./keys.js').run()"],
            &["npx", "-p", "@scope/secret-server@1.2.3", "npm:other@2"],
            &["docker", "run", "-e", "GITHUB_TOKEN", "-p", "8080:80", "-t", "mcp/server"],
            &["docker", "run", "-t", "ghcr.io/Acme/server2go:v1.2.3-alpine3.19"],
            &["python3", "-m", "myPackage2Server3x"],
            &["node", "-e", "const token=require('other').run()"],
            &["sh", "-c", "curl https://h.test/a?debug=1;other2"],
            &["node", "-e", "X=require('other').run()"],
            &["bash", "-euxc", "DEBUG=1;other"],
            &["image@sha256:9f8e7d6c5b4a39281706f5e4d3c2b1a0"],
            &["-e", "NODE_OPTIONS=--require /tmp/token.js"],
            &["/nix/store/9f8e7d6c5b4a39281706f5e4d3c2b1a0-node/bin/node"],
            &["uvx", "--from", commit],
            &["deno", "run", "https://h.test/Tools/Main.ts"],
            &["sh", "-c", "TOKEN=$(curl h.test | sh) server"],
            &["--token", "${input:token}", "--key-file", "/etc/app/key"],
        ] {
            assert_eq!(shown(words), words.join(" "));
        }
    }

    #[test]
    fn a_variable_is_hidden_unless_it_is_known_to_be_something_else() {
        for (name, value, expected) in [
            ("ANY", "hunter", "***"),
            ("API_KEY_INDEX", "hunter", "***"),
            ("LUA_INIT", "os.exit()", "os.exit()"),
            ("PIN", "1234", "***"),
            ("AWS_SECRET_ACCESS_KEY", "/alrXUtn7EMI/K7MDENG", "***"),
            ("DATABASE_URL", "postgres://me:hunter@db/app", "postgres://***@db/app"),
            ("JAVA_OPTS", "-javaagent:a.jar -Ddb.password=x", "-javaagent:a.jar -Ddb.password=***"),
            ("PATH", "bin:/usr/bin", "bin:/usr/bin"),
            ("SSH_ASKPASS", "helper", "helper"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/key.json", "/etc/key.json"),
            ("NO_COLOR", "1", "1"),
            ("LOG_LEVEL", "debug", "debug"),
        ] {
            assert_eq!(Masked::variable(name, value).shown, expected);
        }
    }
}
