//! A stream is its lines however it arrives, and a request that is passed on is the one that was read.

use std::io::BufReader;

use countersign_consent::Json;
use serde_json::Value;

use crate::framing::{self, Frame};
use crate::json::value;
use crate::message::{self, Message, Request};

pub fn check(bytes: &[u8]) {
    let mut input = BufReader::with_capacity(bytes.len() % 17 + 1, bytes);
    for line in bytes.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty()) {
        assert_eq!(framing::next(&mut input).unwrap(), Some(Frame::Line(line.to_vec())));
        match message::parse(line) {
            Ok(Message::Request(request)) => check_request(line, &request),
            Ok(Message::Notification { body, .. }) => assert!(body.get("id").is_none()),
            Ok(Message::Response { body, .. }) => assert!(body.get("method").is_none()),
            Err(invalid) => check_answerable(&invalid.id),
        }
    }
    assert_eq!(framing::next(&mut input).unwrap(), None);
}

fn check_request(line: &[u8], request: &Request) {
    check_answerable(&request.id);
    if let Ok(theirs) = serde_json::from_slice::<Value>(line) {
        assert_eq!(theirs["method"], request.method);
        assert_eq!(theirs["id"], value(&request.id));
        assert_eq!(theirs, value(&request.body));
    }
    let Ok(Message::Request(again)) = message::parse(request.body.text().as_bytes()) else {
        panic!("what is passed on is no request");
    };
    assert_eq!(again.body, request.body);
    // A server that ignores the case of keys finds no other method, tool or arguments.
    let params = request.body.get("params").map_or(&[][..], Json::members);
    for (members, known) in
        [(request.body.members(), ["method", "params"]), (params, ["name", "arguments"])]
    {
        for ((key, _), known) in members.iter().flat_map(|member| known.map(|k| (member, k))) {
            assert!(key == known || key.to_uppercase() != known.to_uppercase());
        }
    }
}

fn check_answerable(id: &Json) {
    assert!(matches!(id, Json::Null | Json::Number(_) | Json::String(_)));
    let answer = message::response(id, &countersign_consent::Reply::Error("{}".to_owned()));
    assert!(!answer.contains('\n'));
    assert_eq!(Json::parse(&answer).unwrap().get("id"), Some(id));
}
