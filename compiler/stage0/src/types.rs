//! Types and their layout.

use std::cell::OnceCell;

use std::hash::{Hash, Hasher};

use crate::leak;
use crate::names::Item;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type {
    /// Of what gives no value.
    Nothing,
    Never,
    Bool,
    Integer(Integer),
    Float(u32),
    Str,
    CStr,
    Pointer(&'static Type),
    Optional(&'static Type),
    Slice(&'static Type),
    Array(&'static Type, u64),
    Procedure(&'static Signature),
    Struct(&'static Named),
    Enum(&'static Named),
    Distinct(&'static Named),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Integer {
    pub signed: bool,
    pub bits: u32,
}

/// The checker makes each one once, so identity is equality. Comparing the parts could take
/// exponential time, since aliases let them be shared.
pub struct Signature {
    pub parameters: Vec<Type>,
    pub variadic: bool,
    pub result: Type,
    pub raises: Option<Type>,
    /// Whether C can call such a procedure.
    pub suits_c: bool,
}

/// A declared type with its arguments. The checker makes each one once, so identity is equality.
pub struct Named {
    pub item: Item,
    pub arguments: Vec<Type>,
    /// What a distinct type or a plain enum is stored as.
    pub scalar: Option<Integer>,
    /// Set for every struct and enum by the time that checking ends.
    pub shape: OnceCell<Shape>,
}

pub struct Shape {
    pub layout: Layout,
    /// Per field, the field; per variant, its payload.
    pub members: Vec<Vec<Part>>,
}

#[derive(Clone, Copy)]
pub struct Part {
    pub ty: Type,
    pub offset: u64,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}

pub const INT: Type = Type::Integer(Integer {
    signed: true,
    bits: 64,
});
pub const I32: Type = Type::Integer(Integer {
    signed: true,
    bits: 32,
});
pub const U8: Type = Type::Integer(Integer {
    signed: false,
    bits: 8,
});
pub const U32: Type = Type::Integer(Integer {
    signed: false,
    bits: 32,
});
pub const U64: Type = Type::Integer(Integer {
    signed: false,
    bits: 64,
});
pub const ADDRESS: Type = Type::Pointer(&U8);
/// The most names and operators in the type arguments of an instance, and so in a symbol.
pub const MAX_WRITTEN_SIZE: usize = 256;
/// Where a slice or `str` keeps its length.
pub const LENGTH_OFFSET: u64 = 8;

impl Integer {
    pub fn min(self) -> i128 {
        if self.signed {
            -(1 << (self.bits - 1))
        } else {
            0
        }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }

    pub fn holds(self, value: i128) -> bool {
        (self.min()..=self.max()).contains(&value)
    }

    pub fn wrap(self, value: i128) -> i128 {
        value.wrapping_sub(self.min()).rem_euclid(1 << self.bits) + self.min()
    }

    pub fn tag_for(variants: usize) -> Self {
        Self {
            signed: false,
            bits: if variants <= 256 { 8 } else { 32 },
        }
    }
}

impl Type {
    pub fn built_in(name: &str) -> Option<Self> {
        Some(match name {
            "int" => INT,
            "bool" => Self::Bool,
            "str" => Self::Str,
            "cstr" => Self::CStr,
            "never" => Self::Never,
            "f32" => Self::Float(32),
            "f64" => Self::Float(64),
            "i8" | "i16" | "i32" | "i64" | "u8" | "u16" | "u32" | "u64" => Self::Integer(Integer {
                signed: name.starts_with('i'),
                bits: name[1..].parse().ok()?,
            }),
            _ => return None,
        })
    }

    pub fn pointer(self) -> Self {
        Self::Pointer(leak(self))
    }

    /// For the types that the language calls integers.
    pub fn integer(self) -> Option<Integer> {
        match self {
            Self::Integer(integer) => Some(integer),
            Self::Distinct(named) => named.scalar,
            _ => None,
        }
    }

    /// For integers, `bool` and plain enums.
    pub fn stored_integer(self) -> Option<Integer> {
        match self {
            Self::Bool => U8.integer(),
            Self::Enum(named) => named.scalar,
            _ => self.integer(),
        }
    }

    pub fn named(self) -> Option<&'static Named> {
        match self {
            Self::Struct(named) | Self::Enum(named) | Self::Distinct(named) => Some(named),
            _ => None,
        }
    }

    pub fn element(self) -> Option<Self> {
        match self {
            Self::Slice(element) | Self::Array(element, _) => Some(*element),
            Self::Str => Some(U8),
            _ => None,
        }
    }

    pub fn without_optionals(self) -> Self {
        match self {
            Self::Optional(content) => content.without_optionals(),
            _ => self,
        }
    }

    pub fn is_value(self) -> bool {
        !matches!(self, Self::Nothing | Self::Never)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    pub fn is_slice_or_str(self) -> bool {
        matches!(self, Self::Slice(_) | Self::Str)
    }

    /// Whether a value is one address, which for an optional may be null.
    pub fn is_address(self) -> bool {
        let never_null = |ty| matches!(ty, Self::Pointer(_) | Self::CStr | Self::Procedure(_));
        never_null(self) || matches!(self, Self::Optional(content) if never_null(*content))
    }

    /// Whether a value is kept in a register. All others are kept in memory.
    pub fn is_scalar(self) -> bool {
        self.is_address() || self.is_float() || self.stored_integer().is_some()
    }

    pub fn suits_c(self) -> bool {
        match self {
            Self::Procedure(signature) => signature.suits_c,
            Self::Optional(content) => self.is_address() && content.suits_c(),
            _ => self.is_scalar(),
        }
    }

    /// Needs the shapes of the structs and enums that the type holds by value.
    pub fn layout(self) -> Layout {
        let scalar = |bits: u32| Layout {
            size: u64::from(bits / 8),
            align: u64::from(bits / 8),
        };
        match self {
            _ if self.is_address() => scalar(64),
            Self::Float(bits) => scalar(bits),
            Self::Str | Self::Slice(_) => Layout { size: 16, align: 8 },
            Self::Optional(content) => Layout::of_struct([*content, Self::Bool]).0,
            Self::Array(element, length) => {
                let Layout { size, align } = element.layout();
                Layout {
                    // Far past the limit on sizes, and far from overflow.
                    size: size.saturating_mul(length).min(1 << 40),
                    align,
                }
            }
            Self::Struct(named) | Self::Enum(named) => named.shape().layout,
            _ => self
                .stored_integer()
                .map_or(Layout { size: 0, align: 1 }, |integer| scalar(integer.bits)),
        }
    }

    /// How many names and type operators it takes to write the type out, counting up to `limit`.
    pub fn written_size(self, limit: usize) -> usize {
        let parts = match self {
            Self::Pointer(part)
            | Self::Optional(part)
            | Self::Slice(part)
            | Self::Array(part, _) => vec![*part],
            Self::Procedure(signature) => {
                let result = Some(signature.result).filter(|&result| result != Self::Nothing);
                signature
                    .parameters
                    .iter()
                    .copied()
                    .chain(result)
                    .chain(signature.raises)
                    .collect()
            }
            _ => self
                .named()
                .map_or(Vec::new(), |named| named.arguments.clone()),
        };
        parts.iter().fold(1, |size, part| {
            if size < limit {
                size + part.written_size(limit - size)
            } else {
                size
            }
        })
    }
}

impl Layout {
    /// Lays fields out as C does.
    pub fn of_struct(fields: impl IntoIterator<Item = Type>) -> (Self, Vec<Part>) {
        let (mut size, mut align, mut parts) = (0u64, 1, Vec::new());
        for ty in fields {
            let field = ty.layout();
            let offset = size.next_multiple_of(field.align);
            parts.push(Part { ty, offset });
            (size, align) = (offset + field.size, align.max(field.align));
        }
        (
            Self {
                size: size.next_multiple_of(align),
                align,
            },
            parts,
        )
    }

    pub fn union(self, other: Self) -> Self {
        let align = self.align.max(other.align);
        Self {
            size: self.size.max(other.size).next_multiple_of(align),
            align,
        }
    }
}

impl Named {
    pub fn shape(&self) -> &Shape {
        self.shape.get().expect("the type has been completed")
    }
}

impl Shape {
    pub fn tag(&self) -> Type {
        Type::Integer(Integer::tag_for(self.members.len()))
    }
}

macro_rules! equal_by_identity {
    ($name:ty) => {
        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }

        impl Eq for $name {}

        impl Hash for $name {
            fn hash<H: Hasher>(&self, state: &mut H) {
                std::ptr::hash(self, state);
            }
        }
    };
}
equal_by_identity!(Named);
equal_by_identity!(Signature);
