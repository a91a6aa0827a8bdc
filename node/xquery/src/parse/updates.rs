//! The Update Facility's expressions, and changes of schema.

use super::Parser;
use crate::atom::Atom;
use crate::error::{OffsetError, Outcome};
use crate::expr::{Expr, Op, Verb};
use crate::{ColumnType, NewColumn, Place};

impl Parser<'_> {
    fn take_verb(&mut self, verb: &str) -> bool {
        self.take_all(&[verb, "node"]) || self.take_all(&[verb, "nodes"])
    }

    /// A target, a word and a value.
    fn pair(&mut self, word: &str) -> Outcome<Vec<Expr>> {
        Ok(vec![self.single()?, self.expect(word).and_then(|()| self.single())?])
    }

    pub(super) fn update(&mut self) -> Outcome<Option<Expr>> {
        let at = self.skip();
        if self.sees(&["copy", "$"]) {
            return self.nested(|parser| parser.copy(at)).map(Some);
        }
        let (verb, args) = if self.take_verb("insert") {
            let content = self.single()?;
            let place = match self.choice(&["into", "before", "after", "as"])? {
                3 => {
                    let place = [Place::First, Place::Last][self.choice(&["first", "last"])?];
                    self.expect("into").map(|()| place)?
                }
                word => [Place::Last, Place::Before, Place::After][word],
            };
            (Verb::Insert(place), vec![self.single()?, content])
        } else if self.take_verb("delete") {
            (Verb::Delete, vec![self.single()?])
        } else if self.take_all(&["replace", "value", "of", "node"]) {
            (Verb::ReplaceValue, self.pair("with")?)
        } else if self.take_all(&["replace", "node"]) {
            (Verb::Replace, self.pair("with")?)
        } else if self.take_all(&["rename", "node"]) {
            (Verb::Rename(self.prefixes.clone()), self.pair("as")?)
        } else if self.take_all(&["add", "table"]) {
            let name = self.identifier()?;
            let columns =
                self.expect("(").and_then(|()| self.commas(|parser| parser.column(true)))?;
            self.expect(")").and_then(|()| self.expect("to"))?;
            (Verb::AddTable(name, columns), vec![self.single()?])
        } else if self.take_all(&["add", "column"]) {
            let column = self.column(false)?;
            (Verb::AddColumn(column), vec![self.expect("to").and_then(|()| self.single())?])
        } else if self.take_all(&["drop", "table"]) {
            let name = self.identifier()?;
            (Verb::DropTable(name), vec![self.expect("from").and_then(|()| self.single())?])
        } else if self.take_all(&["drop", "column"]) {
            let name = self.identifier()?;
            (Verb::DropColumn(name), vec![self.expect("from").and_then(|()| self.single())?])
        } else {
            return Ok(None);
        };
        Ok(Some(Expr::new(at, Op::Update(verb), args)))
    }

    /// `copy $v := … modify … return …`
    fn copy(&mut self, at: usize) -> Outcome<Expr> {
        let name = self.expect("copy").and_then(|()| self.variable_name())?;
        let copy = Expr::new(at, Op::Modify, [self.expect(":=").and_then(|()| self.single())?]);
        let before = self.bind(name);
        let updates = self.expect("modify").and_then(|()| self.single())?;
        let modified =
            Expr::new(at, Op::Modify, [Expr::new(at, Op::Variable(before), []), updates]);
        let first = Expr::new(at, Op::Let(before), [copy]);
        let second = Expr::new(at, Op::Let(self.bind(name)), [modified]);
        Ok(Expr::new(
            at,
            Op::Flwor,
            [first, second, self.expect("return").and_then(|()| self.single())?],
        ))
    }

    /// A name, which may be in quotes.
    fn identifier(&mut self) -> Outcome<String> {
        if self.sees(&["\""]) || self.sees(&["'"]) {
            self.string()
        } else {
            self.name().map(Into::into)
        }
    }

    fn column(&mut self, may_be_key: bool) -> Outcome<NewColumn> {
        let name = self.identifier()?;
        let kind = match self.choice(&["integer", "double", "text", "decimal"])? {
            3 => {
                let at = self.skip();
                match self.expect("(").and_then(|()| self.list(")", Self::number))?[..] {
                    [Atom::Integer(digits @ 1..=18), Atom::Integer(places)] if places <= digits => {
                        ColumnType::Decimal(digits as u8, places as u8)
                    }
                    _ => {
                        return Err(OffsetError::new(
                            at,
                            "a decimal has up to 18 digits, and some of them as places: `decimal(10, 2)`",
                        ));
                    }
                }
            }
            word => [ColumnType::Integer, ColumnType::Double, ColumnType::Text][word],
        };
        Ok(NewColumn { name, kind, is_key: may_be_key && self.take("key") })
    }
}
