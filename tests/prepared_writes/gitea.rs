//! A stand-in for the part of Gitea's API that the example uses, with the one repository `ana/app`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use countersign_consent::Digest;
use serde_json::{Value, json};

use crate::support::World;
use crate::support::service::{Answer, Asked, Service};

const TOKEN: &str = "gt-77c1d09e";
const REPOSITORY: &str = "/api/v1/repos/ana/app/";

pub struct Gitea {
    pub service: Service,
    repository: Arc<Mutex<Repository>>,
}

#[derive(Default)]
pub struct Repository {
    /// Each branch's files.
    pub branches: BTreeMap<String, BTreeMap<String, String>>,
    pub pulls: Vec<Value>,
    /// What goes wrong with the next write whose path starts with this.
    pub trouble: Option<(&'static str, Trouble)>,
}

pub enum Trouble {
    Status(u16),
    /// No answer comes until the sender is dropped, and the write is not carried out.
    Stall(mpsc::Receiver<()>),
}

impl Gitea {
    /// `main` and `docs` both have `a.md`.
    pub fn start() -> Self {
        let files = BTreeMap::from([("a.md".to_owned(), "one\nsw0rdfish\n".to_owned())]);
        let branches = ["main", "docs"].map(|name| (name.to_owned(), files.clone())).into();
        let repository = Arc::new(Mutex::new(Repository { branches, ..Repository::default() }));
        let shared = repository.clone();
        let service = Service::start(move |asked| {
            let path = asked.path.strip_prefix(REPOSITORY).unwrap();
            let is_hit = |it: &mut (&str, _)| asked.method != "GET" && path.starts_with(it.0);
            let trouble = shared.lock().unwrap().trouble.take_if(is_hit);
            match trouble {
                Some((_, Trouble::Status(status))) => Answer::new(status, "not now"),
                Some((_, Trouble::Stall(until))) => {
                    let _ = until.recv();
                    Answer::new(0, "")
                }
                None => shared.lock().unwrap().answer(path, asked),
            }
        });
        Self { service, repository }
    }

    /// A world in which it is the server `git`, under the `strict` preset and this policy.
    pub fn world(&self, policy: &str) -> World {
        let (world, origin) = (World::bare(), self.service.origin());
        let config =
            format!("[servers.git]\nprovider = 'gitea'\nsettings.gitea.origin = '{origin}'");
        world.fake_plugin("gitea").state_file("config.toml", &config);
        world.state_file("policies/test.cedar", policy);
        let world = world.init("strict");
        world.connect_token("git", "default", TOKEN);
        world
    }

    pub fn repository(&self) -> MutexGuard<'_, Repository> {
        self.repository.lock().unwrap()
    }

    /// Every request so far, as `PUT contents/a.md`.
    pub fn requests(&self) -> Vec<String> {
        self.service.lines().iter().map(|line| line.replace(REPOSITORY, "")).collect()
    }

    pub fn writes(&self) -> Vec<String> {
        self.requests().into_iter().filter(|line| !line.starts_with("GET")).collect()
    }
}

impl Repository {
    fn answer(&mut self, path: &str, asked: &Asked) -> Answer {
        assert_eq!(asked.header("authorization"), format!("Bearer {TOKEN}"));
        let body = asked.json();
        let text = |name: &str| body[name].as_str().unwrap().to_owned();
        if path == "pulls" {
            self.pulls.push(body);
            return Answer::json(201, json!({"number": self.pulls.len()}));
        }
        if path == "branches" {
            if self.branches.contains_key(&text("new_branch_name")) {
                return Answer::new(409, "the branch already exists");
            }
            let files = self.branches[&text("old_branch_name")].clone();
            self.branches.insert(text("new_branch_name"), files);
            return Answer::json(201, json!({}));
        }
        let branch = asked.query.get("ref").cloned().unwrap_or_else(|| text("branch"));
        let (files, name) = (self.branches.get_mut(&branch).unwrap(), &path["contents/".len()..]);
        let sha = files.get(name).map(|content| Digest::of(content).to_string());
        let is_current = body["sha"].as_str() == sha.as_deref();
        match (asked.method.as_str(), sha) {
            ("GET", None) => return Answer::new(404, "no such file"),
            ("GET", Some(sha)) => {
                let content = STANDARD.encode(&files[name]);
                return Answer::json(200, json!({"type": "file", "sha": sha, "content": content}));
            }
            ("DELETE", Some(_)) if is_current => files.remove(name),
            ("PUT", Some(_)) | ("POST", None) if is_current => {
                let content = STANDARD.decode(text("content")).unwrap();
                files.insert(name.to_owned(), String::from_utf8(content).unwrap())
            }
            _ => return Answer::new(422, "sha does not match"),
        };
        Answer::json(200, json!({}))
    }
}

/// The arguments of a commit to `docs`.
pub fn commit(path: &str, content: &str) -> Value {
    json!({"repo": "ana/app", "branch": "docs", "path": path, "content": content, "message": "Edit"})
}

/// The arguments of a proposal to add `new.md` to `main`.
pub fn proposal(branch: &str) -> Value {
    let mut arguments = commit("new.md", "né \"new\"\n");
    (arguments["base"], arguments["branch"]) = ("main".into(), branch.into());
    arguments
}
