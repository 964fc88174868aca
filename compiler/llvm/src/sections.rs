//! Gives each definition a section of its own, so that the linker can drop the unused ones.
//!
//! The C API has no switch for `-ffunction-sections`. A comdat of one member has the same effect,
//! in ELF and COFF alike, and takes the function's jump tables along.

use std::collections::HashSet;
use std::ffi::c_int;
use std::iter;

use crate::api::{Handle, Llvm};

// Values of `LLVMLinkage` and `LLVMComdatSelectionKind`.
const EXTERNAL: c_int = 0;
const LINK_ONCE_ODR: c_int = 3;
const WEAK_ODR: c_int = 6;
const INTERNAL: c_int = 8;
const KEEP_ANY: c_int = 0;
const KEEP_ALL: c_int = 3;

pub fn separate(llvm: &Llvm, module: Handle) {
    // SAFETY: the module is valid, each handle comes from its own lists, and nothing is removed.
    unsafe {
        let list = |first: Handle, next: unsafe extern "C" fn(Handle) -> Handle| {
            let present = |value: Handle| (!value.is_null()).then_some(value);
            iter::successors(present(first), move |&value| present(next(value)))
        };
        let definitions: Vec<Handle> = list((llvm.first_function)(module), llvm.next_function)
            .chain(list((llvm.first_variable)(module), llvm.next_variable))
            .filter(|&value| (llvm.is_declaration)(value) == 0)
            .collect();
        let taken: HashSet<Handle> = definitions
            .iter()
            .map(|&value| (llvm.comdat)(value))
            .collect();

        for value in definitions {
            let selection = match (llvm.linkage)(value) {
                EXTERNAL | INTERNAL => KEEP_ALL,
                LINK_ONCE_ODR | WEAK_ODR => KEEP_ANY,
                _ => continue,
            };
            let mut name_length = 0;
            let name = (llvm.value_name)(value, &mut name_length);
            let section = (llvm.section)(value);
            let placed = !(llvm.comdat)(value).is_null() || (!section.is_null() && *section != 0);
            if placed || name_length == 0 {
                continue;
            }
            let comdat = (llvm.comdat_named)(module, name);
            if !taken.contains(&comdat) {
                (llvm.set_comdat_selection)(comdat, selection);
                (llvm.set_comdat)(value, comdat);
            }
        }
    }
}
