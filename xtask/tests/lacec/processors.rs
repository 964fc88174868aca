//! The runtime on a processor that has only what every x86-64 has.

use xtask::platform::available;

use crate::project::Project;

#[test]
#[ignore = "needs qemu-user"]
fn memory_is_copied_without_avx() {
    if !available("qemu-x86_64").unwrap() {
        return;
    }
    let source = include_str!("../../../stdlib/tests/memory_routines.lace");
    let project = Project::with("a.lace", source);
    let build = "lacec build a.lace -O2 --target x86_64-unknown-linux-gnu";
    project.run(build).success();
    project.run("qemu-x86_64 -cpu qemu64 ./a").success();
}
