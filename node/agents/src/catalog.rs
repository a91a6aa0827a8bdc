//! What a member knows of its community.

use std::collections::BTreeMap;

use emud_world::{NodeId, cite};
use emud_xquery::xml::escape;
use serde::{Deserialize, Serialize};

use crate::schema::{Operation, Schema};

/// A member's life, and how often it has republished in that.
pub(crate) type Version = (u32, u32);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Profile {
    pub(crate) id: NodeId,
    pub(crate) name: String,
    pub(crate) version: Version,
    /// The bytes that it has for queries' data.
    pub(crate) memory: u64,
    pub(crate) offers: Vec<Offer>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub(crate) source: String,
    /// Or why the database cannot be used.
    pub(crate) schema: Result<Schema, String>,
    pub(crate) refused: Vec<Operation>,
}

/// A source on a member.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Address {
    pub(crate) member: NodeId,
    pub(crate) source: String,
}

/// Every member that it has heard of, itself included. One that has vanished stays.
#[derive(Debug, Default)]
pub(crate) struct Catalog(pub(crate) BTreeMap<NodeId, Profile>);

impl Catalog {
    pub(crate) fn versions(&self) -> BTreeMap<NodeId, Version> {
        self.0.values().map(|profile| (profile.id, profile.version)).collect()
    }

    pub(crate) fn digest(&self) -> u64 {
        emud_core::fingerprint(&self.versions())
    }

    pub(crate) fn name(&self, member: NodeId) -> String {
        self.0.get(&member).map_or_else(|| member.to_string(), |profile| profile.name.clone())
    }

    pub(crate) fn offers(&self) -> impl Iterator<Item = (&Profile, &Offer)> {
        self.0.values().flat_map(|profile| profile.offers.iter().map(move |offer| (profile, offer)))
    }

    /// The sources that a name stands for: `*`, `SOURCE` or `SOURCE@MEMBER`.
    pub(crate) fn named(&self, name: &str) -> impl Iterator<Item = (&Profile, &Offer)> {
        let (source, member) = name.split_once('@').unwrap_or((name, "*"));
        let fits = |wanted: &str, own: &str| wanted == "*" || wanted == own;
        self.offers().filter(move |(profile, offer)| {
            fits(source, &offer.source) && fits(member, &profile.name)
        })
    }

    pub(crate) fn member(&self, name: &str) -> Result<NodeId, String> {
        self.0.values().find(|it| it.name == name).map(|it| it.id).ok_or_else(|| {
            let known = Vec::from_iter(self.0.values().map(|it| format!("`{}`", it.name)));
            format!("unknown member {}: the known members are {}", cite(name), known.join(", "))
        })
    }

    /// An element for each member.
    pub(crate) fn members(&self) -> Vec<String> {
        let element = |profile: &Profile| {
            let source = |offer: &Offer| format!("<source>{}</source>", escape(&offer.source));
            let role = if profile.offers.is_empty() { "client" } else { "server" };
            format!(
                r#"<member name="{}" role="{role}">{}</member>"#,
                escape(&profile.name),
                String::from_iter(profile.offers.iter().map(source))
            )
        };
        self.0.values().map(element).collect()
    }

    /// The XML Schema of each source that a name stands for.
    pub(crate) fn schemas(&self, name: &str) -> Result<Vec<String>, String> {
        let schema = |(profile, offer): (&Profile, &Offer)| match &offer.schema {
            Ok(schema) => {
                Ok(schema.xsd(&format!("{}@{}", offer.source, profile.name), &offer.refused))
            }
            Err(cause) => Err(format!("`{}` on {}: {cause}", offer.source, profile.name)),
        };
        self.named(name).map(schema).collect()
    }

    /// Notes how many rows a table was found to have.
    pub(crate) fn recount(&mut self, address: &Address, table: &str, rows: u64) {
        let offers = self.0.get_mut(&address.member).into_iter().flat_map(|it| &mut it.offers);
        for offer in offers.filter(|offer| offer.source == address.source) {
            if let Ok(Schema::Tables(_, tables)) = &mut offer.schema {
                tables.iter_mut().filter(|own| own.name == table).for_each(|own| own.rows = rows);
            }
        }
    }
}
