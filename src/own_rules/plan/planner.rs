//! Plans each head's clauses, and each helper for the arguments that it is called with.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::order::{self, has_latest_keys, is_known};
use super::{Access, Action, Aggregate, Filter, Formula, HeadClause, IndexPlan, KeptColumn, KeyPart, Plan, Procedure};
use super::{Read, Routine, Step, TablePlan, Tally, Usage};
use crate::limits;
use crate::model::Field;
use crate::own_rules::cell::{Cell, Cells, Pools};
use crate::own_rules::diagnostic::Problem;
use crate::own_rules::program::{PAYOUT, Program};
use crate::own_rules::syntax::{Atom, Clause, Condition, Expr, Form, Function, Node, Variables};
use crate::own_rules::{Origin, Slot, Type, Value};

/// What a body's matches are wanted for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Whether there is one.
    Existence,
    /// The different values in them.
    Values,
    /// Each of them.
    Matches,
}

struct Planner<'p> {
    program: &'p Program,
    plan: Plan,
    /// Each procedure's helper and given arguments, by its number, and the other way round.
    calls: Vec<(usize, Vec<usize>)>,
    procedures: HashMap<(usize, Vec<usize>), usize>,
    planned_bytes: usize,
    /// Of the routine that is being planned.
    clause: usize,
    frame_size: usize,
}

pub(in crate::own_rules) fn plan(program: &Program) -> Result<Plan, Problem> {
    let (plan, calls, procedures) = (lay_out_tables(program), Vec::new(), HashMap::default());
    let mut planner = Planner { program, plan, calls, procedures, planned_bytes: 0, clause: 0, frame_size: 0 };
    for (number, head) in program.heads.iter().enumerate() {
        let routines: Vec<_> =
            head.clauses.iter().map(|clause| planner.routine(*clause, &[])).collect::<Result<_, _>>()?;
        for &routine in &routines {
            let needs = constants_of_payout(&planner.plan.routines[routine].steps).collect();
            planner.plan.rounds[usize::from(!head.kind.is_enforced())].push(HeadClause {
                head: number,
                routine,
                needs,
            });
        }
        planner.plan.heads.push(routines);
    }
    while let Some((helper, given)) = planner.calls.get(planner.plan.procedures.len()).cloned() {
        let mut procedure = Procedure::default();
        for clause in &program.relations[helper].clauses {
            let routine = planner.routine(*clause, &given)?;
            let constant =
                |usage: &Usage| if let Usage::Equal(Formula::Constant(cell)) = usage { Some(*cell) } else { None };
            match planner.plan.routines[routine].parameters.iter().map(constant).collect::<Option<Cells>>() {
                Some(arguments) if !given.is_empty() => {
                    procedure.by_arguments.entry(arguments).or_default().push(routine)
                }
                _ => procedure.routines.push(routine),
            }
        }
        planner.plan.procedures.push(procedure);
    }
    let plan = planner.plan;
    let by_customer = (0..plan.indexes.len()).filter(|index| is_by_customer(&plan, &plan.indexes[*index])).collect();
    Ok(Plan { by_customer, ..plan })
}

fn is_by_customer(plan: &Plan, index: &IndexPlan) -> bool {
    let varying = index.keys.iter().filter(|part| part.varies());
    varying.map(|part| plan.tables[index.table].columns[part.position].slot).eq([Slot::Field(Field::Customer)])
}

fn constants_of_payout(steps: &[Step]) -> impl Iterator<Item = (usize, Cell)> {
    let fields = match steps.first().map(|step| &step.action) {
        Some(Action::Read(Read { access: Access::Payout, fields, .. })) => &fields[..],
        _ => &[],
    };
    fields.iter().filter_map(|(position, is_order, usage)| match usage {
        Usage::Equal(Formula::Constant(wanted)) if !is_order => Some((*position, *wanted)),
        _ => None,
    })
}

fn lay_out_tables(program: &Program) -> Plan {
    let (mut plan, mut named) = (Plan::default(), vec![None::<BTreeSet<usize>>; program.relations.len()]);
    for condition in program.clauses.iter().flat_map(Clause::conditions) {
        for part in condition.exprs().into_iter().flat_map(Expr::parts) {
            plan.reads_time |= part.of_type == Type::Time;
            plan.reads_orders |= part.of_type == Type::Order;
        }
        if let Some(atom) = condition.atom().filter(|atom| !atom.is_helper()) {
            named[atom.relation.index].get_or_insert_default().extend(atom.fields.iter().map(|(field, _)| field.index));
            plan.reads_time |= atom.within.is_some() || program.relation(atom).latest_by.is_some();
        }
    }
    for (number, (relation, named)) in program.relations.iter().zip(named).enumerate() {
        plan.table_of.push(named.is_some().then_some(plan.tables.len()));
        let Some(mut named) = named else { continue };
        named.extend(relation.latest_by.iter().flatten());
        let kept = |&column: &usize| KeptColumn {
            column,
            of_type: relation.columns[column].of_type,
            slot: relation.columns[column].slot,
        };
        let columns: Vec<_> = named.iter().map(kept).collect();
        plan.reads_orders |= columns.iter().any(|column| column.of_type == Type::Order);
        let latest_by =
            relation.latest_by.as_ref().map(|keys| keys.iter().map(|key| named.range(..key).count()).collect());
        plan.tables.push(TablePlan { relation: number, columns, latest_by, indexes: Vec::new() });
    }
    let required = program.relations[PAYOUT].declared_fields().filter(|column| !column.is_optional);
    plan.required_terms = required.map(|column| (column.name.clone(), column.of_type, column.slot)).collect();
    plan
}

impl Planner<'_> {
    fn routine(&mut self, number: usize, given: &[usize]) -> Result<usize, Problem> {
        let clause = &self.program.clauses[number];
        let terms: Vec<_> = clause.helper().iter().flat_map(|atom| &atom.fields).map(|(_, term)| term).collect();
        let call_slot = clause.variables.len();
        (self.clause, self.frame_size) = (number, call_slot + 1);

        let mut bound = 0;
        let parameters = given.iter().map(|position| self.usage(terms[*position], &mut bound)).collect();
        let purpose = if clause.helper().is_some() { Purpose::Values } else { Purpose::Existence };
        let steps = self.body(&clause.body, bound, purpose);
        let results = terms.iter().map(|term| self.formula(term)).collect();
        self.plan.routines.push(Routine {
            clause: number,
            parameters,
            steps,
            results,
            call_slot,
            frame_size: self.frame_size,
        });

        self.planned_bytes += clause.place.end - clause.place.start;
        if self.planned_bytes > limits::RULE_PLAN_BYTES {
            let problem = Problem::over_limit(clause.name().place, limits::RULE_PLAN_BYTES, "bytes of planned clauses");
            return Err(problem.help("this helper is called with too many different sets of known arguments"));
        }
        if self.plan.indexes.len() > limits::RULE_ITEMS {
            return Err(Problem::over_limit(clause.name().place, limits::RULE_ITEMS, "indexes"));
        }
        Ok(self.plan.routines.len() - 1)
    }

    fn body(&mut self, body: &[Condition], mut bound: Variables, purpose: Purpose) -> Vec<Step> {
        let (mut waiting, mut steps): (Vec<_>, _) = (body.iter().collect(), Vec::new());
        while let Some(next) = order::next(self.program, &waiting, bound) {
            let condition = waiting.remove(next);
            let mut action = self.action(condition, bound, steps.len());
            if let Action::Read(read) = &mut action {
                let gives_nothing = purpose != Purpose::Matches && condition.gives & !bound == 0;
                read.stops_at_first = gives_nothing || (purpose == Purpose::Existence && waiting.is_empty());
            }
            steps.push(Step { place: condition.place, bound, action });
            bound |= condition.gives;
        }
        debug_assert!(waiting.is_empty(), "the checker gives every variable a value");
        steps
    }

    fn action(&mut self, condition: &Condition, bound: Variables, step: usize) -> Action {
        match &condition.form {
            Form::Atom(atom) if atom.is_helper() => Action::Read(self.call(atom, bound, step)),
            Form::Atom(atom) => Action::Read(self.read(atom, bound, Vec::new(), Tally::Count)),
            Form::Not(body) => Action::Not(self.body(body, bound, Purpose::Existence)),
            Form::Assign { target, value } => Action::Assign(self.usage(target, &mut { bound }), self.formula(value)),
            Form::Aggregate { target, function, over, body } => {
                let (function, over) = (*function, over.as_ref().and_then(Expr::variable));
                let ledger = self.ledger(function, over, body, bound);
                let is_ledger = ledger.is_some();
                let purpose =
                    if function == Function::Sum || over.is_none() { Purpose::Matches } else { Purpose::Values };
                let body = ledger.unwrap_or_else(|| self.body(body, bound, purpose));
                Action::Aggregate(Aggregate {
                    target: self.usage(target, &mut { bound }),
                    function,
                    over,
                    body,
                    is_ledger,
                })
            }
            Form::Compare { left, comparison, right } => {
                Action::Compare(self.formula(left), *comparison, self.formula(right))
            }
            Form::In { value, negated, list } if value.of_type == Type::Order => {
                Action::AmongOrders(self.formula(value), self.list(list), *negated)
            }
            Form::In { value, negated, list } => {
                Action::Filter(self.formula(value), Filter::In { list: self.list(list), negated: *negated })
            }
            Form::Like { value, negated, pattern } => {
                Action::Filter(self.formula(value), Filter::Like { pattern: pattern.clone(), negated: *negated })
            }
        }
    }

    /// The steps of an aggregate over one atom whose other conditions only compare its fields with constants.
    fn ledger(
        &mut self,
        function: Function,
        over: Option<usize>,
        body: &[Condition],
        bound: Variables,
    ) -> Option<Vec<Step>> {
        let (first, atom) = body.iter().find_map(|condition| Some((condition, condition.atom()?)))?;
        let is_history =
            matches!(self.program.relation(atom).origin, Origin::Refund | Origin::BuiltIn(_) | Origin::Declared);
        let table = self.plan.table_of[atom.relation.index].filter(|_| is_history)?;
        let (mut filters, mut positions) = (Vec::new(), HashMap::default());
        for (field, term) in atom.fields.iter().filter(|(_, term)| !is_known(term, bound)) {
            let position = self.position(table, field.index);
            filters.push((position, Filter::Present));
            if term.variable().is_some_and(|variable| positions.insert(variable, position).is_some()) {
                return None;
            }
        }
        let tally = match (function, over) {
            (Function::Count, None) => Tally::Count,
            (Function::Sum, Some(over)) => Tally::Sum(*positions.get(&over)?),
            (Function::Min | Function::Max, Some(over)) => Tally::Extremes(*positions.get(&over)?),
            _ => return None,
        };
        let tests = || body.iter().filter(|condition| condition.place != first.place);
        for test in tests() {
            let (variable, filter) = self.constant_filter(test)?;
            filters.push((*positions.get(&variable)?, filter));
        }
        if has_latest_keys(self.program, atom, bound) {
            return None;
        }
        // The index has applied the tests. They are still steps, so that a proof shows them.
        let mut steps =
            vec![Step { place: first.place, bound, action: Action::Read(self.read(atom, bound, filters, tally)) }];
        let bound = bound | first.gives;
        steps.extend(tests().map(|test| Step { place: test.place, bound, action: self.action(test, bound, 0) }));
        Some(steps)
    }

    fn constant_filter(&mut self, test: &Condition) -> Option<(usize, Filter)> {
        if !matches!(test.form, Form::Compare { .. } | Form::In { .. } | Form::Like { .. }) {
            return None;
        }
        match self.action(test, 0, 0) {
            Action::Filter(Formula::Variable(variable), filter) => Some((variable, filter)),
            Action::Compare(Formula::Variable(variable), comparison, Formula::Constant(cell)) => {
                Some((variable, Filter::Compare(comparison, cell)))
            }
            Action::Compare(Formula::Constant(cell), comparison, Formula::Variable(variable)) => {
                Some((variable, Filter::Compare(comparison.mirrored(), cell)))
            }
            _ => None,
        }
    }

    fn read(&mut self, atom: &Atom, bound: Variables, filters: Vec<(usize, Filter)>, tally: Tally) -> Read {
        let (relation, table) =
            (self.program.relation(atom), self.plan.table_of[atom.relation.index].unwrap_or_default());
        let mut keys: Vec<_> =
            atom.fields.iter().filter(|(_, term)| is_known(term, bound)).map(|(field, _)| field.index).collect();
        keys.sort_unstable();
        let (access, keys) = match (relation.origin, &relation.latest_by) {
            (Origin::Payout, _) => (Access::Payout, Vec::new()),
            (Origin::Approval, _) => (Access::Approvals, Vec::new()),
            (_, Some(keys)) if has_latest_keys(self.program, atom, bound) => (Access::Latest(table), keys.clone()),
            _ => {
                let part = |key: &usize| KeyPart { position: self.position(table, *key), constants: Some(Vec::new()) };
                let parts = keys.iter().map(part).collect();
                (Access::Index(self.index(IndexPlan { table, keys: parts, filters, tally })), keys)
            }
        };
        let mut read = self.match_fields(atom, bound, access, &keys);
        for (position, is_order, _) in &mut read.fields {
            *is_order = relation.columns[*position].of_type == Type::Order;
            *position = self.position(table, *position);
        }
        if let Access::Index(index) = access {
            for (part, formula) in self.plan.indexes[index].keys.iter_mut().zip(&read.key) {
                match (&mut part.constants, formula) {
                    (Some(constants), Formula::Constant(cell)) => {
                        if let Err(place) = constants.binary_search(cell) {
                            constants.insert(place, *cell);
                        }
                    }
                    _ => part.constants = None,
                }
            }
        }
        read
    }

    fn call(&mut self, atom: &Atom, bound: Variables, step: usize) -> Read {
        let given: Vec<_> = (0..atom.fields.len()).filter(|at| is_known(&atom.fields[*at].1, bound)).collect();
        let procedure = *self.procedures.entry((atom.relation.index, given.clone())).or_insert_with_key(|call| {
            self.calls.push(call.clone());
            self.calls.len() - 1
        });
        let is_recursive = self.program.is_recursive(&self.program.clauses[self.clause], atom);
        let recursion = is_recursive.then_some((self.plan.routines.len(), step));
        self.match_fields(atom, bound, Access::Call { procedure, recursion }, &given)
    }

    /// Looks rows up by the columns in `keys`, and checks or binds the atom's others.
    fn match_fields(&mut self, atom: &Atom, mut bound: Variables, access: Access, keys: &[usize]) -> Read {
        let terms = keys.iter().filter_map(|key| atom.fields.iter().find(|(field, _)| field.index == *key));
        let key = terms.map(|(_, term)| self.formula(term)).collect();
        let others = atom.fields.iter().filter(|(field, _)| !keys.contains(&field.index));
        let fields = others.map(|(field, term)| (field.index, false, self.usage(term, &mut bound))).collect();
        self.frame_size += 1;
        Read { access, key, fields, within: atom.within, stops_at_first: false, row_slot: self.frame_size - 1 }
    }

    fn position(&self, table: usize, column: usize) -> usize {
        self.plan.tables[table].columns.partition_point(|kept| kept.column < column)
    }

    fn index(&mut self, index: IndexPlan) -> usize {
        let Plan { tables, indexes, .. } = &mut self.plan;
        let of_table = &mut tables[index.table].indexes;
        let is_same = |known: &IndexPlan| {
            let has_same_keys =
                known.keys.iter().map(|part| part.position).eq(index.keys.iter().map(|part| part.position));
            has_same_keys && known.filters == index.filters && known.tally == index.tally
        };
        of_table.iter().copied().find(|known| is_same(&indexes[*known])).unwrap_or_else(|| {
            of_table.push(indexes.len());
            indexes.push(index);
            indexes.len() - 1
        })
    }

    fn usage(&mut self, term: &Expr, bound: &mut Variables) -> Usage {
        match &term.node {
            Node::Any => Usage::Ignore,
            Node::Variable(name) if !is_known(term, *bound) => {
                *bound |= 1 << name.index;
                Usage::Bind(name.index)
            }
            _ => Usage::Equal(self.formula(term)),
        }
    }

    fn formula(&mut self, expr: &Expr) -> Formula {
        match &expr.node {
            Node::Variable(name) => Formula::Variable(name.index),
            Node::Literal(value) if expr.of_type == Type::Order => Formula::Order(self.constant(expr.of_type, value)),
            Node::Literal(value) => Formula::Constant(self.constant(expr.of_type, value)),
            Node::Any => Formula::Constant(Cell::ABSENT),
            Node::Now => Formula::Now,
            Node::Arithmetic(operator, sides) => {
                Formula::Arithmetic(*operator, Box::new(sides.each_ref().map(|side| self.formula(side))))
            }
            Node::Clock(part, time, zone) => Formula::Clock(*part, Box::new(self.formula(time)), zone.clone()),
        }
    }

    fn constant(&mut self, of_type: Type, value: &Value) -> Cell {
        match value {
            Value::Text(text) => Pools(&[]).encode_text(&mut self.plan.texts, of_type, text),
            _ => Pools(&[]).encode(&mut self.plan.texts, of_type, Some(value.as_input())),
        }
    }

    fn list(&mut self, list: &[Expr]) -> Vec<Cell> {
        let mut cells: Vec<_> =
            list.iter().filter_map(|member| Some(self.constant(member.of_type, member.literal()?))).collect();
        cells.sort_unstable();
        cells
    }
}
