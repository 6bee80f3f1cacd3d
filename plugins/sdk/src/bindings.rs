//! Generated bindings, and the glue between them and the role traits. Only `export!` uses these
//! names, and they may change.
//!
//! A component must export everything in the worlds that it embeds. So each role has a world of its
//! own, which is embedded only where that role is exported.

#![allow(missing_docs, reason = "generated code")]

use crate::call::{Call, Object, parse_object};
use crate::{Categorizer, Planner, Provider, Reader, Resolver, Result};
use crate::{Declaration, Effect, KnownTool, Operand, Operation, Outline, Resource, Source};
use crate::{
    Narrower, Narrowing, Preparation, Preparer, RequestCategorizer, SequencePlanner, Step,
};
use imports::countersign::plugin::types::Call as RawCall;

pub mod imports {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package countersign:sdk-imports;
            world imports {
                import countersign:plugin/types@1.1.0;
                import countersign:plugin/path-facts@1.1.0;
                import countersign:plugin/folder-names@1.1.0;
                import countersign:plugin/file-read@1.1.0;
                import countersign:plugin/http-read@1.1.0;
            }",
        additional_derives: [PartialEq, Eq],
        generate_all,
    });
}

pub mod categorizer {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package countersign:sdk-categorizer;
            world categorizer-role { export countersign:plugin/categorizer@1.1.0; }",
        with: {
            "countersign:plugin/types@1.1.0": crate::bindings::imports::countersign::plugin::types,
        },
        additional_derives: [PartialEq, Eq],
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_categorizer",
        default_bindings_module: "$crate::bindings::categorizer",
    });
}

pub mod resolver {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package countersign:sdk-resolver;
            world resolver-role { export countersign:plugin/resolver@1.1.0; }",
        with: {
            "countersign:plugin/types@1.1.0": crate::bindings::imports::countersign::plugin::types,
        },
        additional_derives: [PartialEq, Eq],
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_resolver",
        default_bindings_module: "$crate::bindings::resolver",
    });
}

pub mod reader {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package countersign:sdk-reader;
            world reader-role { export countersign:plugin/reader@1.1.0; }",
        with: {
            "countersign:plugin/types@1.1.0": crate::bindings::imports::countersign::plugin::types,
        },
        additional_derives: [PartialEq, Eq],
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_reader",
        default_bindings_module: "$crate::bindings::reader",
    });
}

pub mod planner {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package countersign:sdk-planner;
            world planner-role { export countersign:plugin/planner@1.1.0; }",
        with: {
            "countersign:plugin/types@1.1.0": crate::bindings::imports::countersign::plugin::types,
            "countersign:plugin/http-types@1.1.0": crate::bindings::imports::countersign::plugin::http_types,
        },
        additional_derives: [PartialEq, Eq],
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_planner",
        default_bindings_module: "$crate::bindings::planner",
    });
}

pub mod provider {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package countersign:sdk-provider;
            world provider-role { export countersign:plugin/provider@1.1.0; }",
        with: {
            "countersign:plugin/types@1.1.0": crate::bindings::imports::countersign::plugin::types,
        },
        additional_derives: [PartialEq, Eq],
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_provider",
        default_bindings_module: "$crate::bindings::provider",
    });
}

pub mod request_categorizer {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package countersign:sdk-request-categorizer;
            world request-categorizer-role { export countersign:plugin/request-categorizer@1.1.0; }",
        with: {
            "countersign:plugin/types@1.1.0": crate::bindings::imports::countersign::plugin::types,
        },
        additional_derives: [PartialEq, Eq],
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_request_categorizer",
        default_bindings_module: "$crate::bindings::request_categorizer",
    });
}

pub mod narrower {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package countersign:sdk-narrower;
            world narrower-role { export countersign:plugin/narrower@1.1.0; }",
        with: {
            "countersign:plugin/types@1.1.0": crate::bindings::imports::countersign::plugin::types,
        },
        additional_derives: [PartialEq, Eq],
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_narrower",
        default_bindings_module: "$crate::bindings::narrower",
    });
}

pub mod preparer {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package countersign:sdk-preparer;
            world preparer-role { export countersign:plugin/preparer@1.1.0; }",
        with: {
            "countersign:plugin/types@1.1.0": crate::bindings::imports::countersign::plugin::types,
        },
        additional_derives: [PartialEq, Eq],
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_preparer",
        default_bindings_module: "$crate::bindings::preparer",
    });
}

pub mod sequence_planner {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package countersign:sdk-sequence-planner;
            world sequence-planner-role { export countersign:plugin/sequence-planner@1.1.0; }",
        with: {
            "countersign:plugin/types@1.1.0": crate::bindings::imports::countersign::plugin::types,
            "countersign:plugin/http-types@1.1.0": crate::bindings::imports::countersign::plugin::http_types,
        },
        additional_derives: [PartialEq, Eq],
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_sequence_planner",
        default_bindings_module: "$crate::bindings::sequence_planner",
    });
}

impl<T: Categorizer> categorizer::exports::countersign::plugin::categorizer::Guest for T {
    fn tools(settings: String) -> Result<Vec<KnownTool>> {
        <T as Categorizer>::tools(Object::from(&parse_object("settings", &settings)?))
    }

    fn categorize(call: RawCall, earlier: Vec<Effect>) -> Result<Vec<Effect>> {
        <T as Categorizer>::categorize(&Call::parse(call)?, &earlier)
    }
}

impl<T: Resolver> resolver::exports::countersign::plugin::resolver::Guest for T {
    fn resolve(call: RawCall, operand: Operand) -> Result<Resource> {
        <T as Resolver>::resolve(&Call::parse(call)?, operand)
    }

    fn preview(call: RawCall) -> Result<Outline> {
        <T as Resolver>::preview(&Call::parse(call)?)
    }
}

impl<T: Reader> reader::exports::countersign::plugin::reader::Guest for T {
    fn observe(call: RawCall) -> Result<Source> {
        <T as Reader>::observe(&Call::parse(call)?)
    }

    fn read(call: RawCall) -> Result<String> {
        <T as Reader>::read(&Call::parse(call)?).map(|result| result.0)
    }

    fn label(call: RawCall, target: Resource) -> Result<Option<String>> {
        <T as Reader>::label(&Call::parse(call)?, target)
    }
}

impl<T: Planner> planner::exports::countersign::plugin::planner::Guest for T {
    fn plan(call: RawCall) -> Result<Operation> {
        <T as Planner>::plan(&Call::parse(call)?)
    }
}

impl<T: Provider> provider::exports::countersign::plugin::provider::Guest for T {
    fn declare(settings: String) -> Result<Declaration> {
        <T as Provider>::declare(Object::from(&parse_object("settings", &settings)?))
    }
}

impl<T: RequestCategorizer>
    request_categorizer::exports::countersign::plugin::request_categorizer::Guest for T
{
    fn categorize_request(call: RawCall) -> Result<Vec<Effect>> {
        <T as RequestCategorizer>::categorize_request(&Call::parse(call)?)
    }
}

impl<T: Narrower> narrower::exports::countersign::plugin::narrower::Guest for T {
    fn narrow(call: RawCall, restricted: Vec<String>) -> Result<Narrowing> {
        <T as Narrower>::narrow(&Call::parse(call)?, &restricted)
    }

    fn filter(call: RawCall, restricted: Vec<String>, text: String) -> Result<String> {
        <T as Narrower>::filter(&Call::parse(call)?, &restricted, &text)
    }
}

impl<T: Preparer> preparer::exports::countersign::plugin::preparer::Guest for T {
    fn prepare(call: RawCall) -> Result<Preparation> {
        <T as Preparer>::prepare(&Call::parse(call)?)
    }
}

impl<T: SequencePlanner> sequence_planner::exports::countersign::plugin::sequence_planner::Guest
    for T
{
    fn plan_sequence(call: RawCall) -> Result<Vec<Step>> {
        <T as SequencePlanner>::plan_sequence(&Call::parse(call)?)
    }
}
