//! `EXPLAIN`.

use super::{Plan, Site};
use crate::agent::Fragment;
use crate::catalog::Catalog;
use crate::schema::Schema;
use crate::source::{Layout, xml};

impl Plan<'_> {
    pub(crate) fn explain(&self, catalog: &Catalog, site: &Site) -> Vec<String> {
        let root = match site {
            Site::Member(member) => catalog.name(*member),
            Site::Store(hosts) => format!(
                "a temporary store: {}",
                Vec::from_iter(hosts.iter().map(|it| catalog.name(*it))).join(" or ")
            ),
        };
        let kind = if self.is_update { "transaction" } else { "query" };
        let mut lines = vec![format!("{} {kind}, whose root runs on {root}", self.reach().name())];
        for (fragment, (offer, lifted)) in self.fragments.iter().zip(&self.offers) {
            let source = &offer.source;
            let member = catalog.name(fragment.address.member);
            let bytes = self.estimates.bytes(fragment.number);
            let after = fragment
                .after
                .map_or(String::new(), |earlier| format!(", after fragment {}", earlier + 1));
            lines.push(format!(
                "fragment {}: `{source}` on {member}{after}, about {bytes} bytes",
                fragment.number + 1
            ));
            let mut own = match &offer.schema {
                Ok(Schema::Tables(dialect, tables)) => {
                    self.statements(&Layout::new(*dialect, tables, fragment), fragment)
                }
                Ok(Schema::Xml(_)) if self.is_update => vec!["the whole file".into()],
                Ok(Schema::Xml(_)) => {
                    let line = |(path, is_whole): (String, bool)| {
                        format!(
                            "XPath: {}{}",
                            path.replacen('*', source, 1),
                            if is_whole { "" } else { ", without content" }
                        )
                    };
                    xml::expressions(&fragment.scans).into_iter().map(line).collect()
                }
                Err(cause) => vec![format!("out of use: {cause}")],
            };
            own.extend(
                lifted.iter().map(|operation| format!("lifted to the root: {}", operation.name())),
            );
            lines.extend(own.into_iter().map(|line| format!("  {line}")));
        }
        lines
    }

    fn statements(&self, layout: &Layout<'_>, fragment: &Fragment) -> Vec<String> {
        let mut lines = Vec::from_iter(layout.warnings.iter().map(|it| format!("warning: {it}")));
        for (number, group) in layout.groups.iter().enumerate() {
            let selection = layout.select(group, &[]);
            lines.push(format!("SQL: {}", selection.statement.sql));
            let values =
                Vec::from_iter(selection.statement.parameters.iter().map(ToString::to_string));
            if !values.is_empty() {
                lines.push(format!("  with {}", values.join(", ")));
            }
            for from in &self.fragments {
                for link in from.links.iter().filter(|link| layout.end(group, &link.of).is_some()) {
                    if from.number != fragment.number
                        || layout.groups[..number]
                            .iter()
                            .any(|it| layout.end(it, &link.by).is_some())
                    {
                        lines.push(format!(
                            "  and only where {} is among the values of {} from fragment {}",
                            link.of.1,
                            link.by.1,
                            from.number + 1
                        ));
                    }
                }
            }
            lines.extend(selection.lifted.iter().map(|it| format!("  lifted to the root: {it}")));
        }
        lines
    }
}
