//! Reading the options that a launcher takes before the thing that it starts.

/// A launcher's options, with spaces between them.
#[derive(Clone, Copy)]
pub(super) struct Syntax {
    /// Those that take no value.
    pub(super) switches: &'static str,
    /// Those whose value may be the next word.
    pub(super) values: &'static str,
}

/// The options that have values.
pub(super) struct Options<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Options<'a> {
    /// Also returns the words after the options. Those start with any option that is not known, which
    /// is then no package's or program's name.
    pub(super) fn read(mut words: &'a [String], syntax: Syntax) -> (Self, &'a [String]) {
        let is_among = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
        let is_known_with_value = |word: &str| {
            let name = word.split_once('=').map(|(name, _)| name);
            name.is_some_and(|name| {
                is_among(syntax.values, name) || is_among(syntax.switches, name)
            })
        };
        let mut options = Vec::new();
        loop {
            words = match words {
                [dashes, rest @ ..] if dashes == "--" => return (Self(options), rest),
                [switch, rest @ ..] if is_among(syntax.switches, switch) => rest,
                [option, value, rest @ ..] if is_among(syntax.values, option) => {
                    options.push((option.as_str(), value.as_str()));
                    rest
                }
                [word, rest @ ..] if word.starts_with("--") && is_known_with_value(word) => {
                    options.extend(word.split_once('='));
                    rest
                }
                _ => return (Self(options), words),
            };
        }
    }

    /// The values of the options with any of these names.
    pub(super) fn values(&self, names: &[&str]) -> Vec<&'a str> {
        self.0.iter().filter(|(name, _)| names.contains(name)).map(|(_, value)| *value).collect()
    }
}
