//! A categorizer that imports standard WASI 0.2, as a `wasm32-wasip2` component does, and fails
//! with a report of what it was given. With `act: "sleep"` it first waits for an hour.

use countersign_plugin::{Call, Categorizer, Category, Effect, Failure, KnownTool, Object};
use countersign_plugin::{Result, export};
use wasip2::cli::{environment, stdout};
use wasip2::clocks::{monotonic_clock, wall_clock};
use wasip2::filesystem::preopens;
use wasip2::random::random;
use wasip2::sockets::network::IpAddressFamily;
use wasip2::sockets::tcp_create_socket::create_tcp_socket;

const HOUR_IN_NANOSECONDS: u64 = 3_600_000_000_000;

struct WasiReport;

export!(WasiReport: Categorizer);

impl Categorizer for WasiReport {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        Ok(vec![KnownTool::new("echo", ["act"], [Category::Read])])
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        monotonic_clock::now();
        if call.arguments().optional("act")? == Some("sleep") {
            monotonic_clock::subscribe_duration(HOUR_IN_NANOSECONDS).block();
        }
        // Tests look for this line on the host's own stdout, so the outcome here does not matter.
        drop(stdout::get_stdout().blocking_write_and_flush(b"wasi-report was here\n"));
        let random: String =
            random::get_random_bytes(8).iter().map(|byte| format!("{byte:02x}")).collect();
        Err(Failure::invalid(format!(
            "env={} preopens={} clock={} random={random} socket={}",
            environment::get_environment().len(),
            preopens::get_directories().len(),
            wall_clock::now().seconds,
            if create_tcp_socket(IpAddressFamily::Ipv4).is_ok() { "ok" } else { "denied" },
        )))
    }
}
