//! `bootlace install`

use std::path::PathBuf;

use super::context::{Context, Outcome, absolute};
use super::dist::unproven;
use crate::{Delivery, Error, Result};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The folder to install into [default: `prefix` in the settings]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
}

pub(super) fn run(context: &Context, arguments: Arguments) -> Result<Outcome> {
    let session = context.session()?;
    let saved = session
        .options()
        .settings
        .prefix
        .as_ref()
        .map(|prefix| session.project().root.join(prefix));
    let prefix = arguments.prefix.or(saved).ok_or_else(|| {
        Error::usage("there is no folder to install into")
            .help("pass `--prefix DIR`, or set `prefix` in the settings")
    })?;
    Ok(match session.install(&absolute(&prefix)?)? {
        Delivery::Done(installation) => {
            let text = format!(
                "installed {} files; the compiler is {}\n",
                installation.files.len(),
                installation.compiler.display()
            );
            Outcome::new(true, text, installation)
        }
        Delivery::Unproven(proof) => unproven(&proof, "installed"),
    })
}
