//! Claude's Messages API on the wire: lossless JSON, replies, streams and models.
