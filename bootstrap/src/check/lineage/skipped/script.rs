//! Splits a line of shell into its commands, to see what it would do if it ran.

use std::mem;

use crate::check::lineage::names;

const KEYWORDS: [&str; 8] = ["!", "{", "}", "do", "elif", "else", "if", "then"];

/// Its words are without quotes, and with variables as they were written.
#[derive(Debug, Default)]
pub struct Command {
    /// The program, and its other arguments.
    pub words: Vec<String>,
    /// The files that it replaces, with `>`, `-o` or `mv`.
    pub outputs: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Slot {
    #[default]
    Word,
    Output,
    /// What is added to, or a descriptor's number.
    Other,
}

#[derive(Default)]
struct Splitter {
    commands: Vec<Command>,
    command: Command,
    word: String,
    slot: Slot,
}

/// Joins each line that ends in a backslash to the next.
pub fn join_lines(text: &str) -> String {
    text.replace(['\r', '\u{feff}'], "").replace("\\\n", " ")
}

pub fn commands(line: &str) -> Vec<Command> {
    let mut splitter = Splitter::default();
    let mut letters = line.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '#' if splitter.word.is_empty() => break,
            '"' | '\'' => {
                let quoted = letters.by_ref().take_while(|next| *next != letter);
                splitter.word.extend(quoted);
            }
            '\\' => splitter.word.extend(letters.next()),
            '>' => {
                splitter.end_word();
                let second = letters.next_if(|next| ">&".contains(*next));
                splitter.slot = second.map_or(Slot::Output, |_| Slot::Other);
            }
            ';' | '&' | '|' | '(' | ')' | '`' => splitter.end_command(),
            _ if letter == '<' || letter.is_whitespace() => splitter.end_word(),
            _ => splitter.word.push(letter),
        }
    }
    splitter.end_command();
    splitter.commands
}

impl Command {
    pub fn runs(&self, program: &str) -> bool {
        self.words.first().is_some_and(|first| first == program)
    }

    /// Whether its program can turn one file into another.
    pub fn is_work(&self) -> bool {
        // A makefile may put `@`, or a variable that holds it, before the program.
        let program = self.words.first();
        program.is_some_and(|word| !names::is_idle(word.trim_start_matches(['$', '@'])))
    }
}

impl Splitter {
    fn end_word(&mut self) {
        let word = mem::take(&mut self.word);
        let command = &mut self.command;
        if word.is_empty() || (command.words.is_empty() && KEYWORDS.contains(&&*word)) {
            return;
        }
        match mem::take(&mut self.slot) {
            Slot::Word if word == "-o" && command.is_work() => self.slot = Slot::Output,
            Slot::Word => command.words.push(word),
            Slot::Output => command.outputs.push(word),
            Slot::Other => {}
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        let mut command = mem::take(&mut self.command);
        if command.runs("mv") {
            command.outputs.extend(command.words.pop());
        }
        self.commands.push(command);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_command_replaces_is_an_output() {
        for (line, outputs) in [
            ("./gen>t && mv t a.c", "t,a.c"),
            (
                r#"if x; then { cc -o "$d"/a b; } 2>&1 > 'b c'; fi"#,
                "$d/a,b c",
            ),
            (r#"grep -c ">" a.c \> b.c >> c.c # was: gen > d.c"#, ""),
            ("[ -f a.c -o b.c ] || echo 'open > a.c", ""),
        ] {
            let found = commands(line)
                .into_iter()
                .flat_map(|command| command.outputs);
            assert_eq!(found.collect::<Vec<_>>().join(","), outputs, "{line}");
        }
    }

    #[test]
    fn tests_and_messages_are_no_work() {
        let is_work = |line| commands(line).iter().any(Command::is_work);
        assert!(!is_work(
            r#"if test -f a; then $touch a; else echo "no; sorry"; false; fi"#
        ));
        assert!(is_work("if [ -f a ]; then $ a; fi"));
    }
}
