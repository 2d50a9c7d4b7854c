//! Checks a mapping, and gathers its paths into one tree.

use super::comparison::Comparison;
use super::file::{EmitFile, EntryFile, MappingFile, Pairs};
use super::paths::{Paths, Scope};
use super::pattern::Patterns;
use super::template::Template;
use super::{Action, Each, Emit, Filter, Invalid, Mapping, MappingEntry, Source};
use crate::model::text::{nearest, quoted};
use crate::model::{Currency, Field, Misspelling, Vocabulary};

/// The payload key for an amount in cents or the like.
const MINOR: &str = "amount_minor";
const MOST_DECIMALS: u32 = 9;

struct Compiler<'v> {
    vocabulary: &'v Vocabulary,
    is_native: bool,
    paths: Paths,
    translate: Vec<(Field, Vec<(Patterns, String)>)>,
}

pub(super) fn compile(mut file: MappingFile, text: &str, vocabulary: &Vocabulary) -> Result<Mapping, Invalid> {
    let entries = std::mem::take(&mut file.entries);
    let (mut mapping, mut compiler, scope) =
        heading(file, text, vocabulary).map_err(|cause| Invalid { line: None, cause })?;
    for entry in entries {
        let name = quoted(&entry.name);
        let line = text.lines().position(|line| line.contains(&format!("name: {name}"))).map(|index| index + 1);
        let compiled = match mapping.entries.iter().any(|earlier| earlier.name == entry.name) {
            true => Err("an earlier entry has this name".to_owned()),
            false => compiler.entry(entry, scope),
        };
        mapping.entries.push(compiled.map_err(|cause| Invalid { line, cause: format!("entry {name}: {cause}") })?);
    }
    Ok(Mapping { paths: compiler.paths, ..mapping })
}

pub(super) fn of_emits(
    name: &str,
    entry: &str,
    emits: Vec<EmitFile>,
    vocabulary: &Vocabulary,
) -> Result<Mapping, String> {
    let file = MappingFile { name: name.to_owned(), kind: "{'any'}".to_owned(), ..MappingFile::default() };
    let (mapping, mut compiler, scope) = heading(file, "", vocabulary)?;
    let entry =
        compiler.entry(EntryFile { name: entry.to_owned(), emit: Some(emits), ..EntryFile::default() }, scope)?;
    Ok(Mapping { paths: compiler.paths, entries: vec![entry], ..mapping })
}

/// All but the entries.
fn heading<'v>(
    file: MappingFile,
    text: &str,
    vocabulary: &'v Vocabulary,
) -> Result<(Mapping, Compiler<'v>, Scope), String> {
    let table = |(name, table): (String, Pairs<String>)| {
        let rows = table.0.into_iter().map(|(from, to)| (Patterns::new(vec![from]), to));
        Ok((field(&name).map_err(|cause| format!("`translate`: {cause}"))?, rows.collect()))
    };
    let translate = file.translate.0.into_iter().map(table).collect::<Result<_, String>>()?;
    let mut compiler =
        Compiler { vocabulary, is_native: file.name == super::NATIVE, paths: Paths::default(), translate };
    let record = compiler.paths.root();
    let (each, scope) = compiler.each(file.each, Scope { record, item: record })?;
    let live = compiler.optional("live", file.live, Scope { record, item: record })?.unwrap_or_default();
    let mut picked = |name, text| compiler.optional(name, text, scope).map(Option::unwrap_or_default);
    let mapping = Mapping {
        kind: picked("kind", Some(file.kind))?,
        id: picked("id", file.id)?,
        at: picked("at", file.at)?,
        received_at: picked("received_at", file.received_at)?,
        live,
        name: file.name,
        text: text.to_owned(),
        file: None,
        vocabulary: vocabulary.clone(),
        from_provider: file.from_provider,
        paths: Paths::default(),
        record,
        each,
        time_unit: file.time_unit,
        decimals: file.decimals.0.into_iter().map(decimals).collect::<Result<_, _>>()?,
        entries: Vec::new(),
    };
    Ok((mapping, compiler, scope))
}

pub(crate) fn decimals((code, count): (String, u32)) -> Result<(Currency, u32), String> {
    let currency = Currency::parse(&code).map_err(|cause| format!("`decimals`: {cause}"))?;
    let too_many = || format!("`decimals`: {currency} cannot have more than {MOST_DECIMALS}");
    (count <= MOST_DECIMALS).then_some((currency, count)).ok_or_else(too_many)
}

fn field(name: &str) -> Result<Field, String> {
    Field::from_name(name).ok_or_else(|| {
        let nearest = nearest(name, Field::ALL.iter().map(|field| field.name()).chain([MINOR])).unwrap_or_default();
        format!(
            "no rule reads a field {}; the nearest is {nearest:?}, or name a --policy whose rules declare it",
            quoted(name)
        )
    })
}

impl Compiler<'_> {
    fn entry(&mut self, file: EntryFile, scope: Scope) -> Result<MappingEntry, String> {
        let action = match (file.emit, file.ignore, file.refuse) {
            (Some(emits), None, None) if !emits.is_empty() => {
                Action::Emit(emits.into_iter().map(|emit| self.emit(emit, scope)).collect::<Result<_, _>>()?)
            }
            (None, Some(reason), None) => Action::Ignore(reason),
            (None, None, Some(reason)) => Action::Refuse(reason),
            _ => return Err("give it exactly one of `emit`, `ignore` and `refuse`".to_owned()),
        };
        if (file.and_continue || file.recurs) && !matches!(action, Action::Emit(_)) {
            return Err("`and_continue` and `recurs` need `emit`".to_owned());
        }
        let (kinds, filter) = (
            file.kinds.map(|kinds| Patterns::new(kinds.0)),
            Filter::parse(file.when, file.unless, scope, &mut self.paths)?,
        );
        Ok(MappingEntry {
            name: file.name,
            kinds,
            filter,
            action,
            and_continue: file.and_continue,
            recurs: file.recurs,
        })
    }

    fn emit(&mut self, file: EmitFile, scope: Scope) -> Result<Emit, String> {
        let (each, scope) = self.each(file.each, scope)?;
        let comparisons = file.compare.iter().flat_map(|texts| &texts.0);
        let comparisons = comparisons.map(|text| Comparison::parse(text, scope, &mut self.paths));
        let mut emit = Emit {
            comparisons: comparisons.collect::<Result<_, _>>().map_err(|cause| format!("`compare`: {cause}"))?,
            each,
            filter: Filter::parse(file.when, file.unless, scope, &mut self.paths)?,
            kind: Template::parse(&file.kind, scope, &mut self.paths).map_err(|cause| format!("`kind`: {cause}"))?,
            id: self.optional("id", file.id, scope)?,
            at: self.optional("at", file.at, scope)?,
            backdate: self.optional("backdate", file.backdate, scope)?,
            negative: file.negative,
            payload: Vec::new(),
            declared: Vec::new(),
            minor: false,
        };
        for (name, text) in file.payload.0 {
            let is_minor = name.trim().eq_ignore_ascii_case(MINOR);
            if !is_minor
                && Field::from_name(&name).is_none()
                && self.vocabulary.may_declare(emit.kind.constant(), &name)
            {
                let value = Template::parse_braced(&text, scope, &mut self.paths);
                emit.declared
                    .push((name.trim().to_ascii_lowercase(), value.map_err(|cause| format!("`{name}`: {cause}"))?));
                continue;
            }
            let field = if is_minor { Field::Amount } else { field(&name)? };
            if emit.payload.iter().any(|source| source.field == field) {
                return Err(format!("give `amount` or `{MINOR}`, not both"));
            }
            emit.minor |= is_minor;
            emit.payload.push(self.source(field, &text, scope)?);
        }
        for name in self.vocabulary.field_names().filter(|name| self.is_native && Field::from_name(name).is_none()) {
            if emit.declared.iter().all(|(known, _)| known != name) {
                let value = Template::parse(&format!("{{payload.{name} | {name}}}"), scope, &mut self.paths)?;
                emit.declared.push((name.to_owned(), value));
            }
        }
        check_fields(&emit, self.vocabulary)?;
        Ok(emit)
    }

    fn source(&mut self, field: Field, text: &str, scope: Scope) -> Result<Source, String> {
        // A path that lacks its braces cannot pass for one of these, since their values are checked.
        let value = match field {
            Field::Currency | Field::Outcome | Field::Status => Template::parse(text, scope, &mut self.paths),
            _ => Template::parse_braced(text, scope, &mut self.paths),
        };
        let value = value.map_err(|cause| format!("`{}`: {cause}", field.name()))?;
        let table = self.translate.iter().find(|(translated, _)| *translated == field && value.constant().is_none());
        Ok(Source { field, translate: table.map(|(_, rows)| rows.clone()).unwrap_or_default(), value })
    }

    fn optional(&mut self, name: &str, text: Option<String>, scope: Scope) -> Result<Option<Template>, String> {
        let template = text.map(|text| Template::parse_braced(&text, scope, &mut self.paths));
        template.transpose().map_err(|cause| format!("`{name}`: {cause}"))
    }

    /// The array to walk, if any, and the scope of the paths under it.
    fn each(&mut self, path: Option<String>, scope: Scope) -> Result<(Option<Each>, Scope), String> {
        let Some(path) = path else { return Ok((None, scope)) };
        let fault = |cause| format!("`each`: {cause}");
        let (array, inside) = path.split_once("[]").unwrap_or((&path, ""));
        let (array, element) = (self.paths.add(scope, array).map_err(fault)?, self.paths.root());
        let item = match inside.trim_start_matches('.') {
            "" => element,
            inside => self.paths.add(Scope { item: element, ..scope }, inside).map_err(fault)?,
        };
        Ok((Some(Each { array, element, item }), Scope { item, ..scope }))
    }
}

/// Checks the payload's fields against its kind, where the kind is known before any record is.
fn check_fields(emit: &Emit, vocabulary: &Vocabulary) -> Result<(), String> {
    let has = |field: &Field| emit.payload.iter().any(|source| source.field == *field);
    if emit.negative && !has(&Field::Amount) {
        return Err("`negative` needs an amount in the payload".to_owned());
    }
    let Some(name) = emit.kind.constant() else { return Ok(()) };
    let kind = vocabulary.kind(name.trim()).map_err(|error| error.to_string())?;
    // An amount in minor units needs its currency, even if the kind does not.
    let is_read = |field: Field| {
        kind.has(field) || vocabulary.may_declare(Some(name), field.name()) || (emit.minor && field == Field::Currency)
    };
    if let Some(extra) = emit.payload.iter().find(|source| !is_read(source.field)) {
        let declared = vocabulary.fields_of(name).map(|field| field.name.as_str());
        let names: Vec<_> = kind.fields().iter().map(|field| -> &str { field.name() }).chain(declared).collect();
        return Err(format!("{name} has no field `{}`; it has {}", extra.field.name(), names.join(", ")));
    }
    match kind.required().iter().find(|field| !has(field)) {
        Some(missing) => {
            let slip = emit.declared.iter().find(|(written, _)| Misspelling::of(written, missing.name()).is_some());
            let unknown = slip.and_then(|(written, _)| field(written).err());
            Err(unknown.unwrap_or_else(|| format!("{name} needs `{}` in its payload", missing.name())))
        }
        None if kind.is_hold() && !Field::SUBJECTS.iter().any(has) => {
            Err(format!("{name} needs `order`, `ticket` or `customer` in its payload"))
        }
        None if emit.minor && !has(&Field::Currency) => Err(format!("`{MINOR}` needs `currency` beside it")),
        None => Ok(()),
    }
}
