//! Real package managers inside a run, with the person's own registry settings and no profile of theirs.

use std::os::unix::fs::symlink;

use crate::support::model::Client;
use crate::support::ordinary_user::TOOLCHAINS;
use crate::support::registry::{self, GREETING};
use crate::support::run::Project;
use crate::support::service::Service;
use crate::support::{assert_has, assert_lacks, peers};

/// Runs a script that fetches the registry's package and prints its text. The person's password for the
/// registry, `hunter2`, must reach neither the script nor the registry.
fn fetches_and_builds(project: &Project, registry: &Service, script: &str) {
    let site = registry.origin().replace("http://", "");
    let ran = project.run(&["--site", &site], script).ok();
    assert_has(&ran.out, GREETING);
    assert_lacks(&ran.out, "hunter2");
    assert!(registry.asked().iter().all(|asked| !asked.headers.contains_key("authorization")));
}

#[test]
fn cargo_from_rustup_fetches_and_builds() {
    let Some(_) = peers("cargo in a run") else { return };
    let Some(mut project) = Project::offline("cargo in a run") else { return };
    let registry = registry::start();
    let index = format!("sparse+{}/cargo/", registry.origin());
    project.home_file(
        ".cargo/config.toml",
        &format!(
            "[source.crates-io]\nreplace-with = 'mirror'\n[registries.mirror]\nindex = '{index}'\ntoken = 'hunter2'\n"
        ),
    );
    project.home_file(".cargo/credentials.toml", "[registry]\ntoken = 'hunter2'\n");
    symlink(&TOOLCHAINS.cargo_bin, project.top.join(".cargo/bin")).unwrap();
    symlink(&TOOLCHAINS.rustup, project.top.join(".rustup")).unwrap();
    project.add_to_path(project.top.join(".cargo/bin"));
    project.file(
        "Cargo.toml",
        "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\ngreeting = '1'\n",
    );
    project.file("src/main.rs", "fn main() { println!(\"{}\", greeting::TEXT) }");

    fetches_and_builds(&project, &registry, "cat ~/.cargo/*.toml; cargo run --quiet");
    assert!(!project.top.join(".cargo/registry").exists(), "the download is in the private home");
}

#[test]
fn npm_from_a_folder_of_the_persons_fetches_and_builds() {
    let Some(peers) = peers("npm in a run") else { return };
    let Some(mut project) = Project::offline("npm in a run") else { return };
    let registry = registry::start();
    let address = registry.origin().replace("http:", "");
    project.home_file(
        ".npmrc",
        &format!("registry=http:{address}/npm/\n{address}/npm/:_authToken=hunter2\n"),
    );
    let [node, _] = Client::program_folders(&peers);
    project.add_to_path(node);
    project
        .file("package.json", r#"{"scripts": {"build": "node -p \"require('greeting').TEXT\""}}"#);

    fetches_and_builds(&project, &registry, "cat ~/.npmrc; npm install greeting && npm run build");
}

#[test]
fn pip_fetches_into_a_virtual_environment() {
    let Some(_) = peers("pip in a run") else { return };
    let Some(mut project) = Project::offline("pip in a run") else { return };
    let registry = registry::start();
    let index = registry.origin().replace("://", "://pat:hunter2@");
    project.home_file(".config/pip/pip.conf", &format!("[global]\nindex-url = {index}/pip/\n"));
    project.add_to_path(TOOLCHAINS.python.join("bin"));

    let script = "cat ~/.config/pip/pip.conf; python3 -m venv --without-pip .venv &&
                  python3 -m pip --python .venv/bin/python install greeting &&
                  .venv/bin/python -c 'import greeting; print(greeting.TEXT)'";
    fetches_and_builds(&project, &registry, script);
}
