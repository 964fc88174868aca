//! The front end for phy's ILs.

mod errors;
mod expressions;
mod programs;
mod tools;

/// An L25 module. Type 0 and the last procedure are the entry's, which has `locals` and `body`.
fn module(types: &str, globals: &str, procedures: &str, locals: &str, body: &str) -> String {
    format!(
        "(Module (TypeDefs (ProcTy (Int 8)) {types})\n(GlobalDefs {globals})\n\
         (ProcDefs {procedures}\n(ProcDef (Type 0) (Params) (Locals {locals}) (Stmts\n{body}))))"
    )
}
