//! The fast way to read an ordinary native line.
//!
//! It declines whatever is unusual or wrong, and [`super::Draft`] then reads the line. A test holds the two equal.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use super::hashed_id::Extent;
use super::keys::{AT, ID, KIND, RECEIVED_AT};
use super::known_layouts::{KnownLayouts, has_escape};
use super::layout::Layout;
use super::observation::Figures;
use super::shared_text::{Repeats, SharedText};
use super::spelling::Speller;
use super::text::is_folded;
use super::texts::{CopiedTexts, Texts};
use super::timestamp::LastDay;
use super::{Amount, Clock, Currency, Field, FieldSet, Kind, Observation, Scalar, Time, Vocabulary, Word};

thread_local! {
    /// Those of the thread's last reader.
    static LAYOUTS: Cell<Option<Box<KnownLayouts>>> = const { Cell::new(None) };
}

/// Reads lines of one text. The observations share that text.
pub(crate) struct PlainReader {
    shared: SharedText,
    /// Copies of that. To make one waits for all earlier writes, so they are made at once.
    shares: Vec<SharedText>,
    has_escapes: bool,
    last_day: LastDay,
    repeats: Option<Repeats>,
    /// None only once it is dropped.
    layouts: Option<Box<KnownLayouts>>,
}

struct Line<'l> {
    text: &'l str,
    start: u32,
    layout: &'l Layout,
}

impl PlainReader {
    pub(crate) fn of_many_lines(text: Arc<String>, lines: usize) -> Self {
        Self::new(SharedText::numbered(text), lines, Some(Repeats::new()))
    }

    #[cfg(feature = "gate")]
    pub(crate) fn of_one_line(text: Arc<String>) -> Self {
        Self::new(SharedText::unnumbered(text), 0, None)
    }

    fn new(shared: SharedText, shares: usize, repeats: Option<Repeats>) -> Self {
        let (has_escapes, layouts) = (has_escape(shared.text.as_bytes()), Some(LAYOUTS.take().unwrap_or_default()));
        let shares = (0..shares).map(|_| shared.clone()).collect();
        Self { shared, shares, has_escapes, last_day: LastDay::default(), repeats, layouts }
    }

    /// For one line to be read into. If the line is declined, it must be thrown away.
    #[inline(always)]
    pub(crate) fn blank(&mut self) -> Observation {
        Observation::blank(Texts::blank(self.shares.pop().unwrap_or_else(|| self.shared.clone())))
    }

    /// Fills a blank with the observation on this line, and gives its `received_at`.
    #[inline(always)]
    pub(crate) fn read(
        &mut self,
        span: Range<usize>,
        speller: &mut Speller,
        fallback_id: impl FnOnce() -> String,
        blank: &mut Observation,
    ) -> Option<Option<Time>> {
        let (text, start) = (self.shared.text.as_str(), span.start as u32);
        let line = Line { text, start, layout: self.layouts.as_mut()?.of(text, self.has_escapes, span, speller)? };
        if line.layout.actor.is_some_and(|actor| line.json(actor).marks_history()) {
            return None;
        }
        line.fill(blank, line.layout.kind?, (&mut self.last_day, &mut self.repeats), fallback_id)
    }

    /// As [`PlainReader::read`], with what own rules may read.
    #[inline(always)]
    pub(crate) fn read_under(
        &mut self,
        (vocabulary, clock): (&Vocabulary, Clock),
        span: Range<usize>,
        speller: &mut Speller,
        fallback_id: impl FnOnce() -> String,
        blank: &mut Observation,
    ) -> Option<Option<Time>> {
        let (text, start) = (self.shared.text.as_str(), span.start as u32);
        let line = Line { text, start, layout: self.layouts.as_mut()?.of(text, self.has_escapes, span, speller)? };
        let name = line.get(KIND)?;
        let kind = vocabulary.kind_or(name, line.layout.kind).filter(|kind| *kind != Kind::PolicyChanged)?;
        let received_at = line.fill(blank, kind, (&mut self.last_day, &mut self.repeats), fallback_id)?;
        let (unread, Layout { actor, others, .. }) = (line.fields().without(kind.field_set()), line.layout);
        if kind == Kind::Declared || actor.is_some() || !others.is_empty() || !unread.is_empty() {
            line.complete(blank, name, (vocabulary, clock))?;
        }
        Some(received_at)
    }
}

impl Drop for PlainReader {
    fn drop(&mut self) {
        LAYOUTS.set(self.layouts.take());
    }
}

impl<'l> Line<'l> {
    #[inline(always)]
    fn in_text(&self, Extent(start, end): Extent) -> Extent {
        Extent(self.start + start, self.start + end)
    }

    #[inline(always)]
    fn extent(&self, key: usize) -> Extent {
        self.in_text(self.layout.values[key])
    }

    #[inline(always)]
    fn get(&self, key: usize) -> Option<&'l str> {
        if self.layout.stated & (1 << key) == 0 { None } else { Some(self.extent(key).of(self.text)) }
    }

    #[inline(always)]
    fn fields(&self) -> FieldSet {
        FieldSet::from_bits(self.layout.stated)
    }

    fn scalar(&self, key: usize) -> Scalar<'l> {
        let text = self.extent(key).of(self.text);
        if self.layout.numbers & (1 << key) == 0 { Scalar::text(text) } else { Scalar::Number(text) }
    }

    fn json(&self, extent: Extent) -> Scalar<'l> {
        Scalar::from_json_text(self.in_text(extent).of(self.text))
    }

    /// None if it is bad.
    #[inline(always)]
    fn time(&self, key: usize, last_day: &mut LastDay) -> Option<Option<Time>> {
        match self.get(key) {
            Some(time) => Clock::default().read_after(last_day, time).ok().map(Some),
            None => Some(None),
        }
    }

    /// Adds what only own rules read. None if a key may be a misspelt field.
    #[inline(never)]
    fn complete(
        &self,
        observation: &mut Observation,
        kind: &str,
        (vocabulary, clock): (&Vocabulary, Clock),
    ) -> Option<()> {
        let unread = self.fields().without(observation.kind().field_set()).iter();
        let unread = unread.map(|field| (field.name(), self.scalar(field as usize)));
        let of_payload = self.layout.others.iter().filter(|(.., in_payload)| *in_payload);
        let mut others = of_payload.map(|(key, json, _)| (self.in_text(*key).of(self.text), *json));
        let actor = self.layout.actor.map_or(Scalar::Absent, |actor| self.json(actor));
        let all = others.clone().map(|(key, json)| (key, self.json(json))).chain(unread);
        vocabulary.complete(observation, kind, &actor, all, clock);
        others.all(|(key, _)| vocabulary.misspelling(observation, key).is_none()).then_some(())
    }

    /// It gives the line's `received_at`.
    #[inline(always)]
    fn fill(
        &self,
        blank: &mut Observation,
        kind: Kind,
        (last_day, repeats): (&mut LastDay, &mut Option<Repeats>),
        fallback_id: impl FnOnce() -> String,
    ) -> Option<Option<Time>> {
        let (at, received_at) = (self.time(AT, last_day)?, self.time(RECEIVED_AT, last_day)?);
        let figures = self.figures(kind)?;
        let digest = self.fill_texts(&mut blank.texts, kind, repeats, fallback_id);
        blank.fill(kind, at, figures, digest);
        Some(received_at)
    }

    #[inline(always)]
    fn fill_texts(
        &self,
        blank: &mut Texts,
        kind: Kind,
        repeats: &mut Option<Repeats>,
        fallback_id: impl FnOnce() -> String,
    ) -> u64 {
        let texts = self.fields().among(kind.field_set()).without(FieldSet::FIGURES);
        let extent = |field: Field| self.extent(field as usize);
        let mut are_folded = true;
        for field in texts.among(FieldSet::IGNORING_CASE).iter() {
            are_folded &= is_folded(extent(field).of(self.text));
        }
        if !are_folded || self.layout.stated & (1 << ID) == 0 {
            return self.copy_texts(blank, texts, fallback_id);
        }
        blank.fill(
            (self.extent(ID), texts),
            extent,
            #[inline(always)]
            |extent, hash| match repeats {
                Some(repeats) => repeats.earliest(self.text, extent, hash),
                None => extent,
            },
        )
    }

    #[inline(never)]
    fn copy_texts(&self, blank: &mut Texts, fields: FieldSet, fallback_id: impl FnOnce() -> String) -> u64 {
        let text = |field: Field| self.extent(field as usize).of(self.text);
        let bytes = fields.iter().map(|field| text(field).len()).sum();
        let mut copied = match self.get(ID) {
            Some(id) => CopiedTexts::new(id, bytes),
            None => CopiedTexts::new(&fallback_id(), bytes),
        };
        fields.iter().for_each(|field| copied.push(field, text(field)));
        let digest;
        (*blank, digest) = copied.finish();
        digest
    }

    /// None if one is bad, or if the line lacks a field that the kind requires.
    #[inline(always)]
    fn figures(&self, kind: Kind) -> Option<Figures> {
        let (fields, mut figures) = (self.fields().among(kind.field_set()), Figures::default());
        if kind.is_hold() || !kind.required_set().without(fields).is_empty() {
            return None;
        }
        let text = |field: Field| self.extent(field as usize).of(self.text);
        if fields.has(Field::Amount) {
            figures.amount = Some(Amount::plain(text(Field::Amount)).filter(|sum| sum.0 > 0)?);
        }
        if fields.has(Field::Currency) {
            let currency = Currency::from_code(text(Field::Currency))?;
            figures.amount.is_none_or(|amount| currency.can_express(amount)).then_some(())?;
            figures.currency = Some(currency);
        }
        if let Some(field) = fields.among(const { FieldSet::of(&[Field::Outcome, Field::Status]) }).iter().next() {
            figures.word = Some(Word::from_exact_name(text(field)).filter(|word| kind.words().contains(word))?);
        }
        Some(figures)
    }
}
