//! Tests of stage 2 that the suite's single files cannot express.

mod command_line;
mod debugger;
mod errors;
mod phy;
mod project;
mod units;
mod verifier;
