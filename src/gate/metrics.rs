//! Counts since the process started, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::answer::Answer;
use crate::Verdict;
use crate::engine::ShadowTotals;
use crate::model::Span;

/// In seconds.
const COMMIT_BUCKETS: [f64; 8] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1.0];

#[derive(Default)]
pub(super) struct Metrics {
    log_length: AtomicU64,
    recorded: AtomicU64,
    replayed: AtomicU64,
    allowed: AtomicU64,
    blocked: AtomicU64,
    violations: AtomicU64,
    store_failures: AtomicU64,
    store_is_failing: AtomicBool,
    warnings: AtomicU64,
    alerts: AtomicU64,
    other_mode: AtomicU64,
    unprocessed: AtomicU64,
    store_lead_seconds: AtomicU64,
    /// Why the time cannot be trusted, while it cannot.
    clock_fault: Mutex<Option<String>>,
    /// How many commits fell in each bucket, and beyond the last.
    commits: [AtomicU64; COMMIT_BUCKETS.len() + 1],
    commit_microseconds: AtomicU64,
    /// By rule, over the whole log.
    watched: Mutex<BTreeMap<String, u64>>,
    shadowed: Mutex<ShadowTotals>,
    /// By status code.
    refusals: Mutex<BTreeMap<u16, u64>>,
}

impl Metrics {
    pub(super) fn count_answer(&self, answer: &Answer) {
        if answer.replayed { &self.replayed } else { &self.recorded }.fetch_add(1, Relaxed);
        if let Some(verdict) = answer.verdict {
            if verdict == Verdict::Allow { &self.allowed } else { &self.blocked }.fetch_add(1, Relaxed);
        }
        self.violations.fetch_add(answer.violations, Relaxed);
        self.warnings.fetch_add(answer.warnings.len() as u64, Relaxed);
    }

    pub(super) fn count_other_mode(&self, items: u64) {
        self.other_mode.fetch_add(items, Relaxed);
    }

    pub(super) fn count_unprocessed(&self) {
        self.unprocessed.fetch_add(1, Relaxed);
    }

    pub(super) fn unprocessed(&self) -> u64 {
        self.unprocessed.load(Relaxed)
    }

    pub(super) fn set_unprocessed(&self, items: u64) {
        self.unprocessed.store(items, Relaxed);
    }

    pub(super) fn set_alerts(&self, alerts: u64) {
        self.alerts.store(alerts, Relaxed);
    }

    pub(super) fn set_store_lead(&self, lead: Span) {
        self.store_lead_seconds.store((lead.0 / Span::seconds(1).0) as u64, Relaxed);
    }

    pub(super) fn clock_fault(&self) -> Option<String> {
        self.clock_fault.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Returns the fault that there was.
    pub(super) fn replace_clock_fault(&self, fault: Option<String>) -> Option<String> {
        std::mem::replace(&mut self.clock_fault.lock().unwrap_or_else(PoisonError::into_inner), fault)
    }

    pub(super) fn count_commit(&self, took: Duration) {
        self.commits[COMMIT_BUCKETS.partition_point(|bound| *bound < took.as_secs_f64())].fetch_add(1, Relaxed);
        self.commit_microseconds.fetch_add(took.as_micros() as u64, Relaxed);
    }

    pub(super) fn count_refusal(&self, status: u16) {
        *self.refusals.lock().unwrap_or_else(PoisonError::into_inner).entry(status).or_default() += 1;
    }

    pub(super) fn count_store_failure(&self) {
        self.store_failures.fetch_add(1, Relaxed);
    }

    pub(super) fn set_store_working(&self, is_working: bool) {
        self.store_is_failing.store(!is_working, Relaxed);
    }

    pub(super) fn store_is_working(&self) -> bool {
        !self.store_is_failing.load(Relaxed)
    }

    pub(super) fn set_watched(&self, watched: &BTreeMap<String, u64>) {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner).clone_from(watched);
    }

    pub(super) fn set_log_length(&self, length: u64) {
        self.log_length.store(length, Relaxed);
    }

    pub(super) fn set_shadowed(&self, totals: &ShadowTotals) {
        let mut known = self.shadowed.lock().unwrap_or_else(PoisonError::into_inner);
        if known.count != totals.count {
            known.clone_from(totals);
        }
    }

    fn commit_samples(&self) -> Vec<(String, String)> {
        let bounds = COMMIT_BUCKETS.iter().map(f64::to_string).chain(["+Inf".to_owned()]);
        let (mut samples, mut total) = (Vec::new(), 0);
        for (bound, count) in bounds.zip(&self.commits) {
            total += count.load(Relaxed);
            samples.push((format!("_bucket{{le=\"{bound}\"}}"), total.to_string()));
        }
        let seconds = Duration::from_micros(self.commit_microseconds.load(Relaxed)).as_secs_f64();
        samples.extend([("_sum".to_owned(), seconds.to_string()), ("_count".to_owned(), total.to_string())]);
        samples
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut family = |name: &str, kind: &str, help: &str, samples: &[(String, String)]| {
            writeln!(out, "# HELP countersign_{name} {help}\n# TYPE countersign_{name} {kind}")?;
            samples.iter().try_for_each(|(labels, value)| writeln!(out, "countersign_{name}{labels} {value}"))
        };
        let sample = |labels: &str, count: &AtomicU64| (labels.to_owned(), count.load(Relaxed).to_string());
        let counters = [
            ("observations_total", "Observations that this gate recorded.", &self.recorded),
            ("replayed_total", "Observations that repeated an earlier one.", &self.replayed),
            ("violations_total", "Violations that this gate recorded.", &self.violations),
            ("store_failures_total", "Reads and writes of the store that failed.", &self.store_failures),
            ("warnings_total", "Warnings in this gate's answers.", &self.warnings),
            (
                "webhooks_other_mode_total",
                "Webhook items that were ignored for their mode, test or live.",
                &self.other_mode,
            ),
        ];
        counters.iter().try_for_each(|(name, help, count)| family(name, "counter", help, &[sample("", count)]))?;
        let verdicts = [sample("{verdict=\"allow\"}", &self.allowed), sample("{verdict=\"block\"}", &self.blocked)];
        family("decisions_total", "counter", "Payout requests that this gate judged.", &verdicts)?;
        let refusals = self.refusals.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let refusals = refusals.iter().map(|(status, count)| (format!("{{status=\"{status}\"}}"), count.to_string()));
        family("refusals_total", "counter", "Requests that were refused.", &refusals.collect::<Vec<_>>())?;
        let watched = self.watched.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let watched = watched.iter().map(|(rule, count)| (format!("{{rule=\"{rule}\"}}"), count.to_string()));
        family("watched", "gauge", "Payout requests in the log on which a watch rule held.", &Vec::from_iter(watched))?;
        let gauges = [
            ("log_length", "Observations in the log, from every gate.", &self.log_length),
            ("alerts", "Alerts on tickets, at the last count.", &self.alerts),
            (
                "webhooks_unprocessed",
                "Signed webhook items that could not be taken, from every gate.",
                &self.unprocessed,
            ),
            ("store_ahead_seconds", "How far the log's last time is ahead of the clock.", &self.store_lead_seconds),
        ];
        gauges.iter().try_for_each(|(name, help, count)| family(name, "gauge", help, &[sample("", count)]))?;
        let shadowed = self.shadowed.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let help = "Blocked payouts that went ahead in shadow mode, in the whole log.";
        family("shadowed", "gauge", help, &[(String::new(), shadowed.count.to_string())])?;
        let sums = shadowed.money().into_iter().map(|(code, sum)| (format!("{{currency=\"{code}\"}}"), sum));
        family("shadowed_amount", "gauge", "What they add up to.", &sums.collect::<Vec<_>>())?;
        let reasons =
            shadowed.reasons.iter().map(|(name, count)| (format!("{{reason=\"{name}\"}}"), count.to_string()));
        family("shadowed_reasons", "gauge", "How many of them had each reason.", &reasons.collect::<Vec<_>>())?;
        let is_sound = (String::new(), u8::from(self.clock_fault().is_none()).to_string());
        family("clock_ok", "gauge", "0 while no payout is allowed because the time cannot be trusted.", &[is_sound])?;
        let up = (String::new(), u8::from(self.store_is_working()).to_string());
        family("store_up", "gauge", "0 from a failure of the store until it takes a write.", &[up])?;
        family("commit_seconds", "histogram", "Time to make a batch durable.", &self.commit_samples())
    }
}
