//! Headless Chromium with a virtual authenticator, through `tests/browser/driver.cjs`.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{World, peers};

pub struct Browser {
    driver: Child,
    answers: BufReader<ChildStdout>,
}

impl Browser {
    pub fn is_installed() -> bool {
        peers(std::thread::current().name().unwrap_or("a test of the page")).is_some()
    }

    pub fn start() -> Self {
        let packages = peers("the browser").unwrap().join("browser/node_modules");
        assert!(packages.exists(), "run .ci/install-browser first");
        let mut driver = Command::new("node")
            .arg(World::repository().join("tests/browser/driver.cjs"))
            .env("NODE_PATH", packages)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self { answers: BufReader::new(driver.stdout.take().unwrap()), driver }
    }

    #[track_caller]
    pub fn act(&mut self, action: Value) -> Value {
        writeln!(self.driver.stdin.as_mut().unwrap(), "{action}").unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        let mut answer: Value = serde_json::from_str(&line).expect("the driver answers");
        if let Some(error) = answer["error"].as_str() {
            panic!("{action} failed: {error}");
        }
        answer["value"].take()
    }

    #[track_caller]
    pub fn string(&mut self, action: Value) -> String {
        self.act(action).as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn visit(&mut self, url: &str) {
        self.act(json!(["visit", url]));
    }

    /// Returns once whatever the click began is over.
    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        self.act(json!(["click", selector]));
    }

    #[track_caller]
    pub fn press(&mut self, button: &str) {
        self.click(&format!("button:visible:text-is({button:?})"));
    }

    /// Types once the page takes input, and returns once whatever that began is over.
    #[track_caller]
    pub fn keys(&mut self, text: &str) {
        for action in [json!(["calm"]), json!(["type", text]), json!(["calm"])] {
            self.act(action);
        }
    }

    /// Presses Tab until the focus is on the control with this text.
    #[track_caller]
    pub fn tab_to(&mut self, text: &str) {
        let has_arrived = (0..60).any(|_| {
            self.act(json!(["key", "Tab"]));
            self.evaluate("document.activeElement.innerText") == text
        });
        assert!(has_arrived, "Tab does not reach {text}");
    }

    /// Waits until this is in view, and returns all that is.
    #[track_caller]
    pub fn sees(&mut self, text: &str) -> String {
        self.act(json!(["sees", text]));
        self.text("body")
    }

    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        self.string(json!(["text", selector]))
    }

    #[track_caller]
    pub fn evaluate(&mut self, script: &str) -> Value {
        self.act(json!(["evaluate", script]))
    }

    /// Asks the host as the page does, with its token. Returns the answer or the refusal.
    #[track_caller]
    pub fn ask(&mut self, route: &str, body: Value) -> Value {
        self.evaluate(&format!(
            "import('/api.js').then(api => api.ask({route:?}, {body})).catch(e => ({{reason: e.reason}}))"
        ))
    }

    /// Has the passkey sign a challenge. Returns `{credential_id, proof}`.
    #[track_caller]
    pub fn touch(&mut self, challenge: &Value) -> Value {
        self.evaluate(&format!("import('/passkey.js').then(passkey => passkey.sign({challenge}))"))
    }

    /// Holds the view to axe-core and to a phone's width. `COUNTERSIGN_SCREENSHOTS` names a folder for
    /// pictures of it.
    #[track_caller]
    pub fn inspect(&mut self, name: &str) {
        let folder =
            std::env::var("COUNTERSIGN_SCREENSHOTS").ok().filter(|f| Path::new(f).is_dir());
        assert_eq!(self.act(json!(["inspect", name, folder])), json!([]));
    }
}

impl Drop for Browser {
    /// Waiting closes the driver's input, at which it closes Chromium.
    fn drop(&mut self) {
        let _ = self.driver.wait();
    }
}
