//! `bootlace init`

use std::fs::File;
use std::io::{ErrorKind, Write};

use serde_json::{Value, json};

use super::context::{Context, Outcome, absolute};
use crate::base::error::IoContext;
use crate::{Error, MANIFEST_FILE, Result};

const STARTER: &str = include_str!("starter.toml");
const STARTER_NAME: &str = "mycc";
const SCHEMA: &str = include_str!("../../bootstrap.schema.json");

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
    let is_plain = |name: &&str| {
        name.chars()
            .all(|letter| letter.is_alphanumeric() || "-_.".contains(letter))
    };
    let name = folder
        .file_name()
        .and_then(|name| name.to_str())
        .filter(is_plain)
        .unwrap_or(STARTER_NAME);
    let mut file = match File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            return Err(Error::usage(format!("{} exists already", path.display()))
                .help("edit it, or name another file with `--manifest FILE`"));
        }
        other => other.cannot("write", &path)?,
    };
    file.write_all(STARTER.replace(STARTER_NAME, name).as_bytes())
        .cannot("write", &path)?;
    let text = format!(
        "wrote {}: fit it to your compiler, then run `bootlace bootstrap`\n",
        path.display()
    );
    Ok(Outcome::new(true, text, json!({ "manifest": path })))
}
