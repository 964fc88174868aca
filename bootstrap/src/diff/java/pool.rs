//! The constants of a class.

use std::collections::BTreeMap;
use std::io;

use noak::reader::cpool::Item;

use super::attributes::{self, Field};

const LONGEST_SHOWN: usize = 400;

/// A constant refers to others, and in a damaged class to itself.
pub const DEEPEST: usize = 5;

pub struct Pool<'a> {
    pub constants: BTreeMap<u16, Constant<'a>>,
    /// What makes each dynamic constant or call site, with its arguments.
    makers: Vec<Vec<u16>>,
}

pub struct Constant<'a> {
    pub kind: &'static str,
    pub text: &'a [u8],
    /// The bits of a number, the CRC of a text, the kind of a handle, or the place of a maker.
    pub number: i64,
    pub operands: Vec<u16>,
}

impl<'a> Pool<'a> {
    pub fn read(class: &noak::reader::Class<'a>) -> io::Result<Self> {
        let items = class.pool().iter_indices();
        let mut pool = Self {
            constants: items
                .map(|(index, item)| (index.as_u16(), constant(item)))
                .collect(),
            makers: Vec::new(),
        };
        for attribute in super::all(class.attributes())? {
            let name = pool.show(attribute.name().as_u16());
            if name == "BootstrapMethods" {
                pool.makers =
                    makers(&attributes::fields(&name, attribute.content()).unwrap_or_default());
            }
        }
        Ok(pool)
    }

    pub fn show(&self, index: u16) -> String {
        self.show_within(index, DEEPEST, true)
    }

    fn show_within(&self, index: u16, depth: usize, with_maker: bool) -> String {
        let Some(constant) = self.constants.get(&index).filter(|_| depth > 0) else {
            return "-".to_owned();
        };
        let show = |index: &u16| self.show_within(*index, depth - 1, false);
        let operands = Vec::from_iter(constant.operands.iter().map(show));
        match constant.kind {
            "text" if constant.text.len() > LONGEST_SHOWN => {
                let start = String::from_utf8_lossy(&constant.text[..LONGEST_SHOWN]);
                format!("{start}… (CRC {:08x})", constant.number)
            }
            "text" => String::from_utf8_lossy(constant.text).into_owned(),
            "string" => format!("{:?}", operands[0]),
            "int" | "long" => constant.number.to_string(),
            "float" => format!("{:?}f", f32::from_bits(constant.number as u32)),
            "double" => format!("{:?}", f64::from_bits(constant.number as u64)),
            "name and type" => operands.join(":"),
            "dynamic" | "call site" if with_maker => {
                let maker = self.makers.get(constant.number as usize);
                let arguments = maker.into_iter().flatten().skip(1).take(8).map(show);
                format!("{} [{}]", operands[0], Vec::from_iter(arguments).join(", "))
            }
            _ => operands.join("."),
        }
    }
}

/// The table is a count, and then each maker with a count of its arguments and the arguments.
fn makers(fields: &[Field]) -> Vec<Vec<u16>> {
    let mut values = fields
        .iter()
        .skip(1)
        .map(|(Field::Number(value) | Field::Constant(value))| *value);
    let mut makers = Vec::new();
    while let (Some(maker), Some(count)) = (values.next(), values.next()) {
        makers.push(
            [maker]
                .into_iter()
                .chain(values.by_ref().take(count.into()))
                .collect(),
        );
    }
    makers
}

fn constant<'a>(item: &Item<'a>) -> Constant<'a> {
    let (kind, number, operands) = match item {
        Item::Utf8(it) => (
            "text",
            crc32fast::hash(it.content.as_bytes()).into(),
            vec![],
        ),
        Item::Integer(it) => ("int", it.value.into(), vec![]),
        Item::Long(it) => ("long", it.value, vec![]),
        Item::Float(it) => ("float", it.value.to_bits().into(), vec![]),
        Item::Double(it) => ("double", it.value.to_bits() as i64, vec![]),
        Item::Class(it) => ("class", 0, vec![it.name.as_u16()]),
        Item::Module(it) => ("module", 0, vec![it.name.as_u16()]),
        Item::Package(it) => ("package", 0, vec![it.name.as_u16()]),
        Item::String(it) => ("string", 0, vec![it.string.as_u16()]),
        Item::MethodType(it) => ("method type", 0, vec![it.descriptor.as_u16()]),
        Item::MethodHandle(it) => ("handle", it.kind as i64, vec![it.reference.as_u16()]),
        Item::NameAndType(it) => (
            "name and type",
            0,
            vec![it.name.as_u16(), it.descriptor.as_u16()],
        ),
        Item::FieldRef(it) => (
            "field",
            0,
            vec![it.class.as_u16(), it.name_and_type.as_u16()],
        ),
        Item::MethodRef(it) => (
            "method",
            0,
            vec![it.class.as_u16(), it.name_and_type.as_u16()],
        ),
        Item::InterfaceMethodRef(it) => (
            "interface method",
            0,
            vec![it.class.as_u16(), it.name_and_type.as_u16()],
        ),
        Item::Dynamic(it) => (
            "dynamic",
            it.bootstrap_method_attr.into(),
            vec![it.name_and_type.as_u16()],
        ),
        Item::InvokeDynamic(it) => (
            "call site",
            it.bootstrap_method_attr.into(),
            vec![it.name_and_type.as_u16()],
        ),
    };
    let text = match item {
        Item::Utf8(it) => it.content.as_bytes(),
        _ => &[],
    };
    Constant {
        kind,
        text,
        number,
        operands,
    }
}
