//! Small crates that show what the checks catch, and what they permit.

use crate::imports::Source;
use crate::{Layer, circles, layer_faults};

const LAYERS: &[Layer] = &[Layer::Ordered(&["low", "mid"]), Layer::Independent(&["one", "two"])];

fn source(files: &[(&str, &str)]) -> Source {
    let mut source = Source::default();
    files.iter().for_each(|(name, text)| source.add_file(name, text));
    source
}

/// The faults of a crate that has each module of [`LAYERS`], and this file.
fn faults_with(name: &str, text: &str) -> Vec<String> {
    let root = "pub use one::Job; mod low {} mod mid {} mod one {} mod two {}";
    layer_faults(&source(&[("lib.rs", root), (name, text)]), LAYERS)
}

#[test]
fn an_upward_import_is_caught_however_it_is_written() {
    for text in [
        "use crate::one::Job;",
        "use crate::{low::Part, one::{self as job}};",
        "use super::one::*;",
        "use crate::Job;",
        "use crate as root; fn f(_: root::Job) {}",
        "fn f() -> Vec<crate::one::Job> {}",
        "fn f() { use crate::one; }",
        "fn f() { println!(\"{}\", crate::one::NAME); }",
        "macro_rules! m { () => { $crate::one::f() } }",
    ] {
        assert_eq!(faults_with("mid.rs", text), ["mid imports one, but one is not below mid"], "{text}");
    }
    let nested = faults_with("mid/part.rs", "mod tests { use super::super::super::two; }");
    assert_eq!(nested, ["mid::part::tests imports two, but two is not below mid"]);
}

#[test]
fn a_layer_permits_only_its_stated_order() {
    assert_eq!(faults_with("low.rs", "use crate::mid;"), ["low imports mid, but mid is not below low"]);
    assert_eq!(faults_with("one.rs", "use crate::two;"), ["one imports two, but two is not below one"]);
    assert_eq!(faults_with("two.rs", "use crate::one;"), ["two imports one, but one is not below two"]);
    assert!(faults_with("mid.rs", "use crate::low;").is_empty());
    assert!(faults_with("two.rs", "use crate::{low, mid};").is_empty());
}

#[test]
fn comments_strings_and_other_crates_are_not_imports() {
    let text = "/// See [`crate::one`].\nconst A: &str = \"crate::one\"; // use crate::two;\nuse other::one::Job;";
    assert!(faults_with("low.rs", text).is_empty());
}

#[test]
fn the_layers_list_exactly_the_top_level_modules() {
    assert_eq!(faults_with("new/mod.rs", ""), ["new has no layer"]);
    let files = [("low.rs", ""), ("mid.rs", ""), ("one.rs", "")];
    assert_eq!(layer_faults(&source(&files), LAYERS), ["two has a layer, but does not exist"]);
}

#[test]
fn a_circle_of_any_length_is_caught_at_any_depth() {
    let files = [("p/q/a.rs", "use super::b::B;"), ("p/q/b.rs", "use super::c;"), ("p/q/c.rs", "use crate::p::q::a;")];
    assert_eq!(circles(&source(&files)), ["p::q::a imports p::q::b; p::q::b imports p::q::c; p::q::c imports p::q::a"]);
    assert!(circles(&source(&[files[0], files[1], ("p/q/c.rs", "")])).is_empty());
}

#[test]
fn a_circle_between_folders_is_caught_though_no_file_is_in_one() {
    let files = [("a/x.rs", "use crate::b::x;"), ("a/y.rs", ""), ("b/x.rs", ""), ("b/y.rs", "use crate::a::y;")];
    assert_eq!(circles(&source(&files)), ["a::x imports b::x; b::y imports a::y"]);
}

#[test]
fn a_circle_through_the_parents_names_is_caught() {
    for (parent, child) in [
        ("pub use a::A;", "use super::A;"),
        ("use self::a::A as Other;", "fn f(_: super::Other) {}"),
        ("pub use a::*;", "use super::A;"),
        ("pub use a::A;", "use super::*;"),
        ("", "use super::*; fn f(_: a::A) {}"),
        ("pub use a::A;", "use crate::A;"),
    ] {
        let files =
            [("lib.rs", "pub use p::A;"), ("p/mod.rs", parent), ("p/a.rs", "use super::b::B;"), ("p/b.rs", child)];
        assert_eq!(circles(&source(&files)), ["p::a imports p::b; p::b imports p::a"], "{parent} {child}");
    }
}

#[test]
fn a_parent_and_its_children_may_use_each_other() {
    let parent = "pub use a::*; use b::B; struct Shared;";
    let files = [("p/mod.rs", parent), ("p/a.rs", "use super::{B, Shared};"), ("p/b.rs", "use super::Shared;")];
    assert!(circles(&source(&files)).is_empty());
}
