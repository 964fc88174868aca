//! Outlines of Java classes: one part for each method and field. A constant is shown by value, so
//! one that is added to the pool shifts nothing.

mod attributes;
mod code;
mod ledger;
mod pool;

use std::io;

use noak::reader::attributes::Code;
use noak::reader::{Attribute, AttributeContent};

use super::blob::Blob;
use super::bytes::hex;
use super::outline::{Content, Outline, Part, Role};
use super::{ItemKind, Nature, malformed};
use attributes::Field;
use pool::Pool;

const LARGEST_CLASS: u64 = 8 << 20;

pub fn contents(blob: &Blob) -> io::Result<Vec<u8>> {
    if blob.len() > LARGEST_CLASS {
        return Err(malformed("it is larger than 8 MiB"));
    }
    blob.read(0, blob.len())
}

pub struct Class<'a> {
    pool: Pool<'a>,
    /// The class itself, then its fields and methods.
    members: Vec<Member<'a>>,
    /// One for each member, and then one for each of `GATHERED`.
    parts: Vec<Part>,
    len: usize,
}

struct Member<'a> {
    /// Its flags, name and type, or the class's version, flags and supertypes.
    heading: Vec<Field>,
    attributes: Vec<Named<'a>>,
    code: Option<Code<'a>>,
    /// Those of its code.
    inner: Vec<Named<'a>>,
}

struct Named<'a> {
    name: String,
    name_index: u16,
    content: &'a [u8],
    /// Nothing for an attribute whose layout is not known.
    fields: Option<Vec<Field>>,
    role: Role,
}

/// Parts that gather the attributes of one role from all members.
const GATHERED: [(&str, Role); 2] = [
    ("debug info", Role::Always(Nature::DebugInfo)),
    ("other attributes", Role::Detail),
];

impl<'a> Class<'a> {
    pub fn read(bytes: &'a [u8]) -> io::Result<Self> {
        let class = noak::reader::Class::new(bytes).map_err(malformed)?;
        let mut this = Self {
            pool: Pool::read(&class)?,
            members: Vec::new(),
            parts: Vec::new(),
            len: class.buffer_size(),
        };
        let version = class.version();
        let numbers = [version.major, version.minor, class.access_flags().bits()];
        let mut heading = Vec::from(numbers.map(Field::Number));
        heading.push(Field::Constant(class.this_class().as_u16()));
        heading.push(Field::Constant(
            class.super_class().map_or(0, |index| index.as_u16()),
        ));
        heading.extend(
            all(class.interfaces())?
                .iter()
                .map(|index| Field::Constant(index.as_u16())),
        );
        this.add(
            ItemKind::Other,
            "class".to_owned(),
            heading,
            all(class.attributes())?,
            &class,
        )?;

        let heading = |flags: noak::AccessFlags, name, descriptor| {
            vec![
                Field::Number(flags.bits()),
                Field::Constant(name),
                Field::Constant(descriptor),
            ]
        };
        for field in all(class.fields())? {
            let (name, descriptor) = (field.name().as_u16(), field.descriptor().as_u16());
            let heading = heading(field.access_flags(), name, descriptor);
            this.add(
                ItemKind::Data,
                this.pool.show(name),
                heading,
                all(field.attributes())?,
                &class,
            )?;
        }
        for method in all(class.methods())? {
            let (name, descriptor) = (method.name().as_u16(), method.descriptor().as_u16());
            let heading = heading(method.access_flags(), name, descriptor);
            let name = this.pool.show(name) + &this.pool.show(descriptor);
            this.add(
                ItemKind::Function,
                name,
                heading,
                all(method.attributes())?,
                &class,
            )?;
        }
        let gathered = GATHERED.map(|(name, role)| Part::new(ItemKind::Other, name, role));
        this.parts.extend(gathered);
        Ok(this)
    }

    fn add(
        &mut self,
        kind: ItemKind,
        name: String,
        heading: Vec<Field>,
        attributes: Vec<Attribute<'a>>,
        class: &noak::reader::Class<'a>,
    ) -> io::Result<()> {
        let mut member = Member {
            heading,
            attributes: Vec::new(),
            code: None,
            inner: Vec::new(),
        };
        for attribute in attributes {
            let mut named = self.named(&attribute);
            if named.name == "Code"
                && member.code.is_none()
                && let AttributeContent::Code(code) =
                    attribute.read_content(class.pool()).map_err(malformed)?
            {
                member.inner = all(code.attributes())?
                    .iter()
                    .map(|inner| self.named(inner))
                    .collect();
                member.code = Some(code);
                (named.fields, named.role) = (Some(Vec::new()), Role::Sequence);
            }
            member.attributes.push(named);
        }
        self.members.push(member);
        self.parts.push(Part::new(kind, name, Role::Sequence));
        Ok(())
    }

    fn named(&self, attribute: &Attribute<'a>) -> Named<'a> {
        let name_index = attribute.name().as_u16();
        let (name, content) = (self.pool.show(name_index), attribute.content());
        let fields = attributes::fields(&name, content);
        let role = match fields {
            Some(_) if attributes::is_debug_info(&name) => Role::Always(Nature::DebugInfo),
            // These follow the code.
            Some(_) if !["StackMapTable", "BootstrapMethods"].contains(&name.as_str()) => {
                Role::Sequence
            }
            _ => Role::Detail,
        };
        Named {
            name,
            name_index,
            content,
            fields,
            role,
        }
    }

    fn line(&self, fields: &[Field]) -> String {
        let shown = fields.iter().map(|field| match *field {
            Field::Number(number) => number.to_string(),
            Field::Constant(index) => self.pool.show(index),
        });
        Vec::from_iter(shown).join(" ")
    }

    fn attribute_lines(&self, member: usize, role: Role) -> impl Iterator<Item = String> {
        let Member {
            attributes, inner, ..
        } = &self.members[member];
        let wanted = attributes
            .iter()
            .chain(inner)
            .filter(move |named| named.role == role);
        wanted.flat_map(move |named| {
            let known = named.fields.iter().flat_map(|fields| fields.chunks(8));
            let unknown = named.content.chunks(16).filter(|_| named.fields.is_none());
            let lines = known
                .map(|fields| self.line(fields))
                .chain(unknown.map(hex));
            let heading = format!("{} of {}", named.name, self.parts[member].name);
            [heading]
                .into_iter()
                .chain(lines.map(|line| format!("  {line}")))
        })
    }
}

impl Outline for Class<'_> {
    fn parts(&self) -> &[Part] {
        &self.parts
    }

    fn content(&self, part: usize) -> io::Result<Content<'_>> {
        let role = self.parts[part].role;
        let Some(member) = self.members.get(part) else {
            let members = 0..self.members.len();
            return Ok(Content::lines(
                members.flat_map(move |member| self.attribute_lines(member, role)),
            ));
        };
        let heading = member.heading.chunks(8).map(|fields| self.line(fields));
        let code = member
            .code
            .iter()
            .flat_map(|code| code::lines(code, &self.pool));
        Ok(Content::lines(
            heading.chain(self.attribute_lines(part, role)).chain(code),
        ))
    }
}

fn all<T>(
    items: impl IntoIterator<Item = Result<T, noak::error::DecodeError>>,
) -> io::Result<Vec<T>> {
    items
        .into_iter()
        .collect::<Result<_, _>>()
        .map_err(malformed)
}
