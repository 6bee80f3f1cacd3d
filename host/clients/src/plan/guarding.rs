//! What `install` does to one server's entry, and what it tells the person about it.

use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{listed, quoted};
use countersign_gate::server::Spec;

use super::names::{self, Names};
use crate::client::Site;
use crate::conversion::Conversion;
use crate::document::Edited;
use crate::entry::{Entry, Start, entries, stray_entries};
use crate::file::File;
use crate::known::{Known, PluginMatch};
use crate::machine::same;
use crate::obstacle::Obstacle;
use crate::wrapping::{self, Wrapping, is_pinned};
use crate::{Client, Machine, rewriting};

const REGISTRY_VARIABLES: [&str; 7] = [
    "NPM_CONFIG_REGISTRY",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
];

pub(super) enum Remark {
    Note,
    Unguarded,
    /// Something that the person still has to do.
    Step,
}

pub(super) struct Guarding<'a> {
    machine: &'a Machine,
    snapshot: &'a Snapshot,
    known: Known,
    names: Names<'a>,
    /// Each with the real path of the file that it is about.
    pub(super) remarks: Vec<(String, Remark, String)>,
}

impl<'a> Guarding<'a> {
    pub(super) fn new(machine: &'a Machine, snapshot: &'a Snapshot, known: Known) -> Self {
        Self {
            machine,
            snapshot,
            known,
            names: Names::in_use(machine, snapshot),
            remarks: Vec::new(),
        }
    }

    pub(super) fn guard_all(&mut self, file: &mut File, site: &Site) -> Edited {
        let mut found = entries(self.machine, site, &file.document);
        for stray in stray_entries(self.machine, site, &file.document) {
            let text = format!(
                " is not under the key where {} looks, so it may not be loaded.",
                site.client
            );
            self.say(Remark::Note, file, &stray, &text);
            found.push(stray);
        }
        found.iter().try_for_each(|entry| self.guard(file, entry))
    }

    fn guard(&mut self, file: &mut File, entry: &Entry) -> Edited {
        if let Some(program) = entry.our_program(self.machine) {
            return self.bring_up_to_date(file, entry, program);
        }
        let conversion = match Conversion::of(self.machine, entry) {
            Ok(conversion) => conversion,
            Err(obstacle) => {
                let (why, remedy) = obstacle.explained();
                // An entry that only switches off another file's server starts nothing.
                if obstacle != Obstacle::NoCommand || !entry.is_switched_off() {
                    self.say(Remark::Unguarded, file, entry, &format!(": {why}. {remedy}"));
                }
                return Ok(());
            }
        };
        let mut wrapping = Wrapping { actor: entry.client.to_string(), ..Wrapping::default() };
        match (&conversion, &entry.start) {
            (Some(conversion), _) => wrapping.spec.remote = Some(conversion.remote.clone()),
            (None, Start::Command(words) | Start::UnsplitCommand(words)) => {
                wrapping.spec.command = words.clone()
            }
            (None, _) => return Ok(()),
        }
        let url = conversion.as_ref().map(|conversion| conversion.url.as_str());
        wrapping.spec.name = self.name(file, entry, &wrapping.spec, url);
        let matched = self.known.for_server(&wrapping.spec.command, url);
        if let Some(conversion) = &conversion {
            self.note_sign_in(file, entry, &wrapping.spec.name, conversion, &matched);
            self.note_lost_settings(file, entry, conversion);
        } else if let Start::UnsplitCommand(words) = &entry.start {
            self.note_unsplit_command(file, entry, words);
        }
        // A trusted server's plugins and roots come from the snapshot.
        if !self.snapshot.servers.contains_key(&wrapping.spec.name) {
            self.choose_plugins(file, entry, &mut wrapping.spec, matched);
        }
        // OpenCode goes by an entry's type alone.
        let has_url_beside_command = entry.has_url() && entry.client != Client::OpenCode;
        match (conversion, &entry.start) {
            (None, Start::Command(_)) if !has_url_beside_command => {
                wrapping::wrap(self.machine, file, entry, &wrapping)
            }
            (conversion, _) => rewriting::rewrite(
                self.machine,
                file,
                entry,
                &wrapping,
                conversion.unwrap_or_default(),
            ),
        }
    }

    fn name(&mut self, file: &File, entry: &Entry, spec: &Spec, url: Option<&str>) -> String {
        let key = names::server_key(&spec.command, url);
        let (name, own) =
            (self.names.claim(entry, key, spec.remote.as_ref()), names::plain(&entry.name));
        if name != own {
            let (name, own) = (quoted(&name), quoted(&own));
            let text = format!(
                " is {name} in prompts, policies and grants: {own} stands for another server."
            );
            self.say(Remark::Note, file, entry, &text);
        }
        name
    }

    fn choose_plugins(
        &mut self,
        file: &File,
        entry: &Entry,
        spec: &mut Spec,
        matched: PluginMatch,
    ) {
        if matched.plugins.is_empty() {
            let why = matched.why_no_plugin.unwrap_or("it is not a known server");
            let text = format!(
                " has no plugin, as {why}. Every call asks until you run `countersign classify {}`.",
                spec.name
            );
            self.say(Remark::Note, file, entry, &text);
        } else if self.is_usable(file, entry, &matched) {
            (spec.plugins, spec.roots) = (matched.plugins, matched.roots);
        }
    }

    /// This goes by the entry alone. Neither the server nor the client's stored tokens are looked at.
    fn note_sign_in(
        &mut self,
        file: &File,
        entry: &Entry,
        name: &str,
        conversion: &Conversion,
        matched: &PluginMatch,
    ) {
        if conversion.may_sign_in() && (conversion.signs_in.is_some() || !matched.needs_no_account)
        {
            let text = format!(
                " is remote. If you had signed in to it, sign in again with `countersign account add {name}`."
            );
            self.say(Remark::Step, file, entry, &text);
        }
    }

    fn note_lost_settings(&mut self, file: &File, entry: &Entry, conversion: &Conversion) {
        for (names, why) in [
            (&conversion.dropped, "which `wrap` does not use for this client"),
            (&conversion.set_aside, "which would otherwise apply to Countersign itself"),
        ] {
            if !names.is_empty() {
                let names = listed(names.iter().map(|name| quoted(name)));
                self.say(Remark::Note, file, entry, &format!(" loses {names}, {why}."));
            }
        }
    }

    fn note_unsplit_command(&mut self, file: &File, entry: &Entry, words: &[String]) {
        let fate = if words.first().is_some_and(|it| it == "sh") {
            "run by `sh`"
        } else {
            "split into words and run"
        };
        let text = format!(" has a whole command line in `command`. This line will now be {fate}.");
        self.say(Remark::Note, file, entry, &text);
    }

    /// An entry that runs Countersign is changed only if `install` wrote it.
    fn bring_up_to_date(&mut self, file: &mut File, entry: &Entry, program: &str) -> Edited {
        let Some(wrapping) = Wrapping::of(self.machine, entry).filter(Wrapping::is_installed)
        else {
            return Ok(());
        };
        if wrapping.spec.plugins.is_empty()
            && !self.snapshot.servers.contains_key(&wrapping.spec.name)
        {
            let matched = self
                .known
                .for_server(&wrapping.spec.command, wrapping.written_url(entry).as_deref());
            if !matched.plugins.is_empty() && self.is_usable(file, entry, &matched) {
                let roots = if wrapping.spec.roots.is_empty() { &matched.roots[..] } else { &[] };
                wrapping::add_plugins(file, entry, &matched.plugins, roots)?;
            }
        }
        if same(program, &self.machine.program) {
            return Ok(());
        }
        wrapping::repoint(self.machine, file, entry)
    }

    /// An entry that names a plugin which is not trusted refuses every call, so it gets none until then.
    fn is_usable(&mut self, file: &File, entry: &Entry, matched: &PluginMatch) -> bool {
        let untrusted = matched.plugins.iter().filter(|plugin| !is_pinned(self.snapshot, plugin));
        let untrusted: Vec<_> = untrusted.map(|plugin| quoted(plugin)).collect();
        // Before `init` nothing is pinned, and `init` pins all that there is.
        if untrusted.is_empty() || self.snapshot.plugins.is_empty() {
            self.note_own_registry(file, entry, matched);
            return true;
        }
        let text = format!(
            " would get {}, which is not trusted yet. Run `countersign trust`, and install again.",
            listed(untrusted)
        );
        self.say(Remark::Step, file, entry, &text);
        false
    }

    fn note_own_registry(&mut self, file: &File, entry: &Entry, matched: &PluginMatch) {
        let is_registry =
            |name: &String| REGISTRY_VARIABLES.contains(&name.to_uppercase().as_str());
        if matched.has_own_registry || entry.environment.keys().any(is_registry) {
            let text = format!(
                " chooses its own registry. It gets {} by its package's name, so check that you trust that registry.",
                listed(matched.plugins.iter().map(|plugin| quoted(plugin)))
            );
            self.say(Remark::Note, file, entry, &text);
        }
    }

    /// The text follows the entry's name and file.
    fn say(&mut self, kind: Remark, file: &File, entry: &Entry, text: &str) {
        let text = format!("{} in {}{text}", entry.title(), file.path.display());
        self.remarks.push((file.real.clone(), kind, text));
    }
}
