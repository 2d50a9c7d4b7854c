//! A policy's own rules: loading them, recording them in a log, and reading what they declare.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use super::{Policy, file};
use crate::model::text::quoted;
use crate::model::{Field, Kind, Vocabulary};
use crate::ontology::{Purpose, RELATIONS, Switches};
use crate::own_rules::{OWN_RULES, OwnRules, RuleFile};
use crate::{Error, Observation, limits};

impl Policy {
    /// Reads a policy that may name rule files. `read_file` is given each name in `rules`, as it is written.
    ///
    /// ```
    /// use countersign::{Engine, Policy};
    ///
    /// let rules = r#"
    ///     event return.received(order: order);
    ///     block return_first "{order} has not come back" <- payout(order), !return.received(order);
    /// "#;
    /// let ron = r#"Policy(name: "shop", currencies: ["USD"], rules: ["shop.dl"])"#;
    /// let mut engine = Engine::new(Policy::from_ron_with_rules(ron, |_name| Ok(rules.to_owned()))?);
    ///
    /// let line = r#"{"id": "o1", "kind": "return.received", "payload": {"order": "A-7"}}"#;
    /// let returned = engine.policy().read_observation(line)?;
    /// assert!(!engine.observe(&returned)?.is_redelivery());
    /// # Ok::<(), countersign::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Policy`]. For faults in rule files its cause spans several lines, and shows each with a caret.
    pub fn from_ron_with_rules(
        text: &str,
        mut read_file: impl FnMut(&str) -> io::Result<String>,
    ) -> Result<Self, Error> {
        let fault = |cause| Error::Policy { line: None, cause: format!("field `rules`: {cause}") };
        let (policy, names) = file::read(text)?;
        if names.is_empty() {
            return Ok(policy);
        }
        if names.len() > limits::RULE_FILES {
            return Err(fault(format!("it passes the limit of {} files", limits::RULE_FILES)));
        }
        let (mut files, mut bytes) = (Vec::<RuleFile>::new(), 0);
        for name in names {
            if files.iter().any(|file| file.name == name) {
                return Err(fault(format!("{} is listed twice", quoted(&name))));
            }
            let text = read_file(&name).map_err(|cause| fault(format!("cannot read {}: {cause}", quoted(&name))))?;
            bytes += text.len();
            if bytes > limits::RULE_BYTES {
                return Err(fault(format!("the files pass the limit of {} bytes in all", limits::RULE_BYTES)));
            }
            files.push(RuleFile { name, text: text.strip_prefix('\u{feff}').unwrap_or(&text).to_owned() });
        }
        let reasons = RELATIONS.iter().filter(|relation| matches!(relation.purpose, Purpose::Reason { .. }));
        let reasons: Vec<_> = reasons.filter_map(|relation| relation.purpose.name()).collect();
        let rules = OwnRules::load(files, &reasons)?;
        Ok(Self { vocabulary: Arc::new(rules.vocabulary()), rules: Some(Arc::new(rules)), ..policy })
    }

    /// As [`Observation::from_json`], but it also takes the kinds that this policy's rules declare,
    /// and the observation serializes with its declared fields.
    ///
    /// # Errors
    /// Also if a declared field is missing or has a value of another type.
    pub fn read_observation(&self, json: &str) -> Result<Observation, Error> {
        let observation = Observation::from_json_under(json, &self.vocabulary)?;
        self.check_declarations(&observation)?;
        Ok(observation)
    }

    /// Refuses an undeclared kind, and fields that do not fit their declaration.
    #[inline(always)]
    pub(crate) fn check_declarations(&self, observation: &Observation) -> Result<(), Error> {
        let may_have_fields = self.rules.as_ref().is_some_and(|rules| rules.may_have_fields(observation));
        if may_have_fields || observation.kind() == Kind::Declared { self.check_declared(observation) } else { Ok(()) }
    }

    fn check_declared(&self, observation: &Observation) -> Result<(), Error> {
        let is_declared = || self.rules.as_ref().is_some_and(|rules| rules.relation_for(observation).is_some());
        if observation.kind() == Kind::Declared {
            if observation.is_erasure() {
                return Ok(());
            }
            if !is_declared() {
                return Err(self.vocabulary.unknown_kind(observation.kind_name()));
            }
        }
        self.rules.as_ref().map_or(Ok(()), |rules| rules.check_fields(observation))
    }

    pub(crate) fn vocabulary(&self) -> &Arc<Vocabulary> {
        &self.vocabulary
    }

    pub(crate) fn rule_files(&self) -> &[RuleFile] {
        self.rules.as_ref().map_or(&[], |rules| rules.files())
    }

    /// The built-in rules that these names mean, and those of the names that mean own rules.
    pub(crate) fn rules_named(&self, names: &[String]) -> Result<(Switches, Vec<String>), String> {
        let is_own = |name: &&String| {
            *name == OWN_RULES || self.rules.as_ref().is_some_and(|rules| !rules.clauses_meant_by(name).is_empty())
        };
        let is_built_in = |name: &&String| !is_own(name) || Switches::without(std::slice::from_ref(name)).is_ok();
        let built_in: Vec<_> = names.iter().filter(is_built_in).cloned().collect();
        Ok((Switches::without(&built_in)?, names.iter().filter(is_own).cloned().collect()))
    }

    /// Whether the two have the same text, and the same text in each rule file.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.text.trim() == other.text.trim() && self.rule_files() == other.rule_files()
    }

    /// The payload of the `policy.changed` that brings this policy in.
    #[cfg(feature = "gate")]
    pub(crate) fn change_payload(&self) -> serde_json::Value {
        use serde_json::json;
        let files: BTreeMap<_, _> = self.rule_files().iter().map(|file| (&file.name, &file.text)).collect();
        if files.is_empty() { json!({"policy": self.text}) } else { json!({"policy": self.text, "rules": files}) }
    }

    /// The policy that a `policy.changed` brings in.
    pub(crate) fn from_change(change: &Observation) -> Result<Self, Error> {
        let text = change.text(Field::Policy).ok_or_else(|| Error::field("policy", "is missing"))?;
        let mut files: BTreeMap<String, String> =
            change.rule_files().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let lack = "the payload's `rules` must be an object that gives its text";
        let policy = Self::from_ron_with_rules(text, |name| files.remove(name).ok_or_else(|| io::Error::other(lack)));
        policy.map_err(|error| Error::field("policy", error.to_string()))
    }
}
