//! A miscompile is planted in `lacec`, and `bisect` must name the one function that matters.

use serde_json::json;

use crate::support::Sandbox;

const PLACE: &str = "    if self.fold_checked(operator, left, right) is some(value)";

#[test]
#[ignore = "builds some fifteen mixed compilers"]
fn of_the_functions_that_a_wrong_multiplication_changes_one_is_named() {
    let sandbox = Sandbox::new();
    sandbox.report(&["bootstrap"], 0);
    let bug = "if operator is SignedMultiply | UnsignedMultiply and self.known(right) is some(16) {
        return self.integer(self.scalar_of(left), 0)
    }";
    let file = "compiler/src/core/builder.lace";
    let planted = format!("{bug}\n{PLACE}");
    sandbox.copy.replace(file, PLACE, &planted).unwrap();

    let report = sandbox.report(&["bisect"], 1);
    let [culprit] = &report["culprits"].as_array().unwrap()[..] else {
        panic!("{report:#}");
    };
    assert_eq!(culprit["unit"], "units/lexer.strings.ll");
    assert_eq!(culprit["functions"], json!(["lexer.Lexer.hex_digits"]));
    assert_eq!(report["fault"], "stage 2 writes another stage 3");
}
