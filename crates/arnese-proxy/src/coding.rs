//! Reading compressed bodies. What is passed on stays compressed.

use std::io::Read;

use bytes::Bytes;
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;

use crate::budget::Lease;

const STEP: usize = 64 * 1024;

/// `body` as its `content-encoding` says to read it. What it swells to is charged to `lease`.
///
/// Nothing comes of an unknown coding, of damage, or of more than `limit` or `lease` allows.
pub(crate) fn decode(
    headers: &HeaderMap,
    body: &Bytes,
    limit: usize,
    lease: &mut Lease,
) -> Option<Bytes> {
    let Some(coding) = headers.get(CONTENT_ENCODING) else { return Some(body.clone()) };
    let packed = &body[..];
    let mut reader: Box<dyn Read> = match &coding.as_bytes().to_ascii_lowercase()[..] {
        b"identity" => return Some(body.clone()),
        b"gzip" | b"x-gzip" => Box::new(MultiGzDecoder::new(packed)),
        b"deflate" => Box::new(ZlibDecoder::new(packed)),
        b"br" => Box::new(brotli_decompressor::Decompressor::new(packed, STEP)),
        b"zstd" => Box::new(ruzstd::decoding::StreamingDecoder::new(packed).ok()?),
        _ => return None,
    };
    let mut plain = Vec::new();
    loop {
        match reader.by_ref().take(STEP as u64).read_to_end(&mut plain).ok()? {
            0 => return Some(plain.into()),
            read if plain.len() > limit || !lease.grow(read) => return None,
            _ => {}
        }
    }
}
