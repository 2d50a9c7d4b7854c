//! JSON that remembers its own text, so that a number is handed on as it was written.

use std::collections::BTreeMap;
use std::ops::Index;

use serde_json::value::RawValue;

use super::json;

#[derive(Clone)]
pub(super) struct Node<'t> {
    pub(super) raw: &'t str,
    content: Content<'t>,
}

#[derive(Clone)]
enum Content<'t> {
    /// A number, a boolean or null.
    Bare,
    Text(String),
    List(Vec<Node<'t>>),
    Object(BTreeMap<String, Node<'t>>),
}

static NULL: Node = Node { raw: "null", content: Content::Bare };

impl<'t> Node<'t> {
    /// As strict as [`json::parse`].
    pub(super) fn parse(text: &'t str) -> Result<Self, serde_json::Error> {
        json::parse(text)?;
        Self::of_checked(text.trim())
    }

    /// The text must have passed [`json::parse`], which bounds its depth and refuses a repeated key.
    pub(super) fn of_checked(raw: &'t str) -> Result<Self, serde_json::Error> {
        let content = match raw.as_bytes().first() {
            Some(b'"') => Content::Text(serde_json::from_str(raw)?),
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(raw)?;
                Content::List(items.into_iter().map(|item| Self::of_checked(item.get())).collect::<Result<_, _>>()?)
            }
            Some(b'{') => {
                let fields: BTreeMap<String, &RawValue> = serde_json::from_str(raw)?;
                let field =
                    |(key, value): (String, &'t RawValue)| Self::of_checked(value.get()).map(|node| (key, node));
                Content::Object(fields.into_iter().map(field).collect::<Result<_, _>>()?)
            }
            _ => Content::Bare,
        };
        Ok(Self { raw, content })
    }

    pub(super) fn is_null(&self) -> bool {
        self.raw == "null"
    }

    pub(super) fn is_object(&self) -> bool {
        matches!(self.content, Content::Object(_))
    }

    /// Whether it is other than null, false, or an empty string or list.
    pub(super) fn is_set(&self) -> bool {
        !matches!(self.raw, "null" | "false" | "\"\"") && self.as_list().is_none_or(|items| !items.is_empty())
    }

    pub(super) fn as_bool(&self) -> Option<bool> {
        self.raw.parse().ok()
    }

    pub(super) fn as_str(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    /// A string's content, or a number's digits. It is empty for anything else.
    pub(super) fn word(&self) -> &str {
        match &self.content {
            Content::Text(text) => text,
            Content::Bare if !self.raw.starts_with(char::is_alphabetic) => self.raw,
            _ => "",
        }
    }

    pub(super) fn as_list(&self) -> Option<&[Self]> {
        if let Content::List(items) = &self.content { Some(items) } else { None }
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = (&str, &Self)> {
        let fields = if let Content::Object(fields) = &self.content { Some(fields) } else { None };
        fields.into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    /// The first of these fields that is not null.
    pub(super) fn any(&self, keys: &[&str]) -> &Self {
        keys.iter().map(|key| &self[key]).find(|value| !value.is_null()).unwrap_or(&NULL)
    }

    /// The first of these fields, which must be a string that is not empty.
    pub(super) fn text(&self, keys: &[&str]) -> Result<&str, String> {
        let text = self.any(keys).as_str().filter(|text| !text.is_empty());
        text.ok_or_else(|| format!("field `{}` must be a string", keys[0]))
    }

    /// A field that must be an array, if it is there.
    pub(super) fn list(&self, key: &str) -> Result<&[Self], String> {
        match &self[key] {
            absent if absent.is_null() => Ok(&[]),
            value => value.as_list().ok_or_else(|| format!("field `{key}` must be an array")),
        }
    }

    /// This object, with another's fields laid over its own.
    pub(super) fn overlaid(&self, other: &Self) -> Self {
        let fields = self.fields().chain(other.fields()).map(|(key, value)| (key.to_owned(), value.clone()));
        Self { raw: self.raw, content: Content::Object(fields.collect()) }
    }
}

/// A missing field is null.
impl Index<&str> for Node<'_> {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        if let Content::Object(fields) = &self.content { fields.get(key).unwrap_or(&NULL) } else { &NULL }
    }
}
