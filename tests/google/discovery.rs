//! Holds a request to Google's own descriptions of Drive, Gmail and Calendar.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::fields::Fields;
use crate::support::{assert_has, peers};

/// `None` where `.ci/install-google` has not run.
pub static DISCOVERY: LazyLock<Option<Discovery>> = LazyLock::new(|| {
    let folder = peers("the check of requests against Google's discovery documents")?;
    let read = |name| std::fs::read(folder.join(format!("google/{name}.json"))).unwrap();
    let document = |name| serde_json::from_slice(&read(name)).unwrap();
    Some(Discovery(["drive.v3", "gmail.v1", "calendar.v3"].map(document)))
});

pub struct Discovery([Value; 3]);

type Verdict = Result<(), String>;

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn methods(resource: &Value) -> Vec<&Value> {
    let nested = members(&resource["resources"]).flat_map(|(_, inner)| methods(inner));
    members(&resource["methods"]).map(|(_, method)| method).chain(nested).collect()
}

/// How many segments are the template's own words, if the path fits it.
fn fit(template: &str, path: &str) -> Option<usize> {
    let pairs = || template.split('/').zip(path.split('/'));
    let fits = |(wanted, given): (&str, &str)| {
        wanted == given || wanted.starts_with('{') && wanted.ends_with('}') && !given.is_empty()
    };
    (template.split('/').count() == path.split('/').count() && pairs().all(fits))
        .then(|| pairs().filter(|(wanted, given)| wanted == given).count())
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(fault()) }
}

impl Discovery {
    pub fn knows_scope(&self, scope: &str) -> bool {
        self.0.iter().any(|document| document["auth"]["oauth2"]["scopes"].get(scope).is_some())
    }

    /// `body` is the JSON body, or the JSON part of an upload, or null.
    pub fn check(&self, verb: &str, target: &str, body: &Value, scopes: &[String]) -> Verdict {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let query: Vec<_> = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let (document, method) = self.find(verb, path).ok_or("there is no such method")?;
        let allowed = scopes.iter().any(|scope| items(&method["scopes"]).contains(&json!(scope)));
        require(allowed, || format!("no scope of the sign-in allows {}", method["id"]))?;

        let given = |name: &str| query.iter().filter(|(other, _)| other == name).count();
        for (name, about) in members(&method["parameters"]) {
            let needed = about["required"] == true && about["location"] == "query";
            require(!needed || given(name) > 0, || format!("`{name}` is missing"))?;
        }
        let is_upload = path.starts_with("/upload/");
        require(is_upload == (given("uploadType") > 0), || "`uploadType` is misplaced".into())?;
        for (name, value) in &query {
            let about = method["parameters"].get(name).or(document["parameters"].get(name));
            let about = about
                .filter(|about| about["location"] == "query" && about["deprecated"] != true)
                .ok_or_else(|| format!("there is no parameter `{name}`"))?;
            let repeats = given(name) > 1 && about["repeated"] != true;
            require(!repeats, || format!("`{name}` is repeated"))?;
            require(suits(about, value), || format!("`{name}` cannot be {value:?}"))?;
            match name.as_str() {
                "fields" => selects(document, &method["response"], &Fields::parse(value))?,
                "alt" if value == "media" => {
                    require(method["supportsMediaDownload"] == true, || "it has no media".into())?;
                }
                _ => {}
            }
        }
        match method.get("request") {
            Some(schema) => conforms(document, schema, body),
            None => require(body.is_null(), || "it takes no body".into()),
        }
    }

    fn find(&self, verb: &str, path: &str) -> Option<(&Value, &Value)> {
        let mut found = Vec::new();
        for document in &self.0 {
            for method in methods(document).into_iter().filter(|m| m["httpMethod"] == verb) {
                let plain =
                    format!("/{}{}", document["servicePath"].as_str()?, method["path"].as_str()?);
                let upload = method["mediaUpload"]["protocols"]["simple"]["path"].as_str();
                let fits = upload.into_iter().chain([plain.as_str()]).filter_map(|t| fit(t, path));
                found.extend(fits.map(|words| (words, (document, method))));
            }
        }
        Some(found.into_iter().max_by_key(|(words, _)| *words)?.1)
    }
}

fn suits(parameter: &Value, value: &str) -> bool {
    let bound = |key, open| parameter[key].as_str().map_or(open, |n| n.parse().unwrap());
    let range = bound("minimum", i64::MIN)..=bound("maximum", i64::MAX);
    match parameter["type"].as_str() {
        Some("boolean") => value.parse::<bool>().is_ok(),
        Some("integer") => value.parse().is_ok_and(|n| range.contains(&n)),
        _ => parameter.get("enum").is_none_or(|words| items(words).contains(&json!(value))),
    }
}

fn followed<'a>(document: &'a Value, schema: &'a Value) -> &'a Value {
    schema["$ref"].as_str().map_or(schema, |name| &document["schemas"][name])
}

fn selects(document: &Value, schema: &Value, fields: &Fields) -> Verdict {
    let schema = followed(document, schema.get("items").unwrap_or(schema));
    fields.0.iter().try_for_each(|(name, inner)| {
        let member = schema["properties"].get(name);
        selects(document, member.ok_or_else(|| format!("the answer has no `{name}`"))?, inner)
    })
}

fn conforms(document: &Value, schema: &Value, value: &Value) -> Verdict {
    let schema = followed(document, schema);
    match (schema["type"].as_str().unwrap(), value) {
        ("object", Value::Object(given)) => given.iter().try_for_each(|(name, value)| {
            // Drive marks a permission's address as output only, and beside it says that it must be sent.
            let may_be_sent = |about: &&Value| about["readOnly"] != true || name == "emailAddress";
            let member = schema["properties"].get(name).filter(may_be_sent);
            conforms(document, member.ok_or_else(|| format!("`{name}` cannot be sent"))?, value)
        }),
        ("array", Value::Array(given)) => {
            given.iter().try_for_each(|item| conforms(document, &schema["items"], item))
        }
        ("string", Value::String(_)) | ("boolean", Value::Bool(_)) => Ok(()),
        (kind, _) => Err(format!("{value} is no {kind}")),
    }
}

#[test]
fn the_documents_catch_each_kind_of_wrong_request() {
    let Some(discovery) = DISCOVERY.as_ref() else { return };
    let scopes = ["https://www.googleapis.com/auth/drive".to_owned()];
    let check = |line: &str, body: &Value| {
        let (verb, target) = line.split_once(' ').unwrap();
        discovery.check(verb, target, body, &scopes)
    };
    let none = Value::Null;
    assert_eq!(check("GET /drive/v3/files?pageSize=1000&fields=files(id)", &none), Ok(()));
    let wrong = [
        ("PUT /drive/v3/files/a", &none, "no such method"),
        ("GET /drive/v3/file", &none, "no such method"),
        ("GET /gmail/v1/users/me/profile", &none, "no scope"),
        ("GET /drive/v3/files/a/export", &none, "`mimeType` is missing"),
        ("GET /drive/v3/files?maxResults=5", &none, "no parameter `maxResults`"),
        ("GET /drive/v3/files?pageSize=1001", &none, "`pageSize` cannot be"),
        ("GET /drive/v3/files?supportsAllDrives=yes", &none, "cannot be \"yes\""),
        ("GET /drive/v3/files?alt=xml", &none, "`alt` cannot be"),
        ("GET /drive/v3/files?alt=media", &none, "no media"),
        ("GET /drive/v3/files?q=a&q=b", &none, "`q` is repeated"),
        ("GET /drive/v3/files?fields=files(id,title)", &none, "no `title`"),
        ("POST /upload/drive/v3/files", &json!({}), "`uploadType`"),
        ("POST /drive/v3/files", &json!({"title": "a"}), "`title` cannot be sent"),
        ("POST /drive/v3/files", &json!({"parents": "a"}), "no array"),
        ("DELETE /drive/v3/files/a", &json!({}), "no body"),
    ];
    for (line, body, fault) in wrong {
        assert_has(&check(line, body).expect_err(line), fault);
    }
}
