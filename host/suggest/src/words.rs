//! Splitting names and descriptions into words.

/// The words of `repo_path`, `repo-path`, `repoPath` or `repoURLPath`, in lower case.
pub(crate) fn split(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let before = index.checked_sub(1).map(|index| letters[index]);
        // The `s` of `imageURLs` starts no word.
        let is_plural = letters[index + 1..] == ['s'];
        let begins_word = letters.get(index + 1).is_some_and(|it| it.is_lowercase()) && !is_plural;
        let is_boundary = letter.is_uppercase()
            && before.is_some_and(|before| !before.is_uppercase() || begins_word);
        spaced.extend(is_boundary.then_some(' '));
        spaced.extend(letter.to_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.map(str::to_owned).collect()
}

/// A noun without its plural ending.
pub(crate) fn singular(word: &str) -> String {
    if let Some(stem) = word.strip_suffix("ies").filter(|stem| stem.len() > 1) {
        return format!("{stem}y");
    }
    if ["sses", "ches", "shes", "xes"].iter().any(|ending| word.ends_with(ending)) {
        return word[..word.len() - 2].to_owned();
    }
    let is_plural = word.len() > 2 && !["ss", "us", "sis"].iter().any(|it| word.ends_with(it));
    word.strip_suffix('s').filter(|_| is_plural).unwrap_or(word).to_owned()
}

/// Whether a word is in a list of words that are separated by spaces.
pub(crate) fn is_in(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

/// Whether any of these words, or its singular, is in such a list.
pub(crate) fn any_in(list: &str, words: &[String]) -> bool {
    words.iter().any(|word| is_in(list, word) || is_in(list, &singular(word)))
}
