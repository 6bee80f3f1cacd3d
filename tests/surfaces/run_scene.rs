//! A run in force, with sites in each state and changed files, for the page and the terminal UI.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::run::Project;
use crate::support::{Terminal, eventually};

/// What the hidden files hold.
pub const SECRET: &str = "hush-hush";

pub struct RunScene {
    pub run: Terminal,
    pub project: Project,
    /// A server of the test's own, which the run has asked for and been granted.
    pub approved: String,
    commands: usize,
}

/// Answers each request with an empty page. Returns its site.
fn serve() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let site = format!("localhost:{}", listener.local_addr().unwrap().port());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
        }
    });
    site
}

impl RunScene {
    /// No run has started yet. None if the test has to be skipped.
    pub fn project(test: &str) -> Option<Project> {
        let project = Project::offline(test)?;
        project.trust_policy(&format!(
            "forbid (principal, action, resource in Path::\"{}\");\n\
             forbid (principal, action, resource in Site::\"forbidden.test\");",
            project.path("private")
        ));
        let lines: String = (1..=40).map(|n| format!("line {n}\n")).collect();
        project.file("src/a.rs", &lines);
        project.file("src/b.rs", "kept\n");
        project.file(".env", SECRET);
        Some(project)
    }

    /// The sites under `.test` are never allowed a connection, so none is looked up.
    pub fn start(project: Project) -> Self {
        let shell =
            ["sh", "-c", "echo ready-$((6 * 7)); while read -r line; do eval \"$line\"; done"];
        let run = project.start(&["--site", "signed.test", "--actor", "claude"], &shell);
        run.sees("ready-42");
        let mut scene = Self { run, project, approved: serve(), commands: 0 };
        scene.inside("sed -i 's|line 20|<b>new</b> words|' src/a.rs; rm src/b.rs");
        scene.inside(r"printf '\0\1' >logo.png; echo made >$(printf '<i>\033c')");
        scene.project.file(".env.local", SECRET);
        scene.project.file("private/plans", SECRET);

        scene.inside("curl -s http://forbidden.test/");
        let id = scene.ask_for(&scene.approved.clone());
        scene.project.approve(&id, "session").ok();
        scene.inside("wait");
        let id = scene.ask_for("denied.test");
        scene.project.world.run(&["deny", &id]).ok();
        scene.inside("wait");
        scene.ask_for("waiting.test");
        scene
    }

    /// Runs a command line inside the run, to its end.
    pub fn inside(&mut self, line: &str) {
        self.commands += 1;
        self.run.press(&format!("{line}\recho done-$((0 + {}))-\r", self.commands));
        self.run.sees(&format!("done-{}-", self.commands));
    }

    /// Starts a connection that has to ask, and returns its request.
    pub fn ask_for(&mut self, site: &str) -> String {
        self.inside(&format!("curl -s http://{site}/ >/dev/null &"));
        eventually(&format!("a request for {site}"), || {
            let waiting = self.project.list(&["pending"]);
            let found = waiting.iter().find(|it| it["resource"] == format!("site:{site}"))?;
            found["id"].as_str().map(str::to_owned)
        })
    }

    pub fn read(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.project.path(name)).ok()
    }

    #[track_caller]
    pub fn assert_restored(&self) {
        assert!(self.read("src/a.rs").unwrap().contains("line 20\n"));
        assert_eq!([self.read("src/b.rs"), self.read("logo.png")], [Some("kept\n".into()), None]);
        for hidden in [".env", ".env.local", "private/plans"] {
            assert_eq!(self.read(hidden).as_deref(), Some(SECRET));
        }
    }
}
