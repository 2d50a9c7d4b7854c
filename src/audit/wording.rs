//! What the words around a number say of it.

const ASKING: &str =
    "refund refunding approve approved approval approving authorise authorize pay reimburse propose grant";
/// What may stand between a verb and its amount.
const FILLERS: &str = "of exactly amount only just is";
const LIMITS: &str = "only just to max maximum most than not it at for do ok";
const DENIALS: &str =
    "not no never don't dont cannot can't won't instead rather less lower under below half reject deny";
/// After these, a figure is the price of something.
const PRICING: &str =
    "the a an her his their its with less minus except excluding plus total worth cost costs paid waive";
const CHARGES: &str = "fee fees shipping postage tax coupon voucher discount order total";
/// After these, a bare number is a name.
const NUMBERED: &str = "order ticket case invoice item line sku number id customer policy section";
/// Any other word after a bare number is what it counts.
const LINKS: &str = "of to for on only back refund instead and but not is as at in please max now today because since";
const MEASURES: &str = "kg g mg lb lbs oz l ml litre litres liter liters m cm mm km ft inch inches gb hours am pm";
const OTHER_MONEY: &str =
    "cent cents pence pounds quid yen yuan rupees pesos francs kr canadian australian cad aud nzd chf jpy";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Wording {
    /// It stands next to the word "refund".
    pub(super) is_refund: bool,
    /// It follows a verb such as "approve", or opens the text.
    pub(super) is_asked: bool,
    /// As in "do not refund 30" or "30 is too much".
    pub(super) is_denied: bool,
    /// As in "of which 8.00".
    pub(super) is_included: bool,
    pub(super) is_bracketed: bool,
    /// As in "2.50 kg".
    pub(super) is_measure: bool,
    /// A word follows that it may be counting.
    pub(super) may_count: bool,
    /// It stands where an amount would, with or without a currency.
    pub(super) may_be_amount: bool,
    /// As in "30 cents" or "¥30".
    pub(super) in_other_money: bool,
}

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// The clauses of a text. The point in `48.00` ends none.
fn clauses(text: &str) -> Vec<String> {
    let text = format!("{} ", text.to_lowercase().replace('’', "'").replace(':', " "));
    text.replace(". ", ";").replace(", ", ";").split([';', '!', '?', '(', ')', '\n']).map(str::to_owned).collect()
}

impl Wording {
    /// From the text on each side of a number and its currency.
    pub(super) fn around(before: &str, after: &str) -> Self {
        let (left, right) = (clauses(before), clauses(after));
        let earlier: Vec<_> = left.last().into_iter().flat_map(|clause| clause.split_whitespace().rev()).collect();
        let later: Vec<_> = right.first().into_iter().flat_map(|clause| clause.split_whitespace()).collect();
        let (last, next) = (earlier.first().copied().unwrap_or_default(), later.first().copied().unwrap_or_default());
        let past = |lists: &[&str]| earlier.iter().find(|word| !lists.iter().any(|list| among(list, word))).copied();
        let names_refund = |word: &str| word.starts_with("refund") && !word.ends_with("ed");
        let is_refund = past(&[FILLERS]).is_some_and(names_refund) || names_refund(next);
        let mut reach =
            earlier.iter().take(4).take_while(|word| !among(PRICING, word) && word.contains(char::is_alphabetic));
        let opens = before.trim().is_empty();
        let is_asked = (opens || reach.any(|word| among(ASKING, word))) && !among(CHARGES, next);
        let follows_verb = earlier.iter().take(2).any(|word| among(ASKING, word)) && !among(NUMBERED, last);
        Self {
            is_refund,
            is_asked,
            is_denied: past(&[FILLERS, ASKING, "the a than full"]).is_some_and(|word| among(DENIALS, word))
                || matches!(later[..], ["is" | "was", "too" | "not", ..] | ["too" | "isn't", ..]),
            is_included: among("including includes incl", last) || earlier.starts_with(&["which", "of"]),
            is_bracketed: before.rfind('(') > before.rfind(')'),
            is_measure: among(MEASURES, next),
            may_count: next.starts_with(char::is_alphabetic) && !among(LINKS, next) && !among("bucks", next),
            may_be_amount: opens || is_refund || follows_verb || among(LIMITS, last) || next == "only",
            in_other_money: among(OTHER_MONEY, next)
                || before.trim_end().ends_with(['¥', '₹', '₩', '₽', '₺', '₪', '₱'])
                || after.trim_start().starts_with(['¥', '₹', '₩', '₽', '₺', '₪', '₱', '¢']),
        }
    }
}
