//! `bootlace clean`

use indicatif::HumanBytes;

use super::context::{Context, Outcome};
use super::render::shorten;
use crate::Result;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn run(context: &Context, Arguments { dry_run }: Arguments) -> Result<Outcome> {
    let project = context.project()?;
    let cleaning = crate::clean_up(&project, &context.options(&project)?, dry_run)?;
    let (removed, freed) = match dry_run {
        true => ("would remove", "would free"),
        false => ("removed", "freed"),
    };
    let mut text = String::new();
    for removal in &cleaning.removed {
        let (path, size) = (shorten(&removal.path), HumanBytes(removal.bytes));
        text += &format!("{removed} {path} ({size})\n");
    }
    for path in &cleaning.kept {
        text += &format!("kept {}, which Bootlace did not write\n", shorten(path));
    }
    text += &format!("{freed} {}\n", HumanBytes(cleaning.freed_bytes));
    Ok(Outcome::new(true, text, cleaning))
}
