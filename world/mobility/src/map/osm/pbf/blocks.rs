//! The blocks of a PBF file, with those fields of OpenStreetMap's `fileformat.proto` and
//! `osmformat.proto` that streets and buildings need.

use std::error::Error;
use std::io::{BufRead, Read};

use flate2::read::ZlibDecoder;
use prost::Message;

/// The format's own limits, in bytes.
const LARGEST_HEADER: u32 = 64 << 10;
const LARGEST_BLOB: u32 = 32 << 20;

#[derive(Message)]
struct BlobHeader {
    #[prost(string, tag = "1")]
    kind: String,
    #[prost(uint32, tag = "3")]
    size: u32,
}

#[derive(Message)]
struct Blob {
    #[prost(bytes = "vec", optional, tag = "1")]
    raw: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "3")]
    zlib: Option<Vec<u8>>,
}

#[derive(Message)]
pub(super) struct Block {
    #[prost(message, required, tag = "1")]
    pub(super) strings: Strings,
    #[prost(message, repeated, tag = "2")]
    pub(super) groups: Vec<Group>,
    /// The unit of coordinates, and their offsets, in nanodegrees.
    #[prost(int32, optional, tag = "17")]
    pub(super) granularity: Option<i32>,
    #[prost(int64, tag = "19")]
    pub(super) latitude_offset: i64,
    #[prost(int64, tag = "20")]
    pub(super) longitude_offset: i64,
}

#[derive(Message)]
pub(super) struct Strings {
    #[prost(bytes = "vec", repeated, tag = "1")]
    pub(super) all: Vec<Vec<u8>>,
}

#[derive(Message)]
pub(super) struct Group {
    #[prost(message, repeated, tag = "1")]
    pub(super) nodes: Vec<Node>,
    #[prost(message, optional, tag = "2")]
    pub(super) dense: Option<DenseNodes>,
    #[prost(message, repeated, tag = "3")]
    pub(super) ways: Vec<Way>,
    #[prost(message, repeated, tag = "4")]
    pub(super) relations: Vec<Relation>,
}

#[derive(Message)]
pub(super) struct Node {
    #[prost(sint64, tag = "1")]
    pub(super) id: i64,
    #[prost(uint32, repeated, tag = "2")]
    pub(super) keys: Vec<u32>,
    #[prost(uint32, repeated, tag = "3")]
    pub(super) values: Vec<u32>,
    #[prost(sint64, tag = "8")]
    pub(super) latitude: i64,
    #[prost(sint64, tag = "9")]
    pub(super) longitude: i64,
}

/// Ids and coordinates are differences from the one before.
#[derive(Message)]
pub(super) struct DenseNodes {
    #[prost(sint64, repeated, tag = "1")]
    pub(super) ids: Vec<i64>,
    #[prost(sint64, repeated, tag = "8")]
    pub(super) latitudes: Vec<i64>,
    #[prost(sint64, repeated, tag = "9")]
    pub(super) longitudes: Vec<i64>,
    /// Each node's keys and values by turns, and then a 0. It is empty if none has any.
    #[prost(uint32, repeated, tag = "10")]
    pub(super) tags: Vec<u32>,
}

/// Its nodes and their coordinates are differences too.
#[derive(Message)]
pub(super) struct Way {
    #[prost(int64, tag = "1")]
    pub(super) id: i64,
    #[prost(uint32, repeated, tag = "2")]
    pub(super) keys: Vec<u32>,
    #[prost(uint32, repeated, tag = "3")]
    pub(super) values: Vec<u32>,
    #[prost(message, optional, tag = "4")]
    pub(super) info: Option<Info>,
    #[prost(sint64, repeated, tag = "8")]
    pub(super) nodes: Vec<i64>,
    #[prost(sint64, repeated, tag = "9")]
    pub(super) latitudes: Vec<i64>,
    #[prost(sint64, repeated, tag = "10")]
    pub(super) longitudes: Vec<i64>,
}

/// So are its members' ids.
#[derive(Message)]
pub(super) struct Relation {
    #[prost(int64, tag = "1")]
    pub(super) id: i64,
    #[prost(uint32, repeated, tag = "2")]
    pub(super) keys: Vec<u32>,
    #[prost(uint32, repeated, tag = "3")]
    pub(super) values: Vec<u32>,
    #[prost(message, optional, tag = "4")]
    pub(super) info: Option<Info>,
    #[prost(uint32, repeated, tag = "8")]
    pub(super) roles: Vec<u32>,
    #[prost(sint64, repeated, tag = "9")]
    pub(super) members: Vec<i64>,
    #[prost(int32, repeated, tag = "10")]
    pub(super) kinds: Vec<i32>,
}

#[derive(Message)]
pub(super) struct Info {
    #[prost(bool, optional, tag = "6")]
    pub(super) visible: Option<bool>,
}

fn read_exactly(file: &mut impl Read, size: u32, most: u32) -> Result<Vec<u8>, Box<dyn Error>> {
    if size > most {
        return Err(format!("a part of it claims {size} bytes").into());
    }
    let mut bytes = vec![0; size as usize];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// The next block, unless the file has ended. One that holds no map data reads as empty.
pub(super) fn next(file: &mut impl BufRead) -> Result<Option<Block>, Box<dyn Error>> {
    if file.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut size = [0; 4];
    file.read_exact(&mut size)?;
    let header = read_exactly(file, u32::from_be_bytes(size), LARGEST_HEADER)?;
    let header = BlobHeader::decode(&*header)?;
    let blob = read_exactly(file, header.size, LARGEST_BLOB)?;
    if header.kind != "OSMData" {
        return Ok(Some(Block::default()));
    }
    let content = match Blob::decode(&*blob)? {
        Blob { raw: Some(raw), .. } => raw,
        Blob { zlib: Some(compressed), .. } => {
            let mut content = Vec::new();
            ZlibDecoder::new(&*compressed)
                .take(u64::from(LARGEST_BLOB) + 1)
                .read_to_end(&mut content)?;
            content
        }
        _ => return Err("its data is in no known form".into()),
    };
    if content.len() > LARGEST_BLOB as usize {
        return Err("it unpacks to more than 32 MiB".into());
    }
    Ok(Some(Block::decode(&*content)?))
}
