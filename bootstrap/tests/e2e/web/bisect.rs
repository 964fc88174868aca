//! Bisect, from the page.

use super::bootstrapping;
use super::browser::ENTER;
use crate::bisect::{CRASH, ONE_ACTION_PER_FILE, planted};
use crate::project::Gate;

#[test]
#[ignore = "needs Chromium"]
fn a_crash_offers_a_search_that_narrows_live_to_its_culprit() {
    let project = planted(ONE_ACTION_PER_FILE, 4, CRASH);
    let Some((_gui, page)) = bootstrapping(&project) else {
        return;
    };
    page.sees("#verdict.bad h2", "A step failed");
    page.sees("#bisected", "compiles src/u02.sh");
    page.sees("#culprit-0 h2", "src/u02.sh");

    page.click("#offer-bisect");
    page.type_into("#answer-good", &format!("nowhere{ENTER}"));
    page.sees("#question-refusal", "there is no");
    page.click("#question [data-close]");

    // The search stops at the first mix that has some of the bug, and not all.
    project.write("src/y.sh", "\n");
    page.sees("#changes", "src/y.sh");
    let gate = Gate::new(&project);
    let script = format!(
        r#"has() {{ grep -q $1 "$compiler"; }}; if has =wrong && has =right; then {}; fi; has v1=right"#,
        gate.script()
    );
    page.evaluate("sessionStorage.clear()", "");
    page.click("#offer-bisect");
    page.type_into("#answer-command", &format!("{script}{ENTER}"));
    gate.wait();
    page.sees("#verdict.busy", "bisecting, trial");
    page.sees("#search li.bad", "takes 7 of 7 calls");
    page.sees("#search li.busy", "of 7 calls");
    let share = "return parseFloat(document.querySelector(arguments[0]).style.width)";
    let share = page.evaluate(share, "#search .busy .share span");
    assert!((1.0..99.0).contains(&share.as_f64().unwrap()), "{share}");
    gate.open();

    page.sees("#verdict.bad h2", "Miscompiled");
    page.sees("#culprit-0 h2", "src/u01.sh");
    let sides = page.texts("#culprit-0 :is(.del, .ins)");
    assert_eq!(sides, ["v1=right", "v1=wrong"]);
    assert_eq!(page.texts("#search .busy, #offer-bisect"), [""; 0]);
    page.has_only_refusals();
}
