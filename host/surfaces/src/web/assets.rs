//! The page's files, which are built into the program.

macro_rules! assets {
    ($($kind:literal: $($name:literal),+;)+) => {
        &[$($((concat!("/", $name), $kind, include_str!(concat!("../../assets/", $name))),)+)+]
    };
}

/// The path, content type and text of each file.
pub(super) const ASSETS: &[(&str, &str, &str)] = assets! {
    "text/html; charset=utf-8": "index.html";
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8":
        "chart.css",
        "controls.css",
        "decision.css",
        "detail.css",
        "diff.css",
        "frame.css",
        "history.css",
        "lists.css",
        "page.css",
        "queue.css",
        "runs.css",
        "servers.css",
        "subpage.css";
    "text/javascript; charset=utf-8":
        "api.js",
        "batch.js",
        "chart.js",
        "checkpoints.js",
        "classify.js",
        "confirm.js",
        "decision.js",
        "denial.js",
        "detail.js",
        "diff.js",
        "dom.js",
        "grants.js",
        "history-entry.js",
        "history-form.js",
        "history.js",
        "input.js",
        "labels.js",
        "lines.js",
        "main.js",
        "passkey.js",
        "passphrase.js",
        "queue.js",
        "requests.js",
        "runs.js",
        "scopes.js",
        "selection.js",
        "server-tools.js",
        "servers.js",
        "sets.js",
        "settings.js",
        "shortened.js",
        "sign-in.js",
        "subpage.js";
};
