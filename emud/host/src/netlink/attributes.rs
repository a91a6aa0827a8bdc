//! Attributes by number, for the messages that `netlink-packet-route` has no types for.
//!
//! Replies are read this way too: a typed reader gives up on a whole message when one attribute of
//! a newer kernel or an odd driver is not as it expects.

use netlink_packet_core::NlasIterator;

/// What follows a message's header, or an attribute's.
#[derive(Debug, Default, Clone)]
pub(crate) struct Body(pub(crate) Vec<u8>);

impl Body {
    /// Starts with a C structure of 32-bit fields.
    pub(crate) fn words(fields: &[u32]) -> Self {
        Self(fields.iter().flat_map(|field| field.to_ne_bytes()).collect())
    }

    pub(crate) fn bytes(mut self, kind: u16, value: &[u8]) -> Self {
        self.0.extend((4 + value.len() as u16).to_ne_bytes());
        self.0.extend(kind.to_ne_bytes());
        self.0.extend(value);
        self.0.resize(self.0.len().next_multiple_of(4), 0);
        self
    }

    pub(crate) fn u32(self, kind: u16, value: u32) -> Self {
        self.bytes(kind, &value.to_ne_bytes())
    }

    pub(crate) fn u64(self, kind: u16, value: u64) -> Self {
        self.bytes(kind, &value.to_ne_bytes())
    }

    pub(crate) fn text(self, kind: u16, value: &str) -> Self {
        self.bytes(kind, &[value.as_bytes(), &[0]].concat())
    }
}

/// A run of attributes in a reply.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Attributes<'a>(pub(crate) &'a [u8]);

impl<'a> Attributes<'a> {
    /// Those that follow a structure of `size` bytes.
    pub(crate) fn after(size: usize, body: &'a [u8]) -> Self {
        Self(body.get(size..).unwrap_or_default())
    }

    pub(crate) fn all(self) -> impl Iterator<Item = (u16, &'a [u8])> {
        NlasIterator::new(self.0).map_while(Result::ok).map(|attribute| {
            let kind = attribute.kind();
            let length = usize::from(attribute.length());
            (kind, &attribute.into_inner()[4..length])
        })
    }

    /// The items of a list, each of them attributes.
    pub(crate) fn items(self) -> impl Iterator<Item = Self> {
        self.all().map(|(_, item)| Self(item))
    }

    pub(crate) fn bytes(self, kind: u16) -> Option<&'a [u8]> {
        self.all().find(|(found, _)| *found == kind).map(|(_, value)| value)
    }

    pub(crate) fn has(self, kind: u16) -> bool {
        self.bytes(kind).is_some()
    }

    pub(crate) fn array<const N: usize>(self, kind: u16) -> Option<[u8; N]> {
        self.bytes(kind)?.first_chunk().copied()
    }

    pub(crate) fn u32(self, kind: u16) -> Option<u32> {
        self.array(kind).map(u32::from_ne_bytes)
    }

    pub(crate) fn text(self, kind: u16) -> Option<String> {
        Some(String::from_utf8_lossy(self.bytes(kind)?).trim_end_matches('\0').into())
    }

    /// What an attribute holds, which is nothing if it is absent.
    pub(crate) fn inside(self, kind: u16) -> Self {
        Self(self.bytes(kind).unwrap_or_default())
    }

    /// The field at `position` of a structure of 32-bit fields.
    pub(crate) fn word(self, position: usize) -> Option<u32> {
        self.0.get(4 * position..)?.first_chunk().copied().map(u32::from_ne_bytes)
    }
}
