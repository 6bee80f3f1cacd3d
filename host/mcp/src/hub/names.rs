//! The names that tools have behind one endpoint. A name depends on its server and tool alone, so it
//! stays the same as other servers come and go.

use countersign_consent::Digest;

/// Clients add a prefix of their own, and cap the whole at about 64 characters.
const MAX_CHARS: usize = 48;
const MAX_SERVER_CHARS: usize = 20;

fn plain(name: &str, limit: usize) -> String {
    let keep = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    name.chars().take(limit).map(keep).collect()
}

/// How the names of a server's tools begin. Two servers may share this.
pub(super) fn prefix(server: &str) -> String {
    format!("{}__", plain(server, MAX_SERVER_CHARS))
}

/// `SERVER__TOOL`. Where that had to be changed, or could be split in two ways, a digest is added.
pub(super) fn exposed(server: &str, tool: &str) -> String {
    let name = prefix(server) + &plain(tool, MAX_CHARS);
    if name.len() <= MAX_CHARS && name.split_once("__") == Some((server, tool)) {
        return name;
    }
    let digest = Digest::of_value(&(server, tool)).hex();
    format!("{}-{}", plain(&name, MAX_CHARS - 9), &digest[..8])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_names_are_joined() {
        assert_eq!(exposed("fs", "read_file"), "fs__read_file");
    }

    #[test]
    fn names_that_would_collide_stay_apart_and_within_the_limit() {
        let long = "x".repeat(80);
        let pairs =
            [("a", "_b"), ("a_", "b"), ("a", "b__c"), ("a__b", "c"), ("a", "b.c"), ("a", "b_c")];
        let longer =
            [("é", "t"), ("ü", "t"), (&long[..64], "t"), ("a", &long[..79]), ("a", &long[..])];
        let names: std::collections::HashSet<_> =
            pairs.iter().chain(&longer).map(|(s, t)| exposed(s, t)).collect();
        assert_eq!(names.len(), pairs.len() + longer.len());
        assert!(
            names.iter().all(|name| name.len() <= MAX_CHARS && *name == plain(name, MAX_CHARS))
        );
        assert!(
            longer.iter().all(|(server, tool)| exposed(server, tool).starts_with(&prefix(server)))
        );
    }
}
