//! Turns `ontology/*.dl` into crepe programs and a table of relations and rules.

mod check;
mod comparisons;
mod crepe;
mod emit;
mod inputs;
mod parse;
mod syntax;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=ontology");
    match compile() {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn compile() -> Result<(), String> {
    let mut ontology = syntax::Ontology::default();
    for file in [rule_files("ontology")?, rule_files("ontology/audit")?].concat() {
        let text = fs::read_to_string(&file).map_err(|cause| format!("{file}: {cause}"))?;
        parse::read(&mut ontology, &file, &text)?;
    }
    let strata = check::stratify(&ontology)?;
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    for (name, code) in [("ontology.rs", emit::ontology(&ontology, &strata)), ("audit.rs", emit::audit(&ontology))] {
        fs::write(out.join(name), code.to_string()).map_err(|cause| format!("{name}: {cause}"))?;
    }
    Ok(())
}

fn rule_files(folder: &str) -> Result<Vec<String>, String> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(|cause| format!("{folder}: {cause}"))? {
        let name = entry.map_err(|cause| format!("{folder}: {cause}"))?.file_name();
        if Path::new(&name).extension().is_some_and(|ending| ending == "dl") {
            files.push(format!("{folder}/{}", name.to_string_lossy()));
        }
    }
    files.sort();
    Ok(files)
}
