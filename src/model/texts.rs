//! An observation's id and the texts of its fields, each with its hash.

use std::hash::Hasher;
use std::sync::Arc;

use super::hashed_id::{Extent, HashedId, hash_text, keyed_hasher};
use super::shared_text::SharedText;
use super::text::{fold, is_folded};
use super::{Field, FieldSet, Kind};

const ID: usize = 0;
const PLACES: usize = 8;

/// The texts are parts of one string. A reader shares the string that it read them from, so as to copy nothing.
pub(super) struct Texts {
    all: SharedText,
    parts: [Part; PLACES],
    present: FieldSet,
}

/// Texts that are copied one by one into a string of their own.
pub(super) struct CopiedTexts {
    all: String,
    extents: [Extent; PLACES],
    present: FieldSet,
}

#[derive(Clone, Copy, Default)]
struct Part {
    extent: Extent,
    hash: u32,
}

#[inline(always)]
const fn place(field: Field) -> usize {
    // A `match` on a field that varies would be a jump that is hard to predict.
    const BY_FIELD: [u8; Field::ALL.len()] = {
        let (mut places, mut fields) = ([0; Field::ALL.len()], Field::ALL);
        while let [field, rest @ ..] = fields {
            (places[*field as usize], fields) = (shared_place(*field) as u8, rest);
        }
        places
    };
    BY_FIELD[field as usize] as usize % PLACES
}

/// Fields that no kind has together share a place.
const fn shared_place(field: Field) -> usize {
    use Field::*;
    match field {
        Ticket => 1,
        Order => 2,
        Customer => 3,
        Attempt | Payment | Capture | Dispute | Flag | Role | Policy => 4,
        Receipt | Requester | Agent | Reviewer => 5,
        Method => 6,
        Version => 7,
        Amount | Currency | Outcome | Status => ID,
    }
}

const _: () = {
    let mut kind = 0;
    while kind < Kind::ALL.len() {
        let (mut fields, mut taken) = (Kind::ALL[kind].fields(), [false; PLACES]);
        while let [field, rest @ ..] = fields {
            assert!(place(*field) == ID || !taken[place(*field)], "two fields of a kind share a place");
            (taken[place(*field)], fields) = (true, rest);
        }
        kind += 1;
    }
};

impl Texts {
    #[inline(always)]
    pub(super) fn blank(all: SharedText) -> Self {
        Self { all, parts: Default::default(), present: FieldSet::default() }
    }

    /// Takes texts from its string, and gives a digest of them all. Those of fields that ignore letter case must be folded.
    /// `settle` may move a field's extent, whose hash it is given, to an equal text.
    #[inline(always)]
    pub(super) fn fill(
        &mut self,
        (id, present): (Extent, FieldSet),
        extent_of: impl Fn(Field) -> Extent,
        mut settle: impl FnMut(Extent, u32) -> Extent,
    ) -> u64 {
        let (keyed, text) = (keyed_hasher(), self.all.text.as_str());
        let (mut digest, hash) = (keyed.clone(), hash_text(keyed.clone(), id.bytes(text)));
        digest.write_u128(u128::from(present.bits()) << 64 | u128::from(hash));
        (self.parts[ID], self.present) = (Part { extent: id, hash: hash as u32 }, present);
        for field in present.iter() {
            let extent = extent_of(field);
            let hash = hash_text(keyed.clone(), extent.bytes(text));
            digest.write_u128(hash.into());
            self.parts[place(field)] = Part { extent: settle(extent, hash as u32), hash: hash as u32 };
        }
        digest.finish()
    }

    #[inline(always)]
    pub(super) fn id(&self) -> HashedId<'_> {
        self.at(ID)
    }

    #[inline(always)]
    pub(super) fn get(&self, field: Field) -> Option<HashedId<'_>> {
        if self.present.has(field) { Some(self.at(place(field))) } else { None }
    }

    /// If it lacks the field, that of another, or zero.
    #[inline(always)]
    pub(super) fn likely_hash(&self, field: Field) -> u32 {
        self.parts[place(field)].hash
    }

    /// Unlike a clone, it copies no text, and so holds on to all that was read with it.
    #[inline]
    pub(super) fn shared(&self) -> Self {
        Self { all: self.all.clone(), ..*self }
    }

    /// The string that the texts are parts of.
    #[inline]
    pub(super) fn whole(&self) -> &str {
        &self.all.text
    }

    /// The same fields under this id.
    pub(super) fn copied_as(&self, id: &str) -> CopiedTexts {
        let bytes = self.fields().map(|(_, text)| text.len()).sum();
        let mut copied = CopiedTexts::new(id, bytes);
        self.fields().for_each(|(field, text)| copied.push_as_it_is(field, text));
        copied
    }

    fn fields(&self) -> impl Iterator<Item = (Field, &str)> {
        self.present.iter().map(|field| (field, self.at(place(field)).text()))
    }

    #[inline(always)]
    fn at(&self, place: usize) -> HashedId<'_> {
        let Part { extent, hash } = self.parts[place];
        HashedId { within: &self.all.text, extent, origin: self.all.origin, hash }
    }
}

impl CopiedTexts {
    /// With room for `bytes` of fields.
    #[inline]
    pub(super) fn new(id: &str, bytes: usize) -> Self {
        let (mut all, mut extents) = (String::with_capacity(id.len() + bytes), [Extent::default(); PLACES]);
        all.push_str(id);
        extents[ID] = Extent(0, id.len() as u32);
        Self { all, extents, present: FieldSet::default() }
    }

    #[inline]
    pub(super) fn push(&mut self, field: Field, text: &str) {
        match field.ignores_case() && !is_folded(text) {
            true => self.push_as_it_is(field, &fold(text)),
            false => self.push_as_it_is(field, text),
        }
    }

    #[inline]
    pub(super) fn push_as_it_is(&mut self, field: Field, text: &str) {
        let start = self.all.len() as u32;
        self.all.push_str(text);
        (self.extents[place(field)], self.present) = (Extent(start, self.all.len() as u32), self.present.with(field));
    }

    /// The texts, and their digest.
    pub(super) fn finish(self) -> (Texts, u64) {
        let Self { all, extents, present } = self;
        let mut texts = Texts::blank(SharedText::unnumbered(Arc::new(all)));
        let digest = texts.fill((extents[ID], present), |field| extents[place(field)], |extent, _| extent);
        (texts, digest)
    }
}

/// A copy may be kept for long, so it must not hold on to all that was read with it.
impl Clone for Texts {
    fn clone(&self) -> Self {
        let CopiedTexts { all, extents, present } = self.copied_as(self.id().text());
        let parts = std::array::from_fn(|place| Part { extent: extents[place], ..self.parts[place] });
        Self { all: SharedText::unnumbered(Arc::new(all)), parts, present }
    }
}

impl PartialEq for Texts {
    fn eq(&self, other: &Self) -> bool {
        self.id().text() == other.id().text() && self.fields().eq(other.fields())
    }
}

impl std::fmt::Debug for Texts {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let fields = self.fields().map(|(field, text)| (field.name(), text));
        out.debug_map().entry(&"id", &self.id().text()).entries(fields).finish()
    }
}
