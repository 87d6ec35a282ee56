use arnese::{Effect, Output};

use crate::support::*;

#[tokio::test]
async fn a_result_can_show_the_model_a_deferred_tool() {
    let (bench, log) =
        (Bench::new([calls(&["find"]), calls(&["rare"]), done()]).await, Log::default());
    let tools = [
        answering("find", |_| Output::tool_reference("rare")),
        log.tool("rare", Effect::Write).define(|it| it.deferred(true)),
    ];
    bench.agent().tools(tools).build().unwrap().run("Hi").await.unwrap();
    assert_eq!(bench.results()[0]["content"][0]["tool_name"], "rare");
    assert_eq!(log.entries(), ["rare"]);
}

#[tokio::test]
async fn tools_join_and_leave_without_touching_the_prefix() {
    for (model, sign) in
        [("claude-opus-5-6", "tool_addition"), ("claude-sonnet-4-6", "tool_reference")]
    {
        let script = [
            calls(&["old"]).thinking("Hm.").call("old", serde_json::json!({})),
            calls(&["new", "old"]),
            done(),
        ];
        let (bench, log) = (Bench::new(script).await, Log::default());
        let run = bench
            .agent_on(model)
            .tool(log.waiting("old", Effect::ReadOnly, "changed"))
            .build()
            .unwrap()
            .run("Hi");
        let (handle, mut events) = (run.handle(), run.events());
        while !matches!(events.next().await.unwrap(), arnese::Event::Reply { .. }) {}
        handle.add_tool(log.tool("new", Effect::Write)).unwrap();
        handle.remove_tool("old").unwrap();
        log.add("changed");
        assert_eq!(notices(&drain(&mut events).await), [""; 0]);
        events.await.unwrap();

        let (request, results) = (bench.last_request(), bench.results());
        assert_eq!(request["tools"][1]["defer_loading"], true);
        assert!(
            request["messages"].to_string().contains(sign)
                && request.to_string().contains("signature")
        );
        assert_eq!(results[results.len() - 2]["content"], "new ran");
        assert_error(results.last().unwrap(), "no tool named `old`");
    }
}
