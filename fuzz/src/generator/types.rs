//! The types of random programs.

use std::fmt;
use std::rc::Rc;

use super::Generator;
use super::machine::Value;

#[derive(Clone, PartialEq)]
pub enum Type {
    Bool,
    Integer(Integer),
    Float(u32),
    Str,
    Optional(Rc<Type>),
    Array(Rc<Type>, usize),
    Named(Rc<Named>),
    /// The `T` of a generic procedure.
    Parameter,
    /// Pointers and slices are only ever parameters and `let`s, so none can outlive its target.
    Pointer(Rc<Type>),
    Slice(Rc<Type>),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Integer {
    pub name: &'static str,
    pub signed: bool,
    pub bits: u32,
}

pub struct Named {
    pub name: String,
    pub members: Members,
}

/// Fields are named `f0`, `f1` and so on, and variants `V0`, `V1`.
pub enum Members {
    /// With the default of each, declared or not.
    Fields(Vec<(Type, Option<Value>)>),
    Variants(Vec<Vec<Type>>),
}

const fn integer(name: &'static str, signed: bool, bits: u32) -> Integer {
    Integer { name, signed, bits }
}

pub const INT: Integer = integer("int", true, 64);
pub const BYTE: Integer = integer("u8", false, 8);
pub const INTEGERS: [Integer; 10] = [
    INT,
    BYTE,
    integer("i8", true, 8),
    integer("i16", true, 16),
    integer("i32", true, 32),
    integer("u16", false, 16),
    integer("u32", false, 32),
    integer("u64", false, 64),
    integer("Small", true, 8),
    integer("Id", false, 32),
];

impl Integer {
    pub fn lowest(self) -> i128 {
        -i128::from(self.signed) << (self.bits - 1)
    }

    pub fn highest(self) -> i128 {
        (1 << (self.bits - u32::from(self.signed))) - 1
    }

    /// Keeps the low bits.
    pub fn truncate(self, value: i128) -> i128 {
        let unused = 128 - self.bits;
        if self.signed {
            value << unused >> unused
        } else {
            value & self.highest()
        }
    }
}

impl Type {
    pub fn optional(&self) -> Self {
        Self::Optional(self.clone().into())
    }

    pub fn fields(&self) -> &[(Type, Option<Value>)] {
        match self {
            Self::Named(named) if let Members::Fields(fields) = &named.members => fields,
            _ => &[],
        }
    }

    /// The payloads of an enum's variants, or of `none` and `some`.
    pub fn variants(&self) -> Vec<Vec<Type>> {
        match self {
            Self::Named(named) if let Members::Variants(variants) = &named.members => {
                variants.clone()
            }
            Self::Optional(content) => vec![Vec::new(), vec![Type::clone(content)]],
            _ => Vec::new(),
        }
    }

    pub fn is_enum(&self) -> bool {
        matches!(self, Self::Named(named) if matches!(named.members, Members::Variants(_)))
    }

    pub fn is_plain_enum(&self) -> bool {
        self.is_enum() && self.variants().iter().all(Vec::is_empty)
    }

    pub fn is_borrowed(&self) -> bool {
        match self {
            Self::Optional(content) => content.is_borrowed(),
            _ => matches!(self, Self::Pointer(_) | Self::Slice(_)),
        }
    }

    pub fn element(&self) -> Option<Type> {
        match self {
            Self::Array(element, _) | Self::Slice(element) => Some(Type::clone(element)),
            Self::Str => Some(Self::Integer(BYTE)),
            _ => None,
        }
    }

    pub fn substitute(&self, argument: &Type) -> Type {
        match self {
            Self::Parameter => argument.clone(),
            Self::Optional(content) => content.substitute(argument).optional(),
            Self::Array(element, length) => {
                Self::Array(element.substitute(argument).into(), *length)
            }
            _ => self.clone(),
        }
    }

    pub fn is_generic(&self) -> bool {
        self.substitute(&Self::Bool) != *self
    }

    pub fn default(&self) -> Option<Value> {
        Some(match self {
            Self::Bool | Self::Integer(_) => Value::Integer(0),
            Self::Float(_) => Value::Float(0.0),
            Self::Str => Value::string(""),
            Self::Optional(_) => Value::Variant(0, Vec::new()),
            Self::Array(element, length) => Value::Parts(vec![Type::default(element)?; *length]),
            Self::Named(_) if !self.is_enum() => Value::Parts(
                self.fields()
                    .iter()
                    .map(|field| field.1.clone())
                    .collect::<Option<_>>()?,
            ),
            _ => return None,
        })
    }
}

impl Generator<'_> {
    pub(super) fn integer_type(&mut self) -> Integer {
        let in_palette = self.palette.iter().filter_map(|ty| {
            if let Type::Integer(integer) = ty {
                Some(*integer)
            } else {
                None
            }
        });
        let likely = in_palette.collect();
        self.pick_any(likely)
            .filter(|_| !self.one_in(3))
            .unwrap_or_else(|| self.pick(&INTEGERS))
    }

    pub(super) fn palette_type(&mut self) -> Type {
        self.palette[self.random.usize(..self.palette.len())].clone()
    }

    pub(super) fn palette_type_where(&mut self, wanted: impl Fn(&Type) -> bool) -> Option<Type> {
        self.pick_any(
            self.palette
                .iter()
                .filter(|ty| wanted(ty))
                .cloned()
                .collect(),
        )
    }

    /// A type that a `var` or a result can have.
    pub(super) fn owned_type(&mut self) -> Type {
        if !self.surroundings.generic || self.one_in(2) {
            return self.palette_type();
        }
        self.pick(&[
            Type::Parameter,
            Type::Parameter,
            Type::Parameter.optional(),
            Type::Array(Type::Parameter.into(), 2),
        ])
    }

    /// A type that a `let` or a parameter can have.
    pub(super) fn any_type(&mut self) -> Type {
        match self.random.usize(..10) {
            0 | 1 => Type::Pointer(self.palette_type().into()),
            2 => Type::Pointer(self.palette_type().into()).optional(),
            3 => self.slice_type(),
            _ => self.owned_type(),
        }
    }

    /// Mostly of an array's elements, so that there is something to slice.
    pub(super) fn slice_type(&mut self) -> Type {
        let array = self.palette_type_where(|ty| matches!(ty, Type::Array(..)));
        Type::Slice(
            array
                .and_then(|array| array.element())
                .unwrap_or_else(|| self.palette_type())
                .into(),
        )
    }
}

impl PartialEq for Named {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool => write!(out, "bool"),
            Self::Integer(integer) => write!(out, "{}", integer.name),
            Self::Float(bits) => write!(out, "f{bits}"),
            Self::Str => write!(out, "str"),
            Self::Optional(content) => write!(out, "?{content}"),
            Self::Array(element, length) => write!(out, "[{length}]{element}"),
            Self::Named(named) => write!(out, "{}", named.name),
            Self::Parameter => write!(out, "T"),
            Self::Pointer(target) => write!(out, "*{target}"),
            Self::Slice(element) => write!(out, "[]{element}"),
        }
    }
}
