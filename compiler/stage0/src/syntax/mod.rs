//! Text to syntax tree: pest applies `lace.pest`, and a [`Builder`] walks what it matched.

pub mod ast;
mod declarations;
mod expressions;
mod literals;
mod patterns;
mod statements;

use pest::Parser as _;
use pest::error::{ErrorVariant, InputLocation};

pub use literals::float;

use crate::error::{Error, Result, fail};
use crate::source::{Origin, Position, Source};

const MAX_NESTING: usize = 32_000;
const TOO_DEEP: &str = "this is nested more than 32000 levels deep";

#[derive(pest_derive::Parser)]
#[grammar = "syntax/lace.pest"]
struct Grammar;

type Pair = pest::iterators::Pair<'static, Rule>;

pub fn parse(source: &'static Source) -> Result<ast::File> {
    let mut pairs =
        Grammar::parse(Rule::file, &source.text).map_err(|error| explain(source, &error))?;
    let file = pairs.next().expect("the file rule matched");
    Builder {
        source,
        depth: 0,
        height: 0,
    }
    .file(file)
}

/// Reads a line that starts with `#`.
pub fn directive(line: &str) -> std::result::Result<Option<Origin>, &'static str> {
    let pairs = Grammar::parse(Rule::directive, line)
        .map_err(|_| "expected `#source \"FILE\" LINE [COLUMN]`, or `#source` alone")?;
    let mut arguments = pairs
        .flatten()
        .skip(1)
        .filter(|pair| pair.as_rule() != Rule::EOI);
    let Some(file) = arguments.next() else {
        return Ok(None);
    };
    let mut number = || match arguments
        .next()
        .map_or(Ok(1), |pair| pair.as_str().parse::<i32>())
    {
        Ok(number @ 1..) => Ok(number as usize),
        _ => Err("a line or column must be from 1 to 2147483647"),
    };
    Ok(Some(Origin {
        file: file.as_str().to_owned(),
        line: number()?,
        column: number()?,
    }))
}

fn explain(source: &'static Source, error: &pest::error::Error<Rule>) -> Box<Error> {
    let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
    let attempts = match &error.variant {
        ErrorVariant::ParsingError { positives, .. } => positives.as_slice(),
        ErrorVariant::CustomError { .. } => &[],
    };
    let found = describe_token(&source.text[offset..]);
    let message = match attempts.iter().find_map(|&rule| describe_rule(rule)) {
        _ if attempts.contains(&Rule::too_deep) => TOO_DEEP.to_owned(),
        Some(expected) => format!("expected {expected}, found {found}"),
        None => format!("unexpected {found}"),
    };
    Error::new(Some(Position { source, offset }), message)
}

fn describe_rule(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::expression | Rule::simple | Rule::argument => "an expression",
        Rule::type_ => "a type",
        Rule::name | Rule::path => "a name",
        Rule::pattern | Rule::choice | Rule::arm => "a pattern",
        Rule::declaration | Rule::file => "a declaration",
        Rule::parameter => "a parameter",
        Rule::parameters => "`(`",
        Rule::block => "`{`",
        Rule::hole => "the `\"` that ends the string",
        _ => return None,
    })
}

fn describe_token(rest: &str) -> String {
    let after_word = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    match rest.chars().next() {
        None => "end of file".to_owned(),
        Some('\n') => "end of line".to_owned(),
        Some(_) if after_word.len() < rest.len() => {
            format!("`{}`", &rest[..rest.len() - after_word.len()])
        }
        Some(c) if c.is_ascii_graphic() => format!("`{c}`"),
        Some(c) => format!("character U+{:04X}", c as u32),
    }
}

struct Builder {
    source: &'static Source,
    /// How many nodes enclose the one being built.
    depth: usize,
    /// How many levels lie below the node being built, so far.
    height: usize,
}

impl Builder {
    fn position(&self, pair: &Pair) -> Position {
        Position {
            source: self.source,
            offset: pair.as_span().start(),
        }
    }

    fn name(&self, pair: &Pair) -> ast::Name {
        ast::Name {
            text: pair.as_str(),
            at: self.position(pair),
        }
    }

    /// The names and `_`s directly in a pair.
    fn names(&self, pair: &Pair) -> Vec<ast::Name> {
        let names =
            children(pair).filter(|child| matches!(child.as_rule(), Rule::name | Rule::blank));
        names.map(|name| self.name(&name)).collect()
    }

    fn first_name(&self, pair: &Pair) -> ast::Name {
        self.names(pair)[0]
    }

    fn label(&self, pair: &Pair) -> Option<ast::Name> {
        find(pair, Rule::label).map(|label| self.first_name(&label))
    }

    /// Builds a node one level further down. Later passes recurse, and rely on this limit.
    fn nested<T>(&mut self, at: Position, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let tallest_sibling = std::mem::take(&mut self.height);
        self.depth += 1;
        self.check_nesting(at)?;
        let node = build(self)?;
        self.depth -= 1;
        self.height = tallest_sibling.max(self.height + 1);
        Ok(node)
    }

    /// Puts an operator on top of what has been built at this level.
    fn stack(&mut self, kind: ast::ExprKind, start: Position, at: Position) -> Result<ast::Node> {
        self.height += 1;
        self.check_nesting(at)?;
        Ok(ast::Expr::new(kind, start, at))
    }

    fn check_nesting(&self, at: Position) -> Result<()> {
        if self.depth + self.height > MAX_NESTING {
            fail!(at, "{TOO_DEEP}");
        }
        Ok(())
    }
}

fn children(pair: &Pair) -> pest::iterators::Pairs<'static, Rule> {
    pair.clone().into_inner()
}

fn all(pair: &Pair, rule: Rule) -> impl Iterator<Item = Pair> + use<> {
    children(pair).filter(move |child| child.as_rule() == rule)
}

fn find(pair: &Pair, rule: Rule) -> Option<Pair> {
    all(pair, rule).next()
}

fn has(pair: &Pair, rule: Rule) -> bool {
    find(pair, rule).is_some()
}

fn get(pair: &Pair, rule: Rule) -> Pair {
    find(pair, rule).expect("the grammar requires this part")
}

fn last(pair: &Pair) -> Pair {
    children(pair)
        .next_back()
        .expect("the grammar requires a part")
}
