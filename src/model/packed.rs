//! An observation in few bytes, for an engine that keeps its whole history.

use super::extras::{ExtraField, Extras, Form};
use super::observation::Figures;
use super::texts::CopiedTexts;
use super::{Amount, Currency, Field, Kind, Observation, Time, Word};
use crate::limits;

const FORMS: [Form; 3] = [Form::Text, Form::Number, Form::Bool];

/// Reads back what [`Observation::pack`] wrote.
struct Unpacker<'b>(&'b [u8]);

/// Every text is an id or a name, which has a limit far below this length's, even once its case is folded.
fn push_text(out: &mut Vec<u8>, text: &str) {
    match u8::try_from(text.len()) {
        Ok(length) if length < u8::MAX => out.push(length),
        _ => out.extend([u8::MAX].into_iter().chain((text.len() as u16).to_le_bytes())),
    }
    out.extend_from_slice(text.as_bytes());
}

impl Observation {
    /// Writes all but the id, the time and a policy's text. Of the fields that `is_declared` does not
    /// name, it keeps the shortest, up to a limit.
    pub(crate) fn pack(&self, out: &mut Vec<u8>, is_declared: impl Fn(&str) -> bool) {
        out.push(self.kind as u8);
        for field in self.kind.fields() {
            match field {
                Field::Amount => push_text(out, self.amount().map_or(String::new(), |it| it.0.to_string()).as_str()),
                Field::Currency => push_text(out, self.currency().as_ref().map_or("", |currency| currency.code())),
                Field::Outcome | Field::Status => push_text(out, self.word().map_or("", Word::name)),
                Field::Policy => push_text(out, ""),
                _ => push_text(out, self.text(*field).unwrap_or_default()),
            }
        }
        let Some(extras) = &*self.extras else { return };
        push_text(out, &extras.kind);
        push_text(out, &extras.actor);
        let mut fields: Vec<_> = extras.fields.iter().filter(|field| field.is_usable()).collect();
        let size = |field: &ExtraField| if is_declared(&field.name) { 0 } else { field.name.len() + field.text.len() };
        fields.sort_by_cached_key(|field| size(field));
        let mut kept_bytes = 0;
        for field in fields {
            kept_bytes += size(field);
            if kept_bytes > limits::UNDECLARED_BYTES {
                break;
            }
            out.extend(FORMS.iter().position(|form| *form == field.form).map(|form| form as u8));
            push_text(out, &field.name);
            push_text(out, &field.text);
        }
    }

    /// The kind of a packed observation.
    pub(crate) fn packed_kind(bytes: &[u8]) -> Kind {
        bytes.first().and_then(|kind| Kind::ALL.get(usize::from(*kind))).copied().unwrap_or(Kind::Declared)
    }

    pub(crate) fn unpack(bytes: &[u8], id: &str, at: Time) -> Option<Self> {
        let kind = Self::packed_kind(bytes);
        let (mut texts, mut figures) = (CopiedTexts::new(id, bytes.len()), Figures::default());
        let mut rest = Unpacker(bytes.get(1..)?);
        for field in kind.fields() {
            match (field, rest.text()?) {
                (_, "") => {}
                (Field::Amount, text) => figures.amount = Some(Amount(text.parse().ok()?)),
                (Field::Currency, text) => figures.currency = Currency::parse(text).ok(),
                (Field::Outcome | Field::Status, text) => figures.word = Word::from_exact_name(text),
                (_, text) => texts.push_as_it_is(*field, text),
            }
        }
        let mut observation = Self::new(kind, Some(at), figures, texts.finish());
        if !rest.0.is_empty() {
            let mut extras = Extras { kind: rest.text()?.into(), actor: rest.text()?.into(), ..Extras::default() };
            while let Some(form) = rest.byte() {
                let (form, name, text) = (*FORMS.get(usize::from(form))?, rest.text()?.into(), rest.text()?.into());
                extras.fields.push(ExtraField { name, text, form, is_shown: false });
            }
            extras.settle();
            observation.extras = Some(extras).into();
        }
        Some(observation)
    }
}

impl<'b> Unpacker<'b> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn text(&mut self) -> Option<&'b str> {
        let length = match self.byte()? {
            u8::MAX => u16::from_le_bytes([self.byte()?, self.byte()?]).into(),
            short => usize::from(short),
        };
        str::from_utf8(self.0.split_off(..length)?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_payload_is_kept_to_its_declared_and_its_shortest_fields() {
        let long = "é".repeat(500);
        let mut payload = serde_json::json!({
            "order": long, "amount": "12.5", "currency": "eur", "method": "Card", "note": long, "gift": true, "n": 1.5,
        });
        (0..1000).for_each(|filler| payload[format!("filler_{filler}")] = "x".repeat(900).into());
        let line = serde_json::json!({"id": "o1", "at": 0, "actor": "Shop", "kind": "order.paid", "payload": payload});
        let line = line.to_string().replace(r#""at":0"#, r#""at":"2026-03-02T10:00:00Z""#);
        let (original, mut bytes) = (Observation::from_json(&line).unwrap(), Vec::new());
        original.pack(&mut bytes, |name| name == "note");
        let unpacked = Observation::unpack(&bytes, "o1", original.at().unwrap()).unwrap();
        assert!(bytes.len() < 2 * limits::UNDECLARED_BYTES, "{}", bytes.len());
        assert_eq!((&unpacked, unpacked.actor()), (&original, Some("Shop")));
        for name in ["note", "gift", "n"] {
            assert_eq!(unpacked.extra(name), Some(original.extra(name).unwrap()));
        }
    }
}
