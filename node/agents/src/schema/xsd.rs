//! A schema as XML Schema. Statistics and refusals are attributes in a namespace of their own.

use emud_xquery::xml::{escape, name_for};

use super::{Column, Element, Kind, Operation, ROW, Schema, Table};

const ANY_NUMBER: &str = r#"minOccurs="0" maxOccurs="unbounded""#;

impl Schema {
    pub(crate) fn xsd(&self, source: &str, refused: &[Operation]) -> String {
        let elements: String = match self {
            Self::Tables(_, tables) => tables.iter().map(table).collect(),
            Self::Xml(outline) => outline.elements.iter().map(element).collect(),
        };
        let refused = Vec::from_iter(refused.iter().map(|it| it.name())).join(" ");
        let spaces =
            r#"xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:emud="urn:emud:agents:1""#;
        format!(
            r#"<xs:schema {spaces} emud:source="{}" emud:refuses="{refused}">{elements}</xs:schema>"#,
            escape(source)
        )
    }
}

fn sequence(attributes: &str, parts: &str) -> String {
    format!(
        "<xs:element {attributes}><xs:complexType><xs:sequence>{parts}</xs:sequence></xs:complexType></xs:element>"
    )
}

fn table(table: &Table) -> String {
    let row = sequence(
        &format!(r#"name="{ROW}" {ANY_NUMBER}"#),
        &String::from_iter(table.columns.iter().map(column)),
    );
    sequence(&format!(r#"name="{}" emud:count="{}""#, name_for(&table.name), table.rows), &row)
}

fn column(column: &Column) -> String {
    let occurs = if column.is_required { "" } else { r#" minOccurs="0""# };
    let index = column.index.map_or("", |is_unique| {
        if is_unique { r#" emud:index="unique""# } else { r#" emud:index="plain""# }
    });
    let start = format!(r#"<xs:element name="{}"{occurs}{index}"#, name_for(&column.name));
    let kind = match column.kind {
        Kind::Decimal(places) => {
            let facet = format!(
                r#"<xs:restriction base="xs:decimal"><xs:fractionDigits value="{places}"/></xs:restriction>"#
            );
            return format!("{start}><xs:simpleType>{facet}</xs:simpleType></xs:element>");
        }
        Kind::Integer => "integer",
        Kind::Number(_) | Kind::Numeral(_) => "decimal",
        Kind::Double => "double",
        Kind::Text | Kind::Spelled | Kind::Untyped => "string",
        Kind::Binary => "hexBinary",
        Kind::Any => "anySimpleType",
    };
    format!(r#"{start} type="xs:{kind}"/>"#)
}

fn element((name, element): (&String, &Element)) -> String {
    let children =
        String::from_iter(element.children.iter().map(|it| format!(r#"<xs:element ref="{it}"/>"#)));
    let attributes = String::from_iter(
        element.attributes.iter().map(|it| format!(r#"<xs:attribute name="{it}"/>"#)),
    );
    let content = format!(
        r#"<xs:complexType mixed="true"><xs:choice {ANY_NUMBER}>{children}</xs:choice>{attributes}</xs:complexType>"#
    );
    format!(r#"<xs:element name="{name}" emud:count="{}">{content}</xs:element>"#, element.count)
}
