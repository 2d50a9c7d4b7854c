//! A graph as Graphviz DOT or as Mermaid. Text from logs stays text in both.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::{Graph, Node, NodeKind};
use crate::model::text::Safe;

/// Labels are broken into lines of about this many characters.
const LINE_CHARS: usize = 44;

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

/// `warning` is shown as a node of its own.
pub(crate) fn mermaid(out: &mut impl Write, graph: &Graph, warning: Option<&str>) -> io::Result<()> {
    writeln!(out, "flowchart BT")?;
    warning.iter().try_for_each(|text| writeln!(out, "  warning[\"{}\"]", mermaid_text(text)))?;
    for (number, node) in graph.nodes().enumerate() {
        let label: Vec<_> = lines(node).iter().map(|line| mermaid_text(line)).collect();
        writeln!(out, "  n{number}[\"{}\"]", label.join("<br/>"))?;
        match (fill(node), node.kind) {
            (Some(colour), _) => writeln!(out, "  style n{number} fill:{colour},color:#111")?,
            (None, NodeKind::Absence) => writeln!(out, "  style n{number} stroke-dasharray:4")?,
            (None, _) => {}
        }
    }
    graph.edges().try_for_each(|(from, to)| writeln!(out, "  n{from} --> n{to}"))
}
