//! Strings and lists of a fixed shape, each with the JSON Schema that says so.

use std::borrow::Cow;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::model::text::quoted;

macro_rules! shaped {
    ($($name:ident, $what:literal, $pattern:literal, $fits:expr;)*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
        #[serde(try_from = "String")]
        pub(crate) struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let fits: fn(&str) -> bool = $fits;
                if fits(&text) { Ok(Self(text)) } else { Err(format!("{} is not {}", quoted(&text), $what)) }
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                let mut schema = json_schema!({"type": "string", "minLength": 1, "description": $what});
                if !$pattern.is_empty() {
                    schema.insert("pattern".to_owned(), $pattern.into());
                }
                schema
            }
        }
    )*};
}

shaped! {
    Text, "a non-empty string", "", |text| !text.is_empty();
    Version, "a version such as 1.0.0", r"^[0-9]+\.[0-9]+\.[0-9]+$",
        |text| text.split('.').count() == 3 && text.split('.').all(digits);
    Timestamp, "a UTC time in exactly the form 2026-03-02T10:05:00.000Z",
        r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{3}Z$",
        |text| text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(*b"0000-00-00T00:00:00.000Z");
    Decimal, "an amount with two decimals, such as 125.00", r"^-?[0-9]+\.[0-9]{2}$", |text| {
        let parts = text.strip_prefix('-').unwrap_or(text).split_once('.');
        parts.is_some_and(|(whole, cents)| digits(whole) && digits(cents) && cents.len() == 2)
    };
    CurrencyCode, "three capital letters, such as USD", "^[A-Z]{3}$",
        |text| text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_uppercase());
    RequirementId, "a requirement id such as R-001 or A-PROC-01", "^[A-Z][A-Z0-9]*(-[A-Z0-9]+){1,3}$", |text| {
        let group = |group: &str| made_of(group, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
        text.starts_with(char::is_alphabetic) && (2..=4).contains(&text.split('-').count()) && text.split('-').all(group)
    };
    ToolName, "a tool's name, such as refund.execute or cancel_order",
        r"^([a-z][a-z0-9]*(\.[a-z][a-z0-9_]*)+|[A-Za-z0-9_-]+)$", tool_name;
}

fn made_of(text: &str, allowed: impl Fn(u8) -> bool) -> bool {
    !text.is_empty() && text.bytes().all(allowed)
}

fn digits(text: &str) -> bool {
    made_of(text, |byte| byte.is_ascii_digit())
}

/// Dotted, as StateProof writes it, or as the chat APIs do, which allow no dot.
fn tool_name(text: &str) -> bool {
    let segment = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_lowercase())
            && made_of(text, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
    };
    match text.split_once('.') {
        Some((first, _)) => !first.contains('_') && text.split('.').all(segment),
        None => made_of(text, |byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)),
    }
}

/// A list of at least one.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Vec<T>")]
pub(crate) struct OneOrMore<T>(pub(crate) Vec<T>);

impl<T> TryFrom<Vec<T>> for OneOrMore<T> {
    type Error = &'static str;

    fn try_from(items: Vec<T>) -> Result<Self, Self::Error> {
        if items.is_empty() { Err("this list needs at least one entry") } else { Ok(Self(items)) }
    }
}

impl<T: JsonSchema> JsonSchema for OneOrMore<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("OneOrMore{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "array", "minItems": 1, "items": generator.subschema_for::<T>()})
    }
}

/// An amount and its currency.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Money {
    pub(crate) amount: Decimal,
    pub(crate) currency: CurrencyCode,
}

impl Money {
    /// `125.00 USD`, without leading zeros or the sign of a zero. No JSON text looks like this.
    pub(crate) fn normalised(&self) -> String {
        let figure = self.amount.trim_start_matches(['-', '0']);
        let sign = if self.amount.starts_with('-') && figure != ".00" { "-" } else { "" };
        format!("{sign}{}{figure} {}", if figure.starts_with('.') { "0" } else { "" }, &*self.currency)
    }
}
