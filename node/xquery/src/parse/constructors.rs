//! Constructors: XML written out, and `element name {…}` and its kin.

use super::{Parser, literal, resolve};
use crate::atom::Atom;
use crate::error::{OffsetError, Outcome, cite};
use crate::expr::{Expr, Naming, Op};
use crate::xml::is_space;
use crate::{Kind, Name};

fn text(at: usize, text: impl Into<String>) -> Expr {
    literal(at, Atom::text(text.into()))
}

impl<'a> Parser<'a> {
    fn fixed(&self, at: usize, written: &str, kind: Kind) -> Outcome<Naming> {
        resolve(&self.prefixes, written, kind == Kind::Element)
            .map(Naming::Fixed)
            .map_err(|cause| OffsetError::new(at, cause))
    }

    pub(super) fn computed(&mut self) -> Outcome<Option<Expr>> {
        let at = self.skip();
        let word = self.name()?;
        self.skip();
        let name = self.peek_name();
        let (kind, is_named) = match word {
            "element" => (Kind::Element, true),
            "attribute" => (Kind::Attribute, true),
            "processing-instruction" => (Kind::Instruction, true),
            "text" => (Kind::Text, false),
            "comment" => (Kind::Comment, false),
            _ => (Kind::Document, false),
        };
        let (naming, mut args) = match self.sees(&["{"]) {
            true if is_named => (Naming::Computed(self.prefixes.clone()), vec![self.enclosed()?]),
            true if kind != Kind::Document || word == "document" => (Naming::None, Vec::new()),
            false if is_named && self.sees(&[name, "{"]) => {
                (self.name().and_then(|name| self.fixed(at, name, kind))?, Vec::new())
            }
            _ => {
                self.at = at;
                return Ok(None);
            }
        };
        args.push(self.enclosed()?);
        Ok(Some(Expr::new(at, Op::Construct(kind, naming), args)))
    }

    fn raw_until(&mut self, start: usize, close: &str) -> Outcome<&'a str> {
        let found = self.rest().split_once(close);
        let (text, _) =
            found.ok_or_else(|| OffsetError::new(start, format!("this has no `{close}`")))?;
        self.at += text.len() + close.len();
        Ok(text)
    }

    pub(super) fn direct(&mut self) -> Outcome<Expr> {
        let at = self.at;
        if self.take_raw("<!--") {
            return Ok(Expr::new(
                at,
                Op::Construct(Kind::Comment, Naming::None),
                [text(at, self.raw_until(at, "-->")?)],
            ));
        } else if self.take_raw("<?") {
            let target = Naming::Fixed(Name::plain(self.name()?));
            return Ok(Expr::new(
                at,
                Op::Construct(Kind::Instruction, target),
                [text(at, self.raw_until(at, "?>")?.trim_start())],
            ));
        }
        let name = self.expect("<").and_then(|()| self.name())?;
        let mut attributes = Vec::new();
        let mut scope = Vec::<(String, String)>::new();
        while !self.sees(&[">"]) && !self.sees(&["/>"]) {
            let at = self.at;
            let name = self.name().map_err(|_| self.expected("an attribute or `>`"))?;
            self.expect("=")?;
            match name.strip_prefix("xmlns:").or((name == "xmlns").then_some("")) {
                Some(prefix) => {
                    if scope.iter().any(|it| it.0 == prefix) {
                        return Err(OffsetError::new(at, format!("{} is given twice", cite(name))));
                    }
                    scope.push((prefix.into(), self.string()?));
                    self.prefixes.extend(scope.last().cloned());
                }
                None => attributes.push((at, name, self.attribute_value()?)),
            }
        }
        let attribute = |(at, name, value): (usize, &str, Vec<Expr>)| {
            Ok(Expr::new(
                at,
                Op::Construct(Kind::Attribute, self.fixed(at, name, Kind::Attribute)?),
                value,
            ))
        };
        let mut parts = attributes.into_iter().map(attribute).collect::<Outcome<Vec<_>>>()?;
        if self.choice(&["/>", ">"])? == 1 {
            self.content(at, name, &mut parts)?;
            if !self.take(name) {
                return Err(self.expected(&format!("`</{name}>`")));
            }
            self.expect(">")?;
        }
        let mut naming = self.fixed(at, name, Kind::Element)?;
        if let Naming::Fixed(name) = &mut naming {
            scope.retain(|(prefix, uri)| prefix.is_empty() || !uri.is_empty());
            std::sync::Arc::make_mut(name).scope = scope;
        }
        Ok(Expr::new(at, Op::Construct(Kind::Element, naming), parts))
    }

    /// Takes the first of two braces that stand for one, or says that an expression begins.
    fn begins_expression(&mut self) -> Outcome<bool> {
        match self.rest().as_bytes() {
            [b'{', b'{', ..] | [b'}', b'}', ..] => self.at += 1,
            [b'{', ..] => return Ok(true),
            [b'}', ..] => return Err(OffsetError::new(self.at, "write `}}` for a brace in XML")),
            _ => {}
        }
        Ok(false)
    }

    fn attribute_value(&mut self) -> Outcome<Vec<Expr>> {
        let start = self.skip();
        let quote = ["\"", "'"][self.choice(&["\"", "'"])?];
        let mut parts = Vec::new();
        let mut plain = String::new();
        while !self.take_raw(quote) || self.rest().starts_with(quote) {
            if self.begins_expression()? {
                parts.extend([text(start, std::mem::take(&mut plain)), self.enclosed()?]);
                continue;
            }
            let is_blank = self.rest().starts_with(is_space);
            let letter = self
                .character()?
                .ok_or_else(|| OffsetError::new(start, "this value is not closed"))?;
            plain.push(if is_blank { ' ' } else { letter });
        }
        parts.push(text(start, plain));
        Ok(parts)
    }

    /// Reads up to and including `</`. White space between tags and expressions is dropped.
    fn content(&mut self, start: usize, name: &str, parts: &mut Vec<Expr>) -> Outcome<()> {
        let mut plain = String::new();
        let mut matters = self.keeps_space;
        loop {
            let at = self.at;
            if self.take_raw("<![CDATA[") {
                plain.push_str(self.raw_until(at, "]]>")?);
                matters = true;
                continue;
            }
            let is_expression = self.begins_expression()?;
            if !is_expression && !self.rest().starts_with('<') {
                matters |= !self.rest().starts_with(is_space);
                let unclosed =
                    || OffsetError::new(start, format!("the element {} is not closed", cite(name)));
                plain.push(self.character()?.ok_or_else(unclosed)?);
                continue;
            }
            let before = std::mem::take(&mut plain);
            if std::mem::replace(&mut matters, self.keeps_space) {
                parts.push(text(at, before));
            }
            if self.take_raw("</") {
                return Ok(());
            }
            parts.push(if is_expression { self.enclosed()? } else { self.nested(Self::direct)? });
        }
    }
}
