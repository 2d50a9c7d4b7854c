//! Spots ids that a spreadsheet has rounded, since two different ids could then become equal.

use crate::model::text::quoted;
use crate::{Error, Observation};

const FORMULA_ERRORS: [&str; 7] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"];

pub(super) fn check_ids(observation: &Observation) -> Result<(), Error> {
    let fields = observation.kind().fields().iter().filter_map(|field| Some((field.name(), observation.text(*field)?)));
    for (name, text) in fields.chain([("id", observation.id())]) {
        let cause = match () {
            () if is_rounded(text) => "was rounded by a spreadsheet; export the column as text",
            () if FORMULA_ERRORS.iter().any(|error| error.eq_ignore_ascii_case(text)) => {
                "is a formula's error, not a value"
            }
            () => continue,
        };
        return Err(Error::field(name, format!("{} {cause}", quoted(text))));
    }
    Ok(())
}

/// Such as 9.91314E+15.
fn is_rounded(text: &str) -> bool {
    let Some((figure, power)) =
        text.split_once('+').and_then(|(figure, power)| Some((figure.strip_suffix(['E', 'e'])?, power)))
    else {
        return false;
    };
    let has_point = matches!(figure.as_bytes(), [_] | [_, b'.' | b',', ..]);
    has_point && figure.bytes().chain(power.bytes()).all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
}
