//! A mapping as it is written in its RON file.

use std::fmt;
use std::marker::PhantomData;

use ron::extensions::Extensions;
use serde::Deserialize;
use serde::de::{self, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};

use super::Invalid;
use crate::model::TimeUnit;

#[derive(Default, Deserialize)]
#[serde(rename = "Mapping", deny_unknown_fields)]
pub(super) struct MappingFile {
    pub(super) name: String,
    #[serde(default)]
    pub(super) from_provider: bool,
    pub(super) each: Option<String>,
    pub(super) kind: String,
    pub(super) id: Option<String>,
    pub(super) at: Option<String>,
    pub(super) received_at: Option<String>,
    pub(super) live: Option<String>,
    pub(super) time_unit: Option<TimeUnit>,
    #[serde(default)]
    pub(super) decimals: Pairs<u32>,
    #[serde(default)]
    pub(super) translate: Pairs<Pairs<String>>,
    pub(super) entries: Vec<EntryFile>,
}

#[derive(Default, Deserialize)]
#[serde(rename = "Entry", deny_unknown_fields)]
pub(super) struct EntryFile {
    pub(super) name: String,
    pub(super) kinds: Option<Choices>,
    #[serde(default)]
    pub(super) when: Pairs<Choices>,
    #[serde(default)]
    pub(super) unless: Pairs<Choices>,
    #[serde(default)]
    pub(super) and_continue: bool,
    #[serde(default)]
    pub(super) recurs: bool,
    pub(super) emit: Option<Vec<EmitFile>>,
    pub(super) ignore: Option<String>,
    pub(super) refuse: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename = "Emit", deny_unknown_fields)]
pub(crate) struct EmitFile {
    pub(super) each: Option<String>,
    #[serde(default)]
    pub(super) when: Pairs<Choices>,
    #[serde(default)]
    pub(super) unless: Pairs<Choices>,
    pub(super) compare: Option<Choices>,
    pub(super) kind: String,
    pub(super) id: Option<String>,
    pub(super) at: Option<String>,
    pub(super) backdate: Option<String>,
    #[serde(default)]
    pub(super) negative: bool,
    pub(super) payload: Pairs<String>,
}

/// A map that keeps its order and refuses a key that is given twice.
pub(crate) struct Pairs<V>(pub(crate) Vec<(String, V)>);

/// One text, or a list of them.
pub(crate) struct Choices(pub(crate) Vec<String>);

pub(crate) fn read_ron<T: DeserializeOwned>(text: &str) -> Result<T, Invalid> {
    let options = ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME);
    options.from_str(text).map_err(|error| Invalid { line: Some(error.span.end.line), cause: error.code.to_string() })
}

impl<V> Default for Pairs<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Pairs<V> {
    fn deserialize<D: Deserializer<'de>>(ron: D) -> Result<Self, D::Error> {
        struct Reader<V>(PhantomData<V>);
        impl<'de, V: Deserialize<'de>> Visitor<'de> for Reader<V> {
            type Value = Pairs<V>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str(r#"a map, such as {"key": "value"}"#)
            }

            fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Pairs<V>, M::Error> {
                let (mut pairs, mut seen) = (Vec::new(), foldhash::HashSet::default());
                while let Some((key, value)) = map.next_entry::<String, V>()? {
                    if !seen.insert(key.trim().to_lowercase()) {
                        return Err(de::Error::custom(format_args!("{key:?} is given twice")));
                    }
                    pairs.push((key, value));
                }
                Ok(Pairs(pairs))
            }
        }
        ron.deserialize_map(Reader(PhantomData))
    }
}

impl<'de> Deserialize<'de> for Choices {
    fn deserialize<D: Deserializer<'de>>(ron: D) -> Result<Self, D::Error> {
        struct Reader;
        impl<'de> Visitor<'de> for Reader {
            type Value = Choices;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a text in quotes, or a list of them")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Choices, E> {
                Ok(Choices(vec![text.to_owned()]))
            }

            fn visit_bool<E: de::Error>(self, truth: bool) -> Result<Choices, E> {
                Ok(Choices(vec![truth.to_string()]))
            }

            fn visit_seq<S: SeqAccess<'de>>(self, mut list: S) -> Result<Choices, S::Error> {
                let texts: Vec<_> = std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>()?;
                if texts.is_empty() {
                    Err(de::Error::custom("an empty list matches nothing"))
                } else {
                    Ok(Choices(texts))
                }
            }
        }
        ron.deserialize_any(Reader)
    }
}
