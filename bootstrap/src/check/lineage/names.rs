//! What the names of programs and files commonly mean.

/// What a program does with the files that it reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Program {
    /// It has many files open that have nothing to do with each other.
    Shell,
    Make,
    /// It copies files, one after another.
    Copier,
    /// It packs files, or unpacks them under their old names.
    Packer,
    /// It passes on its input, whole or in part.
    Filter,
    /// It prints its arguments.
    Printer,
    /// It runs the first file that it is given.
    Interpreter,
    Other,
}

const PROGRAMS: [(Program, &str); 7] = [
    (Program::Shell, "ash bash dash ksh mksh sh zsh"),
    (Program::Make, "bmake gmake make ninja samu"),
    (Program::Copier, "cp ginstall install ln mv"),
    (Program::Packer, "bsdtar cpio jar pax rsync tar unzip zip"),
    (
        Program::Filter,
        "ar awk base bzip cat cut dd egrep expand fgrep gawk grep gunzip gzip head iconv mawk nawk \
         objcopy od paste patch ranlib sed sort strip tac tail tee tr uniq xxd xz zcat zstd",
    ),
    (Program::Printer, "echo printf"),
    (
        Program::Interpreter,
        "bun chez csi deno dotnet escript gforth gsi guile java ld-linux lua luajit mono node nodejs \
         ocamlrun perl php pypy python qemu racket ruby sbcl scheme tclsh valgrind wasmtime wine",
    ),
];

const HEADERS: &str = "h hh hpp hxx inc inl def mli pxd vapi";
const GRAMMARS: &str = "g g4 gperf l lemon lex mll mly peg re rl y ypp yy";
/// Languages that it takes a compiler to translate. Assembly is not among them.
const LANGUAGES: &str = "adb c c++ cc cpp cr cs cxx d f f90 go hs java kt m ml nim pas pp rs scala sml swift ts vala zig";
const OBJECTS: &str = "a bc beam class cma cmo cmx cmxa dll dylib elc fasl gch jar lib lo o obj pch ppu pyc rlib so wasm zo";
const DOCUMENTS: &str = "1 3 adoc html info man md pdf pod rst tex texi texinfo txt";
/// The scripts and tables that code is commonly made from.
const GENERATORS: &str = "asdl awk csv dat data def idl in json list lst lua pl proto py rb sed sh spec tab tbl tcl td tmpl toml tpl tsv txt xml yaml yml";
const BUILD_FILES: &str = "ac am cmake m4 mak mk";
const WRAPPERS: &str = "ar objcopy zip";
const LINKERS: &str = "ld ld.bfd ld.gold ld.lld lld mold";
/// Programs that spell a file's bytes as numbers, so that it can be embedded.
const DUMPERS: &str = "hexdump od xxd";
/// Commands that make no file out of another.
const IDLE: &str =
    ": [ [[ cd chmod curl done echo exit false fi mkdir printf rm test touch true wget";
const REPORTS: &str = "log sum trs";
/// Folders whose sources are not the compiler's.
const ASIDES: &str = "bench benchmarks demo demos doc docs example examples samples spec t test testdata tests testsuite";
/// How the names start of what a build compiles only to see whether it can.
const PROBES: &str = "check cmake conf feature have m4 probe test try";
/// What a compiler only puts into its output.
const LINKED: &str = "a h lib o obj";
const C_COMPILERS: &str = "c++ cc clang clang++ g++ gcc tcc";

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

impl Program {
    pub fn named(name: &str) -> Program {
        let is_emulator = |family| name.starts_with(family).then_some(family);
        let family = is_emulator("qemu").or(is_emulator("ld-linux"));
        let name = family.unwrap_or(plain_name(name));
        let found = PROGRAMS.iter().find(|(_, names)| is_among(name, names));
        found.map_or(Program::Other, |(program, _)| *program)
    }

    /// For a program that copies or packs only when its arguments say so.
    pub fn packing(arguments: &[String]) -> Option<Program> {
        let (program, rest) = arguments.split_first()?;
        let is_packing = |pair: &[String]| match (plain_name(file_name(program)), &*pair[0]) {
            ("cmake", "--install") => true,
            ("cmake", "-P") => file_name(&pair[1]) == "cmake_install.cmake",
            ("cmake", "-E") => pair[1].starts_with("copy") || pair[1] == "tar",
            ("python", "-m") => is_among(&pair[1], "tarfile zipapp zipfile"),
            _ => false,
        };
        rest.windows(2).any(is_packing).then_some(Program::Packer)
    }

    /// Whether what it writes is what it read, rather than a translation.
    pub fn is_carrier(self) -> bool {
        matches!(self, Program::Copier | Program::Packer | Program::Filter)
    }
}

/// `gcc` for `x86_64-linux-gnu-gcc-12`, and `python` for `python3.11`.
pub fn plain_name(program: &str) -> &str {
    let is_version = |letter: char| letter.is_ascii_digit() || ".-".contains(letter);
    let name = program.trim_end_matches(is_version);
    name.rsplit('-').next().unwrap_or(name)
}

pub fn is_c_compiler(program: &str) -> bool {
    is_among(plain_name(program), C_COMPILERS)
}

pub fn is_linker(program: &str) -> bool {
    is_among(plain_name(program), LINKERS)
}

pub fn is_dumper(program: &str) -> bool {
    is_among(program, DUMPERS)
}

pub fn is_idle(program: &str) -> bool {
    is_among(program, IDLE)
}

pub fn is_loader(program: &str) -> bool {
    program.starts_with("ld-") || program.starts_with("ld.so")
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Empty if there is none.
pub fn extension(path: &str) -> &str {
    let parts = file_name(path).rsplit_once('.');
    let parts = parts.filter(|(stem, _)| !stem.is_empty());
    parts.map_or("", |(_, extension)| extension)
}

pub fn without_extension(path: &str) -> &str {
    match extension(path) {
        "" => path,
        extension => &path[..path.len() - extension.len() - 1],
    }
}

pub fn is_header(extension: &str) -> bool {
    is_among(extension, HEADERS)
}

pub fn is_grammar(extension: &str) -> bool {
    is_among(extension, GRAMMARS)
}

pub fn is_language(extension: &str) -> bool {
    is_among(extension, LANGUAGES) || is_grammar(extension)
}

pub fn is_object(extension: &str) -> bool {
    is_among(extension, OBJECTS)
}

pub fn is_document(extension: &str) -> bool {
    is_among(extension, DOCUMENTS)
}

/// Whether it is for people to read, like a manual or a log.
pub fn is_prose(extension: &str) -> bool {
    is_document(extension) || is_among(extension, REPORTS)
}

pub fn lies_aside(path: &str) -> bool {
    let mut folders = path.rsplit('/').skip(1);
    folders.any(|folder| is_among(folder, ASIDES))
}

pub fn is_probe(path: &str) -> bool {
    let mut words = path.split(['/', '-', '_', '.']);
    words.any(|word| {
        PROBES
            .split(' ')
            .any(|start| word.to_lowercase().starts_with(start))
    })
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn stem(path: &str) -> &str {
    without_extension(file_name(path))
}

pub fn may_generate(extension: &str) -> bool {
    is_among(extension, GENERATORS) || is_grammar(extension)
}

pub fn is_build_file(extension: &str) -> bool {
    is_among(extension, BUILD_FILES)
}

pub fn is_cmake_script(path: &str) -> bool {
    file_name(path) == "CMakeLists.txt" || extension(path) == "cmake"
}

/// A tarball ships what these give, so that its users need no Autoconf. None of that is compiled code.
pub fn is_input_of_autotools(path: &str) -> bool {
    is_among(file_name(path), "configure.ac configure.in Makefile.am")
}

/// Whether `program` can put any file into an object or a library.
pub fn is_wrapper(program: &str) -> bool {
    is_among(plain_name(program), WRAPPERS)
}

pub fn is_linked(extension: &str) -> bool {
    is_among(extension, LINKED)
}

pub fn is_shared_library(path: &str) -> bool {
    file_name(path).split('.').skip(1).any(|part| part == "so")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_known_under_any_version_and_target() {
        assert_eq!(Program::named("python3.11"), Program::Interpreter);
        assert_eq!(Program::named("qemu-x86_64"), Program::Interpreter);
        assert_eq!(Program::named("x86_64-linux-gnu-ar"), Program::Filter);
        assert_eq!(Program::named("x86_64-linux-gnu-ld.bfd"), Program::Other);
        assert!(is_c_compiler("x86_64-linux-gnu-gcc-12") && !is_c_compiler("pcc"));
    }

    #[test]
    fn a_leading_dot_starts_no_extension() {
        assert_eq!(extension("a.b/.depend"), "");
        assert_eq!(without_extension("a.b/parse.tab.c"), "a.b/parse.tab");
    }
}
