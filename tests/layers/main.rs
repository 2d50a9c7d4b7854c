//! Holds the source in `src/` to its layers.
//!
//! - A top-level module imports only from lower layers, and from what its own layer lists before it if that layer
//!   is ordered. So one job never imports another.
//! - Sibling modules, at any depth, do not import each other in a circle. An import counts for every module that
//!   contains it, and a re-exported name counts as an import from the module that defines it.
//! - A parent may use its children, and a child may use what its parents define. A sibling's name that a child
//!   reaches through the parent is still an import from that sibling.
//!
//! Unit tests count as code. A method call that names no module does not, nor does what the build script generates.

mod cases;
mod imports;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;

use imports::{Import, Source};

enum Layer {
    /// Each module may import those before it.
    Ordered(&'static [&'static str]),
    /// No module may import another.
    Independent(&'static [&'static str]),
}

/// From the lowest to the highest.
const LAYERS: &[Layer] = &[
    // The ground.
    Layer::Ordered(&["limits", "error", "failure", "model"]),
    // The core.
    Layer::Ordered(&["ontology", "own_rules", "policy", "engine"]),
    // Shared by jobs.
    Layer::Ordered(&["http_client", "render", "mapping", "input", "runs", "tools", "provenance", "studio"]),
    // Jobs.
    Layer::Independent(&["replay", "verify", "search", "bundle", "finance", "audit", "composition"]),
    // Services.
    Layer::Independent(&["gate", "mcp"]),
    // Commands.
    Layer::Independent(&["cli"]),
];

#[test]
fn imports_follow_the_layers() {
    let faults = layer_faults(&project(), LAYERS);
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let circles = circles(&project());
    assert!(circles.is_empty(), "\n{}\n", circles.join("\n"));
}

/// The store hands its warnings to its caller, which knows where they should go.
#[test]
fn the_gates_store_does_not_import_render() {
    let imports = project().imports();
    let of_store: Vec<_> = imports.iter().filter(|import| import.from.join("::").starts_with("gate::store")).collect();
    assert!(!of_store.is_empty(), "the store has moved");
    for import in of_store {
        assert_ne!(import.to[0], "render", "{import}");
    }
}

fn project() -> Source {
    fn add_folder(source: &mut Source, root: &Path, folder: &Path) {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let name = path.strip_prefix(root).unwrap().to_string_lossy().replace('\\', "/");
            if path.is_dir() {
                add_folder(source, root, &path);
            } else if name.ends_with(".rs") && name != "main.rs" {
                source.add_file(&name, &fs::read_to_string(&path).unwrap());
            }
        }
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut source = Source::default();
    add_folder(&mut source, &root, &root);
    source
}

fn layer_faults(source: &Source, layers: &[Layer]) -> Vec<String> {
    // A module may import another only if that has a lower rank.
    let mut ranks = BTreeMap::new();
    for (level, layer) in layers.iter().enumerate() {
        match layer {
            Layer::Ordered(names) => ranks.extend(names.iter().zip(0..).map(|(name, place)| (*name, (level, place)))),
            Layer::Independent(names) => ranks.extend(names.iter().map(|name| (*name, (level, 0)))),
        }
    }
    let (present, listed) = (source.top_level_modules(), ranks.keys().copied().collect());
    let mut faults: Vec<_> = present.difference(&listed).map(|name| format!("{name} has no layer")).collect();
    faults.extend(listed.difference(&present).map(|name| format!("{name} has a layer, but does not exist")));
    for import in source.imports() {
        let (from, to) = (import.from[0].as_str(), import.to[0].as_str());
        if let (Some(importer), Some(imported)) = (ranks.get(from), ranks.get(to))
            && from != to
            && imported >= importer
        {
            faults.push(format!("{import}, but {to} is not below {from}"));
        }
    }
    faults
}

/// For each module, the siblings that it imports, each with one import that shows it.
type Siblings<'i> = BTreeMap<&'i [String], BTreeMap<&'i [String], &'i Import>>;

/// The shortest circle through each module that is in one, as the imports that make it.
fn circles(source: &Source) -> Vec<String> {
    let imports = source.imports();
    let mut siblings = Siblings::new();
    for import in &imports {
        let depth = import.from.iter().zip(&import.to).take_while(|(one, other)| one == other).count();
        siblings.entry(&import.from[..=depth]).or_default().entry(&import.to[..=depth]).or_insert(import);
    }
    let circles: BTreeSet<_> = siblings.keys().filter_map(|module| shortest_circle(&siblings, module)).collect();
    circles.iter().map(|circle| circle.iter().map(Import::to_string).collect::<Vec<_>>().join("; ")).collect()
}

fn shortest_circle(siblings: &Siblings, start: &[String]) -> Option<BTreeSet<Import>> {
    let (mut queue, mut seen) = (VecDeque::from([(start, BTreeSet::new())]), BTreeSet::new());
    while let Some((module, trail)) = queue.pop_front() {
        for (&next, &import) in siblings.get(module).into_iter().flatten() {
            let mut trail = trail.clone();
            trail.insert(import.clone());
            if next == start {
                return Some(trail);
            }
            if seen.insert(next) {
                queue.push_back((next, trail));
            }
        }
    }
    None
}
