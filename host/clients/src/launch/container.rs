//! Finding the image in `docker run`.

/// The long options of Docker and Podman that take no value. All of their others take one.
const SWITCHES: &[&str] = &[
    "--detach",
    "--disable-content-trust",
    "--env-host",
    "--http-proxy",
    "--init",
    "--interactive",
    "--no-healthcheck",
    "--no-hosts",
    "--oom-kill-disable",
    "--privileged",
    "--publish-all",
    "--quiet",
    "--read-only",
    "--replace",
    "--rm",
    "--rmi",
    "--sig-proxy",
    "--tls-verify",
    "--tty",
    "--use-api-socket",
];
const SHORT_SWITCHES: [char; 5] = ['d', 'i', 't', 'P', 'q'];

/// Takes the words after `docker`. None if they run no image, or another program than the image's own.
pub(super) fn image_and_arguments(words: &[String]) -> Option<(&str, &[String])> {
    let words = match after_options(words)? {
        [container, run, rest @ ..] if container == "container" && run == "run" => rest,
        [run, rest @ ..] if run == "run" => rest,
        _ => return None,
    };
    after_options(words)?.split_first().map(|(image, arguments)| (image.as_str(), arguments))
}

fn after_options(mut words: &[String]) -> Option<&[String]> {
    while let Some(option) = words.first().filter(|word| word.starts_with('-')) {
        if option.starts_with("--entrypoint") {
            return None;
        }
        let takes_next_word = match option.strip_prefix("--") {
            Some(name) => !name.is_empty() && !name.contains('=') && !SWITCHES.contains(&&**option),
            // In `-ie`, the value of `e` is the next word. In `-eNAME`, it is the rest of this one.
            None => option[1..].trim_start_matches(SHORT_SWITCHES).len() == 1,
        };
        words = words.get(1 + usize::from(takes_next_word)..)?;
    }
    Some(words)
}
