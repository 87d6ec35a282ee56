//! `arnese show`, on journals of real runs.

use std::path::PathBuf;
use std::process::{Command, Output as Printed};

use arnese::{Agent, Client, Conversation, Decision, Journal, Output, tool};
use arnese_mock::{Mock, Script};
use tempfile::TempDir;

const HOSTILE: &str = "</p><script>alert(1)</script><img src=\"//x\">\u{1b}[2J\u{202e}\nturn 99";
const GIF: &[u8] = b"GIF89a\x01\0\x01\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\0;";

/// Say it back.
#[tool(read_only)]
async fn echo(text: String) -> Output {
    Output::text(text).and(Output::image(GIF))
}

/// Pay an order back.
#[tool(irreversible)]
async fn refund(order: String) -> String {
    format!("{order} is refunded")
}

struct Rig {
    folder: TempDir,
    agent: Agent,
    client: Client,
    _mock: Mock,
}

impl Rig {
    async fn new(script: &str) -> Self {
        let script = Script::parse(script).unwrap();
        let mock = Mock::builder().script(script).start().await.unwrap();
        let client = Client::builder().api_key("test").base_url(mock.url()).build().unwrap();
        let agent = Agent::builder(client.clone(), "claude-opus-5-5").system("Be brief.");
        let agent = agent.tool(echo).tool(refund).build().unwrap();
        Self { folder: TempDir::new().unwrap(), agent, client, _mock: mock }
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("run.jsonl")
    }

    fn create(&self) -> Journal {
        Journal::create(self.path()).unwrap()
    }

    fn open(&self) -> Journal {
        Journal::open(self.path()).unwrap()
    }

    fn try_show(&self, options: &[&str]) -> Printed {
        let mut show = Command::new(env!("CARGO_BIN_EXE_arnese"));
        show.env_clear().current_dir(&self.folder).args(["show", "run.jsonl"]);
        show.args(options).output().unwrap()
    }

    fn show(&self, options: &[&str]) -> String {
        let printed = self.try_show(options);
        assert!(printed.status.success(), "{printed:?}");
        String::from_utf8(printed.stdout).unwrap()
    }

    /// Both forms tell these things, in this order.
    #[track_caller]
    fn assert_tells(&self, story: &[&str]) {
        let page = self.show(&["--html", "-"]);
        for shown in [&self.show(&[]), page.split_once("<main>").unwrap().1] {
            story.iter().fold(shown, |rest, words| match rest.split_once(words) {
                Some((_, rest)) => rest,
                None => panic!("{words:?} is missing or early in:\n{shown}"),
            });
        }
    }
}

const REFUNDS: &str = r#"
    [[reply]]
    thinking = "Two orders."
    calls = [
        { name = "refund", id = "a", input = { order = "A-1" } },
        { name = "refund", id = "b", input = { order = "B-2" } },
    ]
    usage = { input_tokens = 100, cache_creation_input_tokens = 900, cache_read_input_tokens = 0, output_tokens = 40 }
    [[reply]]
    text = "One is done."
    usage = { input_tokens = 100, cache_creation_input_tokens = 0, cache_read_input_tokens = 900, output_tokens = 2 }
"#;

#[tokio::test]
async fn tells_of_a_pause_its_answers_and_the_totals() {
    let rig = Rig::new(REFUNDS).await;
    rig.agent.run("Refund both.").journal(rig.create()).await.unwrap_err();
    let denial = Decision::Deny { reason: Some("B-2 has shipped.".into()) };
    let run = rig.agent.resume(rig.open()).decide("a", Decision::Approve).decide("b", denial);
    let cost = run.await.unwrap().into_conversation().usage().cost_usd.unwrap();

    rig.assert_tells(&[
        "Be brief.",
        "Refund both.",
        "1000 tokens in, 0 from the cache",
        "Two orders.",
        "continued below",
        "approval",
        "resumed",
        "approved",
        "A-1 is refunded",
        "not run",
        "did not approve",
        "B-2 has shipped.",
        "900 from the cache (90%)",
        "One is done.",
        "finished",
    ]);
    let totals =
        format!("2 turns · 2000 tokens in, 900 from the cache (45%) · 42 out · ${cost:.4}");
    assert!(rig.show(&[]).contains(&totals));
    assert!(rig.show(&["--html", "-"]).contains("<dt>tool calls</dt><dd>2</dd>"));
}

#[tokio::test]
async fn tells_of_a_crash_in_the_middle_of_a_call() {
    let rig = Rig::new(REFUNDS).await;
    let run = rig.agent.run("Refund both.").approver(|_, _| async { Decision::Approve });
    run.journal(rig.create()).await.unwrap();
    let whole = std::fs::read_to_string(rig.path()).unwrap();
    std::fs::write(rig.path(), &whole[..whole.find(r#""type":"result""#).unwrap()]).unwrap();
    rig.assert_tells(&["started, no result", "crashed, or is still going"]);

    rig.agent.resume(rig.open()).await.unwrap();
    rig.assert_tells(&["crashed, or was killed", "resumed", "outcome unknown", "B-2 is refunded"]);
}

#[tokio::test]
async fn tells_of_an_earlier_history_attachments_and_edits() {
    let rig = Rig::new("[[reply]]\ntext = 'Noted.'\nforever = true").await;
    let history = r#"[
        {"role": "user", "content": "An old question."},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "x", "name": "echo", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "x", "content": "An old result."}]}
    ]"#;
    let (mut conversation, _) = Conversation::import(history).unwrap();
    conversation.instruct("Answer in English.");
    let run = rig.agent.resume(conversation).attach("notes.txt", Output::text("Oak is dear."));
    run.journal(rig.create()).await.unwrap();
    let changed = Agent::builder(rig.client.clone(), "claude-sonnet-5").system("Be kind.");
    changed.build().unwrap().resume(rig.open()).say("Thanks.").await.unwrap();

    rig.assert_tells(&[
        "An old question.",
        "echo",
        "An old result.",
        "the journal begins here",
        "operator",
        "Answer in English.",
        "attachment notes.txt",
        "Oak is dear.",
        "Noted.",
        "resumed",
        "the history was edited",
        "Be kind.",
        "Thanks.",
        "changed from claude-opus-5-5 to",
    ]);
}

#[tokio::test]
async fn tells_of_server_tools_and_steering() {
    let rig = Rig::new(
        r#"
        [[reply]]
        blocks = [
            { type = "server_tool_use", id = "srvtoolu_1", name = "web_search", input = { query = "oak" } },
            { type = "web_search_tool_result", tool_use_id = "srvtoolu_1", content = [{ type = "web_search_result", title = "All about oak", url = "https://example.com/oak", encrypted_content = "OPAQUE" }] },
            { type = "server_tool_use", id = "srvtoolu_2", name = "web_search", input = { query = "elm" } },
            { type = "web_search_tool_result", tool_use_id = "srvtoolu_2", content = { type = "web_search_tool_result_error", error_code = "max_uses_exceeded" } },
        ]
        calls = [{ name = "refund", input = { order = "A-1" } }]
        [[reply]]
        text = "Done."
        "#,
    )
    .await;
    let run = rig.agent.run("Look it up.").journal(rig.create());
    let handle = run.handle();
    let run = run.approver(move |_, _| {
        let _ = handle.say("And hurry.");
        async { Decision::Approve }
    });
    run.await.unwrap();

    rig.assert_tells(&[
        "web_search",
        "server",
        "All about oak",
        "web_search",
        "error",
        "max_uses_exceeded",
        "user, during the run",
        "And hurry.",
    ]);
    assert!(!rig.show(&[]).contains("OPAQUE"));
}

#[tokio::test]
async fn other_peoples_text_stays_text() {
    let text = serde_json::json!(HOSTILE);
    let rig = Rig::new(&format!(
        "[[reply]]\ntext = {text}\n\
         calls = [{{ name = 'echo', input = {{ text = {text} }} }}, {{ name = {text}, input = {{ {text} = 1 }} }}]\n\
         [[reply]]\ntext = 'Done.'\nstop_reason = {text}"
    ))
    .await;
    rig.agent.run(HOSTILE).journal(rig.create()).await.unwrap_err();

    let (plain, page) = (rig.show(&[]), rig.show(&["--html", "-"]));
    for shown in [&plain, &page] {
        assert!(shown.contains(r"\u{1b}[2J\u{202e}") && !shown.contains(['\u{1b}', '\u{202e}']));
    }
    assert!(!plain.contains("\nturn 99"), "{plain}");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
    assert!(page.contains("default-src 'none'"));
    assert_eq!(page.matches("<img").count(), 1);
    assert!(page.contains(r#"<img src="data:image/gif;base64,R0lGODlh"#));
}

#[tokio::test]
async fn the_page_is_private_and_never_replaces_a_journal() {
    let rig = Rig::new("[[reply]]\ntext = 'Hello.'").await;
    rig.agent.run("Hi.").journal(rig.create()).await.unwrap();

    assert_eq!(rig.try_show(&["--html", "./run.jsonl"]).status.code(), Some(2));
    assert_eq!(rig.show(&["--html", "run.html"]), "");
    let page = rig.folder.path().join("run.html");
    assert!(std::fs::read_to_string(&page).unwrap().contains("Hello."));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&page.metadata().unwrap()) & 0o077, 0);

    std::fs::copy(page, rig.path()).unwrap();
    let refused = rig.try_show(&[]);
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("can't show run.jsonl"));
}
