//! The provider's settings, and the routes and scopes that follow from them.

use countersign_plugin::{Failure, Oauth, Object, Result, Route, RouteOptions, SignIn};

const UPLOADS: &str = "/upload/drive/v3/files";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Service {
    Drive,
    Gmail,
    Calendar,
}

impl Service {
    const ALL: [Self; 3] = [Self::Drive, Self::Gmail, Self::Calendar];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Drive => "drive",
            Self::Gmail => "gmail",
            Self::Calendar => "calendar",
        }
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|service| service.name() == name)
    }

    pub(crate) fn of_tool(tool: &str) -> Option<Self> {
        Self::named(tool.split('_').next()?)
    }

    /// The paths that it needs, each with the scopes that open it. The first scope is the one that is
    /// asked for. A second is a wider one, which an account may hold instead.
    fn routes(self, read_only: bool) -> Vec<(&'static str, &'static [&'static str])> {
        let drive: &[_] = if read_only { &["drive.readonly"] } else { &["drive"] };
        let mail: &[_] = &["gmail.readonly"];
        let mut routes = match self {
            Self::Drive => vec![("/drive/v3/about", drive), ("/drive/v3/files", drive)],
            Self::Gmail => {
                vec![("/gmail/v1/users/me/profile", mail), ("/gmail/v1/users/me/messages", mail)]
            }
            Self::Calendar => vec![("/calendar/v3/calendars", &["calendar.events.readonly"][..])],
        };
        match self {
            Self::Drive if !read_only => routes.push((UPLOADS, drive)),
            Self::Gmail if !read_only => {
                routes
                    .push(("/gmail/v1/users/me/drafts", &["gmail.drafts.create", "gmail.compose"]));
            }
            _ => {}
        }
        routes
    }

    fn scopes(self, read_only: bool) -> &'static [&'static str] {
        match (self, read_only) {
            (Self::Drive, true) => &["drive.readonly"],
            (Self::Drive, false) => &["drive"],
            (Self::Gmail, true) => &["gmail.readonly"],
            (Self::Gmail, false) => &["gmail.readonly", "gmail.drafts.create"],
            (Self::Calendar, _) => &["calendar.events.readonly", "calendar.calendars.readonly"],
        }
    }
}

fn scope_url(scope: &&str) -> String {
    format!("https://www.googleapis.com/auth/{scope}")
}

pub(crate) struct Settings<'a> {
    pub(crate) services: Vec<Service>,
    pub(crate) read_only: bool,
    /// Stands in for every one of Google's origins, those of the sign-in too.
    origin: Option<&'a str>,
}

impl<'a> Settings<'a> {
    pub(crate) fn parse(given: Object<'a>) -> Result<Self> {
        let is_known = |name| matches!(name, "services" | "read-only" | "origin");
        if let Some((name, _)) = given.entries().find(|(name, _)| !is_known(*name)) {
            return Err(Failure::invalid(format!(
                "there is no setting `{name}`; the settings are `services`, `read-only` and `origin`"
            )));
        }
        let mut services = Service::ALL.to_vec();
        if let Some(names) = given.optional::<Vec<&str>>("services")? {
            if names.is_empty() || names.iter().any(|name| Service::named(name).is_none()) {
                return Err(Failure::invalid(
                    "`services` must list one or more of `drive`, `gmail` and `calendar`",
                ));
            }
            services.retain(|service| names.contains(&service.name()));
        }
        let read_only = given.optional("read-only")?.unwrap_or(false);
        let origin = given.optional::<&str>("origin")?.map(|origin| origin.trim_end_matches('/'));
        Ok(Self { services, read_only, origin })
    }

    pub(crate) fn origin(&self, service: Service) -> &'a str {
        self.origin.unwrap_or(match service {
            Service::Drive | Service::Calendar => "https://www.googleapis.com",
            Service::Gmail => "https://gmail.googleapis.com",
        })
    }

    /// The routes, and the options of each.
    pub(crate) fn routes(&self) -> (Vec<Route>, Vec<RouteOptions<'static>>) {
        let (mut routes, mut options) = (Vec::new(), Vec::new());
        for &service in &self.services {
            for (prefix, scopes) in service.routes(self.read_only) {
                routes.push(Route::new(self.origin(service), prefix));
                let scopes: Vec<_> = scopes.iter().map(scope_url).collect();
                options.push(RouteOptions {
                    scopes,
                    resumable_uploads: prefix == UPLOADS,
                    ..RouteOptions::default()
                });
            }
        }
        (routes, options)
    }

    pub(crate) fn sign_in(&self) -> SignIn {
        let url = |google, path| format!("{}{path}", self.origin.unwrap_or(google));
        let scopes = self.services.iter().flat_map(|service| service.scopes(self.read_only));
        // Without these Google gives no refresh token, and no choice between a browser's accounts.
        let parameters = [("access_type", "offline"), ("prompt", "consent select_account")];
        SignIn::Oauth(Oauth {
            authorization_url: url("https://accounts.google.com", "/o/oauth2/v2/auth"),
            token_url: url("https://oauth2.googleapis.com", "/token"),
            scopes: scopes.map(scope_url).collect(),
            parameters: parameters.map(|(name, value)| (name.into(), value.into())).into(),
        })
    }
}
