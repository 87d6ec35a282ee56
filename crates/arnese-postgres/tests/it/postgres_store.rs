use arnese::journal::{JournalError, Store};
use arnese_postgres::Journals;
use arnese_postgres::deadpool_postgres::tokio_postgres::{self, NoTls};
use futures_util::future::join_all;

use crate::{config, connect, new_name};

fn lines(lines: &[&str]) -> Vec<String> {
    lines.iter().map(|line| line.to_string()).collect()
}

#[tokio::test]
#[ignore = "needs ARNESE_POSTGRES"]
async fn lines_are_added_only_at_the_end_and_come_back_unchanged() {
    let (journals, name) = (connect().await, new_name() + "'; --");
    let store = journals.store(&name);
    let kept = lines(&[r#"{"b":1.10, "a":"\u0000"}"#, "NULL", "é🙂\\", &"x".repeat(5_000_000)]);
    store.append(0, kept[..2].to_vec(), false).await.unwrap();
    for wrong in [0, 1, 3] {
        let appended = store.append(wrong, lines(&["a", "b", "c"]), true).await;
        assert_eq!(appended, Err(JournalError::Conflict), "at {wrong}");
    }
    store.append(2, kept[2..].to_vec(), true).await.unwrap();

    assert!(store.read(0).await.unwrap() == kept);
    assert!(store.read(3).await.unwrap() == kept[3..]);
    assert_eq!(journals.journal(&new_name()).records().await.err(), Some(JournalError::Empty));
}

#[tokio::test]
#[ignore = "needs ARNESE_POSTGRES"]
async fn one_of_many_writers_wins_whole() {
    let store = connect().await.store(&new_name());
    let appends = (1..=8).map(|count| store.append(0, vec![count.to_string(); count], true));
    let outcomes = join_all(appends).await;

    let winner = outcomes.iter().position(Result::is_ok).unwrap() + 1;
    assert_eq!(outcomes.iter().filter(|it| **it == Err(JournalError::Conflict)).count(), 7);
    assert_eq!(store.read(0).await.unwrap(), vec![winner.to_string(); winner]);
}

#[tokio::test]
#[ignore = "needs ARNESE_POSTGRES"]
async fn replicas_can_make_the_table_at_once() {
    let (client, connection) = tokio_postgres::connect(&config(), NoTls).await.unwrap();
    tokio::spawn(connection);
    let schema = new_name();
    client.batch_execute(&format!("CREATE SCHEMA {schema}")).await.unwrap();

    let config = format!("{} options=-csearch_path={schema}", config());
    for journals in join_all((0..8).map(|_| Journals::connect(&config))).await {
        journals.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs ARNESE_POSTGRES"]
async fn an_error_names_its_cause() {
    let error = Journals::connect(&format!("{} dbname=absent", config())).await.unwrap_err();
    assert!(error.to_string().contains(r#"database "absent" does not exist"#), "{error}");
}
