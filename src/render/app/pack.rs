//! Packs JSON values into blocks that the browser parses one at a time. `script/unpack.js` reads them.
//!
//! Each distinct value is stored once, under a number. A scalar is stored as it is. An array is `[null, ITEM...]` and
//! an object is `[KEYS, VALUE...]`, where each part is the number of another value.

use foldhash::HashMap;
use maud::{Markup, PreEscaped, html};
use serde::Serialize;
use serde_json::Value;

/// Values in one block. `unpack.js` has the same number.
const BLOCK: usize = 1024;

#[derive(Default)]
pub(super) struct PackedValues {
    numbers: HashMap<String, usize>,
}

/// An element that holds JSON. It has no `<`, so that no text can end the element.
pub(super) fn data_block(id: &str, json: &str) -> Markup {
    html! { "\n" script id=(id) type="application/json" { (PreEscaped(json.replace('<', "\\u003c"))) } }
}

impl PackedValues {
    pub(super) fn add(&mut self, value: &Value) -> usize {
        match value {
            Value::Array(items) => {
                let items = items.iter().map(|item| self.add(item)).collect();
                self.list(None, items)
            }
            Value::Object(fields) => {
                let keys = fields.keys().map(|key| self.store(key)).collect();
                let keys = self.list(None, keys);
                let values = fields.values().map(|value| self.add(value)).collect();
                self.list(Some(keys), values)
            }
            scalar => self.store(scalar),
        }
    }

    fn list(&mut self, keys: Option<usize>, parts: Vec<usize>) -> usize {
        self.store(&std::iter::once(keys).chain(parts.into_iter().map(Some)).collect::<Vec<_>>())
    }

    fn store(&mut self, stored: &impl Serialize) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(serde_json::to_string(stored).unwrap_or_default()).or_insert(next)
    }

    pub(super) fn blocks(&self) -> Markup {
        let mut values = vec![""; self.numbers.len()];
        self.numbers.iter().for_each(|(json, number)| values[*number] = json);
        html! {
            @for (number, block) in values.chunks(BLOCK).enumerate() {
                (data_block(&format!("values-{number}"), &format!("[{}]", block.join(","))))
            }
        }
    }
}
