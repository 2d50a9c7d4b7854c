//! Reads the files of an audit, and says where a fault lies.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::json::{self, Object};
use crate::failure::Failure;
use crate::input::read_text;
use crate::model::text::{nearest, quoted};

/// Bytes in a trajectory or a snapshot.
pub(crate) const RUN_FILE_BYTES: usize = 1 << 30;
/// Bytes in a contract, a task, a list of tools or a model's answer.
pub(crate) const DOCUMENT_BYTES: usize = 16 << 20;

/// A text, and what to call it in an error.
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl Source {
    pub(crate) fn read(path: &Path, limit: usize) -> Result<Self, Failure> {
        Ok(Self { name: path.display().to_string(), text: read_text(path, limit)? })
    }

    pub(crate) fn value(&self) -> Result<Value, Failure> {
        if self.text.trim().is_empty() {
            return Err(self.fault("is empty"));
        }
        json::parse(&self.text).map_err(|error| self.json_fault(&error))
    }

    pub(crate) fn typed<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_json::from_str(&self.text).map_err(|error| self.json_fault(&error))
    }

    pub(crate) fn fault(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::at(&self.name, cause)
    }

    pub(crate) fn json_fault(&self, error: &serde_json::Error) -> Failure {
        let (line, column, text) = (error.line(), error.column(), error.to_string());
        match text.strip_suffix(&format!(" at line {line} column {column}")) {
            Some(cause) if !error.is_data() => {
                Failure::at(format_args!("{}:{line}:{column}", self.name), format_args!("not valid JSON: {cause}"))
            }
            Some(cause) => Failure::at(format_args!("{}:{line}:{column}", self.name), cause),
            None => self.fault(text),
        }
    }
}

/// An object whose fields are taken one by one, and which may hold no others.
pub(crate) struct Closed(Object);

impl Closed {
    pub(crate) fn new(value: Value, what: &str) -> Result<Self, String> {
        match value {
            Value::Object(object) => Ok(Self(object)),
            _ => Err(format!("{what} must be a JSON object")),
        }
    }

    pub(crate) fn optional(&mut self, key: &str) -> Option<Value> {
        self.0.remove(key)
    }

    pub(crate) fn any(&mut self, key: &str) -> Result<Value, String> {
        self.0.remove(key).ok_or_else(|| {
            let near = nearest(key, self.0.keys().map(String::as_str));
            match near.filter(|near| strsim::osa_distance(&near.to_lowercase(), &key.to_lowercase()) <= 2) {
                Some(near) => format!("field `{key}` is missing; is {} meant to be it?", quoted(near)),
                None => format!("field `{key}` is missing"),
            }
        })
    }

    pub(crate) fn text(&mut self, key: &str) -> Result<String, String> {
        match self.any(key)? {
            Value::String(text) if !text.is_empty() => Ok(text),
            _ => Err(format!("field `{key}` must be a string that is not empty")),
        }
    }

    pub(crate) fn object(&mut self, key: &str) -> Result<Object, String> {
        Self::new(self.any(key)?, &format!("field `{key}`")).map(|closed| closed.0)
    }

    pub(crate) fn typed<T: DeserializeOwned>(&mut self, key: &str) -> Result<T, String> {
        T::deserialize(self.any(key)?).map_err(|cause| format!("field `{key}`: {cause}"))
    }

    pub(crate) fn finish(self) -> Result<(), String> {
        self.0.keys().next().map_or(Ok(()), |key| Err(format!("field {} is unknown", quoted(key))))
    }
}
