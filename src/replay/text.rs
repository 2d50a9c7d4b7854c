//! `replay` for an operations lead: everything on a short log, and what needs attention on a long one.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::shown::Shown;
use crate::input::{PolicyOrigin, ReadReport, Replay};
use crate::model::text::counted;
use crate::model::{Currency, Money, Time};
use crate::ontology::{Purpose, RELATIONS};
use crate::render::terminal::{BAD, CAUTION, FAINT, GOOD, HEADING, Safe};
use crate::{Decision, Engine, Policy, Reason, Record, Summary, TicketReport, Verdict};

/// A log with more records or tickets than this is long.
const SHORT: usize = 100;
/// How many of each kind of thing a long log shows.
const SHOWN: usize = 15;

#[derive(Default)]
pub(crate) struct TextReport {
    show_all: bool,
    count: usize,
    /// Every record of a short log; the first violations and blocks of a long one.
    kept: Vec<Record>,
    violations: Totals,
    blocks: Totals,
    /// The money allowed and blocked.
    money: BTreeMap<Currency, [i128; 2]>,
}

#[derive(Default)]
struct Totals {
    records: usize,
    by_reason: BTreeMap<&'static str, usize>,
}

impl TextReport {
    pub(crate) fn new(show_all: bool) -> Self {
        Self { show_all, ..Self::default() }
    }

    pub(crate) fn add(&mut self, record: &Record) {
        self.count += 1;
        let of_its_kind = match record {
            Record::Violation(violation) => self.violations.add(&[violation.reason().name()]),
            Record::Decision(decision) => {
                let blocked = decision.verdict() == Verdict::Block;
                if let Some(Money { amount, currency }) = decision.money {
                    self.money.entry(currency).or_default()[usize::from(blocked)] += i128::from(amount.0);
                }
                if blocked { self.blocks.add(&decision.reason_names()) } else { usize::MAX }
            }
        };
        if self.show_all || self.count <= SHORT || of_its_kind <= SHOWN {
            self.kept.push(record.clone());
        }
    }

    pub(crate) fn write(
        &self,
        out: &mut impl Write,
        replay: &Replay,
        engine: &Engine,
        shown: &Shown,
        summary: &Summary,
        read: &ReadReport,
    ) -> io::Result<()> {
        heading(out, replay, engine.policy())?;
        self.body(out, engine, shown)?;
        self.summary(out, summary, read)
    }

    /// Writes the records that were added since the last run, and keeps only their money for the summary.
    pub(crate) fn write_run(
        &mut self,
        out: &mut impl Write,
        name: &str,
        engine: &Engine,
        shown: &Shown,
    ) -> io::Result<()> {
        let remark = if self.count == 0 { ": no paying call" } else { "" };
        writeln!(out, "\n{HEADING}== Run {}{HEADING:#}{remark}", Safe(name))?;
        self.body(out, engine, shown)?;
        *self = Self { money: std::mem::take(&mut self.money), ..Self::new(self.show_all) };
        Ok(())
    }

    fn body(&self, out: &mut impl Write, engine: &Engine, shown: &Shown) -> io::Result<()> {
        if self.show_all || self.count <= SHORT {
            section(out, "Payouts", self.kept.iter(), self.count, record)?;
        } else {
            let violations = self.kept.iter().filter(|kept| matches!(kept, Record::Violation(_)));
            section(out, "Violations", violations.take(SHOWN), self.violations.records, record)?;
            let is_block = |kept: &&Record| matches!(kept, Record::Decision(made) if made.verdict() == Verdict::Block);
            section(
                out,
                "Blocked payouts",
                self.kept.iter().filter(is_block).take(SHOWN),
                self.blocks.records,
                record,
            )?;
            tally(out, "Violations by reason", &self.violations.by_reason)?;
            tally(out, "Blocks by reason", &self.blocks.by_reason)?;
        }
        self.tickets(out, shown.reports(engine))
    }

    fn tickets(&self, out: &mut impl Write, reports: impl ExactSizeIterator<Item = TicketReport>) -> io::Result<()> {
        if self.show_all || reports.len() <= SHORT {
            let all: Vec<_> = reports.collect();
            return section(out, "Tickets", all.iter(), all.len(), ticket);
        }
        let (mut statuses, mut intents, mut needing) = (BTreeMap::new(), BTreeMap::new(), 0);
        let mut alerts = BTreeMap::new();
        let mut by_urgency: [Vec<TicketReport>; 3] = Default::default();
        for report in reports {
            *statuses.entry(report.status()).or_default() += 1;
            report.intents().iter().for_each(|intent| *intents.entry(*intent).or_default() += 1);
            report.alerts().iter().for_each(|alert| *alerts.entry(alert.name()).or_default() += 1);
            let list = match report.intents() {
                _ if report.status() == "conflicted" || !report.alerts().is_empty() => 0,
                due if due.contains(&"reconcile") || due.contains(&"follow_up") => 0,
                [] => continue,
                ["notify_customer"] => 2,
                _ => 1,
            };
            needing += 1;
            if by_urgency[list].len() < SHOWN {
                by_urgency[list].push(report);
            }
        }
        section(out, "Tickets that need attention", by_urgency.iter().flatten().take(SHOWN), needing, ticket)?;
        tally(out, "Alerts", &alerts)?;
        tally(out, "Tickets by status", &statuses)?;
        tally(out, "Due next", &intents)
    }

    pub(crate) fn summary(&self, out: &mut impl Write, summary: &Summary, read: &ReadReport) -> io::Result<()> {
        let (observations, violations) =
            (counted(summary.observations, "observation"), counted(summary.violations, "violation"));
        let style = if summary.violations > 0 { BAD } else { GOOD };
        writeln!(out, "\n{HEADING}Summary{HEADING:#}")?;
        writeln!(
            out,
            "  {observations}: {} allowed, {} blocked, {style}{violations}{style:#}",
            summary.allowed, summary.blocked
        )?;
        for (currency, [allowed, blocked]) in &self.money {
            let (allowed, blocked) = (currency.figure(*allowed), currency.figure(*blocked));
            writeln!(out, "  {currency}: requests for {allowed} allowed, for {blocked} blocked")?;
        }
        for (rule, count) in &summary.watched {
            writeln!(out, "  watched: {rule} held on {}", counted(*count, "request"))?;
        }
        if !summary.shadowed.is_empty() {
            let money: String = summary.shadowed.money().iter().map(|(code, sum)| format!(", {sum} {code}")).collect();
            writeln!(out, "  shadow mode let through {}{money}", counted(summary.shadowed.count, "blocked payout"))?;
            summary
                .shadowed
                .reasons
                .iter()
                .try_for_each(|(reason, count)| writeln!(out, "    {count} with {reason}"))?;
        }
        let notes = [
            (summary.redelivered, "observation", "delivered again, with no effect"),
            (summary.outside_refunds, "refund", "made outside, with no attempt here"),
            (summary.placed_by_guess, "provider report", "placed by guess, on the only attempt that fits"),
            (summary.set_aside, "provider report", "set aside, since several attempts fit"),
        ];
        for (count, noun, note) in notes.into_iter().filter(|(count, ..)| *count > 0) {
            writeln!(out, "  {} {note}", counted(count, noun))?;
        }
        for sentence in read.ignored_sentences() {
            writeln!(out, "  {}", Safe(sentence))?;
        }
        for warning in summary.warnings.iter().chain(&read.warnings) {
            writeln!(out, "  {CAUTION}warning{CAUTION:#}: {}", Safe(warning))?;
        }
        if read.incomplete {
            writeln!(out, "  {BAD}INCOMPLETE{BAD:#}: bad records were passed over, so do not act on these verdicts")?;
        }
        Ok(())
    }
}

impl Totals {
    fn add(&mut self, reasons: &[&'static str]) -> usize {
        reasons.iter().for_each(|reason| *self.by_reason.entry(reason).or_default() += 1);
        self.records += 1;
        self.records
    }
}

pub(crate) fn heading(out: &mut impl Write, replay: &Replay, policy: &Policy) -> io::Result<()> {
    name_policy(out, policy, &replay.origin)?;
    replay.period.if_bounded().iter().try_for_each(|period| writeln!(out, "Period {period}"))?;
    warn_of_rules_off(out, &replay.names_off())
}

pub(crate) fn name_policy(out: &mut impl Write, policy: &Policy, origin: &PolicyOrigin) -> io::Result<()> {
    match origin {
        PolicyOrigin::BuiltIn => writeln!(out, "Policy built-in (no policy.ron was found; --policy names another)"),
        origin => writeln!(out, "Policy {} ({})", Safe(policy.name()), Safe(origin)),
    }
}

pub(crate) fn warn_of_rules_off(out: &mut impl Write, names: &[&str]) -> io::Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    writeln!(out, "{BAD}GUARD OFF{BAD:#}: judged without {}. Do not act on these verdicts.", Safe(names.join(", ")))
}

fn section<'t, W: Write, T: 't>(
    out: &mut W,
    title: &str,
    items: impl Iterator<Item = &'t T>,
    total: usize,
    show: fn(&mut W, &T) -> io::Result<()>,
) -> io::Result<()> {
    if total == 0 {
        return Ok(());
    }
    writeln!(out, "\n{HEADING}{title}{HEADING:#}")?;
    let mut shown = 0;
    for item in items {
        show(out, item)?;
        shown += 1;
    }
    if shown < total {
        writeln!(out, "  {FAINT}and {} more; --all shows every one{FAINT:#}", total - shown)?;
    }
    Ok(())
}

fn tally(out: &mut impl Write, title: &str, counts: &BTreeMap<&str, usize>) -> io::Result<()> {
    let mut rows: Vec<_> = counts.iter().collect();
    rows.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    section(out, title, rows.iter(), rows.len(), |out, (name, count)| writeln!(out, "  {count:>9}  {name}"))
}

fn record(out: &mut impl Write, record: &Record) -> io::Result<()> {
    match record {
        Record::Decision(made) => decision(out, made),
        Record::Violation(violation) => {
            let (id, ticket) = (Safe(violation.observation()), Safe(violation.ticket()));
            write!(out, "  {BAD}VIOLATION{BAD:#}  {id}  ticket {ticket}")?;
            violation.attempt.iter().try_for_each(|attempt| write!(out, ", attempt {}", Safe(attempt)))?;
            details(out, violation.money, violation.at, record.reasons())
        }
    }
}

pub(crate) fn decision(out: &mut impl Write, decision: &Decision) -> io::Result<()> {
    let (style, word) = if decision.verdict() == Verdict::Allow { (GOOD, "ALLOWED") } else { (CAUTION, "BLOCKED") };
    let [id, ticket, attempt] = [decision.observation(), decision.ticket(), decision.attempt()].map(Safe);
    write!(out, "  {style}{word}{style:#}    {id}  ticket {ticket}, attempt {attempt}")?;
    details(out, decision.money, decision.at, decision.reasons())?;
    decision.watched().iter().try_for_each(|watched| {
        writeln!(out, "      watched: {} {FAINT}[{}]{FAINT:#}", Safe(watched.message()), watched.name())
    })
}

fn details(out: &mut impl Write, money: Option<Money>, at: Time, reasons: &[Reason]) -> io::Result<()> {
    money.iter().try_for_each(|money| write!(out, ", {money}"))?;
    // A log with no times at all stands at the default.
    if at != Time::default() {
        write!(out, "  {FAINT}{}{FAINT:#}", at.spoken())?;
    }
    writeln!(out)?;
    reasons.iter().try_for_each(|why| reason(out, why))
}

fn reason(out: &mut impl Write, reason: &Reason) -> io::Result<()> {
    let needs = reason
        .approvals_needed()
        .map(|(roles, needed)| format!("; needs {} by {}", counted(needed, "more approval"), roles.join(" or ")));
    writeln!(
        out,
        "      - {}{} {FAINT}[{}]{FAINT:#}",
        Safe(reason.message()),
        Safe(needs.unwrap_or_default()),
        reason.name()
    )
}

fn ticket(out: &mut impl Write, report: &TicketReport) -> io::Result<()> {
    write!(out, "  {}  {HEADING}{}{HEADING:#}", Safe(report.ticket()), report.status())?;
    report.money.iter().try_for_each(|money| write!(out, "  {money}"))?;
    writeln!(out)?;
    report.reasons().iter().try_for_each(|why| reason(out, why))?;
    for alert in report.alerts() {
        writeln!(out, "      {BAD}ALERT{BAD:#} {} {FAINT}[{}]{FAINT:#}", Safe(alert.message()), alert.name())?;
    }
    for intent in report.intents() {
        let relation = RELATIONS.iter().find(|relation| relation.purpose == Purpose::Intent(intent));
        writeln!(out, "      next: {} {FAINT}[{intent}]{FAINT:#}", relation.map_or("", |relation| relation.sentence))?;
    }
    Ok(())
}
