//! Packs JSON values into blocks that the browser parses one at a time. `script/unpack.js` reads them.
//!
//! Each distinct value is stored once, under a number. A scalar is stored as it is. An array is `[null, ITEM...]` and
//! an object is `[KEYS, VALUE...]`, where each part is the number of another value.

use std::iter::once;

use foldhash::HashMap;
use maud::{Markup, PreEscaped, html};
use serde_json::Value;

/// Values in one block. `unpack.js` has the same number.
const BLOCK: usize = 1024;

#[derive(Default)]
pub(super) struct PackedValues {
    scalars: HashMap<Value, usize>,
    lists: HashMap<Vec<Option<usize>>, usize>,
}

/// An element that holds JSON. It has no `<`, so that no text can end the element.
pub(super) fn data_block(id: &str, json: &str) -> Markup {
    html! { "\n" script id=(id) type="application/json" { (PreEscaped(json.replace('<', "\\u003c"))) } }
}

impl PackedValues {
    pub(super) fn add(&mut self, value: Value) -> usize {
        let list: Vec<_> = match value {
            Value::Array(items) => once(None).chain(items.into_iter().map(|item| Some(self.add(item)))).collect(),
            Value::Object(fields) => {
                let (keys, values): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
                once(keys.into()).chain(values).map(|part| Some(self.add(part))).collect()
            }
            scalar => {
                let next = self.count();
                return *self.scalars.entry(scalar).or_insert(next);
            }
        };
        let next = self.count();
        *self.lists.entry(list).or_insert(next)
    }

    fn count(&self) -> usize {
        self.scalars.len() + self.lists.len()
    }

    pub(super) fn blocks(&self) -> Markup {
        let mut values = vec![String::new(); self.count()];
        self.scalars.iter().for_each(|(scalar, number)| values[*number] = scalar.to_string());
        self.lists.iter().for_each(|(list, number)| values[*number] = serde_json::to_string(list).unwrap_or_default());
        html! {
            @for (number, block) in values.chunks(BLOCK).enumerate() {
                (data_block(&format!("values-{number}"), &format!("[{}]", block.join(","))))
            }
        }
    }
}
