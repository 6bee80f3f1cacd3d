//! Taking restricted files out of what `git status` and `git diff` print.
//!
//! The host has asked git which files are in the output. So if one of them is not found here, the
//! output is in a form that these functions do not understand, and they return nothing.

/// Without the lines that name something inside one of these folders.
pub(crate) fn status(text: &str, folders: &[&str]) -> Option<String> {
    let names = |line: &str, folder: &str| {
        let starts = |path: &String| ['\t', ' ', '"'].map(|before| format!("{before}{path}/"));
        spellings(folder).iter().flat_map(starts).any(|start| line.contains(&start))
    };
    without(without_colour(text).split_inclusive('\n').collect(), folders, names)
}

/// Git quotes any escape character in a name, so each one that is left starts a colour.
fn without_colour(text: &str) -> String {
    let mut parts = text.split('\x1b');
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| part.split_once('m').map_or(part, |(_, after)| after));
    [first].into_iter().chain(rest).collect()
}

/// How the part of a diff that is about one file starts.
const HEADERS: [&str; 2] = ["diff --", "* Unmerged path "];

/// Without the section of each of these files. A line of content always has a mark before it, so
/// it cannot pass for the header of a section.
pub(crate) fn diff(text: &str, files: &[&str]) -> Option<String> {
    let is_header = |text: &str| HEADERS.iter().any(|header| text.starts_with(header));
    let lines = text.match_indices('\n').map(|(at, _)| at + 1);
    let starts: Vec<_> = lines.filter(|at| is_header(&text[*at..])).collect();
    let ends = starts.iter().copied().chain([text.len()]);
    let sections = [0].into_iter().chain(starts.iter().copied()).zip(ends);
    let names = |section: &str, file: &str| {
        let header = section.lines().next().unwrap_or_default();
        is_header(section) && spellings(file).iter().any(|path| has_path(header, path))
    };
    without(sections.map(|(start, end)| &text[start..end]).collect(), files, names)
}

fn without(parts: Vec<&str>, paths: &[&str], names: impl Fn(&str, &str) -> bool) -> Option<String> {
    let all_found = paths.iter().all(|path| parts.iter().any(|part| names(part, path)));
    let kept = parts.into_iter().filter(|part| !paths.iter().any(|path| names(part, path)));
    all_found.then(|| kept.collect())
}

/// Whether the header has this whole path, alone or after a prefix such as `a/`.
fn has_path(header: &str, path: &str) -> bool {
    header.match_indices(path).any(|(at, _)| {
        let (before, after) = (&header.as_bytes()[..at], &header[at + path.len()..]);
        matches!(before, [.., b' ' | b'"'] | [.., b' ' | b'"', b'a'..=b'z', b'/'])
            && (after.is_empty() || after.starts_with([' ', '"']))
    })
}

/// The path as git quotes it, with `core.quotePath` on and with it off.
fn spellings(path: &str) -> [String; 2] {
    let quoted = |escapes_all: bool| {
        let spell = |c: char| match ("\x07\x08\t\n\x0b\x0c\r\"\\".find(c), c) {
            (Some(at), _) => format!("\\{}", &"abtnvfr\"\\"[at..=at]),
            _ if c.is_ascii_control() || (escapes_all && !c.is_ascii()) => {
                c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect()
            }
            _ => c.to_string(),
        };
        path.chars().map(spell).collect()
    };
    [quoted(true), quoted(false)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn section(header: &str, line: &str) -> String {
        format!("diff --git {header}\n--- a\n+++ b\n@@ -1 +1 @@\n+{line}\n")
    }

    #[test]
    fn only_the_sections_of_restricted_files_go() {
        let kept =
            [section("a/x/.env b/x/.env", "one"), section("a/.env.example b/.env.example", "two")];
        let gone = section("a/.env b/.env", "diff --git a/y b/y");
        let text = format!("Changes:\n{}{gone}{}", kept[0], kept[1]);
        assert_eq!(diff(&text, &[".env"]), Some(format!("Changes:\n{}", kept.concat())));
    }

    #[test]
    fn a_file_is_found_however_git_spells_it() {
        for header in [r#""a/\303\251\t" "b/\303\251\t""#, "\"i/é\\t\" \"w/é\\t\"", "\"é\\t\" new"]
        {
            let text = format!("Changes:\n{}", section(header, "secret"));
            assert_eq!(diff(&text, &["é\t"]).as_deref(), Some("Changes:\n"), "{header}");
        }
    }

    #[test]
    fn output_in_another_form_is_not_passed_on() {
        assert_eq!(diff("Changes:\n\x1b[1mdiff --git a/k b/k\n+secret\n", &["k"]), None);
        assert_eq!(diff(&format!("Changes:\n{}", section("old-k new-k", "secret")), &["k"]), None);
    }

    #[test]
    fn a_conflict_in_a_restricted_file_is_left_out() {
        let kept = section("a/x b/x", "one");
        let text = format!("Changes:\n{kept}* Unmerged path priv/k\n");
        assert_eq!(diff(&text, &["priv/k"]), Some(format!("Changes:\n{kept}")));
    }

    #[test]
    fn colour_hides_no_name_from_the_filter() {
        let text =
            "\t\x1b[31mmodified:   priv/k\x1b[m\n\t\x1b[31mpriv/new\x1b[m\n\t\x1b[31ma\x1b[m\n";
        assert_eq!(status(text, &["priv"]).as_deref(), Some("\ta\n"));
    }

    #[test]
    fn a_status_loses_the_names_inside_a_folder() {
        let text = "Changed:\n\tmodified:   priv/k\n\tmodified:   src/priv/k\n\tpriv/new\n";
        assert_eq!(
            status(text, &["priv"]).as_deref(),
            Some("Changed:\n\tmodified:   src/priv/k\n")
        );
    }
}
