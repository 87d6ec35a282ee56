//! Edits that change no byte but those asked for.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;

use arnese::Output;
use memchr::{memchr, memchr_iter, memmem, memrchr_iter};
use memmap2::MmapMut;

use super::Place;
use super::view::{BOM, CHUNK_BYTES, not_text, numbered, skip_lines};

const MAX_FILE_BYTES: u64 = 256 << 20;
const CONTEXT_LINES: usize = 4;
const EXCERPT_BYTES: usize = 4000;
const MAX_LINES_LISTED: usize = 20;

pub(super) fn create(place: &Place<'_>, text: &str) -> io::Result<Output> {
    if place.shown.ends_with('/') {
        return Err(io::Error::other("name a file; the directories on its way are made for it"));
    }
    let old = match place.open() {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        opened => Some(opened?),
    };
    let mut head = Vec::new();
    if let Some(old) = &old {
        old.take(CHUNK_BYTES as u64).read_to_end(&mut head)?;
    }
    let needs_bom = head.starts_with(BOM) && !text.as_bytes().starts_with(BOM);
    let bom = if needs_bom { BOM } else { b"" };
    place.write(old.as_ref(), &[bom, with_endings(text, &head, 0).as_bytes()])?;
    Ok(Output::text(format!("File created successfully at: {}", place.shown)))
}

pub(super) fn replace(place: &Place<'_>, old: &str, new: &str, noun: &str) -> io::Result<Output> {
    let file = TextFile::read(place)?;
    let text = file.text();
    let found = match find_once(text, old, place.shown) {
        Ok(found) => found,
        Err(why) => return Ok(Output::error(format!("No replacement was performed{why}"))),
    };
    let new = with_endings(new, text, found.start);
    let (before, after) = (&text[..found.start], &text[found.end..]);
    file.write(place, [before, new.as_bytes(), after])?;

    let start = memrchr_iter(b'\n', before).nth(CONTEXT_LINES).map_or(0, |end| end + 1);
    let count = line_ends(&before[start..]) + line_ends(new.as_bytes()) + 1 + CONTEXT_LINES;
    let edited = before[start..].chain(new.as_bytes()).chain(after);
    let excerpt = numbered(edited, line_ends(&before[..start]) + 1, count, EXCERPT_BYTES)?;
    Ok(Output::text(format!("The {noun} has been edited.{excerpt}")))
}

pub(super) fn insert(place: &Place<'_>, line: i64, new: &str) -> io::Result<Output> {
    let file = TextFile::read(place)?;
    let (text, mut after) = (file.text(), file.text());
    let passed = skip_lines(&mut after, line.try_into().unwrap_or(usize::MAX))?;
    if line != passed as i64 {
        return Ok(Output::error(format!(
            "Error: Invalid `insert_line` parameter: {line}. It should be within the range of \
             lines of the file: [0, {passed}]"
        )));
    }
    let before = &text[..text.len() - after.len()];
    let lines = match before.last() {
        Some(b'\n') | None if new.ends_with('\n') => Cow::from(new),
        Some(b'\n') | None => format!("{new}\n").into(),
        Some(_) => format!("\n{new}").into(),
    };
    let lines = with_endings(&lines, text, before.len().saturating_sub(1));
    file.write(place, [before, lines.as_bytes(), after])?;
    Ok(Output::text(format!("The file {} has been edited.", place.shown)))
}

/// A whole file that is known to be UTF-8 text.
struct TextFile {
    file: File,
    bytes: MmapMut,
}

impl TextFile {
    fn read(place: &Place<'_>) -> io::Result<Self> {
        let mut file = place.open()?;
        let length = file.metadata()?.len();
        if length > MAX_FILE_BYTES {
            return Err(io::Error::other("a file over 256 MiB can't be edited"));
        }
        let mut bytes = MmapMut::map_anon(length as usize)?;
        // Faulting in small pages would take longer than all the rest of a large edit.
        #[cfg(target_os = "linux")]
        let _ = bytes.advise(memmap2::Advice::HugePage);
        file.read_exact(&mut bytes)?;
        if file.read(&mut [0])? > 0 {
            return Err(io::Error::other("another program is writing to it"));
        }
        if memchr(0, &bytes).is_some() || simdutf8::basic::from_utf8(&bytes).is_err() {
            return Err(not_text());
        }
        Ok(Self { file, bytes })
    }

    fn text(&self) -> &[u8] {
        self.bytes.strip_prefix(BOM).unwrap_or(&self.bytes)
    }

    fn write(&self, place: &Place<'_>, [before, new, after]: [&[u8]; 3]) -> io::Result<()> {
        let bom = &self.bytes[..self.bytes.len() - self.text().len()];
        place.write(Some(&self.file), &[bom, before, new, after])
    }
}

/// The one place where `old` is. A view hides the difference between CRLF and LF, so this does too.
fn find_once(text: &[u8], old: &str, shown: &str) -> Result<Range<usize>, String> {
    if old.is_empty() {
        return Err(", since old_str is empty.".to_owned());
    }
    let needle = old.replace("\r\n", "\n");
    let is_plain = !needle.contains('\n') || memchr(b'\r', text).is_none();
    let plain = if is_plain { Cow::from(text) } else { without_crlf(text).into() };
    let finder = memmem::Finder::new(&needle);
    let Some(start) = finder.find(&plain) else {
        return Err(format!(", old_str `{old}` did not appear verbatim in {shown}."));
    };
    // Two matches may overlap.
    let mut others = finder.find_iter(&plain[start + 1..]).map(|at| start + 1 + at).peekable();
    if others.peek().is_some() {
        let listed = others.by_ref().take(MAX_LINES_LISTED - 1);
        let lines = [start].into_iter().chain(listed).scan((1, 0), |(line, last), at| {
            (*line, *last) = (*line + line_ends(&plain[*last..at]), at);
            Some(line.to_string())
        });
        let lines = lines.collect::<Vec<_>>().join(", ");
        let more = if others.next().is_some() { " and more" } else { "" };
        return Err(format!(
            ". Multiple occurrences of old_str `{old}` in lines: {lines}{more}. Please ensure it is unique"
        ));
    }
    let in_text = |offset: usize| match is_plain {
        true => offset,
        false => {
            let crlfs = crlfs(text).enumerate();
            offset + crlfs.take_while(|(removed, at)| at - removed < offset).count()
        }
    };
    Ok(in_text(start)..in_text(start + needle.len()))
}

fn crlfs(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) == Some(&b'\n'))
}

fn without_crlf(text: &[u8]) -> Vec<u8> {
    let (mut plain, mut from) = (Vec::with_capacity(text.len()), 0);
    for at in crlfs(text).chain([text.len()]) {
        plain.extend_from_slice(&text[from..at]);
        from = at + 1;
    }
    plain
}

/// `new` with CRLF endings if the line of `text` around `at` has one, or else the nearest line.
fn with_endings<'a>(new: &'a str, text: &[u8], at: usize) -> Cow<'a, str> {
    let end =
        memchr(b'\n', &text[at..]).map(|end| at + end).or_else(|| memchr::memrchr(b'\n', text));
    match end.is_some_and(|end| text[..end].ends_with(b"\r")) {
        true => with_crlf(new).into(),
        false => new.into(),
    }
}

fn with_crlf(text: &str) -> String {
    let bytes = text.as_bytes();
    let (mut changed, mut from) = (String::with_capacity(text.len() + line_ends(bytes)), 0);
    for at in memchr_iter(b'\n', bytes).filter(|&at| !bytes[..at].ends_with(b"\r")) {
        changed.extend([&text[from..at], "\r"]);
        from = at;
    }
    changed + &text[from..]
}

fn line_ends(text: &[u8]) -> usize {
    memchr_iter(b'\n', text).count()
}
