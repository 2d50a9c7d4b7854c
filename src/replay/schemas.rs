//! JSON Schemas for observations and for replay's records, built from the tables that the code itself uses.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::limits;
use crate::model::{Field, Kind};
use crate::ontology::{Purpose, RELATIONS};
use crate::own_rules::OWN_RULES;

const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";

pub(crate) fn observation() -> Value {
    let kinds: Vec<_> = Kind::ALL.iter().map(|kind| kind.name()).collect();
    let payloads = Kind::ALL.iter().map(|kind| {
        json!({"if": {"properties": {"kind": {"const": kind.name()}}}, "then": {"properties": {"payload": payload(*kind)}}})
    });
    json!({
        "$schema": DIALECT,
        "title": "Countersign observation",
        "description": "One line of a native log, in its plain form. Other fields are kept as evidence.",
        "type": "object",
        "required": ["kind", "payload"],
        "properties": {
            "id": {"$ref": "#/$defs/id"},
            "at": {"type": "string", "format": "date-time", "description": "When it happened."},
            "received_at": {"type": "string", "format": "date-time", "description": "When it became known."},
            "kind": {"enum": kinds},
            "payload": {"type": "object"},
        },
        "allOf": payloads.collect::<Vec<_>>(),
        "$defs": {
            "id": {"type": ["string", "integer"], "pattern": r"\S", "maxLength": limits::ID_BYTES},
            "amount": {
                "type": ["string", "number"],
                "description": "An exact decimal above zero, with no more decimals than its currency has.",
                "pattern": r"^\s*(?=[0-9.]*[1-9])([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*$",
                "exclusiveMinimum": 0,
                "exclusiveMaximum": limits::AMOUNT_UNITS,
            },
            "currency": {"type": "string", "pattern": r"^\s*[A-Za-z]{3}\s*$", "description": "An ISO 4217 code."},
        },
    })
}

fn payload(kind: Kind) -> Value {
    let zero = json!({"type": ["string", "number"], "pattern": r"^\s*(0+\.?0*|\.0+)\s*$", "minimum": 0, "maximum": 0});
    let property = |field: &Field| {
        let schema = match field {
            Field::Amount if kind == Kind::OrderRefunded => json!({"anyOf": [{"$ref": "#/$defs/amount"}, zero]}),
            Field::Amount | Field::Currency => json!({"$ref": format!("#/$defs/{}", field.name())}),
            Field::Outcome | Field::Status => {
                json!({"enum": kind.words().iter().map(|word| word.name()).collect::<Vec<_>>()})
            }
            Field::Policy => json!({"type": "string"}),
            _ => json!({"$ref": "#/$defs/id"}),
        };
        let is_required = kind.required().contains(field);
        (field.name().to_owned(), if is_required { schema } else { json!({"anyOf": [schema, {"enum": [null, ""]}]}) })
    };
    let required: Vec<_> = kind.required().iter().map(|field| field.name()).collect();
    let mut schema =
        json!({"required": required, "properties": kind.fields().iter().map(property).collect::<Map<_, _>>()});
    if kind.is_hold() {
        let stated = |name: &str| json!({"required": [name], "properties": {name: {"$ref": "#/$defs/id"}}});
        schema["anyOf"] = Field::SUBJECTS.map(|subject| stated(subject.name())).into();
    }
    schema
}

pub(crate) fn record() -> Value {
    let names = |pick: fn(Purpose) -> Option<&'static str>| json!({"enum": RELATIONS.iter().filter_map(|relation| pick(relation.purpose)).collect::<BTreeSet<_>>()});
    let (text, count) = (json!({"type": "string"}), json!({"type": "integer", "minimum": 0}));
    let reasons = json!({"type": "array", "items": {"$ref": "#/$defs/reason"}});
    let amount = json!({"type": "string", "pattern": r"^[0-9]+(\.[0-9]+)?$"});
    let mut status = names(|purpose| if let Purpose::Status(name) = purpose { Some(name) } else { None });
    status = json!({"anyOf": [status, {"const": "undetermined", "description": "Its rule was switched off."}]});
    json!({
        "$schema": DIALECT,
        "title": "Countersign record",
        "description": "One line of `replay --format json`. Later releases may add fields and names.",
        "type": "object",
        "required": ["type"],
        "properties": {"run": text},
        "oneOf": [
            {
                "required": ["observation", "ticket", "attempt", "verdict", "reasons"],
                "properties": {
                    "type": {"const": "decision"}, "observation": text, "ticket": text, "attempt": text,
                    "verdict": {"enum": ["allow", "block"]}, "reasons": reasons, "watched": reasons, "amount": amount, "currency": text,
                },
            },
            {
                "$ref": "#/$defs/reason",
                "required": ["observation", "ticket"],
                "properties": {
                    "type": {"const": "violation"}, "observation": text, "ticket": text, "attempt": text,
                    "amount": amount, "currency": text,
                },
            },
            {
                "required": ["ticket", "status", "intents"],
                "properties": {
                    "type": {"const": "ticket"}, "ticket": text, "status": status, "reasons": reasons,
                    "alerts": {"type": "array", "items": {"$ref": "#/$defs/alert"}},
                    "intents": {
                        "type": "array",
                        "items": names(|purpose| if let Purpose::Intent(name) = purpose { Some(name) } else { None }),
                    },
                },
            },
            {
                "required": ["observations", "allowed", "blocked", "violations", "policy"],
                "properties": {
                    "type": {"const": "summary"}, "observations": count, "allowed": count, "blocked": count,
                    "violations": count, "redelivered": count, "placed_by_guess": count, "set_aside": count,
                    "outside_refunds": count, "refunds_without_payment": count, "unmatched_holds": count,
                    "policy": text, "policy_source": text, "incomplete": {"type": "boolean"}, "bad_records": count,
                    "period": {"type": "object", "properties": {
                        "from": {"type": ["string", "null"]}, "to": {"type": ["string", "null"]},
                    }},
                    "shadowed": {"type": "object", "required": ["count", "money", "reasons"], "properties": {
                        "count": count, "money": {"type": "object", "additionalProperties": text},
                        "reasons": {"type": "object", "additionalProperties": count},
                    }},
                    "unmatched": {"type": "object", "additionalProperties": count},
                    "watched": {"type": "object", "additionalProperties": count},
                    "ignored": {"type": "object", "additionalProperties": count},
                    "warnings": {"type": "array", "items": text}, "without": {"type": "array", "items": text},
                },
            },
        ],
        "$defs": {
            "alert": {
                "type": "object",
                "required": ["alert", "message"],
                "properties": {
                    "alert": names(|it| if let Purpose::Alert(name) = it { Some(name) } else { None }),
                    "message": text,
                },
            },
            "reason": {
                "type": "object",
                "required": ["invariant", "reason", "message"],
                "properties": {
                    "invariant": {"anyOf": [names(|it| if let Purpose::Reason { invariant, .. } = it { Some(invariant) } else { None }), {"const": OWN_RULES}]},
                    "reason": text,
                    "message": text, "role": text, "budget": text, "field": text,
                    "roles": {"type": "array", "items": text}, "needed": count,
                },
                "anyOf": [
                    {"properties": {"reason": names(|it| if let Purpose::Reason { name, .. } = it { Some(name) } else { None })}},
                    {"description": "An own rule has any name.", "properties": {"invariant": {"const": OWN_RULES}}},
                    {"required": ["roles", "needed"]},
                ],
            },
        },
    })
}
