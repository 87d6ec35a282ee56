//! The example service, as two replicas that share only the database.

use std::sync::{Arc, Mutex};

use arnese::{Agent, Client, Event, Pending, tool};
use arnese_mock::{Mock, Script, Step};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::app::{User, router};
use crate::{connect, new_name};

/// Who was paid, once for each time that the tool ran.
#[derive(Clone, Default)]
struct Paid(Arc<Mutex<Vec<String>>>);

/// Pay an order back.
#[tool(irreversible)]
async fn refund(order: String, #[context] user: &User, #[context] paid: &Paid) -> String {
    paid.0.lock().unwrap().push(user.0.clone());
    format!("Refunded {order}.")
}

struct Replica {
    url: String,
    http: reqwest::Client,
}

impl Replica {
    async fn start(mock: &Mock, paid: &Paid) -> Self {
        let client = Client::builder().api_key("dummy").base_url(mock.url()).build().unwrap();
        let agent = Agent::builder(client, "claude-opus-5-5").tool(refund).context(paid.clone());
        let app = router(agent.build().unwrap(), connect().await);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, app).into_future());
        Self { url, http: reqwest::Client::builder().no_proxy().build().unwrap() }
    }

    /// The status and the waiting calls of the last event.
    async fn post(&self, user: &str, path: &str, body: Value) -> (String, Vec<Pending>) {
        let request = self.http.post(format!("{}{path}", self.url)).header("x-user", user);
        let request = request.header("content-type", "application/json").body(body.to_string());
        let events = request.send().await.unwrap().text().await.unwrap();
        let last = events.lines().filter_map(|line| line.strip_prefix("data: ")).next_back();
        match serde_json::from_str(last.unwrap()).unwrap() {
            Event::Result { status, pending, .. } => (status, pending),
            other => panic!("the last event is {other:?}"),
        }
    }

    /// Starts a chat, and gives the path that decides its refund.
    async fn ask_for_refund(&self, user: &str) -> String {
        let chat = format!("/chats/{}", new_name());
        let (status, pending) = self.post(user, &chat, json!({"text": "Refund A-17."})).await;
        assert_eq!(status, "paused");
        format!("{chat}/calls/{}", pending[0].id)
    }

    async fn approve(&self, user: &str, path: &str) -> String {
        self.post(user, path, json!({"decision": "approve"})).await.0
    }
}

async fn two_replicas() -> (Replica, Replica, Paid, Mock) {
    let script = [Step::new().call("refund", json!({"order": "A-17"})), Step::new().text("Done.")];
    let (mock, paid) = (Mock::start(Script::from(script)).await.unwrap(), Paid::default());
    (Replica::start(&mock, &paid).await, Replica::start(&mock, &paid).await, paid, mock)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ARNESE_POSTGRES"]
async fn a_refund_that_two_replicas_approve_at_once_runs_once() {
    let (one, other, paid, mock) = two_replicas().await;
    for round in 0..100 {
        let user = format!("user-{round}");
        let path = one.ask_for_refund(&user).await;
        let statuses = tokio::join!(one.approve(&user, &path), other.approve(&user, &path));

        let mut statuses = <[_; 2]>::from(statuses);
        statuses.sort();
        assert_eq!(statuses, ["failed", "finished"]);
        assert_eq!(std::mem::take(&mut *paid.0.lock().unwrap()), [user]);
    }
    assert_eq!(mock.refusals(), []);
}

#[tokio::test]
#[ignore = "needs ARNESE_POSTGRES"]
async fn only_its_user_approves_a_refund_on_any_replica() {
    let (one, other, paid, _mock) = two_replicas().await;
    let path = one.ask_for_refund("owner").await;

    assert_eq!(other.approve("stranger", &path).await, "failed");
    assert_eq!(other.approve("owner", &path).await, "finished");
    assert_eq!(one.approve("owner", &path).await, "failed");
    assert_eq!(*paid.0.lock().unwrap(), ["owner"]);
}
