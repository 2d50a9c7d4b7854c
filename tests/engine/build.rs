//! What the build step refuses, and where it says that the fault is.

#![allow(dead_code, reason = "only the checks are called, and not the code that they feed")]

#[path = "../../build/check.rs"]
mod check;
#[path = "../../build/inputs.rs"]
mod inputs;
#[path = "../../build/parse.rs"]
mod parse;
#[path = "../../build/syntax.rs"]
mod syntax;

/// A sound ontology. `Try` is a witness with one example for each state.
const BASE: &str = r#"
enum State { Open = "open", Paid = "paid" }
/** {amount} */ @input struct Asks(attempt: Attempt, amount: Money);
/** {attempt} */ @input(per state) struct Try(attempt: Attempt, state: State);
/** {attempt} */ @input struct Told(attempt: Attempt);
/** {attempt} */ struct Open(attempt: Attempt);
/** {attempt} */ @output struct Out(attempt: Attempt);
inputs main { complete Asks; witness Try; gives output, reason; } invariants i; ordered Money;
program main;
/** s */ open: Open(a) <- Try(a, State::Open);
/** s */ out: Out(a) <- Open(a), Asks(_, _), !Try(_, State::Paid);
"#;

fn build(files: &[(&str, &str)]) -> Result<Vec<usize>, String> {
    let mut ontology = syntax::Ontology::default();
    files.iter().try_for_each(|(name, text)| parse::read(&mut ontology, name, text))?;
    check::stratify(&ontology)
}

/// The text stands at line 2 of a second file.
fn refused(text: &str, cause: &str) {
    let fault = build(&[("base.dl", BASE), ("new.dl", &format!("program main;\n{text}"))]).unwrap_err();
    assert!(fault.starts_with("new.dl:2: ") && fault.contains(cause), "{text}\ngave {fault}");
}

macro_rules! refusals {
    ($($name:ident: $text:literal => $cause:literal;)*) => {$(
        #[test]
        fn $name() {
            refused($text, $cause);
        }
    )*};
}

refusals! {
    an_unknown_tag: "/** s */ @inptu struct X(a: A);" => "expected @input";
    a_relation_declared_twice: "/** s */ @input struct Told(a: A);" => "declared twice";
    a_relation_with_no_sentence: "@input struct X(a: A);" => "needs a /// sentence";
    too_many_columns: "/** s */ @input struct X(a: A, b: A, c: A, d: A, e: A, f: A);" => "1 to 5 columns";
    a_relation_that_nothing_derives: "/** s */ struct X(a: A);" => "no rule derives X";
    a_gap_that_is_no_column: "/** {a:b} */ @input struct X(a: A);" => "no column `b`";
    a_per_that_is_no_column: "/** s */ @input(per b) struct X(a: A);" => "no column `b`";
    an_each_that_is_no_column:
        "/** s */ @reason(i, x, each b) struct X(a: Attempt); /** s */ r: X(a) <- Open(a);" => "no column `b`";
    two_rules_with_one_name: "/** s */ open: Out(a) <- Open(a);" => "two rules are named open";
    a_rule_with_no_sentence: "r: Out(a) <- Open(a);" => "needs a /// sentence";
    a_saying_with_an_unbound_gap: r#"/** s */ #[says = "{b}"] r: Out(a) <- Open(a);"# => "which no atom binds";
    an_undeclared_relation: "/** s */ r: Out(a) <- Opne(a);" => "Opne is not declared";
    a_wrong_number_of_columns: "/** s */ r: Out(a) <- Asks(a);" => "has 2 columns, not 1";
    a_clash_of_sorts: "/** s */ r: Out(a) <- Asks(a, a);" => "is Money, not Attempt";
    an_unbound_head: "/** s */ r: Out(b) <- Open(a);" => "`b` is not bound";
    an_unbound_negation: "/** s */ r: Out(a) <- Asks(a, _), !Asks(b, _);" => "`b` is not bound";
    an_unbound_test: "/** s */ r: Out(a) <- Asks(a, m), (m < n);" => "`n` is not bound";
    a_test_across_sorts: "/** s */ r: Out(a) <- Asks(a, m), (m == a);" => "compares Money with Attempt";
    a_wildcard_in_a_test: "/** s */ r: Out(a) <- Asks(a, m), (m == _);" => "a test cannot hold `_`";
    a_wildcard_in_a_head: "/** s */ r: Out(_) <- Open(_);" => "a head cannot hold `_`";
    a_derived_input: "/** s */ r: Told(a) <- Open(a);" => "no rule may derive it";
    a_let_clause: "/** s */ r: Out(a) <- Open(a), let b = a;" => "not supported";
    a_test_that_calls: "/** s */ r: Out(a) <- Asks(a, m), (m.is_large());" => "may only compare";
    arithmetic_in_a_test: "/** s */ r: Out(a) <- Asks(a, m), (m + m > m);" => "must come from a base fact";
    an_amount_in_a_test: "/** s */ r: Out(a) <- Asks(a, m), (m > Money::ZERO);" => "no constant of an enum";
    an_amount_in_an_atom: "/** s */ r: Out(a) <- Asks(a, sorts::Money(500));" => "must come from a base fact";
    a_named_amount_in_an_atom: "/** s */ r: Out(a) <- Asks(a, Money::ZERO);" => "no constant of an enum";
    an_amount_in_a_negation: "/** s */ r: Out(a) <- Asks(a, _), !Asks(a, sorts::Money::ZERO);" => "a base fact";
    an_index_in_a_head: "/** s */ r: Out(sorts::Attempt(0)) <- Open(_);" => "must come from a base fact";
    an_unknown_constant: "/** s */ r: Out(a) <- Try(a, State::Lost);" => "no constant of an enum";
    a_program_with_no_inputs: "program other; /** s */ r: Out(a) <- Told(a);" => "needs an `inputs other";
    an_undeclared_input: "/** s */ r: Out(a) <- Open(a), !Told(_);" => "Told is not an input of main";
    another_programs_relation:
        "inputs other {} program other; /** s */ struct X(a: Attempt); /** s */ r: X(a) <- Open(a);"
        => "Open is derived in program main";
    an_unknown_mode: "query q(Open) { partial Try; }" => "expected `complete` or `witness`";
    a_program_with_no_rules: "inputs other {}" => "has no rules";
    an_input_that_is_derived: "query q(Open) { witness Try, Open; }" => "Open is not an @input";
    an_input_listed_twice: "query q(Open) { witness Try; complete Try; }" => "listed twice";
    an_input_that_nothing_reads: "query q(Open) { witness Try, Told; }" => "no rule of q reads Told";
    a_program_declared_twice: "query q(Open) { witness Try; } query q(Open) { witness Try; }" => "declared twice";
    an_order_on_a_sort_that_has_none: "/** s */ r: Out(a) <- Asks(a, _), Asks(b, _), (a < b);" => "has no order";
    an_unlisted_invariant: "/** s */ @reason(j, x) struct X(a: Attempt); /** s */ r: X(a) <- Open(a);" => "j is not listed";
    a_result_that_the_program_does_not_give:
        "/** s */ @alert(x) struct X(a: Attempt); /** s */ r: X(a) <- Open(a);" => "main gives no @alert";
    a_reason_for_each_witness:
        "/** s */ @reason(i, x, each a) struct X(a: Attempt); /** s */ r: X(a) <- Open(a);" => "declare Try as complete";
    a_join_on_a_witness: "/** s */ r: Out(a) <- Try(a, _), Asks(a, _);" => "cannot join or compare";
    a_comparison_of_witnesses: "/** s */ r: Out(a) <- Try(a, _), Try(b, _), (a != b);" => "cannot join or compare";
    a_negation_of_a_witness: "/** s */ r: Out(a) <- Asks(a, _), !Try(a, _);" => "cannot negate";
    a_join_on_what_a_witness_derived: "/** s */ r: Out(a) <- Open(a), Asks(a, _);" => "`attempt` of Open";
}

#[test]
fn a_constant_cannot_choose_among_witnesses() {
    let fault = build(&[("base.dl", &BASE.replace("(per state)", ""))]).unwrap_err();
    assert!(fault.starts_with("base.dl:10: ") && fault.contains("cannot choose by"), "{fault}");
}

#[test]
fn a_rule_needs_a_program() {
    let fault = build(&[("base.dl", &BASE.replace("program main;", ""))]).unwrap_err();
    assert!(fault.starts_with("base.dl:10: ") && fault.contains("`program NAME;`"), "{fault}");
}

#[test]
fn negation_in_a_cycle_is_refused() {
    let fault = build(&[("base.dl", &format!("{BASE}/** s */ r: Open(a) <- Asks(a, _), !Out(_);"))]).unwrap_err();
    assert!(fault.starts_with("base.dl:12: ") && fault.contains("its own negation"), "{fault}");
}

#[test]
fn a_complete_input_supports_what_a_witness_does_not() {
    let joining = format!("{BASE}/** s */ r: Out(a) <- Asks(a, _), !Open(a);");
    assert!(build(&[("base.dl", &joining)]).is_err());
    assert_eq!(build(&[("base.dl", &joining.replace("witness", "complete"))]), Ok(vec![0, 0, 0, 1, 2]));
}

#[test]
fn an_enum_must_fit_a_byte() {
    let variants: String = (0..257).map(|number| format!("V{number} = \"v\", ")).collect();
    refused(&format!("enum Long {{ {variants} }}"), "more than 256 constants");
}
