//! A locale that sorts and formats unlike C. Many containers have none, so one is compiled.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Locales with a decimal comma and translated messages come first.
const PREFERRED: [&str; 3] = ["de_", "fr_", "en_"];

const COMPILED: &str = "xx_XX";

/// The variables that select it, with `LC_ALL` first. `folder` takes a compiled one.
pub fn other(folder: &Path) -> Option<Vec<(&'static str, String)>> {
    if let Some(name) = installed() {
        return Some(vec![("LC_ALL", name)]);
    }
    compile(folder)?;
    let folder = folder.to_str()?.to_owned();
    Some(vec![("LC_ALL", COMPILED.to_owned()), ("LOCPATH", folder)])
}

fn installed() -> Option<String> {
    let output = Command::new("locale").arg("-a").output().ok()?;
    let names = String::from_utf8_lossy(&output.stdout);
    let starting = |start: &&str| names.lines().find(|name| name.starts_with(start));
    let any = || names.lines().find(|name| name.contains('_'));
    PREFERRED
        .iter()
        .find_map(starting)
        .or_else(any)
        .map(str::to_owned)
}

/// ASCII, sorted as a dictionary is, with a decimal comma.
fn compile(folder: &Path) -> Option<()> {
    let mut codes: Vec<u8> = (0..=127).collect();
    let characters: String = codes
        .iter()
        .map(|code| format!("<U{code:04X}> /x{code:02x}\n"))
        .collect();
    codes.sort_by_key(|code| {
        (
            code.is_ascii_alphanumeric(),
            code.to_ascii_lowercase(),
            code.is_ascii_uppercase(),
        )
    });
    let order: String = codes
        .iter()
        .map(|code| format!("<U{code:04X}>\n"))
        .collect();
    let charmap = format!(
        "<code_set_name> ANSI_X3.4-1968\n<escape_char> /\nCHARMAP\n{characters}END CHARMAP\n"
    );
    let definition = format!(
        "LC_CTYPE\nEND LC_CTYPE\n\
         LC_COLLATE\norder_start forward\n{order}UNDEFINED\norder_end\nEND LC_COLLATE\n\
         LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n"
    );
    fs::create_dir_all(folder).ok()?;
    fs::write(folder.join("charmap"), charmap).ok()?;
    fs::write(folder.join("definition"), definition).ok()?;
    // It warns of the missing categories and exits 1, so the caller's probe is what judges the result.
    let mut localedef = Command::new("localedef");
    localedef
        .args(["-c", "-f", "./charmap", "-i", "./definition"])
        .arg(folder.join(COMPILED));
    localedef.current_dir(folder).output().ok().map(drop)
}
