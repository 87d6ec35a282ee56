use arnese_wire::Json;
use arnese_wire::json::{self, ErrorKind, MAX_DEPTH};
use serde_json::Value;

fn parse(text: &str) -> Json {
    text.parse().unwrap()
}

#[test]
fn values_keep_their_spelling() {
    let json =
        parse(r#" {"b": 1e400, "a": [123456789012345678901234567890, "\u00e9"], "b": 2.50} "#);
    assert_eq!(json.root().get("b").unwrap().raw(), "2.50");
    let copy = Json::from(json.root().get("a").unwrap());
    let items: Vec<_> = copy.root().items().map(|item| item.raw()).collect();
    assert_eq!(items, ["123456789012345678901234567890", r#""\u00e9""#]);
    assert_eq!(json.root().canonical(), r#"{"a":[123456789012345678901234567890,"é"],"b":2.50}"#);
}

#[test]
fn lone_surrogates_are_found_read_and_replaced() {
    let json = parse(r#"["\ud83d\ude00", "a\ud83d", "\\ud83d"]"#);
    let lone: Vec<_> = json.root().lone_surrogates().map(|node| node.as_str().unwrap()).collect();
    assert_eq!(lone, ["a\u{fffd}"]);
    let read: Vec<String> = json.root().deserialize().unwrap();
    assert_eq!(read, ["😀", "a\u{fffd}", "\\ud83d"]);
}

#[test]
fn errors_name_their_cause() {
    let kind = |text: &str| text.parse::<Json>().unwrap_err().kind;
    for cut in ["", "{", r#"{"a"#, r#"{"a":"\u12"#, "[1,", "[tr", "-"] {
        assert_eq!(kind(cut), ErrorKind::Cut, "{cut}");
    }
    assert_eq!(kind("{} {}"), ErrorKind::TrailingText);
    assert_eq!(kind("\"a\nb\""), ErrorKind::ControlCharacter);
    assert_eq!(kind(r#""\x""#), ErrorKind::BadEscape);
    assert_eq!(kind(&"[".repeat(MAX_DEPTH + 1)), ErrorKind::TooDeep);
    assert_eq!(Json::parse(&b"\"\xff\""[..]).unwrap_err().kind, ErrorKind::NotUtf8);
}

#[test]
fn blank_strings_are_told_from_text() {
    for (text, blank) in
        [(r#""""#, true), (r#"" \n\u00a0""#, true), (r#""\n.""#, false), ("1", false)]
    {
        assert_eq!(parse(text).root().is_blank(), blank, "{text}");
    }
}

#[test]
fn mutated_texts_are_judged_and_read_as_serde_does() {
    let seed =
        r#"{"a":[1,-2.5,true,null,{"é\n":"x\u00e9\\\"y\ud83d\ude00 long enough"}],"b":{},"c":""}"#;
    let alphabet = br#"{}[]",:\u0123456789-+.dDtrn "#;
    let mut random = fastrand::Rng::with_seed(1);
    let mut valid = 0;
    for _ in 0..50_000 {
        let mut bytes = seed.as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            match random.u8(..3) {
                0 => bytes[at] = alphabet[random.usize(..alphabet.len())],
                1 => bytes.insert(at, random.u8(..)),
                _ => drop(bytes.remove(at)),
            }
        }
        let theirs = serde_json::from_slice::<Value>(&bytes);
        match (Json::parse(bytes.clone()), theirs) {
            (Ok(ours), Ok(theirs)) => {
                valid += 1;
                assert_eq!(
                    serde_json::from_str::<Value>(&ours.root().canonical()).unwrap(),
                    theirs
                );
            }
            (Ok(ours), Err(_)) => assert!(ours.root().lone_surrogates().next().is_some(), "{ours}"),
            (Err(error), theirs) => assert!(theirs.is_err(), "{error}: {bytes:?}"),
        }
    }
    assert!(valid > 1000);
}

#[test]
fn quoted_text_reads_back() {
    let text: String = ('\0'..='\u{100}').chain("😀 and a plain tail".chars()).collect();
    assert_eq!(serde_json::from_str::<String>(&json::quote(&text)).unwrap(), text);
}

#[test]
fn a_long_string_ends_at_its_quote_wherever_that_is() {
    for length in 100..400 {
        let plain = "a".repeat(length);
        let json: arnese_wire::Json = format!(r#"["{plain}\n{plain}","{plain}"]"#).parse().unwrap();
        let strings: Vec<_> = json.root().items().filter_map(|item| item.as_str()).collect();
        assert_eq!(strings, [format!("{plain}\n{plain}"), plain.clone()]);
        assert!(format!("\"{plain}\t{plain}\"").parse::<arnese_wire::Json>().is_err());
    }
}
