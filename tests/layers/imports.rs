//! Finds which module imports which. It reads tokens, not syntax, so that it sees the paths inside macro calls too.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A path's segments. A module's own path starts below `crate`.
type Segments = Vec<String>;

/// The keywords that are followed by a new item's name.
const DEFINING: [&str; 6] = ["struct", "enum", "trait", "type", "fn", "const"];

#[derive(Default)]
pub struct Source(BTreeMap<Segments, Module>);

#[derive(Default)]
struct Module {
    /// Every path that is written in it.
    paths: Vec<Segments>,
    /// What `use` brings in, by the name that it gets. The name of a glob is `*`.
    uses: Vec<(String, Segments)>,
    defined: BTreeSet<String>,
}

/// Neither module contains the other.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    pub from: Segments,
    pub to: Segments,
}

impl Source {
    /// `name` is the file's path below `src/`.
    pub fn add_file(&mut self, name: &str, text: &str) {
        let mut module: Segments = name.trim_end_matches(".rs").split('/').map(str::to_owned).collect();
        if name == "lib.rs" || name.ends_with("/mod.rs") {
            module.pop();
        }
        for depth in 0..module.len() {
            self.module(&module[..depth]);
        }
        self.scan(&module, text.parse().unwrap_or_else(|error| panic!("{name}: {error}")));
    }

    pub fn top_level_modules(&self) -> BTreeSet<&str> {
        self.0.keys().filter_map(|module| module.first()).map(String::as_str).collect()
    }

    pub fn imports(&self) -> BTreeSet<Import> {
        let mut imports = BTreeSet::new();
        for (from, module) in &self.0 {
            for path in &module.paths {
                let mut lookup = Lookup { source: self, reached: BTreeSet::new(), followed: BTreeSet::new() };
                lookup.follow(from, path);
                let others = lookup.reached.into_iter().filter(|to| !to.starts_with(from) && !from.starts_with(to));
                imports.extend(others.map(|to| Import { from: from.clone(), to }));
            }
        }
        imports
    }

    fn module(&mut self, path: &[String]) -> &mut Module {
        self.0.entry(path.to_vec()).or_default()
    }

    fn scan(&mut self, module: &[String], tokens: TokenStream) {
        self.module(module);
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut rest = &tokens[..];
        while let [token, after @ ..] = rest {
            match (token, after) {
                (TokenTree::Ident(word), [TokenTree::Ident(name), TokenTree::Group(body), after @ ..])
                    if word == "mod" =>
                {
                    self.scan(&[module, &[name.to_string()]].concat(), body.stream());
                    rest = after;
                }
                (TokenTree::Ident(word), _) if word == "use" => {
                    let mut uses = Vec::new();
                    rest = read_use(after, Vec::new(), &mut uses);
                    self.module(module).paths.extend(uses.iter().map(|(_, path)| path.clone()));
                    self.module(module).uses.extend(uses);
                }
                (TokenTree::Ident(word), [TokenTree::Ident(name), ..]) if DEFINING.iter().any(|it| word == it) => {
                    self.module(module).defined.insert(name.to_string());
                    rest = after;
                }
                (TokenTree::Ident(_), _) => {
                    let mut path = Vec::new();
                    rest = read_path(rest, &mut path);
                    if path.len() > 1 {
                        self.module(module).paths.push(path);
                    }
                }
                (TokenTree::Group(group), _) => {
                    self.scan(module, group.stream());
                    rest = after;
                }
                _ => rest = after,
            }
        }
    }
}

/// Reads `a::b::c`, and returns what follows it.
fn read_path<'t>(mut tokens: &'t [TokenTree], path: &mut Segments) -> &'t [TokenTree] {
    while let [TokenTree::Ident(segment), rest @ ..] = tokens {
        path.push(segment.to_string());
        match rest {
            [one, two, after @ ..] if is_sign(one, ':') && is_sign(two, ':') => tokens = after,
            _ => return rest,
        }
    }
    tokens
}

/// Reads what follows `use`, such as `a::{self, b as c, d::*}`, and returns what follows that.
fn read_use<'t>(tokens: &'t [TokenTree], mut path: Segments, uses: &mut Vec<(String, Segments)>) -> &'t [TokenTree] {
    let rest = read_path(tokens, &mut path);
    if path.len() > 1 && path.last().is_some_and(|last| last == "self") {
        path.pop();
    }
    match rest {
        [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Brace => {
            let inner: Vec<_> = group.stream().into_iter().collect();
            for branch in inner.split(|token| is_sign(token, ',')).filter(|branch| !branch.is_empty()) {
                read_use(branch, path.clone(), uses);
            }
            return &rest[1..];
        }
        [TokenTree::Ident(word), TokenTree::Ident(name), ..] if word == "as" => uses.push((name.to_string(), path)),
        [star, ..] if is_sign(star, '*') => uses.push(("*".to_owned(), [path, vec!["*".to_owned()]].concat())),
        _ => uses.extend(path.last().cloned().map(|name| (name, path))),
    }
    rest
}

fn is_sign(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == sign)
}

/// Follows one path to the module that it names, and on through each `use` to the one that defines it.
struct Lookup<'s> {
    source: &'s Source,
    reached: BTreeSet<Segments>,
    /// Globs can refer to each other, so each name is looked up once in a module.
    followed: BTreeSet<(Segments, String)>,
}

impl Lookup<'_> {
    fn follow(&mut self, start: &[String], path: &[String]) {
        let mut here = start.to_vec();
        for (index, segment) in path.iter().enumerate() {
            let child = [&here[..], &path[index..=index]].concat();
            match segment.as_str() {
                "crate" => here.clear(),
                "super" => here.truncate(here.len().saturating_sub(1)),
                "self" => {}
                _ if self.source.0.contains_key(&child) => here = child,
                _ => {
                    self.follow_uses(&here, segment, &path[index + 1..]);
                    break;
                }
            }
        }
        self.reached.insert(here);
    }

    /// Where a glob leaves it open which name is meant, every one that could be meant counts.
    fn follow_uses(&mut self, here: &[String], name: &str, rest: &[String]) {
        let Some(module) = self.source.0.get(here) else { return };
        if !self.followed.insert((here.to_vec(), name.to_owned())) {
            return;
        }
        let is_known = module.defined.contains(name) || module.uses.iter().any(|(used, _)| used == name);
        for (used, path) in &module.uses {
            if name == "*" || used == name {
                self.follow(here, &[path, rest].concat());
            } else if used == "*" && !is_known {
                self.follow(here, &[&path[..path.len() - 1], &[name.to_owned()], rest].concat());
            }
        }
    }
}

impl fmt::Display for Import {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} imports {}", self.from.join("::"), self.to.join("::"))
    }
}
