//! A sandbox's network: the proxy, with the gate deciding on each connection.

mod admission;
mod blocked;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use countersign_confine::Sandbox;
pub(crate) use countersign_confine::proxy::PublishedPorts;
use countersign_confine::proxy::{PORT, Proxy};
use countersign_consent::Result;
use countersign_consent::site::Site;
use countersign_disk::io_refusal;
use countersign_gate::Gate;

use admission::Admission;
pub(crate) use blocked::take_summary;

/// Nothing announces that a grant has expired, so open connections are also checked this often.
const RECHECK_EVERY: Duration = Duration::from_secs(1);

/// The variables that hold the proxy's URL. Cargo, npm, pip and Yarn have their own, which take
/// precedence over a proxy that is named in the person's settings.
const URL_VARIABLES: [&str; 12] = [
    "HTTP_PROXY",
    "http_proxy",
    "HTTPS_PROXY",
    "https_proxy",
    "ALL_PROXY",
    "all_proxy",
    "CARGO_HTTP_PROXY",
    "npm_config_proxy",
    "npm_config_https_proxy",
    "PIP_PROXY",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
];

/// The variables that send a sandbox's programs to the proxy. There is no `NO_PROXY`, since the proxy
/// is also the way to a service on the person's loopback.
pub(crate) fn environment() -> BTreeMap<String, String> {
    let url = format!("http://127.0.0.1:{PORT}");
    let mut variables = BTreeMap::from(URL_VARIABLES.map(|name| (name.to_owned(), url.clone())));
    variables.insert("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned());
    // Java reads no proxy variable, and Maven reads Java's properties only when it is told to.
    let java = format!(
        "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={PORT} -Dhttps.proxyHost=127.0.0.1 \
         -Dhttps.proxyPort={PORT} -Daether.connector.http.useSystemProperties=true"
    );
    variables.insert("JAVA_TOOL_OPTIONS".to_owned(), java);
    variables
}

#[derive(Default)]
pub(crate) struct Options {
    /// The sites in the run's terms. The run's grant is what covers them. They are listed here so that
    /// those on loopback get a listener inside the sandbox.
    pub(crate) sites: Vec<Site>,
    pub(crate) publish: PublishedPorts,
    /// The sites that an `elevate` signature covers, for this sandbox alone. Policy still applies.
    pub(crate) signed_for_this_sandbox: Vec<Site>,
}

/// Serves one sandbox. Dropping it closes every connection.
pub(crate) struct Network {
    proxy: Arc<Proxy>,
    is_stopping: Arc<AtomicBool>,
    follower: Option<JoinHandle<()>>,
}

impl Network {
    pub(crate) fn start(gate: Arc<Gate>, sandbox: Arc<Sandbox>, options: Options) -> Result<Self> {
        let Options { sites, publish, signed_for_this_sandbox } = options;
        let admission = Arc::new(Admission::new(gate.clone(), signed_for_this_sandbox.clone()));
        let proxy = Arc::new(Proxy::start(sandbox, admission.clone(), publish)?);
        for site in sites.iter().chain(&signed_for_this_sandbox) {
            proxy.listen_for(site)?;
        }

        let is_stopping = Arc::new(AtomicBool::new(false));
        let (followed, should_stop) = (proxy.clone(), is_stopping.clone());
        let follower = thread::Builder::new()
            .spawn(move || follow_authority(&gate, &admission, &followed, &should_stop))
            .map_err(|error| io_refusal("the run's network cannot start", &error))?;
        Ok(Self { proxy, is_stopping, follower: Some(follower) })
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.is_stopping.store(true, Ordering::SeqCst);
        self.proxy.stop();
        if let Some(follower) = self.follower.take() {
            follower.thread().unpark();
            let _ = follower.join();
        }
    }
}

/// Keeps the open connections and the listeners in step with grants and policy.
fn follow_authority(gate: &Gate, admission: &Admission, proxy: &Proxy, should_stop: &AtomicBool) {
    // If this fails, a change is still noticed at the next regular check.
    let _subscription = gate.subscribe();
    while !should_stop.load(Ordering::SeqCst) {
        admission.close_what_is_no_longer_allowed();
        for site in admission.take_newly_granted() {
            // The agent may have the port by now. The site can still be reached through the proxy.
            let _ = proxy.listen_for(&site);
        }
        thread::park_timeout(RECHECK_EVERY);
    }
}
