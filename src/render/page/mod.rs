//! One self-contained HTML page: totals, a searchable list of entries, and each entry's timeline and proof.
//!
//! It knows nothing of payouts. Entries are packed as they are added, and the browser unpacks only
//! those that someone opens, so a long list stays quick to load.

mod pack;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::terminal::Safe;
use pack::{JsonBlocks, Texts};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(include_str!("proof.js"), include_str!("page.js"));

/// The colour in which something is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Tone {
    #[default]
    Plain,
    Good,
    Caution,
    Bad,
    /// Worse than bad: a rule was broken.
    Grave,
}

#[derive(Default)]
pub(crate) struct Page {
    pub(crate) title: String,
    /// A line under the title.
    pub(crate) subtitle: String,
    /// Warnings, shown above all else.
    pub(crate) notices: Vec<String>,
    pub(crate) tables: Vec<Table>,
    categories: Vec<(&'static str, Tone)>,
    /// What the list shows and searches: category, title, figure, summary and keywords.
    rows: Vec<(usize, String, String, String, String)>,
    texts: Texts,
    details: JsonBlocks,
    timelines: JsonBlocks,
    timeline_count: usize,
}

/// Totals. The first cell of a row names it, and the rest are figures.
pub(crate) struct Table {
    pub(crate) caption: &'static str,
    pub(crate) columns: Vec<&'static str>,
    pub(crate) rows: Vec<Vec<String>>,
    /// Whether a click on a row's name searches for it.
    pub(crate) searches: bool,
}

#[derive(Default)]
pub(crate) struct PageEntry {
    /// A place in the categories that the page was made with.
    pub(crate) category: usize,
    pub(crate) title: String,
    /// Shown at the end of the title's line, such as an amount.
    pub(crate) figure: String,
    pub(crate) summary: String,
    /// Further text that a search finds.
    pub(crate) keywords: String,
    /// Sentences shown above the proof.
    pub(crate) notes: Vec<String>,
    /// From [`Page::reserve_timeline`].
    pub(crate) timeline: Option<usize>,
    /// The id of the event in the timeline that the entry is about.
    pub(crate) event: String,
    pub(crate) proof: Proof,
}

/// An acyclic graph whose first node is the conclusion.
#[derive(Default)]
pub(crate) struct Proof {
    pub(crate) nodes: Vec<ProofNode>,
    /// From a premise to what it supports, by their places in `nodes`.
    pub(crate) edges: Vec<(usize, usize)>,
}

pub(crate) struct ProofNode {
    /// Shown above the label. `rule`, `observation`, `policy` and `absence` each have a look of their own.
    pub(crate) kind: &'static str,
    pub(crate) label: String,
    /// Shown on a click, with its line breaks.
    pub(crate) detail: String,
    pub(crate) tone: Tone,
}

pub(crate) struct Event {
    pub(crate) id: String,
    pub(crate) time: String,
    pub(crate) label: String,
    pub(crate) tone: Tone,
}

impl Page {
    pub(crate) fn new(title: impl Into<String>, categories: &[(&'static str, Tone)]) -> Self {
        Self { title: title.into(), categories: categories.to_vec(), ..Self::default() }
    }

    pub(crate) fn add(&mut self, entry: &PageEntry) {
        let texts = &mut self.texts;
        let notes: Vec<_> = entry.notes.iter().map(|note| texts.line(note)).collect();
        let pack = |node: &ProofNode| {
            let (kind, tone) = (texts.line(node.kind), node.tone as u8);
            (kind, texts.line(&node.label), texts.lines(&node.detail), tone)
        };
        let nodes: Vec<_> = entry.proof.nodes.iter().map(pack).collect();
        let edges: Vec<_> = entry.proof.edges.iter().flat_map(|(from, to)| [from, to]).collect();
        self.details.push(&(notes, entry.timeline, texts.line(&entry.event), nodes, edges));
        let [title, figure, summary, keywords] =
            [&entry.title, &entry.figure, &entry.summary, &entry.keywords].map(|text| Safe(text).to_string());
        self.rows.push((entry.category, title, figure, summary, keywords));
    }

    /// A number for a timeline that several entries can share. Give its events later, in the same order.
    pub(crate) fn reserve_timeline(&mut self) -> usize {
        self.timeline_count += 1;
        self.timeline_count - 1
    }

    /// The events of the first reserved timeline that has none yet.
    pub(crate) fn fill_timeline(&mut self, events: &[Event]) {
        let texts = &mut self.texts;
        let pack = |event: &Event| {
            (texts.line(&event.id), texts.line(&event.time), texts.line(&event.label), event.tone as u8)
        };
        self.timelines.push(&events.iter().map(pack).collect::<Vec<_>>());
    }

    pub(crate) fn render(&self) -> String {
        let [script, style] = [SCRIPT, STYLE].map(|text| STANDARD.encode(Sha256::digest(text)));
        let policy = format!("default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'");
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="generator" content="Countersign";
                    meta http-equiv="Content-Security-Policy" content=(policy);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (Safe(&self.title)) }
                    style { (PreEscaped(STYLE)) }
                }
                body {
                    (self.heading())
                    (self.browser())
                    (pack::block("rows", &pack::json(&(&self.categories, &self.rows))))
                    (self.details.blocks("details"))
                    (self.timelines.blocks("timelines"))
                    (self.texts.blocks("texts"))
                    script { (PreEscaped(SCRIPT)) }
                }
            }
        };
        page.into_string() + "\n"
    }

    fn heading(&self) -> Markup {
        html! {
            header {
                div { h1 { (Safe(&self.title)) } p.faint { (Safe(&self.subtitle)) } }
                button #theme type="button" { "Light or dark" }
            }
            @for notice in &self.notices { p.notice role="note" { (Safe(notice)) } }
            noscript { p.notice { "The list and the proofs need JavaScript." } }
            section.totals aria-label="Totals" {
                @for table in self.tables.iter().filter(|table| !table.rows.is_empty()) { (table.render()) }
            }
        }
    }

    fn browser(&self) -> Markup {
        html! {
            main {
                section.finder aria-label="Entries" {
                    input #search type="search" aria-label="Search" placeholder="Search (press /)" autocomplete="off";
                    div #categories role="group" aria-label="Show only" {}
                    p #count.faint role="status" {}
                    div #list role="listbox" aria-label="Entries" {}
                    button #more type="button" hidden { "Show more" }
                }
                section #entry aria-label="The chosen entry" hidden {
                    h2 #entry-title {}
                    ul #notes {}
                    div.panes {
                        div.drawing {
                            h3 { "Proof " span.faint { "Each box rests on those below it. Click one for its source." } }
                            div #proof role="group" aria-label="Proof" {}
                        }
                        aside {
                            div #node aria-live="polite" { h3 #node-kind {} p #node-label {} pre #node-detail {} }
                            div #history { h3 { "Timeline" } ol #timeline {} }
                        }
                    }
                }
            }
        }
    }
}

impl Table {
    fn render(&self) -> Markup {
        html! {
            div.card tabindex="0" role="group" aria-label=(self.caption) {
                table {
                    thead { tr {
                        th scope="col" { (self.caption) }
                        @for column in &self.columns { th scope="col" { (column) } }
                    } }
                    tbody {
                        @for (name, figures) in self.rows.iter().filter_map(|row| row.split_first()) {
                            tr {
                                th scope="row" {
                                    @if self.searches { button.find type="button" { (Safe(name)) } }
                                    @else { (Safe(name)) }
                                }
                                @for figure in figures { td { (Safe(figure)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}
