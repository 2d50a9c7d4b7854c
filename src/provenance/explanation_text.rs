//! `explain` for people: the verdict, its proof as a tree, the near misses, a remedy and the timeline.

use std::borrow::Borrow;
use std::io::{self, Write};

use anstyle::Style;
use foldhash::HashSet;

use crate::provenance::{Explanation, Graph, NodeId, NodeKind, RuledOut};
use crate::render::terminal::{BAD, CAUTION, FAINT, GOOD, HEADING, Safe};
use crate::{Record, Verdict};

/// Text shows this many premises of a node, and this many events. JSON has them all.
const MOST_SHOWN: usize = 200;

struct Tree<'t, W> {
    out: &'t mut W,
    graph: &'t Graph,
    /// The nodes whose premises were shown.
    told: HashSet<NodeId>,
}

/// What to say if any rule was switched off.
pub(crate) fn warning(names_off: &[impl Borrow<str>]) -> Option<String> {
    let rules = names_off.join(", ");
    (!rules.is_empty()).then(|| format!("A GUARD IS OFF, so this is not what the policy would decide. Off: {rules}"))
}

pub(crate) fn write(out: &mut impl Write, explanation: &Explanation) -> io::Result<()> {
    let graph = &explanation.graph;
    warning(&explanation.without).iter().try_for_each(|warning| writeln!(out, "{BAD}{warning}{BAD:#}\n"))?;
    headline(out, explanation, explanation.root)?;
    let money = explanation.records.first().filter(|_| explanation.status.is_none()).and_then(|record| match record {
        Record::Decision(decision) => decision.money,
        Record::Violation(violation) => violation.money,
    });
    let money = money.map(|money| format!("{money}, under the policy")).unwrap_or_else(|| "Policy".to_owned());
    writeln!(out, "{money} {}", Safe(&explanation.policy))?;
    for alert in &explanation.alerts {
        writeln!(out, "{BAD}ALERT{BAD:#}  {}: {}", alert.name(), Safe(alert.message()))?;
    }
    if explanation.status.is_some() {
        timeline(out, "Timeline", explanation)?;
    }
    let mut tree = Tree { out, graph, told: HashSet::default() };
    for judged in explanation.judged.iter().take(MOST_SHOWN) {
        writeln!(tree.out)?;
        headline(tree.out, explanation, *judged)?;
        tree.conclusion(*judged)?;
    }
    more(tree.out, "", explanation.judged.len())?;
    if graph.premises(explanation.root).iter().any(|premise| graph[*premise].kind != NodeKind::History) {
        writeln!(tree.out, "\n{HEADING}{}{HEADING:#}", if explanation.status.is_some() { "Now" } else { "Why" })?;
        tree.conclusion(explanation.root)?;
    }
    remedy(out, explanation)?;
    if explanation.status.is_none() {
        timeline(out, "Evidence", explanation)?;
    }
    Ok(())
}

fn headline(out: &mut impl Write, explanation: &Explanation, root: NodeId) -> io::Result<()> {
    let node = &explanation.graph[root];
    let (style, word) = match (node.kind, node.name.as_str()) {
        (NodeKind::Verdict, "allow") => (GOOD, "ALLOW"),
        (NodeKind::Verdict, "block") => (CAUTION, "BLOCK"),
        (NodeKind::Violation, _) => (BAD, "VIOLATION"),
        (NodeKind::Status, _) if explanation.has_violation() => (BAD, "TICKET"),
        (NodeKind::Status, _) => (HEADING, "TICKET"),
        _ => (GOOD, "OK"),
    };
    writeln!(out, "{style}{word}{style:#}  {}", Safe(&node.label))
}

fn more(out: &mut impl Write, indent: &str, count: usize) -> io::Result<()> {
    match count.saturating_sub(MOST_SHOWN) {
        0 => Ok(()),
        rest => writeln!(out, "{indent}{FAINT}and {rest} more; --format json has them all{FAINT:#}"),
    }
}

impl<W: Write> Tree<'_, W> {
    fn conclusion(&mut self, root: NodeId) -> io::Result<()> {
        for premise in self.graph.premises(root) {
            let node = &self.graph[premise];
            let (style, lead): (Style, String) = match node.kind {
                NodeKind::History => continue,
                NodeKind::Reason => (BAD, format!("{}: ", node.name)),
                NodeKind::Watched => (CAUTION, format!("watched, {}: ", node.name)),
                NodeKind::NearMiss => (CAUTION, "near miss: ".to_owned()),
                NodeKind::Derived => (HEADING, format!("{}: ", node.name)),
                _ => (GOOD, String::new()),
            };
            match node.kind {
                NodeKind::Guard => write!(self.out, "  {style}{}{style:#}", Safe(&node.label))?,
                _ => write!(self.out, "  {style}{lead}{style:#}{}", Safe(&node.label))?,
            }
            self.rest_of(premise, "  ")?;
        }
        Ok(())
    }

    /// Ends a node's line with its rule and its sources, then shows its other premises under it.
    fn rest_of(&mut self, node: NodeId, indent: &str) -> io::Result<()> {
        let graph = self.graph;
        let (mut cites, mut below) = (Vec::new(), Vec::new());
        for premise in graph.premises(node) {
            let (name, label) = (&graph[premise].name, &graph[premise].label);
            match graph[premise].kind {
                NodeKind::Rule => {
                    let place = graph[premise].source.as_ref().filter(|_| graph[premise].is_own_rule);
                    let place = place.map(|source| format!(" at {}:{}", source.file, source.line)).unwrap_or_default();
                    cites.push(format!("rule {name}{place}"));
                    // That a payout goes through the guards is in the graph, but tells a reader nothing.
                    let is_telling = |it: &NodeId| graph[premise].is_own_rule || graph[*it].name != "Guarded";
                    below.extend(graph.premises(premise).into_iter().filter(is_telling));
                }
                NodeKind::Policy if graph[node].kind != NodeKind::Guard => cites.push(format!("policy {name}")),
                NodeKind::Observation => cites.push(name.clone()),
                NodeKind::Verdict => cites.push(label.rsplit_once(" was ").map_or(&**label, |(_, end)| end).to_owned()),
                _ => below.push(premise),
            }
        }
        if !below.is_empty() && !self.told.insert(node) {
            (cites, below) = (vec!["as above".to_owned()], Vec::new());
        }
        match cites.is_empty() {
            true => writeln!(self.out)?,
            false => writeln!(self.out, "  {FAINT}[{}]{FAINT:#}", Safe(cites.join(", ")))?,
        }
        for (place, premise) in below.iter().enumerate().take(MOST_SHOWN) {
            let (branch, trunk) = if place + 1 == below.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            write!(self.out, "{FAINT}{indent}{branch}{FAINT:#}{}", Safe(&graph[*premise].label))?;
            self.rest_of(*premise, &format!("{indent}{trunk}"))?;
        }
        more(self.out, indent, below.len())
    }
}

fn remedy(out: &mut impl Write, explanation: &Explanation) -> io::Result<()> {
    let Some(remedy) = &explanation.remedy else { return Ok(()) };
    if let Some(obstacle) = &remedy.obstacle {
        let heading = match remedy.ruled_out {
            Some(RuledOut::OnThisTicket) => "Nothing can unblock it on this ticket",
            Some(RuledOut::UnderThisPolicy) => "Nothing can unblock it under this policy",
            Some(RuledOut::WhilePaid) => "Nothing can unblock it while the earlier payment stands",
            Some(RuledOut::AsRequested) => "Nothing can unblock this payout as requested",
            None => "No remedy was found",
        };
        return writeln!(out, "\n{HEADING}{heading}{HEADING:#}\n  {}", Safe(obstacle));
    }
    writeln!(out, "\n{HEADING}What would unblock it{HEADING:#} {FAINT}(tried on the engine){FAINT:#}")?;
    (1..).zip(&remedy.steps).try_for_each(|(number, step)| writeln!(out, "  {number}. {}", Safe(&step.action)))
}

fn timeline(out: &mut impl Write, heading: &str, explanation: &Explanation) -> io::Result<()> {
    writeln!(out, "\n{HEADING}{heading}{HEADING:#} {FAINT}(times in UTC){FAINT:#}")?;
    let shown = &explanation.timeline[explanation.timeline.len().saturating_sub(MOST_SHOWN)..];
    let width = shown.iter().map(|moment| moment.observation.chars().count()).max().unwrap_or(0).min(24);
    for moment in shown {
        let time = moment.at.as_ref().map(|_| moment.time() + "  ").unwrap_or_default();
        write!(out, "  {:<width$}  {FAINT}{time}{FAINT:#}{}", Safe(&moment.observation), Safe(&moment.message))?;
        let style = match moment.verdict {
            Some(Verdict::Allow) => GOOD,
            Some(Verdict::Block) => CAUTION,
            None => BAD,
        };
        moment.result().iter().try_for_each(|result| write!(out, ": {style}{result}{style:#}"))?;
        writeln!(out, "  {FAINT}[{}:{}]{FAINT:#}", Safe(&moment.file), moment.line)?;
    }
    more(out, "  ", explanation.timeline.len())
}
