//! Every path that a mapping reads, as a tree, and the one walk over a record that finds them all.

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::limits;
use crate::model::json::Cursor;
use crate::model::text::{quoted, trimmed};
use crate::model::{Members, Misspelling, Scalar};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Node(usize);

/// Where paths start: at the item, or with `$.` at the whole record.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub(super) record: Node,
    pub(super) item: Node,
}

#[derive(Default)]
pub(super) struct Paths {
    branches: Vec<Branch>,
}

#[derive(Default)]
struct Branch {
    children: Vec<(Box<str>, Node)>,
    /// The [`initial`] of each child, which rules out most keys at once.
    initials: u32,
}

/// What a record has at a path.
#[derive(Clone, Copy, Default)]
pub(super) enum Found<'t> {
    #[default]
    Absent,
    Json(&'t str),
    Cell(&'t str),
    Repeated,
}

/// What one record has at every path.
pub(super) struct Values<'t> {
    paths: &'t Paths,
    found: SmallVec<[Found<'t>; 64]>,
    /// Keys that no path has, each with where it is, if they are to be checked for spelling.
    strays: Option<Vec<(Node, Cow<'t, str>)>>,
}

/// One bit for a key's first letter, the same in either case.
#[inline]
fn initial(key: &str) -> u32 {
    key.as_bytes().first().map_or(0, |byte| 1 << (byte & 31))
}

impl Paths {
    pub(super) fn root(&mut self) -> Node {
        self.branches.push(Branch::default());
        Node(self.branches.len() - 1)
    }

    /// Adds `a.b`, `a[0].b` or `$.a`. The path `.` is the item itself.
    pub(super) fn add(&mut self, scope: Scope, path: &str) -> Result<Node, String> {
        let (start, steps) = match path.trim() {
            "." => return Ok(scope.item),
            path => path.strip_prefix("$.").map_or((scope.item, path), |rest| (scope.record, rest)),
        };
        let steps = steps.replace('[', ".").replace(']', "");
        let is_bad = |key: &str| key.trim().is_empty() || key.contains(['{', '}', '\'', '"']);
        if steps.split('.').any(is_bad) || steps.split('.').count() > limits::NESTING {
            return Err(format!("{} is not a path; write one like data.items[0].id", quoted(path)));
        }
        Ok(steps.split('.').fold(start, |parent, key| self.add_child(parent, key.trim())))
    }

    fn add_child(&mut self, parent: Node, key: &str) -> Node {
        self.child(parent, key).unwrap_or_else(|| {
            let child = self.root();
            let branch = &mut self.branches[parent.0];
            branch.children.push((key.into(), child));
            branch.initials |= initial(key);
            child
        })
    }

    /// A key with dots in it, such as `metadata.ticket`, takes several steps at once.
    #[inline]
    fn child(&self, parent: Node, key: &str) -> Option<Node> {
        let branch = &self.branches[parent.0];
        if branch.initials & initial(key) == 0 { None } else { self.search(branch, key) }
    }

    fn search(&self, branch: &Branch, key: &str) -> Option<Node> {
        let bytes = key.as_bytes();
        for (name, child) in &branch.children {
            let (name, next) = (name.as_bytes(), bytes.get(name.len()));
            let Some(start) = bytes.get(..name.len()).filter(|_| matches!(next, None | Some(b'.'))) else { continue };
            if (start[0] ^ name[0]) & 31 != 0 || !(start == name || start.eq_ignore_ascii_case(name)) {
                continue;
            }
            let found = if next.is_none() { Some(*child) } else { self.child(*child, &key[name.len() + 1..]) };
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// A spreadsheet's heading may have spaces where the path has underscores.
    pub(super) fn column(&self, start: Node, heading: &str) -> Option<Node> {
        let heading = heading.trim().replace('[', ".").replace(']', "");
        self.child(start, &heading).or_else(|| self.child(start, &heading.replace([' ', '-'], "_")))
    }

    /// Refuses a path from `start` that begins with none of these keys.
    pub(super) fn check_keys(&self, start: Node, keys: &[&str]) -> Result<(), String> {
        match self.branches[start.0].children.iter().find(|(name, _)| !keys.contains(&&**name)) {
            Some((name, _)) => {
                Err(format!("a path here cannot start with {}, only with {}", quoted(name), keys.join(", ")))
            }
            None => Ok(()),
        }
    }

    /// A key in this JSON that is found at a path below `node`, but is not spelt exactly as that path's step.
    pub(super) fn loosely_spelt_key(&self, node: Node, json: &str) -> Option<String> {
        let members = match Found::Json(json).elements() {
            Ok(Some(elements)) => {
                (0..).map(|index: usize| Cow::from(index.to_string())).zip(elements).collect::<Vec<_>>()
            }
            _ => serde_json::from_str::<Members>(json).ok()?.0.into_iter().map(|(key, it)| (key, it.get())).collect(),
        };
        members.into_iter().find_map(|(key, value)| {
            let child = self.child(node, &key)?;
            let is_exact = self.branches[node.0].children.iter().any(|(name, _)| **name == *key);
            if is_exact { self.loosely_spelt_key(child, value) } else { Some(key.into_owned()) }
        })
    }

    pub(super) fn is_within(&self, node: Node, ancestor: Node) -> bool {
        node == ancestor || self.branches[ancestor.0].children.iter().any(|(_, child)| self.is_within(node, *child))
    }
}

impl<'t> Values<'t> {
    pub(super) fn new(paths: &'t Paths, checks_spelling: bool) -> Self {
        let found = SmallVec::from_elem(Found::Absent, paths.branches.len());
        Self { paths, found, strays: checks_spelling.then(Vec::new) }
    }

    /// Notes a column that no path has.
    pub(super) fn note_heading(&mut self, start: Node, heading: &'t str) {
        match heading.rsplit_once('.').and_then(|(path, key)| Some((self.paths.child(start, path)?, key))) {
            Some((parent, key)) => self.note_stray(parent, key.into()),
            None => self.note_stray(start, heading.into()),
        }
    }

    #[inline]
    fn note_stray(&mut self, parent: Node, key: Cow<'t, str>) {
        if let Some(strays) = self.strays.as_mut().filter(|strays| strays.len() < limits::STRAY_KEYS) {
            strays.push((parent, key));
        }
    }

    pub(super) fn has_strays(&self) -> bool {
        self.strays.as_ref().is_some_and(|strays| !strays.is_empty())
    }

    /// A key that the record has in place of this one.
    pub(super) fn misspelling(&self, node: Node) -> Option<Misspelling> {
        let mut strays = self.strays.iter().flatten().filter(|_| matches!(self.get(node), Found::Absent));
        strays.find_map(|(parent, key)| {
            let (name, _) = self.paths.branches[parent.0].children.iter().find(|(_, child)| *child == node)?;
            Misspelling::of(key, name)
        })
    }

    pub(super) fn get(&self, node: Node) -> Found<'t> {
        self.found[node.0]
    }

    /// Sets a path and all below it.
    pub(super) fn set_all(&mut self, node: Node, found: Found<'t>) {
        self.found[node.0] = found;
        self.paths.branches[node.0].children.iter().for_each(|(_, child)| self.set_all(*child, found));
    }

    /// Finds the paths below `node` in one JSON value. `None` if it is not sound.
    pub(super) fn read_json(&mut self, node: Node, text: &'t str) -> Option<()> {
        let mut json = Cursor::new(text);
        self.walk(node, &mut json)?;
        json.peek().is_none().then_some(())
    }

    /// A cell holds text, or JSON if the mapping looks inside it. `None` if that JSON is not sound.
    pub(super) fn read_cell(&mut self, node: Node, cell: &'t str) -> Option<()> {
        let is_branch = !self.paths.branches[node.0].children.is_empty();
        match self.get(node) {
            _ if is_branch && cell.starts_with(['{', '[']) => return self.read_json(node, cell),
            Found::Absent => self.found[node.0] = Found::Cell(cell),
            _ => self.set_all(node, Found::Repeated),
        }
        Some(())
    }

    #[inline(always)]
    fn walk(&mut self, node: Node, json: &mut Cursor<'t>) -> Option<()> {
        if !self.paths.branches[node.0].children.is_empty() || !matches!(self.get(node), Found::Absent) {
            return self.descend(node, json);
        }
        json.peek()?;
        let start = json.place();
        json.skip().map(|()| self.found[node.0] = Found::Json(json.since(start)))
    }

    fn descend(&mut self, node: Node, json: &mut Cursor<'t>) -> Option<()> {
        if !matches!(self.get(node), Found::Absent) {
            self.set_all(node, Found::Repeated);
            return json.skip();
        }
        let (paths, first) = (self.paths, json.peek()?);
        let (start, mut index) = (json.place(), 0_usize);
        match first {
            b'{' => json.decoded_object(|json, key| match paths.child(node, &key) {
                Some(child) => self.walk(child, json),
                None => json.skip().map(|()| self.note_stray(node, key)),
            })?,
            b'[' => json.array(|json| {
                index += 1;
                match paths.child(node, itoa::Buffer::new().format(index - 1)) {
                    Some(child) => self.walk(child, json),
                    None => json.skip(),
                }
            })?,
            _ => json.skip()?,
        }
        self.found[node.0] = Found::Json(json.since(start));
        Some(())
    }
}

impl<'t> Found<'t> {
    /// Blank text is absent, so that a fallback takes its place.
    #[inline(always)]
    pub(super) fn scalar(self) -> Scalar<'t> {
        let scalar = match self {
            Self::Absent => return Scalar::Absent,
            Self::Json(truth @ ("true" | "false")) => Scalar::text(truth),
            Self::Json(value) => Scalar::from_json_text(value),
            Self::Cell(cell) => Scalar::text(cell),
            Self::Repeated => Scalar::REPEATED,
        };
        if matches!(&scalar, Scalar::Text(text) if trimmed(text).is_empty()) { Scalar::Absent } else { scalar }
    }

    /// The elements of an array, or `None` if there is nothing here.
    pub(super) fn elements(self) -> Result<Option<Vec<&'t str>>, String> {
        let text = match self {
            Self::Absent | Self::Json("null") => return Ok(None),
            Self::Repeated => return Err("is given twice, so its value is in doubt".to_owned()),
            Self::Json(text) | Self::Cell(text) => text,
        };
        let (mut json, mut elements) = (Cursor::new(text), Vec::new());
        let read = json.array(|json| {
            elements.push(json.value()?);
            (elements.len() <= limits::OBSERVATIONS_PER_RECORD).then_some(())
        });
        if elements.len() > limits::OBSERVATIONS_PER_RECORD {
            return Err(format!("has more elements than the limit of {}", limits::OBSERVATIONS_PER_RECORD));
        }
        read.filter(|()| json.peek().is_none())
            .map(|()| Some(elements))
            .ok_or_else(|| "must be a JSON array".to_owned())
    }
}
