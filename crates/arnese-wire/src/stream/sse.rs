//! Splits server-sent events. Each event's JSON names its own type, so only `data` is read.

#[derive(Default)]
pub(super) struct Decoder {
    /// The start of a line whose end is in a later chunk.
    partial_line: Vec<u8>,
    data: Vec<u8>,
}

impl Decoder {
    pub(super) fn feed<E>(
        &mut self,
        chunk: &[u8],
        mut on_event: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            let mut line = &chunk[start..end];
            start = end + 1;
            if !self.partial_line.is_empty() {
                self.partial_line.extend_from_slice(line);
                line = &self.partial_line;
            }
            if let Some(data) = line.strip_prefix(b"data:") {
                self.data.extend_from_slice(data);
            } else if matches!(line, b"" | b"\r") && !self.data.is_empty() {
                on_event(&self.data)?;
                self.data.clear();
            }
            self.partial_line.clear();
        }
        self.partial_line.extend_from_slice(&chunk[start..]);
        Ok(())
    }
}
