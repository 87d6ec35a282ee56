//! A seeded mutation fuzzer for texts that are mostly JSON.

use fastrand::Rng;
use serde_json::Value;

const SPLINTERS: [&str; 24] = [
    "\"", "\\", "\\u", "\\ud83d", "{", "}", "[", "]", ",", ":", "\n", "\r\n", "\n\n", " ", "é",
    "😀", "\u{1b}", "\0", "null", "-", "1e999", "\"\"", "[]", "{}",
];

/// Damaged copies of `seeds`: `rounds` of them, times `ARNESE_FUZZ` if that is set.
///
/// Half have their values moved about and stay JSON. The rest have their bytes cut and spliced.
pub fn mutations(seeds: &[String], rounds: usize) -> impl Iterator<Item = Vec<u8>> {
    let factor = std::env::var("ARNESE_FUZZ").ok().and_then(|it| it.parse().ok()).unwrap_or(1);
    let mut random = Rng::with_seed(factor as u64);
    let values: Vec<Value> =
        seeds.iter().filter_map(|seed| serde_json::from_str(seed).ok()).collect();
    (0..rounds * factor).map(move |_| match values.is_empty() || random.bool() {
        true => splice(seeds, &mut random),
        false => graft(&values, &mut random).to_string().into_bytes(),
    })
}

fn splice(seeds: &[String], random: &mut Rng) -> Vec<u8> {
    let mut bytes = seeds[random.usize(..seeds.len())].clone().into_bytes();
    for _ in 0..random.usize(1..4) {
        let other = seeds[random.usize(..seeds.len())].as_bytes();
        let inserted = match random.u8(..8) {
            0..3 => SPLINTERS[random.usize(..SPLINTERS.len())].as_bytes(),
            3..5 => &other[range(other.len(), random)],
            5 => &[random.u8(..)],
            _ => &[],
        };
        bytes.splice(range(bytes.len(), random), inserted.iter().copied());
    }
    bytes
}

fn range(length: usize, random: &mut Rng) -> std::ops::Range<usize> {
    let (start, longest) = (random.usize(..=length), [0, 1, 8, 64, length][random.usize(..5)]);
    start..length.min(start + random.usize(..=longest))
}

fn graft(seeds: &[Value], random: &mut Rng) -> Value {
    let mut value = seeds[random.usize(..seeds.len())].clone();
    for _ in 0..random.usize(1..4) {
        let mut donor = seeds[random.usize(..seeds.len())].clone();
        let depth = random.usize(1..9);
        let piece = descend(&mut donor, depth, random).take();
        match (descend(&mut value, depth - random.usize(..2), random), piece, random.u8(..4)) {
            (Value::Array(items), _, 0) if !items.is_empty() => {
                _ = items.remove(random.usize(..items.len()))
            }
            (Value::Array(items), _, 1) => random.shuffle(items),
            (Value::Array(items), piece, 2) => items.insert(random.usize(..=items.len()), piece),
            (Value::Object(fields), _, 0) => fields.retain(|_, _| random.u8(..4) > 0),
            (Value::Object(fields), Value::Object(more), 1 | 2) => fields.extend(more),
            (place, piece, _) => *place = piece,
        }
    }
    value
}

fn descend<'a>(value: &'a mut Value, depth: usize, random: &mut Rng) -> &'a mut Value {
    let size = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len()));
    let Some(size @ 1..) = size.filter(|_| depth > 0) else { return value };
    let index = random.usize(..size);
    let inner = match value {
        Value::Object(fields) => fields.values_mut().nth(index).expect("it is in range"),
        items => &mut items[index],
    };
    descend(inner, depth - 1, random)
}
