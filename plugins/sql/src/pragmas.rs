//! SQLite's pragmas that change nothing.

use crate::access::Target;
use crate::functions::has_word;
use crate::split::is_in_word;

/// These only describe the table or index that they are given.
const DESCRIBING: &str =
    "foreign_key_list index_info index_list index_xinfo table_info table_list table_xinfo";
/// These only report, as long as they are given no value.
const REPORTING: &str = "\
    collation_list compile_options database_list encoding foreign_keys freelist_count function_list \
    journal_mode module_list page_count page_size pragma_list schema_version table_list user_version";
/// These go through the rows of tables, and report those that are wrong.
const CHECKING: &str = "foreign_key_check integrity_check quick_check";

/// What the pragma with this name reads, if that is all that it does.
pub(crate) fn reads(name: &str, has_value: bool) -> Option<Target> {
    if has_word(CHECKING, name) {
        return Some(Target::Everything);
    }
    let only_reads = has_word(DESCRIBING, name) || (!has_value && has_word(REPORTING, name));
    only_reads.then_some(Target::Catalog)
}

/// The same for a `PRAGMA` statement. The parser does not take a bare name as a pragma's value, which is
/// how people write one.
pub(crate) fn statement_reads(text: &str) -> Option<Target> {
    let text = text.trim().to_lowercase();
    let pragma = text.strip_prefix("pragma")?.trim_start();
    let in_schema = pragma.split_once('.').filter(|(schema, _)| schema.chars().all(is_in_word));
    let pragma = in_schema.map_or(pragma, |(_, pragma)| pragma);
    let Some((name, value)) = pragma.split_once('(') else { return reads(pragma, false) };
    let value = value.strip_suffix(')')?.trim_matches(['\'', '"', '`', ' ']);
    reads(name.trim_end(), true).filter(|_| value.chars().all(is_in_word))
}
