//! Finding a client's model service and key in the person's variables and the client's own files.

use std::collections::BTreeMap;

use countersign_consent::credentials::Masked;
use countersign_consent::site::Site;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result};
use countersign_disk::paths;
use serde_json::Value;
use url::Url;

use super::copies;
use super::format::{Format, Lookup, Profile, Service};
use super::locations::Locations;

pub(super) struct Sources<'a> {
    environment: &'a BTreeMap<String, String>,
    /// Each with the name of its file.
    project_settings: Vec<(String, Value)>,
    pub(super) settings: Vec<Value>,
    pub(super) sign_in: Vec<Value>,
}

impl<'a> Sources<'a> {
    /// Starts with the client's settings in the project. One that cannot be read is the client's to report.
    pub(super) fn of_project(locations: &Locations<'a>, profile: &Profile) -> Self {
        let read = |name: &String| {
            let real = locations.resolve(&paths::join(locations.request.project, name))?;
            Some((name.clone(), copies::read_values(&real, Format::of_settings(name)).ok()?))
        };
        Self {
            environment: locations.request.environment,
            project_settings: profile.project_settings.iter().filter_map(read).collect(),
            settings: Vec::new(),
            sign_in: Vec::new(),
        }
    }

    /// The sites of the first address that the person has set, or else the service's usual ones.
    pub(super) fn sites(&self, service: &Service) -> Result<Vec<Site>> {
        let is_set =
            |lookup| !self.find(lookup).is_empty() || !self.find_in_project(lookup).is_empty();
        if !service.when.is_empty() && !service.when.iter().any(is_set) {
            return Ok(Vec::new());
        }
        for lookup in &service.address {
            let found = self.find(lookup);
            let urls: Vec<_> =
                found.iter().filter_map(|url| self.dereferenced(url.as_str()?)).collect();
            if !urls.is_empty() {
                return urls.into_iter().map(site_of).collect();
            }
        }
        Ok(service.sites.clone())
    }

    /// The sites of the addresses that the project's settings give, each with the name of its file.
    pub(super) fn project_sites(&self, service: &Service) -> Result<Vec<(String, Site)>> {
        let mut sites = Vec::new();
        for (name, url) in service.address.iter().flat_map(|lookup| self.find_in_project(lookup)) {
            if let Some(url) = url.as_str().and_then(|url| self.dereferenced(url)) {
                sites.push((name.to_owned(), site_of(url)?));
            }
        }
        Ok(sites)
    }

    /// The variables that hold the client's sign-in. A key in its settings gives a variable's name. The
    /// project's settings do not count, or a cloned repository could ask for any of the person's variables.
    pub(super) fn credentials(&self, lookups: &[Lookup]) -> BTreeMap<String, String> {
        let mut names = Vec::new();
        for lookup in lookups {
            let found = match lookup {
                Lookup::Variable(name) => vec![Value::from(name.as_str())],
                Lookup::Settings(key) => values_at(&self.settings, key),
                Lookup::SignIn(key) => values_at(&self.sign_in, key),
            };
            names.extend(found.iter().filter_map(Value::as_str).map(str::to_owned));
        }
        let variable =
            |name: &String| self.environment.get_key_value(referenced(name).unwrap_or(name));
        names
            .iter()
            .filter_map(variable)
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    fn find(&self, lookup: &Lookup) -> Vec<Value> {
        match lookup {
            Lookup::Variable(name) => {
                let value = self.environment.get(name).filter(|value| !value.is_empty());
                value.map(|value| Value::from(value.as_str())).into_iter().collect()
            }
            Lookup::Settings(key) => values_at(&self.settings, key),
            Lookup::SignIn(key) => values_at(&self.sign_in, key),
        }
    }

    fn find_in_project(&self, lookup: &Lookup) -> Vec<(&str, Value)> {
        let Lookup::Settings(key) = lookup else { return Vec::new() };
        let mut found = Vec::new();
        for (name, file) in &self.project_settings {
            let values = values_at(std::slice::from_ref(file), key);
            found.extend(values.into_iter().map(|value| (name.as_str(), value)));
        }
        found
    }

    fn dereferenced<'b>(&'b self, text: &'b str) -> Option<&'b str> {
        let text = match referenced(text) {
            Some(name) => self.environment.get(name)?,
            None => text,
        };
        (!text.is_empty()).then_some(text)
    }
}

/// The variable's name in `{env:NAME}` or `${NAME}`.
fn referenced(text: &str) -> Option<&str> {
    text.strip_prefix("{env:").or(text.strip_prefix("${"))?.strip_suffix('}')
}

/// The values at a dotted key in each file, with lists flattened. In the key, `*` stands for every name,
/// and `{other}` for the value of the top-level key `other`.
fn values_at(files: &[Value], key: &str) -> Vec<Value> {
    let mut found: Vec<&Value> = files.iter().collect();
    for name in key.split('.') {
        let name = match name.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            Some(other) => files.iter().find_map(|file| file.get(other)?.as_str()),
            None => Some(name),
        };
        let members = found.into_iter().filter_map(Value::as_object).flatten();
        let is_wanted = |member: &str| name == Some("*") || name == Some(member);
        found = members.filter(|(member, _)| is_wanted(member)).map(|(_, value)| value).collect();
    }
    let items = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    found.into_iter().flat_map(items).collect()
}

fn site_of(address: &str) -> Result<Site> {
    let site = |url: Url| Site::new(url.host_str()?, url.port_or_known_default()?).ok();
    Url::parse(address).ok().and_then(site).ok_or_else(|| {
        Reason::ConfigInvalid.because(format!(
            "the client's model service is set to {}, which is not a URL such as https://example.com/v1",
            quoted(&Masked::text(address).shown)
        ))
    })
}
