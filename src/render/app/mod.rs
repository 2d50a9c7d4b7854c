//! Studio's web app as one HTML page, which reads its data from a server or carries it inside.
//!
//! The scripts are ES modules, so that each can be checked alone. The page has them joined into one, without their
//! `import` lines. So no two may declare the same name, and each comes after those whose constants it reads on loading.

mod pack;

use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::terminal::Safe;
use pack::{PackedValues, data_block};

macro_rules! joined {
    ($folder:literal: $($file:literal)*) => { concat!($(include_str!(concat!($folder, "/", $file))),*) };
}

const STYLE: &str = joined!("style": "base.css" "frame.css" "parts.css" "screens.css" "phone.css" "print.css");
const MODULES: &str = joined!("script":
    "dom.js" "patch.js" "app.js" "route.js" "words.js" "server.js" "unpack.js" "file.js" "parts.js" "tags.js" "dialog.js"
    "review.js" "request.js" "inbox.js" "actions.js" "attention.js" "tickets.js" "proof.js" "timeline.js" "ticket.js"
    "chart.js" "overview.js" "audit.js" "frame.js" "signin.js" "screens.js" "sites.js" "live.js" "main.js"
);
const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E\
    %3Crect width='24' height='24' rx='6' fill='%232f54c9'/%3E\
    %3Cpath d='m6.5 12.5 4 4 7-9' fill='none' stroke='white' stroke-width='2.5'/%3E%3C/svg%3E";

static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let mut in_import = false;
    let is_kept = |line: &&str| {
        let is_import = in_import || line.starts_with("import ");
        in_import = is_import && !line.ends_with(';');
        !is_import
    };
    MODULES.lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect()
});

/// The app for a server: its HTML, and the Content-Security-Policy to send with it.
#[cfg(feature = "gate")]
pub(crate) fn served() -> (&'static str, &'static str) {
    static SERVED: LazyLock<(String, String)> = LazyLock::new(|| {
        (page("Countersign Studio", None, html! {}), policy() + "; connect-src 'self'; frame-ancestors 'none'")
    });
    (&SERVED.0, &SERVED.1)
}

/// The app as a file, which loads nothing from the network.
#[derive(Default)]
pub(crate) struct AppFile {
    values: PackedValues,
}

impl AppFile {
    /// Packs a value that the browser parses only when it is needed, and returns its number.
    pub(crate) fn put(&mut self, value: &impl Serialize) -> usize {
        self.values.add(serde_json::to_value(value).unwrap_or_default())
    }

    /// `head` is what the browser reads on opening. Its `type` says which screens to show.
    pub(crate) fn render(&self, title: &str, head: &impl Serialize) -> String {
        let head = data_block("head", &serde_json::to_string(head).unwrap_or_default());
        page(title, Some(&policy()), html! { (head) (self.values.blocks()) })
    }
}

fn policy() -> String {
    let [script, style] = [SCRIPT.as_str(), STYLE].map(|text| STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src data:; \
         base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
}

fn page(title: &str, policy: Option<&str>, data: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="generator" content="Countersign";
                @if let Some(policy) = policy { meta http-equiv="Content-Security-Policy" content=(policy); }
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (Safe(title)) }
                link rel="icon" href=(ICON);
                style { (PreEscaped(STYLE)) }
            }
            body {
                noscript { p.notice { "This page needs JavaScript." } }
                (data)
                "\n"
                script type="module" { (PreEscaped(SCRIPT.as_str())) }
            }
        }
    };
    page.into_string() + "\n"
}
