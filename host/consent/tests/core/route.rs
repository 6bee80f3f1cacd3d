use countersign_consent::route::{Method, Request, Route, RouteOptions};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::samples::effect;

fn routes() -> [Route; 1] {
    let (origin, prefix) = ("https://a.example".into(), "/v1".into());
    [Route {
        origin,
        prefix,
        read_posts: vec!["/v1/search".into()],
        options: RouteOptions::default(),
    }]
}

fn request(method: Method, url: &str) -> Request {
    Request { method, url: url.into(), query: Vec::new(), headers: Vec::new() }
}

fn read(method: Method, path: &str) -> Result<Request, String> {
    request(method, &format!("https://a.example{path}")).for_reading(&routes())
}

fn pairs(names: &[&str], value: &str) -> Vec<(String, String)> {
    names.iter().map(|name| (name.to_string(), value.to_owned())).collect()
}

#[test]
fn a_request_stays_on_its_origin_and_under_its_prefix() {
    for path in ["/v1", "/v1/", "/v1/a/b", "/v1/a%40b.c:go", "/v1/%C3%A9", "/v1/.a", "/v1/batches"]
    {
        assert!(read(Method::Get, path).is_ok(), "{path}");
    }
    for url in [
        "https://a.example/v10",
        "https://a.example/V1",
        "https://a.example/",
        "https://a.example",
        "http://a.example/v1",
        "https://a.example:8443/v1",
        "https://a.example.b.example/v1",
        "https://a.example@b.example/v1",
        "https://b.example/v1",
    ] {
        let why = request(Method::Get, url).for_reading(&routes()).unwrap_err();
        assert!(why.contains("none of its trusted routes"), "{url}: {why}");
    }
    let whole = [Route { prefix: "/".into(), ..routes()[0].clone() }];
    assert!(request(Method::Get, "https://a.example/x").for_reading(&whole).is_ok());
    assert!(request(Method::Get, "https://a.example.b.example/x").for_reading(&whole).is_err());
}

#[test]
fn a_path_that_could_be_read_as_another_is_refused() {
    let tails = ".. . a/../.. %2e%2E .%2e ..%20 ..; a;b a%3Bb a%2fb a%5cb a\\b %252e /a a//b a%00 a%0a \
                 %c0%ae a% a%zz a?b a#b é a\tb batch $batch %62atch/x";
    for tail in tails.split(' ') {
        assert!(read(Method::Get, &format!("/v1/{tail}")).is_err(), "{tail}");
    }
}

#[test]
fn a_reader_posts_only_to_the_very_paths_trusted_as_reads() {
    assert!(read(Method::Post, "/v1/search").is_ok());
    for (method, path) in [
        (Method::Post, "/v1/search/x"),
        (Method::Post, "/v1/search/"),
        (Method::Post, "/v1/tickets"),
        (Method::Put, "/v1/search"),
        (Method::Patch, "/v1/search"),
        (Method::Delete, "/v1/search"),
    ] {
        assert!(read(method, path).unwrap_err().contains("is not a read"), "{method} {path}");
    }
}

#[test]
fn a_plan_needs_an_effect_that_owns_up_to_it() {
    let plan = |method, one: &str| {
        request(method, "https://a.example/v1/a").for_writing(&routes(), &[effect(one)]).is_ok()
    };
    assert!(plan(Method::Delete, "delete item:default/a") && plan(Method::Delete, "share"));
    assert!(plan(Method::Post, "create item:default/a"));
    assert!(!plan(Method::Delete, "update item:default/a") && !plan(Method::Delete, "unknown"));
    assert!(!plan(Method::Post, "read item:default/a"));
    assert!(!plan(Method::Delete, "delete /w/a") && !plan(Method::Post, "create /w/a"));
}

#[test]
fn whatever_could_change_the_method_or_the_identity_is_refused_by_name() {
    let get = |query: &[&str], headers: &[&str]| {
        let (query, headers) = (pairs(query, "x"), pairs(headers, "x"));
        Request { query, headers, ..request(Method::Get, "https://a.example/v1") }
            .for_reading(&routes())
    };
    let sent = get(&["q", "pageToken"], &["Accept", "Api-Version"]).unwrap();
    assert_eq!(sent.query, pairs(&["q", "pageToken"], "x"));
    assert_eq!(sent.headers, pairs(&["accept", "api-version"], "x"));
    for name in ["access_token", "KEY", "_method", "$httpMethod", "sudo[]"] {
        assert!(get(&["q", name], &[]).unwrap_err().contains(name), "{name}");
    }
    for name in
        ["Authorization", "Cookie", "Host", "X-HTTP-Method-Override", "X-Upload-Content-Type"]
    {
        assert!(get(&[], &["Accept", name]).unwrap_err().contains(&name.to_lowercase()), "{name}");
    }
    assert!(sent.check_body(&routes(), b"q=a").unwrap_err().contains("GET"));
}

#[test]
fn a_routes_options_allow_what_they_name_and_no_more() {
    let parameters = vec!["key".into(), "_method".into()];
    let options =
        RouteOptions { encoded_slashes: true, forms: true, parameters, ..Default::default() };
    let routes = [Route { options, ..routes()[0].clone() }];
    let get = |path: &str, query: &[&str]| {
        let url = format!("https://a.example/v1/{path}");
        Request { query: pairs(query, "x"), ..request(Method::Get, &url) }.for_reading(&routes)
    };
    assert!(get("group%2Fproject", &["key"]).is_ok());
    assert!(get("a%2F..%2f..", &[]).is_err() && get("a%5Cb", &[]).is_err());
    assert!(get("a", &["KEY"]).is_err() && get("a", &["_method"]).is_err());

    let headers = pairs(&["content-type"], "multipart/form-data; boundary=x");
    let form = Request { headers, ..request(Method::Post, "https://a.example/v1/search") };
    let form = form.for_reading(&routes).unwrap();
    let with_field = |name: &str| {
        let body =
            format!("--x\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n1\r\n--x--");
        form.check_body(&routes, body.as_bytes())
    };
    assert!(with_field("title").is_ok() && with_field("key").is_ok());
    assert!(with_field("_method").is_err() && with_field("access_token").is_err());
    assert!(
        routes[0].to_string().contains("encoded slashes, multipart forms, the parameter `key`")
    );
}

#[test]
fn a_header_or_a_body_cannot_hide_another_request() {
    let typed = |kind: &str| {
        let headers = pairs(&["Content-Type"], kind);
        Request { headers, ..request(Method::Post, "https://a.example/v1/search") }
            .for_reading(&routes())
    };
    for kind in ["Multipart/Mixed; boundary=x", "multipart/form-data", "a/b\r\nHost: b.example"] {
        assert!(typed(kind).is_err(), "{kind}");
    }
    let untyped =
        Request { headers: pairs(&["accept"], "a/b"), ..read(Method::Post, "/v1/search").unwrap() };
    for form in [
        typed("application/x-www-form-urlencoded"),
        read(Method::Post, "/v1/search"),
        typed("json"),
        Ok(untyped),
    ] {
        let form = form.unwrap();
        assert!(form.check_body(&routes(), b"q=a&page=2").is_ok());
        assert!(form.check_body(&routes(), b"q=a&%5Fmethod=DELETE").is_err());
    }
    assert!(typed("application/json").unwrap().check_body(&routes(), br#"["&key=1"]"#).is_ok());
}

#[test]
fn the_url_query_and_headers_may_have_64_kibibytes_between_them() {
    let url = "https://a.example/v1";
    let sized = |bytes: usize| {
        let filler = "x".repeat(bytes - url.len() - "accept".len() - "a/b".len() - "text".len());
        let (query, headers) = (pairs(&["text"], &filler), pairs(&["accept"], "a/b"));
        Request { query, headers, ..request(Method::Get, url) }.for_reading(&routes())
    };
    assert!(sized(64 << 10).is_ok());
    assert!(sized((64 << 10) + 1).unwrap_err().contains("64 KiB"));
}

#[test]
fn a_route_is_shown_with_the_paths_where_it_posts_to_read() {
    let [route] = routes();
    assert_eq!(route.to_string(), "https://a.example/v1 (reading by POST at /v1/search)");
    assert_eq!(Route { read_posts: Vec::new(), ..route }.to_string(), "https://a.example/v1");
}

#[test]
fn a_route_has_plain_paths_and_reads_by_post_under_its_prefix() {
    let check = |prefix: &str, post: &str| {
        Route { prefix: prefix.into(), read_posts: vec![post.into()], ..routes()[0].clone() }
            .check_paths()
    };
    assert!(check("/v1", "/v1/s").is_ok() && check("/", "/s").is_ok());
    for (prefix, post) in [("v1", "v1/s"), ("/v1/..", "/v1/../s"), ("/v1", "/v2/s"), ("", "/s")] {
        assert!(check(prefix, post).is_err(), "{prefix} {post}");
    }
}

#[test]
fn a_request_is_shown_so_that_no_value_passes_for_a_parameter() {
    let query = pairs(&["q", "r"], "a&b=c d");
    let shown = Request { query, ..request(Method::Put, "https://a.example/v1") }.to_string();
    assert_eq!(shown, "PUT https://a.example/v1?q=a%26b%3Dc%20d&r=a%26b%3Dc%20d");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4096, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Against a server that decodes twice, takes `\` for `/`, drops `;…` and then follows `..`.
    #[test]
    fn no_admitted_path_leaves_the_prefix(tail in r"(/|\.|\.\.|a|%2e|%2f|%5c|%25|2e|;|\\){0,8}") {
        let path = format!("/v1{tail}");
        if read(Method::Get, &path).is_ok() {
            let once = |text: &str| {
                text.replace("%2e", ".").replace("%2f", "/").replace("%5c", "/").replace("%25", "%")
            };
            let plain = once(&once(&path)).replace('\\', "/");
            let names: Vec<_> = plain.split('/').filter_map(|name| name.split(';').next()).collect();
            prop_assert!(names[1] == "v1" && !names.contains(&".."), "{path}");
        }
    }
}
