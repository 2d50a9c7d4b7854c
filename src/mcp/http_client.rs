//! The HTTP client, for a gate and for a server.

use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::TlsConfig;

const CONNECT_WAIT: Duration = Duration::from_secs(5);

/// An `http` or `https` URL.
#[derive(Clone)]
pub(crate) struct Endpoint(pub(super) Uri);

impl FromStr for Endpoint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_http = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some();
        text.parse().ok().filter(is_http).map(Self).ok_or("give a URL that starts with http:// or https://")
    }
}

impl Endpoint {
    /// It follows no redirect, since that could send a payment twice or a token elsewhere.
    pub(super) fn client(&self, timeout: Option<Duration>) -> Agent {
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but the other provider is far slower to build"
        )]
        let ring = Arc::new(rustls::crypto::ring::default_provider());
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_WAIT))
            .timeout_global(timeout)
            .user_agent(concat!("countersign/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(ring).build());
        let host = self.0.host().unwrap_or_default().trim_matches(['[', ']']);
        if host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
            config = config.proxy(None);
        }
        config.build().new_agent()
    }
}
