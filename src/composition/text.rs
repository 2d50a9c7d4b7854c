//! The composition, for people.

use std::io::{self, Write};

use super::callers::listed;
use super::{Composition, Effects, Powers};
use crate::render::terminal::{FAINT, HEADING, Safe};

/// `tokens` is None if no store was named.
pub(crate) fn write_text(out: &mut impl Write, composition: &Composition, tokens: Option<&[Powers]>) -> io::Result<()> {
    writeln!(out, "{HEADING}Kinds{HEADING:#}")?;
    for (kind, effects) in &composition.kinds {
        writeln!(out, "  {kind}")?;
        write_effects(out, effects)?;
    }
    let Some(tokens) = tokens else { return out.flush() };
    writeln!(out, "{HEADING}Tokens{HEADING:#}")?;
    if tokens.is_empty() {
        writeln!(out, "  The store has none in use.")?;
    }
    for powers in tokens {
        writeln!(out, "  {}  {FAINT}{}{FAINT:#}", Safe(&powers.token), Safe(powers.kinds.join(", ")))?;
        write_effects(out, &powers.effects)?;
        if !powers.trusted_with.is_empty() {
            writeln!(out, "      is trusted with  {}", powers.trusted_with.join(", "))?;
        }
        if let Some(warning) = powers.warning() {
            writeln!(out, "      warning: {} {warning}", Safe(&powers.token))?;
        }
    }
    out.flush()
}

fn write_effects(out: &mut impl Write, Effects { raises, lifts, .. }: &Effects) -> io::Result<()> {
    if raises.is_empty() && lifts.is_empty() {
        return writeln!(out, "      {FAINT}bears on no reason{FAINT:#}");
    }
    let lists = [("can raise", raises), ("can lift ", lifts)];
    let mut lists = lists.into_iter().filter(|(_, reasons)| !reasons.is_empty());
    lists.try_for_each(|(label, reasons)| writeln!(out, "      {label}  {}", listed(reasons)))
}
