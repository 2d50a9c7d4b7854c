//! Stripe signs the time of sending and the whole body: `Stripe-Signature: t=SECONDS,v1=HEX`.

use super::Keys;
use crate::gate::refusal::Refusal;
use crate::model::Time;

/// As in Stripe's own libraries. Each retry is signed afresh.
const TOLERANCE_SECONDS: u64 = 300;

pub(super) fn verify(keys: &Keys, header: Option<&str>, body: &str, now: Time) -> Result<(), Refusal> {
    let malformed = || Refusal::unauthenticated("send one header `Stripe-Signature: t=SECONDS,v1=SIGNATURE`");
    let header = header.ok_or_else(malformed)?;
    let values = |name: &'static str| header.split(',').filter_map(move |part| part.trim().strip_prefix(name));
    let signatures: Vec<_> = values("v1=").filter_map(|signature| hex::decode(signature).ok()).collect();
    let sent = values("t=").next().ok_or_else(malformed)?;
    keys.verify(&[sent, ".", body], &signatures)?;
    match sent.parse::<i64>().map_err(|_| malformed())?.abs_diff(now.0 / 1_000_000_000) {
        ..=TOLERANCE_SECONDS => Ok(()),
        _ => Err(Refusal::unauthenticated(format_args!(
            "the signature's time is more than {TOLERANCE_SECONDS} s from the gate's clock"
        ))),
    }
}
