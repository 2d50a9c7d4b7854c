//! The signature over the manifest, and the manifest's digests over all else.

use std::{fs, io};

use ed25519_dalek::VerifyingKey;

use super::{Checked, Fault, Folder, parse};
use crate::bundle::manifest::Manifest;
use crate::bundle::package::Package;
use crate::bundle::staging::digest_file;
use crate::bundle::{
    COMPRESSED, FACTS, GRAPH_DOT, GRAPH_JSON, GRAPH_PROV, MANIFEST, OBSERVATIONS, PACKAGE, POLICY, REGISTER, REPORT,
    SIGNATURE, SOURCES, VERDICTS, keys, stored_name,
};

const REQUIRED: [&str; 4] = [PACKAGE, OBSERVATIONS, SOURCES, VERDICTS];
/// A full bundle has these too, and a compact one must not: nothing would compare its register with the rest.
const DERIVED: [&str; 6] = [FACTS, GRAPH_JSON, GRAPH_DOT, GRAPH_PROV, REPORT, REGISTER];

/// File browsers leave these in any folder that someone looks at.
const LITTER: [&str; 3] = [".DS_Store", "Thumbs.db", "desktop.ini"];

pub(super) fn signature(
    folder: &Folder,
    manifest: &Manifest,
    text: &[u8],
    trusted: Option<&VerifyingKey>,
    checked: &mut Checked,
) -> Result<Option<String>, Fault> {
    let Some(stated) = &manifest.public_key else {
        if trusted.is_some() {
            return Err(Fault::new(MANIFEST, "has no signature, but --key asks for one"));
        }
        checked
            .notes
            .push("the bundle is unsigned: it agrees with itself, but anyone could have written it".to_owned());
        return Ok(None);
    };
    let key = keys::public_from_hex(stated).ok_or_else(|| Fault::new(MANIFEST, "its public_key is not a key"))?;
    if !keys::has_signed(&key, text, &folder.read(SIGNATURE)?) {
        return Err(Fault::new(
            SIGNATURE,
            format!("the signature does not fit {MANIFEST}, so one of them was changed"),
        ));
    }
    match trusted {
        Some(trusted) if *trusted != key => {
            return Err(Fault::new(SIGNATURE, format!("the signature is by {stated}, which is not the key given")));
        }
        Some(_) => {}
        None => checked.notes.push("the key is the bundle's own; give --key to check who signed it".to_owned()),
    }
    checked.signer = Some(hex::encode(key));
    Ok(Some(format!("signed by {}", hex::encode(key))))
}

pub(super) fn digests(folder: &Folder, manifest: &Manifest, checked: &mut Checked) -> Result<Option<String>, Fault> {
    for (name, stated) in &manifest.files {
        let path = folder.plain_file(name);
        match path.and_then(|path| digest_file(&path).map_err(|cause| Fault::unreadable(name, &cause))) {
            Ok(digest) if digest == *stated => {}
            Ok(_) => {
                checked.faults.push(Fault::new(name, format!("was changed: its SHA-256 is not that in {MANIFEST}")))
            }
            Err(fault) => checked.faults.push(fault),
        }
    }
    let mut present = Vec::new();
    list(folder, "", &mut present).map_err(|cause| Fault::unreadable(".", &cause))?;
    present.extend(REQUIRED.map(|name| stored_name(name, manifest.compact)));
    if manifest.compact {
        let foreign = DERIVED.iter().chain(&COMPRESSED).filter(|name| manifest.files.contains_key(**name));
        checked.faults.extend(foreign.map(|name| Fault::new(name, "is no part of a compact bundle")));
    } else {
        present.extend(DERIVED.map(str::to_owned));
    }
    present.sort();
    present.dedup();
    let is_own = |name: &str| name == MANIFEST || name == SIGNATURE && manifest.public_key.is_some();
    let unlisted = present.iter().filter(|name| !manifest.files.contains_key(*name) && !is_own(name));
    for name in unlisted {
        match LITTER.iter().any(|litter| name.rsplit('/').next() == Some(litter)) {
            true => checked
                .notes
                .push(format!("{name} was passed over: file browsers add it, and it is no part of the bundle")),
            false => checked.faults.push(Fault::new(name, format!("is not listed in {MANIFEST}"))),
        }
    }
    package(folder, manifest, checked)?;
    Ok(Some(format!("{} files have the digests in {MANIFEST}", manifest.files.len())))
}

fn package(folder: &Folder, manifest: &Manifest, checked: &mut Checked) -> Result<(), Fault> {
    let package: Package = parse(PACKAGE, &folder.read(PACKAGE)?)?;
    let parts = package.rules.iter().chain(&package.policies).chain(&package.own_rules).chain(&package.mappings);
    let changed = parts.filter(|(name, digest)| manifest.files.get(*name) != Some(digest));
    checked.faults.extend(
        changed.map(|(name, _)| Fault::new(name, format!("was changed: its SHA-256 is not that in {PACKAGE}"))),
    );
    if !package.policy_from_log && !package.policies.contains_key(POLICY) {
        checked.faults.push(Fault::new(POLICY, format!("is not listed in {PACKAGE}")));
    }
    Ok(())
}

fn list(folder: &Folder, within: &str, names: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder.path.join(within))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() {
            list(folder, &format!("{within}{name}/"), names)?;
        } else {
            names.push(format!("{within}{name}"));
        }
    }
    Ok(())
}
