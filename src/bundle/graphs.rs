//! Joins proofs into one graph as they come, and writes it as JSON, DOT and W3C PROV-JSON.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use foldhash::HashMap;
use serde::Serialize;

use super::staging::{StagedFile, Staging};
use super::{GRAPH_DOT, GRAPH_JSON, GRAPH_PROV};
use crate::provenance::{Graph, Node, NodeKind, diagram};

pub(super) struct Graphs {
    /// The number of each shared node that has been written.
    written: HashMap<String, usize>,
    node_count: usize,
    edge_count: usize,
    dot: StagedFile,
    nodes: Section,
    edges: Section,
    entities: Section,
    activities: Section,
    usages: Section,
    generations: Section,
    derivations: Section,
}

/// The members of one JSON list or object, one on each line.
struct Section {
    out: BufWriter<File>,
    is_empty: bool,
}

#[derive(Serialize)]
struct ProvNode<'n> {
    #[serde(rename = "prov:type")]
    kind: NodeKind,
    #[serde(rename = "prov:label")]
    label: &'n str,
    #[serde(rename = "cs:id")]
    id: &'n str,
    #[serde(rename = "prov:location", skip_serializing_if = "Option::is_none")]
    location: Option<String>,
    #[serde(rename = "cs:sha256", skip_serializing_if = "Option::is_none")]
    sha256: Option<&'n str>,
}

impl Section {
    /// Where to write the next member.
    fn member(&mut self) -> io::Result<&mut BufWriter<File>> {
        self.out.write_all(if std::mem::take(&mut self.is_empty) { b"\n" } else { b",\n" })?;
        Ok(&mut self.out)
    }

    fn copy(self, before: &str, file: &mut StagedFile) -> io::Result<()> {
        let mut members = self.out.into_inner().map_err(io::IntoInnerError::into_error)?;
        members.rewind()?;
        file.out.write_all(before.as_bytes())?;
        io::copy(&mut members, &mut file.out).map(drop)
    }
}

impl Graphs {
    pub(super) fn new(staging: &Staging) -> io::Result<Self> {
        let section = || staging.scratch().map(|out| Section { out, is_empty: true });
        let mut dot = staging.open(GRAPH_DOT)?;
        dot.out.write_all(diagram::DOT_START.as_bytes())?;
        Ok(Self {
            written: HashMap::default(),
            node_count: 0,
            edge_count: 0,
            dot,
            nodes: section()?,
            edges: section()?,
            entities: section()?,
            activities: section()?,
            usages: section()?,
            generations: section()?,
            derivations: section()?,
        })
    }

    /// A node that an earlier proof had is not written again, nor are the edges into it.
    pub(super) fn add(&mut self, graph: &Graph) -> io::Result<()> {
        let first_new = self.node_count;
        let nodes = graph.nodes().map(|node| Ok((self.node(node)?, node.kind == NodeKind::Rule)));
        let nodes = nodes.collect::<io::Result<Vec<_>>>()?;
        for edge in graph.edges().filter(|(_, to)| nodes[*to].0 >= first_new) {
            let ((from, is_from_rule), (to, is_to_rule)) = (nodes[edge.0], nodes[edge.1]);
            serde_json::to_writer(self.edges.member()?, &graph.edge(edge))?;
            diagram::dot_edge(&mut self.dot.out, (from, to))?;
            let (section, premise, supported) = match (is_from_rule, is_to_rule) {
                (_, true) => (&mut self.usages, "entity", "activity"),
                (true, _) => (&mut self.generations, "activity", "entity"),
                _ => (&mut self.derivations, "usedEntity", "generatedEntity"),
            };
            let id = self.edge_count;
            write!(section.member()?, r#""_:e{id}":{{"prov:{supported}":"cs:n{to}","prov:{premise}":"cs:n{from}"}}"#)?;
            self.edge_count += 1;
        }
        Ok(())
    }

    /// Its number in the whole graph.
    fn node(&mut self, node: &Node) -> io::Result<usize> {
        let number = self.node_count;
        if node.kind.is_shared() {
            if let Some(known) = self.written.get(&node.id) {
                return Ok(*known);
            }
            self.written.insert(node.id.clone(), number);
        }
        self.node_count += 1;
        serde_json::to_writer(self.nodes.member()?, node)?;
        diagram::dot_node(&mut self.dot.out, number, node)?;
        let out = if node.kind == NodeKind::Rule { &mut self.activities } else { &mut self.entities }.member()?;
        write!(out, r#""cs:n{number}":"#)?;
        let location = node.source.as_ref().map(|source| format!("{}:{}", source.file, source.line));
        let sha256 = node.source.as_ref().and_then(|source| source.sha256.as_deref());
        serde_json::to_writer(out, &ProvNode { kind: node.kind, label: &node.label, id: &node.id, location, sha256 })?;
        Ok(number)
    }

    pub(super) fn finish(mut self, staging: &mut Staging) -> io::Result<()> {
        self.dot.out.write_all(diagram::DOT_END.as_bytes())?;
        let mut json = staging.open(GRAPH_JSON)?;
        self.nodes.copy("{\"nodes\":[", &mut json)?;
        self.edges.copy("\n],\"edges\":[", &mut json)?;
        json.out.write_all(b"\n]}\n")?;
        let mut prov = staging.open(GRAPH_PROV)?;
        self.entities.copy("{\"prefix\":{\"cs\":\"urn:countersign:\"},\"entity\":{", &mut prov)?;
        self.activities.copy("\n},\"activity\":{", &mut prov)?;
        self.usages.copy("\n},\"used\":{", &mut prov)?;
        self.generations.copy("\n},\"wasGeneratedBy\":{", &mut prov)?;
        self.derivations.copy("\n},\"wasDerivedFrom\":{", &mut prov)?;
        prov.out.write_all(b"\n}}\n")?;
        [self.dot, json, prov].into_iter().try_for_each(|file| staging.close(file).map(drop))
    }
}
