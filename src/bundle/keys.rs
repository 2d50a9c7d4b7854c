//! Ed25519 keys, in the PEM form that OpenSSL reads and writes (RFC 8410), or as 32 bare bytes.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};

use crate::failure::Failure;

/// No key file is longer.
const MOST_BYTES: u64 = 16 << 10;

/// A kind of key: its PEM label, and the DER that comes before its 32 bytes.
struct Form {
    label: &'static str,
    prefix: &'static [u8],
}

const PRIVATE: Form =
    Form { label: "PRIVATE KEY", prefix: b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20" };
const PUBLIC: Form = Form { label: "PUBLIC KEY", prefix: b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00" };

impl Form {
    fn pem(&self, key: &[u8; 32]) -> String {
        let (label, body) = (self.label, STANDARD.encode([self.prefix, key].concat()));
        format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n")
    }

    /// The message never quotes the content, which may be a secret.
    fn decode(&self, content: &[u8]) -> Result<[u8; 32], String> {
        let text = str::from_utf8(content).unwrap_or_default().trim_start_matches('\u{feff}').trim();
        let wanted = self.label.to_lowercase();
        let bytes = match text.split_once("-----BEGIN ").and_then(|(_, rest)| rest.split_once("-----")) {
            Some((label, _)) if label != self.label => {
                let found: String = label.chars().take(40).collect();
                return Err(format!("holds a PEM {found}, but an Ed25519 {wanted} with no passphrase is needed"));
            }
            Some((_, rest)) => {
                let body = rest.split("-----").next().unwrap_or_default();
                STANDARD.decode(body.split_whitespace().collect::<String>()).unwrap_or_default()
            }
            None => hex::decode(text).or_else(|_| STANDARD.decode(text)).unwrap_or_default(),
        };
        let key = |bytes: &[u8]| bytes.strip_prefix(self.prefix).unwrap_or(bytes).try_into().ok();
        // Thirty-two characters of text are a password or half a key.
        let is_text = !text.is_empty() && !text.contains(char::is_control);
        let raw = key(content).filter(|_| !is_text);
        key(&bytes).or(raw).ok_or_else(|| format!("is not an Ed25519 {wanted}; `countersign keygen` makes a pair"))
    }

    fn read(&self, path: &Path) -> Result<[u8; 32], Failure> {
        let mut content = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut content));
        read.map_err(|cause| Failure::in_file(path, cause))?;
        self.decode(&content).map_err(|cause| Failure::in_file(path, cause))
    }
}

pub(crate) fn read_private(path: &Path) -> Result<SigningKey, Failure> {
    PRIVATE.read(path).map(|seed| SigningKey::from_bytes(&seed))
}

/// From a file, or from the key itself in hex.
pub(crate) fn read_public(given: &Path) -> Result<VerifyingKey, Failure> {
    if let Some(key) = given.to_str().filter(|_| !given.exists()).and_then(public_from_hex) {
        return Ok(key);
    }
    VerifyingKey::from_bytes(&PUBLIC.read(given)?).map_err(|_| Failure::in_file(given, "is not an Ed25519 public key"))
}

pub(super) fn public_from_hex(digits: &str) -> Option<VerifyingKey> {
    VerifyingKey::from_bytes(&hex::decode(digits).ok()?.try_into().ok()?).ok()
}

/// Writes a new pair, and returns the public key with its file.
pub(crate) fn generate(private: &Path) -> Result<(PathBuf, VerifyingKey), Failure> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|cause| Failure::at("cannot get random bytes", cause))?;
    let key = SigningKey::from_bytes(&seed).verifying_key();
    let mut public = private.as_os_str().to_owned();
    public.push(".pub");
    let public = PathBuf::from(public);
    create(private, &PRIVATE.pem(&seed), true)?;
    create(&public, &PUBLIC.pem(key.as_bytes()), false).inspect_err(|_| drop(fs::remove_file(private)))?;
    Ok((public, key))
}

fn create(path: &Path, text: &str, is_secret: bool) -> Result<(), Failure> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    if is_secret {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    options.open(path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|cause| match cause.kind() {
        io::ErrorKind::AlreadyExists => Failure::in_file(path, "exists, and a key is never overwritten"),
        _ => Failure::in_file(path, cause),
    })
}

/// The text of `manifest.sig`.
pub(super) fn sign(key: &SigningKey, manifest: &[u8]) -> String {
    STANDARD.encode(key.sign(manifest).to_bytes()) + "\n"
}

pub(super) fn has_signed(key: &VerifyingKey, manifest: &[u8], signature: &[u8]) -> bool {
    let signature = STANDARD.decode(signature.trim_ascii()).ok().and_then(|bytes| Signature::from_slice(&bytes).ok());
    signature.is_some_and(|signature| key.verify_strict(manifest, &signature).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_reads_the_same_in_every_form() {
        let key: [u8; 32] = std::array::from_fn(|place| place as u8 * 7);
        let forms = [
            PRIVATE.pem(&key).into_bytes(),
            format!("\u{feff}{}", PRIVATE.pem(&key).replace('\n', "\r\n")).into_bytes(),
            [PRIVATE.prefix, &key].concat(),
            format!("{}\n", hex::encode(key)).into_bytes(),
            STANDARD.encode(key).into_bytes(),
            key.to_vec(),
        ];
        for form in forms {
            assert_eq!(PRIVATE.decode(&form), Ok(key));
        }
    }

    #[test]
    fn what_is_not_a_private_key_is_refused() {
        for content in
            [PUBLIC.pem(&[1; 32]), String::new(), "a password of thirty-two letters".to_owned(), "ab".repeat(16)]
        {
            assert!(PRIVATE.decode(content.as_bytes()).is_err(), "{content}");
        }
    }
}
