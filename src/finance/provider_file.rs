//! Reads a provider's file into one entry for each refund.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::formats::{self, ADYEN_ACCOUNTING, STRIPE_IN_DOUBT};
use crate::failure::Failure;
use crate::input::{self, Input, ReadOptions};
use crate::mapping::{Mapping, NATIVE};
use crate::model::text::quoted;
use crate::model::{Field, Kind, Money, Text, Time, Word};
use crate::provenance::transfers::TransferStatus;
use crate::{Error, Observation};

/// Abbreviations that mean one offset, in hours. Others, such as CST and IST, mean several.
const ZONES: [(&str, i8); 22] = [
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("WEST", 1),
    ("BST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("SGT", 8),
    ("HKT", 8),
    ("JST", 9),
    ("AEST", 10),
    ("AEDT", 11),
    ("BRT", -3),
    ("EDT", -4),
    ("EST", -5),
    ("CDT", -5),
    ("MDT", -6),
    ("MST", -7),
    ("PDT", -7),
    ("PST", -8),
];

pub(crate) struct ProviderFile {
    pub(super) name: String,
    /// The name of the mapping that read it.
    pub(super) format: String,
    /// By time.
    pub(super) refunds: Vec<ProviderRefund>,
    /// The other id of a payment that has two, such as a charge's payment intent.
    pub(super) other_ids: HashMap<Text, Text>,
    pub(super) warnings: Vec<String>,
}

/// All that the file says of one refund.
pub(super) struct ProviderRefund {
    pub(super) receipt: Text,
    pub(super) order: Text,
    pub(super) money: Money,
    pub(super) status: TransferStatus,
    /// The time of its first row, and of the first that gives its status.
    pub(super) at: Time,
    pub(super) status_at: Time,
    /// The time of the last row that gives its status.
    confirmed_at: Time,
    /// The ticket and the attempt, if it was sent with them.
    pub(super) attempt: Option<(Text, Text)>,
    pub(super) line: u64,
    /// Whether `money` comes from a row that is no failure: money that comes back may be converted at another rate.
    has_own_amount: bool,
}

impl ProviderFile {
    /// `argument` is `FILE` or `MAPPING=FILE`. With no mapping, the file's start tells its format.
    pub(crate) fn read(argument: &Path, mapping: Option<&Path>, options: ReadOptions) -> Result<Self, Failure> {
        let (path, mapping) = match argument.to_str().and_then(|text| text.split_once('=')) {
            Some((mapping, path)) if !argument.exists() => (Path::new(path), Some(Path::new(mapping))),
            _ => (argument, mapping),
        };
        let mapping = choose_mapping(path, mapping)?;
        let format = mapping.as_ref().map_or(NATIVE, |mapping| &mapping.name).to_owned();
        let (given_zone, is_built_in) = (options.zone.clone(), mapping.as_ref().is_some_and(|it| it.file.is_none()));
        let zone = given_zone.clone().or(is_built_in.then_some(TimeZone::UTC));
        let mut input = Input::new(&[PathBuf::from(path)], ReadOptions { mapping, zone, sort: false, ..options });
        input.is_judged = false;
        let name = input.sources[0].place();
        let mut file = Self { name, format, refunds: Vec::new(), other_ids: HashMap::default(), warnings: Vec::new() };
        let mut places = HashMap::default();
        let read = input.read(|item| {
            let observation = item.observation;
            if let Some([order, payment]) = joined_ids(observation) {
                file.other_ids.extend([(order.clone(), payment.clone()), (payment, order)]);
            }
            if observation.kind() == Kind::RefundObserved {
                let mut at =
                    observation.at().ok_or_else(|| Error::field("at", "is missing, and a refund needs its time"))?;
                if file.format == ADYEN_ACCOUNTING {
                    at = in_zone(at, observation.id(), given_zone.as_ref())
                        .map_err(|cause| Error::field("TimeZone", cause))?;
                }
                let row = ProviderRefund::of(observation, at, item.line)
                    .ok_or_else(|| Error::field("receipt", "is missing"))?;
                let place = *places.entry(row.receipt.clone()).or_insert(file.refunds.len());
                match file.refunds.get_mut(place) {
                    Some(known) => known.add(row),
                    None => file.refunds.push(row),
                }
            }
            Ok(())
        })?;
        if read.incomplete {
            return Err(Failure::at(&file.name, "some records could not be read, and a comparison needs them all"));
        }
        file.refunds.sort_by_key(|refund| (refund.at, refund.line));
        Ok(Self { warnings: read.warnings, ..file })
    }

    /// The ids of the payment that was refunded. A file that names none has the receipt in its place.
    pub(super) fn payment_ids<'f>(&'f self, refund: &'f ProviderRefund) -> Vec<&'f str> {
        let ids = [&refund.order].into_iter().chain(self.other_ids.get(&refund.order));
        ids.filter(|id| **id != refund.receipt).map(Text::as_str).collect()
    }
}

/// The two ids that an observation gives to one order.
pub(crate) fn joined_ids(observation: &Observation) -> Option<[Text; 2]> {
    Some([observation.text(Field::Order)?.into(), observation.text(Field::Payment)?.into()])
}

/// None is the native format. `stripe` and `adyen` stand for any of that provider's files.
fn choose_mapping(path: &Path, given: Option<&Path>) -> Result<Option<Arc<Mapping>>, Failure> {
    let recognised = || match path == Path::new("-") || path.exists() && !path.is_file() && !path.is_dir() {
        // Looking at a stream would use up its start.
        true => Ok(None),
        false => input::first_text(path).map(|start| formats::recognise(&start)),
    };
    let name = match given.map(|given| (given, given.to_str().unwrap_or_default())) {
        Some((_, provider @ ("stripe" | "adyen"))) => {
            recognised()?.filter(|it| it.starts_with(provider)).unwrap_or(provider)
        }
        Some((given, name)) if formats::named(name).is_none() => return input::load_mapping(given),
        Some((_, name)) => name,
        None => recognised()?.ok_or_else(|| {
            Failure::in_file(
                path,
                format_args!(
                    "cannot be told to be Stripe's refunds, balance report or events, or Adyen's payment accounting \
                     report or webhooks; give --mapping with one of {}, or with a mapping file that gives \
                     refund.observed",
                    formats::names()
                ),
            )
        })?,
    };
    if name == STRIPE_IN_DOUBT {
        let cause = "its headings do not tell whether amounts are in minor units; give --mapping stripe-refunds if 1050 \
                     means 10.50, or --mapping stripe-refunds-csv if it means 1050.00";
        return Err(Failure::in_file(path, cause));
    }
    Ok(formats::named(name).filter(|mapping| mapping.name != NATIVE))
}

/// Takes the date and time of day that `at` has in UTC, and reads them as local time in the zone.
fn in_zone(at: Time, abbreviation: &str, given: Option<&TimeZone>) -> Result<Time, String> {
    let known = ZONES.iter().find(|(name, _)| name.eq_ignore_ascii_case(abbreviation));
    let zone = known.map(|(_, hours)| TimeZone::fixed(Offset::constant(*hours))).or_else(|| given.cloned());
    let zone = zone.or_else(|| abbreviation.contains('/').then(|| TimeZone::get(abbreviation).ok()).flatten());
    let zone = zone.ok_or_else(|| format!("{} does not name one zone; give --timezone", quoted(abbreviation)))?;
    let shown = Timestamp::from_nanosecond(at.0.into()).map(|stamp| TimeZone::UTC.to_datetime(stamp));
    Time::from_timestamp(shown.and_then(|shown| zone.to_timestamp(shown)).map_err(|cause| cause.to_string())?)
}

impl ProviderRefund {
    fn of(observation: &Observation, at: Time, line: u64) -> Option<Self> {
        let text = |field| observation.text(field).map(Text::from);
        let status = match observation.word() {
            Some(Word::Succeeded) => TransferStatus::Paid,
            Some(Word::Failed) => TransferStatus::Failed,
            _ => TransferStatus::Pending,
        };
        Some(Self {
            receipt: text(Field::Receipt)?,
            order: text(Field::Order)?,
            money: observation.money()?,
            status,
            at,
            status_at: at,
            confirmed_at: at,
            attempt: text(Field::Ticket).zip(text(Field::Attempt)),
            line,
            has_own_amount: status != TransferStatus::Failed,
        })
    }

    /// Of two outcomes the later stands, and within one second a failure: it follows a success.
    fn add(&mut self, row: Self) {
        if row.has_own_amount && (!self.has_own_amount || row.at < self.at) {
            (self.money, self.has_own_amount) = (row.money, true);
        }
        let rank =
            |it: &Self| (it.status != TransferStatus::Pending, it.confirmed_at, it.status == TransferStatus::Failed);
        let is_later = rank(&row) > rank(self);
        // A later stage of the same outcome, such as Adyen's settlement, must not bring it into another month.
        let stands = if row.status == self.status { row.status_at < self.status_at } else { is_later };
        if stands {
            (self.status, self.status_at, self.line) = (row.status, row.status_at, row.line);
        }
        if is_later {
            self.confirmed_at = row.confirmed_at;
        }
        self.at = self.at.min(row.at);
        self.attempt = self.attempt.take().or(row.attempt);
    }
}
