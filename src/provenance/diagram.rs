//! A graph as Graphviz DOT or as Mermaid. Text from logs stays text in both.

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::io::{self, Write};

use super::{Graph, Node, NodeId, NodeKind};
use crate::model::text::Safe;

/// Labels are broken into lines of about this many characters.
const LINE_CHARS: usize = 44;
/// Mermaid refuses more than 50,000 characters or 500 edges. This leaves room to say what was left out.
const MERMAID_BYTES: usize = 49_500;
const MERMAID_EDGES: usize = 499;

pub(crate) const DOT_START: &str = "digraph provenance {
  rankdir=BT;
  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=\"Helvetica\", fontsize=10];
";
pub(crate) const DOT_END: &str = "}\n";

/// A node's heading and label, in lines.
fn lines(node: &Node) -> Vec<String> {
    let mut lines = vec![match node.kind {
        NodeKind::Rule | NodeKind::Reason | NodeKind::Watched => format!("{} {}", node.kind.name(), node.name),
        kind => kind.name().to_owned(),
    }];
    let mut line = String::new();
    for word in Safe(&node.label).to_string().split(' ') {
        if !line.is_empty() && line.len() + word.len() >= LINE_CHARS {
            lines.push(std::mem::take(&mut line));
        }
        line += if line.is_empty() { "" } else { " " };
        line += word;
    }
    lines.push(line);
    lines.extend(node.source.iter().map(|source| format!("{}:{}", Safe(&source.file), source.line)));
    lines
}

fn fill(node: &Node) -> Option<&'static str> {
    match node.kind {
        NodeKind::Observation => Some("#e3edfc"),
        NodeKind::Rule | NodeKind::Policy => Some("#eeeeee"),
        NodeKind::NearMiss | NodeKind::Watched => Some("#fdf0d0"),
        NodeKind::Reason | NodeKind::Violation => Some("#fbe0de"),
        NodeKind::Verdict if node.name == "block" => Some("#fbe0de"),
        NodeKind::Verdict | NodeKind::Guard => Some("#dcf3e3"),
        _ => None,
    }
}

/// Graphviz reads `\` escapes and HTML entities in a quoted label.
fn dot_text(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub(crate) fn dot_node(out: &mut impl Write, number: usize, node: &Node) -> io::Result<()> {
    let label: Vec<_> = lines(node).iter().map(|line| dot_text(line)).collect();
    let look = match (fill(node), node.kind) {
        (Some(colour), _) => format!(", fillcolor=\"{colour}\""),
        (None, NodeKind::Absence) => ", style=\"rounded,dashed\"".to_owned(),
        (None, _) => String::new(),
    };
    writeln!(out, "  n{number} [label=\"{}\"{look}];", label.join("\\n"))
}

pub(crate) fn dot_edge(out: &mut impl Write, (from, to): (usize, usize)) -> io::Result<()> {
    writeln!(out, "  n{from} -> n{to};")
}

/// `warning` is shown as the title.
pub(crate) fn dot(out: &mut impl Write, graph: &Graph, warning: Option<&str>) -> io::Result<()> {
    out.write_all(DOT_START.as_bytes())?;
    warning.iter().try_for_each(|text| writeln!(out, "  label=\"{}\"; fontcolor=red;", dot_text(text)))?;
    graph.nodes().enumerate().try_for_each(|(number, node)| dot_node(out, number, node))?;
    graph.edges().try_for_each(|edge| dot_edge(out, edge))?;
    out.write_all(DOT_END.as_bytes())
}

/// Mermaid reads HTML, Markdown, directives and icons in a label, so all else becomes an entity code.
fn mermaid_text(text: &str) -> String {
    let (mut safe, mut characters) = (String::new(), text.chars().peekable());
    let mut before = ' ';
    while let Some(character) = characters.next() {
        let after = characters.peek().copied().unwrap_or(' ');
        let is_plain = match character {
            ' ' | ',' | '.' | '-' | '\'' | '/' => true,
            ':' => after == ' ' || after.is_ascii_digit(),
            '_' => before.is_alphanumeric() && after.is_alphanumeric(),
            _ => character.is_alphanumeric(),
        };
        // Writing to a string cannot fail.
        let _ = if is_plain { safe.write_char(character) } else { write!(safe, "#{};", u32::from(character)) };
        before = character;
    }
    safe
}

fn mermaid_node(number: usize, node: &Node) -> String {
    let label: Vec<_> = lines(node).iter().map(|line| mermaid_text(line)).collect();
    let style = match (fill(node), node.kind) {
        (Some(colour), _) => format!("  style n{number} fill:{colour},color:#111\n"),
        (None, NodeKind::Absence) => format!("  style n{number} stroke-dasharray:4\n"),
        (None, _) => String::new(),
    };
    format!("  n{number}[\"{}\"]\n{style}", label.join("<br/>"))
}

fn mermaid_edge((from, to): (usize, usize)) -> String {
    format!("  n{from} --> n{to}\n")
}

/// The text of each node that fits in `room` bytes with all its edges. The status's proof comes first, then those of
/// violations and of the latest decisions, and last the history that no rule cites.
fn nodes_that_fit(graph: &Graph, mut room: usize) -> Vec<Option<String>> {
    let count = graph.nodes().len();
    let (mut touching, mut is_queued) = (vec![Vec::new(); count], vec![true; count]);
    for (from, to) in graph.edges() {
        touching[from].push((from, to));
        touching[to].push((from, to));
        is_queued[from] = false;
    }
    let kind = |number: usize| graph[NodeId::new(number)].kind;
    let mut conclusions: Vec<_> = (0..count).rev().filter(|number| is_queued[*number]).collect();
    conclusions.sort_by_key(|number| (kind(*number) != NodeKind::Status, kind(*number) != NodeKind::Violation));
    let (mut due, mut later) = (VecDeque::new(), VecDeque::from(conclusions));
    let (mut texts, mut edges_left) = (vec![None; count], MERMAID_EDGES);
    while let Some(number) = due.pop_front().or_else(|| later.pop_front()) {
        let text = mermaid_node(number, &graph[NodeId::new(number)]);
        let drawn = touching[number].iter().filter(|(from, to)| texts[*from].is_some() || texts[*to].is_some());
        let edges: Vec<_> = drawn.map(|edge| mermaid_edge(*edge).len()).collect();
        let bytes = text.len() + edges.iter().sum::<usize>();
        if bytes > room || edges.len() > edges_left {
            continue;
        }
        (room, edges_left) = (room - bytes, edges_left - edges.len());
        texts[number] = Some(text);
        for &(premise, _) in &touching[number] {
            if !std::mem::replace(&mut is_queued[premise], true) {
                if kind(premise) == NodeKind::History { later.push_back(premise) } else { due.push_back(premise) }
            }
        }
    }
    texts
}

/// `warning` is shown as a node of its own, and so is what had to be left out.
pub(crate) fn mermaid(out: &mut impl Write, graph: &Graph, warning: Option<&str>) -> io::Result<()> {
    let warning = warning.map(|text| format!("  warning[\"{}\"]\n", mermaid_text(text))).unwrap_or_default();
    write!(out, "flowchart BT\n{warning}")?;
    let texts = nodes_that_fit(graph, MERMAID_BYTES.saturating_sub(warning.len()));
    let left_out = texts.iter().filter(|text| text.is_none()).count();
    if left_out > 0 {
        let all = texts.len();
        let notice = format!("To stay within Mermaid's limits, this leaves out {left_out} of {all} nodes.");
        writeln!(out, "  abridged[\"{notice}<br/>The formats dot and json have them all.\"]")?;
    }
    texts.iter().flatten().try_for_each(|text| out.write_all(text.as_bytes()))?;
    let mut drawn = graph.edges().filter(|(from, to)| texts[*from].is_some() && texts[*to].is_some());
    drawn.try_for_each(|edge| out.write_all(mermaid_edge(edge).as_bytes()))
}
