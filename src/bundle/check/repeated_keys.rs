//! Refuses JSON with a key given twice. Readers differ on which value counts, so it could show two people two verdicts.

use std::fmt;

use foldhash::HashSet;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Checked, Fault, Folder, parse};
use crate::bundle::manifest::Manifest;
use crate::bundle::stored_name;
use crate::model::Text;
use crate::model::text::quoted;

/// Any JSON value in which no object repeats a key. Nothing of it is kept.
pub(super) struct DistinctKeys;

pub(super) fn in_every_file(folder: &Folder, manifest: &Manifest, checked: &mut Checked) {
    for name in manifest.files.keys() {
        let name =
            name.strip_suffix(".gz").filter(|plain| stored_name(plain, folder.is_compact) == *name).unwrap_or(name);
        checked.part(|_| in_file(folder, name).map(|()| None));
    }
}

fn in_file(folder: &Folder, name: &str) -> Result<(), Fault> {
    if name.ends_with(".jsonl") {
        for line in folder.lines(name)? {
            let (number, text) = line?;
            parse::<DistinctKeys>(name, &text).map_err(|fault| fault.at(number))?;
        }
    } else if name.ends_with(".json") {
        let read = serde_json::from_reader::<_, DistinctKeys>(folder.stream(name)?);
        read.map_err(|cause| Fault::new(name, format!("cannot be read: {cause}")))?;
    }
    Ok(())
}

impl<'j> Deserialize<'j> for DistinctKeys {
    fn deserialize<D: Deserializer<'j>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Self)
    }
}

impl<'j> Visitor<'j> for DistinctKeys {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_map<M: MapAccess<'j>>(self, mut map: M) -> Result<Self, M::Error> {
        let mut keys = HashSet::<Text>::default();
        while let Some(key) = map.next_key()? {
            if let Some(key) = keys.replace(key) {
                return Err(de::Error::custom(format_args!("the key {} is given twice", quoted(&key))));
            }
            map.next_value::<Self>()?;
        }
        Ok(self)
    }

    fn visit_seq<S: SeqAccess<'j>>(self, mut items: S) -> Result<Self, S::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }
}
