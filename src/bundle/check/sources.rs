//! Reads each source record again, by the bundle's own mappings, and compares the result with its observation.

use std::sync::Arc;

use foldhash::HashSet;
use jiff::tz::TimeZone;

use super::release::Release;
use super::{Bundle, Checked, Fault, Folder, observation_on, parse};
use crate::bundle::manifest::{Manifest, Origin};
use crate::bundle::package::Package;
use crate::bundle::policies::{Policies, are_written_alike};
use crate::bundle::redact::is_placeholder;
use crate::bundle::{OBSERVATIONS, PACKAGE, SOURCES};
use crate::input::Table;
use crate::mapping::{self, DisputeOrders, Mapping, MappingOutput, RecordContext, RecordOutput, at_its_own_time};
use crate::model::text::{counted, quoted};
use crate::model::{Clock, Draft, Field, Members, Scalar, Span, Text, Vocabulary};
use crate::{Error, Observation};

/// No zone is further from UTC.
const WIDEST_OFFSET: Span = Span::seconds(14 * 3600);

struct Rereader<'b> {
    manifest: &'b Manifest,
    policies: &'b Policies,
    release: Release,
    mappings: Vec<Arc<Mapping>>,
    zone: Option<TimeZone>,
    /// Whether times with no offset may be in a zone that the bundle does not state, or this system does not know.
    is_zone_unknown: bool,
    /// Each dispute and order that an observation has named together.
    disputes: HashSet<(Text, Text)>,
}

/// How far an observation was found to be what its record says.
#[derive(PartialEq, Eq)]
enum Agreement {
    Whole,
    ButForZone,
    /// The record is a row, and means nothing without the header, which release 1 did not bundle.
    NotCompared,
}

pub(super) fn agree(bundle: Bundle, checked: &mut Checked) -> Result<Option<String>, Fault> {
    let Bundle { folder, manifest, package, policies, release } = bundle;
    let zone = package.zone();
    let is_zone_unknown = zone.is_none() && (package.timezone.is_some() || release == Release::First);
    let mappings = mappings(folder, package, policies.vocabulary())?;
    let mut rereader =
        Rereader { manifest, policies, release, mappings, zone, is_zone_unknown, disputes: HashSet::default() };
    let (mut compared, mut zoneless, mut rows) = (0_u64, 0_u64, 0_u64);
    for (source, line) in folder.lines(SOURCES)?.zip(folder.lines(OBSERVATIONS)?) {
        let ((number, source), (_, text)) = (source?, line?);
        let origin: Origin<'static> = parse(SOURCES, &source).map_err(|fault| fault.at(number))?;
        let observation = observation_on(number, &text, policies)?;
        let agreement = rereader.compare(&origin, &observation).map_err(|cause| {
            let id = quoted(observation.id());
            Fault::new(OBSERVATIONS, format!("observation {id} differs from its record in {SOURCES}: {cause}"))
                .at(number)
        })?;
        *if agreement == Agreement::NotCompared { &mut rows } else { &mut compared } += 1;
        zoneless += u64::from(agreement == Agreement::ButForZone);
        rereader.disputes.extend(dispute_and_order(&observation));
    }
    if zoneless > 0 {
        let times = counted(zoneless, "time");
        checked.notes.push(format!(
            "{times} with no offset could be compared only to within 14 hours, since the zone is not known"
        ));
    }
    if rows > 0 {
        let rows = counted(rows, "observation");
        checked.notes.push(format!(
            "{rows} from a table could not be compared with the source, since the bundle lacks its header"
        ));
    }
    Ok(Some(format!("the source records give the same {}", counted(compared, "observation"))))
}

/// The bundled ones, and the one that reads native tables.
fn mappings(folder: &Folder, package: &Package, vocabulary: &Vocabulary) -> Result<Vec<Arc<Mapping>>, Fault> {
    let bundled = package.mappings.keys().map(|path| {
        let mapping = Mapping::from_ron_under(&String::from_utf8_lossy(&folder.read(path)?), vocabulary);
        mapping.map(Arc::new).map_err(|invalid| Fault { line: invalid.line, ..Fault::new(path, invalid.cause) })
    });
    let native = Mapping::built_in(mapping::NATIVE).and_then(|it| Mapping::from_ron_under(&it.text, vocabulary).ok());
    bundled.chain(native.map(Arc::new).map(Ok)).collect()
}

fn dispute_and_order(observation: &Observation) -> Option<(Text, Text)> {
    Some((observation.text(Field::Dispute)?.into(), observation.text(Field::Order)?.into()))
}

/// The id that the reader gives a record that has none: `FILE:LINE`, or `FILE:LINE.2` for the second on a line.
fn place(origin: &Origin, stated_id: &str) -> String {
    let line = format!("{}:{}", origin.file, origin.line);
    let rest = stated_id.strip_prefix(&line).and_then(|rest| rest.strip_prefix('.')?.split('#').next());
    match rest.and_then(|nth| nth.parse::<u64>().ok()) {
        Some(nth) => format!("{line}.{nth}"),
        None => line,
    }
}

/// The first thing in which they differ, in words.
fn difference(read: &Observation, stated: &Observation) -> String {
    let declared: Vec<_> = read.shown_extras().chain(stated.shown_extras()).map(|it| it.name.as_str()).collect();
    let parts = |it: &Observation| {
        let envelope = [("id", Some(it.id().to_owned())), ("kind", Some(it.kind_name().to_owned()))];
        let fields = it.kind().fields().iter().map(|field| (field.name(), it.value(*field)));
        let mut parts: Vec<(&str, _)> = envelope.into_iter().chain(fields).collect();
        parts.push(("at", it.at().map(|at| at.to_string())));
        parts.extend(declared.iter().map(|name| (*name, it.extra(name).map(|field| field.text.to_string()))));
        parts.push(("actor", it.actor().map(str::to_owned)));
        parts
    };
    let show = |value: Option<String>| value.map_or("absent".to_owned(), |value| quoted(&value).to_string());
    let differing = parts(read).into_iter().zip(parts(stated)).find(|(read, stated)| read != stated);
    let told = differing
        .map(|((name, read), (_, stated))| format!("`{name}` is {}, and there it is {}", show(stated), show(read)));
    told.unwrap_or_else(|| "its rule files are not the same".to_owned())
}

impl Rereader<'_> {
    fn compare(&self, origin: &Origin, stated: &Observation) -> Result<Agreement, String> {
        // Redaction puts a native record in the place of any other.
        let Some((name, _)) = origin.mapped_by.as_ref().filter(|_| self.manifest.redacted.is_empty()) else {
            return self.find(stated, |zone| Ok(vec![self.read_native(origin, stated, zone)?]));
        };
        let mut found = Err(format!("{PACKAGE} lists no mapping {}", quoted(name)));
        // Two mapping files can state the same name.
        for mapping in self.mappings.iter().filter(|mapping| mapping.name == *name) {
            if self.release == Release::First && serde_json::from_str::<Members>(&origin.record).is_err() {
                return Ok(Agreement::NotCompared);
            }
            found = found.or_else(|_| self.find(stated, |zone| self.read_mapped(mapping, origin, stated, zone)));
        }
        found
    }

    /// Looks for the stated observation among those that `read` gives in a zone.
    fn find(
        &self,
        stated: &Observation,
        read: impl Fn(Option<&TimeZone>) -> Result<Vec<Observation>, Error>,
    ) -> Result<Agreement, String> {
        let (made, is_zone_guessed) = match read(self.zone.as_ref()) {
            Err(_) if self.is_zone_unknown => (read(Some(&TimeZone::UTC)), true),
            made => (made, false),
        };
        let made = made.map_err(|cause| format!("the record cannot be read: {cause}"))?;
        let made: Vec<_> = made.into_iter().map(|made| self.policies.reveal(made)).collect();
        if made.iter().any(|made| are_written_alike(made, stated)) {
            return Ok(if is_zone_guessed { Agreement::ButForZone } else { Agreement::Whole });
        }
        let differs_by_zone = |made: &Observation| {
            let Some((read_at, stated_at)) = made.at().zip(stated.at()) else { return false };
            let mut moved = made.clone();
            moved.set_at(stated_at);
            are_written_alike(&moved, stated) && read_at.max(stated_at).since(read_at.min(stated_at)) <= WIDEST_OFFSET
        };
        if is_zone_guessed && made.iter().any(differs_by_zone) {
            return Ok(Agreement::ButForZone);
        }
        let nearest = made.iter().find(|made| made.id() == stated.id()).or(made.first());
        Err(nearest.map_or("the record gives no such observation".to_owned(), |made| difference(made, stated)))
    }

    fn read_native(
        &self,
        origin: &Origin,
        stated: &Observation,
        zone: Option<&TimeZone>,
    ) -> Result<Observation, Error> {
        let (mut draft, clock) = (Draft::from_json(&origin.record)?, Clock { zone, unit: None });
        if self.manifest.redacted.is_empty() {
            return draft.finish_under(self.policies.vocabulary(), clock, || Some(place(origin, stated.id())));
        }
        // Release 1 redacted even a null or an empty text, which the rules had read as absent.
        for field in stated.kind().fields().iter().filter(|_| self.release == Release::First) {
            let is_redacted = matches!(draft.field(*field), Scalar::Text(text) if is_placeholder(text));
            if is_redacted && stated.value(*field).is_none() {
                *draft.field_mut(*field) = Scalar::Absent;
            }
        }
        // An id that was made of the file's name may have become a token.
        draft.finish_under(self.policies.vocabulary(), clock, || Some(stated.id().to_owned()))
    }

    fn read_mapped(
        &self,
        mapping: &Mapping,
        origin: &Origin,
        stated: &Observation,
        zone: Option<&TimeZone>,
    ) -> Result<Vec<Observation>, Error> {
        let context = RecordContext { zone, place: &|| Some(place(origin, stated.id())), needs_order: false };
        let mut output = RecordOutput::default();
        let source = self.manifest.sources.iter().find(|source| source.file == origin.file);
        match source.and_then(|source| Table::headed_by(source.header.as_ref()?, mapping)) {
            Some(table) => table.read(&origin.record, |row| mapping.map_row(row, context, &mut output))?,
            None => mapping.map_json(&origin.record, context, &mut output)?,
        }
        let entry = origin.mapped_by.as_ref().map(|(_, entry)| &**entry);
        let mut made = Vec::new();
        for product in output.products {
            if let MappingOutput::MappedObservation(mapped) = product
                && Some(mapping.entry_name(mapped.entry)) == entry
            {
                let placed = self.with_earlier_order(&mapped.observation, stated).filter(|_| mapping.from_provider);
                for observation in placed.into_iter().chain([mapped.observation]) {
                    // A stage that comes round again has its time added to its id.
                    let again = mapping.recurs(mapped.entry).then(|| at_its_own_time(&observation));
                    made.push(observation);
                    made.extend(again.flatten());
                }
            }
        }
        Ok(made)
    }

    /// A dispute's later stage may take its order from an earlier stage, which an excerpt need not hold.
    fn with_earlier_order(&self, mapped: &Observation, stated: &Observation) -> Option<Observation> {
        if !self.disputes.contains(&dispute_and_order(stated)?)
            && self.manifest.ticket.is_none()
            && self.manifest.bounds.is_none()
        {
            return None;
        }
        let mut orders = DisputeOrders::default();
        orders.resolve(stated);
        orders.resolve(mapped)
    }
}
