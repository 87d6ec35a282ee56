//! `kill -9` at seeded moments, in a run that uses every feature that the configuration offers.

use std::collections::HashSet;

use arnese::Journal;
use arnese::journal::Change;

use super::*;

const RUN: &str = "run Hi --journal j --schema answer.json --attach answer.json";
const RESUME: &str = "resume j --schema answer.json";

fn eventful() -> Shell {
    let write = "cat >> effects; sleep 0.005; echo wrote $ARNESE_CALL_ID";
    let schema = "input_schema = { type = 'object', properties = { key = { type = 'integer', minimum = 1 } } }";
    let config = [
        "model = 'claude-opus-5-6'\nrequire = 'write'\ntool_search = 'local'\ncompact_after = 60000\n[web_search]\n".to_owned(),
        tool("read", "echo read $ARNESE_CALL_ID", "effect = 'read-only'"),
        tool("put", "sleep 0.005", "effect = 'idempotent'"),
        tool("write", write, &format!("strict = true\n{schema}")),
        tool("rare", write, "defer_loading = true"),
        tool("slow", &format!("sleep 0.02; {write}"), "background = true"),
    ];
    let key = |key| json!({"key": key});
    let search = json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "q"}});
    let found =
        json!({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []});
    let script = [
        Step::new()
            .thinking("Hm.")
            .call("read", key(0))
            .call("write", key(1))
            .call("put", key(0))
            .call("write", key(2)),
        Step::new().thinking("So.").block(search).call("search_tools", json!({"query": "rare"})),
        Step::new()
            .block(found)
            .call("rare", key(3))
            .call("slow", key(4))
            .pace(Duration::from_millis(1)),
        Step::new().thinking("And.").call("read", key(1)).call("wait", json!({})),
        Step::new().call("write", key(5)),
        Step::new().text(r#"{"ok": true}"#).forever(),
    ];
    let shell = Shell::new(&config.concat(), script);
    shell.write(
        "answer.json",
        r#"{"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}"#,
    );
    shell
}

/// Kills one run and resumes it. Tells whether a write was in doubt.
fn crash(seed: u64, whole_journal_bytes: usize) -> bool {
    let (shell, mut random) = (eventful(), fastrand::Rng::with_seed(seed));
    let mut child = shell.command(RUN).spawn().unwrap();
    let bytes = random.usize(100..whole_journal_bytes * 9 / 10);
    wait_until(|| shell.read("j").len() >= bytes);
    std::thread::sleep(Duration::from_micros(random.u64(..10_000)));
    child.kill().unwrap();
    child.wait().unwrap();

    let records = Journal::read(shell.path("j")).unwrap();
    // A program that was being started holds the lock until it has.
    wait_until(|| Journal::open(shell.path("j")).is_ok());
    assert_eq!(shell.run(RESUME).expect(0, "").out, "{\"ok\": true}\n", "seed {seed}");

    let effects = shell.read("effects");
    assert_eq!(
        effects.lines().collect::<HashSet<_>>().len(),
        effects.lines().count(),
        "seed {seed}: {effects}"
    );
    let results = shell.results();
    for record in records {
        if let Change::Result { block, .. } = record.change {
            assert!(
                results.contains(&block.root().deserialize().unwrap()),
                "seed {seed} lost {block}"
            );
        }
    }
    let in_doubt = json!(results).to_string().matches("outcome is unknown").count();
    assert!(effects.lines().count() + in_doubt >= 5, "seed {seed} skipped a write");
    in_doubt > 0
}

#[test]
fn two_hundred_kills_repeat_no_write_and_lose_no_result() {
    let whole = eventful();
    whole.run(RUN).expect(0, "");
    assert_eq!(whole.read("effects").lines().count(), 5);
    let bytes = whole.read("j").len();

    let in_doubt: usize = std::thread::scope(|scope| {
        let quarter = |first: u64| {
            scope.spawn(move || (first..200).step_by(4).filter(|seed| crash(*seed, bytes)).count())
        };
        [0, 1, 2, 3].map(quarter).into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    println!("{in_doubt} of 200 kills fell within a write");
    assert!(in_doubt >= 10);
}
