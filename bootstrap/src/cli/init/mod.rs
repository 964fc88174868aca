//! `bootlace init`

mod draft;
mod survey;

use std::fs::File;
use std::io::{ErrorKind, Write};

use serde_json::{Value, json};

use super::context::{Context, Outcome, absolute};
use crate::base::error::IoContext;
use crate::{Error, MANIFEST_FILE, Result};

const SCHEMA: &str = include_str!("../../../bootstrap.schema.json");

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Print the manifest's JSON Schema, for editors, and write nothing
    #[arg(long)]
    schema: bool,
}

pub(super) fn run(context: &Context, arguments: Arguments) -> Result<Outcome> {
    if arguments.schema {
        let json: Value = serde_json::from_str(SCHEMA).expect("the schema is JSON");
        return Ok(Outcome::new(true, SCHEMA.to_owned(), json));
    }
    let path = context
        .flags
        .manifest
        .clone()
        .unwrap_or_else(|| MANIFEST_FILE.into());
    let folder = absolute(&path)?.with_file_name("");
    let name = folder
        .file_name()
        .and_then(|name| name.to_str())
        .filter(|name| survey::is_plain(name))
        .unwrap_or(draft::STAND_IN_NAME);
    let found = survey::survey(&folder, name);
    let mut file = match File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            return Err(Error::usage(format!("{} exists already", path.display()))
                .help("edit it, or name another file with `--manifest FILE`"));
        }
        other => other.cannot("write", &path)?,
    };
    file.write_all(draft::draft(&found).as_bytes())
        .cannot("write", &path)?;
    let text = format!(
        "wrote {} for {}\nfit it to your compiler, then run `bootlace bootstrap`\n",
        path.display(),
        draft::summary(&found)
    );
    Ok(Outcome::new(true, text, json!({ "manifest": path })))
}
