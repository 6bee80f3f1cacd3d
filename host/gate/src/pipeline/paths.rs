//! From the paths that plugins name to the files that would really be touched, and to the arguments that
//! make a server touch those very files.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use countersign_components::wit;
use countersign_consent::effect::{Category, DescribedEffect, Effect, Extent, Resource};
use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Result, command, ensure};
use countersign_disk::paths::{self, Facts, Kind, Node, PathContext};

use super::target::Runner;
use crate::classify::{Declared, Examination};

/// A call's effects, with links followed.
#[derive(Debug, Default)]
pub(super) struct Resolved {
    /// Those that the plugins declared.
    pub(super) declared: Vec<DescribedEffect>,
    /// Those that follow from them, whatever the plugins say.
    pub(super) implied: Vec<DescribedEffect>,
    /// The absolute path for each argument that a plugin names, by its JSON Pointer.
    pub(super) arguments: BTreeMap<String, String>,
}

pub(super) fn resolve(
    declared: &[Declared],
    runner: Runner,
    context: &PathContext,
) -> Result<Resolved> {
    let is_on_path = |effect: &&Declared| matches!(effect.resource, Some(Resource::Path(_)));
    let has =
        |category| declared.iter().filter(is_on_path).any(|effect| effect.category == category);
    let deletes = has(Category::Delete);
    let mut resolved = Resolved::default();
    for effect in declared {
        let Some(Resource::Path(spelled)) = &effect.resource else {
            resolved.declared.push(described(effect, effect.resource.clone(), Kind::Missing));
            continue;
        };
        // A delete removes a link and not its target, and a move renames or replaces it. The host knows
        // that of its own operations. A server may well follow the link first, unless its plugin says no.
        let surely_on_link = effect.extra.no_follow || (deletes && runner == Runner::Provider);
        let maybe_on_link = surely_on_link || (deletes && effect.category != Category::Read);
        let link = if maybe_on_link { paths::link_itself(&*context.files, spelled)? } else { None };
        let on_target =
            || paths::real(&*context.files, spelled).map(|facts| on_path(effect, spelled, facts));
        let on_link = link.map(|real| {
            let itself = Declared { extent: Extent::Itself, ..effect.clone() };
            on_path(&itself, spelled, Facts { kind: Kind::Other, real })
        });
        if on_link.is_some() && !surely_on_link {
            resolved.implied.push(on_target()?);
        }
        let is_link = on_link.is_some();
        let judged = on_link.map_or_else(on_target, Ok)?;
        if let (Some(pointer), Some(path)) = (&effect.extra.argument, judged.effect.path())
            && (is_link || !resolved.arguments.contains_key(pointer))
        {
            resolved.arguments.insert(pointer.clone(), path.to_owned());
        }
        resolved.declared.push(judged);
    }
    if deletes && (has(Category::Create) || has(Category::Update)) {
        let reads = reads_of_what_is_moved(&resolved);
        resolved.implied.extend(reads);
    }
    resolved.declared = without_repeats(resolved.declared, &[]);
    resolved.implied = without_repeats(resolved.implied, &resolved.declared);
    Ok(resolved)
}

fn on_path(effect: &Declared, spelled: &str, Facts { kind, real }: Facts) -> DescribedEffect {
    let typed = (spelled != real).then(|| spelled.to_owned());
    let mut described = described(effect, Some(Resource::Path(real)), kind);
    described.effect.typed = typed;
    described
}

/// A create of a file that exists is an update.
fn described(effect: &Declared, resource: Option<Resource>, kind: Kind) -> DescribedEffect {
    let overwrites =
        effect.category == Category::Create && matches!(kind, Kind::File | Kind::Other);
    let category = if overwrites { Category::Update } else { effect.category };
    let (each_time, facts) = (effect.each_time.clone(), effect.extra.facts.clone());
    DescribedEffect {
        effect: Effect { each_time, facts, ..Effect::new(category, resource, effect.extent) },
        shows: effect.extra.shows,
        git: effect.extra.git.clone(),
        not_moved: effect.extra.not_moved,
        mentions: effect.extra.mentions.clone(),
        commands: effect.extra.commands.iter().filter_map(|it| command::name_of(it).ok()).collect(),
    }
}

/// What is moved can be read at its new place, so a move reads its source.
fn reads_of_what_is_moved(resolved: &Resolved) -> Vec<DescribedEffect> {
    let all = resolved.declared.iter().chain(&resolved.implied);
    let effects = all.filter(|described| !described.not_moved).map(|described| &described.effect);
    let sources =
        effects.filter(|effect| effect.category == Category::Delete && effect.path().is_some());
    sources
        .map(|source| Effect { category: Category::Read, each_time: None, ..source.clone() }.into())
        .collect()
}

/// Each effect once, and none that `others` has. Of two that differ only in the each-time mark, the
/// marked one stays.
fn without_repeats(
    mut effects: Vec<DescribedEffect>,
    others: &[DescribedEffect],
) -> Vec<DescribedEffect> {
    let unmarked = |described: &DescribedEffect| {
        let effect = Effect { each_time: None, ..described.effect.clone() };
        DescribedEffect { effect, ..described.clone() }
    };
    let marked: HashSet<_> = effects
        .iter()
        .filter(|described| described.effect.each_time.is_some())
        .map(unmarked)
        .collect();
    let mut seen: HashSet<_> = others.iter().map(unmarked).collect();
    effects.retain(|described| !marked.contains(described) && seen.insert(unmarked(described)));
    effects
}

impl Resolved {
    /// The arguments with each path replaced by the one that is judged. None if they hold those already.
    pub(super) fn rewrite(&self, arguments: &Json) -> Result<Option<Json>> {
        let mut rewritten: Option<Json> = None;
        for (pointer, path) in &self.arguments {
            let given = arguments.pointer(pointer).and_then(Json::as_str);
            let no_string = || {
                format!("a plugin says that {} holds a path, and it is no string", quoted(pointer))
            };
            if given.ok_or_else(|| Reason::PluginFailed.because(no_string()))? != path
                && let Some(slot) =
                    rewritten.get_or_insert_with(|| arguments.clone()).pointer_mut(pointer)
            {
                *slot = path.as_str().into();
            }
        }
        Ok(rewritten)
    }

    /// Takes the facts from `sent`, which describes the rewritten arguments. A fact that a plugin works
    /// out from a path must not depend on how the agent spelled it.
    pub(super) fn take_facts_of(&mut self, sent: &Self) {
        for (own, sent) in
            [(&mut self.declared, &sent.declared), (&mut self.implied, &sent.implied)]
        {
            let facts = |effects: &[DescribedEffect]| -> Vec<_> {
                effects.iter().map(|described| described.effect.facts.clone()).collect()
            };
            if own.iter().chain(sent).all(|it| it.effect.facts.is_empty())
                || facts(own) == facts(sent)
            {
                continue;
            }
            let mut effects = Vec::new();
            for mut described in std::mem::take(own) {
                let place = |it: &Effect| (it.category, it.resource.clone(), it.extent);
                let (wanted, before) = (place(&described.effect), effects.len());
                for twin in sent.iter().filter(|it| place(&it.effect) == wanted) {
                    described.effect.facts.clone_from(&twin.effect.facts);
                    effects.push(described.clone());
                }
                effects.extend((effects.len() == before).then_some(described));
            }
            *own = without_repeats(effects, &[]);
        }
    }

    /// Whether both touch the same resources in the same ways, however those were spelled.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let touched = |resolved: &Self| -> HashSet<_> {
            let effects = resolved.declared.iter().map(|described| &described.effect);
            effects
                .map(|effect| (effect.category, effect.resource.clone(), effect.extent))
                .collect()
        };
        self.arguments == other.arguments && touched(self) == touched(other)
    }
}

/// What is known about how a server reads the paths that the host does not rewrite.
pub(super) struct Spelling<'a> {
    pub(super) context: &'a PathContext,
    pub(super) runner: Runner,
    pub(super) has_resolver: bool,
    pub(super) named_folders: &'a [String],
}

impl Spelling<'_> {
    /// Refuses a path that the server could take for another file than the host does.
    pub(super) fn check(&self, typed: &str) -> Result<()> {
        let unclear =
            |why: &str| paths::unresolvable(typed, &format!("{why}. Give the absolute path"));
        let is_in_home = typed == "~" || typed.starts_with("~/");
        if is_in_home && !self.has_resolver {
            return Err(unclear("this server may not expand `~`"));
        }
        if let Some(whole) = paths::absolute(typed, None, self.context.home.as_deref()) {
            return paths::check_one_meaning(&*self.context.files, &whole);
        }
        if typed.split('/').any(|name| name == "..") {
            return Err(unclear("`..` could lead to two places"));
        }
        ensure!(
            self.knows_where_relative_paths_start(),
            Reason::PathUnresolvable,
            unclear("it is not certain which folder the server starts at").detail
        );
        Ok(())
    }

    /// A client says where it works. For a server, its roots must exist and be those that it was given.
    fn knows_where_relative_paths_start(&self) -> bool {
        let PathContext { files, roots, .. } = self.context;
        let is_its_own = |root: &String| {
            self.named_folders.contains(root)
                && matches!(files.node(Path::new(root)), Ok(Node::Plain(Kind::Folder)))
        };
        self.runner == Runner::Client
            || (roots.iter().all(is_its_own) && (self.has_resolver || roots.len() == 1))
    }
}

/// The real path that a plan or a preview means by an operand, and what is there. None if it is not a
/// local path. It is a link itself if one of the call's effects is on that link.
pub fn locate(
    examination: &mut Examination,
    effects: &[Effect],
    operand: String,
) -> Result<Option<(String, Kind)>> {
    let Some(Resource::Path(spelled)) = examination.resolve(&wit::Operand::Path(operand))? else {
        return Ok(None);
    };
    let files = &*examination.paths.files;
    let link = paths::link_itself(files, &spelled)?;
    match link.filter(|link| effects.iter().any(|effect| effect.path() == Some(link))) {
        Some(link) => Ok(Some((link, Kind::Other))),
        None => paths::real(files, &spelled).map(|Facts { kind, real }| Some((real, kind))),
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::OsString;
    use std::io;
    use std::sync::Arc;

    use countersign_disk::paths::FileSystem;

    use super::*;

    /// The folders `/w` and `/w/data`, the file `/w/file`, and the link `/w/link` to `data`.
    struct Project;

    impl FileSystem for Project {
        fn node(&self, path: &Path) -> io::Result<Node> {
            Ok(match path.to_str().unwrap() {
                "/" | "/w" | "/w/data" => Node::Plain(Kind::Folder),
                "/w/file" => Node::Plain(Kind::File),
                "/w/link" => Node::Link("data".into()),
                _ => Node::Plain(Kind::Missing),
            })
        }

        fn entries(&self, _: &Path) -> io::Result<Vec<(OsString, Node)>> {
            Ok(Vec::new())
        }

        fn start_of(&self, _: &Path, _: u64) -> Option<Vec<u8>> {
            None
        }
    }

    fn context(roots: &[&str]) -> PathContext {
        let roots = roots.iter().map(ToString::to_string).collect();
        PathContext {
            files: Arc::new(Project),
            roots,
            home: Some("/w".into()),
            working_directory: "/".into(),
        }
    }

    fn declared(category: Category, path: &str, argument: &str) -> Declared {
        let mut effect = Declared::new(category, Some(Resource::Path(path.into())));
        effect.extra.argument = Some(argument.into());
        effect
    }

    fn effects(declared: &[Declared], runner: Runner) -> Vec<String> {
        let Resolved { declared, implied, .. } =
            resolve(declared, runner, &context(&["/w"])).unwrap();
        declared.iter().chain(&implied).map(|described| described.effect.to_string()).collect()
    }

    #[test]
    fn a_delete_of_a_link_is_also_judged_on_its_target_unless_the_host_does_it() {
        let delete = [Declared {
            extent: Extent::Subtree,
            ..declared(Category::Delete, "/w/link", "/path")
        }];
        assert_eq!(effects(&delete, Runner::Provider), ["delete /w/link"]);
        assert_eq!(
            effects(&delete, Runner::Server),
            ["delete /w/link", "delete /w/data (subtree)"]
        );
    }

    #[test]
    fn a_move_reads_its_source_and_a_create_over_a_file_is_an_update() {
        let moving = [
            declared(Category::Delete, "/w/link/a", "/from"),
            declared(Category::Create, "/w/file", "/to"),
        ];
        assert_eq!(
            effects(&moving, Runner::Server),
            ["delete /w/data/a", "update /w/file", "read /w/data/a"]
        );
    }

    #[test]
    fn an_argument_is_rewritten_only_if_it_is_not_the_real_path() {
        let resolved = resolve(
            &[declared(Category::Read, "/w/link/a", "/paths/0")],
            Runner::Server,
            &context(&["/w"]),
        );
        let rewritten = |text| resolved.as_ref().unwrap().rewrite(&Json::parse(text).unwrap());
        assert_eq!(
            rewritten(r#"{"paths":["link/a"]}"#).unwrap().unwrap().text(),
            r#"{"paths":["/w/data/a"]}"#
        );
        assert_eq!(rewritten(r#"{"paths":["/w/data/a"]}"#), Ok(None));
        assert_eq!(rewritten(r#"{"paths":[1]}"#).unwrap_err().reason, Reason::PluginFailed);
    }

    #[test]
    fn a_spelling_that_is_not_rewritten_must_have_one_meaning() {
        let passes = |roots: &[&str], typed| {
            let named_folders = &["/w".to_owned(), "/gone".to_owned()];
            Spelling {
                context: &context(roots),
                runner: Runner::Server,
                has_resolver: false,
                named_folders,
            }
            .check(typed)
            .is_ok()
        };
        assert!(passes(&["/w"], "a") && passes(&["/other"], "/w/data/../file"));
        for (roots, typed) in [
            (&["/w"][..], "../w/a"),
            (&["/w"], "~/a"),
            (&["/w/data"], "a"),
            (&["/gone"], "a"),
            (&["/w", "/w"], "a"),
        ] {
            assert!(!passes(roots, typed), "{typed} in {roots:?}");
        }
    }
}
