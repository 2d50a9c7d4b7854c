//! `explain`, `export`, `verify --bundle` and `report`. The page's behaviour is tested in `browser/`.

mod bundles;
mod compact;
mod evidence;
mod explain;
mod logs;
mod money;
mod own_bundles;
mod own_rules;
mod periods;
#[path = "../engine/random_logs.rs"]
mod random_logs;
mod redaction;
#[path = "../support/mod.rs"]
mod support;
mod tampering;
mod text;
