//! Reads the rules of makefiles, as far as their text tells. What only `make` could work out, such as
//! a function's result, is left as `$`.

use std::collections::HashMap;

use super::names;

const UNKNOWN: &str = "$";
/// A longer value is taken for unknown, since one can double with each line.
const LONGEST_VALUE: usize = 1 << 16;
/// Commands that make nothing, unless their output is redirected.
const IDLE: [&str; 6] = [":", "echo", "exit", "printf", "touch", "true"];

/// A rule with a recipe. Suffix rules and static pattern rules are given as pattern rules.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Rule {
    pub targets: Vec<String>,
    /// Without the order-only ones, which cannot make a target out of date.
    pub prerequisites: Vec<String>,
    pub recipe: Vec<String>,
}

#[derive(Default)]
struct Reader {
    variables: HashMap<String, String>,
    rules: Vec<Rule>,
}

/// The rules of one run of `make`, which read `texts`.
pub fn rules(texts: &[String]) -> Vec<Rule> {
    let mut reader = Reader::default();
    // The second round knows the variables that an included file sets.
    for _ in 0..2 {
        reader.rules.clear();
        texts.iter().for_each(|text| reader.read(text));
    }
    reader.rules.retain(|rule| !rule.recipe.is_empty());
    reader.rules
}

impl Reader {
    fn read(&mut self, text: &str) {
        let (mut is_in_rule, mut is_in_define) = (false, false);
        for line in text.replace("\\\n", " ").lines() {
            let first = line.split_whitespace().next().unwrap_or("#");
            match first {
                "define" | "endef" => is_in_define = first == "define",
                _ if is_in_define || first.starts_with('#') => {}
                _ if is_in_rule && line.starts_with('\t') => self.add_command(line),
                "ifdef" | "ifndef" | "ifeq" | "ifneq" | "else" | "endif" => {}
                _ => is_in_rule = self.read_line(line),
            }
        }
    }

    /// Whether it starts a rule.
    fn read_line(&mut self, line: &str) -> bool {
        let line = self.expand(line.split('#').next().unwrap_or_default());
        let (head, command) = line.split_once(';').unwrap_or((&line, ""));
        if let Some((name, value)) = head.split_once('=') {
            self.assign(name.trim(), value.trim());
            return false;
        }
        let parts: Vec<&str> = head.split(':').collect();
        let (targets, prerequisites) = match parts[..] {
            [targets, rest] | [targets, "", rest] | [_, targets, rest] => (targets, rest),
            _ => return false,
        };
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect();
        let mut rule = Rule {
            targets: words(targets.trim_end_matches('&')),
            prerequisites: words(prerequisites.split('|').next().unwrap_or_default()),
            recipe: Vec::new(),
        };
        if let ["", from, to] = targets.trim().split('.').collect::<Vec<_>>()[..]
            && !targets.contains('/')
            && rule.prerequisites.is_empty()
        {
            (rule.targets, rule.prerequisites) =
                (vec![format!("%.{to}")], vec![format!("%.{from}")]);
        }
        self.rules.push(rule);
        self.add_command(command);
        true
    }

    fn assign(&mut self, left: &str, value: &str) {
        let name = left.trim_end_matches([':', '+', '?', '!']);
        let operator = &left[name.len()..];
        // With a colon, it holds for one target only.
        let Some(name) = name
            .split_whitespace()
            .last()
            .filter(|_| !name.contains(':'))
        else {
            return;
        };
        let known = self.variables.entry(name.to_owned()).or_default();
        match operator {
            "+" => known.extend([" ", value]),
            "!" => *known = UNKNOWN.to_owned(),
            _ => *known = value.to_owned(),
        }
    }

    fn add_command(&mut self, line: &str) {
        let is_work = |command: &str| {
            let mut words = command.split_whitespace();
            let program = words
                .next()
                .map(|word| word.trim_start_matches(['@', '-', '+']));
            command.contains('>') || program.is_some_and(|program| !IDLE.contains(&program))
        };
        let line = self.expand(line).replace(">&", "");
        if line.split([';', '&', '|']).any(is_work)
            && let Some(rule) = self.rules.last_mut()
        {
            rule.recipe.extend(names::words(&line).map(str::to_owned));
        }
    }

    fn expand(&self, mut text: &str) -> String {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once('$') {
            let (name, rest) = split_reference(after);
            let value = self.variables.get(name).map(String::as_str);
            let value = value.filter(|value| expanded.len() + value.len() <= LONGEST_VALUE);
            expanded.extend([before, value.unwrap_or(UNKNOWN)]);
            text = rest;
        }
        expanded + text
    }
}

/// What a `$` before `text` refers to, and what follows that.
fn split_reference(text: &str) -> (&str, &str) {
    if !text.starts_with(['(', '{']) {
        return text.split_at(text.ceil_char_boundary(1));
    }
    let mut depth = 0;
    let end = text.find(|letter| {
        depth += i32::from("({".contains(letter)) - i32::from(")}".contains(letter));
        depth == 0
    });
    end.map_or(("", ""), |end| (&text[1..end], &text[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(texts: &[&str]) -> Vec<String> {
        let texts: Vec<String> = texts.iter().map(|text| (*text).to_owned()).collect();
        let line = |rule: &Rule| {
            format!(
                "{}: {}",
                rule.targets.join(" "),
                rule.prerequisites.join(" ")
            )
        };
        rules(&texts).iter().map(line).collect()
    }

    #[test]
    fn each_form_of_rule_is_read() {
        for (text, rule) in [
            (
                "a.c b.h &: x \\\n y | z # no: more\n\n\tgen",
                "a.c b.h: x y",
            ),
            ("a.c:: x ; gen", "a.c: x"),
            ("$(ALL): %.c: %.md\n\tgen", "%.c: %.md"),
            (".md.c:\n\tgen", "%.c: %.md"),
            ("./a.c:\n\tgen", "./a.c: "),
            ("../a.c: x\nifdef V\n\techo 1 > $@\nendif", "../a.c: x"),
            (
                "B=$(D)/\nX := x\nX += ${Y:a=b}\n$Bä.c: $(X)\n\tgen",
                "$/ä.c: x $",
            ),
            (
                "G = a.c\nb.o: G = b.c\n$(G): $(shell a: (b))\n\tgen",
                "a.c: $",
            ),
        ] {
            assert_eq!(read(&[text]), [rule], "{text}");
        }
        assert_eq!(read(&["$(G): x\n\tgen", "export G ?= a.c"]), ["a.c: x"]);
    }

    #[test]
    fn what_makes_nothing_is_no_rule() {
        for text in [
            "a.h: b.h\nX = 1\n\tY = 2",
            "a.h: b.h\n\t@touch $@",
            "a.h:\n\t@echo run configure >&2; exit 1",
            "define R\na.c: x\n\tgen\nendef",
            "$\n$(\n:\n=\n\t$é",
        ] {
            assert_eq!(read(&[text]), [""; 0], "{text}");
        }
    }

    #[test]
    fn a_value_that_doubles_stays_short() {
        let text = format!("A = a\n{}b.c: $A\n\tgen", "A := $A $A\n".repeat(200));
        assert!(read(&[&text])[0].len() < 2 * LONGEST_VALUE);
    }
}
