//! Finds which helpers call each other, and refuses recursion that might not end or has no one meaning.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::limits;
use crate::own_rules::Origin;
use crate::own_rules::diagnostic::Problem;
use crate::own_rules::program::Program;
use crate::own_rules::syntax::{Atom, Clause, Condition, all_conditions};

pub(super) fn check(program: &mut Program) -> Result<(), Vec<Problem>> {
    let mut calls = DiGraph::<(), ()>::new();
    let nodes: Vec<NodeIndex> = program.relations.iter().map(|_| calls.add_node(())).collect();
    for clause in program.clauses.iter().filter(|clause| clause.helper().is_some()) {
        calls.extend_with_edges(clause.atoms().map(|atom| (nodes[clause.name().index], nodes[atom.relation.index])));
    }
    // A helper comes after those that it calls, so their depths are known by then.
    let mut depths = Vec::new();
    for (cycle, members) in kosaraju_scc(&calls).into_iter().enumerate() {
        members.iter().for_each(|member| program.relations[member.index()].cycle = cycle);
        let clauses = members.iter().flat_map(|member| &program.relations[member.index()].clauses);
        let clauses: Vec<_> = clauses.map(|clause| &program.clauses[*clause]).collect();
        depths.push(clauses.iter().map(|clause| depth(program, clause, &depths)).max().unwrap_or(0));
        let is_anchored = clauses.iter().all(|clause| is_anchored(program, clause));
        members.iter().for_each(|member| program.relations[member.index()].is_anchored = is_anchored);
    }
    super::each(&program.clauses, |clause| {
        if depth(program, clause, &depths) > limits::RULE_DEPTH {
            return Err(Problem::over_limit(
                clause.name().place,
                limits::RULE_DEPTH,
                "conditions in a chain of helpers",
            ));
        }
        check_recursion(program, clause)
    })
}

fn depth(program: &Program, clause: &Clause, depths: &[usize]) -> usize {
    let called = clause.atoms().filter(|atom| !program.is_recursive(clause, atom));
    let below = called.filter_map(|atom| depths.get(program.relation(atom).cycle)).max();
    1 + clause.conditions().len() + below.unwrap_or(&0)
}

fn is_anchored(program: &Program, clause: &Clause) -> bool {
    let anchors = |atom: &Atom| match program.relation(atom).origin {
        Origin::Payout | Origin::Approval => true,
        Origin::Helper => program.relation(atom).is_anchored || program.is_recursive(clause, atom),
        _ => false,
    };
    let mut atoms = clause.body.iter().filter_map(Condition::atom).peekable();
    atoms.peek().is_none() || atoms.any(anchors)
}

fn check_recursion(program: &Program, clause: &Clause) -> Result<(), Problem> {
    let name = &clause.name().text;
    for condition in &clause.body {
        let mut enclosed = all_conditions(condition.inner()).into_iter().filter_map(Condition::atom);
        if let Some(atom) = enclosed.find(|atom| program.is_recursive(clause, atom)) {
            let through = if condition.target().is_some() { "an aggregate" } else { "`!`" };
            let problem = Problem::new(atom.relation.place, format!("`{name}` depends on itself through {through}"));
            return Err(problem.help(format!("use a second helper here, which does not depend on `{name}`")));
        }
    }
    let assignment = clause.conditions().into_iter().find(|condition| condition.target().is_some());
    match assignment.filter(|_| clause.atoms().any(|atom| program.is_recursive(clause, atom))) {
        Some(assignment) => {
            Err(Problem::new(assignment.place, format!("a recursive clause of `{name}` cannot have `=`"))
                .help("it could make new values without end; work the value out in a clause that is not recursive"))
        }
        None => Ok(()),
    }
}
