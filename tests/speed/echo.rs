//! The server behind every contender. It has two of the filesystem server's tools, touches no file,
//! and answers each call with its arguments.

use std::io::{BufRead, Write};

use serde_json::{Value, json};

use crate::Result;

pub(crate) const FLAG: &str = "--echo";

pub(crate) fn command() -> Result<Vec<String>> {
    Ok(vec![std::env::current_exe()?.display().to_string(), FLAG.to_owned()])
}

pub(crate) fn serve() -> Result<()> {
    let mut output = std::io::stdout().lock();
    for line in std::io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let Some(id) = request.get("id") else { continue };
        let reply = match answer(&request) {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "no"}}),
        };
        output.write_all(format!("{reply}\n").as_bytes())?;
    }
    Ok(())
}

fn answer(request: &Value) -> Option<Value> {
    let params = &request["params"];
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    Some(match request["method"].as_str()? {
        "initialize" => json!({
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "echo", "version": "1"},
        }),
        "ping" => json!({}),
        "tools/list" => json!({"tools": [tool("read_text_file"), tool("write_file")]}),
        "tools/call" => {
            json!({"content": [{"type": "text", "text": params["arguments"].to_string()}]})
        }
        _ => return None,
    })
}
