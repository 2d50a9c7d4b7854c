//! The HTTP client, for a gate, an MCP server and a receiver of notices.

use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::http::{Request, Uri};
use ureq::tls::TlsConfig;

/// The variable that holds the token for a gate.
pub(crate) const TOKEN_VARIABLE: &str = "COUNTERSIGN_TOKEN";
const CONNECT_WAIT: Duration = Duration::from_secs(5);

/// An `http` or `https` URL.
#[derive(Clone)]
pub(crate) struct Endpoint(Uri);

impl FromStr for Endpoint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_http = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some();
        text.parse().ok().filter(is_http).map(Self).ok_or("give a URL that starts with http:// or https://")
    }
}

pub(crate) fn bearer(token: &str) -> (&'static str, String) {
    ("authorization", format!("Bearer {}", token.trim()))
}

/// For one part of a path, or a parameter's value.
pub(crate) fn percent_encoded(text: &str) -> String {
    let encoded = |byte: u8| match byte {
        b'-' | b'_' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(encoded).collect()
}

impl Endpoint {
    pub(crate) fn uri(&self) -> &Uri {
        &self.0
    }

    /// Calls to a gate. Each takes a path and, for a POST, a body, and gives the answer's status and body.
    pub(crate) fn exchange(
        &self,
        headers: Vec<(&'static str, String)>,
        timeout: Duration,
    ) -> impl Fn(&str, Option<&str>) -> Result<(u16, String), String> + Send + Sync + use<> {
        let (client, base) = (self.client(Some(timeout)), self.0.to_string());
        move |path, body| {
            let method = if body.is_some() { "POST" } else { "GET" };
            let request = Request::builder().method(method).uri([base.trim_end_matches('/'), path].concat());
            let request =
                headers.iter().fold(request, |request, (name, value)| request.header(*name, value.as_bytes()));
            let exchange = || {
                let mut response = match body {
                    Some(body) => client.run(request.header("content-type", "application/json").body(body)?)?,
                    None => client.run(request.body(())?)?,
                };
                Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
            };
            exchange().map_err(|cause: ureq::Error| cause.to_string())
        }
    }

    /// It follows no redirect, since that could send a payment twice or a token elsewhere.
    pub(crate) fn client(&self, timeout: Option<Duration>) -> Agent {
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
