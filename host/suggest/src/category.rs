//! A tool's category, from the verbs in its name.

use countersign_consent::Json;
use countersign_consent::effect::Category;

use crate::words::{any_in, is_in, singular, split};

/// Each category's verbs. Those in the second list are also nouns, as in `get_post`, so they count only
/// where a verb is expected.
const VERBS: [(Category, &str, &str); 6] = [
    (
        Category::Read,
        "",
        "get list read search find fetch query lookup show view describe inspect count browse \
         retrieve grep diff echo explain resolve",
    ),
    (Category::Create, "create insert", "add new make generate fork clone copy draft init save"),
    (
        Category::Update,
        "update modify rename replace upsert overwrite",
        "write edit set change patch move append put toggle enable disable mark close reopen cancel \
         stop start restart pause resume reset restore revert commit checkout switch apply archive \
         resize navigate link unlink lock unlock dismiss manage sync rebase",
    ),
    (
        Category::Delete,
        "delete remove destroy purge erase wipe truncate",
        "drop clear prune clean trash rm revoke uninstall forget",
    ),
    (
        Category::Share,
        "send publish",
        "share post invite reply forward notify comment email mail tweet upload push merge deploy \
         submit assign grant transfer pay release star unstar",
    ),
    (
        Category::Unknown,
        "execute exec eval evaluate invoke",
        "run call trigger install click type press fill drag handle spawn launch kill",
    ),
];

/// A name with no verb reads if it ends in one of these, as `git_status` does.
const REPORTS: &str = "status log tree info history snapshot screenshot stat metadata schema doc \
                       documentation help version";

/// Writing one of these reaches other people.
const SEEN_BY_OTHERS: &str = "comment message reply email mail invite invitation review permission \
                              member collaborator issue pull discussion gist post tweet";

/// The category that a word has as a verb, and whether it is always a verb.
fn verb(word: &str) -> Option<(Category, bool)> {
    VERBS.iter().find_map(|(category, always, sometimes)| {
        let is_always = is_in(always, word);
        (is_always || is_in(sometimes, word)).then_some((*category, is_always))
    })
}

/// The category of the gravest verb among these words.
fn of_verbs(words: &[String]) -> Option<Category> {
    let (mut gravest, mut expects_verb) = (None, true);
    for (index, word) in words.iter().enumerate() {
        let ends_in_write = index + 1 == words.len() && is_in("write edit", word);
        match verb(word) {
            Some((category, is_always)) if is_always || expects_verb || ends_in_write => {
                (gravest, expects_verb) = (gravest.max(Some(category)), false);
            }
            _ => expects_verb |= is_in("and or then", word),
        }
    }
    gravest
}

/// The category of one value of a `method` or an `action`. HTTP's `POST` writes, as `PUT` does.
pub(crate) fn of_action(action: &str) -> Option<Category> {
    if action == "POST" { Some(Category::Update) } else { of_verbs(&split(action)) }
}

pub(crate) fn of_name(words: &[String]) -> Category {
    let is_report = words.last().is_some_and(|last| any_in(REPORTS, std::slice::from_ref(last)));
    match of_verbs(words) {
        Some(Category::Create | Category::Update)
            if any_in(SEEN_BY_OTHERS, words) && !any_in("draft", words) =>
        {
            Category::Share
        }
        Some(category) => category,
        None if words.first().is_some_and(|first| first == "request") => Category::Share,
        None if is_report => Category::Read,
        None => Category::Unknown,
    }
}

/// A server's word that a tool writes or destroys is believed. Its word that a tool only reads is not.
pub(crate) fn tightened(category: Category, definition: &Json) -> Category {
    let says = |hint, value| says(definition, hint, value);
    let writes = says("readOnlyHint", false) && category == Category::Read;
    if writes || says("destructiveHint", true) { category.max(Category::Update) } else { category }
}

pub(crate) fn says(definition: &Json, hint: &str, value: bool) -> bool {
    definition.pointer(&format!("/annotations/{hint}")) == Some(&Json::Bool(value))
}

/// What the tool acts on: `ticket` for `list_open_tickets` and for `ticket_update`.
pub(crate) fn noun(words: &[String]) -> String {
    let before_preposition = words.iter().take_while(|it| !is_in("by for from to in with", it));
    let nouns: Vec<_> = before_preposition.filter(|word| verb(word).is_none()).collect();
    nouns.last().copied().or(words.last()).map_or_else(|| "tool".to_owned(), |word| singular(word))
}
