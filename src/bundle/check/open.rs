//! Opens a bundle as a log, with its own policy and period, and each observation's original source.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::ProgressBar;

use super::release::Release;
use super::{Checked, Fault, Folder, parse, policies, read_manifest, seals};
use crate::Observation;
use crate::bundle::manifest::{Manifest, Origin};
use crate::bundle::package::Package;
use crate::bundle::{OBSERVATIONS, PACKAGE, POLICY, SOURCES};
use crate::failure::Failure;
use crate::input::{Feed, Input, Item, PolicyOrigin, ReadOptions, ReadReport, Replay, Stop};
use crate::model::text::quoted;

struct BundleFeed {
    path: PathBuf,
    manifest: Manifest,
    warnings: Vec<String>,
}

/// It checks the signature and the digests, but not the verdicts. `policy` replaces the bundle's.
pub(crate) fn open(path: &Path, mut options: ReadOptions, policy: Option<&Path>) -> Result<Replay, Failure> {
    let refused = |fault: Fault| refusal(path, &fault);
    let (manifest, text) = read_manifest(path)?.map_err(refused)?;
    let (folder, mut checked) = (Folder::of(path, &manifest), Checked::default());
    checked.part(|checked| seals::signature(&folder, &manifest, &text, None, checked));
    checked.part(|checked| seals::digests(&folder, &manifest, checked));
    if let Some(fault) = checked.faults.first() {
        return Err(refusal(path, fault));
    }
    let package: Package = folder.read(PACKAGE).and_then(|text| parse(PACKAGE, &text)).map_err(refused)?;
    let given = (policy.is_none() && !package.policy_from_log).then(|| policies::read(&folder, &package));
    let given = given.transpose().map_err(refused)?.and_then(|policies| policies.all.into_iter().next());
    options.zone = options.zone.or(package.zone());
    let warnings = warnings(&manifest, Release::of(&folder, &package));
    let (names, period) = (manifest.sources.iter().map(|it| it.file.clone()).collect(), manifest.bounds);
    let input = Input::fed(path, names, options, Arc::new(BundleFeed { path: path.to_owned(), manifest, warnings }));
    let replay = match (given, policy) {
        (Some(given), _) => Replay::under(input, given, PolicyOrigin::File(path.join(POLICY))),
        (None, Some(_)) => Replay::new(input, policy)?,
        (None, None) => Replay::following_the_log(input),
    };
    Ok(Replay { period: period.unwrap_or_default(), ..replay })
}

fn refusal(path: &Path, fault: &Fault) -> Failure {
    Failure::in_file(
        path,
        format_args!("the bundle does not check: {fault}; `countersign verify --bundle` lists every fault"),
    )
}

fn warnings(manifest: &Manifest, release: Release) -> Vec<String> {
    let of_ticket = manifest.ticket.iter().map(|ticket| {
        format!(
            "this bundle is an excerpt for ticket {}; it may judge other tickets otherwise than the log did",
            quoted(ticket)
        )
    });
    let of_period = manifest.bounds.iter().map(|period| {
        format!("this bundle is an excerpt, {period}; of other times it has only what those verdicts rest on")
    });
    let of_rules = (release != Release::This).then(|| {
        "this bundle was made under other built-in rules, and is judged here by today's; `countersign verify --bundle` \
         says where they differ"
            .to_owned()
    });
    of_ticket.chain(of_period).chain(of_rules).collect()
}

impl Feed for BundleFeed {
    fn observations(&self) -> u64 {
        self.manifest.counts.observations.saturating_add(self.manifest.counts.context)
    }

    fn read(
        &self,
        input: &Input,
        progress: &ProgressBar,
        each: &mut dyn FnMut(&Item) -> Result<(), Stop>,
    ) -> Result<ReadReport, Failure> {
        let (folder, refused) = (Folder::of(&self.path, &self.manifest), |fault: Fault| refusal(&self.path, &fault));
        let mut sources = folder.lines(SOURCES).map_err(refused)?;
        for line in progress.wrap_iter(folder.lines(OBSERVATIONS).map_err(refused)?) {
            let (number, text) = line.map_err(refused)?;
            let fault = |cause: &str| refused(Fault::new(SOURCES, cause).at(number));
            let (_, source) = sources.next().ok_or_else(|| fault("is missing"))?.map_err(refused)?;
            let origin: Origin<'static> = parse(SOURCES, &source).map_err(|fault| refused(fault.at(number)))?;
            let source = input.sources.iter().position(|source| source.name == origin.file);
            let source = source.ok_or_else(|| fault("names a file that the manifest does not list"))?;
            let observation = Observation::from_json_under(&String::from_utf8_lossy(&text), &input.vocabulary);
            let taken = observation.map_err(Stop::Refused).and_then(|observation| {
                each(&Item {
                    observation: &observation,
                    source,
                    line: origin.line,
                    record: (&origin.record, 0..origin.record.len()),
                    mapped_by: origin.mapped_by.as_ref().map(|(mapping, entry)| (&**mapping, &**entry)),
                    received_at: None,
                    before_wait: false,
                    upcoming: Default::default(),
                })
            });
            taken.map_err(|stop| match stop {
                Stop::Refused(error) => {
                    Failure::at(format_args!("{}:{number}", self.path.join(OBSERVATIONS).display()), error)
                }
                Stop::Failed(failure) => failure,
            })?;
        }
        let mut report = ReadReport::default();
        report.warnings.clone_from(&self.warnings);
        Ok(report)
    }
}
