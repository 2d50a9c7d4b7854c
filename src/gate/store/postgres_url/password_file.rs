//! libpq's password file, whose lines are `host:port:database:user:password`.

use std::fs;
use std::path::{Path, PathBuf};

use super::parameters::Parameters;

pub(super) struct PasswordFile(String);

impl PasswordFile {
    /// It is empty if there is no file, or one that cannot be used.
    pub(super) fn read(parameters: &Parameters, home: Option<&Path>, warn: &mut dyn FnMut(&str)) -> Self {
        let stated = parameters.get("passfile").map(PathBuf::from);
        let usual = || Some(home?.join(".pgpass")).filter(|path| path.is_file());
        let Some(path) = stated.or_else(usual) else { return Self(String::new()) };
        let cause = match fs::read(&path) {
            Ok(_) if is_open_to(&path, 0o077) => "other users can read it; run chmod 600 on it".to_owned(),
            Ok(bytes) => return Self(String::from_utf8_lossy(&bytes).into_owned()),
            Err(cause) => cause.to_string(),
        };
        warn(&format!("the password file {} is not used: {cause}", path.display()));
        Self(String::new())
    }

    /// From the first line whose first four fields are these, or `*`.
    pub(super) fn password_for(&self, wanted: [&str; 4]) -> Option<String> {
        let lines = self.0.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#'));
        lines.map(fields).find_map(|fields| {
            let is_match = wanted.iter().zip(&fields).all(|(wanted, field)| field == "*" || field == wanted);
            fields.into_iter().nth(wanted.len()).filter(|_| is_match)
        })
    }
}

/// A backslash takes the meaning from the colon or backslash after it.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut letters) = (Vec::new(), String::new(), line.chars());
    while let Some(letter) = letters.next() {
        match letter {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(letters.next().unwrap_or(letter)),
            _ => field.push(letter),
        }
    }
    fields.push(field);
    fields
}

/// Whether the file has any of these permission bits.
#[cfg(unix)]
pub(super) fn is_open_to(path: &Path, bits: u32) -> bool {
    use std::os::unix::fs::PermissionsExt;
    fs::metadata(path).is_ok_and(|file| file.permissions().mode() & bits != 0)
}

#[cfg(not(unix))]
pub(super) fn is_open_to(_: &Path, _: u32) -> bool {
    false
}
