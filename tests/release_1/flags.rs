//! Every command, argument and flag, as the binary's own help lists them. `outputs` runs them.

use crate::harness::{Offered, Workspace, assert_still_offered};

const GATE_COMMANDS: [&str; 2] = ["serve", "token"];

#[test]
fn every_command_keeps_its_arguments_and_flags() {
    let mut offered = Offered::new();
    describe_command(&Workspace::new(), "countersign", &mut offered);
    let of_the_gate = |line: &String| line.split(' ').nth(1).is_some_and(|command| GATE_COMMANDS.contains(&command));
    let (gate, others): (Offered, Offered) = offered.into_iter().partition(of_the_gate);
    assert_still_offered("flags.txt", &others);
    if cfg!(feature = "gate") {
        assert_still_offered("gate-flags.txt", &gate);
    }
}

fn describe_command(workspace: &Workspace, command: &str, offered: &mut Offered) {
    offered.insert(command.to_owned());
    let help = workspace.run(&format!("{} -h", command.trim_start_matches("countersign")));
    let mut position = 0;
    for (heading, entry) in entries(&help) {
        let words: Vec<_> = entry.split_whitespace().map(|word| word.trim_end_matches(',')).collect();
        let mut traits = settings(&entry);
        let names: Vec<String> = if heading == "Commands:" {
            if words[0] != "help" {
                describe_command(workspace, &format!("{command} {}", words[0]), offered);
            }
            continue;
        } else if heading == "Arguments:" {
            position += 1;
            traits.extend(words[0].starts_with('[').then(|| "is optional".to_owned()));
            traits.extend(words[0].ends_with("...").then(|| "repeats".to_owned()));
            vec![format!("argument {position}")]
        } else {
            let names: Vec<_> =
                words.iter().take_while(|word| word.starts_with('-')).map(|&word| word.into()).collect();
            let takes_a_value = words.get(names.len()).is_some_and(|word| word.starts_with('<'));
            traits.push(if takes_a_value { "takes a value" } else { "is a switch" }.to_owned());
            names
        };
        for name in names {
            offered.insert(format!("{command} {name}"));
            offered.extend(traits.iter().map(|feature| format!("{command} {name} {feature}")));
        }
    }
}

/// Each entry of a help page on one line, with the heading that it stands under.
fn entries(help: &str) -> Vec<(&str, String)> {
    const DEEPEST_ENTRY: usize = 6;
    let (mut entries, mut heading) = (Vec::<(&str, String)>::new(), "");
    for line in help.lines().filter(|line| !line.trim().is_empty()) {
        let text = line.trim();
        match line.len() - line.trim_start().len() {
            0 => heading = line,
            1..=DEEPEST_ENTRY => entries.push((heading, text.to_owned())),
            _ => entries.last_mut().into_iter().for_each(|(_, entry)| *entry += &format!(" {text}")),
        }
    }
    entries
}

/// An entry's default, environment variable and possible values. A default that is told in words is left out.
fn settings(entry: &str) -> Vec<String> {
    let mut settings = Vec::new();
    for (opening, verb) in [("[default: ", "defaults to"), ("[env: ", "reads"), ("[possible values: ", "accepts")] {
        let Some((values, _)) = entry.split_once(opening).and_then(|(_, rest)| rest.split_once(']')) else { continue };
        if verb == "accepts" || !values.contains(' ') {
            settings.extend(values.split(", ").map(|value| format!("{verb} {value}")));
        }
    }
    settings
}
