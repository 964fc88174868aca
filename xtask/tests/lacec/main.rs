//! Tests of stage 2 that the suite's single files cannot express.

mod bitcode;
mod cache;
mod command_line;
mod cores;
mod debugger;
mod errors;
mod format;
mod grammar;
mod imports;
mod interrupts;
mod library;
mod outputs;
mod phy;
mod processors;
mod project;
mod units;
mod verifier;
