//! A file as it was written. Types are expressions here, because `a[b]` can be either.

use crate::source::Position;

#[derive(Default)]
pub struct File {
    pub imports: Vec<Import>,
    pub assembly: Vec<(Position, Vec<u8>)>,
    pub declarations: Vec<Declaration>,
}

/// An identifier, or the `_` that stands in for one.
#[derive(Clone, Copy)]
pub struct Name {
    pub text: &'static str,
    pub at: Position,
}

pub struct Import {
    pub path: Vec<Name>,
    pub binds: Imported,
}

pub enum Imported {
    Module(Name),
    Members(Vec<Name>),
}

pub struct Declaration {
    pub name: Name,
    pub public: bool,
    pub generics: Vec<Name>,
    pub kind: DeclarationKind,
}

pub enum DeclarationKind {
    Constant {
        annotation: Option<Node>,
        value: Node,
    },
    Variable {
        annotation: Option<Node>,
        value: Option<Node>,
        external: bool,
    },
    Alias(Node),
    Distinct(Node),
    Struct(Vec<Field>),
    Enum(Vec<Variant>),
    Procedure(Procedure),
}

pub struct Field {
    pub name: Name,
    pub private: bool,
    pub annotation: Node,
    pub default: Option<Node>,
}

pub struct Variant {
    pub name: Name,
    pub payload: Vec<Node>,
}

pub struct Procedure {
    pub linkage: Linkage,
    /// The type of which this is a method, with its type parameters.
    pub owner: Option<(Name, Vec<Name>)>,
    pub parameters: Vec<Parameter>,
    pub variadic: bool,
    pub result: Option<Node>,
    pub raises: Option<Node>,
    pub body: Option<Block>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Linkage {
    Plain,
    Inline,
    Export,
    Extern,
}

pub struct Parameter {
    pub name: Name,
    pub kind: ParameterKind,
}

pub enum ParameterKind {
    Typed(Node),
    Receiver { by_pointer: bool },
}

pub struct Block {
    pub statements: Vec<Statement>,
    pub at: Position,
}

pub struct Statement {
    pub kind: StatementKind,
    pub at: Position,
}

pub enum StatementKind {
    Local {
        name: Name,
        mutable: bool,
        annotation: Option<Node>,
        value: Option<Node>,
        undefined: bool,
    },
    Defer(Box<Statement>),
    Loop {
        label: Option<Name>,
        head: LoopHead,
        body: Block,
    },
    Labelled(Name, Block),
    Assign {
        place: Node,
        operator: Option<Operator>,
        value: Node,
        at: Position,
    },
    Discard(Node),
    Expression(Node),
}

pub enum LoopHead {
    Forever,
    While(Node),
    Range {
        variable: Name,
        range: Range,
    },
    Each {
        counter: Option<Name>,
        by_pointer: bool,
        variable: Name,
        items: Node,
    },
}

pub struct Range {
    pub first: Node,
    pub end: Node,
    pub inclusive: bool,
    pub at: Position,
}

pub type Node = &'static Expr;

pub struct Expr {
    pub kind: ExprKind,
    pub start: Position,
    /// The position of the operator, if there is one, and else the start.
    pub at: Position,
    /// Whether this consists only of number literals and arithmetic on them.
    pub flexible: bool,
}

pub enum ExprKind {
    Integer(u64),
    Float(&'static str),
    Byte(u8),
    Bool(bool),
    String(Vec<u8>),
    CString(Vec<u8>),
    /// The text and the holes of a string, in order.
    Interpolation(Vec<Node>),
    None,
    Some(Node),
    Array(Vec<Node>),
    Name(Name),
    ImpliedVariant(Name),
    Parenthesized(Node),

    Member(Node, Name),
    Dereference(Node),
    Unwrap(Node),
    Call(Node, Vec<Argument>),
    Brackets(Node, Vec<Node>),
    Slice(Node, Option<Node>, Option<Node>),
    Negate(Node),
    Complement(Node),
    AddressOf(Node),
    Not(Node),
    Cast {
        value: Node,
        target: Node,
        wrapping: bool,
    },
    Binary(Operator, Node, Node),
    Is(Node, Pattern),

    Block(Block),
    If(Vec<(Node, Block)>, Option<Block>),
    Match(Node, Vec<Arm>),
    Try(Block, Vec<Handler>),
    Return(Option<Node>),
    Become(Node),
    Raise(Node),
    Break(Option<Name>),
    Continue(Option<Name>),

    PointerType(Node),
    OptionalType(Node),
    SliceType(Node),
    ArrayType(Node, Node),
    ProcedureType {
        parameters: Vec<Node>,
        result: Option<Node>,
        raises: Option<Node>,
    },
}

pub struct Argument {
    pub label: Option<Name>,
    pub value: Node,
}

pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Node>,
    pub body: Statement,
}

pub struct Handler {
    pub name: Name,
    pub annotation: Node,
    pub body: Block,
}

pub struct Pattern {
    /// Empty for `_`.
    pub choices: Vec<(Position, Choice)>,
    pub at: Position,
}

pub enum Choice {
    None,
    Some(Option<Name>),
    Payload(Name, Vec<Name>),
    Value(Node),
    Range(Range),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Multiply,
    Divide,
    Remainder,
    WrappingMultiply,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    Add,
    Subtract,
    WrappingAdd,
    WrappingSubtract,
    BitOr,
    BitXor,
    OrElse,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
}

/// Loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Precedence {
    Or,
    And,
    Not,
    Comparison,
    OrElse,
    Sum,
    Product,
    Operand,
}

const OPERATORS: [(Operator, &str, Precedence); 22] = [
    (Operator::Multiply, "*", Precedence::Product),
    (Operator::Divide, "/", Precedence::Product),
    (Operator::Remainder, "%", Precedence::Product),
    (Operator::WrappingMultiply, "*%", Precedence::Product),
    (Operator::ShiftLeft, "<<", Precedence::Product),
    (Operator::ShiftRight, ">>", Precedence::Product),
    (Operator::BitAnd, "&", Precedence::Product),
    (Operator::Add, "+", Precedence::Sum),
    (Operator::Subtract, "-", Precedence::Sum),
    (Operator::WrappingAdd, "+%", Precedence::Sum),
    (Operator::WrappingSubtract, "-%", Precedence::Sum),
    (Operator::BitOr, "|", Precedence::Sum),
    (Operator::BitXor, "^", Precedence::Sum),
    (Operator::OrElse, "orelse", Precedence::OrElse),
    (Operator::Equal, "==", Precedence::Comparison),
    (Operator::NotEqual, "!=", Precedence::Comparison),
    (Operator::Less, "<", Precedence::Comparison),
    (Operator::LessOrEqual, "<=", Precedence::Comparison),
    (Operator::Greater, ">", Precedence::Comparison),
    (Operator::GreaterOrEqual, ">=", Precedence::Comparison),
    (Operator::And, "and", Precedence::And),
    (Operator::Or, "or", Precedence::Or),
];

impl Operator {
    pub fn spelt(text: &str) -> Option<Self> {
        OPERATORS.iter().find(|row| row.1 == text).map(|row| row.0)
    }

    pub fn spelling(self) -> &'static str {
        OPERATORS[self as usize].1
    }

    pub fn precedence(self) -> Precedence {
        OPERATORS[self as usize].2
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }
}

impl Expr {
    pub fn new(kind: ExprKind, start: Position, at: Position) -> Node {
        let flexible = match &kind {
            ExprKind::Integer(_) | ExprKind::Float(_) | ExprKind::Byte(_) => true,
            ExprKind::Parenthesized(inner)
            | ExprKind::Negate(inner)
            | ExprKind::Complement(inner) => inner.flexible,
            ExprKind::Binary(operator, left, right) => {
                operator.precedence() >= Precedence::Sum
                    && left.flexible
                    && (right.flexible || operator.is_shift())
            }
            _ => false,
        };
        crate::leak(Self {
            kind,
            start,
            at,
            flexible,
        })
    }

    pub fn without_parentheses(&self) -> &ExprKind {
        match &self.kind {
            ExprKind::Parenthesized(inner) => inner.without_parentheses(),
            kind => kind,
        }
    }
}
