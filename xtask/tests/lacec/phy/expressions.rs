//! The meaning of each operator. `i8` to `f64` abbreviate the types, and `#` marks an integer.

use regex_lite::{Captures, Regex};

use super::module;
use crate::project::Project;

const MIN: i64 = i64::MIN;
const MAX: i64 = i64::MAX;

const fn bits(value: f64) -> i64 {
    value.to_bits().cast_signed()
}

/// Local 0 is an overflow flag.
const CASES: &[(&str, i64)] = &[
    // Arithmetic wraps at its type's width.
    ("(Add i8 #127 #1)", -128),
    ("(Add u8 #255 #2)", 1),
    ("(Sub u16 #0 #1)", 65535),
    ("(Mul i32 #65536 #32768)", i32::MIN as i64),
    ("(Neg i8 #-128)", -128),
    ("(Neg i64 #5)", -5),
    ("(Div i32 #-7 #2)", -3),
    ("(Mod i32 #-7 #2)", -1),
    ("(Div i64 #7 #-1)", -7),
    ("(Div i8 #-128 #-1)", -128),
    ("(Div i64 #-9223372036854775808 #-1)", MIN),
    ("(Mod i64 #-9223372036854775808 #-1)", 0),
    ("(Div u64 #-2 #2)", MAX),
    ("(Mod u8 #250 #7)", 5),
    ("(BitNot u8 #1)", 254),
    ("(BitAnd u64 #5000 #-4096)", 4096),
    ("(BitOr i16 #12 #10)", 14),
    ("(BitXor i16 #12 #10)", 6),
    // Shift counts are taken modulo 64, whatever the types.
    ("(Shl i64 #1 #65)", 2),
    ("(Shl u8 #255 #4)", 240),
    ("(Shl u32 #1 #32)", 0),
    ("(Shl u32 #1 (Add i8 #-64 #1))", 2),
    ("(Shr i8 #-128 #40)", -1),
    ("(Shr u8 #128 #7)", 1),
    ("(Shr i64 #-8 (Add u16 #1 #0))", -4),
    // The value, then the flag.
    ("(AddChck i8 #100 #100 (Local 0))", -56),
    ("(Copy (Local 0))", 1),
    ("(SubChck i32 #-5 #7 (Local 0))", -12),
    ("(Copy (Local 0))", 0),
    ("(SubChck i64 #-9223372036854775808 #1 (Local 0))", MAX),
    ("(Copy (Local 0))", 1),
    ("(MulChck i16 #181 #181 (Local 0))", 32761),
    ("(Copy (Local 0))", 0),
    ("(MulChck i64 #4294967296 #4294967296 (Local 0))", 0),
    ("(Copy (Local 0))", 1),
    // The stated type gives a comparison its sign, but never truncates.
    ("(Lt i64 #-1 #0)", 1),
    ("(Lt u64 #-1 #0)", 0),
    ("(Le i32 #3 #3)", 1),
    ("(Lt i32 #3 #3)", 0),
    ("(Lt i8 (Add i8 #100 #0) #200)", 1),
    ("(Eq u8 (Add u8 #1 #0) #257)", 0),
    ("(Eq i8 (Add i32 #256 #0) #0)", 0),
    ("(Eq u32 (Add i32 #-1 #0) (Add u32 #-1 #0))", 1),
    ("(Lt i64 (Add i8 #-1 #0) (Add u8 #255 #0))", 1),
    ("(Eq (Ptr) (Nil) #0)", 1),
    ("(Lt (Ptr) (Nil) (Reinterp (Ptr) i64 #-1))", 1),
    ("(Eq (Ptr) (ProcVal 0) (ProcVal 0))", 1),
    ("(Eq u64 (ProcVal 0) (ProcVal 1))", 0),
    ("(Not #256)", 0),
    ("(Not (Nil))", 1),
    ("(Add i8 (Not #0) (Eq u8 #1 #1))", 2),
    // An operand of another width is extended by its own sign, or truncated.
    ("(Add u64 (Add i8 #-1 #0) #0)", -1),
    ("(Add i64 (Add u8 #-1 #0) #0)", 255),
    ("(Add u8 (Add i32 #513 #0) #0)", 1),
    ("(Add u64 (Nil) #7)", 7),
    // Conversions.
    ("(Zext i32 i8 #-1)", 255),
    ("(Sext u32 u8 #255)", 0xffff_ffff),
    ("(Trunc i8 u32 #511)", -1),
    ("(Zext u8 i64 #258)", 2),
    ("(Trunc i64 i32 #-3)", -3),
    ("(Reinterp u16 i16 #-1)", 65535),
    ("(Reinterp u32 f32 1.0)", 0x3f80_0000),
    ("(Reinterp i64 f64 -0.0)", MIN),
    ("(Conv i32 f64 -2.9)", -2),
    ("(Conv i8 f32 1e+16)", 127),
    ("(Conv i64 f64 -inf)", MIN),
    ("(Conv u64 f64 +inf)", -1),
    ("(Conv u64 f64 1e19)", -8_446_744_073_709_551_616),
    ("(Conv u8 f64 -5.0)", 0),
    ("(Conv i64 f64 nan)", 0),
    ("(Eq f64 nan nan)", 0),
    ("(Le f32 nan 1.0)", 0),
    ("(Lt f64 .5 (FloatVal 1))", 1),
    ("(Le f32 (Demote f32 f64 0.1) 0.1)", 1),
];

const FLOAT_CASES: &[(&str, f64)] = &[
    ("(Add f64 0.1 0.2)", 0.1 + 0.2),
    ("(Sub f64 1.0 inf)", f64::NEG_INFINITY),
    ("(Mul f32 0.1 3.0)", (0.1_f32 * 3.0) as f64),
    ("(Div f64 1.0 -0.0)", f64::NEG_INFINITY),
    ("(Neg f64 0.0)", -0.0),
    ("(Conv f64 i64 #9007199254740993)", 9_007_199_254_740_992.0),
    ("(Conv f64 u64 #-1)", u64::MAX as f64),
    ("(Conv f32 i8 #-3)", -3.0),
    ("(Demote f32 f64 0.1)", 0.1_f32 as f64),
    ("(Promote f64 f32 0.1)", 0.1_f32 as f64),
    ("(Reinterp f32 i32 #1069547520)", 1.5),
];

fn expand(expression: &str, integer: &str) -> String {
    let types = Regex::new(r"\b([iuf])(8|16|32|64)\b").unwrap();
    let expression = types.replace_all(expression, |found: &Captures| {
        let size = found[2].parse::<u32>().unwrap() / 8;
        match &found[1] {
            "i" => format!("(Int {size})"),
            "u" => format!("(UInt {size})"),
            _ => format!("(Float {size})"),
        }
    });
    let integers = Regex::new(r"#(-?\d+)").unwrap();
    integers.replace_all(&expression, integer).into_owned()
}

/// Runs every case in one program, which writes each result as eight bytes.
fn check(integer: &str, level: &str) {
    let integers = CASES.iter().map(|&(code, value)| ("i64", code, value));
    let floats = FLOAT_CASES.iter();
    let floats = floats.map(|&(code, value)| ("f64", code, bits(value)));
    let cases: Vec<_> = integers.chain(floats).collect();
    let mut body = String::new();
    for (ty, code, _) in &cases {
        body += &expand(&format!("(Store {ty} (Addr (Local 1)) {code})\n"), integer);
        body += "(Call (Proc 1) (Addr (Local 1)) (IntVal 8))\n";
    }
    let source = module(
        "(ProcTy (Int 8) (Int 8)) (ProcTy (Void) (Ptr) (Int 8))",
        "",
        r#"(Import (Type 1) "core.test") (Import (Type 2) "core.write")"#,
        "(UInt 1) (Int 8)",
        &(body + "(Return (IntVal 0))"),
    );
    let project = Project::with("cases.phy", source);
    let build = format!("lacec build --source L25 {level} cases.phy");
    project.run(&build).success();
    let output = project.command(project.path("cases")).output().unwrap();
    let (results, _) = output.stdout.as_chunks();
    assert_eq!(results.len(), cases.len());
    for ((_, code, expected), &result) in cases.iter().zip(results) {
        assert_eq!(i64::from_le_bytes(result), *expected, "{code} at {level}");
    }
}

#[test]
fn operators_on_constants() {
    check("(IntVal $1)", "-O0");
    check("(IntVal $1)", "-O2");
}

#[test]
fn operators_on_values_that_lacec_cannot_fold() {
    check("(Call (Proc 0) (IntVal $1))", "-O0");
}
