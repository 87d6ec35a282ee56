//! What the browser may reach, and what it leaves behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use arnese_tools::browser::Browser;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::chromium::{browser, for_sites, open, script, visit};
use super::model::Model;
use super::site::Site;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_host_off_the_list_hears_nothing() {
    let other = Site::start("127.0.0.2", &[]).await;
    let datagrams = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let page = include_str!("pages/leaky.html").replace("OTHER", &other.host);
    let (mut model, site) =
        visit(&page.replace("DATAGRAMS", &datagrams.local_addr().unwrap().to_string())).await;
    let ended = model.eval("(await tried).map((attempt) => attempt.status[0]).join('')").await;
    assert!(ended.starts_with("rfffr"), "{ended}");
    model.click("Pop up").await.says(&format!("Blocked: {}", other.host));
    model.click("Download").await;
    model.ok("wait", json!({"duration": 0.5})).await;
    model.click("Post").await.says("Blocked");
    for url in [other.url("/"), site.url(&format!("/redirect?{}", other.url("/")))] {
        model.fails("navigate", json!({"url": url})).await.says("not in `allow_hosts`");
    }
    model.finish().await;
    assert_eq!(other.connections(), 0, "{:?}", other.requests());
    datagrams.set_nonblocking(true).unwrap();
    assert!(datagrams.recv(&mut [0; 64]).is_err());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn loopback_needs_naming() {
    let site = Site::start("127.0.0.1", &[("/", "Home")]).await;
    let by_name = site.url("/").replace("127.0.0.1", "localhost");
    let mut model = Model::with("browser", Browser::new()).await;
    for url in [&site.url("/"), &by_name] {
        model.fails("navigate", json!({"url": url})).await.says("private address");
    }
    model.finish().await;
    assert_eq!(site.connections(), 0);

    let mut model =
        Model::with("browser", Browser::new().allow_hosts(["localhost".parse().unwrap()])).await;
    model.ok("navigate", json!({"url": by_name})).await;
    model.text().await.says("Home");
    model.finish().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_lost_browser_is_replaced_and_none_is_left_behind() {
    let folder = tempfile::tempdir().unwrap();
    let record = folder.path().join("record");
    let start = format!("echo $$ $PWD > {}; exec chromium \"$@\"", record.display());
    let program = script(folder.path(), "browser", &start);
    let started = || {
        let record = fs::read_to_string(&record).unwrap();
        let (id, profile) = record.trim().split_once(' ').unwrap();
        (rustix::process::Pid::from_raw(id.parse().unwrap()).unwrap(), profile.to_owned())
    };
    let site = Site::start("127.0.0.1", &[("/", "Home")]).await;
    let mut model = open(for_sites(Browser::program(&program), &[&site]), &site).await;
    model.eval("localStorage.seen = 1").await;
    rustix::process::kill_process(started().0, rustix::process::Signal::KILL).unwrap();
    model.fails("screenshot", json!({})).await.says("Call `navigate` to start a new one");
    model.ok("navigate", json!({"url": site.url("/")})).await;
    assert_eq!(model.eval("localStorage.length").await, "0");

    let (id, profile) = started();
    assert_eq!(fs::metadata(&profile).unwrap().permissions().mode() & 0o777, 0o700);
    model.finish().await;
    assert!(rustix::process::test_kill_process(id).is_err() && !fs::exists(&profile).unwrap());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn an_attached_browser_is_guarded_and_keeps_its_own_tabs() {
    let profile = tempfile::tempdir().unwrap();
    let mut command = tokio::process::Command::new("chromium");
    command.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    command.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--remote-debugging-port=0",
    ]);
    command.args(["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*", "about:blank"]);
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    command
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .env("TMPDIR", profile.path());
    let mut own = command.stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(own.stderr.take().unwrap()).lines();
    let socket = loop {
        if let Some(socket) =
            lines.next_line().await.unwrap().unwrap().strip_prefix("DevTools listening on ")
        {
            break socket.to_owned();
        }
    };

    let other = Site::start("127.0.0.2", &[]).await;
    let site =
        Site::start("127.0.0.1", &[("/", &format!("Home<img src='{}'>", other.url("/")))]).await;
    for endpoint in [format!("http://{}", socket.split('/').nth(2).unwrap()), socket] {
        let mut model = open(for_sites(Browser::attach(&endpoint), &[&site]), &site).await;
        assert_eq!(model.text().await.says("Home").state()["tabs"].as_array().unwrap().len(), 1);
        model.finish().await;
    }
    assert_eq!(other.connections(), 0);
    own.kill().await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_link_starts_no_other_program() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, started) = (folder.path(), folder.path().join("started"));
    script(folder, "xdg-email", &format!("touch {}", started.display()));
    let program =
        script(folder, "browser", &format!("PATH={}:$PATH exec chromium \"$@\"", folder.display()));
    let page =
        r#"<a href="mailto:a@a.test">Mail</a> <a href="/redirect?mailto:a@a.test">Detour</a>"#;
    let site = Site::start("127.0.0.1", &[("/", page)]).await;
    let mut model = Model::with("browser", for_sites(Browser::program(program), &[&site])).await;
    for link in ["Mail", "Detour"] {
        model.ok("navigate", json!({"url": site.url("/")})).await;
        model.click(link).await;
        model.text().await.says("blocked");
    }
    model.finish().await;
    assert!(!started.exists());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn half_a_download_is_not_kept() {
    let (folder, site) = (tempfile::tempdir().unwrap(), Site::start("127.0.0.1", &[]).await);
    let mut model = Model::with("browser", browser(&[&site]).downloads(folder.path())).await;
    model.ok("navigate", json!({"url": site.url("/endless.csv")})).await;
    until_holds(folder.path(), 1).await;
    model.finish().await;
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

async fn until_holds(folder: &Path, entries: usize) {
    let holds = async {
        while fs::read_dir(folder).unwrap().count() != entries {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), holds).await.unwrap();
}

/// Runs itself again, as the process that is killed.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_killed_process_leaves_no_files() {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Signal, getpid, kill_process};

    if std::env::var_os("ARNESE_TEST_VICTIM").is_some() {
        let _running = visit("Home").await;
        until_holds(&std::env::temp_dir(), 2).await;
        return kill_process(getpid(), Signal::KILL).unwrap();
    }
    let home = tempfile::tempdir().unwrap();
    // Too long to hold a socket.
    let temporary = tempfile::TempDir::with_prefix("long".repeat(30)).unwrap();
    let mut victim = tokio::process::Command::new(std::env::current_exe().unwrap());
    victim.args(["--ignored", "a_killed_process_leaves_no_files"]).env_clear();
    victim.env("ARNESE_TEST_VICTIM", "1").env("PATH", std::env::var_os("PATH").unwrap());
    let ended =
        victim.env("HOME", home.path()).env("TMPDIR", temporary.path()).output().await.unwrap();
    assert_eq!(ended.status.signal(), Some(Signal::KILL.as_raw()), "{ended:?}");
    until_holds(temporary.path(), 0).await;
    assert!(!home.path().join(".config").exists());
}
