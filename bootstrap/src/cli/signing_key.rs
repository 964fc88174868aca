//! Reads the key that `--sign` names, and asks for its passphrase.

use std::env;
use std::path::Path;

use super::context::{Context, absolute};
use crate::base::text::one_line;
use crate::{Error, Result, SigningKey};

const PASSPHRASE_VARIABLE: &str = "BOOTLACE_PASSPHRASE";

pub(super) fn read(context: &Context, path: Option<&Path>) -> Result<Option<SigningKey>> {
    let read = |path| SigningKey::read(&absolute(path)?, || passphrase(context, path));
    path.map(read).transpose()
}

fn passphrase(context: &Context, key: &Path) -> Result<String> {
    if let Ok(given) = env::var(PASSPHRASE_VARIABLE) {
        return Ok(given);
    }
    let shown = one_line(&key.to_string_lossy());
    let typed = rpassword::prompt_password(format!("passphrase for {shown}: "));
    context.cancel.check()?;
    typed.map_err(|_| {
        Error::usage(format!("{shown} has a passphrase, and none was typed")).help(format!(
            "run this in a terminal, or set {PASSPHRASE_VARIABLE}"
        ))
    })
}
