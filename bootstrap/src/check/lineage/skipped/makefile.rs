//! Reads the rules of makefiles, as far as their text tells. What only `make` could work out, such as
//! a function's result, is left as `$`.

use std::collections::HashMap;

use super::script::{self, Command};

pub const UNKNOWN: &str = "$";
/// A longer value is taken for unknown, since one can double with each line.
const LONGEST_VALUE: usize = 1 << 16;
/// How a recipe names its rule's target, and any of its prerequisites.
pub const TARGET: &str = "$@";
pub const INPUTS: &str = "$^";

/// Suffix rules and static pattern rules are given as pattern rules.
pub struct Rule {
    pub targets: Vec<String>,
    /// Whether its pattern holds only for targets that it lists.
    pub is_static: bool,
    prerequisites: String,
    /// Not expanded, since few are ever looked at.
    recipe: Vec<String>,
}

/// All that one run of `make` read.
#[derive(Default)]
pub struct Makefile {
    pub rules: Vec<Rule>,
    variables: HashMap<String, String>,
    /// How many conditionals the line that is being read lies in.
    depth: usize,
}

impl Rule {
    pub fn has_recipe(&self) -> bool {
        self.recipe.iter().any(|line| !line.trim().is_empty())
    }

    pub fn prerequisites(&self) -> impl Iterator<Item = &str> {
        self.prerequisites.split_whitespace()
    }
}

impl Makefile {
    pub fn read(texts: &[String]) -> Makefile {
        let own = [("@", TARGET), ("^", INPUTS), ("<", INPUTS), ("?", INPUTS)];
        let own = own.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let mut makefile = Makefile {
            variables: own.into(),
            ..Makefile::default()
        };
        // The second round knows the variables that an included file sets.
        for _ in 0..2 {
            makefile.rules.clear();
            texts.iter().for_each(|text| makefile.read_text(text));
        }
        makefile
    }

    pub fn recipe(&self, rule: &Rule) -> Vec<Command> {
        let commands = |line: &String| {
            script::commands(
                self.expand(line)
                    .trim_start_matches(['\t', ' ', '@', '+', '-']),
            )
        };
        rule.recipe.iter().flat_map(commands).collect()
    }

    fn read_text(&mut self, text: &str) {
        let text = script::join_lines(text);
        let mut is_in_rule = false;
        let mut defined: Option<(&str, Vec<&str>)> = None;
        for line in text.lines() {
            let first = line.split_whitespace().next().unwrap_or("#");
            let rule = self
                .rules
                .last_mut()
                .filter(|_| is_in_rule && line.starts_with('\t'));
            match (first, rule) {
                ("define", None) => {
                    defined = line
                        .split_whitespace()
                        .nth(1)
                        .map(|name| (name, Vec::new()))
                }
                ("endef", _) => {
                    if let Some((name, lines)) = defined.take() {
                        self.assign(name, &self.expand(&lines.join(";")));
                    }
                }
                _ if first.starts_with('#') => {}
                _ if defined.is_some() => {
                    defined.iter_mut().for_each(|(_, lines)| lines.push(line))
                }
                (_, Some(rule)) => rule.recipe.push(line.to_owned()),
                ("ifdef" | "ifndef" | "ifeq" | "ifneq", _) => self.depth += 1,
                ("endif", _) => self.depth = self.depth.saturating_sub(1),
                ("else", _) => {}
                _ => is_in_rule = self.read_line(line.split('#').next().unwrap_or_default()),
            }
        }
    }

    /// Whether it starts a rule.
    fn read_line(&mut self, line: &str) -> bool {
        let (head, command) = line.split_once(';').unwrap_or((line, ""));
        let head = self.expand(head);
        if let Some((name, value)) = head.split_once('=') {
            let rest = self.expand(command);
            let value = [value, &rest].join(if line.contains(';') { ";" } else { "" });
            self.assign(name.trim(), value.trim());
            return false;
        }
        let (targets, prerequisites) = match head.split(':').collect::<Vec<_>>()[..] {
            [targets, rest] | [targets, "", rest] | [_, targets, rest] => (targets, rest.trim()),
            _ => return false,
        };
        let (targets, prerequisites) = match targets.trim().split('.').collect::<Vec<_>>()[..] {
            ["", from, to] if prerequisites.is_empty() && !targets.contains('/') => {
                (format!("%.{to}"), format!("%.{from}"))
            }
            _ => (targets.replace('&', ""), prerequisites.replace('|', " ")),
        };
        self.rules.push(Rule {
            targets: targets.split_whitespace().map(str::to_owned).collect(),
            is_static: head.matches(':').count() == 2 && !head.contains("::"),
            prerequisites,
            recipe: vec![command.to_owned()],
        });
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
            "!" => *known = UNKNOWN.to_owned(),
            _ if known.is_empty() || known == value => *known = value.to_owned(),
            "?" => {}
            // Any branch of a conditional may be the one that counts.
            _ if operator == "+" || self.depth > 0 => known.extend([" ", value]),
            _ => *known = value.to_owned(),
        }
    }

    fn expand(&self, mut text: &str) -> String {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once('$') {
            let (reference, rest) = split_reference(after);
            let value = self.value_of(reference, LONGEST_VALUE.saturating_sub(expanded.len()));
            expanded.extend([before, value.as_deref().unwrap_or(UNKNOWN)]);
            text = rest;
        }
        expanded + text
    }

    /// Of `NAME`, or of `NAME:.old=.new`.
    fn value_of(&self, reference: &str, room: usize) -> Option<String> {
        let (name, change) = reference.split_once(':').unwrap_or((reference, "="));
        let (old, new) = change
            .split_once('=')
            .filter(|_| !change.contains(['%', '$']))?;
        let value = self
            .variables
            .get(name)
            .filter(|value| value.len() <= room)?;
        let words = value
            .split_whitespace()
            .map(|word| match word.strip_suffix(old) {
                Some(stem) => [stem, new].concat(),
                None => word.to_owned(),
            });
        Some(words.collect::<Vec<_>>().join(" "))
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

/// A makefile with a rule for each `add_custom_command` of a CMake script.
pub fn from_cmake(text: &str) -> String {
    let rule = |call: &str| {
        let arguments = call.split(')').next().unwrap_or_default().replace('"', "");
        let list = |keyword: &str| {
            let words = arguments
                .split(['(', ' ', '\t', '\r', '\n'])
                .filter(|word| !word.is_empty());
            let is_keyword =
                |word: &&str| word.chars().all(|it| it.is_ascii_uppercase() || it == '_');
            let words = words.skip_while(|word| *word != keyword).skip(1);
            words
                .take_while(|word| !is_keyword(word))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let inputs = [list("MAIN_DEPENDENCY"), list("DEPENDS")].join(" ");
        format!("{}: {inputs}\n\t{}\n", list("OUTPUT"), list("COMMAND"))
    };
    text.split("add_custom_command").skip(1).map(rule).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each rule that has a recipe, without it.
    fn read(texts: &[&str]) -> Vec<String> {
        let makefile = Makefile::read(&Vec::from_iter(texts.iter().map(|text| (*text).to_owned())));
        let rules = makefile.rules.iter();
        let rules = rules.filter(|rule| makefile.recipe(rule).iter().any(Command::is_work));
        let line = |rule: &Rule| {
            let prerequisites = Vec::from_iter(rule.prerequisites());
            format!("{}: {}", rule.targets.join(" "), prerequisites.join(" "))
        };
        rules.map(line).collect()
    }

    #[test]
    fn each_form_of_rule_is_read() {
        for (text, rule) in [
            (
                "a.c b.h &: x \\\r\n y | z # no: more\r\n\r\n\tgen",
                "a.c b.h: x y z",
            ),
            ("\u{feff}a.c:: x ; gen", "a.c: x"),
            ("$(ALL): %.c: %.md\n\tgen", "%.c: %.md"),
            (".md.c:\n\tgen", "%.c: %.md"),
            ("Q = @echo GEN $@;\na.c:\n\t$(Q)gen", "a.c: "),
            ("define R\n\techo\n\t@gen\nendef\na.c:\n\t$R", "a.c: "),
            ("./a.c:\nifdef V\n\tgen\nendif", "./a.c: "),
            (
                "B=$(D)/\nX := x.y\nX += ${Y}\n$Bä.c: $(X:.y=.z)\n\tgen",
                "$/ä.c: x.z $",
            ),
            (
                "G = a.c\nG ?= b.c\nb.o: G = b.c\n$(G): $(shell a: (b))\n\tgen",
                "a.c: $",
            ),
            ("G = a\nifdef X\nG = b\nendif\n$G:\n\tgen", "a b: "),
            (
                &from_cmake("add_custom_command(OUTPUT\n \"${S}/a.c\" COMMAND gen DEPENDS x)"),
                "$/a.c: x",
            ),
        ] {
            assert_eq!(read(&[text]), [rule], "{text}");
        }
        assert_eq!(read(&["$(G): x\n\tgen", "export G ?= a.c"]), ["a.c: x"]);
    }

    #[test]
    fn other_lines_are_no_recipe() {
        for text in [
            "a.h: b.h\nX = 1\n\tY = 2",
            "a.h: b.h\n\t@# gen\n\t$(Q)touch $@",
            "define R\n\techo\n\t@touch a.c\nendef\na.c:\n\t$R",
            "define R\na.c: x\n\tgen\nendef",
            "$\n$(\n:\n=\nendif\n\t$é",
        ] {
            assert_eq!(read(&[text]), [""; 0], "{text}");
        }
    }

    #[test]
    fn a_value_that_doubles_stays_short() {
        let text = format!("A = a\n{}b.c: $A\n\tgen", "A := $A $A\n".repeat(50));
        assert!(read(&[&text])[0].len() < 2 * LONGEST_VALUE);
    }
}
