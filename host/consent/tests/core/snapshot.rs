use countersign_consent::remote::Remote;
use countersign_consent::snapshot::ServerConfig;

fn remote() -> Remote {
    let headers = [("Authorization".into(), "Bearer s3cr3t".into())].into();
    Remote { url: "https://a.example/mcp".into(), headers, ..Remote::default() }
}

#[test]
fn a_provider_has_neither_a_command_nor_a_url() {
    assert!(ServerConfig::default().is_provider());
    assert!(!ServerConfig { command: vec!["x".into()], ..ServerConfig::default() }.is_provider());
    assert!(!ServerConfig { remote: Some(remote()), ..ServerConfig::default() }.is_provider());
}

#[test]
fn a_remote_servers_debug_form_has_its_url_and_no_header() {
    assert_eq!(format!("{:?}", remote()), r#"Remote { url: "https://a.example/mcp", .. }"#);
}
