//! Sequence types, and tests of a node's kind.

use super::{Parser, resolve};
use crate::Kind;
use crate::atom::Type;
use crate::error::{OffsetError, Outcome, cite};
use crate::expr::{Expr, ItemType, Op, SequenceType, Test};

const KINDS: [(&str, Option<Kind>); 7] = [
    ("node", None),
    ("text", Some(Kind::Text)),
    ("element", Some(Kind::Element)),
    ("attribute", Some(Kind::Attribute)),
    ("comment", Some(Kind::Comment)),
    ("document-node", Some(Kind::Document)),
    ("processing-instruction", Some(Kind::Instruction)),
];

pub(super) fn converted(value: Expr, to: Option<SequenceType>) -> Expr {
    match to {
        Some(to) => Expr::new(value.at, Op::Convert(to), [value]),
        None => value,
    }
}

impl Parser<'_> {
    pub(super) fn sees_kind_test(&mut self) -> bool {
        KINDS.iter().any(|(name, _)| self.sees(&[name, "("]))
    }

    pub(super) fn kind_test(&mut self) -> Outcome<Option<Test>> {
        let Some((_, kind)) = KINDS.into_iter().find(|(name, _)| self.take_all(&[name, "("]))
        else {
            return Ok(None);
        };
        let test = match kind {
            _ if self.sees(&[")"]) => Test { kind, ..Test::default() },
            Some(Kind::Instruction) => {
                let target = self.name().map(Into::into).or_else(|_| self.string())?;
                Test { kind, uri: None, local: Some(target) }
            }
            Some(kind @ (Kind::Element | Kind::Attribute)) => self.name_test(kind)?,
            _ => return Err(self.expected("`)`")),
        };
        self.expect(")").map(|()| Some(test))
    }

    pub(super) fn name_test(&mut self, kind: Kind) -> Outcome<Test> {
        let at = self.skip();
        let any = Test { kind: Some(kind), ..Test::default() };
        if self.take("*") {
            let local = self.take_raw(":").then(|| self.name()).transpose()?;
            return Ok(Test { local: local.map(Into::into), ..any });
        }
        let written = self.name()?;
        let is_any = self.take_raw(":*");
        let written = if is_any { format!("{written}:*") } else { written.into() };
        let name = resolve(&self.prefixes, &written, kind == Kind::Element)
            .map_err(|cause| OffsetError::new(at, cause))?;
        Ok(Test {
            uri: Some(name.uri.clone()),
            local: (!is_any).then(|| name.local.clone()),
            ..any
        })
    }

    pub(super) fn atomic_type(&mut self) -> Outcome<Type> {
        let at = self.skip();
        let name = self.name()?;
        let found = name.strip_prefix("xs:").and_then(Type::named);
        found.ok_or_else(|| OffsetError::new(at, format!("unknown type {}", cite(name))))
    }

    pub(super) fn sequence_type(&mut self) -> Outcome<SequenceType> {
        let start = self.skip();
        let mut count = 1..=1;
        let item = if self.take_all(&["empty-sequence", "(", ")"]) {
            count = 0..=0;
            ItemType::Any
        } else if self.take_all(&["item", "(", ")"]) {
            ItemType::Any
        } else if self.take("xs:anyAtomicType") {
            ItemType::Atom(None)
        } else if let Some(test) = self.kind_test()? {
            ItemType::Node(test)
        } else {
            ItemType::Atom(Some(self.atomic_type()?))
        };
        let signs = [("?", 0..=1), ("*", 0..=usize::MAX), ("+", 1..=usize::MAX)];
        let count = signs.into_iter().find(|(sign, _)| self.take(sign)).map_or(count, |it| it.1);
        Ok(SequenceType { item, count, written: self.text[start..self.at].trim().into() })
    }

    pub(super) fn declared_type(&mut self) -> Outcome<Option<SequenceType>> {
        self.take("as").then(|| self.sequence_type()).transpose()
    }
}
