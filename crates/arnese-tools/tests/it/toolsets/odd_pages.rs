//! Pages and moments at which the browser could mislead the model.

use arnese::Approval;
use arnese_mock::{Mock, Step};
use serde_json::json;

use super::chromium::{at, browser, visit};
use super::model::{agent, answers, member};
use super::site::Site;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn fields_may_have_the_names_of_properties() {
    let page = r#"<form role="search" id="f" onclick="document.title = 'Hit'"><p>Words</p>
        <button type="button" aria-labelledby="f">Go</button></form><p>After</p>
        <script>{
          const [form, names] = [f, ["control", "labels", "value", "checked", "host"]];
          for (const name in form) names.push(name);
          const named = (tag, name) => Object.assign(document.createElement(tag), {name, hidden: true});
          const images = ["documentElement", "createRange", "elementFromPoint", "querySelectorAll"];
          const fields = names.map((name) => named("input", name));
          document.body.append(...images.map((name) => named("img", name)));
          form.append(...fields);
        }</script>"#;
    let (mut model, _site) = visit(page).await;
    let tree = model.page().await;
    tree.says("paragraph \"Words\"").says("button \"Words Go\"").says("After");
    model.ok("read_page", json!({})).await.says("Words");
    model.text().await.says("Words\nGo\nAfter");
    model.ok("find", json!({"query": "go"})).await.says("button");
    model.ok("read_page", json!({"ref": tree.target("search")["ref"]})).await.omits("After");
    for words in ["search", "button"] {
        let clicked = model.ok("left_click", json!({"target": tree.target(words)})).await;
        assert_eq!(clicked.active_tab()["title"], "Hit");
    }
    model.finish().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_click_on_what_is_disabled_is_not_called_done() {
    let page = r#"<style>body { margin: 0 } body > * { display: block; width: 200px; height: 100px }</style>
        <button disabled><b>Pay</b></button>
        <iframe srcdoc="<button disabled style='width: 150px; height: 80px'>Framed</button>"></iframe>
        <fieldset disabled><button>Grouped</button> <a href="/thanks">Help</a></fieldset>
        <button disabled style="pointer-events: none">Faded</button>
        <button aria-disabled="true" onclick="this.after('Fill in the form')">Send</button>"#;
    let (mut model, _site) = visit(page).await;
    let tree = model.page().await;
    assert_eq!(tree.text().matches("disabled").count(), 5, "{}", tree.text());
    let buttons = ["Pay", "Framed", "Grouped", "Faded"].map(|name| tree.target(name));
    for target in buttons.into_iter().chain([at(100, 50), at(80, 150)]) {
        model.fails("left_click", json!({"target": target})).await.says("is disabled");
    }
    model.click("Send").await.says("marked as disabled");
    model.text().await.says("Fill in the form");
    assert_eq!(model.click("Help").await.omits("disabled").active_tab()["title"], "Thanks");
    model.finish().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_hidden_checkbox_shows_its_state_where_it_is_drawn() {
    let page = r#"<label><input type="checkbox" hidden> Undrawn</label>
        <input id="a" type="checkbox" style="visibility: hidden"><label for="a">Invisible</label>
        <label><input type="radio" style="position: absolute; left: -999px"> Far</label>
        <label><input type="checkbox" style="opacity: 0"> Clear</label>
        <div onclick="event.target === this && this.firstChild.click()"><input type="checkbox" hidden>Wrapped</div>"#;
    let (mut model, _site) = visit(page).await;
    let before = model.ok("read_page", json!({"filter": "interactive"})).await;
    before.omits("checked").says("checkbox \"Undrawn\"").says("radio \"Far\"");
    for name in ["Undrawn", "Invisible", "Far", "Clear", "Wrapped"] {
        model.ok("left_click", json!({"target": before.target(name)})).await;
    }
    let after = model.ok("read_page", json!({"filter": "interactive"})).await.text();
    assert_eq!(after.matches("checked").count(), 5, "{after}");
    for name in ["Undrawn", "Wrapped"] {
        let input = json!({"target": before.target(name), "value": false});
        model.ok("form_input", input).await.says("checkbox").omits("checked");
    }
    model.finish().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn the_refs_and_tabs_of_an_earlier_run_reach_nothing() {
    let pages = [("/", "<button>Keep</button>"), ("/other", "<button>Delete</button>")];
    let site = Site::start("127.0.0.1", &pages).await;
    let step = |name, input| Step::new().call_with(member("browser", name, input));
    let open = |path| {
        let read = member("browser", "read_page", json!({}));
        step("navigate", json!({"url": site.url(path)})).call_with(read)
    };
    let mock = Mock::start([
        open("/"),
        Step::new().text("Shall I?"),
        open("/other"),
        step("left_click", json!({"target": {"type": "ref", "ref": "ref_1"}})),
        step("left_click", json!({"target": at(20, 20), "tab_id": "tab-1"})),
        Step::new().text("Done."),
    ]);
    let mock = mock.await.unwrap();
    let browser = browser(&[&site]).define(|it| it.approval(Approval::Allow));
    let agent = agent(&mock).tool(browser).build().unwrap();
    let first = agent.run("Look.").await.unwrap();
    agent.resume(first.into_conversation()).say("Yes.").await.unwrap();

    let results: Vec<_> = mock.requests().iter().flat_map(answers).collect();
    assert_eq!(results[0].omits("replaced").active_tab()["tab_id"], "tab-1");
    results[1].says("\"Keep\" [ref_1]");
    results[2].says("Loaded.").says("has been replaced");
    results[3].says("\"Delete\" [ref_2]").omits("replaced");
    results[4].says("stale");
    results[5].says("no tab `tab-1`");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn the_viewport_shows_what_is_placed_there_from_afar() {
    let page = r#"<div style="margin-top: 3000px"><p>Below</p>
        <div><div><button style="position: fixed; top: 0">Accept</button></div></div>
        <div><span id="host"></span></div></div>
        <div style="position: absolute; top: -99px; height: 9px; padding-left: 300px; line-height: 300px">Spilt</div>
        <script>host.attachShadow({mode: "open"}).innerHTML = "<p style='position: fixed; top: 99px'>Shadow"</script>"#;
    let (mut model, _site) = visit(page).await;
    let seen = model.ok("read_page", json!({})).await;
    seen.says("Accept").says("Shadow").says("Spilt").omits("Below");
    model.finish().await;
}
