//! Asks the user's own model for a contract. The model is shown a task and its tools, and never a run.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::thread;

use serde::de::IgnoredAny;

use super::lint::{self, Flag};
use super::{Contract, file};
use crate::failure::Failure;
use crate::runs::source::{DOCUMENT_BYTES, Source};
use crate::runs::task::{Task, Tools};

const GUIDANCE: &str = include_str!("prompt.txt");
/// How many places in an answer are tried as the start of a contract.
const MOST_STARTS: usize = 256;

pub(crate) enum Draft {
    Sound(Contract),
    /// Valid, but with values that the task or the tools do not bear out.
    Flagged(Contract, Vec<Flag>),
    Invalid(Failure),
}

/// Asks once and, if the answer has faults, once more. `retrying` is told what they were.
pub(crate) fn draft(
    task: &Task,
    tools: &Tools,
    command: &str,
    retrying: impl FnOnce(&[String]),
) -> Result<Draft, Failure> {
    let schema = schemars::schema_for!(file::Latest).to_value();
    let (instruction, listed) = (&task.instruction, tools.to_json_lines());
    let prompt = format!("{GUIDANCE}\n# Task\n\n{instruction}\n\n# Tools\n\n{listed}\n\n# Schema\n\n{schema}\n");
    let answer = ask(command, &prompt)?;
    let errors: Vec<_> = match appraise(&answer, task, tools) {
        sound @ Draft::Sound(_) => return Ok(sound),
        Draft::Flagged(_, flags) => flags.iter().map(Flag::to_string).collect(),
        Draft::Invalid(failure) => vec![failure.to_string()],
    };
    retrying(&errors);
    let (first, errors) = (contract_in(&answer).unwrap_or(&answer), errors.join("\n- "));
    let again = "Answer again with the whole contract, and with these errors mended.";
    let prompt = format!("{prompt}\n# Your first answer\n\n{first}\n\n# Errors in it\n\n- {errors}\n\n{again}\n");
    Ok(appraise(&ask(command, &prompt)?, task, tools))
}

fn appraise(answer: &str, task: &Task, tools: &Tools) -> Draft {
    let name = "the model's answer".to_owned();
    let Some(text) = contract_in(answer) else { return Draft::Invalid(Failure::at(name, "it holds no JSON object")) };
    match Contract::parse(&Source { name, text: text.to_owned() }) {
        Err(failure) => Draft::Invalid(failure),
        Ok(contract) => match lint::flags(&contract, Some(task), Some(tools)) {
            flags if flags.is_empty() => Draft::Sound(contract),
            flags => Draft::Flagged(contract, flags),
        },
    }
}

/// Models wrap JSON in prose and fences. This is the last object with requirements or, for the sake of
/// its error, all from the first brace.
fn contract_in(answer: &str) -> Option<&str> {
    let (mut from, mut found) = (0, None);
    for _ in 0..MOST_STARTS {
        let Some(start) = answer[from..].find('{').map(|offset| from + offset) else { break };
        let mut values = serde_json::Deserializer::from_str(&answer[start..]).into_iter::<IgnoredAny>();
        from = start + if matches!(values.next(), Some(Ok(_))) { values.byte_offset() } else { 1 };
        found = Some(&answer[start..from]).filter(|text| text.contains("\"requirements\"")).or(found);
    }
    found.or_else(|| Some(&answer[answer.find('{')?..]))
}

/// Runs the command in the user's shell, with the prompt as its input.
fn ask(command: &str, prompt: &str) -> Result<String, Failure> {
    let fault = |cause: &dyn std::fmt::Display| Failure::at("the command given to --with", cause);
    let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    let spawned = Command::new(shell).args([flag, command]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|cause| fault(&cause))?;
    let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
        return Err(fault(&"it has no input or output"));
    };
    let prompt = prompt.to_owned();
    // The command may answer before it has read everything, or never read at all. Its exit code tells.
    thread::spawn(move || input.write_all(prompt.as_bytes()));
    let mut answer = Vec::new();
    let read = output.take(DOCUMENT_BYTES as u64 + 1).read_to_end(&mut answer);
    let too_long = answer.len() > DOCUMENT_BYTES;
    if too_long {
        let _ = child.kill();
    }
    match read.and(child.wait()).map_err(|cause| fault(&cause))? {
        _ if too_long => Err(fault(&format_args!("it wrote more than the limit of {DOCUMENT_BYTES} bytes"))),
        status if !status.success() => Err(fault(&format_args!("it failed ({status})"))),
        _ => String::from_utf8(answer).map_err(|_| fault(&"its output is not UTF-8")),
    }
}
