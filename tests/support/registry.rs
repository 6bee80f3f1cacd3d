//! A package registry on loopback for npm, cargo and pip. Each finds one package there, `greeting`.

use std::fs;
use std::process::Command;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::World;
use super::service::{Answer, Service};

/// What the package's one constant, `TEXT`, holds.
pub const GREETING: &str = "hello from the registry";
const WHEEL: &str = "greeting-1.0.0-py3-none-any.whl";

pub fn start() -> Service {
    let tar = "tar -czf archive *";
    let node = archive(
        tar,
        &[
            ("package/package.json", r#"{"name": "greeting", "version": "1.0.0"}"#),
            ("package/index.js", &format!("exports.TEXT = '{GREETING}';")),
        ],
    );
    let rust = archive(
        tar,
        &[
            (
                "greeting-1.0.0/Cargo.toml",
                "[package]\nname = 'greeting'\nversion = '1.0.0'\nedition = '2021'",
            ),
            ("greeting-1.0.0/src/lib.rs", &format!("pub const TEXT: &str = {GREETING:?};")),
        ],
    );
    let python = archive(
        "python3 -m zipfile --create archive *",
        &[
            ("greeting.py", &format!("TEXT = '{GREETING}'")),
            (
                "greeting-1.0.0.dist-info/METADATA",
                "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0.0\n",
            ),
            (
                "greeting-1.0.0.dist-info/WHEEL",
                "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            ),
            ("greeting-1.0.0.dist-info/RECORD", ""),
        ],
    );

    Service::start(move |asked| {
        let origin = format!("http://{}", asked.header("host"));
        match asked.path.as_str() {
            "/npm/greeting" => {
                let dist = json!({"tarball": format!("{origin}/npm/greeting.tgz")});
                let versions =
                    json!({"1.0.0": {"name": "greeting", "version": "1.0.0", "dist": dist}});
                Answer::json(
                    200,
                    json!({"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": versions}),
                )
            }
            "/npm/greeting.tgz" => Answer::new(200, node.clone()),
            "/cargo/config.json" => {
                Answer::json(200, json!({"dl": format!("{origin}/cargo/crates")}))
            }
            "/cargo/gr/ee/greeting" => {
                let sum = hex::encode(Sha256::digest(&rust));
                Answer::json(
                    200,
                    json!({"name": "greeting", "vers": "1.0.0", "deps": [], "features": {}, "cksum": sum}),
                )
            }
            "/cargo/crates/greeting/1.0.0/download" => Answer::new(200, rust.clone()),
            "/pip/greeting/" => {
                Answer::new(200, format!("<!DOCTYPE html><a href='{WHEEL}'>{WHEEL}</a>"))
                    .header("content-type", "text/html")
            }
            path if path.ends_with(WHEEL) => Answer::new(200, python.clone()),
            _ => Answer::new(404, ""),
        }
    })
}

/// `script` packs the files in its folder as `archive`.
fn archive(script: &str, files: &[(&str, &str)]) -> Vec<u8> {
    let world = World::bare();
    files.iter().for_each(|(name, content)| drop(world.file(name, content)));
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).current_dir(&world.work).env("PATH", "/usr/local/bin:/usr/bin:/bin");
    World::finish(&mut shell).ok();
    fs::read(world.work.join("archive")).unwrap()
}
