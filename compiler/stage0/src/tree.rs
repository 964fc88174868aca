//! The checked program: typed, resolved, monomorphic, and with fewer forms than the language.

use std::cell::OnceCell;

use crate::leak;
use crate::loader::File;
use crate::names::Item;
use crate::source::Position;
use crate::syntax::ast::{Linkage, Operator};
use crate::types::{ADDRESS, INT, LENGTH_OFFSET, Part, Signature, Type};

pub struct Program {
    pub files: &'static [File],
    pub procedures: Vec<&'static Procedure>,
    pub globals: Vec<&'static Global>,
    pub main: &'static Procedure,
    /// Reports the exception that leaves `main`, if one can.
    pub uncaught: Option<&'static Procedure>,
    pub trap: &'static Procedure,
    pub equal_strings: &'static Procedure,
    pub float_remainder: &'static Procedure,
}

pub struct Procedure {
    pub item: Item,
    pub arguments: Vec<Type>,
    pub symbol: String,
    pub linkage: Linkage,
    pub signature: &'static Signature,
    /// The parameters are its first locals.
    pub body: OnceCell<Expr>,
}

pub struct Global {
    pub item: Item,
    pub symbol: String,
    pub ty: Type,
    /// Stays empty for an `extern`.
    pub value: OnceCell<Constant>,
}

#[derive(Clone, Copy)]
pub enum Constant {
    /// Of any type: all bytes are zero.
    Zero,
    Integer(i128),
    Float(f64),
    /// The address of these bytes, which a zero byte follows.
    Bytes(&'static [u8]),
    Procedure(&'static Procedure),
    Global(&'static Global),
    /// The address of a read-only array.
    Elements(&'static (Constant, Type)),
    /// In order of offset. The bytes between them are zero.
    Parts(&'static [(Part, Constant)]),
    /// An array whose elements are all this.
    Repeated(&'static Constant),
}

#[derive(Clone, Copy)]
pub struct Local {
    pub id: usize,
    pub ty: Type,
    pub mutable: bool,
}

/// Identifies a loop, a labelled block or a `catch` within its procedure.
pub type Target = usize;

pub struct Expr {
    pub kind: Kind,
    pub ty: Type,
    pub at: Position,
}

pub enum Kind {
    Constant(Constant),
    Local(Local),
    Global(&'static Global),
    Dereference(Box<Expr>),
    /// What lies at this offset in a value.
    Part(Box<Expr>, u64),
    Index {
        items: Box<Expr>,
        index: Box<Expr>,
        checked: bool,
    },

    AddressOf(Box<Expr>),
    /// The address of a copy that lasts until the procedure returns.
    Spill(Box<Expr>),
    Slice(Box<Expr>, Option<Box<Expr>>, Option<Box<Expr>>),
    /// A value in memory, from its parts and their offsets, in order of evaluation.
    Build(Vec<(u64, Expr)>),
    /// The same bits, as a value of another type. It is no place.
    Retype(Box<Expr>),
    Convert {
        value: Box<Expr>,
        wrapping: bool,
    },
    Bitcast(Box<Expr>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    /// On operands of its own type.
    Intrinsic(Intrinsic, Vec<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Is(Box<Expr>, Pattern),
    Copy {
        to: Box<Expr>,
        from: Box<Expr>,
    },
    /// An exception goes to `handler`, or else out of the procedure.
    Call {
        callee: Box<Expr>,
        arguments: Vec<Expr>,
        handler: Option<Target>,
    },

    /// If it has a value, that is its last statement's.
    Block(Vec<Expr>),
    If(Vec<(Expr, Expr)>, Option<Box<Expr>>),
    /// The last arm takes whatever the others leave.
    Match(Box<Expr>, Vec<(Pattern, Expr)>),
    Try(Box<Expr>, Vec<Handler>),
    Return(Option<Box<Expr>>),
    /// Holds a `Call`.
    Become(Box<Expr>),
    Raise(Box<Expr>, Option<Target>),
    Break(Target),
    Continue(Target),
    Trap(Trap),

    Declare(Local, Option<Box<Expr>>),
    Assign {
        place: Box<Expr>,
        operator: Option<Operator>,
        value: Box<Expr>,
    },
    Defer(Box<Expr>),
    Labelled(Target, Box<Expr>),
    While {
        target: Target,
        test: Option<Box<Expr>>,
        body: Box<Expr>,
    },
    For {
        target: Target,
        variable: Local,
        first: Box<Expr>,
        end: Box<Expr>,
        inclusive: bool,
        body: Box<Expr>,
    },
}

pub struct Handler {
    pub target: Target,
    pub exception: Local,
    pub body: Expr,
}

#[derive(Default)]
pub struct Pattern {
    /// Inclusive ranges of the subject's key: its value, its tag, or 1 for `some` and 0 for `none`.
    pub ranges: Vec<(i128, i128)>,
    pub strings: Vec<Constant>,
    /// Locals that copy what lies at an offset in the subject.
    pub bindings: Vec<(Local, u64)>,
}

#[derive(Clone, Copy)]
pub enum Intrinsic {
    SquareRoot,
    CopySign,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    MultiplyHigh,
}

/// Numbered as `lace_trap` expects.
#[derive(Clone, Copy)]
pub enum Trap {
    Overflow,
    DivisionByZero,
    Index,
    Shift,
    Conversion,
    UnwrappedNone,
    Assertion,
}

impl Constant {
    pub fn string(bytes: &'static [u8]) -> Self {
        Self::slice(Self::Bytes(bytes), bytes.len() as u64)
    }

    pub fn slice(first: Self, length: u64) -> Self {
        let part = |ty, offset| Part { ty, offset };
        Self::Parts(leak([
            (part(ADDRESS, 0), first),
            (part(INT, LENGTH_OFFSET), Self::Integer(length.into())),
        ]))
    }

    pub fn is_zero(self) -> bool {
        matches!(self, Self::Zero | Self::Integer(0))
    }
}

impl Pattern {
    pub fn of_key(key: i128) -> Self {
        let ranges = vec![(key, key)];
        Self {
            ranges,
            ..Self::default()
        }
    }
}

impl Kind {
    pub fn typed(self, ty: Type, at: Position) -> Expr {
        Expr { kind: self, ty, at }
    }
}

impl Expr {
    pub fn constant(value: Constant, ty: Type, at: Position) -> Self {
        Kind::Constant(value).typed(ty, at)
    }

    pub fn integer(value: i128, ty: Type, at: Position) -> Self {
        Self::constant(Constant::Integer(value), ty, at)
    }

    pub fn local(local: Local, at: Position) -> Self {
        Kind::Local(local).typed(local.ty, at)
    }

    pub fn procedure(procedure: &'static Procedure, at: Position) -> Self {
        Self::constant(
            Constant::Procedure(procedure),
            Type::Procedure(procedure.signature),
            at,
        )
    }

    /// A call, with arguments of the right types, to a procedure that does not raise.
    pub fn call(procedure: &'static Procedure, arguments: Vec<Self>, at: Position) -> Self {
        let callee = Self::procedure(procedure, at).into();
        Kind::Call {
            callee,
            arguments,
            handler: None,
        }
        .typed(procedure.signature.result, at)
    }

    /// A node of type `ty` around this one, at the same position.
    pub fn inside(self, kind: impl FnOnce(Box<Self>) -> Kind, ty: Type) -> Self {
        let at = self.at;
        kind(self.into()).typed(ty, at)
    }

    pub fn converted(self, ty: Type) -> Self {
        self.inside(
            |value| Kind::Convert {
                value,
                wrapping: true,
            },
            ty,
        )
    }

    pub fn element(self, index: Self, at: Position) -> Self {
        let ty = self.ty.element().expect("the items have elements");
        let (items, index, checked) = (self.into(), index.into(), true);
        Kind::Index {
            items,
            index,
            checked,
        }
        .typed(ty, at)
    }

    pub fn and(self, right: Self) -> Self {
        self.inside(
            |left| Kind::Binary(Operator::And, left, right.into()),
            Type::Bool,
        )
    }

    /// The value at an offset in this one, which cannot be assigned.
    pub fn read_part(self, offset: u64, ty: Type) -> Self {
        self.inside(|whole| Kind::Part(whole, offset), ty)
            .inside(Kind::Retype, ty)
    }

    pub fn is_mutable_place(&self) -> bool {
        match &self.kind {
            Kind::Local(local) => local.mutable,
            Kind::Global(_) | Kind::Dereference(_) => true,
            Kind::Part(whole, _) => whole.is_mutable_place(),
            Kind::Index { items, .. } => items.has_mutable_elements(),
            _ => false,
        }
    }

    /// A constant, or a part of one.
    pub fn is_constant_place(&self) -> bool {
        match &self.kind {
            Kind::Constant(_) => true,
            Kind::Part(whole, _) => whole.is_constant_place(),
            Kind::Index { items, .. } if matches!(items.ty, Type::Array(..)) => {
                items.is_constant_place()
            }
            Kind::Index { items, .. } => items.is_constant_slice(),
            _ => false,
        }
    }

    fn is_constant_slice(&self) -> bool {
        match &self.kind {
            Kind::Constant(value) => !value.is_zero(),
            Kind::Slice(items, ..) => !items.has_mutable_elements(),
            _ => false,
        }
    }

    pub fn has_mutable_elements(&self) -> bool {
        match self.ty {
            Type::Slice(_) => !self.is_constant_slice(),
            Type::Array(..) => self.is_mutable_place(),
            _ => false,
        }
    }
}
