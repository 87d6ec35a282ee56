//! From AWS's binary event stream to server-sent events.

use arnese::client::{BoxError, Chunks};
use arnese::wire::{ApiError, Json};
use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use aws_smithy_types::event_stream::Message;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::BytesMut;
use futures_util::StreamExt;

use crate::errors;

/// The status that each exception has outside a stream. Any other is a fault of the server.
const STATUSES: [(&str, u16); 4] = [
    ("validationException", 400),
    ("modelTimeoutException", 408),
    ("throttlingException", 429),
    ("serviceUnavailableException", 503),
];

pub(super) fn to_server_sent(chunks: Chunks) -> Chunks {
    let (mut decoder, mut unread) = (MessageFrameDecoder::new_with_size_limits(), BytesMut::new());
    let translated = chunks.map(move |chunk| {
        unread.extend_from_slice(&chunk?);
        let mut events = Vec::new();
        while let DecodedFrame::Complete(frame) = decoder.decode_frame(&mut unread)? {
            push_event(&frame, &mut events)?;
        }
        Ok(events.into())
    });
    translated.boxed()
}

fn push_event(frame: &Message, events: &mut Vec<u8>) -> Result<(), BoxError> {
    let header = |name: &str| {
        let header = frame.headers().iter().find(|header| header.name().as_str() == name)?;
        Some(header.value().as_string().ok()?.as_str())
    };
    let mut data = match (header(":message-type"), header(":event-type")) {
        (Some("event"), Some("chunk")) => {
            let payload = Json::parse(frame.payload().clone())?;
            let encoded = payload.root().get_str("bytes").ok_or("an event has no `bytes`")?;
            BASE64_STANDARD.decode(&*encoded)?
        }
        (Some("event"), _) => return Ok(()),
        _ => {
            let name = header(":exception-type").or(header(":error-code"));
            let body = String::from_utf8_lossy(frame.payload());
            failure(name, header(":error-message").unwrap_or(&body)).to_json().into_bytes()
        }
    };
    // In JSON a line break is only white space, but here it would end the data.
    data.iter_mut().filter(|byte| **byte == b'\n').for_each(|byte| *byte = b' ');
    for piece in [&b"data:"[..], &data, b"\n\n"] {
        events.extend_from_slice(piece);
    }
    Ok(())
}

fn failure(name: Option<&str>, body: &str) -> ApiError {
    let known = STATUSES.iter().find(|row| name.is_some_and(|it| it.eq_ignore_ascii_case(row.0)));
    errors::read(known.map_or(500, |row| row.1), name.map(Into::into), body)
}
