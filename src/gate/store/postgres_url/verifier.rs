//! Checks a server's certificate as libpq does, which differs from a browser in three ways.
//!
//! It may check the CA alone, or nothing. It takes a self-signed certificate as its own CA. And it reads the
//! common name of a certificate that has no alternative names. PostgreSQL's manual makes such certificates.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::oid::db::{rfc4519::COMMON_NAME, rfc5280::ID_CE_SUBJECT_ALT_NAME};
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, TbsCertificate};

#[derive(Debug)]
pub(super) struct Verifier {
    /// Without it any certificate passes, though the server must still hold that certificate's key.
    pub(super) trust: Option<Trust>,
    pub(super) algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub(super) struct Trust {
    roots: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
    names: NameCheck,
}

#[derive(Debug, PartialEq)]
pub(super) enum NameCheck {
    None,
    /// For public CAs, since the limits that they put on one another do not cover common names.
    AlternativeNames,
    WithCommonName,
}

impl Trust {
    pub(super) fn new(
        roots: Vec<CertificateDer<'static>>,
        revocations: Vec<CertificateRevocationListDer<'static>>,
        names: NameCheck,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Self, String> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        if store.is_empty() {
            return Err("sslrootcert has no certificate that can be used".to_owned());
        }
        let chains = WebPkiServerVerifier::builder_with_provider(store.into(), Arc::clone(provider));
        let chains = chains.with_crls(revocations).enforce_revocation_expiration().build();
        Ok(Self { roots, chains: chains.map_err(|cause| format!("sslcrl cannot be used: {cause}"))?, names })
    }

    fn check(
        &self,
        leaf: &CertificateDer,
        between: &[CertificateDer],
        host: &ServerName,
        now: UnixTime,
    ) -> Result<(), Error> {
        let outcome = match self.roots.iter().any(|root| root == leaf).then(|| fields_of(leaf)).transpose()? {
            Some(own_root) if own_root.issuer == own_root.subject => {
                check_dates(&own_root, now)?;
                rustls::client::verify_server_name(&ParsedCertificate::try_from(leaf)?, host)
            }
            // This checks the name last, so a fault in the name means that the chain is sound.
            _ => self.chains.verify_server_cert(leaf, between, host, &[], now).map(drop),
        };
        match (&outcome, &self.names) {
            (Err(fault), NameCheck::None) if is_wrong_name(fault) => Ok(()),
            (Err(fault), NameCheck::WithCommonName)
                if is_wrong_name(fault) && goes_by_common_name(&fields_of(leaf)?, host) =>
            {
                Ok(())
            }
            _ => outcome,
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        between: &[CertificateDer],
        host: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.trust.iter().try_for_each(|trust| trust.check(leaf, between, host, now))?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, leaf, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.trust.is_some() || ParsedCertificate::try_from(leaf).is_ok() {
            return crypto::verify_tls13_signature(message, leaf, signature, &self.algorithms);
        }
        // rustls reads no certificate of version 1, but only the key matters here.
        let key = fields_of(leaf)?.subject_public_key_info.to_der().map_err(|_| CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn fields_of(certificate: &CertificateDer) -> Result<TbsCertificate, Error> {
    Ok(Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?.tbs_certificate)
}

fn check_dates(certificate: &TbsCertificate, now: UnixTime) -> Result<(), CertificateError> {
    match now.as_secs() {
        now if now < certificate.validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet),
        now if now > certificate.validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

fn is_wrong_name(fault: &Error) -> bool {
    use CertificateError::{NotValidForName, NotValidForNameContext};
    matches!(fault, Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }))
}

fn goes_by_common_name(certificate: &TbsCertificate, host: &ServerName) -> bool {
    let mut attributes = certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let name = attributes.find(|attribute| attribute.oid == COMMON_NAME).map(|attribute| attribute.value.value());
    certificate.extensions.iter().flatten().all(|extension| extension.extn_id != ID_CE_SUBJECT_ALT_NAME)
        && name.is_some_and(|name| name.eq_ignore_ascii_case(host.to_str().as_bytes()))
}

/// What a refused certificate means, and what to do about it.
pub(in crate::gate::store) fn advice_on(fault: &Error) -> Option<&'static str> {
    let Error::InvalidCertificate(cause) = fault else { return None };
    Some(match cause {
        _ if is_wrong_name(fault) => "the server's certificate is for another host; connect by a name that it has",
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "the server's certificate is not from a CA in sslrootcert"
        }
        CertificateError::Revoked => "the server's certificate is revoked",
        CertificateError::UnknownRevocationStatus => "sslcrl has no list from the CA of the server's certificate",
        CertificateError::Other(_) => {
            "the server's certificate must be of X.509 version 3, and either in sslrootcert or from a CA in it"
        }
        _ => return None,
    })
}
