//! Which bytes of an attribute refer to constants (JVM specification, 4.7).

/// Annotations hold annotations.
const DEEPEST: usize = 16;

#[derive(Clone, Copy)]
pub enum Field {
    Number(u16),
    /// An index into the pool, or 0 for none.
    Constant(u16),
}

pub fn is_debug_info(name: &str) -> bool {
    [
        "SourceFile",
        "SourceDebugExtension",
        "LineNumberTable",
        "LocalVariableTable",
        "LocalVariableTypeTable",
    ]
    .contains(&name)
}

/// All of its bytes, if its layout is known and fits.
pub fn fields(name: &str, content: &[u8]) -> Option<Vec<Field>> {
    let mut reader = Reader {
        rest: content,
        fields: Vec::new(),
    };
    match name {
        "Deprecated" | "Synthetic" => {}
        "ConstantValue" | "NestHost" | "Signature" | "SourceFile" => reader.row("c")?,
        "EnclosingMethod" => reader.row("cc")?,
        "Exceptions" | "NestMembers" | "PermittedSubclasses" => reader.table("c")?,
        "InnerClasses" => reader.table("cccn")?,
        "LineNumberTable" => reader.table("nn")?,
        "LocalVariableTable" | "LocalVariableTypeTable" => reader.table("nnccn")?,
        "MethodParameters" => (0..reader.byte()?).try_for_each(|_| reader.row("cn"))?,
        "SourceDebugExtension" => content.iter().try_for_each(|_| reader.byte().map(drop))?,
        "BootstrapMethods" => {
            reader.each(|reader| reader.row("c").and_then(|()| reader.table("c")))?
        }
        "StackMapTable" => reader.each(Reader::frame)?,
        "AnnotationDefault" => reader.value(0)?,
        "RuntimeVisibleAnnotations" | "RuntimeInvisibleAnnotations" => reader.annotations()?,
        "RuntimeVisibleParameterAnnotations" | "RuntimeInvisibleParameterAnnotations" => {
            (0..reader.byte()?).try_for_each(|_| reader.annotations())?;
        }
        _ => return None,
    }
    reader.rest.is_empty().then_some(reader.fields)
}

struct Reader<'a> {
    rest: &'a [u8],
    fields: Vec<Field>,
}

impl Reader<'_> {
    fn byte(&mut self) -> Option<u8> {
        let byte = *self.rest.split_off_first()?;
        self.fields.push(Field::Number(byte.into()));
        Some(byte)
    }

    fn short(&mut self, field: fn(u16) -> Field) -> Option<u16> {
        let (bytes, rest) = self.rest.split_first_chunk()?;
        let value = u16::from_be_bytes(*bytes);
        self.rest = rest;
        self.fields.push(field(value));
        Some(value)
    }

    /// Fields of 16 bits: `c` for a constant, and `n` for a number.
    fn row(&mut self, layout: &str) -> Option<()> {
        for letter in layout.chars() {
            self.short(if letter == 'c' {
                Field::Constant
            } else {
                Field::Number
            })?;
        }
        Some(())
    }

    fn each(&mut self, mut read: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        (0..self.short(Field::Number)?).try_for_each(|_| read(self))
    }

    fn table(&mut self, layout: &str) -> Option<()> {
        self.each(|reader| reader.row(layout))
    }

    fn frame(&mut self) -> Option<()> {
        let kind = self.byte()?;
        if kind >= 247 {
            self.row("n")?;
        }
        match kind {
            0..64 | 248..=251 => Some(()),
            64..128 | 247 => self.slot(),
            252..=254 => (251..kind).try_for_each(|_| self.slot()),
            255 => self.each(Self::slot).and_then(|()| self.each(Self::slot)),
            _ => None,
        }
    }

    /// The type of a local or of a value on the stack.
    fn slot(&mut self) -> Option<()> {
        match self.byte()? {
            7 => self.row("c"),
            8 => self.row("n"),
            _ => Some(()),
        }
    }

    fn annotations(&mut self) -> Option<()> {
        self.each(|reader| reader.annotation(0))
    }

    fn annotation(&mut self, depth: usize) -> Option<()> {
        self.row("c")?;
        self.each(|reader| reader.row("c").and_then(|()| reader.value(depth)))
    }

    fn value(&mut self, depth: usize) -> Option<()> {
        match self.byte().filter(|_| depth < DEEPEST)? {
            b'e' => self.row("cc"),
            b'@' => self.annotation(depth + 1),
            b'[' => self.each(|reader| reader.value(depth + 1)),
            _ => self.row("c"),
        }
    }
}
