//! The names of programs, packages and images, without their versions.

/// The name of a program's file, without an ending that only Windows needs.
pub(super) fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.strip_suffix(".exe").or(name.strip_suffix(".cmd")).unwrap_or(name)
}

/// False for a file in the project, which may have any name, unless a package manager put it there.
pub(super) fn is_installed(path: &str) -> bool {
    let path = path.replace('\\', "/");
    let Some((folder, _)) = path.rsplit_once('/') else { return true };
    let first = folder.split('/').next().unwrap_or_default();
    let is_project = ["workspace", "PWD", "PROJECT"].iter().any(|name| first.contains(name));
    let is_variable = first.starts_with(['~', '$', '%', '{']) && !is_project;
    let is_absolute = first.is_empty() || first.ends_with(':') || is_variable;
    let is_managed = format!("/{folder}/").contains("/node_modules/")
        || ["env/bin", "env/Scripts"].iter().any(|end| folder.ends_with(end));
    is_absolute || is_managed
}

/// None for `name@npm:other`, `name@owner/repository` and their like, which install something else.
pub(super) fn npm_name(word: &str) -> Option<String> {
    let word = word.strip_prefix("npm:").unwrap_or(word);
    let at = word.match_indices('@').map(|(at, _)| at).find(|at| *at > 0).unwrap_or(word.len());
    let (name, version) = word.split_at(at);
    let is_archive = version.ends_with(".tgz") || version.ends_with(".tar.gz");
    let is_other = version.contains([':', '/']) || version.starts_with("@.") || is_archive;
    (!is_other && !name.starts_with('-')).then(|| name.to_owned())
}

/// The package that a path beneath `node_modules` is in.
pub(super) fn npm_folder(path: &str) -> Option<String> {
    let parts: Vec<_> = path.split('/').collect();
    let name = parts.get(..if path.starts_with('@') { 2 } else { 1 })?;
    (!parts.contains(&"..")).then(|| name.join("/"))
}

/// PyPI ignores case, and takes `-`, `_` and `.` to be the same. None for `name @ URL` or a path.
pub(crate) fn pypi_name(requirement: &str) -> Option<String> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let end = requirement.find(|c| !is_in_name(c)).unwrap_or(requirement.len());
    let (name, version) = requirement.split_at(end);
    let is_name = name.starts_with(|c: char| c.is_ascii_alphanumeric());
    (is_name && !version.contains([':', '/'])).then(|| name.to_lowercase().replace(['_', '.'], "-"))
}

/// Takes `host/path`, perhaps with `.git` and `@revision` after it.
pub(super) fn repository(address: &str) -> Option<String> {
    let (path, revision) = address.split_once('@').unwrap_or((address, ""));
    let path = path.trim_end_matches('/');
    // In `known.example/path@other.example`, the first part would be a user's name.
    let is_plain = !path.contains("..") && !revision.contains(['@', ':']) && path.contains('/');
    is_plain.then(|| path.strip_suffix(".git").unwrap_or(path).to_lowercase())
}

/// Without its tag, its digest, or the registry that Docker assumes.
pub(crate) fn image_name(image: &str) -> String {
    let image = image.split('@').next().unwrap_or(image);
    let tag = image.rfind(':').filter(|colon| !image[*colon..].contains('/'));
    let image = &image[..tag.unwrap_or(image.len())];
    let image = image.strip_prefix("docker.io/").unwrap_or(image);
    image.strip_prefix("library/").unwrap_or(image).to_owned()
}
