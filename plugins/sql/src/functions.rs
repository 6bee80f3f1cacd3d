//! The built-in functions that change nothing, and read nothing but their arguments or the catalog.
//!
//! Any other function could write, run a query that is given as text, or open a file.

use sqlparser::ast::Ident;

const AGGREGATES: &str = "\
    any_value array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count covar_pop \
    covar_samp cume_dist dense_rank every first_value group_concat grouping lag last_value lead \
    max min mode nth_value ntile percent_rank percentile_cont percentile_disc rank \
    regr_intercept regr_r2 regr_slope row_number std stddev stddev_pop stddev_samp string_agg \
    sum total var_pop var_samp variance";

const NUMBERS: &str = "\
    abs acos asin atan atan2 cbrt ceil ceiling cos cot degrees div exp floor gcd lcm ln log \
    log10 log2 mod pi pow power radians rand random round sign sin sqrt tan trunc truncate \
    width_bucket";

const TEXT: &str = "\
    ascii bin bit_length btrim char char_length character_length chr concat concat_ws conv \
    convert_from convert_to decode elt encode field find_in_set format from_base64 glob hex \
    initcap instr lcase left length locate lower lpad ltrim md5 mid octet_length phraseto_tsquery \
    plainto_tsquery position printf quote quote_ident quote_literal quote_nullable regexp_count \
    regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array \
    regexp_split_to_table regexp_substr repeat replace reverse right rpad rtrim setweight sha1 \
    sha2 sha256 sha512 soundex space split_part starts_with strcmp string_to_array \
    string_to_table strpos substr substring substring_index to_base64 to_char to_hex to_number \
    to_tsquery to_tsvector translate trim ts_headline ts_rank ts_rank_cd ucase unhex unicode \
    upper websearch_to_tsquery";

const TIME: &str = "\
    adddate age clock_timestamp convert_tz curdate current_date current_time current_timestamp \
    curtime date date_add date_bin date_format date_part date_sub date_trunc datediff daterange \
    datetime day dayname dayofmonth dayofweek dayofyear from_unixtime hour isfinite julianday \
    justify_days justify_hours justify_interval last_day localtime localtimestamp make_date \
    make_interval make_time make_timestamp make_timestamptz minute month monthname now quarter \
    sec_to_time second statement_timestamp str_to_date strftime subdate sysdate time time_to_sec \
    timediff timestamp timestampadd timestampdiff timezone to_date to_days to_timestamp \
    transaction_timestamp tsrange tstzrange unix_timestamp unixepoch utc_date utc_timestamp week \
    weekday year yearweek";

const VALUES: &str = "\
    all any array array_append array_cat array_dims array_length array_lower array_position \
    array_positions array_prepend array_remove array_replace array_to_string array_upper \
    cardinality coalesce gen_random_uuid generate_series generate_subscripts greatest if ifnull \
    iif int4range int8range isnull least nullif num_nonnulls num_nulls numrange row some typeof \
    unnest uuid uuid_generate_v4 values";

const JSON: &str = "array_to_json json jsonb row_to_json to_json to_jsonb";

/// Each of these follows `json_` or `jsonb_`.
const JSON_ENDINGS: &str = "\
    agg array array_elements array_elements_text array_length arrayagg build_array build_object \
    contains each each_text extract extract_path extract_path_text group_array group_object \
    insert keys length object object_agg object_keys objectagg patch path_exists path_query \
    path_query_array path_query_first pretty quote remove replace set strip_nulls to_record \
    to_recordset tree type typeof unquote valid value";

const CATALOG: &str = "\
    col_description current_catalog current_database current_role current_schema current_schemas \
    current_setting current_user database format_type has_column_privilege has_schema_privilege \
    has_table_privilege last_insert_rowid obj_description pg_backend_pid pg_blocking_pids \
    pg_column_size pg_database_size pg_get_constraintdef pg_get_expr pg_get_function_arguments \
    pg_get_function_result pg_get_functiondef pg_get_indexdef pg_get_serial_sequence \
    pg_get_triggerdef pg_get_userbyid pg_get_viewdef pg_indexes_size pg_is_in_recovery \
    pg_postmaster_start_time pg_relation_size pg_size_pretty pg_table_is_visible pg_table_size \
    pg_total_relation_size pg_typeof pragma_foreign_key_list pragma_index_info pragma_index_list \
    pragma_index_xinfo pragma_table_info pragma_table_list pragma_table_xinfo schema session_user \
    sqlite_version to_regclass user version";

const WITHOUT_BRACKETS: &str = "\
    current_catalog current_date current_role current_schema current_time current_timestamp \
    current_user localtime localtimestamp session_user system_user user";

/// Whether PostgreSQL takes this for a function, where the parser may see a table or a column.
pub(crate) fn is_call_without_brackets(name: &Ident) -> bool {
    name.quote_style.is_none() && has_word(WITHOUT_BRACKETS, &name.value.to_lowercase())
}

/// Whether this word is in a list of words with spaces between them.
pub(crate) fn has_word(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// `name` is in lower case, with its schema if it was given one. `trusted` are the person's additions.
pub(crate) fn is_harmless(name: &str, trusted: &[&str]) -> bool {
    let bare = name.strip_prefix("pg_catalog.").unwrap_or(name);
    let json_ending = bare.strip_prefix("json_").or(bare.strip_prefix("jsonb_"));
    [AGGREGATES, NUMBERS, TEXT, TIME, VALUES, JSON, CATALOG].iter().any(|list| has_word(list, bare))
        || json_ending.is_some_and(|ending| has_word(JSON_ENDINGS, ending))
        || trusted.iter().any(|trusted| trusted.eq_ignore_ascii_case(name))
}
