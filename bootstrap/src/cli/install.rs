//! `bootlace install` and `bootlace uninstall`

use std::env;
use std::path::{Path, PathBuf};

use super::context::{Context, Outcome, absolute};
use super::dist::unproven;
use super::render::{self, shorten};
use crate::base::text::one_line;
use crate::{Delivery, Error, InstallRequest, Project, Result, Settings};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    place: Place,
    /// Rename the files that are in the way to NAME.old
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub(super) struct Place {
    /// The folder of the installation [default: `prefix` in the settings]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// Put this folder before the prefix, to make a package [default: $DESTDIR]
    #[arg(long, value_name = "DIR")]
    destdir: Option<PathBuf>,
}

impl Place {
    fn request(self, project: &Project, settings: &Settings) -> Result<InstallRequest> {
        let saved = settings.prefix.as_deref().map(|path| project.locate(path));
        let prefix = self.prefix.or(saved).ok_or_else(|| {
            Error::usage("there is no folder to install into")
                .help("pass `--prefix DIR`, or set `prefix` in the settings")
        })?;
        // Makefiles pass on an empty one.
        let inherited = env::var_os("DESTDIR").filter(|folder| !folder.is_empty());
        let destdir = self
            .destdir
            .as_deref()
            .or(inherited.as_ref().map(Path::new));
        Ok(InstallRequest {
            destdir: destdir.map(absolute).transpose()?,
            ..InstallRequest::new(absolute(&prefix)?)
        })
    }
}

pub(super) fn run(context: &Context, Arguments { place, force }: Arguments) -> Result<Outcome> {
    let session = context.session()?;
    let request = place.request(session.project(), &session.options().settings)?;
    let installation = match session.install_with(&InstallRequest { force, ..request })? {
        Delivery::Done(installation) => installation,
        Delivery::Unproven(proof) => return Ok(unproven(&proof, "installed")),
    };
    super::remote::note_share(&session);
    let mut text = String::new();
    for path in &installation.set_aside {
        text += &format!("what was in the way is now {}\n", shorten(path));
    }
    text += &format!(
        "installed {} files; the compiler is {}\n",
        installation.files.len(),
        one_line(&installation.compiler.to_string_lossy())
    );
    text += &render::audit(&installation.audit);
    Ok(Outcome::new(true, text, installation))
}

pub(super) fn uninstall(context: &Context, place: Place) -> Result<Outcome> {
    let project = context.project()?;
    let options = context.options(&project)?;
    let done = crate::uninstall(
        &project,
        &options,
        &place.request(&project, &options.settings)?,
    )?;
    let mut text = String::new();
    for path in &done.kept {
        let path = shorten(&done.prefix.join(path));
        text += &format!("kept {path}, which has changed since it was installed\n");
    }
    let dist = project.manifest.dist.as_ref();
    if dist.is_some_and(|dist| dist.after_install.is_some()) {
        text += "kept any files that `after-install` wrote and did not list in $added\n";
    }
    let (count, prefix) = (done.removed.len(), shorten(&done.prefix));
    text += &format!("removed {count} files from {prefix}\n");
    Ok(Outcome::new(true, text, done))
}
