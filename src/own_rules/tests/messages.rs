//! Each error and each warning.

use super::*;

#[test]
fn each_error_has_its_line_and_cause() {
    let bodies = [
        ("!payout(custmer: _)", "did you mean `customer`?"),
        ("payout(order), !parcel.lost(order)", "event parcel.lost(order: order);"),
        ("Vip(1)", "unknown helper"),
        ("payout(customer, requester), customer == requester", "`requester` is text, but an id is needed"),
        ("payout(amount), amount > limit", "`limit` gets no value"),
        ("a = b + 1, b = a + 1", "round in a circle"),
        ("payout(currency), currency = \"EUR\"", "write `==`"),
        ("!refund(order)", "occurs only once"),
        ("payout(amount), s = sum(amount) { refund(amount) }, s > 5", "also occurs outside"),
        ("payout(order: a, order: a)", "named twice"),
        ("payout(amount), amount / 2 > 1", "no division"),
        ("payout(order), order like \"a*\"", "`like` takes text or an id"),
        ("payout(method), method < \"a\"", "have an order"),
        ("now > \"Monday\"", "a time is needed"),
        ("now + 1 > now", "cannot add a number to a time"),
        ("hour(now, \"Europe/Berln\") > 1", "did you mean `Europe/Berlin`?"),
        ("payout(max)", "cannot be a variable"),
        ("refund() within 3w", "is not a duration"),
        (&format!("{}payout(){}", "!{".repeat(100_000), "}".repeat(100_000)), "levels of nesting"),
        (&format!("{}1 > 0", "(".repeat(100_000)), "levels of nesting"),
        (&format!("1{} > 0", "+1".repeat(100_000)), "operators"),
        (&"payout(),".repeat(200), "conditions in a clause"),
    ];
    let items = [
        ("Good(c) <- payout(customer: c), !Good(c);", "depends on itself through `!`"),
        ("Many(n) <- n = count { Many(_) };", "through an aggregate"),
        ("Step(0); Step(m) <- Step(n), m = n + 1;", "cannot have `=`"),
        ("Pair(1); Pair(1, 2);", "in its first clause"),
        ("block disputed \"x\";", "built-in reason"),
        ("block a \"x\"; watch a \"x\";", "another kind of head"),
        ("require \"a\" for a \"x\"; require \"b\" for a \"x\";", "other roles"),
        ("require 0 of \"a\" for a \"x\";", "from 1 to"),
        ("event a.b(); event a.b();", "declared twice"),
        ("event a.b(seq: id);", "already has a field"),
        ("event refund.requested(total: number);", "`payout` already has"),
        ("event a.b(c?: id) latest by (c);", "is optional"),
        ("event a.b(c: string);", "unknown type"),
        ("block a \"x\"", "expected `;`"),
        ("block a \"x;", "has no end"),
    ];
    let bodies = bodies.map(|(body, cause)| (format!("block a \"x\" <- {body};"), cause));
    for (text, cause) in bodies.into_iter().chain(items.map(|(text, cause)| (text.to_owned(), cause))) {
        let printed = load(&format!("// First.\n{text}\n")).unwrap_err().to_string();
        assert!(
            printed.contains("shop.dl:2:") && printed.contains(cause) && printed.contains('^'),
            "{cause}: {printed}"
        );
    }
}

#[test]
fn each_warning_is_given_only_where_it_applies() {
    let currencies = [Currency::USD, Currency::parse("EUR").unwrap()];
    let cases = [
        (r#"block a "{method}" <- payout(method);"#, Some("no `method` gets around `a`")),
        (r#"block a "{method}" <- payout(method); block b "x" <- !payout(method: _);"#, None),
        (r#"block a "x" <- payout(amount), amount > 5;"#, Some("compared whatever its currency")),
        (r#"block a "x" <- payout(amount, currency: "usd"), amount > 5;"#, None),
        (r#"block a "{s}" <- s = sum(x) { refund(amount: x) };"#, Some("added up whatever")),
        (
            r#"block a "{n}" <- payout(requester), n = count(order) { refund(requester, order) };"#,
            Some("whole history"),
        ),
        (r#"block a "{n}" <- payout(requester), n = count { refund(requester, method: m), m like "c*" };"#, None),
        (r#"block a "x" <- payout(requester), requester like "bot%";"#, Some("only a percent sign")),
        (r#"block a "x" <- payout(order, at), order.paid(order, at);"#, Some("joins on `at`")),
        (r#"block a "x" <- payout(order), order.paid(order, at), now - at > 30d;"#, None),
        (r#"event a.b(order: order); block a "x" <- !a.b();"#, Some("any `a.b` at all lifts this")),
        (r#"event a.b(on: bool); block a "x" <- !a.b();"#, None),
        (
            r#"Past(order, a) <- refund(order, amount: a, currency: "USD");
               block a "{s}" <- payout(order, currency: "USD"), s = sum(a) { Past(order, a) };"#,
            Some("keeps equal rows only once"),
        ),
        (
            r#"Past(order) <- refund(order); block a "{n}" <- payout(order), n = count { Past(order) };"#,
            Some("only once"),
        ),
        (
            r#"Past(order, ticket) <- refund(order, ticket); block a "{n}" <- payout(order), n = count { Past(order, _) };"#,
            None,
        ),
        ("Spare(1);", Some("no rule uses `Spare`")),
        ("event a.b();", Some("no rule reads `a.b`")),
        (r#"Loop(x) <- Loop(x); block a "x" <- Loop(1);"#, Some("can never hold")),
        (r#"block a "x" <- h = hour(now, "UTC"), h > 22, h < 6;"#, Some("can never hold together")),
        (r#"block a "x" <- payout(currency: "GBP");"#, Some("not a currency that the policy lists")),
        (r#"block a "x" <- refund(state: "settled");"#, Some("not a state")),
        (r#"require "lead|manager" for a "x";"#, Some("is one role")),
    ];
    for (text, expected) in cases {
        let warnings = load(text).unwrap().warnings(&currencies);
        let is_expected = warnings.iter().all(|warning| expected.is_some_and(|cause| warning.cause.contains(cause)));
        assert!(is_expected && warnings.len() == usize::from(expected.is_some()), "{text}: {warnings:?}");
    }
}

#[test]
fn a_file_cannot_steer_the_terminal() {
    let printed = load("\tblock Loud \"\u{1b}[2J \u{9b} \u{202e}\";\r\n").unwrap_err().to_string();
    assert!(printed.contains("shop.dl:1:8") && !printed.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']), "{printed}");
}
