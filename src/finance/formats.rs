//! The providers' files that `reconcile` knows, and how it tells them apart.

use std::sync::Arc;

use crate::mapping::Mapping;

pub(super) const ADYEN_ACCOUNTING: &str = "adyen-accounting";

/// What [`recognise`] gives for a table of Stripe's refunds whose amounts may be in minor units or in whole ones.
pub(super) const STRIPE_IN_DOUBT: &str = "stripe-refunds or stripe-refunds-csv";

const MAPPINGS: [(&str, &str); 4] = [
    ("stripe-refunds", include_str!("../../mappings/reconcile/stripe-refunds.ron")),
    ("stripe-refunds-csv", include_str!("../../mappings/reconcile/stripe-refunds-csv.ron")),
    ("stripe-balance", include_str!("../../mappings/reconcile/stripe-balance.ron")),
    (ADYEN_ACCOUNTING, include_str!("../../mappings/reconcile/adyen-accounting.ron")),
];

/// How far down a table's header may be.
const TITLE_LINES: usize = 50;

/// One of these, or a mapping that any command can use.
pub(super) fn named(name: &str) -> Option<Arc<Mapping>> {
    match MAPPINGS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        Some((_, text)) => Mapping::from_ron(text).ok().map(Arc::new),
        None => Mapping::built_in(name),
    }
}

pub(super) fn names() -> String {
    MAPPINGS.map(|(name, _)| name).join(", ")
}

/// The name of the mapping for a file that starts with this text.
pub(super) fn recognise(start: &str) -> Option<&'static str> {
    let start = start.trim_start_matches(['\u{feff}', '\u{1e}', ' ', '\t', '\r', '\n']);
    if !start.starts_with(['{', '[']) {
        return start.split(['\n', '\r']).filter(|line| !line.is_empty()).take(TITLE_LINES).find_map(table_headed_by);
    }
    let json: String = start.split_whitespace().collect();
    let signs = [
        (r#""object":"event""#, "stripe"),
        (r#""eventCode":"#, "adyen"),
        (r#""kind":"refund.observed""#, "native"),
        (r#""object":"refund""#, "stripe-refunds"),
        (r#""id":"re_"#, "stripe-refunds"),
        (r#""data":[]"#, "stripe-refunds"),
    ];
    signs.into_iter().find(|(sign, _)| json.contains(sign)).map(|(_, name)| name)
}

fn table_headed_by(line: &str) -> Option<&'static str> {
    let written: Vec<_> = line.split([',', ';', '\t', '|']).map(|cell| cell.trim().trim_matches('"').trim()).collect();
    let headings: Vec<_> = written.iter().map(|heading| heading.to_lowercase().replace([' ', '-'], "_")).collect();
    let has = |name: &str| headings.iter().any(|heading| heading == name);
    let has_time = headings.iter().any(|heading| heading.starts_with("created"));
    match () {
        () if has("record_type") && has("psp_reference") => Some(ADYEN_ACCOUNTING),
        () if has("reporting_category") || has("type") && has("source") && has("net") => Some("stripe-balance"),
        () if !((has("id") || has("refund_id")) && has("amount") && has("currency") && has("status") && has_time) => {
            None
        }
        // A table with the API's own field names also has the API's amounts, in minor units.
        () if ["id", "amount", "created"].iter().all(|name| written.contains(name)) => Some("stripe-refunds"),
        // With other capitals, 1050 may be 10.50 or 1050.00.
        () if has("created") => Some(STRIPE_IN_DOUBT),
        () => Some("stripe-refunds-csv"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mapping_loads_under_its_own_name() {
        for (name, text) in MAPPINGS {
            assert_eq!(Mapping::from_ron(text).unwrap().name, name);
        }
    }
}
