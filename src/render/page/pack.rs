//! Packs the page's data into JSON blocks that the browser can parse one at a time.

use foldhash::HashMap;
use maud::{Markup, PreEscaped, html};
use serde::Serialize;

use crate::render::terminal::Safe;

/// Items in one block. `page.js` has the same number.
const BLOCK: usize = 256;

/// Numbered items.
#[derive(Default)]
pub(super) struct JsonBlocks(Vec<String>);

/// Numbered texts, each stored once.
#[derive(Default)]
pub(super) struct Texts {
    items: JsonBlocks,
    known: HashMap<String, usize>,
}

/// JSON with no `<`, so that no text can end the element that holds it.
pub(super) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default().replace('<', "\\u003c")
}

pub(super) fn block(id: &str, json: &str) -> Markup {
    html! { "\n" script id=(id) type="application/json" { (PreEscaped(json)) } }
}

impl JsonBlocks {
    pub(super) fn push(&mut self, item: &impl Serialize) {
        self.0.push(json(item));
    }

    pub(super) fn blocks(&self, name: &str) -> Markup {
        html! {
            @for (number, items) in self.0.chunks(BLOCK).enumerate() {
                (block(&format!("{name}-{number}"), &format!("[{}]", items.join(",\n"))))
            }
        }
    }
}

impl Texts {
    pub(super) fn line(&mut self, text: &str) -> usize {
        match text.contains('\n') {
            true => self.lines(&Safe(text).to_string()),
            false => self.lines(text),
        }
    }

    /// For a text whose line breaks are meant.
    pub(super) fn lines(&mut self, text: &str) -> usize {
        if let Some(number) = self.known.get(text) {
            return *number;
        }
        let lines: Vec<_> = text.lines().map(|line| Safe(line).to_string()).collect();
        self.items.push(&lines.join("\n"));
        self.known.insert(text.to_owned(), self.known.len());
        self.known.len() - 1
    }

    pub(super) fn blocks(&self, name: &str) -> Markup {
        self.items.blocks(name)
    }
}
