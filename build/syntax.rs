//! What the ontology declares, once it is read.

use std::fmt;

use syn::{Expr, Ident};

#[derive(Default)]
pub struct Ontology {
    pub files: Vec<String>,
    pub enums: Vec<Enum>,
    pub relations: Vec<Relation>,
    pub rules: Vec<Rule>,
    pub programs: Vec<Program>,
    pub invariants: Vec<Ident>,
    /// The sorts that rules may compare with `<` and `>`.
    pub ordered: Vec<Ident>,
}

pub struct Place {
    pub file: String,
    pub line: usize,
}

/// A sort whose values rules may name as constants.
pub struct Enum {
    pub name: Ident,
    /// Each constant, with the words that say it.
    pub variants: Vec<(Ident, String)>,
    pub place: Place,
}

pub struct Relation {
    pub name: Ident,
    pub purpose: Purpose,
    pub columns: Vec<Column>,
    pub sentence: String,
    pub place: Place,
}

pub enum Purpose {
    /// As a witness, it has a row for each value of the `per` columns that occurs.
    Input {
        per: Vec<String>,
    },
    Derived,
    Output,
    Reason {
        invariant: String,
        name: String,
        each: Option<String>,
        awaits_approval: bool,
    },
    Status(String),
    Intent(String),
    Alert(String),
}

pub struct Column {
    pub name: String,
    pub sort: Ident,
}

/// Rules that run together, and the base facts that they are given.
pub struct Program {
    pub name: Ident,
    /// A query has no rules of its own. It runs only those that this relation depends on.
    pub query: Option<Ident>,
    pub inputs: Vec<Input>,
    /// The tags that its caller reads, such as `reason`.
    pub gives: Vec<Ident>,
    pub place: Place,
}

pub struct Input {
    pub relation: Ident,
    pub is_witness: bool,
    /// Whether its rows depend only on the policy and the currency.
    pub is_policy: bool,
}

pub struct Rule {
    pub name: String,
    pub program: Ident,
    pub head: Atom,
    pub body: Vec<Clause>,
    pub sentence: String,
    /// What one firing says, with `{variable}` gaps. Most rules have none.
    pub saying: String,
    pub text: String,
    pub place: Place,
}

pub enum Clause {
    Holds(Atom),
    Absent(Atom),
    /// Comparisons joined by `&&` and `||`.
    Test(Box<Expr>, Vec<Comparison>),
}

pub struct Comparison {
    pub sides: [Term; 2],
    /// False for `==` and `!=`.
    pub needs_order: bool,
}

pub struct Atom {
    pub relation: Ident,
    pub terms: Vec<Term>,
}

#[derive(Clone, PartialEq)]
pub enum Term {
    Any,
    Variable(Ident),
    Constant { sort: Ident, variant: Ident },
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

impl Place {
    pub fn fault(&self, cause: impl fmt::Display) -> String {
        format!("{self}: {cause}")
    }

    /// The audit's rules are compiled into `src/audit`, which owns their sorts.
    pub fn is_audit(&self) -> bool {
        self.file.starts_with("ontology/audit/")
    }
}

impl Relation {
    pub fn is_input(&self) -> bool {
        matches!(self.purpose, Purpose::Input { .. })
    }
}

impl Purpose {
    /// The tag of a relation that a program's caller reads.
    pub fn result_tag(&self) -> Option<&'static str> {
        match self {
            Self::Input { .. } | Self::Derived => None,
            Self::Output => Some("output"),
            Self::Reason { .. } => Some("reason"),
            Self::Status(_) => Some("status"),
            Self::Intent(_) => Some("intent"),
            Self::Alert(_) => Some("alert"),
        }
    }
}

impl Rule {
    /// The atoms of the body, each with whether it is negated.
    pub fn premises(&self) -> impl Iterator<Item = (&Atom, bool)> {
        self.body.iter().filter_map(|clause| match clause {
            Clause::Holds(atom) => Some((atom, false)),
            Clause::Absent(atom) => Some((atom, true)),
            Clause::Test(..) => None,
        })
    }

    /// The premise and column that first bind a variable.
    pub fn binding(&self, name: &str) -> Option<(usize, usize)> {
        let is_named = |term: &Term| matches!(term, Term::Variable(variable) if variable == name);
        let positive = self.premises().enumerate().filter(|(_, (_, negated))| !negated);
        positive.filter_map(|(premise, (atom, _))| Some((premise, atom.terms.iter().position(is_named)?))).next()
    }
}

impl Ontology {
    pub fn position(&self, relation: &Ident) -> Option<usize> {
        self.relations.iter().position(|declared| declared.name == *relation)
    }

    pub fn relation(&self, name: &Ident) -> Result<&Relation, String> {
        self.position(name).map(|position| &self.relations[position]).ok_or(format!("{name} is not declared"))
    }

    /// A constant's place in its enum, which is its raw value.
    pub fn constant(&self, sort: &Ident, variant: &Ident) -> Option<usize> {
        let declared = self.enums.iter().find(|declared| declared.name == *sort)?;
        declared.variants.iter().position(|(name, _)| name == variant)
    }

    /// The rules that a program runs, each with its place among all rules.
    pub fn rules_of(&self, program: &Program) -> Vec<(usize, &Rule)> {
        let all = self.rules.iter().enumerate();
        let Some(query) = &program.query else { return all.filter(|(_, rule)| rule.program == program.name).collect() };
        let (mut needed, mut due) = (Vec::new(), vec![query]);
        while let Some(relation) = due.pop() {
            if !needed.contains(&relation) {
                needed.push(relation);
                let deriving = self.rules.iter().filter(|rule| rule.head.relation == *relation);
                due.extend(deriving.flat_map(Rule::premises).map(|(atom, _)| &atom.relation));
            }
        }
        all.filter(|(_, rule)| needed.contains(&&rule.head.relation)).collect()
    }
}

/// What stands in each `{gap}` of a sentence.
pub fn gaps(sentence: &str) -> impl Iterator<Item = &str> {
    sentence.split('{').skip(1).filter_map(|rest| rest.split('}').next())
}
