//! Tells a clause's variables apart, and checks that each gets one value and is used.

use crate::limits;
use crate::own_rules::Type;
use crate::own_rules::diagnostic::Problem;
use crate::own_rules::syntax::{Clause, Condition, Expr, Form, Node, Variable, Variables};

#[derive(Default)]
struct Scopes {
    variables: Vec<Variable>,
    occurrences: Vec<usize>,
}

pub(super) fn resolve(clause: &mut Clause) -> Result<(), Problem> {
    let mut scopes = Scopes::default();
    scopes.body(&mut clause.body, clause.conclusion.exprs_mut(), 0)?;
    if let Some(lone) = scopes.occurrences.iter().position(|count| *count == 1) {
        let Variable { name, place, .. } = &scopes.variables[lone];
        let is_shared = scopes.variables.iter().filter(|other| other.name == name).count() > 1;
        let help = match is_shared {
            true => "each pair of braces has its own variables; to share this one, give it a value outside them".into(),
            false => {
                format!("to tie it to the payout, name it there too, as in `payout({name})`; for any value, write `_`")
            }
        };
        let problem =
            Problem::new(*place, format!("`{name}` occurs only once, so it would match any value")).help(help);
        return Err(problem.or_spelling(name, scopes.variables.iter().map(|other| other.name.as_str())));
    }
    clause.variables = scopes.variables;
    Ok(())
}

impl Scopes {
    /// Resolves a body and its `results`: the head, or the aggregated variable. Gives the outer variables that it uses.
    fn body(
        &mut self,
        body: &mut [Condition],
        results: Vec<&mut Expr>,
        outer: Variables,
    ) -> Result<Variables, Problem> {
        let (mut visible, mut used) = (outer, 0);
        for condition in body.iter_mut() {
            let is_atom = condition.atom().is_some();
            let has_target = condition.target().is_some();
            for expr in condition.parts_mut().0 {
                self.number(expr, &mut visible)?;
            }
            let sets: Vec<_> = condition.exprs().into_iter().map(Expr::variables).collect();
            let (given, needed) = sets.split_at(if is_atom { sets.len() } else { has_target.into() });
            (condition.gives, condition.needs) = (union(given), union(needed));
        }
        for expr in results {
            self.number(expr, &mut visible)?;
        }
        for condition in body.iter_mut() {
            let (_, over, inner) = condition.parts_mut();
            if let Some(Expr { node: Node::Variable(name), .. }) = &over
                && self.find(&name.text, visible).is_some()
            {
                let cause = format!("`{}` is aggregated, but also occurs outside the braces", name.text);
                let help =
                    format!("only rows with that one value would count; use a new name, as in `{}: x`", name.text);
                return Err(Problem::new(name.place, cause).help(help));
            }
            condition.needs |= self.body(inner, over.into_iter().collect(), visible)?;
            used |= condition.needs | condition.gives;
        }
        self.check_values(body, outer, visible)?;
        Ok(used & outer)
    }

    fn find(&self, name: &str, among: Variables) -> Option<usize> {
        (0..self.variables.len()).find(|index| among >> index & 1 == 1 && self.variables[*index].name == name)
    }

    /// Numbers an expression's variables. One that is not yet visible is new.
    fn number(&mut self, expr: &mut Expr, visible: &mut Variables) -> Result<(), Problem> {
        let mut outcome = Ok(());
        expr.each_part_mut(&mut |part| {
            let Node::Variable(name) = &mut part.node else { return };
            name.index = self.find(&name.text, *visible).unwrap_or(self.variables.len());
            if name.index == limits::RULE_VARIABLES {
                outcome = Err(Problem::over_limit(name.place, limits::RULE_VARIABLES, "variables in a clause"));
                return;
            }
            if name.index == self.variables.len() {
                let (name, place) = (name.text.clone(), name.place);
                self.variables.push(Variable { name, place, of_type: Type::Text, is_money: false, is_currency: false });
                self.occurrences.push(0);
            }
            *visible |= 1 << name.index;
            self.occurrences[name.index] += 1;
        });
        outcome
    }

    fn check_values(&self, body: &[Condition], outer: Variables, visible: Variables) -> Result<(), Problem> {
        let atoms = body.iter().filter(|condition| matches!(condition.form, Form::Atom(_)));
        let mut valued = atoms.fold(outer, |set, atom| set | atom.gives);
        let mut given = valued;
        for (condition, target) in body.iter().filter_map(|condition| Some((condition, condition.target()?))) {
            if given & condition.gives != 0 {
                let cause = format!("`{}` already gets a value elsewhere", self.first(condition.gives).name);
                return Err(Problem::new(target.place, cause).help("to compare, write `==`"));
            }
            given |= condition.gives;
        }
        if visible != given {
            let Variable { name, place, .. } = self.first(visible & !given);
            return Err(Problem::new(*place, format!("`{name}` gets no value"))
                .help("give it one with `=`, or in an atom of this body that is outside any `!` or aggregate")
                .or_spelling(name, self.variables.iter().map(|other| other.name.as_str())));
        }
        while let Some(ready) = body.iter().find(|next| next.needs & !valued == 0 && next.gives & !valued != 0) {
            valued |= ready.gives;
        }
        if visible != valued {
            let Variable { name, place, .. } = self.first(visible & !valued);
            return Err(Problem::new(*place, format!("`{name}` gets no value, since `=` goes round in a circle")));
        }
        Ok(())
    }

    fn first(&self, set: Variables) -> &Variable {
        &self.variables[set.trailing_zeros() as usize]
    }
}

fn union(sets: &[Variables]) -> Variables {
    sets.iter().fold(0, |all, set| all | set)
}
