//! What a member knows of its community.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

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
    /// Whether it has said that it is no member any more.
    pub(crate) has_left: bool,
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

#[derive(Debug, Default)]
pub(crate) struct Catalog {
    /// Every member that it has heard of, itself included. One that has left or vanished stays.
    profiles: BTreeMap<NodeId, Profile>,
    /// That of their versions. Every announcement is compared with it.
    digest: OnceCell<u64>,
    /// Those that have been silent for too long to be waited for.
    pub(crate) absent: BTreeSet<NodeId>,
}

/// Whether a name stands for a source: `*`, `SOURCE` or `SOURCE@MEMBER`.
fn fits(name: &str, profile: &Profile, offer: &Offer) -> bool {
    let (source, member) = name.split_once('@').unwrap_or((name, "*"));
    let is = |wanted: &str, own: &str| wanted == "*" || wanted == own;
    is(source, &offer.source) && is(member, &profile.name)
}

impl Catalog {
    pub(crate) fn profiles(&self) -> &BTreeMap<NodeId, Profile> {
        &self.profiles
    }

    /// Adds a member's profile, or replaces it.
    pub(crate) fn insert(&mut self, profile: Profile) {
        self.digest.take();
        self.profiles.insert(profile.id, profile);
    }

    pub(crate) fn versions(&self) -> BTreeMap<NodeId, Version> {
        self.profiles.values().map(|profile| (profile.id, profile.version)).collect()
    }

    pub(crate) fn digest(&self) -> u64 {
        *self.digest.get_or_init(|| emud_core::fingerprint(&self.versions()))
    }

    pub(crate) fn name(&self, member: NodeId) -> String {
        self.profiles
            .get(&member)
            .map_or_else(|| member.to_string(), |profile| profile.name.clone())
    }

    /// Those that have not left, though they may be absent.
    pub(crate) fn members(&self) -> impl Iterator<Item = &Profile> {
        self.profiles.values().filter(|profile| !profile.has_left)
    }

    pub(crate) fn present(&self) -> impl Iterator<Item = &Profile> {
        self.members().filter(|profile| !self.absent.contains(&profile.id))
    }

    pub(crate) fn offers(&self) -> impl Iterator<Item = (&Profile, &Offer)> {
        self.members().flat_map(|profile| profile.offers.iter().map(move |offer| (profile, offer)))
    }

    /// The sources that a name stands for, and those that it would but for their absence. A name
    /// that only absent members have still stands for theirs, since they may be back in time.
    pub(crate) fn resolve(&self, name: &str) -> [Vec<(&Profile, &Offer)>; 2] {
        let all = self.offers().filter(|(profile, offer)| fits(name, profile, offer));
        let (absent, present): (Vec<_>, Vec<_>) =
            all.partition(|(profile, _)| self.absent.contains(&profile.id));
        if present.is_empty() && !["*", "*@*"].contains(&name) {
            [absent, present]
        } else {
            [present, absent]
        }
    }

    pub(crate) fn named(&self, name: &str) -> impl Iterator<Item = (&Profile, &Offer)> {
        let [named, _] = self.resolve(name);
        named.into_iter()
    }

    /// A member that had a source of this name, and has left.
    pub(crate) fn leaver(&self, name: &str) -> Option<&Profile> {
        let had = |profile: &Profile| profile.offers.iter().any(|it| fits(name, profile, it));
        self.profiles.values().find(|profile| profile.has_left && had(profile))
    }

    pub(crate) fn member(&self, name: &str) -> Result<NodeId, String> {
        self.members().find(|it| it.name == name).map(|it| it.id).ok_or_else(|| {
            let known = Vec::from_iter(self.members().map(|it| format!("`{}`", it.name)));
            format!("unknown member {}: the known members are {}", cite(name), known.join(", "))
        })
    }

    /// An element for each member that is present.
    pub(crate) fn elements(&self) -> Vec<String> {
        let element = |profile: &Profile| {
            let source = |offer: &Offer| format!("<source>{}</source>", escape(&offer.source));
            let role = if profile.offers.is_empty() { "client" } else { "server" };
            format!(
                r#"<member name="{}" role="{role}">{}</member>"#,
                escape(&profile.name),
                String::from_iter(profile.offers.iter().map(source))
            )
        };
        self.present().map(element).collect()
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
        let offers =
            self.profiles.get_mut(&address.member).into_iter().flat_map(|it| &mut it.offers);
        for offer in offers.filter(|offer| offer.source == address.source) {
            if let Ok(Schema::Tables(_, tables)) = &mut offer.schema {
                tables.iter_mut().filter(|own| own.name == table).for_each(|own| own.rows = rows);
            }
        }
    }
}
