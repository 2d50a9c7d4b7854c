//! `count(path[])` and `sum(path[].field)`: one number from an array.

use rust_decimal::Decimal;

use super::paths::{Found, Node, Paths, Scope, Values};
use crate::model::Scalar;

pub(super) struct Aggregate {
    pub(super) array: Node,
    /// None for a count.
    addend: Option<Box<Addend>>,
}

/// Where each element has its number.
struct Addend {
    paths: Paths,
    element: Node,
    number: Node,
}

impl Aggregate {
    /// None if the text is not written as one.
    pub(super) fn parse(text: &str, scope: Scope, paths: &mut Paths) -> Result<Option<Self>, String> {
        let call = text.trim().strip_suffix(')').and_then(|call| call.split_once('('));
        let Some((function @ ("count" | "sum"), path)) = call else { return Ok(None) };
        // Without the brackets it is a key or a column, such as `count(items)` in a report.
        let Some((array, inside)) = path.split_once("[]") else { return Ok(None) };
        let (array, inside) = (paths.add(scope, array)?, inside.trim().trim_start_matches('.'));
        if function == "count" {
            let fault = || "`count` takes the path of an array, such as count(order.items[])".to_owned();
            return inside.is_empty().then_some(Some(Self { array, addend: None })).ok_or_else(fault);
        }
        let mut paths = Paths::default();
        let element = paths.root();
        let number = match inside {
            "" => element,
            inside => paths.add(Scope { record: element, item: element }, inside)?,
        };
        Ok(Some(Self { array, addend: Some(Box::new(Addend { paths, element, number })) }))
    }

    /// Absent if the array is.
    pub(super) fn of(&self, array: Found) -> Scalar<'static> {
        let elements = match array.elements() {
            Ok(Some(elements)) => elements,
            Ok(None) => return Scalar::Absent,
            Err(_) => return Scalar::Unusable("is not one array, so it cannot be counted or added up"),
        };
        let Some(addend) = &self.addend else { return Scalar::text(elements.len().to_string()) };
        match elements.iter().try_fold(Decimal::ZERO, |sum, element| sum.checked_add(addend.of(element)?)) {
            Some(sum) => Scalar::text(sum.normalize().to_string()),
            None => Scalar::Unusable("cannot be added up, since an element has no plain decimal number there"),
        }
    }
}

impl Addend {
    fn of(&self, element: &str) -> Option<Decimal> {
        let mut values = Values::new(&self.paths, false);
        values.read_json(self.element, element)?;
        Decimal::from_str_exact(values.get(self.number).scalar().read("").ok()??).ok()
    }
}
