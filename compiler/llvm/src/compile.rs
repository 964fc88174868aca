//! Takes one file of IR through LLVM: parse, verify, optimise, emit.

use std::ffi::{CStr, CString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::slice;

use anyhow::{Context, Result, ensure};
use lace_llvm::Target;

use crate::api::{Handle, Llvm, Text, string};
use crate::arguments::{Options, Product};
use crate::sections;

// Values of the C API's enumerations.
const RETURN_STATUS: c_int = 2;
const POSITION_INDEPENDENT: c_int = 2;
const DEFAULT_CODE_MODEL: c_int = 0;
const ASSEMBLY_FILE: c_int = 0;
const OBJECT_FILE: c_int = 1;
const WARNING: c_int = 1;

pub fn compile(
    llvm: &Llvm,
    source: &Path,
    product: Product,
    options: &Options,
) -> Result<&'static [u8]> {
    let module = Module::parse(llvm, source)?;
    let translate = || {
        module.verify()?;
        let machine = module.aim_at(module.target(options.target)?, options.level)?;
        if matches!(product, Product::Object | Product::Assembly) {
            module.drop_local_names();
        }
        module.optimize(machine, options.level)?;
        match product {
            Product::Ir => Ok(module.text()),
            Product::Bitcode => Ok(module.bitcode()),
            Product::Object | Product::Assembly => {
                sections::separate(llvm, module.handle);
                module.emit(machine, product)
            }
        }
    };
    translate().with_context(|| source.display().to_string())
}

pub fn verify(llvm: &Llvm, source: &Path) -> Result<()> {
    let verdict = Module::parse(llvm, source)?.verify();
    verdict.with_context(|| source.display().to_string())
}

/// A parsed module. Its handles stay valid for the life of the process.
struct Module<'a> {
    llvm: &'a Llvm,
    context: Handle,
    handle: Handle,
}

impl<'a> Module<'a> {
    fn parse(llvm: &'a Llvm, source: &Path) -> Result<Self> {
        let path = CString::new(source.as_os_str().as_bytes())?;
        let (mut buffer, mut handle, mut message) = (null_mut(), null_mut(), null());
        // SAFETY: each out-parameter is read only on the outcome that sets it, and `llvm` outlives
        // every call that can raise a diagnostic.
        unsafe {
            let context = (llvm.create_context)();
            (llvm.on_fatal_error)(fail);
            (llvm.on_diagnostic)(context, diagnose, (&raw const *llvm).cast_mut().cast());
            let read = (llvm.read_file)(path.as_ptr(), &mut buffer, &mut message) == 0;
            ensure!(
                read,
                "cannot read {}: {}",
                source.display(),
                string(message)
            );
            let parsed = (llvm.parse_ir)(context, buffer, &mut handle, &mut message) == 0;
            ensure!(parsed, "LLVM rejects the IR:\n{}", string(message));

            // LLVM names a module after its path, and would write that into the output.
            (llvm.set_module_name)(handle, c"".as_ptr(), 0);
            if CStr::from_ptr((llvm.source_name)(handle, &mut 0)) == path.as_c_str() {
                (llvm.set_source_name)(handle, c"".as_ptr(), 0);
            }
            Ok(Self {
                llvm,
                context,
                handle,
            })
        }
    }

    fn verify(&self) -> Result<()> {
        let mut message = null();
        // SAFETY: the module is valid, and LLVM sets `message`.
        unsafe {
            let sound = (self.llvm.verify_module)(self.handle, RETURN_STATUS, &mut message) == 0;
            ensure!(
                sound,
                "LLVM's verifier rejects the IR:\n{}",
                string(message)
            );
        }
        Ok(())
    }

    /// The target that the command line or the module names, else the host.
    fn target(&self, requested: Option<Target>) -> Result<Target> {
        // SAFETY: every module has a triple, if only an empty one.
        let stated = unsafe { string((self.llvm.module_triple)(self.handle)) };
        if stated.is_empty() {
            return requested.map_or_else(Target::host, Ok);
        }
        let stated: Target = stated.parse()?;
        let requested = requested.unwrap_or(stated);
        ensure!(
            requested == stated,
            "the IR is for {stated}, but --target is {requested}"
        );
        Ok(stated)
    }

    /// Gives the module the target's triple and data layout, and returns the target machine.
    fn aim_at(&self, target: Target, level: u8) -> Result<Handle> {
        let llvm = self.llvm;
        llvm.initialize(target)?;
        let triple = CString::new(target.triple())?;
        // The baseline of each architecture, so that the output owes nothing to this machine.
        let (cpu, features) = match target {
            Target::X86Linux | Target::X86Windows => (c"x86-64", c""),
            Target::ArmLinux => (c"generic", c"+neon"),
        };
        let (mut back_end, mut message) = (null_mut(), null());
        // SAFETY: the strings outlive the calls, and `back_end` is read only when it was found.
        unsafe {
            let found = (llvm.find_back_end)(triple.as_ptr(), &mut back_end, &mut message) == 0;
            ensure!(found, "{}", string(message));
            let machine = (llvm.create_machine)(
                back_end,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                level.into(),
                POSITION_INDEPENDENT,
                DEFAULT_CODE_MODEL,
            );
            (llvm.set_module_triple)(self.handle, triple.as_ptr());
            (llvm.set_data_layout)(self.handle, (llvm.data_layout)(machine));
            Ok(machine)
        }
    }

    /// Spares the passes the work of naming the values that they make.
    fn drop_local_names(&self) {
        // SAFETY: the context is valid, and parsing, which needs the names, is over.
        unsafe { (self.llvm.discard_value_names)(self.context, 1) }
    }

    fn optimize(&self, machine: Handle, level: u8) -> Result<()> {
        let llvm = self.llvm;
        let pipeline = CString::new(format!("default<O{level}>"))?;
        // SAFETY: the module is verified, and the machine was made for it.
        unsafe {
            let options = (llvm.create_pass_options)();
            (llvm.vectorize_loops)(options, (level >= 2).into());
            (llvm.vectorize_blocks)(options, (level >= 2).into());
            let error = (llvm.run_passes)(self.handle, pipeline.as_ptr(), machine, options);
            ensure!(error.is_null(), "{}", string((llvm.error_text)(error)));
        }
        Ok(())
    }

    fn text(&self) -> &'static [u8] {
        // SAFETY: LLVM returns a NUL-terminated string, which is never freed.
        unsafe { CStr::from_ptr((self.llvm.print_module)(self.handle)) }.to_bytes()
    }

    fn bitcode(&self) -> &'static [u8] {
        // SAFETY: the module is valid, and LLVM returns a buffer.
        unsafe { self.contents((self.llvm.write_bitcode)(self.handle)) }
    }

    /// # Safety
    /// `buffer` is one of LLVM's memory buffers, and is never freed.
    unsafe fn contents(&self, buffer: Handle) -> &'static [u8] {
        let llvm = self.llvm;
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts((llvm.buffer_start)(buffer), (llvm.buffer_size)(buffer)) }
    }

    fn emit(&self, machine: Handle, product: Product) -> Result<&'static [u8]> {
        let llvm = self.llvm;
        let kind = if product == Product::Object {
            OBJECT_FILE
        } else {
            ASSEMBLY_FILE
        };
        let (mut buffer, mut message) = (null_mut(), null());
        // SAFETY: `buffer` is read only on success, and is never freed.
        unsafe {
            let emitted = (llvm.emit)(machine, self.handle, kind, &mut message, &mut buffer) == 0;
            ensure!(emitted, "{}", string(message));
            Ok(self.contents(buffer))
        }
    }
}

/// Warnings are fatal too: with one, LLVM drops malformed debug information and carries on.
extern "C" fn diagnose(diagnostic: Handle, llvm: Handle) {
    // SAFETY: LLVM passes a live diagnostic, and the pointer that `Module::parse` registered.
    unsafe {
        let llvm = &*llvm.cast::<Llvm>();
        if (llvm.diagnostic_severity)(diagnostic) <= WARNING {
            fail((llvm.diagnostic_text)(diagnostic));
        }
    }
}

extern "C" fn fail(reason: Text) {
    // SAFETY: LLVM passes a NUL-terminated string.
    eprintln!("lace-llvm: error: {}", unsafe { string(reason) });
    crate::leave(1)
}
