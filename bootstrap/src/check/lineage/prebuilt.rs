//! Did object code among the sources go into the stage?

use std::collections::BTreeSet;

use super::flows::{Edge, Node, Nodes, files_among};
use super::names;
use super::survey::Survey;
use crate::exec::trace::Use;

/// How ELF files, static libraries, LLVM bitcode and WebAssembly start.
const MAGIC: [&[u8]; 4] = [b"\x7fELF", b"!<arch>\n", b"BC\xc0\xde", b"\0asm"];

pub fn find<'a>(
    survey: &Survey<'a>,
    ingredients: &Nodes,
    output_kinds: &BTreeSet<&str>,
) -> BTreeSet<&'a str> {
    let graph = survey.graph;
    let run = survey.used_by(|_| true, &[Use::Run]);
    let is_code = |id: &usize| {
        let file = &graph.files[*id];
        let has_magic = || {
            let content = survey.subject.content_of(&file.path);
            MAGIC.iter().any(|magic| content.starts_with(magic))
        };
        let is_source_code =
            || output_kinds.contains(file.extension()) || run.contains(id) || has_magic();
        file.is_binary
            && survey.sources.contains(&Node::File(*id))
            && match file.is_source() {
                true => names::is_object(file.extension()) || is_source_code(),
                false => names::is_object(file.extension()),
            }
    };
    let code = files_among(ingredients).filter(is_code).map(Node::File);
    // An object may come out of a tarball, but `objcopy` and `zip` also wrap plain data as one.
    let is_unpacked = |edge: &Edge| match edge.from {
        Node::Process(process) if names::is_wrapper(&graph.processes[process].name) => false,
        _ => survey.is_carried(edge),
    };
    let packed = survey.flows.before(code, is_unpacked);
    let files = files_among(&packed).map(|file| &graph.files[file]);
    let sources = files.filter(|file| file.is_source());
    sources.map(|file| file.path.as_str()).collect()
}
