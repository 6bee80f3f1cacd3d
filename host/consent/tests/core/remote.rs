use countersign_consent::remote::Remote;
use countersign_consent::{Json, Reason, Result};

fn read(line: &str) -> Remote {
    let words: Vec<_> = line.split(' ').collect();
    Remote::from_flags(words.chunks(2).map(|pair| (pair[0], pair[1]))).unwrap().unwrap()
}

fn resolved(line: &str, value: Option<&str>) -> Result<Remote> {
    read(line).resolved("web", &|_| value.map(str::to_owned))
}

#[test]
fn flags_are_written_as_they_were_read() {
    for line in [
        "--url https://a.example/${TEAM}",
        "--url-from U --header-from A=X --header-from B=Y --bearer-from T --plain-header C=d=e \
         --transport sse --oauth-client-id me --oauth-secret-from S --oauth-scope read \
         --oauth-callback-port 8080",
    ] {
        assert_eq!(read(line).to_flags().join(" "), line);
    }
    assert_eq!(Remote::from_flags([("--name", "web")]), Ok(None));
}

#[test]
fn the_settings_of_the_last_release_keep_their_stored_form() {
    let stored = r#"{"url":"https://a.example/","headers":{"A":"b"},"plain_headers":{}}"#;
    let remote: Remote = serde_json::from_str(stored).unwrap();
    assert_eq!(Json::of(&remote.resolved("web", &|_| None).unwrap()).text(), stored);
}

#[test]
fn a_variable_that_is_unset_or_unexpanded_is_named_and_no_value_is_quoted() {
    let header = "--url https://a.example/ --header-from A=MY_KEY";
    for (line, value, says) in [
        (header, None, "`MY_KEY`, which is not set"),
        (header, Some("Bearer ${TOKEN:-s3cr3t}"), "`${TOKEN}`"),
        (header, Some("{env:TOKEN}"), "`{env:TOKEN}`"),
        (header, Some("Bearer $TOKEN"), "`$TOKEN`"),
        (header, Some("Bearer "), "no credential"),
        ("--url-from MY_URL", Some(" "), "`MY_URL`, which is empty"),
        ("--url https://a.example/s3cr3t/${TEAM}", None, "`${TEAM}`"),
        ("--url https://a.example/ --bearer-from ghp_s3cr3tA1b2C3d4E5f6G7h8I9j0", None, "not set"),
    ] {
        let refusal = resolved(line, value).unwrap_err();
        assert_eq!(refusal.reason, Reason::VariableUnset, "{refusal}");
        assert!(refusal.detail.contains(says) && !refusal.detail.contains("s3cr3t"), "{refusal}");
    }
    assert!(resolved(header, Some("")).unwrap().headers.is_empty());
    assert_eq!(resolved(header, Some("$2b$12$x\n")).unwrap().headers["A"], "$2b$12$x");
}

#[test]
fn unfit_settings_are_refused_whether_they_are_given_or_come_from_a_variable() {
    for (line, value) in [
        ("--url-from U", "http://a.example/s3cr3t"),
        ("--url https://a.example/ --url-from U", "https://a.example/"),
        ("--url https://a.example/ --header-from A=V", "s3cr3t\r\nHost: b"),
        ("--url https://a.example/ --header-from A=s3cr3t/x", "x"),
        ("--url https://a.example/ --header-from Host=V", "x"),
        ("--url https://a.example/ --header-from authorization=V --bearer-from V", "x"),
        ("--url https://a.example/ --plain-header Cookie=s3cr3t", "x"),
        ("--url https://a.example/ --oauth-secret-from V", "s3cr3t"),
    ] {
        let refusal = resolved(line, Some(value)).unwrap_err();
        assert_eq!(refusal.reason, Reason::ConfigInvalid, "{refusal}");
        assert!(!refusal.detail.contains("s3cr3t"), "{refusal}");
    }
}

#[test]
fn a_url_from_a_variable_shows_its_origin_and_its_keys_are_secrets() {
    let url = "https://a.example/s/Zm9vYmFy9aB3dE5fG7hJ1kL/mcp?api_key=s3cr3t&features=database";
    let remote = resolved("--url-from U", Some(url)).unwrap();
    assert_eq!(remote.shown_url(), "https://a.example/***");
    assert_eq!(remote.secrets(), ["s3cr3t", "Zm9vYmFy9aB3dE5fG7hJ1kL", url]);
    assert!(remote.to_flags().is_empty());
    assert_eq!(remote.resolved("web", &|_| None), Ok(remote));
}
