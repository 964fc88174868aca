//! Finds, reads and parses the files of a program.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result, fail};
use crate::source::{Position, Source};
use crate::syntax::{self, ast};

const MAX_SOURCE_BYTES: u64 = 1 << 30;

/// The first file's module, which no import can name.
pub const FIRST_MODULE: &str = "";
pub const SUPPORT_MODULE: &str = "runtime.support";
pub const FORMAT_MODULE: &str = "std.fmt";
pub const OPERATORS_MODULE: &str = "std.internal.operators";

pub struct File {
    pub source: &'static Source,
    pub syntax: ast::File,
    /// The dotted name of the file's module.
    pub module: String,
    /// The module that each import stands for.
    pub imported_modules: Vec<String>,
    /// The file's own dotted path, which names its unit.
    pub unit: String,
}

impl File {
    pub fn in_runtime(&self) -> bool {
        self.module.starts_with("runtime.")
    }

    fn declares_extern(&self) -> bool {
        self.syntax
            .declarations
            .iter()
            .any(|declaration| match &declaration.kind {
                ast::DeclarationKind::Variable { external, .. } => *external,
                ast::DeclarationKind::Procedure(procedure) => {
                    procedure.linkage == ast::Linkage::Extern
                }
                _ => false,
            })
    }
}

/// Loads `first` and all that it needs. `root` holds `stdlib/` and `runtime/`.
pub fn load(first: &Path, root: &Path) -> Result<&'static [File]> {
    let folder = first.parent().unwrap_or(Path::new(""));
    let mut loader = Loader {
        folder,
        root,
        files: Vec::new(),
        modules: HashMap::new(),
        followed: 0,
        bytes: 0,
    };
    let name = first.file_name().unwrap_or_default().to_string_lossy();
    loader.read(first, name.into_owned(), FIRST_MODULE, None)?;
    loader.follow_imports()?;
    let hosted = loader
        .files
        .iter()
        .any(|file| !file.in_runtime() && file.declares_extern());
    let entry = if hosted {
        "runtime.hosted_linux"
    } else {
        "runtime.freestanding_linux"
    };
    for module in [SUPPORT_MODULE, FORMAT_MODULE, OPERATORS_MODULE, entry] {
        loader.load_module(module, None)?;
    }
    loader.follow_imports()?;
    for import in loader
        .files
        .iter_mut()
        .flat_map(|file| &mut file.imported_modules)
    {
        if import == "runtime.entry" {
            *import = entry.to_owned();
        }
    }
    Ok(loader.files.leak())
}

struct Loader<'a> {
    folder: &'a Path,
    root: &'a Path,
    files: Vec<File>,
    /// The module of each file that has been read.
    modules: HashMap<PathBuf, String>,
    /// How many of `files` have had their imports loaded.
    followed: usize,
    bytes: u64,
}

impl Loader<'_> {
    fn follow_imports(&mut self) -> Result<()> {
        while let Some(file) = self.files.get(self.followed) {
            let places = file.syntax.imports.iter().map(|import| import.path[0].at);
            let imports: Vec<_> = file.imported_modules.iter().cloned().zip(places).collect();
            self.followed += 1;
            // Which module `runtime.entry` is depends on all the others, so `load` sees to it.
            for (module, at) in imports
                .iter()
                .filter(|(module, _)| module != "runtime.entry")
            {
                self.load_module(module, Some(*at))?;
            }
        }
        Ok(())
    }

    fn load_module(&mut self, module: &str, at: Option<Position>) -> Result<()> {
        let (base, stem) = match module.split_once('.') {
            Some(("std", rest)) => (self.root, format!("stdlib/{}", rest.replace('.', "/"))),
            Some(("runtime", _)) => (self.root, module.replace('.', "/")),
            _ => (self.folder, module.replace('.', "/")),
        };
        let paths = files_of_module(base, &stem);
        if paths.is_empty() {
            let path = base.join(&stem).display().to_string();
            return Err(Error::new(
                at,
                format!(
                    "cannot find the module `{module}`: there is no {path}.lace, and no .lace \
                        file in {path}/"
                ),
            ));
        }
        paths
            .into_iter()
            .try_for_each(|path| self.read(&base.join(&path), path, module, at))
    }

    fn read(
        &mut self,
        path: &Path,
        portable_path: String,
        module: &str,
        at: Option<Position>,
    ) -> Result<()> {
        let unreadable = |error| Error::new(at, format!("cannot read {}: {error}", path.display()));
        match self
            .modules
            .insert(path.to_owned(), module.to_owned())
            .as_deref()
        {
            None => {}
            Some(earlier) if earlier == module => return Ok(()),
            Some(FIRST_MODULE) => {
                return Err(Error::new(
                    at,
                    "the first file cannot be imported".to_owned(),
                ));
            }
            Some(earlier) => {
                return Err(Error::new(
                    at,
                    format!("{portable_path} is already part of the module `{earlier}`"),
                ));
            }
        }
        self.bytes += fs::metadata(path).map_err(unreadable)?.len();
        if self.bytes > MAX_SOURCE_BYTES {
            return Err(Error::new(
                at,
                format!(
                    "with {}, the program has more than 1 GiB of source",
                    path.display()
                ),
            ));
        }
        let stem = portable_path
            .strip_suffix(".lace")
            .unwrap_or(&portable_path);
        let unit = match stem.strip_prefix("stdlib/") {
            Some(rest) if module.starts_with("std.") => format!("std/{rest}").replace('/', "."),
            _ => stem.replace('/', "."),
        };
        let source = Source::new(
            path.display().to_string(),
            portable_path,
            &fs::read(path).map_err(unreadable)?,
        )?;
        let syntax = syntax::parse(source)?;
        let imported_modules = syntax
            .imports
            .iter()
            .map(module_name)
            .collect::<Result<_>>()?;
        self.files.push(File {
            source,
            syntax,
            module: module.to_owned(),
            imported_modules,
            unit,
        });
        Ok(())
    }
}

/// The paths below `base`, sorted, of the module whose own path there is `stem`.
fn files_of_module(base: &Path, stem: &str) -> Vec<String> {
    let single = format!("{stem}.lace");
    if base.join(&single).is_file() {
        return vec![single];
    }
    let entries = fs::read_dir(base.join(stem))
        .into_iter()
        .flatten()
        .flatten();
    // Editors keep lock files and backups under hidden names.
    let entries = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let paths = entries.map(|entry| format!("{stem}/{}", entry.file_name().to_string_lossy()));
    let mut paths: Vec<String> = paths
        .filter(|path| path.ends_with(".lace") && !base.join(path).is_dir())
        .collect();
    paths.sort();
    paths
}

fn module_name(import: &ast::Import) -> Result<String> {
    let name = import
        .path
        .iter()
        .map(|part| part.text)
        .collect::<Vec<_>>()
        .join(".");
    Ok(match name.as_str() {
        "std" | "runtime" => fail!(
            import.path[0].at,
            "`{name}` is a folder of modules; import one of them"
        ),
        "runtime.os" => "runtime.linux".to_owned(),
        "runtime.platform" => format!("runtime.linux_{}", std::env::consts::ARCH),
        _ => name,
    })
}
