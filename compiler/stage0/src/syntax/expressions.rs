//! Builds expressions, giving the grammar's flat lists of operators their precedence.

use std::iter::Peekable;

use super::ast::*;
use super::{Builder, Pair, Rule, all, children, find, get, has, last};
use crate::error::{Result, fail};
use crate::source::Position;

type Chain = Peekable<pest::iterators::Pairs<'static, Rule>>;

impl Builder {
    /// An expression or a type.
    pub(super) fn node(&mut self, pair: &Pair) -> Result<Node> {
        match pair.as_rule() {
            Rule::type_ => self.nested(self.position(pair), |builder| {
                builder.type_form(&last(pair))
            }),
            _ => self.chain(&mut children(pair).peekable(), Precedence::Or),
        }
    }

    /// The expressions and types directly in a pair.
    pub(super) fn nodes(&mut self, pair: &Pair) -> Result<Vec<Node>> {
        let nodes = children(pair)
            .filter(|child| matches!(child.as_rule(), Rule::expression | Rule::type_));
        nodes.map(|node| self.node(&node)).collect()
    }

    /// The expression or type that ends an optional part of a pair.
    pub(super) fn part(&mut self, pair: &Pair, rule: Rule) -> Result<Option<Node>> {
        find(pair, rule)
            .map(|part| self.node(&last(&part)))
            .transpose()
    }

    /// Takes operands for as long as their operators bind at least as tightly as `loosest`.
    fn chain(&mut self, chain: &mut Chain, loosest: Precedence) -> Result<Node> {
        let start = self.position(chain.peek().expect("an operand follows every operator"));
        self.nested(start, |builder| {
            let mut left = match chain.next_if(|pair| pair.as_rule() == Rule::NOT) {
                Some(_) if loosest > Precedence::Not => {
                    fail!(start, "`not` needs parentheses here")
                }
                Some(_) => Expr::new(
                    ExprKind::Not(builder.chain(chain, Precedence::Not)?),
                    start,
                    start,
                ),
                None => builder.operand(chain)?,
            };
            let mut previous = Precedence::Operand;
            while let Some(pair) = chain.next_if(|pair| precedence(pair) >= loosest) {
                let (at, level) = (builder.position(&pair), precedence(&pair));
                if previous == Precedence::Comparison && level >= previous {
                    fail!(at, "comparisons do not chain; use parentheses");
                }
                let kind = match Operator::spelt(pair.as_str()) {
                    Some(operator) => {
                        ExprKind::Binary(operator, left, builder.chain(chain, right_side(level))?)
                    }
                    None => builder.is_test(left, &pair)?,
                };
                left = builder.stack(kind, start, at)?;
                previous = level;
            }
            Ok(left)
        })
    }

    fn operand(&mut self, chain: &mut Chain) -> Result<Node> {
        let prefixes: Vec<Pair> =
            std::iter::from_fn(|| chain.next_if(|pair| pair.as_rule() == Rule::prefix)).collect();
        let mut operand = self.primary(&chain.next().expect("an operand has a primary"))?;
        while let Some(pair) = chain
            .next_if(|pair| !matches!(pair.as_rule(), Rule::cast | Rule::binary | Rule::is_test))
        {
            operand = self.postfix(operand, &pair)?;
        }
        for prefix in prefixes.iter().rev() {
            let kind = match prefix.as_str() {
                "-" => ExprKind::Negate(operand),
                "~" => ExprKind::Complement(operand),
                _ => ExprKind::AddressOf(operand),
            };
            operand = self.stack(kind, self.position(prefix), self.position(prefix))?;
        }
        while let Some(cast) = chain.next_if(|pair| pair.as_rule() == Rule::cast) {
            let kind = ExprKind::Cast {
                value: operand,
                target: self.node(&last(&cast))?,
                wrapping: has(&cast, Rule::AS_WRAPPING),
            };
            operand = self.stack(kind, operand.start, self.position(&cast))?;
        }
        Ok(operand)
    }

    pub(super) fn postfix(&mut self, base: Node, pair: &Pair) -> Result<Node> {
        let mut at = self.position(pair);
        let kind = match pair.as_rule() {
            Rule::member => {
                let name = self.first_name(pair);
                at = name.at;
                ExprKind::Member(base, name)
            }
            Rule::dereference => ExprKind::Dereference(base),
            Rule::unwrap => ExprKind::Unwrap(base),
            Rule::call => {
                let arguments = children(pair).map(|argument| {
                    Ok(Argument {
                        label: self.label(&argument),
                        value: self.node(&last(&argument))?,
                    })
                });
                ExprKind::Call(base, arguments.collect::<Result<_>>()?)
            }
            _ => match find(pair, Rule::slice_end) {
                Some(end) => {
                    ExprKind::Slice(base, self.nodes(pair)?.pop(), self.nodes(&end)?.pop())
                }
                None => ExprKind::Brackets(base, self.nodes(pair)?),
            },
        };
        self.stack(kind, base.start, at)
    }

    pub(super) fn primary(&mut self, pair: &Pair) -> Result<Node> {
        let at = self.position(pair);
        let kind = match pair.as_rule() {
            Rule::name => ExprKind::Name(self.name(pair)),
            Rule::implied_variant => ExprKind::ImpliedVariant(self.first_name(pair)),
            Rule::parenthesized => ExprKind::Parenthesized(self.node(&last(pair))?),
            Rule::array => ExprKind::Array(self.nodes(pair)?),
            Rule::some => ExprKind::Some(self.node(&last(pair))?),
            Rule::string => self.string(pair)?,
            Rule::block => ExprKind::Block(self.block(pair)?),
            Rule::conditional => self.conditional(pair)?,
            Rule::matching => self.matching(pair)?,
            Rule::attempt => self.attempt(pair)?,
            Rule::returning => ExprKind::Return(self.nodes(pair)?.pop()),
            Rule::becoming => match self.node(&last(pair))? {
                call if matches!(call.kind, ExprKind::Call(..)) => ExprKind::Become(call),
                other => fail!(other.start, "`become` needs a call"),
            },
            Rule::raising => ExprKind::Raise(self.node(&last(pair))?),
            Rule::breaking => ExprKind::Break(self.names(pair).pop()),
            Rule::continuing => ExprKind::Continue(self.names(pair).pop()),
            rule => super::literals::literal(rule, pair.as_str(), at)?,
        };
        Ok(Expr::new(kind, at, at))
    }

    fn string(&mut self, pair: &Pair) -> Result<ExprKind> {
        let at = self.position(pair);
        if !has(pair, Rule::hole) {
            let text = &pair.as_str()[1..pair.as_str().len() - 1];
            return Ok(ExprKind::String(super::literals::unescape(
                text,
                Position {
                    offset: at.offset + 1,
                    ..at
                },
            )?));
        }
        if let Some(line_end) = pair.as_str().find('\n') {
            fail!(
                Position {
                    offset: at.offset + line_end,
                    ..at
                },
                "a hole cannot hold a line break"
            );
        }
        let pieces = children(pair).map(|piece| match piece.as_rule() {
            Rule::hole => self.node(&last(&piece)),
            _ => self.primary(&piece),
        });
        Ok(ExprKind::Interpolation(pieces.collect::<Result<_>>()?))
    }

    fn conditional(&mut self, pair: &Pair) -> Result<ExprKind> {
        let branches = all(pair, Rule::branch).map(|branch| {
            Ok((
                self.node(&get(&branch, Rule::expression))?,
                self.block(&last(&branch))?,
            ))
        });
        let branches = branches.collect::<Result<_>>()?;
        let otherwise = find(pair, Rule::block)
            .map(|block| self.block(&block))
            .transpose()?;
        Ok(ExprKind::If(branches, otherwise))
    }

    fn matching(&mut self, pair: &Pair) -> Result<ExprKind> {
        let subject = self.node(&get(pair, Rule::expression))?;
        let arms = all(pair, Rule::arm).map(|arm| self.arm(&arm));
        Ok(ExprKind::Match(subject, arms.collect::<Result<_>>()?))
    }

    fn attempt(&mut self, pair: &Pair) -> Result<ExprKind> {
        let body = self.block(&get(pair, Rule::block))?;
        let handlers = all(pair, Rule::handler).map(|handler| {
            Ok(Handler {
                name: self.first_name(&handler),
                annotation: self.annotation(&handler)?,
                body: self.block(&last(&handler))?,
            })
        });
        Ok(ExprKind::Try(body, handlers.collect::<Result<_>>()?))
    }
}

/// Of a binary operator, or of an `is` with its pattern.
fn precedence(pair: &Pair) -> Precedence {
    Operator::spelt(pair.as_str()).map_or(Precedence::Comparison, Operator::precedence)
}

/// The loosest operators that the right side of one at `level` can hold.
fn right_side(level: Precedence) -> Precedence {
    match level {
        Precedence::Or => Precedence::And,
        Precedence::And | Precedence::Not => Precedence::Not,
        Precedence::Comparison | Precedence::OrElse => Precedence::OrElse,
        Precedence::Sum => Precedence::Product,
        Precedence::Product | Precedence::Operand => Precedence::Operand,
    }
}
