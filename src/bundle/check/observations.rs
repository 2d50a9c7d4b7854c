//! Finds the first observation that was changed, dropped, added or moved, by each line's own digest.

use foldhash::HashMap;

use super::{Fault, Folder, parse};
use crate::bundle::manifest::{Manifest, Origin};
use crate::bundle::{MANIFEST, OBSERVATIONS, SOURCES};
use crate::model::text::{counted, quoted, sha256};

/// An observation's id and, unless the bundle is compact, the digest of its line.
#[derive(PartialEq, Eq)]
struct LineDigest {
    id: String,
    digest: Option<String>,
}

#[derive(serde::Deserialize)]
struct WithId {
    id: String,
}

pub(super) fn in_order(folder: &Folder, manifest: &Manifest) -> Result<Option<String>, Fault> {
    let (mut listed, mut by_file) = (Vec::new(), HashMap::<String, u64>::default());
    let digest = |text: &[u8]| (!manifest.compact).then(|| sha256(text));
    for line in folder.lines(SOURCES)? {
        let (number, text) = line?;
        let origin: Origin<'static> = parse(SOURCES, &text).map_err(|fault| fault.at(number))?;
        if digest(origin.record.as_bytes()) != origin.sha256 {
            return Err(
                Fault::new(SOURCES, format!("the record of {} was changed", quoted(&origin.observation))).at(number)
            );
        }
        *by_file.entry(origin.file.into_owned()).or_default() += 1;
        listed.push(LineDigest { id: origin.observation.into_owned(), digest: origin.observation_sha256 });
    }
    let digested = |(_, text): (usize, Vec<u8>)| LineDigest {
        id: serde_json::from_slice::<WithId>(&text).map(|named| named.id).unwrap_or_default(),
        digest: digest(&text),
    };
    // Lines past these would add nothing to the fault, and there may be billions.
    let present = folder
        .lines(OBSERVATIONS)?
        .take(2 * listed.len() + 1)
        .map(|line| line.map(digested))
        .collect::<Result<Vec<_>, _>>()?;
    if let Some(place) = (0..listed.len().max(present.len())).find(|place| listed.get(*place) != present.get(*place)) {
        return Err(Fault::new(OBSERVATIONS, what_happened(&listed, &present, place)).at(place + 1));
    }
    for source in &manifest.sources {
        let found = by_file.remove(&source.file).unwrap_or(0);
        if found != source.observations {
            let (stated, file) = (counted(source.observations, "observation"), quoted(&source.file));
            return Err(Fault::new(
                OBSERVATIONS,
                format!("{MANIFEST} states {stated} from {file}, and it has {found}"),
            ));
        }
    }
    Ok(Some(format!("{}, unchanged and in order", counted(present.len(), "observation"))))
}

fn what_happened(listed: &[LineDigest], present: &[LineDigest], place: usize) -> String {
    let find =
        |lines: &[LineDigest], id: &str| lines.iter().skip(place).position(|line| line.id == id).map(|at| at + place);
    let is_added = |found: &&LineDigest| find(listed, &found.id).is_none();
    let Some(LineDigest { id, .. }) = listed.get(place) else {
        return format!("observation {} was added", quoted(&present[place].id));
    };
    match (find(present, id), present.get(place).filter(is_added)) {
        (Some(now), _) if now == place => format!("observation {} was changed", quoted(id)),
        (Some(_), Some(added)) => format!("observation {} was added before {}", quoted(&added.id), quoted(id)),
        (Some(now), None) => {
            let found = quoted(&present[place].id);
            format!("the order was changed: {found} stands here, and {} was moved to line {}", quoted(id), now + 1)
        }
        (None, Some(_)) => format!("observation {} was changed or replaced", quoted(id)),
        (None, None) => format!("observation {} was dropped", quoted(id)),
    }
}
