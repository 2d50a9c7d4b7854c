//! Turns `ontology/*.dl` into crepe programs and a table of relations and rules.

mod check;
mod emit;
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
    for file in rule_files()? {
        let text = fs::read_to_string(&file).map_err(|cause| format!("{file}: {cause}"))?;
        ontology.read(&file, &text)?;
    }
    let strata = check::stratify(&ontology)?;
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let code = emit::ontology(&ontology, &strata).to_string();
    fs::write(out.join("ontology.rs"), code).map_err(|cause| cause.to_string())
}

fn rule_files() -> Result<Vec<String>, String> {
    let mut files = Vec::new();
    for entry in fs::read_dir("ontology").map_err(|cause| format!("ontology: {cause}"))? {
        let name = entry.map_err(|cause| format!("ontology: {cause}"))?.file_name();
        if Path::new(&name).extension().is_some_and(|ending| ending == "dl") {
            files.push(format!("ontology/{}", name.to_string_lossy()));
        }
    }
    files.sort();
    Ok(files)
}
