//! Recognising credentials, and the things that must not be mistaken for them, by name and by shape.

/// A name that contains one of these is a credential's.
const SECRET_PARTS: [&str; 10] = [
    "token",
    "secret",
    "passw",
    "passphrase",
    "credential",
    "cookie",
    "apikey",
    "accesskey",
    "authorization",
    "bearer",
];
/// So is a name with a word that ends in one of these.
const SECRET_ENDINGS: [&str; 6] = ["key", "keys", "auth", "pwd", "dsn", "signature"];
/// So is a name with one of these as a whole word.
const SECRET_WORDS: [&str; 8] = ["pass", "pw", "pat", "pin", "sig", "jwt", "creds", "license"];

/// How well-known services begin their tokens.
const TOKEN_PREFIXES: [&str; 19] = [
    "sk-",
    "sk_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "eyJ",
    "AKIA",
    "AIza",
    "hf_",
    "ntn_",
    "lin_api_",
    "tvly-",
];

/// The last words of variables that make a program load, run or download other code.
const CODE_ENDINGS: &[&str] = &[
    "path",
    "options",
    "opts",
    "opt",
    "flags",
    "args",
    "home",
    "preload",
    "libraries",
    "lib",
    "askpass",
    "command",
    "cmd",
    "shell",
    "editor",
    "pager",
    "browser",
    "startup",
    "registry",
    "index",
    "proxy",
    "plugins",
    "helper",
    "script",
    "init",
    "bin",
    "binary",
    "exec",
    "executable",
    "program",
    "package",
    "module",
    "image",
    "entrypoint",
    "loader",
    "require",
    "cc",
    "cxx",
    "phprc",
    "classpath",
    "zdotdir",
];
/// The beginnings of more such variables.
const CODE_PREFIXES: [&str; 14] = [
    "ld_",
    "dyld_",
    "node_",
    "python",
    "perl",
    "ruby",
    "bash_",
    "npm_config_",
    "uv_",
    "pip_",
    "git_",
    "dotnet_",
    "deno_",
    "bun_",
];
const CODE_EXTENSIONS: [&str; 20] = [
    ".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".pl", ".php", ".sh", ".jar", ".so", ".dylib",
    ".dll", ".exe", ".wasm", ".whl", ".tgz", ".gz", ".zip", ".git",
];

/// The last words of names whose values are ordinary settings.
const SETTING_ENDINGS: [&str; 19] = [
    "level",
    "mode",
    "env",
    "region",
    "host",
    "hostname",
    "port",
    "tools",
    "toolsets",
    "transport",
    "dir",
    "directory",
    "file",
    "lang",
    "tz",
    "timeout",
    "version",
    "profile",
    "model",
];

fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    words(name).last().is_some_and(|last| endings.contains(&last.as_str()))
}

/// Whether an option, variable or key of this name takes a credential.
pub(super) fn is_secret_name(name: &str) -> bool {
    let is_secret = |word: &String| {
        SECRET_PARTS.iter().any(|part| word.contains(part))
            || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
            || SECRET_WORDS.contains(&word.as_str())
    };
    !name.starts_with("--no-") && words(name).iter().any(is_secret)
}

/// Whether a variable of this name can change which code a program runs.
pub(super) fn chooses_code(name: &str) -> bool {
    let lowercase = name.to_lowercase();
    ends_in(name, CODE_ENDINGS)
        || lowercase == "env"
        || CODE_PREFIXES.iter().any(|prefix| lowercase.starts_with(prefix))
}

/// For a credential's name: whether the value is not the credential, and only says where it is or which
/// program gives it, as with `--key-file /etc/key` or `TOKEN_COMMAND=pass`.
pub(super) fn points_to_secret(name: &str, value: &str) -> bool {
    let names_a_program = ends_in(name, &["command", "cmd", "helper", "script", "options", "opts"]);
    // `GIT_CONFIG_KEY_0` holds the name of one of git's settings.
    let is_git_setting = name.starts_with("GIT_CONFIG_KEY_");
    // A password may start with a slash too.
    let is_one_name = value.strip_prefix('/').is_some_and(|rest| !rest.contains(['/', '.']));
    names_a_program || is_git_setting || (is_location(value) && !is_one_name)
}

/// Whether the value is a switch, a small number, or plain text under a setting's name.
pub(super) fn is_setting(name: &str, value: &str) -> bool {
    let is_switch = ["true", "false", "yes", "no", "on", "off"].contains(&&*value.to_lowercase());
    let is_small_number = value.len() <= 3 && value.chars().all(|c| c.is_ascii_digit());
    is_switch || is_small_number || (ends_in(name, &SETTING_ENDINGS) && !is_token(value))
}

/// Whether the text is a URL, a path, a script or a package, which says where something is.
pub(super) fn is_location(text: &str) -> bool {
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| text.starts_with(start));
    let is_base64 = text.chars().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c));
    let is_package = text.starts_with('@') && text.contains('/') && text == text.to_lowercase();
    let scheme = text.split_once("://").map(|(scheme, _)| scheme);
    scheme.is_some_and(|scheme| scheme.chars().all(|c| c.is_ascii_lowercase() || "+:".contains(c)))
        || (is_path && !(is_base64 && is_token(text)))
        || is_package
        || has_code_extension(text)
}

fn has_code_extension(text: &str) -> bool {
    CODE_EXTENSIONS.iter().any(|extension| text.ends_with(extension))
}

/// Whether a URL names a file, a repository or a script, and not a service.
pub(super) fn is_code_url(url: &str) -> bool {
    let without_query = url.split(['?', '#']).next().unwrap_or(url);
    url.starts_with("git") || url.starts_with("file:") || has_code_extension(without_query)
}

/// Whether the text ends with a git commit's id.
pub(super) fn is_commit(text: &str) -> bool {
    let id = text.rsplit('@').next().unwrap_or(text);
    id.len() == 40 && id.chars().all(|c| c.is_ascii_hexdigit())
}

/// Whether the text is only a client's placeholder for a value, such as `${env:TOKEN}`.
pub(super) fn is_reference(text: &str) -> bool {
    let inside = text.strip_prefix("${").or(text.strip_prefix("{env:"));
    let name = inside.and_then(|inside| inside.strip_suffix('}'));
    // `${TOKEN:-value}` holds a value of its own.
    name.is_some_and(|name| {
        !name.contains(":-") && name.chars().all(|c| c.is_alphanumeric() || "_-:".contains(c))
    })
}

/// Whether the text is made of short lowercase words and numbers, as in `mcp`, `v1` or `read-only`.
pub(super) fn is_ordinary_word(text: &str) -> bool {
    let is_ordinary = |part: &str| {
        let is_word = part.len() <= 15 && part.chars().all(|c| c.is_ascii_lowercase());
        let is_version = part.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
        is_word || (is_version && part.len() <= 4)
    };
    !is_token(text) && text.split(['-', '_', '.', '@']).all(is_ordinary)
}

/// Whether the text begins as a known token does, or looks randomly generated.
pub(super) fn is_token(text: &str) -> bool {
    if TOKEN_PREFIXES.iter().any(|prefix| text.starts_with(prefix)) {
        return true;
    }
    // Names keep their digits together and at the ends of words. Random text scatters them.
    let bytes = text.as_bytes();
    let scattered =
        bytes.windows(2).filter(|w| w[0].is_ascii_digit() && w[1].is_ascii_alphabetic());
    let case_changes =
        bytes.windows(2).filter(|w| w[0].is_ascii_lowercase() && w[1].is_ascii_uppercase());
    let longest_word = text.split(|c: char| !c.is_ascii_alphanumeric()).map(str::len).max();
    let is_long = text.len() >= 16 && longest_word >= Some(10);
    let has_digit = text.contains(|c: char| c.is_ascii_digit());
    is_long
        && (scattered.count() >= 2
            || case_changes.count() >= 5
            || (has_digit && longest_word >= Some(20)))
}
