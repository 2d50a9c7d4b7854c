//! Each provider's file, with rows of our own under its columns.

use crate::Shop;
use crate::support::Scratch;

/// Every file below has `re_1` as paid here, `re_2` as failed, and `re_3`, which is unknown here.
const EXPECTED: [&str; 2] = ["absent_here re_3", "status_differs re_2"];

fn shop(file: &str) -> Scratch {
    let scratch = Shop::default().paid(1, "10").paid(2, "20").written();
    scratch.write("provider", file);
    scratch
}

const DASHBOARD: &str =
    "id,Amount,Currency,Status,Charge ID,PaymentIntent ID,Created date (UTC),Reason,ticket (metadata)
re_3,\"1,030.00\",usd,succeeded,ch_3,pi_3,2026-11-02 10:02,,
re_2,20.00,usd,failed,ch_2,,2026-11-02 10:01,duplicate,T-2
re_1,10,usd,Succeeded,ch_1,,2026-11-02 10:00,,T-1
";

const API_FIELDS: &str = "id,amount,charge_id,created,currency,status
re_1,1000,ch_1,2026-11-02 10:00:00,usd,succeeded
re_2,2000,ch_2,1793613600,usd,canceled
re_3,30.00,ch_3,2026-11-02 10:00:00,usd,requires_action
";

const BALANCE: &str = "balance_transaction_id,created_utc,currency,gross,fee,net,reporting_category,source_id,\
customer_facing_amount,customer_facing_currency,charge_id,payment_intent_id,refund_metadata[ticket]
txn_0,2026-11-01 10:00:00,usd,40,1.46,38.54,charge,ch_1,40,usd,ch_1,pi_1,
txn_1,2026-11-02 10:00:00,eur,-9.12,0,-9.12,refund,re_1,-10,usd,ch_1,pi_1,T-1
txn_2,2026-11-02 10:00:00,usd,-20,0,-20,refund,re_2,,,ch_2,,
txn_3,2026-11-03 10:00:00,usd,-30,0,-30,refund,re_3,,,ch_3,,
txn_4,2026-11-04 10:00:00,usd,20,0,20,refund_failure,re_2,,,ch_2,,
txn_5,2026-11-04 12:00:00,usd,-0.3,0,-0.3,fee,,,,,,
";

const ADYEN: &str = "Company Account,Merchant Account,Psp Reference,Merchant Reference,Booking Date,TimeZone,\
Main Currency,Main Amount,Record Type,Payment Currency,Captured (PC),Modification Merchant Reference,\
Modification Psp Reference
Co,Shop,ch_1,A-1,2026-11-01 11:00:00,CET,USD,40.00,Settled,USD,-40.00,,cap_1
Co,Shop,ch_1,A-1,2026-11-02 11:00:00,CET,USD,10.00,SentForRefund,USD,-10.00,cs/T-1/a1,re_1
Co,Shop,ch_1,A-1,2026-11-04 11:00:00,CET,EUR,9.12,Refunded,USD,10.00,cs/T-1/a1,re_1
Co,Shop,ch_2,A-2,2026-11-02 11:00:00,CET,USD,20.00,SentForRefund,USD,,,re_2
Co,Shop,ch_2,A-2,2026-11-03 11:00:00,CET,USD,20.00,RefundFailed,USD,0.00,,re_2
Co,Shop,ch_3,A-3,2026-12-01 00:30:00,CET,USD,30.00,SentForRefund,USD,-30.00,,re_3
";

#[test]
fn each_known_file_is_told_by_its_look() {
    for file in [DASHBOARD, API_FIELDS, BALANCE, ADYEN] {
        let scratch = shop(file);
        assert_eq!(scratch.findings("provider --month 2026-11"), EXPECTED, "{file}");
        assert_eq!(scratch.call("reconcile log.jsonl provider").stderr, "");
        scratch.write("provider", format!("\u{feff}{}", file.replace('\n', "\r\n")));
        let named = if file == ADYEN { "adyen=provider" } else { "provider --mapping stripe" };
        assert_eq!(scratch.findings(named), EXPECTED, "{file}");
    }
}

#[test]
fn a_time_in_utc_stays_in_utc_and_a_minus_may_be_written_in_any_way() {
    for (time, gross) in [("2026-11-30 23:30:00", "(30.00)"), ("2026-11-30T23:30:00Z", "30-"), ("1796081400", "−30")]
    {
        let scratch = shop(&BALANCE.replace("2026-11-03 10:00:00,usd,-30", &format!("{time},usd,{gross}")));
        assert_eq!(scratch.findings("provider --month 2026-12 --timezone +01:00"), ["absent_here re_3"]);
        let scratch = shop(&DASHBOARD.replace("2026-11-02 10:02", time));
        assert_eq!(scratch.findings("provider --month 2026-12 --timezone +01:00"), ["absent_here re_3"]);
    }
}

#[test]
fn a_report_with_no_refund_is_compared_and_a_stream_needs_its_format_named() {
    let head: Vec<_> = BALANCE.lines().take(2).collect();
    let scratch = shop(&head.join("\n"));
    assert_eq!(scratch.findings("provider"), ["absent_at_provider re_1", "absent_at_provider re_2"]);
    scratch.pipe(&["reconcile", "log.jsonl", "-"], BALANCE).exits(2).complains("give --mapping");
    scratch.pipe(&["reconcile", "log.jsonl", "stripe-balance=-"], BALANCE).exits(1).says("2 differences");
}

#[test]
fn a_zone_that_could_be_several_must_be_given() {
    let scratch = shop(&ADYEN.replace("CET", "CST"));
    scratch.call("reconcile log.jsonl provider").exits(2).complains("provider:3").complains("give --timezone");
    assert_eq!(scratch.findings("provider --timezone America/Chicago --month 2026-11"), ["status_differs re_2"]);
}

#[test]
fn any_other_file_is_read_through_a_mapping() {
    let scratch = shop("ref;payment;sum;when;state\nre_1;ch_1;10,00;2026-11-02T10:00:00Z;done\n");
    let mapping = r#"Mapping(name: "bank", kind: "{state}", at: "{when}", entries: [(name: "refund", kinds: "done", emit: [
        (kind: "refund.observed", payload: {"receipt": "{ref}", "order": "{payment}", "amount": "{sum}",
            "currency": "USD", "status": "succeeded"})])])"#;
    scratch.write("bank.ron", mapping).call("reconcile log.jsonl provider").exits(2).complains("give --mapping");
    for named in ["bank.ron=provider", "provider --mapping bank.ron"] {
        assert_eq!(scratch.findings(named), ["absent_at_provider re_2"]);
    }
}

#[test]
fn a_bad_row_or_a_list_of_payments_stops_the_comparison() {
    shop(&BALANCE.replace("-30,0", "thirty,0")).call("reconcile log.jsonl provider").exits(2).complains("provider:5");
    shop(&DASHBOARD.replace("re_3", "ch_3")).call("reconcile log.jsonl provider").exits(2).complains("is a payment");
    let cut_off = shop(&BALANCE[..BALANCE.len() - 20]);
    cut_off.call("reconcile log.jsonl provider --keep-going").exits(2).complains("a comparison needs them all");
    shop("").call("reconcile log.jsonl provider").exits(2);
    let paged = shop(r#"{"object": "list", "data": [], "has_more": true}"#);
    paged.call("reconcile log.jsonl provider").exits(1).complains("further pages are missing");
}

#[test]
fn a_later_stage_of_a_refund_does_not_bring_it_into_another_month() {
    let scratch = shop(&format!("{ADYEN}Co,Shop,ch_3,A-3,2026-12-02 11:00:00,CET,USD,30.00,Refunded,USD,,,re_3\n"));
    scratch.call("reconcile log.jsonl provider --month 2026-11").says("succeeded  2026-11-30 23:30:00 UTC, line 7");
    assert_eq!(scratch.findings("provider --month 2026-12"), [""; 0]);
}

#[test]
fn grouped_yen_are_read_and_an_error_names_only_the_column() {
    let scratch = shop(&DASHBOARD.replace("\"1,030.00\",usd", "\"3,278\",jpy"));
    scratch.call("reconcile log.jsonl provider").exits(1).says("JPY: 0 paid here, 3278 at the provider");
    scratch.write("provider", DASHBOARD.replace("1,030.00", "3,278"));
    scratch.call("reconcile log.jsonl provider").exits(2).complains("is ambiguous").complains("from {amount})");
}

#[test]
fn a_table_whose_amounts_may_be_in_minor_units_needs_its_mapping_named() {
    let scratch = shop(&API_FIELDS.replace("id,amount,charge_id,created", "ID,Amount,Charge_ID,Created"));
    for flag in ["", "--mapping stripe"] {
        scratch.call(&format!("reconcile log.jsonl provider {flag}")).exits(2).complains("in minor units");
    }
    assert_eq!(scratch.findings("provider --mapping stripe-refunds"), EXPECTED);
}
