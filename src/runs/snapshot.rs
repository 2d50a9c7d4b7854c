//! The state before or after a run: collections of records.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::json::{self, Object};
use super::scalars::{Timestamp, Version};
use super::source::{Closed, RUN_FILE_BYTES, Source};
use crate::failure::Failure;
use crate::model::Text;
use crate::model::text::quoted;

/// The snapshot before the run, or the one after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Moment {
    Initial,
    Final,
}

pub(crate) struct Snapshot {
    pub(crate) collections: BTreeMap<String, Collection>,
}

pub(crate) struct Collection {
    pub(crate) records: Vec<Record>,
    places: HashMap<Text, usize>,
}

pub(crate) struct Record {
    /// A string, kept as JSON so that a path can lead to it.
    id: Value,
    pub(crate) fields: Object,
}

impl Moment {
    pub(crate) const BOTH: [Self; 2] = [Self::Initial, Self::Final];

    pub(crate) fn name(self) -> &'static str {
        if self == Self::Initial { "initial" } else { "final" }
    }

    pub(crate) fn other(self) -> Self {
        if self == Self::Initial { Self::Final } else { Self::Initial }
    }
}

impl Snapshot {
    pub(super) fn read(path: &Path, moment: Moment) -> Result<Self, Failure> {
        let source = Source::read(path, RUN_FILE_BYTES)?;
        Self::from_json(source.value()?, moment).map_err(|cause| source.fault(cause))
    }

    fn from_json(value: Value, moment: Moment) -> Result<Self, String> {
        let lists = match value {
            Value::Object(bare) if !bare.contains_key("schemaVersion") && !has_collections(&bare) => bare,
            whole => unwrap(whole, moment)?,
        };
        let collection = |(name, records): (String, Value)| match Collection::from_json(records) {
            Ok(collection) => Ok((name, collection)),
            Err(cause) => Err(format!("collection {}: {cause}", quoted(&name))),
        };
        Ok(Self { collections: lists.into_iter().map(collection).collect::<Result<_, _>>()? })
    }
}

fn has_collections(object: &Object) -> bool {
    object.get("collections").is_some_and(Value::is_object)
}

fn unwrap(whole: Value, moment: Moment) -> Result<Object, String> {
    let alone = whole.as_object().is_some_and(|object| object.len() == 1);
    let mut snapshot = Closed::new(whole, "a snapshot")?;
    let collections = snapshot.object("collections")?;
    if !alone {
        snapshot.typed::<Version>("schemaVersion")?;
        snapshot.text("snapshotId")?;
        snapshot.typed::<Timestamp>("capturedAt")?;
        if snapshot.typed::<Moment>("label")? != moment {
            return Err(format!(
                "field `label` is {:?}, but this is the {} state",
                moment.other().name(),
                moment.name()
            ));
        }
    }
    snapshot.finish().map(|()| collections)
}

impl Collection {
    fn from_json(value: Value) -> Result<Self, String> {
        let Value::Array(items) = value else { return Err("must be an array of records".to_owned()) };
        let (mut records, mut places) = (Vec::with_capacity(items.len()), HashMap::default());
        for (place, item) in items.into_iter().enumerate() {
            let record = Record::from_json(item).map_err(|cause| format!("record {}: {cause}", place + 1))?;
            if let Some(first) = places.insert(record.id().into(), place) {
                return Err(format!("records {} and {} share the id {}", first + 1, place + 1, quoted(record.id())));
            }
            records.push(record);
        }
        Ok(Self { records, places })
    }

    pub(crate) fn get(&self, id: &str) -> Option<&Record> {
        self.places.get(id).map(|place| &self.records[*place])
    }
}

impl Record {
    fn from_json(value: Value) -> Result<Self, String> {
        let mut item = Closed::new(value, "a record")?;
        let record = Self { id: item.text("id")?.into(), fields: item.object("fields")? };
        item.finish().map(|()| record)
    }

    pub(crate) fn id(&self) -> &str {
        self.id.as_str().unwrap_or_default()
    }

    pub(crate) fn at(&self, path: &str) -> Option<&Value> {
        if path == "id" { Some(&self.id) } else { json::at_path(&self.fields, path) }
    }
}
