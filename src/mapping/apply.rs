//! Applies a mapping to one record.

use std::borrow::Cow;

use jiff::tz::TimeZone;

use super::paths::{Found, Node, Values};
use super::{Action, Each, Emit, Mapping, ProviderMode, amount, spreadsheet};
use crate::model::text::quoted;
use crate::model::{Clock, Currency, Draft, Field, Misspelling, Scalar, Text, Time, json};
use crate::{Error, Observation, limits};

/// What a mapping needs to know from outside the record.
#[derive(Clone, Copy)]
pub(crate) struct RecordContext<'s> {
    pub(crate) zone: Option<&'s TimeZone>,
    /// `FILE:LINE`, for an observation that has no id.
    pub(crate) place: &'s dyn Fn() -> Option<String>,
    /// Whether `received_at` decides the order, and so must be sound.
    pub(crate) needs_order: bool,
}

/// A row of a table.
pub(crate) struct TableRow<'r> {
    pub(crate) headings: &'r [String],
    pub(crate) columns: &'r [Option<Node>],
    pub(crate) cells: &'r [Cow<'r, str>],
    pub(crate) separator: u8,
}

pub(crate) enum MappingOutput {
    MappedObservation(MappedObservation),
    Remark(Remark),
}

/// What is worth saying about a record that is not at fault.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Remark {
    Misspelt(Misspelling),
    Ignored { kind: Text, entry: usize },
    Unmatched { kind: Text },
}

pub(crate) struct MappedObservation {
    pub(crate) observation: Observation,
    pub(crate) received_at: Option<Time>,
    pub(crate) entry: usize,
    /// The time of its record, if the observation was backdated.
    pub(crate) reported_at: Option<Time>,
    /// Whether it is the first observation of its item.
    pub(crate) starts_item: bool,
}

/// What a record gives. It is filled again for each record, to spare allocations.
#[derive(Default)]
pub(crate) struct RecordOutput {
    pub(crate) products: Vec<MappingOutput>,
    /// It is set even if the record is at fault.
    pub(crate) mode: Option<ProviderMode>,
}

pub(super) struct Application<'a> {
    pub(super) mapping: &'a Mapping,
    pub(super) values: Values<'a>,
    setting: RecordContext<'a>,
    row: Option<&'a TableRow<'a>>,
    pub(super) output: &'a mut RecordOutput,
    /// How many observations the record has made, and how many of them before this item and this entry.
    made: usize,
    made_before_item: usize,
    made_before_entry: usize,
}

impl Mapping {
    pub(crate) fn map_json(
        &self,
        record: &str,
        setting: RecordContext,
        output: &mut RecordOutput,
    ) -> Result<(), Error> {
        Application::to_json(self, record, setting, output)?.each_item(Application::item)
    }

    /// Only the observations. One with no id of its own gets `id`.
    pub(crate) fn observations_of(&self, record: &str, id: &str) -> Result<Vec<Observation>, Error> {
        let mut output = RecordOutput::default();
        let setting = RecordContext { zone: None, place: &|| Some(id.to_owned()), needs_order: false };
        self.map_json(record, setting, &mut output)?;
        let observation = |product| match product {
            MappingOutput::MappedObservation(made) => Some(made.observation),
            MappingOutput::Remark(_) => None,
        };
        Ok(output.products.into_iter().filter_map(observation).collect())
    }

    pub(crate) fn map_row(
        &self,
        row: &TableRow,
        setting: RecordContext,
        output: &mut RecordOutput,
    ) -> Result<(), Error> {
        let mut values = Values::new(&self.paths, true);
        for ((heading, column), cell) in row.headings.iter().zip(row.columns).zip(row.cells) {
            let Some(column) = column else {
                values.note_heading(self.each.as_ref().map_or(self.record, |each| each.item), heading);
                continue;
            };
            values.read_cell(*column, cell).ok_or_else(|| Error::field(heading, json::fault(cell).to_string()))?;
        }
        Application::new(self, values, setting, Some(row), output).each_item(Application::item)
    }
}

impl<'a> Application<'a> {
    fn new(
        mapping: &'a Mapping,
        values: Values<'a>,
        setting: RecordContext<'a>,
        row: Option<&'a TableRow<'a>>,
        output: &'a mut RecordOutput,
    ) -> Self {
        output.mode = mapping.live.fill(&values).read("live").ok().flatten().and_then(ProviderMode::from_live_flag);
        Self { mapping, values, setting, row, output, made: 0, made_before_item: 0, made_before_entry: 0 }
    }

    pub(super) fn to_json(
        mapping: &'a Mapping,
        record: &'a str,
        setting: RecordContext<'a>,
        output: &'a mut RecordOutput,
    ) -> Result<Self, Error> {
        let mut values = Values::new(&mapping.paths, !mapping.from_provider);
        let is_object = record.len() <= limits::RECORD_BYTES && record.trim_ascii_start().starts_with('{');
        is_object.then(|| values.read_json(mapping.record, record)).flatten().ok_or_else(|| json::fault(record))?;
        Ok(Self::new(mapping, values, setting, None, output))
    }

    /// Calls `visit` with each item of the record in hand.
    pub(super) fn each_item(&mut self, mut visit: impl FnMut(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        let Some(each) = &self.mapping.each else { return visit(self) };
        match self.elements(each)? {
            Some(elements) if elements.is_empty() => self.remark(Remark::Unmatched { kind: Text::default() }),
            Some(elements) => elements.into_iter().try_for_each(|element| visit(self.enter(each, element)))?,
            // An item that was saved without its wrapper.
            None => {
                if let Found::Json(record) = self.values.get(self.mapping.record) {
                    self.enter(each, record);
                    if let Found::Absent = self.values.get(each.item) {
                        self.values.read_json(each.item, record);
                    }
                }
                visit(self)?;
            }
        }
        Ok(())
    }

    fn elements(&self, each: &Each) -> Result<Option<Vec<&'a str>>, Error> {
        let fault = |cause| Error::Unmappable { cause: format!("what `each` walks {cause}") };
        self.values.get(each.array).elements().map_err(fault)
    }

    /// The element has been found sound already.
    fn enter(&mut self, each: &Each, element: &'a str) -> &mut Self {
        self.values.set_all(each.element, Found::Absent);
        self.values.read_json(each.element, element);
        self
    }

    pub(super) fn item(&mut self) -> Result<(), Error> {
        let (mapping, kind) = (self.mapping, self.mapping.kind.fill(&self.values));
        let kind = kind.read(&mapping.kind.name)?.unwrap_or_default();
        self.made_before_item = self.made;
        for (index, entry) in mapping.entries.iter().enumerate() {
            if !entry.kinds.as_ref().is_none_or(|kinds| kinds.matches(kind)) || !entry.filter.passes(&self.values)? {
                continue;
            }
            self.made_before_entry = self.made;
            match &entry.action {
                Action::Emit(emits) => emits.iter().try_for_each(|emit| self.emit_all(emit, index))?,
                Action::Ignore(_) => {}
                Action::Refuse(reason) => {
                    let cause = format!("the mapping {} refuses {}: {reason}", mapping.name, quoted(kind));
                    return Err(Error::Unmappable { cause });
                }
            }
            if entry.and_continue {
                continue;
            }
            if self.made == self.made_before_entry {
                self.remark(Remark::Ignored { kind: shortened(kind), entry: index });
            }
            return Ok(());
        }
        if self.made == self.made_before_item {
            self.remark(Remark::Unmatched { kind: shortened(kind) });
        }
        Ok(())
    }

    fn remark(&mut self, remark: Remark) {
        self.output.products.push(MappingOutput::Remark(remark));
    }

    fn emit_all(&mut self, emit: &'a Emit, entry: usize) -> Result<(), Error> {
        let Some(each) = &emit.each else { return self.emit(emit, entry) };
        let elements = self.elements(each)?.unwrap_or_default();
        elements.into_iter().try_for_each(|element| self.enter(each, element).emit(emit, entry))
    }

    fn emit(&mut self, emit: &'a Emit, entry: usize) -> Result<(), Error> {
        if !emit.filter.passes(&self.values)? {
            return Ok(());
        }
        for comparison in &emit.comparisons {
            if !comparison.holds(&self.values)? {
                return Ok(());
            }
        }
        self.made += 1;
        if self.made > limits::OBSERVATIONS_PER_RECORD {
            return Err(Error::too_many());
        }
        let made = self.make(emit, entry).map_err(|error| self.traced(error, emit, entry))?;
        if self.values.has_strays() {
            self.check_spelling(emit, &made.observation);
        }
        self.output.products.push(MappingOutput::MappedObservation(made));
        Ok(())
    }

    fn check_spelling(&mut self, emit: &'a Emit, observation: &Observation) {
        let mapping = self.mapping;
        let fields = emit.payload.iter().filter(|source| observation.kind().has(source.field));
        let wanted =
            fields.map(|source| &source.value).chain([emit.id.as_ref().unwrap_or(&mapping.id), &mapping.received_at]);
        let lacking = wanted.filter(|value| value.fill(&self.values) == Scalar::Absent);
        let misspellings = lacking.filter_map(|value| value.nodes().find_map(|node| self.values.misspelling(node)));
        self.output
            .products
            .extend(misspellings.map(|misspelling| MappingOutput::Remark(Remark::Misspelt(misspelling))));
    }

    fn make(&self, emit: &'a Emit, entry: usize) -> Result<MappedObservation, Error> {
        let (mapping, values, mut draft) = (self.mapping, &self.values, Draft::default());
        draft.kind = emit.kind.fill(values);
        draft.at = emit.at.as_ref().unwrap_or(&mapping.at).fill(values);
        draft.id = emit.id.as_ref().unwrap_or(&mapping.id).fill(values);
        if let (None, nth @ 2..) = (&emit.id, self.made - self.made_before_entry)
            && let Ok(Some(id)) = draft.id.read("id")
        {
            draft.id = Scalar::text(format!("{id}#{nth}"));
        }
        for source in &emit.payload {
            let mut value = source.value.fill(values);
            if !source.translate.is_empty()
                && let Ok(text) = value.read("")
            {
                let row = source.translate.iter().find(|(from, _)| from.matches(text.unwrap_or_default()));
                value = row.map_or(value, |(_, to)| Scalar::text(to.as_str()));
            }
            *draft.field_mut(source.field) = value;
        }
        emit.declared.iter().for_each(|(name, value)| draft.set(name.as_str(), value.fill(values)));
        if let Some(row) = self.row.filter(|_| mapping.name == super::NATIVE && !mapping.vocabulary.is_built_in()) {
            take_other_cells(row, &mut draft);
        }
        if emit.negative
            && let Some(written) = draft.field(Field::Amount).read("amount")?
        {
            let unsigned = amount::without_minus(written).map_err(|cause| Error::field("amount", cause))?;
            *draft.field_mut(Field::Amount) = Scalar::text(unsigned);
        }
        if let Some(amount) = self.amount(emit, &draft)? {
            *draft.field_mut(Field::Amount) = Scalar::text(amount);
        }
        let numbered = |place| if self.made > 1 { format!("{place}#{}", self.made) } else { place };
        let clock = Clock { zone: self.setting.zone, unit: mapping.time_unit };
        let mut observation =
            draft.finish_under(&mapping.vocabulary, clock, || (self.setting.place)().map(numbered))?;
        let mut reported_at = None;
        if let Some(backdate) = &emit.backdate
            && let Some(at) = backdate.fill(values).read_time("backdate", clock)?
        {
            reported_at = observation.at();
            observation.set_at(at);
        }
        if self.row.is_some() {
            spreadsheet::check_ids(&observation)?;
        }
        // Whoever received the record wrote this time, in a unit of their own.
        let received_at = mapping.received_at.fill(values).read_time("received_at", Clock { unit: None, ..clock });
        let received_at = if self.setting.needs_order { received_at? } else { received_at.unwrap_or_default() };
        Ok(MappedObservation {
            observation,
            received_at,
            entry,
            reported_at,
            starts_item: self.made == self.made_before_item + 1,
        })
    }

    /// The amount as a plain decimal, if the record has it in another form.
    fn amount(&self, emit: &Emit, draft: &Draft) -> Result<Option<String>, Error> {
        let is_declared =
            || draft.kind.read("kind").is_ok_and(|kind| self.mapping.vocabulary.may_declare(kind, "amount"));
        let is_read = || draft.read_kind().is_ok_and(|kind| kind.has(Field::Amount)) || (emit.minor && is_declared());
        if !((emit.minor || self.row.is_some()) && is_read()) {
            return Ok(None);
        }
        let Some(written) = draft.field(Field::Amount).read("amount")? else { return Ok(None) };
        let currency = draft.field(Field::Currency).read("currency")?.map(Currency::parse).transpose();
        let converted = match self.row {
            Some(row) if !emit.minor => amount::from_cell(written, currency.ok().flatten(), row.separator),
            _ => {
                let currency = currency.and_then(|code| code.ok_or("is missing, and minor units need it".to_owned()));
                let currency = currency.map_err(|cause| Error::field("currency", cause))?;
                let stated = self.mapping.decimals.iter().find(|(listed, _)| *listed == currency);
                amount::from_minor(written, stated.map_or(currency.decimals(), |(_, count)| *count)).map(Some)
            }
        };
        converted.map_err(|cause| Error::field("amount", cause))
    }

    /// Adds where the mapping took a bad field from.
    fn traced(&self, error: Error, emit: &Emit, entry: usize) -> Error {
        let mapping = self.mapping;
        let (Error::Field { field, cause }, false) = (&error, mapping.name == super::NATIVE) else { return error };
        let template = match field.as_str() {
            "id" => Some(emit.id.as_ref().unwrap_or(&mapping.id)),
            "at" => Some(emit.at.as_ref().unwrap_or(&mapping.at)),
            "kind" => Some(&emit.kind),
            _ => emit.payload.iter().find(|source| source.field.name() == field).map(|source| &source.value),
        };
        // An expression helps only someone who can edit the mapping.
        let shown =
            |it: &super::Template| if mapping.file.is_some() { it.written.clone() } else { it.without_expressions() };
        let from = template.map(|template| format!(", from {}", shown(template))).unwrap_or_default();
        let is_signed = field == "amount" && !emit.negative && cause.starts_with("\"-");
        let advice = if is_signed {
            "; if this log writes such amounts with a minus, add `negative: true` to the emit"
        } else {
            ""
        };
        Error::field(
            field,
            format!("{cause}{advice} (mapping {}, entry {:?}{from})", mapping.name, mapping.entry_name(entry)),
        )
    }
}

/// The cells of a native table that its mapping has no path for: `actor`, and fields that a later policy may declare.
fn take_other_cells<'r>(row: &'r TableRow, draft: &mut Draft<'r>) {
    for ((heading, _), cell) in row.headings.iter().zip(row.columns).zip(row.cells).filter(|((_, it), _)| it.is_none())
    {
        if heading.trim().eq_ignore_ascii_case("actor") {
            draft.actor = Scalar::text(&**cell);
        } else {
            draft.others.push((heading.strip_prefix("payload.").unwrap_or(heading).into(), Scalar::text(&**cell)));
        }
    }
}

/// A kind is only counted and shown, so a long one need not be kept whole.
fn shortened(kind: &str) -> Text {
    if kind.len() <= 100 { kind.into() } else { kind.chars().take(100).collect() }
}
