//! Keeps arnese's journals in PostgreSQL, so that any replica of a service can go on with a run.
//!
//! ```no_run
//! # async fn example(agent: arnese::Agent) -> Result<(), Box<dyn std::error::Error>> {
//! let journals = arnese_postgres::Journals::connect("host=/run/postgresql user=app").await?;
//! agent.run("Refund order A-17.").journal(journals.journal("chat-42")).await?;
//! # Ok(()) }
//! ```

use std::error::Error;
use std::time::Duration;

use arnese::journal::{JournalError, Store};
use arnese::{BoxFuture, Journal};
pub use deadpool_postgres;
use deadpool_postgres::tokio_postgres::NoTls;
use deadpool_postgres::tokio_postgres::error::SqlState;
use deadpool_postgres::{Client, Manager, Pool};
use tokio::time::{Instant, timeout_at};

/// The table that holds every journal, for those who run their own migrations.
pub const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS arnese_journal (
    journal  text   NOT NULL,
    position bigint NOT NULL,
    line     text   NOT NULL,
    PRIMARY KEY (journal, position)
)";

/// A server that has frozen or failed over gives no error of its own.
const PATIENCE: Duration = Duration::from_secs(30);

const READ: &str =
    "SELECT line FROM arnese_journal WHERE journal = $1 AND position >= $2 ORDER BY position";

/// The key refuses a position that is taken, and the condition one that would leave a gap.
const APPEND: &str = "INSERT INTO arnese_journal (journal, position, line)
    SELECT $1::text, $2::bigint + number - 1, line
    FROM unnest($3::text[]) WITH ORDINALITY AS added (line, number)
    WHERE $2 = 0 OR EXISTS (SELECT FROM arnese_journal WHERE journal = $1 AND position = $2 - 1)";

/// The journals in one database. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Journals(Pool);

impl Journals {
    /// Connects without TLS, by a URL or `key=value` pairs, and makes the table if it is missing.
    /// For TLS, pass a pool to [`new`](Self::new).
    pub async fn connect(config: &str) -> Result<Self, JournalError> {
        let manager = Manager::new(config.parse().map_err(storage)?, NoTls);
        let journals = Self::new(Pool::builder(manager).build().map_err(storage)?);
        journals.create_table().await?;
        Ok(journals)
    }

    /// The journals in the database of `pool`, which needs the table of [`SCHEMA`].
    pub fn new(pool: Pool) -> Self {
        Self(pool)
    }

    /// Makes the table if it is missing. Replicas may all do so at once.
    pub async fn create_table(&self) -> Result<(), JournalError> {
        // `IF NOT EXISTS` alone fails in a race, and for a role that may not create tables.
        let create = format!(
            "DO $$ BEGIN IF to_regclass('arnese_journal') IS NULL THEN
                PERFORM pg_advisory_xact_lock(hashtext('arnese_journal'));
                {SCHEMA};
            END IF; END $$"
        );
        self.0.get().await.map_err(storage)?.batch_execute(&create).await.map_err(storage)
    }

    /// The journal with this name, new or old.
    pub fn journal(&self, name: &str) -> Journal {
        Journal::new(self.store(name))
    }

    /// The lines of the journal with this name, to copy them or to wrap the store.
    pub fn store(&self, name: &str) -> impl Store + use<> {
        Rows { pool: self.0.clone(), journal: name.to_owned() }
    }
}

struct Rows {
    pool: Pool,
    journal: String,
}

impl Rows {
    async fn ask<T>(&self, query: impl AsyncFnOnce(&Client) -> T) -> Result<T, JournalError> {
        let deadline = Instant::now() + PATIENCE;
        let client =
            timeout_at(deadline, self.pool.get()).await.map_err(storage)?.map_err(storage)?;
        let answer = timeout_at(deadline, query(&client)).await;
        if answer.is_err() {
            drop(Client::take(client));
        }
        answer.map_err(storage)
    }
}

impl Store for Rows {
    fn read(&self, position: u64) -> BoxFuture<'_, Result<Vec<String>, JournalError>> {
        Box::pin(async move {
            let position = i64::try_from(position).map_err(storage)?;
            let read = async |client: &Client| {
                client.query(&client.prepare_cached(READ).await?, &[&self.journal, &position]).await
            };
            let rows = self.ask(read).await?.map_err(storage)?;
            rows.into_iter().map(|row| row.try_get(0).map_err(storage)).collect()
        })
    }

    /// Every append is a commit, so all are durable.
    fn append(
        &self,
        position: u64,
        lines: Vec<String>,
        _: bool,
    ) -> BoxFuture<'_, Result<(), JournalError>> {
        Box::pin(async move {
            let position = i64::try_from(position).map_err(storage)?;
            let append = async |client: &Client| {
                client
                    .execute(
                        &client.prepare_cached(APPEND).await?,
                        &[&self.journal, &position, &lines],
                    )
                    .await
            };
            match self.ask(append).await? {
                Ok(added) if added == lines.len() as u64 => Ok(()),
                Err(error) if error.code() != Some(&SqlState::UNIQUE_VIOLATION) => {
                    Err(storage(error))
                }
                _ => Err(JournalError::Conflict),
            }
        })
    }
}

/// The driver's own message is as short as "db error", so the root cause is the one to give.
fn storage(error: impl Error + 'static) -> JournalError {
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    JournalError::Storage(format!("PostgreSQL: {}", causes.last().unwrap_or(&error)))
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/durable.md")]
struct Manual;
