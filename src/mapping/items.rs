//! Maps a webhook's body item by item, so that one bad item keeps no other out.

use super::apply::Application;
use super::template::Template;
use super::{Action, Emit, Mapping, MappingOutput, ProviderMode, RecordContext, RecordOutput, Remark};
use crate::model::{Field, Kind};
use crate::{Error, Observation, limits};

const NO_CONTEXT: RecordContext = RecordContext { zone: None, place: &|| None, needs_order: false };

/// One event in a webhook's body.
#[derive(Debug)]
pub(crate) struct Item {
    /// Empty if it cannot be read.
    pub(crate) kind: String,
    pub(crate) id: Option<String>,
    pub(crate) mode: Option<ProviderMode>,
    /// Present if the item may be about a dispute or a fraud flag.
    pub(crate) hold: Option<Suspect>,
    pub(crate) mapped: Result<Mapped, Error>,
}

/// What can be read of an item that may hold an order.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Suspect {
    pub(crate) order: Option<String>,
    /// The id of the dispute or of the flag.
    pub(crate) dispute: Option<String>,
}

/// What a mapping makes of an item.
#[derive(Debug, Default)]
pub(crate) struct Mapped {
    pub(crate) observations: Vec<Observation>,
    /// Whether an observation whose id is in the log must go through [`super::recurrence`].
    pub(crate) recurs: bool,
    /// The kind of each part that was ignored, with the reason.
    pub(crate) ignored: Vec<(String, String)>,
    /// The kind of each part that no entry matches.
    pub(crate) unmatched: Vec<String>,
}

impl Mapping {
    /// A body that cannot be taken apart is one item with a fault.
    pub(crate) fn apply_items(&self, body: &str) -> Vec<Item> {
        let (mut output, mut items) = (RecordOutput::default(), Vec::new());
        let walked = Application::to_json(self, body, NO_CONTEXT, &mut output).and_then(|mut application| {
            application.each_item(|application| {
                items.push(application.take_item());
                Ok(())
            })
        });
        if items.is_empty() {
            let hold = walked.is_err().then(Suspect::default);
            let mapped = walked.map(|()| self.gather(output.products));
            items.push(Item { kind: String::new(), id: None, mode: output.mode, hold, mapped });
        }
        items
    }

    fn gather(&self, products: Vec<MappingOutput>) -> Mapped {
        let mut mapped = Mapped::default();
        for product in products {
            match product {
                MappingOutput::MappedObservation(made) => {
                    mapped.recurs |= self.recurs(made.entry);
                    mapped.observations.push(made.observation);
                }
                MappingOutput::Remark(Remark::Ignored { kind, entry }) => {
                    mapped.ignored.push((kind.into(), self.reason(entry).to_owned()))
                }
                MappingOutput::Remark(Remark::Unmatched { kind }) => mapped.unmatched.push(kind.into()),
                MappingOutput::Remark(Remark::Misspelt(_)) => {}
            }
        }
        mapped
    }
}

impl<'a> Application<'a> {
    fn take_item(&mut self) -> Item {
        let (mapping, kind) = (self.mapping, self.text(&self.mapping.kind));
        let (id, hold) = (self.text(&mapping.id), self.suspect(kind.as_deref()));
        let (result, products) = (self.item(), std::mem::take(&mut self.output.products));
        let mapped = result.map(|()| mapping.gather(products));
        Item { kind: kind.unwrap_or_default(), id, mode: self.output.mode, hold, mapped }
    }

    /// Looks for a hold in every entry that may match. A test that cannot be made may pass.
    fn suspect(&self, kind: Option<&str>) -> Option<Suspect> {
        for entry in &self.mapping.entries {
            let is_its_kind = entry.kinds.as_ref().map_or(Some(true), |kinds| kind.map(|kind| kinds.matches(kind)));
            let tests = [is_its_kind, entry.filter.passes(&self.values).ok()];
            if tests.contains(&Some(false)) {
                continue;
            }
            if let Action::Emit(emits) = &entry.action
                && let Some(emit) = emits.iter().find(|emit| is_hold(emit))
            {
                let read = |field| self.text(&emit.payload.iter().find(|source| source.field == field)?.value);
                let dispute = read(Field::Dispute).or_else(|| read(Field::Flag));
                return Some(Suspect { order: read(Field::Order), dispute });
            }
            if !tests.contains(&None) && !entry.and_continue {
                break;
            }
        }
        None
    }

    /// The value, if it could serve as an id.
    fn text(&self, template: &'a Template) -> Option<String> {
        let value = template.fill(&self.values);
        value.read("").ok().flatten().filter(|text| text.len() <= limits::ID_BYTES).map(str::to_owned)
    }
}

fn is_hold(emit: &Emit) -> bool {
    emit.kind.constant().and_then(Kind::from_name).is_some_and(Kind::is_hold)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_item_is_mapped_ignored_unmatched_or_refused_on_its_own() {
        let item = |(code, date)| {
            json!({"NotificationRequestItem": {"eventCode": code, "success": "true", "pspReference": "R1",
                "originalReference": "P1", "eventDate": date, "amount": {"currency": "ISK", "value": 50000}}})
        };
        let date = "2026-03-02T11:00:00+01:00";
        let items = [
            ("CHARGEBACK", "soon"),
            ("REFUND", "soon"),
            ("REFUND_FAILED", date),
            ("REPORT_AVAILABLE", date),
            ("NEW", date),
        ];
        let body = json!({"live": "true", "notificationItems": items.map(item)}).to_string();
        let [dispute, refund, failure, report, new] =
            Mapping::built_in("adyen").unwrap().apply_items(&body).try_into().unwrap();
        assert!(dispute.mapped.is_err() && refund.mapped.is_err());
        assert_eq!(dispute.hold, Some(Suspect { order: Some("P1".to_owned()), dispute: Some("R1".to_owned()) }));
        assert_eq!((refund.hold, refund.mode), (None, Some(ProviderMode::Live)));
        let expected = json!([{
            "id": "REFUND_FAILED:R1:true", "at": "2026-03-02T10:00:00Z", "kind": "refund.observed",
            "payload": {"receipt": "R1", "order": "P1", "amount": "500", "currency": "ISK", "status": "failed"},
        }]);
        assert_eq!(json!(failure.mapped.unwrap().observations), expected);
        assert_eq!(report.mapped.unwrap().ignored[0].0, "REPORT_AVAILABLE");
        assert_eq!(new.mapped.unwrap().unmatched, ["NEW"]);
    }

    #[test]
    fn an_item_whose_kind_or_status_cannot_be_read_may_be_a_dispute() {
        for (kind, status) in [(json!(["?"]), json!("lost")), (json!("charge.dispute.created"), json!({}))] {
            let body = json!({"id": "evt_1", "type": kind, "data": {"object": {"charge": "ch_1", "status": status}}});
            let [item] = Mapping::built_in("stripe").unwrap().apply_items(&body.to_string()).try_into().unwrap();
            assert!(item.mapped.is_err());
            assert_eq!(item.hold.unwrap().order.as_deref(), Some("ch_1"));
        }
    }
}
