//! The part of LLVM's C API that is used, looked up in libLLVM at run time.
//!
//! The process is short-lived, so nothing that LLVM allocates is ever disposed of.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use anyhow::{Context, Result};
use lace_llvm::{Sysroot, Target};
use libloading::Library;

/// A pointer to one of LLVM's objects.
pub type Handle = *mut c_void;
pub type Text = *const c_char;

macro_rules! c_api {
    ($($field:ident = $symbol:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Llvm {
            library: &'static Library,
            $(pub $field: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Llvm {
            fn bind(library: &'static Library) -> Result<Self> {
                Ok(Self {
                    library,
                    // SAFETY: each signature below is the one in LLVM's `llvm-c` headers.
                    $($field: *unsafe { library.get(stringify!($symbol).as_bytes()) }?,)*
                })
            }
        }
    };
}

c_api! {
    get_version = LLVMGetVersion(*mut c_uint, *mut c_uint, *mut c_uint);
    on_fatal_error = LLVMInstallFatalErrorHandler(extern "C" fn(Text));
    create_context = LLVMContextCreate() -> Handle;
    on_diagnostic = LLVMContextSetDiagnosticHandler(Handle, extern "C" fn(Handle, Handle), Handle);
    diagnostic_text = LLVMGetDiagInfoDescription(Handle) -> Text;
    diagnostic_severity = LLVMGetDiagInfoSeverity(Handle) -> c_int;
    discard_value_names = LLVMContextSetDiscardValueNames(Handle, c_int);
    error_text = LLVMGetErrorMessage(Handle) -> Text;

    read_file = LLVMCreateMemoryBufferWithContentsOfFile(Text, *mut Handle, *mut Text) -> c_int;
    buffer_start = LLVMGetBufferStart(Handle) -> *const u8;
    buffer_size = LLVMGetBufferSize(Handle) -> usize;
    parse_ir = LLVMParseIRInContext(Handle, Handle, *mut Handle, *mut Text) -> c_int;
    verify_module = LLVMVerifyModule(Handle, c_int, *mut Text) -> c_int;
    print_module = LLVMPrintModuleToString(Handle) -> Text;
    write_bitcode = LLVMWriteBitcodeToMemoryBuffer(Handle) -> Handle;
    set_module_name = LLVMSetModuleIdentifier(Handle, Text, usize);
    source_name = LLVMGetSourceFileName(Handle, *mut usize) -> Text;
    set_source_name = LLVMSetSourceFileName(Handle, Text, usize);
    module_triple = LLVMGetTarget(Handle) -> Text;
    set_module_triple = LLVMSetTarget(Handle, Text);
    set_data_layout = LLVMSetModuleDataLayout(Handle, Handle);

    find_back_end = LLVMGetTargetFromTriple(Text, *mut Handle, *mut Text) -> c_int;
    create_machine = LLVMCreateTargetMachine(Handle, Text, Text, Text, c_int, c_int, c_int) -> Handle;
    data_layout = LLVMCreateTargetDataLayout(Handle) -> Handle;
    emit = LLVMTargetMachineEmitToMemoryBuffer(Handle, Handle, c_int, *mut Text, *mut Handle) -> c_int;

    create_pass_options = LLVMCreatePassBuilderOptions() -> Handle;
    vectorize_loops = LLVMPassBuilderOptionsSetLoopVectorization(Handle, c_int);
    vectorize_blocks = LLVMPassBuilderOptionsSetSLPVectorization(Handle, c_int);
    run_passes = LLVMRunPasses(Handle, Text, Handle, Handle) -> Handle;

    first_function = LLVMGetFirstFunction(Handle) -> Handle;
    next_function = LLVMGetNextFunction(Handle) -> Handle;
    first_variable = LLVMGetFirstGlobal(Handle) -> Handle;
    next_variable = LLVMGetNextGlobal(Handle) -> Handle;
    is_declaration = LLVMIsDeclaration(Handle) -> c_int;
    linkage = LLVMGetLinkage(Handle) -> c_int;
    section = LLVMGetSection(Handle) -> Text;
    value_name = LLVMGetValueName2(Handle, *mut usize) -> Text;
    comdat = LLVMGetComdat(Handle) -> Handle;
    set_comdat = LLVMSetComdat(Handle, Handle);
    comdat_named = LLVMGetOrInsertComdat(Handle, Text) -> Handle;
    set_comdat_selection = LLVMSetComdatSelectionKind(Handle, c_int);
}

impl Llvm {
    pub fn load(sysroot: &Sysroot) -> Result<Self> {
        let failure = || format!("cannot load {}", sysroot.library.display());
        // SAFETY: libLLVM's initialisers only register its options and passes.
        let library = unsafe { Library::new(&sysroot.library) }.with_context(failure)?;
        Self::bind(Box::leak(Box::new(library))).with_context(failure)
    }

    pub fn version(&self) -> String {
        let (mut major, mut minor, mut patch) = (0, 0, 0);
        // SAFETY: the three pointers are to live integers.
        unsafe { (self.get_version)(&mut major, &mut minor, &mut patch) };
        format!("{major}.{minor}.{patch}")
    }

    /// Registers the one back end that `target` needs; all of them would slow every start.
    pub fn initialize(&self, target: Target) -> Result<()> {
        let back_end = match target {
            Target::X86Linux | Target::X86Windows => "X86",
            Target::ArmLinux => "AArch64",
        };
        for part in [
            "TargetInfo",
            "Target",
            "TargetMC",
            "AsmPrinter",
            "AsmParser",
        ] {
            let symbol = format!("LLVMInitialize{back_end}{part}");
            // SAFETY: every `LLVMInitialize*` takes nothing, returns nothing and may be repeated.
            unsafe {
                self.library
                    .get::<unsafe extern "C" fn()>(symbol.as_bytes())?()
            };
        }
        Ok(())
    }
}

/// Copies a string that LLVM returned.
///
/// # Safety
/// `text` is null or points to a NUL-terminated string.
pub unsafe fn string(text: Text) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .trim_end()
        .to_owned()
}
