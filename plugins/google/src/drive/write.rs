//! Drive's writes: what each does, what a person sees of it, and its one request.

use countersign_plugin::http::Method;
use countersign_plugin::serde_json::{Map, json};
use countersign_plugin::{
    Effect, Failure, NOT_KNOWN, Object, Operand, Operation, Outline, Result, Value,
};
use recipients::TO;

use super::media::{Bytes, Media};
use super::{FILES, Id, NATIVE, SHARED_DRIVES_TOO};
use crate::api::{Api, Query};
use crate::arguments::{self, filled, with_fields};

/// What Google is to say of the file afterwards. A write's result is no way to read the rest.
const ANSWER: [(&str, &str); 2] =
    [("fields", "id,name,mimeType,parents,trashed,webViewLink"), SHARED_DRIVES_TOO];

pub(crate) enum Write<'a> {
    /// Also an upload.
    Create {
        metadata: Metadata<'a>,
        parents: Vec<Id<'a>>,
        media: Option<Media<'a>>,
    },
    Copy {
        file: Id<'a>,
        metadata: Metadata<'a>,
        parents: Vec<Id<'a>>,
    },
    Update(Update<'a>),
    Share {
        file: Id<'a>,
        email: &'a str,
        role: &'a str,
        kind: &'a str,
        notify: bool,
    },
    Unshare {
        file: Id<'a>,
        permission: Id<'a>,
    },
}

pub(crate) struct Update<'a> {
    file: Id<'a>,
    metadata: Metadata<'a>,
    media: Option<Media<'a>>,
    into: Vec<Id<'a>>,
    out_of: Vec<Id<'a>>,
}

/// The only members of Drive's `File` that are ever sent, besides `parents`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Metadata<'a> {
    name: Option<&'a str>,
    description: Option<&'a str>,
    mime_type: Option<&'a str>,
    starred: Option<bool>,
    trashed: Option<bool>,
}

impl<'a> Write<'a> {
    pub(crate) fn create(given: Object<'a>) -> Result<Self> {
        let mime_type = arguments::mime_type(given)?.unwrap_or("text/plain");
        let media = |text| {
            let mime_type = match mime_type.strip_prefix(NATIVE) {
                None => mime_type,
                Some("document") => "text/markdown",
                Some("spreadsheet") => "text/csv",
                Some(_) => return Err(Failure::invalid(format!("{mime_type} takes no `content`"))),
            };
            Ok(Media { mime_type, bytes: Bytes::Text(text) })
        };
        let metadata = Metadata {
            name: Some(arguments::required(given, "name")?),
            description: given.optional("description")?,
            mime_type: Some(mime_type),
            ..Metadata::default()
        };
        let media = given.optional("content")?.map(media).transpose()?;
        Ok(Self::Create { metadata, parents: parents(given)?, media })
    }

    pub(crate) fn upload(given: Object<'a>) -> Result<Self> {
        let path = arguments::required(given, "path")?;
        let name = filled(given, "name")?.or(path.rsplit('/').next());
        let mime_type = arguments::mime_type(given)?;
        let media = Media {
            mime_type: mime_type.unwrap_or("application/octet-stream"),
            bytes: Bytes::Local(path),
        };
        let metadata = Metadata { name, mime_type, ..Metadata::default() };
        Ok(Self::Create { metadata, parents: parents(given)?, media: Some(media) })
    }

    pub(crate) fn copy(given: Object<'a>) -> Result<Self> {
        let metadata = Metadata { name: filled(given, "name")?, ..Metadata::default() };
        Ok(Self::Copy { file: Id::file(given)?, metadata, parents: parents(given)? })
    }

    pub(crate) fn update(given: Object<'a>) -> Result<Self> {
        let file = Id::file(given)?;
        if given.entries().all(|(name, _)| matches!(name, "file_id" | "account")) {
            return Err(Failure::invalid("there is nothing to change; give `name`, for example"));
        }
        let metadata = Metadata {
            name: filled(given, "name")?,
            description: given.optional("description")?,
            mime_type: None,
            starred: given.optional("starred")?,
            trashed: given.optional("trashed")?,
        };
        let media = match (given.optional("content")?, arguments::mime_type(given)?) {
            (Some(text), kind) => {
                Some(Media { mime_type: kind.unwrap_or("text/plain"), bytes: Bytes::Text(text) })
            }
            (None, Some(_)) => return Err(Failure::invalid("`mime_type` goes with `content`")),
            (None, None) => None,
        };
        let (into, out_of) = (Id::list(given, "add_parents")?, Id::list(given, "remove_parents")?);
        Ok(Self::Update(Update { file, metadata, media, into, out_of }))
    }

    pub(crate) fn share(given: Object<'a>) -> Result<Self> {
        let role = given.required("role")?;
        if !matches!(role, "reader" | "commenter" | "writer") {
            return Err(Failure::invalid("`role` must be `reader`, `commenter` or `writer`"));
        }
        let kind = given.optional("type")?.unwrap_or("user");
        if !matches!(kind, "user" | "group") {
            return Err(Failure::invalid("`type` must be `user` or `group`"));
        }
        let email = arguments::address("email", given.required("email")?)?;
        let notify = given.optional("notify")?.unwrap_or(true);
        Ok(Self::Share { file: Id::file(given)?, email, role, kind, notify })
    }

    pub(crate) fn unshare(given: Object<'a>) -> Result<Self> {
        let permission = Id::parse("permission_id", given.required("permission_id")?)?;
        Ok(Self::Unshare { file: Id::file(given)?, permission })
    }

    pub(crate) fn effects(&self) -> Vec<Effect> {
        let (source, parents) = match self {
            Self::Create {
                parents, media: Some(Media { bytes: Bytes::Local(path), .. }), ..
            } => (Some(Effect::read(Operand::path(*path)).argument("/path")), parents),
            Self::Create { parents, .. } => (None, parents),
            Self::Copy { file, parents, .. } => (Some(Effect::read(file.operand())), parents),
            Self::Update(update) => return update.effects(),
            Self::Share { file, email, role, .. } => {
                let share =
                    |to: &String| Effect::share(file.operand()).fact(TO, to).fact("role", role);
                return recipients::in_list(email).iter().map(share).collect();
            }
            Self::Unshare { file, .. } => return vec![Effect::share(file.operand())],
        };
        // Several folders are no single resource, and so cannot be granted for a session.
        let several = (parents.len() > 1).then_some(Operand::None);
        let created = parents.iter().map(|folder| folder.operand()).chain(several);
        source.into_iter().chain(created.map(Effect::create)).collect()
    }

    pub(crate) fn outline(&self) -> Outline {
        match self {
            Self::Create {
                metadata, media: Some(Media { bytes: Bytes::Local(path), .. }), ..
            } => {
                metadata.shown(Outline::new("Upload a local file to Drive").field("Upload", *path))
            }
            Self::Create { metadata, .. } => metadata.shown(Outline::new(
                match metadata.mime_type.and_then(|kind| kind.strip_prefix(NATIVE)) {
                    Some("folder") => "Create a Drive folder",
                    _ => "Create a Drive file",
                },
            )),
            Self::Copy { metadata, .. } => metadata.shown(Outline::new("Copy a Drive file")),
            Self::Update(update) => update.outline(),
            Self::Share { email, role, notify, .. } => Outline::new("Share a Drive file or folder")
                .field("Share with", *email)
                .field("Role", *role)
                .field("Told by mail", if *notify { "yes" } else { "no" }),
            Self::Unshare { permission, .. } => {
                Outline::new("Take away access to a Drive file or folder")
                    .field("Permission", permission.0)
            }
        }
    }

    pub(crate) fn plan(&self, api: &Api) -> Operation {
        let send =
            |method, path: &str, query: &Query, body: Value, media: Option<Media>| match media {
                Some(media) => {
                    media.attach(api.request(method, &format!("/upload{path}"), query), &body)
                }
                None => api.request(method, path, query).plan_json(&body),
            };
        match self {
            Self::Create { metadata, parents, media } => {
                send(Method::Post, FILES, &ANSWER, metadata.json(parents), *media)
            }
            Self::Copy { file, metadata, parents } => {
                send(Method::Post, &file.path("/copy"), &ANSWER, metadata.json(parents), None)
            }
            Self::Update(Update { file, metadata, media, into, out_of }) => {
                let (into, out_of) = (joined(into), joined(out_of));
                let moves = [("addParents", into.as_str()), ("removeParents", out_of.as_str())];
                let mut query = ANSWER.to_vec();
                query.extend(moves.into_iter().filter(|(_, ids)| !ids.is_empty()));
                send(Method::Patch, &file.path(""), &query, metadata.json(&[]), *media)
            }
            Self::Share { file, email, role, kind, notify } => {
                let query = [
                    ("sendNotificationEmail", if *notify { "true" } else { "false" }),
                    ("fields", "id,type,role,emailAddress"),
                    SHARED_DRIVES_TOO,
                ];
                let body = json!({"type": kind, "role": role, "emailAddress": email});
                send(Method::Post, &file.path("/permissions"), &query, body, None)
            }
            Self::Unshare { file, permission } => {
                let path = file.permission_path(*permission);
                api.request(Method::Delete, &path, &[SHARED_DRIVES_TOO]).plan(Vec::new())
            }
        }
    }
}

impl Update<'_> {
    fn trashes(&self) -> bool {
        self.metadata.trashed == Some(true)
    }

    fn effects(&self) -> Vec<Effect> {
        let only_trashes = self.metadata == Metadata { trashed: Some(true), ..Metadata::default() }
            && self.media.is_none();
        let mut effects = Vec::new();
        if !only_trashes {
            effects.push(Effect::update(self.file.operand()));
        }
        if self.trashes() || !self.out_of.is_empty() {
            effects.push(Effect::delete(self.file.operand()));
        }
        // A file takes on the audience of a folder that it is put in.
        if !self.into.is_empty() {
            effects.push(Effect::share(self.file.operand()).fact(TO, NOT_KNOWN));
        }
        effects.extend(self.into.iter().map(|folder| Effect::create(folder.operand())));
        effects
    }

    fn outline(&self) -> Outline {
        let summary = if !self.into.is_empty() {
            "Move a Drive file, which shares it with whoever can open its new folder"
        } else if self.trashes() {
            "Put a Drive file, or a folder and all that it holds, in the bin"
        } else {
            "Change a Drive file"
        };
        let (into, out_of) = (joined(&self.into), joined(&self.out_of));
        let fields = [
            ("Into folder", Some(into.as_str())),
            ("Out of folder", Some(out_of.as_str())),
            ("Content", self.media.map(|_| "all of it is replaced")),
        ];
        self.metadata.shown(with_fields(Outline::new(summary), &fields))
    }
}

impl Metadata<'_> {
    fn shown(&self, outline: Outline) -> Outline {
        let word = |yes| if yes { "yes" } else { "no" };
        let fields = [
            ("In the bin", self.trashed.map(word)),
            ("Name", self.name),
            ("Type", self.mime_type),
            ("Starred", self.starred.map(word)),
        ];
        with_fields(outline, &fields)
    }

    fn json(&self, parents: &[Id]) -> Value {
        let parents: Vec<&str> = parents.iter().map(|folder| folder.0).collect();
        let members = [
            ("name", self.name.map(Value::from)),
            ("description", self.description.map(Value::from)),
            ("mimeType", self.mime_type.map(Value::from)),
            ("starred", self.starred.map(Value::from)),
            ("trashed", self.trashed.map(Value::from)),
            ("parents", (!parents.is_empty()).then(|| parents.into())),
        ];
        let given = members.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
        Value::Object(given.collect::<Map<_, _>>())
    }
}

/// Never empty: a copy with no parent would land beside its source, wherever that is.
fn parents(given: Object<'_>) -> Result<Vec<Id<'_>>> {
    let parents = Id::list(given, "parents")?;
    Ok(if parents.is_empty() { vec![Id::ROOT] } else { parents })
}

fn joined(ids: &[Id]) -> String {
    ids.iter().map(|id| id.0).collect::<Vec<_>>().join(",")
}
