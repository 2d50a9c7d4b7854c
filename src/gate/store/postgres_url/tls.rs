//! libpq's `sslmode`s, and the files of certificates that go with them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::{self, PemObject};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, version};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::Parameters;
use super::password_file::is_open_to;
use super::verifier::{NameCheck, Trust, Verifier};

/// From the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// The files are read again for each connection, so a certificate can be renewed under a running gate.
#[derive(Clone)]
pub(in crate::gate::store) struct Tls {
    roots: Roots,
    checks_name: bool,
    revocations: Option<PathBuf>,
    /// The gate's own certificate and its key.
    identity: Option<(PathBuf, PathBuf)>,
    needs_version_1_3: bool,
}

#[derive(Clone, PartialEq)]
enum Roots {
    /// Any certificate will do.
    None,
    File(PathBuf),
    System,
}

impl Mode {
    pub(super) fn stated_in(parameters: &Parameters) -> Result<Option<Self>, String> {
        let trusts_system = parameters.get("sslrootcert") == Some("system");
        let mode = match parameters.get("sslmode") {
            None if trusts_system => Self::VerifyFull,
            None => return Ok(None),
            Some("disable") => Self::Disable,
            Some("allow") => Self::Allow,
            Some("prefer") => Self::Prefer,
            Some("require") => Self::Require,
            Some("verify-ca") => Self::VerifyCa,
            Some("verify-full") => Self::VerifyFull,
            Some(_) => {
                return Err(
                    parameters.fault("sslmode", "must be disable, allow, prefer, require, verify-ca or verify-full")
                );
            }
        };
        if trusts_system && mode != Self::VerifyFull {
            let cause = "must be verify-full with sslrootcert=system, as anyone can get a certificate from a public CA";
            return Err(parameters.fault("sslmode", cause));
        }
        Ok(Some(mode))
    }

    /// How to connect, and how to try again if the server refuses that.
    pub(super) fn attempts(self) -> (SslMode, Option<SslMode>) {
        match self {
            Self::Disable => (SslMode::Disable, None),
            Self::Allow => (SslMode::Disable, Some(SslMode::Require)),
            Self::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            Self::Require | Self::VerifyCa | Self::VerifyFull => (SslMode::Require, None),
        }
    }
}

impl Tls {
    pub(super) fn new(
        parameters: &Parameters,
        mode: Option<Mode>,
        home: Option<&Path>,
        warn: &mut dyn FnMut(&str),
    ) -> Result<Self, String> {
        // A file that is named must be there. libpq would go on without it, and so verify nothing.
        let file = |name: &str, usual: &str| {
            let usual = || Some(home?.join(".postgresql").join(usual)).filter(|path| path.exists());
            parameters.get(name).map(PathBuf::from).or_else(usual)
        };
        let roots = match parameters.get("sslrootcert") {
            Some("system") => Roots::System,
            _ => file("sslrootcert", "root.crt").map_or(Roots::None, Roots::File),
        };
        if roots == Roots::None {
            let advice = "needs a CA to trust; set sslrootcert to the CA's file, or to system";
            if mode >= Some(Mode::VerifyCa) {
                return Err(parameters.fault("sslmode", advice));
            } else if parameters.get("sslcrl").is_some() {
                return Err(parameters.fault("sslcrl", advice));
            }
        }
        let identity = match (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key")) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (Some(certificate), None) => return Err(format!("{} needs its key in sslkey", certificate.display())),
            (None, _) if parameters.get("sslkey").is_some() => return Err(parameters.fault("sslkey", "needs sslcert")),
            (None, _) => None,
        };
        if let Some((_, key)) = identity.as_ref().filter(|(_, key)| is_open_to(key, 0o007)) {
            warn(&format!("every user of this machine can read the key {}; run chmod 600 on it", key.display()));
        }
        let tls = Self {
            roots,
            checks_name: mode == Some(Mode::VerifyFull),
            revocations: file("sslcrl", "root.crl"),
            identity,
            needs_version_1_3: parameters.get("ssl_min_protocol_version") == Some("TLSv1.3"),
        };
        Ok(tls)
    }

    pub(in crate::gate::store) fn connector(&self) -> Result<MakeRustlsConnect, String> {
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but the other provider is far slower to build"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier =
            Verifier { trust: self.trust(&provider)?, algorithms: provider.signature_verification_algorithms };
        let versions = if self.needs_version_1_3 { &[&version::TLS13] } else { rustls::DEFAULT_VERSIONS };
        let builder = ClientConfig::builder_with_provider(Arc::clone(&provider)).with_protocol_versions(versions);
        let builder = builder.map_err(|cause| cause.to_string())?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            Some((certificate, key)) => {
                builder.with_client_cert_resolver(Arc::new(identity(certificate, key, &provider)?))
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }

    fn trust(&self, provider: &Arc<CryptoProvider>) -> Result<Option<Trust>, String> {
        let (roots, names) = match &self.roots {
            Roots::None => return Ok(None),
            Roots::File(path) if self.checks_name => (read_all("sslrootcert", path)?, NameCheck::WithCommonName),
            Roots::File(path) => (read_all("sslrootcert", path)?, NameCheck::None),
            Roots::System => (rustls_native_certs::load_native_certs().certs, NameCheck::AlternativeNames),
        };
        let revocations = self.revocations.as_ref().map_or(Ok(Vec::new()), |path| read_all("sslcrl", path))?;
        Trust::new(roots, revocations, names, provider).map(Some)
    }
}

fn identity(certificate: &Path, key: &Path, provider: &CryptoProvider) -> Result<SingleCertAndKey, String> {
    let unusable =
        || format!("sslkey {}: it must be an RSA, ECDSA or Ed25519 key in PEM, with no password", key.display());
    let secret = PrivateKeyDer::from_pem_file(key).map_err(|cause| match cause {
        pem::Error::Io(cause) => format!("sslkey {}: {cause}", key.display()),
        _ => unusable(),
    })?;
    let secret = provider.key_provider.load_private_key(secret).map_err(|_| unusable())?;
    Ok(CertifiedKey::new(read_all("sslcert", certificate)?, secret).into())
}

fn read_all<T: PemObject>(parameter: &str, path: &Path) -> Result<Vec<T>, String> {
    let fault = |cause: &str| format!("{parameter} {}: {cause}", path.display());
    let bytes = std::fs::read(path).map_err(|cause| fault(&cause.to_string()))?;
    let items = T::pem_slice_iter(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes));
    let items = items.collect::<Result<Vec<_>, _>>().ok().filter(|items| !items.is_empty());
    items.ok_or_else(|| fault("it is not a PEM file of the right kind"))
}
