//! The currency codes that can be read, and the decimals of each.
//!
//! Stores and bundles hold amounts in these, so a code is never removed and its decimals never change.
//! That is why the table is here, and not in a dependency that follows ISO 4217's withdrawals.

use std::sync::LazyLock;

/// ISO 4217, with the withdrawn and unofficial codes that providers still send. A code with no minor unit has four decimals.
const CODES_BY_DECIMALS: [(u8, &str); 4] = [
    (0, "BIF BYR CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"),
    (
        2,
        "AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BOV BRL BSD BTN BWP BYN BZD CAD CDF \
         CHE CHF CHW CNH CNY COP COU CRC CSD CUC CUP CVE CZK DKK DOP DZD EEK EGP ERN ETB EUR FJD FKP GBP GEL GHS \
         GIP GMD GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IRR JMD KES KGS KHR KPW KYD KZT LAK LBP LKR LRD LSL LTL \
         LVL MAD MDL MGA MKD MMK MNT MOP MRO MRU MUR MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK \
         PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STD STN SVC SYP SZL THB TJS \
         TMT TOP TRY TTD TWD TZS UAH USD USN UYU UZS VED VEF VES WST XAD XCD XCG YER ZAR ZMK ZMW ZWG ZWL",
    ),
    (3, "BHD IQD JOD KWD LYD OMR TND"),
    (4, "CLF UYW XAG XAU XBA XBB XBC XBD XDR XPD XPT XSU XTS XUA XXX"),
];

/// `None` if the code is unknown. It must be in upper case.
#[inline(always)]
pub(super) fn decimals(code: [u8; 3]) -> Option<u8> {
    static BY_PLACE: LazyLock<Vec<Option<u8>>> = LazyLock::new(|| {
        let mut table = vec![None; 26 * 26 * 26];
        for (decimals, codes) in CODES_BY_DECIMALS {
            for place in codes.split(' ').filter_map(|code| place(code.as_bytes())) {
                table[place] = Some(decimals);
            }
        }
        table
    });
    BY_PLACE[place(&code)?]
}

/// The code as a number in base 26.
#[inline]
fn place(code: &[u8]) -> Option<usize> {
    let digit = |letter: &u8| letter.is_ascii_uppercase().then(|| usize::from(letter - b'A'));
    code.iter().try_fold(0, |place, letter| Some(place * 26 + digit(letter)?))
}
